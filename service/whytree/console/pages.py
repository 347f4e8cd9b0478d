"""What every page of the console is built with."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from typing import Any, TypeVar

from flask import Blueprint, abort, render_template, request

from whytree.api.common.access import CALLER, admit
from whytree.api.common.routing import Role, current_service
from whytree.store.keys import ROLES

View = TypeVar("View", bound=Callable[..., Any])


class Pages(Blueprint):
    def __init__(self, name: str) -> None:
        super().__init__(name, __name__)

    def page(self, path: str, *, role: Role, method: str = "GET") -> Callable[[View], View]:
        """A view at `path` under /console, for callers with at least this role. `/` is the home page."""

        def register(view: View) -> View:
            @wraps(view)
            def guarded(**names: str) -> Any:
                if "\0" in request.path or "%00" in request.full_path:  # PostgreSQL cannot even be asked
                    abort(404)
                if role != "anyone":
                    admit(current_service(), request.environ, role)
                return view(**names)

            self.add_url_rule(path if path == "/" else f"/console{path}", view_func=guarded, methods=[method])
            return view

        return register


def render(template: str, **context: Any) -> str:
    return render_template(template, signed_in=request.environ.get(CALLER), **context)


def may(role: Role) -> bool:
    caller = request.environ.get(CALLER)
    return caller is not None and ROLES.index(caller.role) >= ROLES.index(role)


def figure(value: object) -> str:
    """A number to glance at. Thresholds and predictions are shown whole instead."""
    if value is None:
        return "\N{EN DASH}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if value == int(value) or abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 else f"{value:.4g}"


def percent(share: float) -> str:
    """With more decimals near 0% and 100%, so that a rare event does not read as none."""
    gap = min(share, 1 - share)
    decimals = min(max(math.ceil(-math.log10(100 * gap)) + 1, 1), 4) if gap > 0 else 1
    return f"{round(100 * share, decimals):g}%"


def when(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")

"""What every page of the console is built with."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import quote

import orjson
from flask import Blueprint, abort, g, render_template, request

from whytree.api.app import BLUEPRINTS
from whytree.api.common.access import CALLER, admit
from whytree.api.common.routing import current_service
from whytree.operations.datasets.titles import dataset_titles
from whytree.problems import Problem
from whytree.store.keys import ROLES

Found = TypeVar("Found")
View = TypeVar("View", bound=Callable[..., Any])


ROUTES = {name: route for blueprint in BLUEPRINTS for name, route in blueprint.routes.items()}


class Pages(Blueprint):
    def __init__(self, name: str) -> None:
        super().__init__(name, __name__)
        self.operations: set[str] = set()

    def page(self, path: str, *operations: str, method: str = "GET") -> Callable[[View], View]:
        """A view at `path` under /console, for those who may call these operations of the API.

        Name those that the page is for, and those that its view or its script reads. `/` is the home page.
        """
        self.operations.update(operations)

        def register(view: View) -> View:
            @wraps(view)
            def guarded(**names: str) -> Any:
                if "\0" in request.path or "%00" in request.full_path:  # PostgreSQL cannot even be asked
                    abort(404)
                if operations:
                    admit(
                        current_service(),
                        request.environ,
                        max((ROUTES[each].role for each in operations), key=ROLES.index),
                    )
                return view(**names)

            self.add_url_rule(path if path == "/" else f"/console{path}", view_func=guarded, methods=[method])
            return view

        return register


def render(template: str, **context: Any) -> str:
    return render_template(template, signed_in=request.environ.get(CALLER), **context)


def attempt(read: Callable[[], Found]) -> tuple[Found | None, str | None]:
    """What a part of a page shows, or else why it cannot, so that the rest of the page stays."""
    try:
        return read(), None
    except Problem as problem:
        return None, problem.detail


def may(operation: str) -> bool:
    """Whether the API would let the caller do this."""
    caller = request.environ.get(CALLER)
    return caller is not None and ROLES.index(caller.role) >= ROLES.index(ROUTES[operation].role)


def call_of(operation: str, **names: object) -> str:
    """Its method and path. A name that is not given stays in braces, for a form's field to fill."""

    def filled(part: re.Match[str]) -> str:
        return quote(str(names[part[1]]), safe="") if part[1] in names else f"{{{part[1]}}}"

    return f"{ROUTES[operation].method} {re.sub('<(.*?)>', filled, ROUTES[operation].rule)}"


def title_of(dataset_id: str) -> str:
    if not may("get_dataset"):
        return "A dataset"
    if "titles" not in g:
        g.titles = dataset_titles(current_service())
    title: str = g.titles.get(dataset_id, "A deleted dataset")
    return title


def figure(value: object) -> str:
    """A number to glance at."""
    if value is None:
        return "\N{EN DASH}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if value == int(value) or abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 else f"{value:.4g}"


def answer(value: object) -> str:
    """A class as it is, and a predicted number to six digits."""
    if isinstance(value, float) and abs(value) < 1e15:
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def rule_text(text: str) -> str:
    """With a predicted number rounded. Thresholds stay whole, or a row could seem to go the other way."""
    return re.sub(r"(?<= = )-?\d+\.\d{7,}(e-?\d+)?$", lambda number: answer(float(number[0])), text)


def as_json(document: object) -> str:
    """For people to read: Jinja's `tojson` writes `<=` as an escape."""
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z).decode()


def percent(share: float) -> str:
    """With more decimals near 0% and 100%, so that a rare event does not read as none."""
    gap = min(share, 1 - share)
    decimals = min(max(math.ceil(-math.log10(100 * gap)) + 1, 1), 4) if gap > 0 else 1
    return f"{round(100 * share, decimals):g}%"


def when(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")

"""What every page of the console is built with."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import quote

from flask import Blueprint, abort, g, render_template, request
from werkzeug.local import LocalProxy

from whytree.api.app import BLUEPRINTS
from whytree.api.common.access import CALLER, admit, has_role
from whytree.api.common.routing import current_service
from whytree.operations.datasets.titles import dataset_titles
from whytree.problems import Problem

Found = TypeVar("Found")
View = TypeVar("View", bound=Callable[..., Any])


ROUTES = {name: route for blueprint in BLUEPRINTS for name, route in blueprint.routes.items()}
# What a link puts before a path of the service, under a proxy's prefix.
root = LocalProxy(lambda: request.script_root)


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
                for roles in dict.fromkeys(ROUTES[each].roles for each in operations):
                    admit(current_service(), request.environ, roles)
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
    return caller is not None and has_role(caller, ROUTES[operation].roles)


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

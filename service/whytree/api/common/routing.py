"""The blueprint that every group of routes is built on."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, NoReturn, TypeVar

import flask_smorest
import marshmallow
from flask import Request, current_app
from webargs.flaskparser import FlaskParser

from whytree.api.common.bodies import json_body
from whytree.api.common.schemas import invalid_request, repeated_field
from whytree.operations.core.context import Service

View = TypeVar("View", bound=Callable[..., Any])
Role = Literal["anyone", "predict", "train", "audit", "admin"]
# Any one of these will do.
Roles = tuple[Role, ...]

READERS: Roles = ("predict", "audit")
REVIEWERS: Roles = ("train", "audit")


class Route(NamedTuple):
    """`rule` is the path as Flask writes it, and `roles` the least that may call it."""

    method: str
    rule: str
    roles: Roles


def current_service() -> Service:
    service: Service = current_app.extensions["whytree"]
    return service


def also_answers(*media_types: str) -> dict[str, Any]:
    """For `Blueprint.doc`: the formats besides JSON that a route's 200 may have."""
    return {"responses": {200: {"content": {each: {"schema": {"type": "string"}} for each in media_types}}}}


class StrictParser(FlaskParser):
    # webargs would drop unknown query and form fields; with no entry here, the schema refuses them.
    DEFAULT_UNKNOWN_BY_LOCATION: ClassVar[dict[str, str | None]] = {}  # type: ignore[misc]

    def load_json(self, req: Request, schema: marshmallow.Schema) -> Any:
        return json_body()

    def _makeproxy(self, multidict: Any, schema: marshmallow.Schema, *args: Any, **kwargs: Any) -> Any:
        proxy = super()._makeproxy(multidict, schema, *args, **kwargs)
        for name in proxy:
            if len(set(multidict.getlist(name))) > 1 and name not in proxy.multiple_keys:
                raise repeated_field(name)
        return proxy

    def handle_error(self, error: marshmallow.ValidationError, *args: Any, **kwargs: Any) -> NoReturn:
        (messages,) = error.messages_dict.values()  # webargs files them under their location
        raise invalid_request(messages)


parser = StrictParser()


class Blueprint(flask_smorest.Blueprint):  # type: ignore[misc]
    ARGUMENTS_PARSER = parser

    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, __name__, description=description)
        self.routes: dict[str, Route] = {}

    def add_url_rule(self, rule: str, *args: Any, role: Role | Roles | None = None, **options: Any) -> None:
        """Note the least roles that may call the route. `access.guard` refuses a route without one."""
        super().add_url_rule(rule, *args, **options)
        if role is None:
            return
        endpoint, roles = self._endpoints[-1], (role,) if isinstance(role, str) else role
        for method in options.get("methods", ["GET"]):
            self.routes[endpoint] = Route(method, rule, roles)
            described = self._docs[endpoint][method.lower()].setdefault("manual_doc", {})
            described["operationId"] = endpoint
            described["security"] = [] if role == "anyone" else [{"key": [each]} for each in roles]

    if TYPE_CHECKING:  # flask-smorest has no annotations

        def get(self, rule: str, *, role: Role | Roles, **options: Any) -> Callable[[View], View]: ...
        def post(self, rule: str, *, role: Role | Roles, **options: Any) -> Callable[[View], View]: ...
        def put(self, rule: str, *, role: Role | Roles, **options: Any) -> Callable[[View], View]: ...
        def patch(self, rule: str, *, role: Role | Roles, **options: Any) -> Callable[[View], View]: ...
        def delete(self, rule: str, *, role: Role | Roles, **options: Any) -> Callable[[View], View]: ...
        def arguments(self, schema: Any, **options: Any) -> Callable[[View], View]: ...
        def response(self, status: int, schema: Any = None, **options: Any) -> Callable[[View], View]: ...
        def alt_response(self, status: int, name: Any = None, **options: Any) -> Callable[[View], View]: ...
        def doc(self, **operation: Any) -> Callable[[View], View]: ...

"""The checks for breaking changes find them, and let additions pass."""

from copy import deepcopy
from functools import reduce
from operator import getitem

import click
import pytest

from tests.stored.breaks import openapi_breaks, signature_breaks
from tests.stored.interfaces import arguments, flags
from tests.stored.record import recorded

GONE = object()


def changed(where, value):
    """The breaks from setting one place in the first release's OpenAPI file."""
    old = recorded("first")["openapi"]
    old = old | {"paths": {path: old["paths"][path] for path in ("/prune", "/jobs", "/models/{name}")}}
    new = deepcopy(old)
    *way, last = [int(step) if step.isdigit() and len(step) == 1 else step for step in where.split()]
    holder = reduce(getitem, way, new["paths"] if where[0] == "/" else new["components"]["schemas"])
    if value is GONE:
        del holder[last]
    else:
        holder[last] = value
    return "\n".join(openapi_breaks(old, new))


@pytest.mark.parametrize(
    ("where", "value", "found"),
    [
        ("/prune", GONE, "POST /prune: removed"),
        ("/models/{name} patch", GONE, "PATCH /models/{name}: removed"),
        ("/prune post operationId", "trim", "operationId changed"),
        ("/prune post responses 202", GONE, "202: removed"),
        ("/prune post security", [{"key": ["admin"]}], "higher role"),
        ("/prune post requestBody content", {}, "application/json: removed"),
        ("/jobs get parameters 0", GONE, "query limit: removed"),
        ("/jobs get parameters 0 required", True, "query limit: newly required"),
        ("/jobs get parameters 0 schema maximum", 50, "maximum narrowed"),
        ("/jobs get parameters 0 schema default", 50, "default changed"),
        ("Prune properties params", GONE, "body > params: removed"),
        ("Prune required", ["model", "method"], "method: newly required"),
        ("Prune properties method enum", ["rule"], "mdl removed"),
        ("Prune properties description enum", ["a"], "any other value removed"),
        ("Prune properties description maxLength", 9, "maxLength narrowed"),
        ("Prune properties version type", "string", "no longer takes integer"),
        ("Prune properties params additionalProperties", False, "no longer takes other fields"),
        ("Job properties progress", GONE, "progress: removed"),
        ("Job properties progress type", "string", "may now be string"),
        ("Job properties id type", ["string", "null"], "may now be null"),
        ("Job properties state enum", ["queued"], "failed removed"),
        ("Job required", ["id"], "state: no longer guaranteed"),
        ("Model properties aliases additionalProperties type", "number", "aliases > *: may now be number"),
        ("Metrics properties auc", GONE, "result > metrics > train > auc: removed"),
        ("FieldError properties row", GONE, "errors > row: removed"),
    ],
)
def test_a_breaking_change_to_a_route_is_named(where, value, found):
    assert found in changed(where, value)


@pytest.mark.parametrize(
    ("where", "value"),
    [
        ("/new", {"get": {}}),
        ("/prune post security", [{"key": ["predict"]}]),
        ("/jobs get parameters 0 schema maximum", 10**6),
        ("Prune properties new", {"type": "string"}),
        ("Prune required", []),
        ("Prune properties model type", ["string", "null"]),
        ("Job properties new", {"type": "string"}),
        ("Job properties progress type", "integer"),
        ("Model properties latest type", "integer"),
    ],
)
def test_an_addition_to_a_route_is_no_break(where, value):
    assert changed(where, value) == ""


@pytest.mark.parametrize(
    ("method", "found"),
    [
        (lambda self, a, b=1, *, c=2, d=3: None, []),
        (lambda self, a=0, b=1, c=2: None, []),
        (lambda self, a, b=1: None, ["f > c: removed"]),
        (lambda self, a, *, b=1, c=2: None, ["f > b: place changed"]),
        (lambda self, a, b=5, *, c=2: None, ["f > b: default changed"]),
        (lambda self, a, b=1, *, c=2, d: None, ["f > d: newly required"]),
    ],
)
def test_a_method_may_only_gain_optional_arguments(method, found):
    old = arguments(lambda self, a, b=1, *, c=2: None)
    assert list(signature_breaks({"f": old}, {"f": arguments(method)})) == found


@pytest.mark.parametrize(
    ("option", "found"),
    [
        (click.Option(["-o", "--out", "--output"], multiple=True), []),
        (click.Option(["--out"]), ["c > -o: removed"]),
        (click.Option(["-o", "--out"], required=True), ["c > -o: newly required"]),
        (click.Option(["-o", "--out"], is_flag=True), ["c > -o: takes_value changed"]),
    ],
)
def test_a_command_may_only_gain_flags(option, found):
    old, new = (
        {"c": flags(click.Command("c", params=[each]))} for each in (click.Option(["-o", "--out"]), option)
    )
    assert list(signature_breaks(old, new))[:1] == found


def test_a_name_that_goes_is_a_break():
    assert list(signature_breaks({"whytree train": {}}, {})) == ["whytree train: removed"]

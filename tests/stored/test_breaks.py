"""The checks for breaking changes find them, and let additions pass."""

from copy import deepcopy
from functools import reduce
from operator import getitem

import click
import pytest

from tests.stored.answers import answer_breaks
from tests.stored.breaks import openapi_breaks, signature_breaks
from tests.stored.interfaces import arguments, flags
from tests.stored.record import recorded

GONE = object()
RESULTS = recorded("first")["openapi"]["components"]["schemas"]["Job"]["properties"]["result"]["anyOf"]
SHAPE = {"type": "object", "properties": {"rows": {"type": "string"}, "best": {"type": "string"}}}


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
        ("Evaluation properties rules", GONE, "result > rules: removed"),
        ("Job properties result anyOf 2", SHAPE, "result > url: removed"),
        ("Job properties result anyOf", [*RESULTS, {"type": "string"}], "result: may now be string"),
        ("Job properties error anyOf 1", SHAPE, "error > code: removed"),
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
        ("Job properties result anyOf", [SHAPE, *RESULTS]),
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


UNSEEN = {"code": "unseen_category", "message": "Never saw 'x'.", "column": "a"}
OTHER = {"code": "other", "message": "Something else."}
HEADER = "a,prediction,warnings"
ANSWER = {
    "score": 0.3,
    "same": True,
    "items": [1, 2],
    "row": {"message": "hello"},
    "warnings": [UNSEEN],
    "error": {"code": "failed", "detail": "It failed."},
    "/scores/1": f"{HEADER}\n1,yes,\n2,no,Never saw 'x'.\n",
}


@pytest.mark.parametrize(
    "change",
    [
        {"new": 1},
        {"score": 0.1 + 0.2},
        {"warnings": [OTHER, UNSEEN]},
        {"warnings": [UNSEEN | {"message": "'x' is new.", "hint": "Retrain."}]},
        {"error": {"code": "failed", "detail": "It went wrong."}},
        {"/scores/1": f"{HEADER},reason\n1,yes,Rare.,r\n2,no,'x' is new.,r\n"},
    ],
)
def test_an_answer_may_gain_fields_warnings_and_columns_and_be_reworded(change):
    assert list(answer_breaks(ANSWER, ANSWER | change, "it")) == []


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"score": 0.3001}, "score: 0.3 became 0.3001"),
        ({"same": 1}, "same: True became 1"),
        ({"items": [1, 2, 3]}, "items: 2 items became 3"),
        ({"items": [1, 3]}, "items > 1: 2 became 3"),
        ({"items": None}, "items: [1, 2] became None"),
        ({"row": {}}, "row > message: removed"),
        ({"row": {"message": "bye"}}, "row > message: 'hello' became 'bye'"),
        ({"warnings": [OTHER]}, "warnings > unseen_category: removed"),
        ({"warnings": [UNSEEN | {"column": "b"}]}, "warnings > unseen_category: removed"),
        ({"error": {"code": "failed"}}, "error > detail: removed"),
        ({"error": {"code": "broke", "detail": "It failed."}}, "error > code: 'failed' became 'broke'"),
        ({"/scores/1": f"reason,{HEADER}\nr,1,yes,\nr,2,no,New.\n"}, "/scores/1: columns moved or removed"),
        ({"/scores/1": f"{HEADER}\n1,no,\n2,no,New.\n"}, "/scores/1 > 0 > prediction: 'yes' became 'no'"),
        (
            {"/scores/1": f"{HEADER}\n1,yes,\n2,no,\n"},
            "/scores/1 > 1 > warnings: \"Never saw 'x'.\" became ''",
        ),
        ({"/scores/1": f"{HEADER}\n1,yes,\n"}, "/scores/1: 2 items became 1"),
    ],
)
def test_what_an_answer_loses_or_changes_is_named(change, found):
    assert list(answer_breaks(ANSWER, ANSWER | change, "it")) == [f"it > {found}"]


def test_one_warning_does_not_stand_for_two():
    found = answer_breaks({"warnings": [UNSEEN, UNSEEN]}, {"warnings": [UNSEEN, OTHER]}, "it")
    assert list(found) == ["it > warnings > unseen_category: removed"]

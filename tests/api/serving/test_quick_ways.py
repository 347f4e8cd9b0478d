"""Each quick way to an answer of /predict gives what the general way gives, to the byte."""

from random import Random

import orjson
import pytest

from tests.api.calls import PENGUINS, SUNNY, refused, train, train_tennis, upload
from whytree.api.common.bodies import json_bytes
from whytree.api.common.schemas import load
from whytree.api.serving.prediction_schemas import PredictSchema
from whytree.operations.core.keys import create_key
from whytree.operations.registry.catalog import Catalog
from whytree.operations.serving.answering import BoundRows, Options, answer
from whytree.problems import Invalid

GOOD = [
    {"row": SUNNY},
    {"row": SUNNY | {"Outlook": "Foggy"}, "version": 1},
    {"row": {"Outlook": "Sunny"}, "allow_absent": True},
    {"rows": [SUNNY, SUNNY | {"Outlook": None}], "explain": False},
    {"rows": [SUNNY], "explain": ["counterfactuals"], "fixed": ["Wind"]},
]
WRONG_SHAPE = [
    {},
    {"row": SUNNY, "rows": [SUNNY]},
    {"row": None},
    {"rows": []},
    {"rows": [SUNNY, 1]},
    {"row": SUNNY, "explain": 1},
    {"row": SUNNY, "allow_absent": 1},
    {"row": SUNNY, "version": True},
    {"rows": [SUNNY], "explian": False},
    {"row": SUNNY, "reference": "x" * 600},
]
UNANSWERABLE = [{"row": {}}, {"row": SUNNY, "version": 9}, {"rows": [SUNNY], "desired": "Yes"}]


def both_ways(client, body, **headers):
    """A request that mentions CSV takes no shortcut."""
    quick, general = (
        client.post("/predict", content=body, headers=headers | {"X-Request-ID": "same", "Accept": accepted})
        for accepted in ("application/json", "application/json, text/csv;q=0.1")
    )
    assert (quick.headers, quick.content) == (general.headers, general.content)
    assert quick.status_code == general.status_code
    return quick.status_code


def test_the_shortcut_answers_and_refuses_as_the_route_does(app, client, service):
    dispatched = []
    app.before_request_funcs[None].insert(0, lambda: dispatched.append(True))
    train_tennis(client)
    dispatched.clear()
    bodies = [orjson.dumps({"model": "tennis", **each}) for each in [*GOOD, *WRONG_SHAPE, *UNANSWERABLE]]
    bodies += [b"", b"[]", b"{", b'{"model": "tennis", "model": "other"}']
    assert {both_ways(client, body) for body in bodies} == {200, 400, 404, 422}
    assert len(dispatched) == len(bodies)
    assert both_ways(client, bodies[0], Origin="http://elsewhere.example") == 403
    key = create_key(service, "app", "predict")["key"]
    assert both_ways(client, bodies[0]) == both_ways(client, bodies[0], Authorization="Bearer no") == 401
    assert both_ways(client, bodies[0], Authorization=f"Bearer {key}") == 200


def test_a_remembered_request_lets_through_nothing_that_the_schema_refuses(client):
    train_tennis(client)
    for fields in [*GOOD, {"row": SUNNY, "explain": True}, {"row": SUNNY, "allow_absent": True}]:
        assert client.post("/predict", json={"model": "tennis", **fields}).status_code == 200
    for body in ({"model": "tennis", **fields} for fields in WRONG_SHAPE):
        with pytest.raises(Invalid) as refusal:
            load(PredictSchema(), body)
        assert refused(client.post("/predict", json=body)) == refusal.value.document()


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b'{"row": {"a": 1, "a": 2}}', "repeated_key"),
        (b'{"rows": [{"a": 1}, {"a": 1, "a": 2}]}', "repeated_key"),
        (b'{"rows": [{"a": {"b": 1, "b": 2}}]}', "repeated_key"),
        (b'{"row": {"a": "\\u003a", "a": "\\u003a"}}', "repeated_key"),
        (b'{"row": {"a": %b}}' % (b"[" * 250 + b"]" * 250), "malformed_json"),
        (b'{"row": %b}' % (b'{"a":' * 250 + b"1" + b"}" * 250), "malformed_json"),
    ],
    ids=range(6),
)
def test_rows_hide_no_repeated_key_and_no_deep_nesting(client, body, code):
    assert refused(client.post("/predict", content=body), 400)["code"] == code


def awkward_rows():
    draw = Random(0)
    choices = {
        "number": [-0.0, 3, 2.5, 1e-7, -1.5e300, 2.0**53, 2.0**60, None],
        'text, "quoted"': ["a,\n  b", "%b\0", "é\\", None],
        "day": ["2024-02-29", "1999-12-31", None],
        "flag": [True, False],
        "y": ["p", "q"],
    }
    return [{name: draw.choice(values) for name, values in choices.items()} for _ in range(300)]


@pytest.mark.parametrize(
    ("target", "fields", "has_forms"),
    [
        ("y", {"algorithm": "cart", "params": {"pruning": "none"}}, True),
        ("species", {"algorithm": "c45"}, True),
        ("species", {"algorithm": "c45", "params": {"pruning": "rule"}}, True),
        ("body_mass_g", {"algorithm": "cart"}, True),
        ("species", {"algorithm": "oblique"}, False),
        ("body_mass_g", {"algorithm": "model_tree"}, False),
    ],
)
def test_answers_filled_into_forms_are_those_built_one_by_one(client, service, target, fields, has_forms):
    if target == "y":
        rows = awkward_rows()
        train(client, rows=rows, **fields)
    else:
        upload(client, PENGUINS, name="penguins")
        train(client, target=target, dataset="penguins", **fields)
        rows = client.get("/datasets/penguins/rows?limit=1000").json()["items"]
        rows[5]["island"], rows[9]["sex"] = "Atlantis", "unheard of"
    version = service.part(Catalog).get("m", None)
    bound = BoundRows(version.inputs.binder.bind(rows), rows)
    for explain in (True, False):
        answers = answer(version, bound, Options(explain, allow_absent=True))
        sent = answers.for_json()
        assert json_bytes(sent) == json_bytes(answers.documents())
        if has_forms:
            assert sum(isinstance(each, orjson.Fragment) for each in sent) > len(rows) / 2

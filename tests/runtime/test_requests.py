"""What holds on every route: strict input, and errors of one shape."""

import re

import pytest
from marshmallow import fields

from tests.servers import caller
from whytree.api.app import BLUEPRINTS, create_app
from whytree.api.common import schemas
from whytree.api.common.routing import Blueprint
from whytree.operations.core.context import Service
from whytree.settings import Settings
from whytree.store.backend.migrate import migrate


class Inner(schemas.Schema):
    depth = schemas.Integer()


class Echo(schemas.Schema):
    name = schemas.Name()
    note = schemas.Text()
    count = schemas.Integer()
    share = schemas.Number()
    flag = schemas.Boolean()
    inner = fields.Nested(Inner)
    anything = fields.Raw()


blueprint = Blueprint("Echo", "Routes for these tests.")


@blueprint.post("/echo", role="train")
@blueprint.arguments(Echo)
def echo(body):
    return body


@blueprint.get("/bug", role="train")
def bug():
    raise KeyError("private value")


@pytest.fixture(autouse=True)
def app(service, monkeypatch):
    monkeypatch.setattr("whytree.api.app.BLUEPRINTS", [*BLUEPRINTS, blueprint])
    return create_app(service)


def problem(answer, status):
    assert (answer.status_code, answer.headers["Content-Type"]) == (status, "application/problem+json")
    assert schemas.ProblemSchema().validate(answer.json()) == {}
    assert answer.json()["status"] == status
    return answer.json()


def test_json_is_read_whatever_the_content_type_and_after_a_byte_order_mark(client):
    body = '\ufeff{"note": "a:b \\u003a é", "count": 3.0, "share": 1, "flag": false}'.encode()
    for content_type in ("application/x-www-form-urlencoded", "text/plain", "application/json"):
        answer = client.post("/echo", content=body, headers={"Content-Type": content_type})
        assert answer.json() == {"note": "a:b : é", "count": 3, "share": 1.0, "flag": False}


def test_json_that_is_not_strict_is_a_400_naming_the_cause(client):
    causes = {
        b"": "no body",
        b'{"note": ': "line 1",
        b"{'note': 1}": "line 1 column 2",
        b'{"share": NaN}': "NaN",
        b'{"share": -Infinity}': "Infinity",
        b'{"share": 1e999}': "infinity",
        b'{"note": "\\ud800"}': "surrogate",
        b'{"note": "\xe9"}': "UTF-8",
        b"[1]": "JSON object",
        b"null": "JSON object",
        b'{"anything": ' + b"[" * 240 + b"]" * 240 + b"}": "nested",
        b"[" * 100_000: "not valid JSON",
        b'{"inner": {"depth": 1, "depth": 2}}': "'depth' twice",
        b'{"note": "a", "note": "\\u003a"}': "'note' twice",
    }
    for body, cause in causes.items():
        assert cause in problem(client.post("/echo", content=body), 400)["detail"]


def test_a_value_of_the_wrong_kind_is_refused_rather_than_converted(client):
    wrong = {
        "count": [1.5, "3", True, None, 2**63, 1e300],
        "share": ["0.5", True, []],
        "flag": [1, "true", []],
        "note": [5, "a\0b"],
        "name": ["", "-a", "a b", "a\n", "é", "a" * 101],
        "inner": [3, []],
    }
    for name, values in wrong.items():
        for value in values:
            assert problem(client.post("/echo", json={name: value}), 422)["errors"][0]["field"] == name


def test_an_unknown_field_is_a_422_that_suggests_the_nearest(client):
    assert "Did you mean 'count'?" in problem(client.post("/echo", json={"cuont": 1}), 422)["detail"]
    assert "Did you mean 'limit'?" in problem(client.get("/jobs?limt=1"), 422)["detail"]
    assert problem(client.post("/echo", json={"inner": {"dept": 1}}), 422)["errors"] == [
        {"field": "inner.dept", "message": "Unknown field. Did you mean 'depth'?"}
    ]


def test_a_bad_query_is_a_422_naming_the_parameter(client):
    limits = ["limit=0", "limit=x", "limit=1&limit=2", f"limit={10**30}"]
    for query in [*limits, "cursor=x", "cursor=é", "cursor=MQ", "kind=%00", "state=done"]:
        assert problem(client.get(f"/jobs?{query}"), 422)["errors"][0]["field"] == query.split("=")[0]
    for wait in ("-1", "61", "nan"):
        assert problem(client.get(f"/jobs/1?wait={wait}"), 422)["errors"][0]["field"] == "wait"


def test_a_query_on_a_route_that_takes_none_is_refused(client):
    assert problem(client.post("/jobs/1/cancel?force=true"), 422)["errors"][0]["field"] == "force"


def test_a_wrong_address_or_method_is_a_problem_with_a_hint(client):
    assert "Did you mean '/jobs'?" in problem(client.get("/job"), 404)["detail"]
    for path in ("/jobs/", "/jobs//1", "/jobs/%00", "/jobs/none"):
        problem(client.get(path), 404)
    answer = client.delete("/health")
    assert "GET" in problem(answer, 405)["detail"]
    assert "GET" in answer.headers["Allow"]


def test_a_bug_is_a_problem_that_hides_its_insides(client):
    assert "private value" not in str(problem(client.get("/bug"), 500))


def test_every_route_answers_nonsense_without_a_server_error(app, client):
    for rule in app.url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"} if rule.rule != "/bug" else ():
            for body in (b"\xff{", b"{}"):
                answer = client.request(method, re.sub("<.*?>", "none", rule.rule), content=body)
                assert answer.status_code < 500, (method, rule.rule)
                if answer.is_error:
                    problem(answer, answer.status_code)


def test_a_service_is_alive_at_once_and_ready_when_migrated(tmp_path):
    service = Service(Settings(home=tmp_path))
    with caller(create_app(service)) as client:
        assert client.get("/health").status_code == 200
        assert problem(client.get("/ready"), 503)["code"] == "schema_mismatch"
        migrate(service.database)
        assert client.get("/ready").status_code == 200
    service.database.disconnect()

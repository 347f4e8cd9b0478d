import re
from dataclasses import replace

import pytest
from sqlalchemy import select

from tests.api.calls import refused
from tests.servers import caller
from whytree.api import app as app_module
from whytree.api.app import create_app
from whytree.api.common.routing import Blueprint
from whytree.operations.core.keys import create_key, open_service, provide_first_key
from whytree.problems import Invalid
from whytree.store.keys import Key

# Written by hand, by the least roles that may call each. A new route fails the tests until it is here.
ROUTES = {
    "anyone": [
        "GET /health",
        "GET /ready",
        "GET /docs",
        "GET /openapi.json",
        "GET /v2",
        "GET /v2/health/live",
        "GET /v2/health/ready",
    ],
    "predict": [
        "POST /predict",
        "POST /v2/models/{name}/infer",
        "POST /v2/models/{name}/versions/{ref}/infer",
    ],
    "predict audit": [
        "GET /v2/models/{name}",
        "GET /v2/models/{name}/ready",
        "GET /v2/models/{name}/versions/{ref}",
        "GET /v2/models/{name}/versions/{ref}/ready",
        "GET /algorithms",
        "GET /metrics",
        "GET /models",
        "GET /models/{name}",
        "GET /models/{name}/aliases/{alias}",
        "GET /models/{name}/diff",
        "GET /models/{name}/history",
        "GET /models/{name}/rules",
        "GET /models/{name}/versions",
        "GET /models/{name}/versions/{ref}",
        "GET /models/{name}/versions/{ref}/evaluations",
        "GET /models/{name}/versions/{ref}/export",
        "GET /models/{name}/versions/{ref}/rules",
        "GET /models/{name}/versions/{ref}/tree",
        "GET /models/{name}/versions/{ref}/sets/{set_id}",
        "GET /models/{name}/versions/{ref}/schema",
    ],
    "train": [
        "POST /datasets",
        "POST /datasets/append",
        "POST /outcomes",
        "POST /monitor",
        "GET /datasets",
        "GET /datasets/{ref}",
        "GET /datasets/{ref}/contingency",
        "GET /datasets/{ref}/gains",
        "GET /datasets/{ref}/rows",
        "POST /datasets/{ref}/retype",
        "POST /datasets/{ref}/split",
        "POST /train",
        "POST /compare",
        "POST /prune",
        "POST /distill",
        "POST /edit",
        "GET /models/{name}/versions/{ref}/nodes/{node}/splits",
        "POST /policy",
        "POST /policy/preview",
        "POST /evaluate",
        "POST /models/{name}/import",
        "POST /score",
        "GET /scores/{score_id}",
        "GET /jobs",
        "GET /jobs/{job_id}",
        "POST /jobs/{job_id}/cancel",
    ],
    "train audit": ["GET /models/{name}/monitoring", "GET /models/{name}/versions/{ref}/report"],
    "audit": [
        "GET /decisions",
        "GET /decisions/{decision_id}",
        "POST /decisions/{decision_id}/replay",
        "GET /runs",
        "GET /runs/{run_id}",
    ],
    "admin": [
        "POST /decisions/dataset",
        "DELETE /datasets/{ref}",
        "DELETE /scores/{score_id}",
        "PATCH /models/{name}",
        "DELETE /models/{name}",
        "DELETE /models/{name}/versions/{ref}",
        "PUT /models/{name}/aliases/{alias}",
        "DELETE /models/{name}/aliases/{alias}",
        "DELETE /decisions/{decision_id}",
        "DELETE /runs/{run_id}",
        "POST /keys",
        "GET /keys",
        "DELETE /keys/{name}",
    ],
}
RIGHTS = {"predict": {"predict"}, "train": {"predict", "train"}, "audit": {"audit"}}
RIGHTS["admin"] = {"admin", *RIGHTS}
NEEDS = {
    route: [] if roles == "anyone" else roles.split() for roles, routes in ROUTES.items() for route in routes
}
CHOSEN, OTHER = "a-key-that-the-operator-chose", "another-key-that-was-chosen"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture
def start(service):
    """Does what a start with these settings does. Returns a client, and the key that would be printed."""
    plain = service.settings

    def start(**settings):
        service.settings = replace(plain, **settings)
        printed = provide_first_key(service)
        service.settle()
        return caller(create_app(service)), printed

    return start


def test_every_route_admits_its_role_and_those_above_and_nobody_else(app, client, service):
    keys = {role: bearer(create_key(service, role, role)["key"]) for role in RIGHTS}
    walked = set()
    for rule in app.url_map.iter_rules():
        (main,) = rule.methods - {"HEAD", "OPTIONS"}
        route = main + " " + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule)
        walked.add(route)
        path, needed = re.sub("<.*?>", "0", rule.rule), NEEDS[route]
        for method in rule.methods - {"OPTIONS"}:
            for headers in ({}, bearer("wt_unknown")):
                status = client.request(method, path, headers=headers).status_code
                assert status == (401 if needed else 200), (method, route)
            for role, headers in keys.items():
                status = client.request(method, path, headers=headers).status_code
                expected = (200, 400, 404, 422) if not needed or RIGHTS[role] & set(needed) else (403,)
                assert status in expected, (method, route, role)
    assert walked == set(NEEDS)


def test_the_reference_states_each_routes_role(client):
    spec = client.get("/openapi.json").json()
    assert spec["components"]["securitySchemes"] == {"key": {"type": "http", "scheme": "bearer"}}
    page = client.get("/docs").text
    for route, roles in NEEDS.items():
        method, path = route.split()
        assert spec["paths"][path][method.lower()]["security"] == [{"key": [role]} for role in roles]
        shown = page.partition(f"<b>{method}</b> {path}</h3>")[2].partition("</article>")[0]
        named = " or ".join(f"<code>{role}</code>" for role in roles)
        assert (f"Needs the role {named}." if roles else "Needs no key") in shown


def test_an_application_with_a_route_that_declares_no_role_cannot_be_made(service, monkeypatch):
    careless = Blueprint("Careless", "")
    careless.get("/forgotten")(lambda: "")
    monkeypatch.setattr(app_module, "BLUEPRINTS", [*app_module.BLUEPRINTS, careless])
    with pytest.raises(TypeError, match="no role: /forgotten"):
        create_app(service)


def test_a_key_is_shown_once_and_never_stored(client, service):
    made = client.post("/keys", json={"name": "ops", "role": "admin"})
    assert (made.status_code, made.headers["Cache-Control"]) == (201, "no-store")
    key = made.json()["key"]
    (listed,) = client.get("/keys", headers=bearer(key)).json()["items"]
    assert listed | {"key": key} == made.json()
    assert "key" not in listed
    with service.database.read() as session:
        assert key[3:] not in str(session.execute(select(Key.__table__)).one())
    refused(client.post("/keys", json={"name": "ops", "role": "train"}, headers=bearer(key)), 409)
    refused(client.post("/keys", json={"name": "new", "role": "anyone"}, headers=bearer(key)))
    refused(client.delete("/keys/nobody", headers=bearer(key)), 404)
    assert client.get("/keys", headers={"Authorization": f"bearer  {key}"}).status_code == 200


@pytest.mark.parametrize("header", [b"", b"Bearer", b"Bearer a b", b"Basic b3BzOm9wcw=="])
def test_a_malformed_authorization_gets_a_challenge(client, service, header):
    create_key(service, "ops", "admin")
    answer = client.get("/models", headers={"Authorization": header})
    refused(answer, 401)
    assert answer.headers["WWW-Authenticate"] == "Bearer"


def test_a_retried_request_for_a_key_makes_no_second_one_even_after_a_revocation(client, service):
    headers = bearer(create_key(service, "ops", "admin")["key"]) | {"Idempotency-Key": "k"}
    request = {"name": "shop", "role": "predict"}
    assert client.post("/keys", json=request, headers=headers).status_code == 201
    assert client.delete("/keys/shop", headers=headers).status_code == 204
    assert refused(client.post("/keys", json=request, headers=headers), 409)["code"] == "secret_not_stored"
    assert [key["name"] for key in client.get("/keys", headers=headers).json()["items"]] == ["ops"]


def test_an_open_service_answers_only_to_this_machines_names(client):
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:9", "[::1]:8000", "[::1]"):
        assert client.get("/models", headers={"Host": host}).status_code == 200
    for host in ("example.test", "localhost.example.test:8000", "127.0.0.1.example.test"):
        assert refused(client.get("/models", headers={"Host": host}), 403)["code"] == "foreign_host"


def test_an_open_service_takes_no_write_from_another_sites_page(client):
    for headers in (
        {"Origin": "https://example.test"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        answer = client.post("/datasets", content="a,b\n1,2\n", headers=headers)
        assert refused(answer, 403)["code"] == "cross_site_request"
        assert client.get("/datasets", headers=headers).json()["items"] == []
    own = {"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}
    assert client.post("/datasets", content="a,b\n1,2\n", headers=own).status_code == 201


def test_with_a_key_any_host_name_will_do(client, service):
    headers = bearer(create_key(service, "shop", "predict")["key"]) | {"Host": "trees.example.test"}
    assert client.get("/models", headers=headers).status_code == 200


def test_revoking_the_last_key_never_opens_a_service_that_is_bound_elsewhere(start):
    client, key = start(host="0.0.0.0")
    assert start(host="0.0.0.0")[1] is None
    assert client.delete("/keys/admin", headers=bearer(key)).status_code == 204
    refused(client.get("/models"), 401)
    refused(client.get("/models", headers=bearer(key)), 401)


def test_a_changed_admin_key_replaces_the_old_one_and_outlives_its_variable(start, service):
    client, printed = start(admin_key=CHOSEN, host="0.0.0.0")
    assert printed is None
    assert refused(client.delete("/keys/admin", headers=bearer(CHOSEN)), 409)["code"] == "key_from_settings"
    start(admin_key=OTHER)
    refused(client.get("/keys", headers=bearer(CHOSEN)), 401)
    client, _ = start()
    refused(client.get("/keys"), 401)
    assert client.delete("/keys/admin", headers=bearer(OTHER)).status_code == 204
    refused(client.get("/keys"), 401)
    open_service(service)
    assert client.get("/keys").status_code == 200


def test_an_admin_key_that_someone_else_holds_stops_the_start(start, service):
    with pytest.raises(Invalid, match="already the key 'shop'"):
        start(admin_key=create_key(service, "shop", "predict")["key"])

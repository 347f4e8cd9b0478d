"""The console's pages obey the roles, and its sign-in cannot be used from another site."""

import html
import re
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import select

from tests.api.calls import PENGUINS, SUNNY, predict, refused, succeeded, train_tennis, upload
from tests.servers import caller
from whytree.api.common.access import SESSION_COOKIE
from whytree.api.serving import open_inference
from whytree.console.app import PAGES, beside, create_console
from whytree.console.pages import ROUTES
from whytree.operations.core.keys import create_key, provide_first_key, revoke_key
from whytree.store.base import utc_now
from whytree.store.jobs import Job
from whytree.store.keys import ConsoleSession

OWN = {"X-Whytree-Console": "1"}
OPEN = {
    "/console",
    "/console/",
    "/console/models",
    "/console/sign-in",
    "/console/sign-out",
    "/console/charts.css",
}
VERSION = "/console/models/<name>/versions/<ref>"
FOR_READERS = {
    "/",
    "/console/models/<name>",
    "/console/models/<name>/diff",
    *(VERSION + page for page in ("", "/card", "/evaluations", "/score")),
}
FOR_ADMINS = {"/console/models/<name>/decisions", "/console/keys"}
NOT_FOR_PEOPLE = {
    **dict.fromkeys(open_inference.blueprint.routes, "A protocol for other programs."),
    "health": "A probe for whatever restarts the process.",
    "ready": "A probe for a load balancer.",
    "metrics": "For Prometheus to scrape.",
    "openapi": "For generating clients. The console links to the reference, which says the same.",
    "get_default_rules": "Short for the live version's rules, which that version's page shows.",
}


@pytest.fixture
def visitor(app, service):
    with caller(beside(app, create_console(service))) as visitor:
        yield visitor


def sign_in(visitor, service, role):
    key = create_key(service, role, role)["key"]
    return visitor.post("/console/sign-in", content=key, headers=OWN)


def test_every_page_needs_its_role(visitor, service):
    rules = {rule.rule for rule in create_console(service).url_map.iter_rules() if rule.endpoint != "static"}
    paths = {rule: re.sub("<.*?>", "x", rule) for rule in rules - OPEN}
    create_key(service, "somebody", "admin")
    for path in paths.values():
        assert visitor.get(path).headers["Location"].startswith("/console/sign-in?next=")
    sign_in(visitor, service, "predict")
    assert {rule for rule, path in paths.items() if visitor.get(path).status_code != 403} == FOR_READERS
    sign_in(visitor, service, "train")
    assert {rule for rule, path in paths.items() if visitor.get(path).status_code == 403} == FOR_ADMINS
    sign_in(visitor, service, "audit")
    of_auditors = {"/console/models/<name>/decisions", "/console/models/<name>/monitoring"}
    admitted = {rule for rule, path in paths.items() if visitor.get(path).status_code != 403}
    assert admitted == FOR_READERS - {f"{VERSION}/score"} | of_auditors
    sign_in(visitor, service, "admin")
    assert {visitor.get(path).status_code for path in paths.values()} == {200, 404}


def test_every_operation_of_the_api_has_a_place_in_the_console_or_a_reason(visitor, app):
    """One that changes something needs a form that links lead to. For one that reads, a page will do."""
    train_tennis(visitor)
    train_tennis(visitor, algorithm="bagging")
    upload(visitor, PENGUINS)
    visitor.patch("/models/tennis", json={"record_decisions": True}).raise_for_status()
    predict(visitor, "tennis", row=SUNNY)
    succeeded(visitor.post("/score", json={"model": "tennis", "dataset": "weather"}))
    with app.extensions["whytree"].database.write() as session:
        session.add(
            Job(kind="train", payload={}, state="running", lease_ends_at=utc_now() + timedelta(hours=1))
        )
    visitor.headers["Authorization"] = (
        f"Bearer {create_key(app.extensions['whytree'], 'ann', 'admin')['key']}"
    )
    seen, waiting, placed = set(), {"/"}, set()
    while waiting:
        seen.add(path := waiting.pop())
        page = visitor.get(path)
        assert page.status_code == 200, path
        placed |= {*re.findall(r'data-operation="(\w+)"', page.text)}
        waiting |= {
            html.unescape(each) for each in re.findall(r'<a [^>]*href="(/console/[^"#]*)', page.text)
        } - seen
    placed |= {each for pages in PAGES for each in pages.operations if ROUTES[each].method == "GET"}
    operations = {
        each["operationId"]
        for path in visitor.get("/openapi.json").json()["paths"].values()
        for method, each in path.items()
        if method != "parameters"
    }
    assert operations - placed == NOT_FOR_PEOPLE.keys()


def test_the_cookie_writes_only_from_the_consoles_own_pages_and_ends_with_its_key(visitor, service):
    train_tennis(visitor)
    create_key(service, "somebody", "admin")
    assert "HttpOnly; Path=/; SameSite=Strict" in sign_in(visitor, service, "admin").headers["Set-Cookie"]
    request = {"model": "tennis", "row": SUNNY}
    assert refused(visitor.post("/predict", json=request), 403)["code"] == "cross_site_request"
    assert [visitor.post(f"/console/sign-{way}").status_code for way in ("in", "out")] == [403, 403]
    assert visitor.post("/predict", json=request, headers=OWN).status_code == 200
    revoke_key(service, "admin")
    refused(visitor.post("/predict", json=request, headers=OWN), 401)


def test_pages_carry_a_strict_policy_and_signing_in_never_leads_elsewhere(visitor):
    page = visitor.get("/console/sign-in", params={"next": "//example.org/console/"})
    assert 'data-onward="/"' in page.text
    assert page.headers["Content-Security-Policy"].startswith(
        "default-src 'none'; script-src 'self'; style-src 'self';"
    )


def status_with(visitor, token):
    """For someone who has copied the cookie."""
    return visitor.get("/models", headers={"Cookie": f"{SESSION_COOKIE}={token}"}).status_code


def start_session(visitor, key):
    """In a browser of its own."""
    token = visitor.post("/console/sign-in", content=key, headers=OWN).cookies[SESSION_COOKIE]
    visitor.cookies.clear()
    assert status_with(visitor, token) == 200
    return token


def test_the_cookie_is_not_the_key_and_is_not_stored(visitor, service):
    key = create_key(service, "ops", "admin")["key"]
    token = start_session(visitor, key)
    assert key[3:] not in token
    assert status_with(visitor, key) == 401
    refused(visitor.get("/models", headers={"Authorization": f"Bearer {token}"}), 401)
    refused(visitor.post("/console/sign-in", content=token, headers=OWN), 401)
    with service.database.read() as session:
        assert token not in str(session.execute(select(ConsoleSession.__table__)).one())


@pytest.mark.parametrize("way", ["out", "in"])
def test_signing_out_or_in_again_ends_that_session_and_no_other(visitor, service, way):
    key = create_key(service, "ops", "admin")["key"]
    ended, other = start_session(visitor, key), start_session(visitor, key)
    headers = OWN | {"Cookie": f"{SESSION_COOKIE}={ended}"}
    assert visitor.post(f"/console/sign-{way}", content=key, headers=headers).status_code == 204
    assert (status_with(visitor, ended), status_with(visitor, other)) == (401, 200)
    assert visitor.get("/", headers=headers).headers["Location"].startswith("/console/sign-in")


def test_a_session_expires_after_twelve_hours(visitor, service, monkeypatch):
    key = create_key(service, "ops", "admin")["key"]
    token = start_session(visitor, key)
    for hours, status in ((11.9, 200), (12.1, 401)):
        later = utc_now() + timedelta(hours=hours)
        monkeypatch.setattr("whytree.operations.core.keys.database_time", lambda _, now=later: now)
        assert status_with(visitor, token) == status
    start_session(visitor, key)
    with service.database.read() as session:
        assert len(session.scalars(select(ConsoleSession)).all()) == 1


def test_a_session_does_not_pass_to_a_new_key_of_the_same_name(visitor, service, monkeypatch):
    revoked = start_session(visitor, create_key(service, "admin", "predict")["key"])
    revoke_key(service, "admin")
    replaced = start_session(visitor, create_key(service, "admin", "admin")["key"])
    assert status_with(visitor, revoked) == 401
    monkeypatch.setattr(service, "settings", replace(service.settings, admin_key="a-key-the-operator-chose"))
    provide_first_key(service)
    assert status_with(visitor, replaced) == 401

"""The console's pages obey the roles, and its sign-in cannot be used from another site."""

import re
from dataclasses import replace
from datetime import timedelta

import httpx
import pytest
from sqlalchemy import select

from tests.api.calls import SUNNY, refused, train_tennis
from whytree.api.common.access import SESSION_COOKIE
from whytree.console.app import beside, create_console
from whytree.operations.core.keys import create_key, provide_first_key, revoke_key
from whytree.store.base import utc_now
from whytree.store.keys import ConsoleSession

OWN = {"X-Whytree-Console": "1"}
OPEN = {"/console", "/console/", "/console/models", "/console/sign-in", "/console/sign-out"}
VERSION = "/console/models/<name>/versions/<ref>"
FOR_READERS = {"/", "/console/models/<name>", VERSION, f"{VERSION}/card"}
FOR_ADMINS = {"/console/models/<name>/decisions"}


@pytest.fixture
def visitor(app, service):
    transport = httpx.WSGITransport(beside(app, create_console(service)))
    with httpx.Client(transport=transport, base_url="http://localhost") as visitor:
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
    sign_in(visitor, service, "admin")
    assert {visitor.get(path).status_code for path in paths.values()} == {200, 404}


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

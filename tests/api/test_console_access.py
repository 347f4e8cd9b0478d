"""The console's pages obey the roles, and its sign-in cannot be used from another site."""

import re

import httpx
import pytest

from tests.api.calls import SUNNY, refused, train_tennis
from whytree.console.app import beside, create_console
from whytree.operations.keys import create_key, revoke_key

OWN = {"X-Whytree-Console": "1"}
OPEN = {"/console", "/console/", "/console/models", "/console/sign-in", "/console/sign-out"}
FOR_READERS = {"/", "/console/models/<name>", "/console/models/<name>/versions/<ref>"}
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

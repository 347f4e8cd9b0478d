import pytest
from playwright.sync_api import expect

from tests.api.calls import train_tennis
from tests.browser.conftest import KEY


@pytest.mark.parametrize("console", ["open", "keyed"], indirect=True)
def test_a_newcomer_gets_from_an_empty_service_to_a_drawn_tree(console):
    console.page.goto("./")
    console.page.get_by_role("button", name="Grow a tree for Play").click()
    console.page.wait_for_url("**/console/models/sample-weather/versions/1")
    expect(console.page.locator("svg text", has_text="Outlook").first).to_be_visible()


def test_signing_in_leads_back_to_the_page_and_shows_what_the_role_allows(console):
    train_tennis(console.client)
    key = console.client.post("/keys", json={"name": "reader", "role": "predict"}).json()["key"]
    page = console.page
    console.allow_refusals()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("console/sign-in")
    page.goto("console/models/tennis")
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Key: This key is unknown or revoked.")
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")
    page.wait_for_url("console/models/tennis")
    expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(["Models", "API"])
    assert page.evaluate("document.cookie") == ""


def test_signing_out_reaches_every_tab_and_the_back_button(console):
    train_tennis(console.client)
    page, other = console.page, console.page.context.new_page()
    for each in (page, other):
        each.goto("console/models/tennis")
    page.get_by_role("button", name="Sign out").click()
    for each in (page, other):
        expect(each.locator("h1")).to_have_text("Sign in")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Sign in")
    page.get_by_label("Key").fill(KEY)
    page.keyboard.press("Enter")
    for each in (page, other):
        each.wait_for_url("console/models/tennis")


def test_an_action_after_the_session_has_ended_leads_to_sign_in_and_back(console):
    train_tennis(console.client)
    page = console.page
    console.allow_refusals()
    page.goto("console/models/tennis/versions/1")
    expect(page.locator("#rules [role=status]")).to_contain_text("1 to")
    page.context.clear_cookies()
    page.get_by_role("button", name="Predict").click()
    page.get_by_label("Key").fill(KEY)
    page.keyboard.press("Enter")
    page.wait_for_url("console/models/tennis/versions/1")


@pytest.mark.parametrize("console", ["open"], indirect=True)
def test_the_first_key_is_shown_once_and_signs_in_and_another_is_revoked(console):
    page = console.page
    page.goto("console/keys")
    page.get_by_label("Holder").fill("ann")
    page.get_by_role("button", name="Make the key").click()
    console.sign_in(page.locator("[data-shows=key]:visible").inner_text())
    page.get_by_role("link", name="Keys").click()
    page.get_by_label("Holder").fill("app")
    page.get_by_role("button", name="Make the key").click()
    key = {"Authorization": f"Bearer {page.locator('[data-shows=key]:visible').inner_text()}"}
    assert [console.client.get(path, headers=key).status_code for path in ("/models", "/datasets")] == [
        200,
        403,
    ]
    page.reload()
    console.check_page()
    console.accept()
    page.get_by_role("button", name="Revoke app").click()
    expect(page.locator("#keys tbody th")).to_have_text(["ann"])
    assert console.client.get("/models", headers=key).status_code == 401

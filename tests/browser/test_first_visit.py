import pytest
from playwright.sync_api import expect

from tests.api.calls import train_tennis


def test_a_newcomer_gets_from_an_empty_service_to_a_drawn_tree(console):
    console.page.goto("/")
    console.page.get_by_role("button", name="Grow a tree for Play").click()
    console.page.wait_for_url("**/console/models/sample-weather/versions/1")
    expect(console.page.locator("svg text", has_text="Outlook").first).to_be_visible()


@pytest.mark.parametrize("console", ["keyed"], indirect=True)
def test_signing_in_leads_back_to_the_page_and_shows_what_the_role_allows(console):
    train_tennis(console.client)
    key = console.client.post("/keys", json={"name": "reader", "role": "predict"}).json()["key"]
    page = console.page
    console.allow_refusals()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("/console/sign-in")
    page.goto("/console/models/tennis")
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("This key is unknown or revoked.")
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")
    page.wait_for_url("/console/models/tennis")
    expect(page.get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(["Models", "API"])
    assert page.evaluate("document.cookie") == ""

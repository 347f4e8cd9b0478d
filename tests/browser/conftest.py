"""The console in the system's Chromium, against a real service: once open, and once behind a key."""

import shutil
from dataclasses import dataclass, field

import httpx
import pytest
from playwright.sync_api import Page, expect, sync_playwright

KEY = "browser-test-admin-key-0123456789"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@dataclass
class Console:
    page: Page
    client: httpx.Client
    faults: list[str] = field(default_factory=list)
    expects_refusals: bool = False

    def allow_refusals(self):
        """The browser logs every 4xx answer as an error."""
        self.expects_refusals = True

    def sign_in(self, key):
        self.page.goto("/console/sign-in")
        self.page.get_by_label("Key").fill(key)
        self.page.get_by_role("button", name="Sign in").click()
        self.page.wait_for_url("/")


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "These tests need Chromium (on Debian, the package chromium)."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(params=["open", "keyed"])
def console(request, browser, start_server):
    is_keyed = request.param == "keyed"
    server = start_server(workers=1, job_workers=1, **({"admin_key": KEY} if is_keyed else {}))
    context = browser.new_context(base_url=server.url, viewport={"width": 1400, "height": 900})
    console = Console(context.new_page(), server.client)
    console.page.on("console", lambda said: said.type == "error" and console.faults.append(said.text))
    console.page.on("pageerror", lambda error: console.faults.append(str(error)))
    console.page.on(
        "request", lambda sent: sent.url.startswith(f"{server.url}/") or console.faults.append(sent.url)
    )
    with context:
        if is_keyed:
            server.client.headers["Authorization"] = f"Bearer {KEY}"
            console.sign_in(KEY)
        yield console
    refusal = "the server responded with a status of 4"
    assert [fault for fault in console.faults if not (console.expects_refusals and refusal in fault)] == []

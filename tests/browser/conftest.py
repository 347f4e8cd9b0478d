"""The console in the system's Chromium, against a real service behind a key, nginx and a prefix.

A test may ask for an open service instead, which is reached directly.
"""

import shutil
import sys
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import Page, expect, sync_playwright

from tests.nginx import PREFIX, proxy

KEY = "browser-test-admin-key-0123456789"
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")  # `make test-browser` installs it
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=30_000)


@dataclass
class Console:
    page: Page
    client: httpx.Client
    home: Path
    faults: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    expects_refusals: bool = False

    def allow_refusals(self):
        """The browser logs every 4xx answer as an error."""
        self.expects_refusals = True

    def accept(self):
        """Says yes to the next question, and keeps its words."""
        self.page.once("dialog", lambda dialog: (self.questions.append(dialog.message), dialog.accept()))

    def check_page(self):
        """It has no serious fault by axe's rules, and nothing that makes it wider than the window."""
        self.page.wait_for_load_state("networkidle")
        self.page.evaluate(AXE.read_text())
        found = self.page.evaluate(
            "axe.run({ resultTypes: ['violations'] }).then((found) => found.violations)"
        )
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"], self.page.url) for each in serious] == []
        assert self.page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0, self.page.url
        off_screen = """(parts) => parts.filter((part) => part.getBoundingClientRect().right > innerWidth)"""
        assert self.page.locator(".stacked :is(td, a, button, select)").evaluate_all(off_screen) == [], (
            self.page.url
        )

    def sign_in(self, key):
        self.page.goto("console/sign-in")
        self.page.get_by_label("Key").fill(key)
        self.page.get_by_role("button", name="Sign in").click()
        self.page.wait_for_url("./")


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "These tests need Chromium (on Debian, the package chromium)."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def console(request, browser, start_server, tmp_path_factory):
    is_keyed = getattr(request, "param", "keyed") == "keyed"
    settings = {"admin_key": KEY, "url_prefix": PREFIX} if is_keyed else {}
    server = start_server(workers=1, job_workers=1, **settings)
    with (
        proxy(tmp_path_factory.mktemp("nginx"), [server])
        if is_keyed
        else nullcontext(f"{server.url}/") as url
    ):
        yield from watched(browser, server, url, is_keyed)


def wait_for_scripts(page):
    """A person sees a page only once its scripts have run. Playwright would act on it sooner."""
    page.add_init_script("addEventListener('DOMContentLoaded', () => document.documentElement.id = 'ready')")
    page.add_locator_handler(page.locator("html:not(#ready)"), lambda: None)


def watched(browser, server, url, is_keyed):
    """Any error in a page, and any request outside the service's address, fails the test."""
    context = browser.new_context(base_url=url, viewport={"width": 1400, "height": 900})
    console = Console(context.new_page(), server.client, server.home)
    wait_for_scripts(console.page)
    console.page.on("console", lambda said: said.type == "error" and console.faults.append(said.text))
    console.page.on("pageerror", lambda error: console.faults.append(str(error)))
    console.page.on(
        "request",
        lambda sent: sent.url.removeprefix("blob:").startswith(url) or console.faults.append(sent.url),
    )
    with context:
        if is_keyed:
            server.client.headers["Authorization"] = f"Bearer {KEY}"
            console.sign_in(KEY)
        yield console
    refusal = "the server responded with a status of 4"
    assert [fault for fault in console.faults if not (console.expects_refusals and refusal in fault)] == []

"""Follows docs/guide.md, and takes its pictures of the console: python -m tests.browser.pictures"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.browser.conftest import QUIET
from tests.servers import Server, program
from tests.test_docs import PROJECT, examples

FOLDER = PROJECT / "docs/pictures"
APPLICATION = {"income": "31000", "debt_ratio": "0.52", "late_payments": "0", "years_employed": "6"}


def run(commands, server, folder):
    own = {
        "WHYTREE_URL": server.url,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for command in commands:
        subprocess.run(command, shell=True, check=True, cwd=folder, env=os.environ | own, capture_output=True)


def take(page, name, *parts):
    """Of the smallest rectangle that holds the parts."""
    page.wait_for_load_state("networkidle")
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_timeout(500)  # for the tree to come to rest
    boxes = [page.locator(part).first.bounding_box() for part in parts]
    left, top = (min(box[side] for box in boxes) - 8 for side in "xy")
    right, bottom = (
        max(box[at] + box[by] for box in boxes) + 8 for at, by in (("x", "width"), ("y", "height"))
    )
    clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    page.screenshot(path=FOLDER / f"{name}.png", full_page=True, clip=clip)


def take_all(page, server, folder):
    (folder / "examples").symlink_to(PROJECT / "examples")
    commands = [command for command, _ in examples(PROJECT / "docs/guide.md")]
    later = next(place for place, command in enumerate(commands) if "bad-year" in command)
    run(commands[:later], server, folder)
    page.goto("console/datasets/loans")
    take(page, "upload", "#dataset", "#retype")
    (comparison,) = server.client.get("/jobs", params={"kind": "compare"}).json()["items"]
    page.goto(f"console/compare?dataset=loans-train&job={comparison['id']}")
    take(page, "compare", "#ranking")
    page.goto("console/models/loans/versions/2/policy")
    take(page, "policy", "#bands")
    page.goto("console/models/loans/versions/1")
    take(page, "tree", "#tree-card")
    page.goto("console/models/loans/versions/2")
    for name, value in APPLICATION.items():
        page.locator(f"#try [data-field={name}]").fill(value)
    page.locator("#try button.primary").click()
    page.locator("#explanation").wait_for()
    take(page, "explain", "#try", "#tree-card", "#explanation")
    run(commands[later:], server, folder)
    page.goto("console/models/loans/monitoring")
    take(page, "monitor", "#result")
    page.goto((folder / "loans.html").as_uri())
    page.screenshot(path=FOLDER / "report.png")


if __name__ == "__main__":
    with TemporaryDirectory() as name, sync_playwright() as playwright:
        server = Server(Path(name, "home"), log_level="warning")
        try:
            browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
            window = browser.new_page(base_url=f"{server.url}/", viewport={"width": 1200, "height": 800})
            take_all(window, server, Path(name))
        finally:
            server.stop()

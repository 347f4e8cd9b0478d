"""A whole piece of work on a real table, from the upload to an erased decision, on every kind of screen."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.api.calls import EXAMPLES

FOR_PROGRAMS = re.compile(r"(GET|POST) /|`|counting from 0|\d\.\d{9}|Bearer")


class Analyst:
    """Reaches every control by pointer, or else by the Tab key alone."""

    def __init__(self, console, *, by_keyboard):
        self.console, self.page, self._by_keyboard = console, console.page, by_keyboard

    def _reach(self, control):
        control.wait_for()
        for _ in range(150):
            if control.evaluate("(control) => control === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {control}")

    def press(self, role, name):
        control = self.page.get_by_role(role, name=name, exact=True).first
        if not self._by_keyboard:
            return control.click()
        self._reach(control)
        return self.page.keyboard.press("Enter")

    def enter(self, label, text):
        """Into a text field, or as the start of a choice."""
        control = self.page.get_by_label(re.compile(rf"^\s*{label}")).first
        if self._by_keyboard:
            self._reach(control)
            self.page.keyboard.type(text)
        elif control.evaluate("(control) => control.matches('select')"):
            control.select_option(
                label=control.locator("option", has_text=re.compile(f"^{text}")).first.inner_text()
            )
        else:
            control.fill(text)

    def sees(self, text):
        expect(self.page.locator("main")).to_contain_text(text)
        self.console.check_page()
        assert not FOR_PROGRAMS.search(self.page.locator("main").inner_text())


@pytest.mark.parametrize(("width", "by_keyboard"), [(1400, False), (380, False), (1400, True)])
def test_from_an_upload_to_an_erased_decision(console, width, by_keyboard):
    page, she = console.page, Analyst(console, by_keyboard=by_keyboard)
    page.set_viewport_size({"width": width, "height": 850})
    page.emulate_media(color_scheme="dark" if by_keyboard else "light")
    she.sees("There are no models yet")
    she.press("link", "Datasets")
    page.get_by_label("Drop a file").set_input_files(EXAMPLES / "penguins.csv")
    she.sees("Add a table")
    she.press("button", "Upload")
    she.sees("344 rows")
    she.press("button", "Split")
    she.press("link", "penguins-train")
    she.sees("How it was read")
    she.press("link", "Train on it")
    expect(page.locator("#start")).to_be_enabled()
    she.enter("Target", "sex")
    she.enter("Hold out", "20")
    she.sees("How to learn it")
    she.press("button", "Train")
    she.sees("1 to")

    she.press("link", "Evaluations")
    she.enter("Dataset", "penguins-test")
    she.press("button", "Evaluate")
    she.sees("Confusion matrix")
    expect(page.locator("[name=dataset]")).to_contain_text("Held-out rows of penguins-train version 1")

    she.press("link", "penguins-train")
    she.enter("Reason", "Checked on the test rows")
    she.press("button", "Promote")
    she.sees("Moved production to version 1")
    she.press("link", "Decisions")
    she.enter("Reason for switching", "Going live")
    she.press("button", "Switch recording on")
    she.sees("Recording is on")

    she.press("link", "Versions")
    she.press("link", "Version 1")
    she.press("link", "Score a table")
    she.enter("Dataset", "penguins-test")
    she.sees("every row is kept")
    she.press("button", "Score")
    she.sees("rows were answered")
    with page.expect_download() as download:
        she.press("link", "Download CSV")
    answers = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert len(answers) == console.client.get("/datasets/penguins-test").json()["rows"]
    she.press("link", "Jobs")
    she.sees("Evaluate penguins-train version 1 on penguins-test")

    she.press("link", "Models")
    she.sees("Recent datasets")
    she.press("link", "Version 1")
    she.enter("body_mass_g", "5200")
    she.enter("Reference", "ring 41")
    she.press("button", "Predict and record")
    she.sees("Recorded as decision")
    (decision,) = console.client.get("/decisions", params={"reference": "ring 41"}).json()["items"]
    she.press("link", decision["id"])
    she.press("button", "Replay")
    she.sees("The same: version 1 answers")
    console.accept()
    she.press("button", "Erase")
    she.sees("were erased")
    assert console.client.get(f"/decisions/{decision['id']}").json()["input"] is None

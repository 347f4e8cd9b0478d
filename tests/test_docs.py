"""The examples in the docs are run against a real service. In expected output, … stands for anything."""

import doctest
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.api.calls import predict, train, upload
from tests.servers import Server, empty_tables
from whytree.operations.core.context import Service
from whytree.settings import Settings

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def examples(page):
    """The commands of the page's console blocks, with their indented further lines and the output shown."""
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), flags=re.M | re.S):
        yield from re.findall(r"^\$ (.*(?:\n    .*)*)\n((?:(?!\$ ).*\n)*)", block, flags=re.M)


def python_examples(page):
    """The page's Python sessions, as one text for doctest."""
    return "\n".join(re.findall(r"^```pycon\n(.*?)^```", page.read_text(), flags=re.M | re.S))


@pytest.fixture(scope="module")
def running(new_storage):
    storage = new_storage()
    server = Server(**storage, workers=1, job_workers=1)
    yield server.url, Service(Settings(**storage))
    server.stop()


@pytest.fixture
def url(running):
    """Of a service that holds nothing."""
    url, service = running
    empty_tables(service)
    service.database.disconnect()
    service.settle()
    return url


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if any(examples(page)) or python_examples(page)],
    ids=lambda page: page.name,
)
def test_examples_print_what_the_page_shows(page, url, tmp_path, monkeypatch):
    """The guide goes on from the README, so both run on one service."""
    earlier = examples(PAGES[0]) if page.name == "guide.md" else ()
    (tmp_path / "examples").symlink_to(PROJECT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("WHYTREE_URL", url)
    monkeypatch.delenv("WHYTREE_KEY", raising=False)
    for command, shown in [*earlier, *examples(page)]:
        script = command.replace("localhost:8000", url.removeprefix("http://"))
        printed = subprocess.check_output(script, shell=True, text=True)
        pattern = ".*?".join(re.escape(part) for part in shown.strip().split("…"))
        assert re.fullmatch(pattern, printed.strip(), flags=re.S), f"{command}\n{printed}"
    source = python_examples(page).replace("…", "...")
    session = doctest.DocTestParser().get_doctest(source, {}, page.name, None, 0)
    assert doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(session).failed == 0


def test_the_whole_answer_is_what_the_service_gives(client):
    train(client, "forecast", "Play", dataset=upload(client).json()["id"], algorithm="c45")
    shown = re.search(r"^```json\n(.*?)^```", (PROJECT / "docs/predicting.md").read_text(), flags=re.M | re.S)
    assert json.loads(shown[1]) == predict(client, "forecast", row={"Outlook": "Sunny", "Humidity": "High"})


def test_the_notebook_goes_from_a_frame_to_a_published_model(url, monkeypatch):
    monkeypatch.setenv("WHYTREE_URL", url)
    monkeypatch.delenv("WHYTREE_KEY", raising=False)
    notebook = nbformat.read(PROJECT / "examples" / "notebook.ipynb", as_version=4)
    NotebookClient(notebook).execute(cwd=str(PROJECT / "examples"))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/svg+xml" in output.get("data", {}) for output in outputs)
    assert outputs[-1].text.startswith("defaulted")
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, PROJECT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in PAGES[1:]) <= 28_000


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.servers import WHYTREE
from whytree.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
WEATHER, PENGUINS = EXAMPLES / "weather.csv", EXAMPLES / "penguins.csv"

pytestmark = pytest.mark.usefixtures("whytree")


def run(*words, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, color=True)
    assert result.exit_code == exit_code, result.output
    return result


def test_json_is_the_services_document_and_nothing_else(whytree):
    trained = run("train", WEATHER, "--target", "Play", "--model", "json", "-p", "max_depth=1", "--json")
    version = whytree.models.version("json")
    assert (json.loads(trained.stdout), trained.stderr) == (version, "")
    assert version["params"]["max_depth"] == 1
    assert json.loads(run("rules", "json", "--json").stdout) == list(version.rules())
    assert json.loads(run("tree", "json", "--json").stdout) == version.tree()
    assert run("export", "json").stdout_bytes == version.export("json")
    (job,) = json.loads(run("jobs", "--limit", 1, "--json").stdout)
    assert job["result"] == version
    assert "succeeded" in run("jobs", job["id"], "--wait").stdout


def test_control_characters_in_a_table_never_reach_the_terminal(tmp_path):
    name, label = "a\x1b[2Jb", "x\x07\nR9\u202ey"
    rows = [{name: f"v\x9b{n % 2}", "class": label if n % 2 else "plain"} for n in range(8)]
    (file := tmp_path / "rows.json").write_text(json.dumps(rows))
    run("train", file, "--target", "class", "--model", "controls")
    for words in (
        ["rules", "controls"],
        ["tree", "controls"],
        ["predict", "controls", file],
        ["predict", "controls", "-s", f"{name}=v\x9b1", "--explain", "contributions"],
        ["evaluate", "controls", file],
    ):
        printed = run(*words).output
        assert r"\nR9\u202ey" in printed
        assert printed.replace("\n", "").isprintable()
    assert "\x1b" not in run("predict", "controls", "-s", "other=1", exit_code=1).stderr


@pytest.mark.parametrize(
    ("target", "algorithm", "word"),
    [("species", "random_forest", "Tree 0 of 3"), ("body_mass_g", "model_tree", "rmse")],
)
def test_ensembles_and_formulas_are_readable(whytree, target, algorithm, word):
    size = ["-p", "n_trees=3"] * (algorithm == "random_forest")
    run("train", PENGUINS, "--target", target, "--model", algorithm, "--algorithm", algorithm, *size)
    assert word in run("rules", algorithm).stdout
    assert word in run("tree", algorithm).stdout
    assert len(run("predict", algorithm, PENGUINS).stdout.splitlines()) == 345
    assert "train " in run("models", algorithm).stdout
    assert algorithm in run("models").stdout


def test_an_upload_shows_how_it_was_read():
    assert (
        "year               categorical"
        in run("upload", PENGUINS, "--name", "birds", "--type", "year:categorical").stdout
    )
    assert "birds" in run("datasets").stdout


def test_exit_codes_tell_the_failures_apart(closed_url, monkeypatch):
    assert (
        "Did you mean 'Play'" in run("train", WEATHER, "--target", "Pay", "--model", "m", exit_code=1).stderr
    )
    assert "FILE or --dataset" in run("train", "--target", "Play", "--model", "m", exit_code=2).stderr
    assert "NAME=VALUE" in run("predict", "m", "-s", "Outlook", exit_code=2).stderr
    assert "`whytree serve`" in run("models", "--url", closed_url, exit_code=3).stderr
    monkeypatch.delenv("WHYTREE_KEY")
    assert "WHYTREE_KEY" in run("models", exit_code=1).stderr


def test_a_terminal_shows_progress_and_ctrl_c_cancels_the_job(whytree):
    slow = ["--algorithm", "random_forest", "-p", "n_trees=1000", "--folds", "100"]
    screen, terminal = pty.openpty()
    command = [*WHYTREE, "train", PENGUINS, "--target", "sex", "--model", "slow", *slow]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        assert b"train [" in os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    os.close(screen)
    assert next(whytree.jobs.list())["state"] == "cancelled"

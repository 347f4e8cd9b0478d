"""`make bench-accuracy` on a folder of one's own."""

import json
import shutil

import pytest
from click.testing import CliRunner

from benchmarks.quality import accuracy_goals, accuracy_report
from benchmarks.quality.accuracy import Result

ENTRY = {"file": "t.csv", "target": "y", "task": "classification"}
# The class follows x, except in one of the ten rows of fold 0.
TABLE = "x,y,fold\n" + "".join(f"{n % 2},{'ab'[n % 2 or n == 0]},{n // 10}\n" for n in range(20))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/t.csv").write_text(TABLE)
    (tmp_path / "tables/index.json").write_text(json.dumps({"t": ENTRY}))
    monkeypatch.setenv("WHYTREE_TEST_DATA", str(tmp_path))
    return tmp_path


def run(*words, exit_code=0):
    result = CliRunner().invoke(accuracy_report.main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def test_scores_are_means_over_the_folds_beside_any_reference_results(folder):
    alone = run("--learner", "stump")
    assert "| **stump** | 0.9500 (2.0) |" in alone
    assert "cart" not in alone
    (folder / "reference.csv").write_text("table,learner,score,size\nt,peer,0.97,\nother,absent,1,1\n")
    beside = run("--learner", "stump")
    assert "| peer | 0.9700 |\n| **stump**" in beside
    assert "absent" not in beside


def test_writing_replaces_the_results_and_the_chart_and_reports_a_missed_goal(folder, monkeypatch):
    page = shutil.copyfile(accuracy_report.PAGE, folder / "accuracy.md")
    monkeypatch.setattr(accuracy_report, "PAGE", page)
    assert "page's own tables" in run("--write", exit_code=2)
    monkeypatch.setattr(accuracy_goals, "_PUBLISHED", {"classification": "t", "regression": ""})
    monkeypatch.setitem(accuracy_goals._GOALS["classification"], "stump", Result(0.9, 1))
    printed, text = run("--write", exit_code=1), page.read_text()
    assert "MISSED: `stump` has accuracy 0.9500 (2.0)" in printed
    assert "Met: `cart` has accuracy 0.9500" in printed
    assert ("| **stump** | 0.9500 (2.0) |" in text, "MISSED" in text) == (True, False)
    assert ("xgboost" in text, "## Method" in text, "## On your own tables" in text) == (False, True, True)
    assert "Mean accuracy on 1 table" in page.with_suffix(".svg").read_text()


@pytest.mark.parametrize(
    ("file", "content", "named"),
    [
        ("tables/index.json", "{", "Cannot read"),
        ("tables/index.json", json.dumps({"t": ENTRY | {"task": "classes"}}), "'t' needs"),
        ("tables/index.json", json.dumps({"t": ENTRY | {"task": "regression"}}), "must be a number"),
        ("tables/index.json", json.dumps({"t": ENTRY | {"categorical": ["z"]}}), "'z'"),
        ("tables/t.csv", TABLE.replace("fold", "part"), "a column 'fold'"),
        ("reference.csv", "table,learner,score,size\nt,peer,high,\n", "Line 2"),
    ],
)
def test_a_faulty_folder_gets_a_message_that_names_the_cause(folder, file, content, named):
    (folder / file).write_text(content)
    assert named in run("--learner", "stump", exit_code=1)

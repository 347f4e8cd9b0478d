import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.api.calls import graded_rows, postcode_rows
from tests.cards import loans
from tests.servers import WHYTREE
from tests.stored.record import recorded
from whytree import Client, Version
from whytree.cli import main
from whytree.client.models import Models
from whytree.operations.registry.documents import read_version
from whytree.store.versions import Version as VersionRow

EXAMPLES = Path(__file__).parents[2] / "examples"
WEATHER, PENGUINS = EXAMPLES / "weather.csv", EXAMPLES / "penguins.csv"
# Three grades of 200 rows, of which 2%, 10% and 20% are late. No leaf of any tree predicts that.
RISKS = [
    {"grade": grade, "late": "yes" if n < n_late else "no"}
    for grade, n_late in (("A", 4), ("B", 20), ("C", 40))
    for n in range(200)
]

pytestmark = pytest.mark.usefixtures("whytree")


def run(*words, exit_code=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, color=True)
    assert result.exit_code == exit_code, result.output
    return result


def cells(text):
    """Of each line, as a table parts them."""
    return [re.split(r"  +", line) for line in text.splitlines()]


@pytest.fixture
def risks(whytree):
    """The id of the stored RISKS."""
    return whytree.datasets.add(RISKS)["id"]


@pytest.fixture
def later_risks(whytree):
    """Other cases with the same rates."""
    return whytree.datasets.add(RISKS[::-1])["id"]


def train_on_risks(risks, model, *words):
    full = ["--algorithm", "id3", "-p", "pruning=none"]
    return run("train", "--dataset", risks, "--target", "late", "--model", model, *full, *words).stdout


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
    assert ("train r2" if word == "rmse" else "out_of_bag accuracy") in run("models", algorithm).stdout
    assert algorithm in run("models").stdout


def test_the_default_training_leads_with_held_out_auc_and_its_interval(whytree):
    lines = run(
        "train", EXAMPLES / "loans.csv", "--target", "outcome", "--model", "loans"
    ).stdout.splitlines()
    version = whytree.models.version("loans")
    headline, driver = version["headline"], version["drivers"][0]
    auc, span = f"auc {headline['value']:.3f}", "{:.3f} to {:.3f}".format(*headline["interval"])
    assert lines[0].startswith("loans version 1: auto for outcome")
    assert lines[1] == f"Held-out {auc} (95% interval {span}), from cross_validation on 1200 rows"
    assert lines[2].startswith(f"Drivers: {driver['feature']} {driver['importance']:.0%}")
    assert "Gains and calibration for outcome = defaulted" in lines
    assert len(lines) <= 28
    assert f"cross_validation {auc} ({span})" in run("models", "loans").stdout


def test_an_evaluation_draws_gains_and_calibration(risks):
    assert "Gains" not in train_on_risks(risks, "drawn")  # nothing was held out
    printed = run("evaluate", "drawn", "--dataset", risks).stdout
    assert printed.splitlines()[1].startswith("auc 0.710 (95% interval 0.6")
    for metric in (["ks", "0.326"], ["average_precision", "0.179"], ["brier", "0.090"]):
        assert metric in cells(printed)
    assert printed.split("\n\n")[2].splitlines()[:6] == [
        "Gains and calibration for late = yes",
        "riskiest  events                    rows  predicted  observed  | predicted",
        "10%       19%     ███               200   0.200      0.200     ██████████████|",
        "20%       38%     █████             200   0.100      0.100     ███████|",
        "30%       56%     ████████          200   0.020      0.020     █|",
        "40%       69%     ██████████",
    ]


def test_rules_and_leaves_show_the_probability_of_a_rare_event(risks, later_risks):
    train_on_risks(risks, "rare", "--validation", later_risks)
    header, *rules = cells(run("rules", "rare", "--sort", "rate").stdout)
    assert header == ["id", "support", "P(yes)", "rate", "95% interval", "held_out", "rule"]
    assert rules[0] == [
        "R3",
        "200",
        "0.200",
        "0.200",
        "0.150 to 0.261",
        "0.200 of 200",
        "IF grade = C THEN late = no",
    ]
    assert [rule[3] for rule in rules] == ["0.200", "0.100", "0.020"]
    assert "├── grade = A: no  [R1: support 200, P(yes) 0.020]" in run("tree", "rare").stdout


def test_a_pruning_shows_the_auc_that_it_cost(risks, later_risks):
    train_on_risks(risks, "cut", "--validation", later_risks)
    assert run("prune", "cut", "--method", "reduced_error").stdout.splitlines()[2] == (
        "Pruned by reduced_error: leaves 3 -> 1, validation auc 0.710 -> 0.500, accuracy 0.893 -> 0.893"
    )
    assert "Pruned by log_loss: leaves 3 -> 3" in run("prune", "cut", "--version", 1).stdout


def test_groups_counts_and_orders_reach_the_service(whytree, tmp_path):
    grades = ["low", "fair, or so", "high"]
    rows = [{"grade": grades[n % 3], "who": f"c{n // 2}", "w": 1 + n % 4, "y": n % 3 == 2} for n in range(60)]
    (file := tmp_path / "rows.json").write_text(json.dumps(rows))
    words = ["train", file, "--target", "y", "--model", "told", "--algorithm", "cart", "--group", "who"]
    words += ["--weight", "w", "--ordered", f"grade={json.dumps(grades)}"]
    assert "Drivers: grade 100% (up)" in run(*words, "--weight-is-count").stdout
    run(*words, "--weight-is-no-count")
    told = [
        (each["group"], each["ordered"], each["weight_is_count"]) for each in whytree.models.versions("told")
    ]
    assert told == [("who", {"grade": grades}, True), ("who", {"grade": grades}, False)]


def test_a_comparison_ranks_its_candidates(risks):
    words = ["compare", "--dataset", risks, "--target", "late", "--folds", 4, "--ordered", "grade=A,B,C"]
    words += ["--algorithm", "cart:pruning=none,max_depth=1", "--algorithm", "cart:pruning=none"]
    best, other = json.loads(run(*words, "--json").stdout)["candidates"]
    gap = other["difference"]
    title, header, first, second = cells(run(*words).stdout)[:4]
    assert title == ["late: 4 folds of 600 rows, the best first"]
    assert header == ["algorithm", "auc", "size", "difference", "95% interval"]
    assert first == ["cart:pruning=none", f"{best['score']:.3f}", "3", "-", "-"]
    assert set(second[0].removeprefix("cart:").split(",")) == {"pruning=none", "max_depth=1"}
    assert second[1:4] == [f"{other['score']:.3f}", "2", f"{gap['mean']:.3f}"]
    assert list(map(float, second[4].split(" to "))) == pytest.approx([gap["low"], gap["high"]], abs=5e-4)
    assert "NAME=VALUE" in run(*words, "--algorithm", "cart:3", exit_code=2).stderr


def test_versions_that_the_first_release_stored_still_print(monkeypatch):
    pages = [page for path, page in recorded("first")["seen"].items() if path.endswith("/versions")]
    served = (read_version(VersionRow(document=each)) for page in pages for each in page["items"])
    versions = {(each["model"], each["version"]): Version(None, each) for each in served}
    monkeypatch.setattr(Client, "prune", lambda _, model, version: versions[model, int(version)])
    printed = {key: run("prune", key[0], "--version", key[1]).stdout for key in versions}
    accuracy = versions["c45", 2]["metrics"]["validation"]["accuracy"]
    assert f"Held-out accuracy {accuracy:.3f}, from validation on 86 rows" in printed["c45", 2]
    assert "Held-out r2" in printed["bagging", 1]
    monkeypatch.setattr(Models, "get", lambda *_: {"aliases": {}})
    monkeypatch.setattr(Models, "versions", lambda *_: [versions["c45", 2], versions["tennis", 1]])
    scores = [row[4] for row in cells(run("models", "any").stdout)]
    assert scores == ["score", f"validation accuracy {accuracy:.3f}", "train auc 1.000"]


def test_an_upload_shows_how_it_was_read():
    assert (
        "year               categorical"
        in run("upload", PENGUINS, "--name", "birds", "--type", "year:categorical").stdout
    )
    assert "birds" in run("datasets").stdout


def test_a_stored_column_can_be_given_another_type():
    run("upload", PENGUINS, "--name", "as-read")
    assert "year               categorical" in run("retype", "as-read", "year:categorical").stdout
    assert "Did you mean 'year'" in run("retype", "as-read", "yaer:categorical", exit_code=1).stderr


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


def test_a_prediction_shows_its_fingerprint_and_assumed_values_and_can_be_pinned(whytree):
    rows = [{"plan": "gold", "y": "stay"}] * 45 + [{"plan": "basic", "y": "leave"}] * 24
    fingerprint = whytree.train("pinned", rows, target="y", algorithm="c45")["fingerprint"]
    words = ["predict", "pinned", "-s", "plan=", "--fingerprint"]
    lines = run(*words, fingerprint).stdout.splitlines()
    assert "THEN y = stay [assumed: plan = gold]" in lines[1]
    assert lines[-1] == f"Fingerprint {fingerprint}"
    assert fingerprint in run(*words, "0" * 64, exit_code=1).stderr


def test_a_card_is_distilled_read_and_added_up(whytree):
    fields = {"target": "y", "features": ["age", "debt"], "validation_fraction": 0.2}
    whytree.train("boosted-loans", loans(600), algorithm="gradient_boosting", **fields)
    run("distill", "boosted-loans", "--into", "card", "--algorithm", "scorecard", "--param", "max_rules=3")
    version = whytree.models.version("card")
    card = version.card()
    assert (card["total"], card["items"]) == (3, list(version.rules()))
    assert run("rules", "card").stdout == version.listing()
    lines = cells(run("predict", "card", "-s", "age=20", "-s", "debt=0.9").stdout)
    first, last = (next(at for at, line in enumerate(lines) if line[0] == name) for name in ("base", "score"))
    score = whytree.predict("card", {"age": 20, "debt": 0.9})["score"]
    assert sum(int(line[1]) for line in lines[first:last]) == int(lines[last][1]) == score


def test_long_sets_and_many_branches_reach_the_command_and_the_client(whytree):
    rows = postcode_rows(4000, seed=0)
    version = whytree.train(
        "postcodes",
        rows,
        target="y",
        features=["postcode"],
        algorithm="cart",
        params={"pruning": "none", "max_depth": 1},
    )
    (named,) = next(version.rules())["conditions"]
    listed = [line.partition(",") for line in run("rules", "postcodes", "--sets").output.splitlines()]
    assert [label for name, _, label in listed if name == named["set"]] == version.category_set(named["set"])
    grown = whytree.train(
        "grades", graded_rows(500, seed=0), target="y", algorithm="c45", params={"pruning": "none"}
    )
    n_reached = sum(rule["support"] > 0 for rule in grown.rules())
    said = run("predict", "grades", "-s", "a=", "--allow-absent").output
    assert f"(one of {n_reached} blended)" in said
    assert f": {n_reached - 20} more, which give" in said

"""A month in a model's life by the command line, and through it by the client."""

import json
from datetime import date

import polars as pl

from tests.client.test_commands import run
from tests.loans import NOT_FEATURES, loans


def test_from_recorded_decisions_to_a_retrained_version_and_its_report(whytree, tmp_path):
    whytree.datasets.add(loans(1500, seed=1), "lent")
    whytree.train("lender", dataset="lent", target="y", ignore=NOT_FEATURES)
    assert "recording is on" in run("decisions", "lender", "--record").stdout
    rows = [row | {"debt": 0.7} for row in loans(400, seed=2)]
    references = [f"L{at}" for at in range(400)]
    answers = whytree.predict("lender", rows, references=references)["predictions"]
    pl.DataFrame({"reference": [*references[1:], "L-x"], "y": [row["y"] for row in rows]}).write_csv(
        file := tmp_path / "o.csv"
    )
    assert run("outcomes", "lender", file).stdout == "399 matched, 399 changed, 1 unmatched: L-x\n"

    today = whytree.decisions.get(answers[0]["decision_id"])["created_at"][:10]
    said = run("monitor", "lender", "--since", today, "--fail", exit_code=4).stdout
    assert "on 400 rows, 399 with an outcome" in said
    assert "Alert: 'debt' has shifted" in said
    assert "No alert." in run("monitor", "lender", "--dataset", "lent", "--fail").stdout
    assert [each["rows"] for each in json.loads(run("monitor", "lender", "--list", "--json").stdout)] == [
        1500,
        400,
    ]
    assert json.loads(run("monitor", "lender", "--every", 7, "--window", 30, "--json").stdout)["monitor"] == {
        "every_days": 7,
        "window_days": 30,
    }
    assert "not monitored" in run("monitor", "lender", "--every", 0).stdout

    flagged = [each["decision_id"] for each in answers[::-1] if each["prediction"] == 1]
    assert [each["id"] for each in whytree.decisions.list(model="lender", prediction=1)] == flagged
    assert flagged[0] in run("decisions", "lender", "--prediction", 1, "--limit", 1).stdout
    run("decisions", "lender", "--prediction", 1, "-o", tmp_path / "flagged.csv")
    assert pl.read_csv(tmp_path / "flagged.csv", infer_schema=False)["decision_id"].to_list() == flagged
    assert json.loads(run("decision", flagged[0], "--replay").stdout)["same"]
    assert json.loads(run("decision", answers[0]["decision_id"], "--erase").stdout)["input"] is None
    assert (
        "does not go with" in run("decisions", "lender", "--dataset", "x", "--rule", "R1", exit_code=2).stderr
    )

    assert run("decisions", "lender", "--dataset", "month").stdout == "month: 399 rows, 399 with an outcome\n"
    assert "so-far: 1899 rows" in run("append", "lent", "month", "--name", "so-far", "--shared-only").stdout
    run("split", "so-far", "--order-by", "applied", "--at", "train=2024-09-30", "test")
    parts = whytree.datasets.split(
        "so-far", until={"train": date(2024, 9, 30), "test": None}, order_by="applied"
    )
    assert parts["test"]["id"] == whytree.datasets.get("so-far-test")["id"]
    whytree.train("lender", dataset="so-far-train", like=1)
    assert "(missing)" in run("evaluate", "lender", "--dataset", "so-far-test", "--by", "job").stdout
    run("report", "lender", "--version", 2, "-o", tmp_path / "report.html")
    assert "By job" in (tmp_path / "report.html").read_text()
    run("export", "lender", "--format", "json", "-o", tmp_path / "lender.json")
    assert "Held-out auc" in run("import", "live-lender", tmp_path / "lender.json").stdout
    assert "imported cross_validation auc" in run("models", "live-lender").stdout

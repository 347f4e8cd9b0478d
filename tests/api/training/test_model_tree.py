"""A model tree through the service."""

import csv

import pytest

from tests.api.calls import evaluate, predict, prune, refused, rules_of, store, train

# Few enough whole values that any other algorithm would take them for classes.
ROWS = [{"x": x, "z": z, "y": x + z if x < 4 else 30 - 2 * x} for x in range(8) for z in (0, 1, 2, 3) * 4]
VERSION = "/models/m/versions/latest"


def test_every_form_of_a_rule_has_the_formula_that_predicts(client):
    version = train(client, rows=ROWS, algorithm="model_tree")
    assert (version["task"], version["kind"], version["metrics"]["train"]["rmse"]) == (
        "regression",
        "tree",
        0,
    )
    low, high = rules_of(client)
    assert (high["prediction"], high["text"]) == (
        None,
        "IF x > 3.5 THEN y = 30 - 2 * x (if missing: x = 5.5)",
    )
    assert rules_of(client, feature="z") == [low]
    answer = predict(client, row={"x": 2.25, "z": None})
    assert (answer["prediction"], answer["explanation"]["rule"]["formula"]) == (3.75, low["formula"])
    assert refused(client.post("/predict", json={"model": "m", "row": {"x": 1}}))["code"] == "absent_feature"
    assert (
        refused(client.post("/predict", json={"model": "m", "row": {"x": 1e308}}))["code"]
        == "value_too_large"
    )

    as_csv = {"Accept": "text/csv"}
    table = client.post("/predict", json={"model": "m", "rows": ROWS}, headers=as_csv).text
    assert [float(row["prediction"]) for row in csv.DictReader(table.splitlines())] == [r["y"] for r in ROWS]
    table = client.get(f"{VERSION}/rules", params={"format": "csv"}).text
    assert [row["formula"] for row in csv.DictReader(table.splitlines())] == [
        rule["formula"]["text"] for rule in (low, high)
    ]
    assert client.get(f"{VERSION}/tree").json()["nodes"][2]["formula"] == high["formula"]
    assert [rule["rmse"] for rule in evaluate(client, store(client, ROWS[::3]))["rules"]] == [0, 0]


def test_pruning_afterwards_equals_pruning_while_training(client):
    grown = train(client, rows=ROWS, algorithm="model_tree", params={"pruning": "none"})
    child = prune(client, method="cost_complexity")
    assert child["size"]["leaves"] < grown["size"]["leaves"]
    assert child["fingerprint"] == train(client, "other", rows=ROWS, algorithm="model_tree")["fingerprint"]


def test_contributions_include_the_formulas_terms_and_shap_is_refused(client):
    train(client, rows=ROWS, algorithm="model_tree")
    row = {"x": 1, "z": 3}
    parts = predict(client, row=row, explain=["contributions"])["explanation"]["contributions"]
    assert parts["base"] + sum(parts["values"].values()) == pytest.approx(parts["output"])
    assert (parts["output"], parts["values"]["z"]) == pytest.approx((4, 1.5))
    refused(client.post("/predict", json={"model": "m", "row": row, "explain": ["shap"]}))

"""Pruning a stored version into a child."""

import pytest

from tests.api.calls import codes, evaluate, noisy_rows, predict, prune, refused, rules_of, store, train
from whytree.engine.prune.methods import METHODS

ROWS = noisy_rows(400, seed=1)
GROWN = {"rows": ROWS, "algorithm": "id3"}


@pytest.mark.parametrize("method", METHODS)
def test_pruning_afterwards_equals_pruning_while_training(client, method):
    parent = train(client, **GROWN, validation_fraction=0.3, seed=7)
    child = prune(client, method=method)
    at_once = train(client, "other", **GROWN, validation_fraction=0.3, seed=7, params={"pruning": method})
    for name in ("fingerprint", "params", "metrics", "pruning", "warnings", "validation", "tuned_on"):
        assert child[name] == at_once[name], name
    report = child["pruning"]
    assert (child["parent"], report["method"], report["validation"]) == (1, method, parent["validation"])
    assert report["after"]["leaves"] < report["before"]["leaves"] == parent["size"]["leaves"]
    for stage, version in (("before", parent), ("after", child)):
        assert report[stage]["score"] == pytest.approx(version["metrics"]["validation"][report["metric"]])
    assert client.get("/models/m/versions/1").json() == parent


def test_a_rule_list_predicts_by_its_own_rules_and_is_pruned_no_further(client):
    train(client, **GROWN)
    child = prune(client, method="rule")
    assert (child["kind"], codes(child)) == ("rules", ["no_held_out_score"])
    rules = rules_of(client)
    assert predict(client, row={"a": 0.9, "b": 0.5})["explanation"]["rule"]["text"] in [
        r["text"] for r in rules
    ]
    figures = evaluate(client, child["dataset"])["rules"]
    assert [(r["id"], r["support"]) for r in figures] == [(r["id"], r["support"]) for r in rules]
    refused(client.post("/prune", json={"model": "m", "method": "pessimistic"}))


def test_a_regression_tree_is_pruned_by_squared_error(client):
    rows = [{**row, "y": row["b"] / 10 + (row["y"] == "yes")} for row in ROWS]
    train(client, rows=rows, algorithm="cart", params={"pruning": "none"}, validation_fraction=0.3)
    report = prune(client)["pruning"]
    assert report["metric"] == "rmse"
    assert report["after"]["score"] < report["before"]["score"]
    assert "cost_complexity" in refused(client.post("/prune", json={"model": "m", "method": "mdl"}))["detail"]


def test_the_latest_version_is_pruned_even_where_another_is_in_production(client):
    train(client, **GROWN)
    train(client, **GROWN)
    client.put("/models/m/aliases/production", json={"version": 1})
    assert prune(client, method="pessimistic")["parent"] == 2


def test_a_set_that_an_ancestor_was_pruned_against_flatters_in_any_copy(client):
    tuning = noisy_rows(150, seed=2)
    first, second = store(client, tuning, name="first"), store(client, noisy_rows(150, seed=3))
    train(client, **GROWN)
    prune(client, validation=first)
    assert codes(prune(client, method="pessimistic")) == ["tuned_on_this_data"]
    assert codes(prune(client, method="pessimistic", validation=second)) == []
    assert codes(evaluate(client, first, version=1)) == []
    assert codes(evaluate(client, store(client, tuning[::-1]))) == ["tuned_on_this_data"]
    for path in ("/models/m/versions/2", "/models/m/versions/3", "/datasets/first"):
        assert client.delete(path).status_code == 204
    assert codes(evaluate(client, store(client, tuning, name="copy"))) == ["tuned_on_this_data"]


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"method": "reduced_error"}, 422, "pessimistic"),
        ({"params": {"tolerance": 0.1}}, 422, "Set 'method' to 'reduced_error'"),
        ({"method": "pesimistic"}, 422, "Did you mean 'pessimistic'"),
        ({"method": "pessimistic", "params": {"confidense": 0.1}}, 422, "Did you mean 'confidence'"),
        ({"validation": "partial"}, 422, "lacks 'a'"),
        ({"validation": "partia"}, 404, "Did you mean 'partial'"),
        ({"version": 9}, 404, "no version '9'"),
    ],
)
def test_a_wrong_request_is_refused_before_any_job(client, fields, status, named):
    store(client, [{"b": 1, "y": "no"}], name="partial")
    train(client, **GROWN)
    assert named in refused(client.post("/prune", json={"model": "m", **fields}), status)["detail"]
    assert client.get("/jobs", params={"kind": "prune"}).json()["items"] == []

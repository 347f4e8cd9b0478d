"""What a version says of itself where an event is rare, and POST /compare."""

from random import Random
from statistics import fmean

import pytest

from tests.api.calls import (
    codes,
    evaluate,
    message,
    predict,
    prune,
    refused,
    rules_of,
    store,
    succeeded,
    train,
)


def loans(n_rows, *, seed):
    """20% of those with a `debt` over 0.7 go bad, and 2% of the others."""
    draw = Random(seed).random
    points = [(round(draw(), 2), round(draw(), 4)) for _ in range(n_rows)]
    return [
        {"debt": a, "noise": b, "y": "bad" if draw() < (0.2 if a > 0.7 else 0.02) else "good"}
        for a, b in points
    ]


ROWS = loans(1500, seed=1)


def compare(client, **fields):
    return succeeded(client.post("/compare", json={"dataset": "loans", "target": "y", **fields}))


def test_the_default_version_leads_with_a_held_out_auc_and_says_that_it_never_predicts_the_event(client):
    version = train(client, rows=ROWS)
    folded = version["metrics"]["cross_validation"]
    assert (version["algorithm"], version["positive_class"]) == ("auto", "bad")
    assert version["headline"] == {
        "metric": "auc",
        "value": pytest.approx(fmean(fold["auc"] for fold in folded["per_fold"])),
        "interval": folded["intervals"]["auc"],
        "scored_on": "cross_validation",
        "rows": 1500,
    }
    assert 0.68 < folded["intervals"]["auc"][0] < folded["auc"] < folded["intervals"]["auc"][1] < 0.86
    assert sum(band["rows"] for band in folded["calibration"]) == 1500
    assert folded["gains"][2]["share_of_events"] > 0.7
    assert (version["drivers"][0]["feature"], version["drivers"][0]["direction"]) == ("debt", "up")
    assert codes(version) == ["event_never_predicted"]
    cutoff = float(message(version, "event_never_predicted").split("'cutoff' ")[1].split()[0])
    assert codes(train(client, like=1, rows=ROWS, cutoff=cutoff)) == []
    answers = predict(client, rows=[{"debt": debt, "noise": 0.5} for debt in (0.2, 0.9)])["predictions"]
    assert [each["prediction"] for each in answers] == ["good", "bad"]


def test_a_tree_of_one_leaf_says_that_it_does_not_rank(client):
    version = train(client, rows=ROWS, algorithm="c45")
    assert "does not rank" in message(version, "event_never_predicted")
    assert version["headline"] is None


def test_a_validation_set_gives_the_headline_and_each_rules_held_out_rate(client):
    others = loans(600, seed=2)
    version = train(client, rows=ROWS, validation=store(client, others))
    assert (version["headline"]["scored_on"], version["metrics"]["cross_validation"]) == ("validation", None)
    assert version["tuned_on"] == []
    rules = rules_of(client, sort="rate")
    assert [rule["rate"] for rule in rules] == sorted((rule["rate"] for rule in rules), reverse=True)
    n_events = sum(row["y"] == "bad" for row in ROWS)
    reached = [
        [each["explanation"]["rule"]["id"] for each in predict(client, rows=part)["predictions"]]
        for part in (ROWS, others)
    ]
    for rule in rules:
        own, held = (
            [row["y"] == "bad" for row, each in zip(rows, ids, strict=True) if each == rule["id"]]
            for rows, ids in zip((ROWS, others), reached, strict=True)
        )
        assert (rule["rate"], rule["share_of_rows"], rule["share_of_events"]) == pytest.approx(
            (fmean(own), len(own) / 1500, sum(own) / n_events)
        )
        assert (
            rule["interval"][0] <= rule["rate"] <= rule["interval"][1] <= rule["rate"] + 2 / len(own) ** 0.5
        )
        assert rule["held_out"] == {
            "support": len(held),
            "rate": pytest.approx(fmean(held)) if held else None,
        }
    text = client.get("/models/m/rules", params={"format": "text", "sort": "rate"}).text
    assert f"rate {rules[0]['rate']:.3f} (" in text.splitlines()[0]
    table = client.get("/models/m/rules", params={"format": "csv", "sort": "rate"}).text.splitlines()
    assert table[0].endswith(
        ",text,rate,rate_low,rate_high,share_of_rows,share_of_events,held_out_support,held_out_rate"
    )
    assert float(table[1].split(",")[-7]) == rules[0]["rate"]


def test_rules_sort_by_rate_whichever_class_they_predict_and_only_for_two_classes(client):
    rows = [{"x": x, "y": int(n < 3 * x)} for x in (2, 0, 3, 1) for n in range(10)]
    train(client, rows=rows, algorithm="id3")
    assert [rule["rate"] for rule in rules_of(client, sort="rate")] == [0.9, 0.6, 0.3, 0]
    train(client, rows=rows, algorithm="bagging", params={"n_trees": 1})
    assert [rule["conditions"][-1]["value"] for rule in rules_of(client, sort="rate")][-1] == 0.5
    train(client, "x", rows=rows, target="x", algorithm="id3")
    assert "two classes" in refused(client.get("/models/x/rules", params={"sort": "rate"}))["detail"]


def test_a_score_from_few_rows_has_a_wide_interval_and_a_warning(client):
    version = train(client, rows=ROWS, algorithm="cart", validation=store(client, loans(15, seed=3)))
    low, high = version["metrics"]["validation"]["intervals"]["accuracy"]
    assert high - low > 0.2
    assert version["pruning"]["chosen_by"] == "cross_validation"
    assert "only 15 validation rows" in message(version, "few_held_out_rows")
    good = store(client, [row for row in loans(200, seed=4) if row["y"] == "good"])
    assert "no 'bad'" in message(evaluate(client, good), "absent_class")


def test_default_pruning_and_distilling_keep_the_ranking(client):
    train(client, rows=ROWS, algorithm="cart", params={"pruning": "none"})
    child = prune(client)
    assert (child["pruning"]["method"], child["pruning"]["metric"]) == ("log_loss", "log_loss")
    assert (child["headline"]["scored_on"], child["size"]["leaves"] < 10) == ("cross_validation", True)
    named = prune(client, version=1, method="cost_complexity", params={"alpha": 1})["pruning"]
    assert (named["before"]["auc"], named["after"]["auc"]) == (1, 0.5)
    train(client, "big", rows=ROWS, algorithm="gradient_boosting")
    student = succeeded(client.post("/distill", json={"model": "big", "into": "small"}))
    assert student["distillation"]["metric"] == "auc"
    fresh = store(client, loans(3000, seed=5))
    assert evaluate(client, fresh, version=2)["metrics"]["auc"] > 0.74
    assert evaluate(client, fresh, "small")["metrics"]["auc"] > 0.74


@pytest.mark.parametrize(
    ("params", "named"),
    [({"pruning": "none"}, "'c45', 'cart'"), ({"confidence": 0.1}, "'c45'"), ({"n_trees": 5}, "'bagging'")],
)
def test_another_learners_parameter_is_refused_with_the_algorithm_to_send(client, params, named):
    answer = client.post("/train", json={"model": "m", "target": "y", "rows": ROWS[:20], "params": params})
    assert "Set 'algorithm'" in refused(answer)["detail"]
    assert named in refused(answer)["detail"]


def test_like_keeps_the_earlier_algorithm(client):
    train(client, rows=ROWS[:200], algorithm="c45")
    assert train(client, rows=ROWS[200:400], like=1)["algorithm"] == "c45"


def test_compare_ranks_candidates_on_the_folds_that_training_would_use_and_stores_nothing(client):
    store(client, ROWS, name="loans")
    candidates = [
        {"algorithm": "c45"},
        {"algorithm": "stump"},
        {"algorithm": "cart", "params": {"pruning": "none"}},
    ]
    found = compare(client, candidates=candidates, folds=4, seed=3)
    assert client.get("/models").json()["items"] == []
    best, full, one_leaf = found["candidates"]
    assert (found["metric"], best["algorithm"], one_leaf["algorithm"]) == ("auc", "stump", "c45")
    assert (best["size"]["leaves"], best["difference"]) == (2, {"mean": 0, "low": 0, "high": 0})
    assert one_leaf["difference"]["mean"] == pytest.approx(0.5 - best["score"])
    assert one_leaf["difference"]["low"] < one_leaf["difference"]["mean"] < one_leaf["difference"]["high"] < 0
    alone = train(client, dataset="loans", algorithm="cart", params=full["params"], folds=4, seed=3)
    assert full["folds"] == [fold["auc"] for fold in alone["metrics"]["cross_validation"]["per_fold"]]
    by_loss = compare(client, candidates=candidates, metric="log_loss")["candidates"]
    assert [each["algorithm"] for each in by_loss] == ["stump", "c45", "cart"]


def test_compare_by_default_says_what_readability_costs(client):
    store(client, ROWS[:200], name="loans")
    found = compare(client, target="debt", folds=2)
    assert found["metric"] == "rmse"
    assert {each["algorithm"] for each in found["candidates"]} == {"auto", "scorecard", "gradient_boosting"}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"metric": "rmse"}, "Choose from 'auc'"),
        ({"metric": "acu"}, "Did you mean 'auc'"),
        ({"candidates": []}, "candidates"),
        ({"candidates": [{"algorithm": "auto"}, {"algorithm": "model_tree"}]}, "Candidate 1 ('model_tree')"),
        ({"candidates": [{"algorithm": "c45"}], "monotone": {"debt": 1}}, "cannot keep to 'monotone'"),
        ({"folds": 60}, "50 training rows"),
        ({"target": "why"}, "'why'"),
    ],
)
def test_a_wrong_comparison_is_refused_before_any_job(client, fields, named):
    store(client, ROWS[:50], name="loans")
    answer = client.post("/compare", json={"dataset": "loans", "target": "y", **fields})
    assert named in refused(answer)["detail"]
    assert client.get("/jobs").json()["items"] == []

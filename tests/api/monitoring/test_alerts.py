"""Alerts come for planted changes, and for hardly anything else."""

import numpy as np
import polars as pl
import pytest

from tests.api.calls import codes, monitor, rules_of, train, upload
from tests.conditions import holds
from tests.risks import population, with_target
from whytree.engine.monitor.comparison import Comparison
from whytree.engine.monitor.tally import Observed, Tally
from whytree.operations.datasets.storing import get_dataset
from whytree.operations.monitoring.baselines import baseline_of
from whytree.operations.registry.catalog import Catalog
from whytree.tables.binding.frames import bind_frame

LEARNERS = {
    "default": ("y", {}),
    "card": ("y", {"algorithm": "scorecard"}),
    "full tree": ("y", {"algorithm": "cart", "params": {"pruning": "none"}}),
    "forest": ("y", {"algorithm": "random_forest", "params": {"n_trees": 20}}),
    "boosting": (
        "y",
        {"algorithm": "gradient_boosting", "params": {"n_trees": 30}, "validation_fraction": 0.2},
    ),
    "overfitted boosting": (
        "y",
        {"algorithm": "gradient_boosting", "params": {"n_trees": 60, "learning_rate": 0.5}},
    ),
    "classes": ("grade", {"algorithm": "cart", "folds": 3}),
    "number": ("loss", {"algorithm": "cart", "folds": 3}),
    "card of a number": ("loss", {"algorithm": "scorecard"}),
}


def stored(client, table):
    return upload(client, table.write_csv().encode()).json()["id"]


def learn(client, name, n_rows=4000, **more):
    target, fields = LEARNERS[name]
    return train(
        client,
        target=target,
        dataset=stored(client, with_target(population(n_rows, 0), target)),
        **fields | more,
    )


def named(result, code, key):
    return [each.get(key) for each in result["alerts"] if each["code"] == code]


@pytest.mark.parametrize("n_rows", [500, pytest.param(50_000, marks=pytest.mark.real_tables)])
@pytest.mark.parametrize("name", LEARNERS)
def test_at_most_5_of_100_samples_like_the_training_rows_raise_an_alert(client, service, name, n_rows):
    """The samples skip the upload and the job, which take most of the time."""
    dataset = get_dataset(service, learn(client, name)["dataset"])
    version = service.part(Catalog).get("m", None)
    model, (baseline, _) = version.model, baseline_of(service, version, dataset)
    pool = bind_frame(
        population(250_000 if n_rows > 500 else 50_000, 1).cast({"age": float}),
        [*model.features, model.target],
    )
    is_unseen, values, zeros = (
        np.zeros(pool.values.shape, dtype=bool),
        pool.values[:-1],
        np.zeros(pool.values.shape[1], int),
    )
    for row, place in pool.unseen:
        is_unseen[place, row] = True
    rows = Observed(
        values, is_unseen[:-1], *model.predict(values), zeros, pool.values[-1], zeros + 1.0, zeros
    )
    alerts = []
    for seed in range(100):
        now = Tally(model, None, baseline.rows.binning, most_rows=n_rows)
        now.add(rows.take(np.random.default_rng(seed).integers(len(zeros), size=n_rows)))
        alerts.append(Comparison(baseline, now).document()["alerts"])
    print(name, n_rows, "samples with an alert:", sum(map(bool, alerts)))
    assert sum(map(bool, alerts)) <= 5, next(filter(None, alerts))


@pytest.mark.parametrize("name", ["default", "card", "forest", "boosting", "number"])
def test_a_planted_shift_names_its_feature_and_no_rule(client, name):
    learn(client, name)
    assert monitor(client, dataset=stored(client, population(2000, 1)))["alerts"] == []
    result = monitor(client, dataset=stored(client, population(2000, 2, income_shift=-0.3).drop("y", "loss")))
    assert named(result, "feature_drift", "feature") == ["income"]
    assert "'income' has shifted: it is above about " in result["alerts"][-1]["message"]
    indebted = monitor(client, dataset=stored(client, population(6000, 3).filter(pl.col("debt") > 0.6)))
    assert named(indebted, "feature_drift", "feature") == ["debt"]
    assert named(indebted, "prediction_drift", "rule") == [None]


def test_gaps_and_new_categories_are_shifts_but_an_unused_feature_need_not_be_sent(client):
    rows = population(3000, 0)
    train(
        client,
        dataset=stored(client, with_target(rows, "y").drop("town")),
        algorithm="cart",
        params={"max_leaves": 2, "pruning": "none"},
    )
    later = population(500, 1).drop("noise")
    later = later.with_columns(
        pl.col("job").replace("nurse", "pilot"), debt=pl.when(pl.col("age") > 40).then("debt")
    )
    result = monitor(client, dataset=stored(client, later))
    said = {each["feature"]: each["message"] for each in result["alerts"] if "feature" in each}
    assert "no_held_out_score" in codes(result)
    assert said.keys() == {"debt", "job"}
    assert "it is missing in " in said["debt"]
    assert said["job"].endswith("This version does not use it.")
    assert {each["name"]: each["psi"] for each in result["features"]}["noise"] is None


@pytest.mark.parametrize("name", ["default", "card", "classes", "number"])
def test_a_planted_change_in_one_rule_names_that_rule_alone(client, name):
    learn(client, name, 8000, ignore=["town"] * (name == "classes"))  # it would pick towns of one row each
    target, later = LEARNERS[name][0], population(6000, 1)
    rows, is_changed = (
        later.to_dicts(),
        np.random.default_rng(0).random(later.height) < (0.7 if name == "classes" else 0.5),
    )
    sizeable = [each for each in rules_of(client) if 300 < each["support"] < 2500]
    for rule in sizeable[:: -(-len(sizeable) // 3)]:
        if target == "loss":
            other = pl.col("loss") * 1.8
        elif target == "y":
            other = pl.lit("bad" if rule["rate"] < 0.4 else "good")
        else:
            other = pl.lit("a" if rule["prediction"] != "a" else "c")
        is_own = pl.Series(
            [all(holds(each, row) for each in rule["conditions"]) for row in rows] & is_changed
        )
        changed = later.with_columns(pl.when(is_own).then(other).otherwise(target).alias(target))
        result = monitor(client, dataset=stored(client, changed))
        assert named(result, "rule_decay", "rule") == [rule["id"]]
        assert f"It is for rows where {rule['conditions'][0]['text']}" in result["alerts"][0]["message"]
        assert not named(result, "feature_drift", "feature")


@pytest.mark.parametrize("name", ["default", "boosting", "classes", "number"])
def test_outcomes_that_no_longer_follow_the_rows_are_a_decay_of_the_score(client, name):
    learn(client, name)
    shuffled = population(3000, 1).with_columns(pl.col(LEARNERS[name][0]).shuffle(0))
    assert named(monitor(client, dataset=stored(client, shuffled)), "score_decay", "rule")


@pytest.mark.parametrize("name", ["default", "card", "boosting"])
def test_outcomes_for_the_approved_alone_lower_the_score_and_raise_no_alert(client, name):
    learn(client, name, 8000)
    later = population(20_000, 1)
    answers = client.post(
        "/predict?model=m&explain=false", content=later.write_csv(), headers={"Accept": "text/csv"}
    )
    is_approved = pl.read_csv(answers.content)["probability_bad"] < 0.2
    result = monitor(client, dataset=stored(client, later.with_columns(y=pl.when(is_approved).then("y"))))
    assert result["missing_outcomes"] == (~is_approved).sum()
    assert result["score"]["value"] < result["score"]["held_out"] - 0.05
    assert result["alerts"] == []

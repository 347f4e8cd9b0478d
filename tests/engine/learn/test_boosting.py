from dataclasses import replace
from itertools import combinations
from math import exp, log

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tests.engine.samples import config_for, fit, from_frame, from_rows, random_sample, rule_texts
from whytree.engine import threads
from whytree.engine.constraints import Constraints
from whytree.engine.kinds.stored import fingerprint
from whytree.engine.measure.impurity import impurity_removed
from whytree.engine.train import train
from whytree.problems import Invalid

UNSAMPLED = {"subsample": 1, "max_features": 1000, "min_leaf": 0.1}
STUMP = UNSAMPLED | {"n_trees": 1, "max_leaves": 2, "learning_rate": 1, "l2": 0}


def boosted(sample, **params):
    return fit(sample, "gradient_boosting", **params)


def trained(sample, constraints=None, **options):
    config = config_for(sample, "gradient_boosting", **options.pop("params", {}))
    return train(sample, replace(config, constraints=constraints or Constraints()), **options)


def outputs(model, sample):
    return model.predict(sample.values)[0]


def test_two_rounds_of_squared_error_match_a_hand_calculation():
    sample = from_rows("x y", [(1, 0), (2, 4), (3, 10), (4, 10)], regression=True)
    model = boosted(sample, **STUMP | {"n_trees": 2, "learning_rate": 0.5})
    # From the mean, 6, residuals are -6 -2 | 4 4. Half their means leaves -4 | 0 2 2.
    assert [tree.nodes["threshold"][0] for tree in model.trees] == [2.5, 1.5]
    assert outputs(model, sample)[:, 0] == pytest.approx([2, 4 + 2 / 3, 8 + 2 / 3, 8 + 2 / 3], abs=1e-12)
    assert model.trees[0].stats == pytest.approx(np.array([[4, 0, 72], [2, -4, 8], [2, 4, 0]]))


def test_two_rounds_of_log_loss_match_a_hand_calculation():
    sample = from_rows("x y", [(1, "a"), (2, "b"), (3, "b"), (4, "b")])
    model = boosted(sample, **STUMP | {"n_trees": 2, "learning_rate": 0.5, "l2": 1})
    a = log(3) + 0.5 * -0.75 / (3 / 16 + 1)
    b = log(3) + 0.5 * 0.75 / (9 / 16 + 1)
    p, q = 1 / (1 + exp(-a)), 1 / (1 + exp(-b))
    a += 0.5 * -p / (p * (1 - p) + 1)
    b += 0.5 * 3 * (1 - q) / (3 * q * (1 - q) + 1)
    assert model.scores(sample.values)[:, 0] == pytest.approx([a, b, b, b], abs=1e-12)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_it_agrees_with_scikit_learn_where_every_value_has_a_bin(n_classes):
    sample = random_sample(n_classes, n_rows=600, n_classes=n_classes, kinds="nnnn", gaps=0.2, weighted=True)
    model = boosted(sample, **UNSAMPLED, n_trees=5, max_leaves=6, learning_rate=0.3, l2=2)
    oracle = (HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor)(
        max_iter=5, max_leaf_nodes=6, learning_rate=0.3, l2_regularization=2, min_samples_leaf=1
    ).fit(sample.values.T, sample.targets, sample.weights)
    expected = (
        oracle.predict_proba(sample.values.T) if n_classes else oracle.predict(sample.values.T)[:, None]
    )
    assert outputs(model, sample) == pytest.approx(expected, abs=1e-5)  # its gradients are float32


@pytest.mark.parametrize("seed", range(10))
def test_a_subset_is_the_best_of_all_subsets(seed):
    sample = random_sample(seed, n_classes=0, kinds="c", gaps=0.3, weighted=True)
    groups = np.nan_to_num(sample.values[0], nan=-1)
    residuals = sample.targets - np.average(sample.targets, weights=sample.weights)
    found = np.unique(groups)
    sides = [np.isin(groups, some) for n in range(1, len(found)) for some in combinations(found, n)]
    best = max(
        sum(
            (residuals * sample.weights)[rows].sum() ** 2 / sample.weights[rows].sum() for rows in (one, ~one)
        )
        for one in sides
    )
    assert impurity_removed(boosted(sample, **STUMP).trees[0], "variance")[0] == pytest.approx(best, rel=1e-5)


def test_a_gap_alone_can_be_the_test():
    sample = from_rows("x y", [(1, 0), (2, 0), (3, 0), (None, 5), (None, 5)], regression=True)
    model = boosted(sample, **STUMP)
    assert outputs(model, sample)[:, 0] == pytest.approx(sample.targets)
    assert "x is missing" in rule_texts(model.member(0))[1]


@pytest.mark.parametrize("max_leaves", [12, 600])
def test_prediction_sends_each_row_where_training_counted_it(max_leaves):
    """With more values and categories than bins and, at 600 leaves, more histograms than are kept."""
    random = np.random.default_rng(0)
    codes, numbers = random.zipf(1.2, 3000) % 700, random.normal(size=(40, 3000))
    columns = {
        f"x{at}": pl.Series(cells).scatter(range(at, 3000, 9), None) for at, cells in enumerate(numbers)
    }
    columns["c"] = pl.Series(codes.astype(str)).scatter(range(0, 3000, 11), None)
    columns["d"] = (np.datetime64("2020-01-01") + codes * 2).astype("datetime64[ms]")
    columns["y"] = numbers[0] + 3 * random.normal(size=700)[codes]
    sample = from_frame(pl.DataFrame(columns), "y", regression=True, weights=random.integers(3, size=3000))
    model = boosted(sample, n_trees=3, max_leaves=max_leaves, min_leaf=2, l2=0, subsample=0.7)
    for tree, leaves in zip(model.trees, model.leaves(sample.values).T, strict=True):
        assert tree.n_leaves == max_leaves
        reached = np.bincount(leaves, sample.weights, tree.n_nodes)
        assert np.array_equal(tree.sum_over_leaves(reached), tree.weight)
        assert tree.weight.min() >= 2
        assert not (tree.nodes["threshold"][tree.nodes["feature"] == 41] % 86_400_000).any()


def test_a_weight_of_two_is_a_row_twice():
    sample = random_sample(1, n_rows=200, kinds="ncd", gaps=0.2)
    counts = np.arange(200) % 3
    params = UNSAMPLED | {"n_trees": 5, "max_leaves": 5, "min_leaf": 8, "l2": 1}
    weighted = boosted(replace(sample, weights=counts.astype(float)), **params)
    repeated = boosted(sample.take(np.repeat(np.arange(200), counts)), **params)
    assert outputs(weighted, sample) == pytest.approx(outputs(repeated, sample))


@pytest.mark.parametrize("seed", range(6))
def test_monotone_models_are_monotone_on_probes(seed):
    sample = random_sample(seed, n_rows=400, n_classes=seed % 2 * 2, kinds="nnnc", gaps=0.2)
    constraints = Constraints(monotone={"n0": 1, "n1": -1})
    params = {"n_trees": 30, "max_leaves": 16, "min_leaf": 2}
    kept, free = (trained(sample, each, params=params).model for each in (constraints, None))
    probes = np.random.default_rng(seed).permuted(sample.values, axis=1)

    def worst_move(model):
        moves = []
        for feature, direction in ((0, 1), (1, -1)):
            curves = []
            for value in np.arange(-2, 4, 0.3):
                cells = probes.copy()
                cells[feature] = value
                curves.append(model.predict(cells)[0][:, 0 if model.is_regression else model.positive_class])
            moves.append((np.diff(curves, axis=0) * direction).min())
        return min(moves)

    assert worst_move(kept) > -1e-12
    assert worst_move(free) < -1e-3
    assert kept.used_features() & {0, 1}


def test_the_number_of_threads_changes_no_fingerprint(monkeypatch):
    sample = random_sample(0, n_rows=100_000, kinds="nnnnnnnncccd", gaps=0.1, weighted=True)
    fingerprints = set()
    for n_cores in (1, 2, 3):
        monkeypatch.setattr(threads, "n_cores", lambda n_cores=n_cores: n_cores)
        model = boosted(sample, n_trees=4, early_stopping=True, subsample=0.9, max_features=0.5)
        fingerprints.add(fingerprint(model))
    assert len(fingerprints) == 1


def test_early_stopping_keeps_the_rounds_that_do_best_on_the_validation_set():
    rows = random_sample(3, n_rows=400, n_classes=0)
    sample, validation = rows.take(np.arange(200)), rows.take(np.arange(200, 400))
    params = {"n_trees": 60, "learning_rate": 0.4}
    full = boosted(sample, **params, early_stopping=False, validation=validation)
    steps = [tree.router.predict(validation.values)[0][:, 0] for tree in full.trees]
    losses = ((full.base + np.cumsum(steps, axis=0) - validation.targets) ** 2).sum(axis=1)
    stopped = trained(sample, params=params | {"early_stopping": True}, validation=validation)
    assert len(full.trees) == 60
    assert stopped.tuned
    assert len(stopped.model.trees) == stopped.params["n_trees"] == losses.argmin() + 1 < 60


def test_by_default_it_stops_on_held_out_rows_then_refits_on_all_and_reports_its_settings():
    sample, reports = random_sample(2, n_rows=200, n_classes=3), []
    result = trained(sample, progress=reports.append)
    assert not result.tuned
    assert result.params["n_trees"] < 500
    assert result.model.trees[0].weight[0] == 200
    assert reports == sorted(reports)
    assert reports[-1] == 1
    again = boosted(sample, **result.params | {"early_stopping": False})
    assert fingerprint(again) == fingerprint(result.model)


def test_class_weights_move_the_decision_and_leave_the_probabilities():
    sample = from_rows("x y", [(1, "a")] * 3 + [(1, "b")])
    model = trained(sample, Constraints(class_weights={"b": 10})).model
    assert outputs(model, sample)[0] == pytest.approx([0.75, 0.25])
    assert model.labels(outputs(model, sample))[0] == "b"


@pytest.mark.parametrize(
    ("rows", "params", "reason"),
    [
        ([(1, 1)], {"early_stopping": True}, "too few rows"),
        ([(at, at) for at in range(300)], {"n_trees": 10_000, "max_leaves": 300}, "at most 8,347"),
    ],
)
def test_what_cannot_be_done_is_refused(rows, params, reason):
    with pytest.raises(Invalid, match=reason):
        boosted(from_rows("x y", rows, regression=True), **params)

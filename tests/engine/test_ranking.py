"""The ranking metrics, their intervals, and the folds that they are measured on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer

from tests.engine.samples import config_for, fit, from_rows, random_sample
from whytree.engine.kinds.table import importances
from whytree.engine.measure.drivers import drivers
from whytree.engine.measure.folds import fold_numbers
from whytree.engine.measure.intervals import effective_rows, share_interval, student_quantile
from whytree.engine.measure.metrics import Scored, evaluate, measure
from whytree.engine.measure.ranking import Ranking
from whytree.engine.train import cross_validate, train


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_ranking_metrics_equal_scikit_learns_with_ties_and_weights(decimals):
    random = np.random.default_rng(0)
    risks, weights = random.beta(1, 4, 500).round(decimals), random.choice([0.5, 1, 3], 500)
    is_event = random.random(500) < risks
    ranking, weighted = Ranking(risks, is_event, weights), {"sample_weight": weights}
    false_alarms, caught, _ = peer.roc_curve(is_event, risks, **weighted)
    assert [ranking.auc(), ranking.average_precision(), ranking.brier(), ranking.ks()] == pytest.approx(
        [
            peer.roc_auc_score(is_event, risks, **weighted),
            peer.average_precision_score(is_event, risks, **weighted),
            peer.brier_score_loss(is_event, risks, **weighted),
            max(caught - false_alarms),
        ]
    )


def test_gains_and_calibration_never_tell_tied_rows_apart():
    # 20 rows at 0.5, half of them events and those first; 80 rows at 0.1, with 10 events.
    ranking = Ranking(
        np.repeat([0.5, 0.1], [20, 80]), np.repeat([1, 0, 1, 0], [10, 10, 10, 70]) == 1, np.ones(100)
    )
    gains = ranking.gains()
    assert [each["share_of_events"] for each in gains[:3]] == pytest.approx([0.25, 0.5, 0.5625])
    assert (gains[0]["lift"], gains[-1]) == (2.5, {"share_of_rows": 1, "share_of_events": 1, "lift": 1})
    assert ranking.calibration() == [
        {"rows": 80, "predicted": 0.1, "observed": 0.125},
        {"rows": 20, "predicted": 0.5, "observed": 0.5},
    ]


@pytest.mark.parametrize(("hits", "n_rows"), [(13, 15), (0, 8), (40, 40), (300, 1000)])
def test_a_shares_interval_is_wilsons(hits, n_rows):
    expected = stats.binomtest(hits, n_rows).proportion_ci(method="wilson")
    assert share_interval(hits / n_rows, n_rows) == pytest.approx(list(expected))


@pytest.mark.parametrize("freedom", [1, 2, 4, 9.5, 99])
def test_students_quantile_equals_scipys(freedom):
    assert student_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-5)


@pytest.mark.parametrize(("n_classes", "metric"), [(2, "auc"), (3, "accuracy"), (0, "rmse"), (0, "r2")])
@pytest.mark.parametrize("n_rows", [40, 300])
def test_an_interval_holds_the_true_figure_about_19_times_in_20(n_classes, metric, n_rows):
    whole = random_sample(0, n_rows=300 * n_rows + 500, n_classes=n_classes)
    model = fit(whole.take(np.arange(500)), "cart", max_leaves=12)
    others = whole.take(np.arange(500, whole.n_rows))
    truth = evaluate(model, others)[metric]
    found = [
        evaluate(model, others.take(rows))["intervals"][metric]
        for rows in np.arange(others.n_rows).reshape(300, -1)
    ]
    assert 0.9 <= np.mean([low <= truth <= high for low, high in found]) <= 0.99


def test_neither_heavy_weights_nor_rows_of_one_group_narrow_an_interval():
    sample = random_sample(0, n_rows=100)
    model, rows = fit(sample, "stump"), np.tile(np.arange(100), 5)
    expected = evaluate(model, sample)["intervals"]["auc"]
    for other in (replace(sample, weights=1000 * sample.weights), replace(sample.take(rows), groups=rows)):
        assert measure(model, Scored.by(model, other))["intervals"]["auc"] == pytest.approx(expected)
    assert effective_rows(np.array([1.0, 1, 0])) == 2


def test_a_class_that_folds_lack_still_counts_in_balanced_accuracy():
    sample = from_rows("x y", [(x, "ab"[x]) for x in (0, 1)] * 20 + [(0, "rare")])
    found, _ = cross_validate(sample, config_for(sample, "id3"), 5)
    assert found["balanced_accuracy"] == pytest.approx(2 / 3)
    assert [fold["balanced_accuracy"] for fold in found["per_fold"]].count(None) == 4
    assert found["accuracy"] == pytest.approx(np.mean([fold["accuracy"] for fold in found["per_fold"]]))


def customers(n_customers=60, n_rows_each=8):
    """A customer's rows are alike and share a label, which nothing foretells for a new customer."""
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(n_customers), n_rows_each)
    cells = random.random((n_customers, 2))[groups] + random.normal(0, 1e-4, (len(groups), 2))
    labels = (random.random(n_customers) < 0.4)[groups]
    return replace(from_rows("a b y", zip(*cells.T, labels.tolist(), strict=True)), groups=groups)


def test_a_group_stays_in_one_fold_and_every_fold_gets_its_share_of_each_class():
    sample = customers()
    folds = fold_numbers(sample, 5, seed=0)
    assert (np.ptp(folds.reshape(60, 8), axis=1) == 0).all()
    assert np.ptp(np.bincount(folds, sample.targets)) <= 8
    assert (fold_numbers(sample, 5, seed=1) != folds).any()


@pytest.mark.parametrize("algorithm", ["auto", "random_forest", "cart", "compact", "gradient_boosting"])
def test_with_groups_no_held_out_score_rests_on_knowing_the_customer(algorithm):
    def held_out_auc(sample):
        config = config_for(sample, algorithm)
        trained = train(sample, config)
        return (trained.cross_validation or trained.out_of_bag or cross_validate(sample, config, 3)[0])["auc"]

    assert held_out_auc(customers()) < 0.7 < 0.9 < held_out_auc(replace(customers(), groups=None))


def test_copies_of_a_row_are_dealt_by_chance_so_that_folds_do_not_mirror_each_other():
    random = np.random.default_rng(0)
    rows = [(f"c{cell}", bool(random.random() < 0.5)) for cell in range(100) for _ in range(10)]
    sample = from_rows("cell y", rows)
    assert cross_validate(sample, config_for(sample, "id3"), 5)[0]["auc"] < 0.56


@pytest.mark.parametrize("algorithm", ["auto", "cart", "gradient_boosting", "random_forest", "model_tree"])
def test_drivers_say_which_way_each_feature_moves_the_answer(algorithm):
    random = np.random.default_rng(0)
    cells, town = random.integers(3, size=(3, 1500)), random.choice(["x", "y"], 1500)
    target = 8 * cells[0] - 4 * cells[1] + 5 * (cells[2] == 1) + 3 * (town == "x") + 0.0
    sample = from_rows(
        "up down mixed town y", zip(*cells.tolist(), town.tolist(), target, strict=True), regression=True
    )
    params = {"max_leaves": 60} if algorithm == "auto" else {}
    model = fit(sample, algorithm, **params)
    for rows in (sample.values, None):
        found = drivers(model, importances(model), rows)
        assert [each["feature"] for each in found][:2] == ["up", "down"]
        assert {each["feature"]: each["direction"] for each in found} == {
            "up": "up",
            "down": "down",
            "mixed": "mixed",
            "town": None,
        }

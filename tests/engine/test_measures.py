from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn import metrics as peer

from tests.engine.samples import fit, from_rows, random_sample, real_sample, real_tables, weather
from whytree.engine.measure.chi_square import chi_square_test
from whytree.engine.measure.leaks import leaking_features
from whytree.engine.measure.metrics import evaluate


def held_out(n_classes):
    sample = random_sample(5, n_rows=500, n_classes=n_classes, gaps=0.1, weighted=True)
    model, rest = fit(sample.take(np.arange(300)), "cart", min_leaf=12), sample.take(np.arange(300, 500))
    return model, rest, model.predict(rest.values)[0]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classification_metrics_equal_scikit_learns(n_classes):
    model, sample, outputs = held_out(n_classes)
    found, actual, guessed = evaluate(model, sample), sample.labels, outputs.argmax(axis=1)
    weighted = {"sample_weight": sample.weights}
    scores = outputs[:, 1] if n_classes == 2 else outputs
    expected = {
        "accuracy": peer.accuracy_score(actual, guessed, **weighted),
        "baseline": np.average(actual == np.argmax(model.priors), weights=sample.weights),
        "balanced_accuracy": peer.balanced_accuracy_score(actual, guessed, **weighted),
        "log_loss": peer.log_loss(actual, outputs, **weighted),
        "auc": peer.roc_auc_score(actual, scores, multi_class="ovr", **weighted),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    np.testing.assert_allclose(
        found["confusion"]["matrix"], peer.confusion_matrix(actual, guessed, **weighted)
    )
    per_class = [list(figures.values()) for figures in found["per_class"].values()]
    np.testing.assert_allclose(
        np.transpose(per_class), peer.precision_recall_fscore_support(actual, guessed, **weighted)
    )


def test_each_cutoff_reports_the_rows_that_reach_it():
    model, sample, outputs = held_out(2)
    actual, cutoffs = sample.labels == model.positive_class, evaluate(model, sample)["cutoffs"]
    assert {step / 20 for step in range(1, 20)} < {line["cutoff"] for line in cutoffs}
    for line in cutoffs:
        flagged = outputs[:, model.positive_class] >= line["cutoff"]
        assert line["flagged"] == pytest.approx(np.average(flagged, weights=sample.weights))
        assert line["recall"] == pytest.approx(np.average(flagged[actual], weights=sample.weights[actual]))
        precision = np.average(actual[flagged], weights=sample.weights[flagged]) if flagged.any() else None
        assert line["precision"] == pytest.approx(precision)


def test_regression_metrics_equal_scikit_learns():
    model, sample, outputs = held_out(0)
    scorers = {"rmse": peer.root_mean_squared_error, "mae": peer.mean_absolute_error, "r2": peer.r2_score}
    expected = {
        name: each(sample.targets, outputs, sample_weight=sample.weights) for name, each in scorers.items()
    }
    found = evaluate(model, sample)
    assert found.pop("intervals").keys() == {"rmse", "r2"}
    assert found == pytest.approx({"rows": 200, **expected})


def test_an_undefined_figure_is_none():
    constant = from_rows("x y", [(1, 0.1), (2, 0.1), (3, 0.1)], regression=True)
    found = evaluate(fit(constant, "cart"), constant)
    assert found == {"rows": 3, "rmse": 0, "mae": 0, "r2": None, "intervals": {"rmse": [0, 0]}}
    one_class = from_rows("x y", [(1, "a"), (2, "a")])
    assert evaluate(fit(one_class, "c45"), one_class)["auc"] is None


def test_rows_of_no_weight_leave_the_area_under_the_curve_undefined():
    sample = from_rows("x y", [(1, "a"), (2, "b")], weights=[0, 1])
    assert evaluate(fit(sample, "cart"), sample)["auc"] is None


def test_a_class_that_training_never_saw_is_an_error():
    strange = replace(weather(), targets=np.append(-1, weather().targets[1:]))
    assert evaluate(fit(weather(), "id3"), strange)["accuracy"] == pytest.approx(13 / 14)


@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (4, 4), (5, 3), (60, 41)])
@pytest.mark.parametrize("dependence", [0, 200])
def test_chi_square_equals_scipys(shape, dependence):
    table = np.random.default_rng(0).poisson(30, shape) + dependence * np.eye(*shape)
    expected = chi2_contingency(table, correction=False)
    with_empty_lines = np.pad(table, (1, 0))
    assert chi_square_test(with_empty_lines) == pytest.approx(expected[:2], rel=1e-9, abs=1e-300)


@pytest.mark.real_tables
def test_no_real_table_raises_a_false_alarm_of_a_leak():
    assert {name: found for name in real_tables() if (found := leaking_features(real_sample(name)))} == {}


def test_columns_that_give_the_class_away_are_found_and_an_id_is_not():
    random = np.random.default_rng(0)
    rows = [
        (
            f"id{row}",
            0.0,
            random.random(),
            "open" if y else "shut",
            y + random.random(),
            5.0 if y else None,
            y,
        )
        for row, y in enumerate(sorted((random.random(300) < 0.3).tolist()))
    ]
    assert leaking_features(from_rows("id constant noise status score refund y", rows)) == [3, 4, 5]


def test_a_column_that_gives_a_number_away_is_found():
    prices = np.random.default_rng(0).normal(100, 10, (300, 2)).tolist()
    rows = [(other, 1.2 * price, price) for other, price in prices]
    assert leaking_features(from_rows("other with_tax y", rows, regression=True)) == [1]

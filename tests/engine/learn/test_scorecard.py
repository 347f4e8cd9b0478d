"""What the scorecard learner finds, and what it keeps to."""

from dataclasses import replace
from itertools import product

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from tests.cards import LOAN_TYPES, loans
from tests.engine.samples import config_for, fit, from_rows, random_sample, rule_texts, weather, with_weights
from whytree.engine import threads
from whytree.engine.constraints import Constraints
from whytree.engine.kinds import stored
from whytree.engine.learn.scorecard.round_edges import roundest
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.columns import DAY, Column
from whytree.engine.points.fitting import RIDGE, Objective, fit_points, rounded
from whytree.engine.train import train


def loan_sample(n_rows, seed=0):
    names = [name for name in LOAN_TYPES if name != "opened"]
    return from_rows(
        " ".join([*names, "y"]), ([row[name] for name in (*names, "y")] for row in loans(n_rows, seed))
    )


def constrained(sample, params=None, **constraints):
    config = config_for(sample, "scorecard", **params or {})
    return train(sample, replace(config, constraints=Constraints(**constraints))).model


def test_a_planted_card_is_found_with_round_thresholds():
    draw = np.random.default_rng(0)
    a, b, c, noise = draw.uniform(0, 100, (4, 4000)).round(2)
    value = 10 + 8 * (a > 30) - 5 * ((b > 20) & (b <= 60)) + 12 * ((a <= 50) & (c > 75))
    rows = zip(a, b, c, noise, value + draw.normal(0, 1, 4000), strict=True)
    card = fit(from_rows("a b c noise y", rows, regression=True), "scorecard")
    found = {
        text.split(" THEN ")[0]: card.shown(points)
        for text, points in zip(rule_texts(card), card.points, strict=True)
    }
    planted = {"IF a <= 30": -8, "IF 20 < b <= 60": -5, "IF c > 75 AND a <= 50": 12}
    assert found == pytest.approx(planted, rel=0.05)


def test_points_are_those_of_a_ridge_logistic_regression():
    draw = np.random.default_rng(0)
    holds = np.vstack([np.ones(500, dtype=bool), draw.random((6, 500)) < 0.3])
    labels, weights = draw.random(500) < 0.2 + 0.5 * holds[1], draw.uniform(0.5, 2, 500)
    ours = fit_points(Objective(labels * 1.0, weights, is_squared=False), holds, np.zeros(7))
    theirs = LogisticRegression(C=1 / RIDGE, tol=1e-9).fit(holds[1:].T, labels, weights)
    assert ours.points == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=0.01)


def test_rounding_jointly_loses_less_than_rounding_each_point():
    losses = []
    for seed in range(30):
        draw = np.random.default_rng(seed)
        holds = np.vstack([np.ones(300, dtype=bool), draw.random(300) < np.linspace(0.2, 0.8, 8)[:, None]])
        targets = draw.normal(0, 1, 9) @ holds
        found = fit_points(Objective(targets, np.ones(300), is_squared=True), holds, np.zeros(9))
        both = rounded(found, 0.5, 0, np.zeros(9, dtype=np.int32)), (found.points / 0.5).round()
        losses.append([np.mean((0.5 * each @ holds - targets) ** 2) for each in both])
    joint, plain = np.mean(losses, axis=0)
    assert joint < plain / 2


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (28.7, 31.2, 30),
        (0.0441, 0.0462, 0.045),
        (-3, 2, 0),
        (4, 5, 4),
        (-1260, -1190, -1200),
        (1e300, 1.7e308, 1e308),
    ],
)
def test_a_threshold_is_the_roundest_number_that_parts_two_values(low, high, threshold):
    assert roundest(Column("x", "numeric"), low, high)[0] == threshold


def test_a_date_threshold_is_the_end_of_a_year_or_a_month():
    column = Column("day", "date", step=DAY)
    for low, high, threshold in (
        ("2021-11-20", "2022-02-03", "2021-12-31"),
        ("2022-02-20", "2022-03-03", "2022-02-28"),
    ):
        cells = np.array([low, high], dtype="datetime64[ms]").astype(float).tolist()
        assert column.show(roundest(column, *cells)[0]) == threshold


@pytest.mark.parametrize(("max_rules", "max_conditions"), [(1, 2), (4, 1), (12, 3)])
def test_limits_are_obeyed(max_rules, max_conditions):
    size = fit(loan_sample(600), "scorecard", max_rules=max_rules, max_conditions=max_conditions).size()
    assert max_rules / 2 <= size["rules"] <= max_rules
    assert size["depth"] <= max_conditions


def test_the_claimed_score_is_that_of_new_rows():
    sample, later = loan_sample(2000), loan_sample(8000, seed=1)
    trained = train(sample, config_for(sample, "scorecard"), needs_score=True)
    assert trained.cross_validation["auc"] == pytest.approx(evaluate(trained.model, later)["auc"], abs=0.025)
    assert stored.fingerprint(trained.model) == stored.fingerprint(fit(sample, "scorecard"))


@pytest.mark.parametrize("n_classes", [0, 2])
def test_noise_gets_no_rules(n_classes):
    sample = random_sample(0, n_rows=500, n_classes=n_classes)
    sample = replace(sample, targets=np.random.default_rng(0).permutation(sample.targets))
    trained = train(sample, config_for(sample, "scorecard"))
    assert (trained.model.premises, [each["code"] for each in trained.warnings]) == ((), ["no_signal"])


def test_rows_of_a_group_do_not_vouch_for_each_other():
    """Each customer has ten equal rows and a label drawn by lot."""
    draw = np.random.default_rng(1)
    rows = np.repeat(np.column_stack([draw.random((100, 3)), draw.random(100) < 0.5]), 10, axis=0)
    sample = from_rows("a b c y", rows.tolist())
    assert fit(sample, "scorecard").premises != ()
    assert fit(replace(sample, groups=np.arange(1000) // 10), "scorecard").premises == ()


def test_a_few_rows_give_a_few_rules_and_no_certainty():
    trained = train(weather(), config_for(weather(), "scorecard"))
    assert 1 <= len(trained.model.premises) <= 3
    assert trained.model.predict(weather().values)[0].max() < 0.99
    assert [each["code"] for each in trained.warnings] == ["few_rows"]


def test_weights_and_costs_leave_the_probabilities_true():
    sample = loan_sample(1500)
    weighted = with_weights(sample, np.where(sample.labels == 0, 4e-3, 1e-3))
    for rows, card in (
        (weighted, constrained(weighted)),
        (sample, constrained(sample, costs={"bad": {"good": 6}})),
    ):
        outputs = card.predict(rows.values)[0]
        assert np.average(outputs[:, 0], weights=rows.weights) == pytest.approx(rows.priors()[0], abs=0.02)
    assert card.points == constrained(sample).points
    assert np.array_equal(card.decide(outputs) == 0, outputs[:, 0] > 1 / 7)


@pytest.mark.parametrize(
    ("positive", "doubling", "direction"), [("bad", 20, 1), ("good", -2, 1), ("bad", -20, -1)]
)
def test_monotone_holds_for_every_row(positive, doubling, direction):
    sample = loan_sample(800)
    params = {"points_to_double_odds": doubling, "max_rules": 25, "max_conditions": 3}
    card = constrained(
        sample, params, positive_class=positive, monotone={"age": -direction, "debt": direction}
    )
    assert card.premises
    for feature, way in ((0, -direction), (1, direction)):
        probes, risks = sample.values.copy(), []
        for cell in np.unique(sample.values[feature][~np.isnan(sample.values[feature])]):
            probes[feature] = cell
            risks.append(card.predict(probes)[0][:, card.positive_class])
        assert (np.diff(risks, axis=0) * way >= 0).all()


def test_the_card_depends_on_neither_the_cores_nor_the_order_of_rows(monkeypatch):
    sample = loan_sample(400)
    first = stored.fingerprint(fit(sample, "scorecard"))
    monkeypatch.setattr(threads, "n_cores", lambda: 1)
    assert stored.fingerprint(fit(sample.take(np.arange(400)[::-1]), "scorecard")) == first


def test_steps_of_one_feature_become_bands():
    cells = np.arange(600) % 100
    rows = zip(cells.tolist(), (10.0 * np.digitize(cells, [11, 26, 71, 91])).tolist(), strict=True)
    card = fit(from_rows("x y", rows, regression=True), "scorecard")
    assert len(card.premises) >= 4
    assert card.matches(np.arange(100.0)[None]).sum(axis=1).max() == 1


@pytest.mark.parametrize(("n_rows", "size"), list(product([20, 120], [1e-90, 1, 1e95])))
def test_a_target_of_any_size_is_kept(n_rows, size):
    rows = [(row % 2, size * (1000 + 5 * (row % 2))) for row in range(n_rows)]
    sample = from_rows("x y", rows, regression=True)
    assert fit(sample, "scorecard").predict(sample.values)[0][:, 0] == pytest.approx(
        sample.targets, rel=2e-4, abs=0
    )


@pytest.mark.parametrize("value", [0, 7.25, -1e9])
def test_a_constant_target_is_the_base(value):
    card = fit(from_rows("x y", [(row, value) for row in range(60)], regression=True), "scorecard")
    assert (card.premises, card.shown(card.base)) == ((), value)


def test_a_wide_table_is_narrowed_to_the_features_that_tell():
    draw = np.random.default_rng(0)
    for n_rows in (40, 300):
        cells = draw.random((n_rows, 200)).round(2)
        sample = from_rows(
            " ".join([*map("x{}".format, range(200)), "y"]),
            [[*row, row[170] > 0.5] for row in cells.tolist()],
        )
        assert fit(sample, "scorecard").premises[0][0].feature == 170


@settings(max_examples=settings().max_examples // 2)
@given(st.integers(0, 10**6), st.sampled_from([3, 12, 70]), st.sampled_from([0, 2]), st.booleans())
def test_any_table_gives_a_card_that_an_import_would_take(seed, n_rows, n_classes, weighted):
    sample = random_sample(
        seed, n_rows=n_rows, n_classes=n_classes, kinds="ncbdn", gaps=0.2, weighted=weighted
    )
    if sample.n_classes != 1:
        card = fit(sample, "scorecard", max_rules=12)
        again = stored.sound_model(orjson.loads(stored.dumps(card)), most_bytes=10**6)
        assert again.premises == card.premises
        assert np.array_equal(again.predict(sample.values)[0], card.predict(sample.values)[0])


def test_a_gap_that_training_never_saw_is_scored_as_a_typical_value():
    sample = loan_sample(1500)
    card, probes = fit(sample, "scorecard"), sample.values.copy()
    assert 0 in card.used_features()
    probes[0] = np.median(sample.values[0])
    typical = card.scores(probes)
    probes[0] = np.nan
    assert np.array_equal(card.scores(probes), typical)

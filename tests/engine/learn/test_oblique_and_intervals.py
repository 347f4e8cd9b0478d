"""Tests on weighted sums, and tests with several ranges."""

import json
from dataclasses import replace
from math import log2

import numpy as np
import polars as pl
import pytest

from tests.conditions import holds, matching, observe
from tests.engine.samples import fit, from_frame, random_sample, rows_of, rule_texts, with_weights
from whytree.engine.explain.answers import Answerer
from whytree.engine.export.outline import node_documents
from whytree.engine.kinds.stored import dumps, loads
from whytree.engine.kinds.table import importances, rule_book
from whytree.engine.learn.growth import MISSING_POLICIES
from whytree.engine.model import tree as trees
from whytree.engine.prune.methods import METHODS
from whytree.problems import Invalid

INTERVALS, OBLIQUE = trees.Test.INTERVALS, trees.Test.OBLIQUE


def table(answer, *, seed=0, n_rows=500, gaps=0.0, noise=0.0, regression=False):
    """`answer` gives the target from x and y. Column z is of no use."""
    random = np.random.default_rng(seed)
    cells = random.random((3, n_rows)).round(3)
    targets = answer(*(cells[:2] + noise * random.normal(size=(2, n_rows))))
    cells[random.random(cells.shape) < gaps] = np.nan
    frame = pl.DataFrame(dict(zip("xyz", cells, strict=True))).fill_nan(None)
    return from_frame(frame.with_columns(t=targets), "t", regression=regression)


def diagonal(x, y):
    return x + y > 1


def band(x, _y):
    return (x > 0.3) & (x <= 0.6)


def stripes(x, _y):
    return np.floor(5 * x).clip(0, 4) % 3


KINDS = {
    OBLIQUE: (diagonal, {"algorithm": "oblique"}),
    INTERVALS: (stripes, {"algorithm": "cart", "numeric": "intervals"}),
}


def check_explanations(model, sample):
    """Returns how many rows a single rule decided."""
    model = loads(dumps(model))
    rules = json.loads(json.dumps(list(rule_book(model).rules()), allow_nan=False))
    answers = Answerer(model).answers(sample.values, {}, explain=True).documents()
    n_decided = 0
    for place, (row, answer) in enumerate(zip(rows_of(sample), answers, strict=True)):
        explanation, matched = answer["explanation"], matching(rules, row)
        for step in explanation["path"]:
            assert step["observed"] == observe(step, row)
            assert step["observed"] is None if step.get("assumed") else holds(step, row)
            consulted = {model.features[each].name for each in model.consulted(sample.values, place)}
            assert consulted >= set(step.get("weights") or [step["feature"]])
        if "branches" in explanation:
            assert matched == []
            continue
        assert model.kind == "rules" or len(matched) == 1
        assert (matched[0]["id"], matched[0]["prediction"]) == (
            explanation["rule"]["id"],
            answer["prediction"],
        )
        n_decided += 1
    return n_decided


@pytest.mark.parametrize("seed", range(5))
def test_oblique_learns_a_diagonal_with_at_most_four_leaves(seed):
    model, fresh = fit(table(diagonal, seed=seed), "oblique"), table(diagonal, seed=99, n_rows=5000)
    assert model.tree.n_leaves <= 4
    assert np.mean(model.decide(model.predict(fresh.values)[0]) == fresh.labels) >= 0.98


def test_weights_are_short_and_in_the_features_own_units():
    rows = [(debt, income) for debt in range(0, 3000, 100) for income in range(0, 5000, 250)]
    frame = pl.DataFrame(rows, schema=["debt", "pay - tax"], orient="row")
    sample = from_frame(frame.with_columns(bad=pl.col("debt") - 0.4 * pl.col("pay - tax") > 450), "bad")
    model = fit(sample, "oblique")
    assert rule_texts(model) == [
        'IF debt - 0.4 * "pay - tax" <= 450 THEN bad = false',
        'IF debt - 0.4 * "pay - tax" > 450 THEN bad = true',
    ]
    root, low, _ = node_documents(model)
    assert (root["feature"], low["condition"]["weights"]) == (None, {"debt": 1, "pay - tax": -0.4})
    assert "feature" not in low["condition"]
    assert model.used_features() == {0, 1}
    assert importances(model) == pytest.approx({"debt": 0.6, "pay - tax": 0.4}, abs=0.01)


def test_oblique_regression_follows_a_slope_and_leaves_a_useless_feature_out():
    model = fit(table(lambda x, y: 3 * x - 6 * y, regression=True), "oblique", max_depth=3)
    assert {model.tree.terms_of(node) for node in np.flatnonzero(~model.tree.is_leaf)} <= {
        ((0, 1), (1, weight / 100)) for weight in range(-210, -189)
    }


def test_an_ordinary_test_wins_where_a_sum_adds_nothing():
    assert rule_texts(fit(table(lambda x, _y: x > 0.5), "oblique")) == rule_texts(
        fit(table(lambda x, _y: x > 0.5), "cart")
    )


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "stump"])
def test_intervals_find_a_middle_band_in_one_test(algorithm):
    model = fit(table(band), algorithm, numeric="intervals")
    rules = list(rule_book(model).rules())
    assert model.tree.n_nodes == 4
    assert [rule["prediction"] for rule in rules] == [False, True, False]
    assert rules[1]["conditions"][0]["value"] == pytest.approx([0.3, 0.6], abs=0.01)


def entropy(labels):
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return -(shares * np.log2(shares)).sum()


def fayyad_irani(cells, labels):
    """The cuts of sorted cells, as the paper defines them."""
    n, places = len(cells), np.flatnonzero(np.diff(cells)) + 1
    if len(places) == 0:
        return []
    after = np.array([i * entropy(labels[:i]) + (n - i) * entropy(labels[i:]) for i in places]) / n
    i = places[np.argmax(after <= after.min() + 1e-11)]
    whole, left, right = (len(set(part)) * entropy(part) for part in (labels, labels[:i], labels[i:]))
    if (
        n * (entropy(labels) - after.min())
        <= log2(n - 1) + log2(3 ** len(set(labels)) - 2) - whole + left + right
    ):
        return []
    cut = (cells[i - 1] + cells[i]) / 2
    return [*fayyad_irani(cells[:i], labels[:i]), cut, *fayyad_irani(cells[i:], labels[i:])]


@pytest.mark.parametrize("seed", range(6))
def test_the_cuts_are_those_of_fayyad_and_irani(seed):
    sample = table(stripes, seed=seed, n_rows=200, noise=0.04)
    order = np.argsort(sample.values[0])
    tree = fit(sample, "cart", numeric="intervals", max_depth=1).tree
    assert tree.operands.tolist() == pytest.approx(
        fayyad_irani(sample.values[0, order], sample.labels[order])
    )


@pytest.mark.parametrize(("missing", "branch"), [("learned", 0), ("most_common", 1), ("probabilistic", 2)])
def test_a_missing_value_takes_the_range_that_its_policy_names(missing, branch):
    cells, labels = [*range(100), *[None] * 5], ["a"] * 25 + ["b"] * 30 + ["c"] * 45 + ["a"] * 5
    sample = from_frame(pl.DataFrame({"x": cells, "t": labels}), "t")
    tree = fit(sample, "stump", numeric="intervals", missing=missing).tree
    assert (tree.operands.tolist(), tree.nodes["missing_branch"][0]) == ([24.5, 54.5], branch)


def test_intervals_are_refused_for_a_numeric_target():
    with pytest.raises(Invalid, match="entropy of classes"):
        fit(random_sample(0, n_classes=0), "cart", numeric="intervals")


@pytest.mark.parametrize("kind", KINDS)
def test_the_limits_on_leaves_hold(kind):
    answer, params = KINDS[kind]
    sample = table(answer, noise=0.02, gaps=0.05)
    few = fit(sample, **params | {"pruning": "none"}, max_leaves=4).tree
    heavy = fit(sample, **params | {"pruning": "none"}, min_leaf=110).tree
    assert few.nodes["test"][0] == heavy.nodes["test"][0] == kind
    assert few.n_leaves == 4
    assert heavy.weight.min() >= 110


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_counts_as_that_many_rows(kind):
    answer, params = KINDS[kind]
    sample, counts = table(answer, noise=0.05), np.arange(500) % 3
    weighted, repeated = with_weights(sample, counts), sample.take(np.repeat(np.arange(500), counts))
    params = params | {"pruning": "none", "max_depth": 3}
    assert rule_texts(fit(weighted, **params)) == rule_texts(fit(repeated, **params))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("missing", "pruning"),
    [*((each, "none") for each in MISSING_POLICIES), *(("learned", each) for each in METHODS)],
)
def test_the_rules_give_the_prediction_under_every_policy_and_pruning(kind, missing, pruning):
    answer, params = KINDS[kind]
    sample, other = (table(answer, seed=seed, n_rows=300, gaps=0.05, noise=0.04) for seed in (1, 2))
    model = fit(sample, **params, missing=missing, pruning=pruning, validation=other)
    if pruning != "rule":
        assert kind in model.tree.nodes["test"]
    elif kind == OBLIQUE:
        assert any(each.terms for premise in model.premises for each in premise)
    values = other.values.copy()
    values[:, :4] = [[1.7e308, -1.7e308, 1.7e308, 0], [1.7e308, -1.7e308, -1.7e308, 0], [0, 0, 0, 0]]
    edges = [
        bound
        for decider in rule_book(model).deciders()
        for step in rule_book(model).steps(decider)
        for bound in (step.low, step.high)
        if np.isfinite(bound)
    ][:100]
    values[:2, 4 : 4 + len(edges)] = [edges, [0] * len(edges)]
    assert check_explanations(model, replace(other, values=values)) > 200


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_oblique_rules_hold_among_features_of_every_type(n_classes):
    sample = random_sample(3, n_rows=300, n_classes=n_classes, kinds="nnnncbd", gaps=0.1, weighted=True)
    model = fit(sample, "oblique", pruning="none", max_depth=5)
    sums = [model.tree.terms_of(node) for node in np.flatnonzero(model.tree.nodes["test"] == OBLIQUE)]
    assert sums
    assert {model.features[feature].type for terms in sums for feature, _ in terms} == {"numeric"}
    assert check_explanations(model, sample) == 300

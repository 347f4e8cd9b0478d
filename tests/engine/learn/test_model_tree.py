"""Model trees: the formula that a rule prints is the prediction."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tests.engine.samples import (
    config_for,
    fit,
    from_frame,
    from_rows,
    held_out,
    predictions,
    random_sample,
    rows_of,
    rule_texts,
    with_weights,
)
from whytree.engine.export.outline import tree_lines
from whytree.engine.kinds.stored import dumps, fingerprint, loads
from whytree.engine.kinds.table import importances, rule_book
from whytree.engine.learn.stepwise import stepwise
from whytree.engine.measure.metrics import evaluate, rule_figures
from whytree.engine.prune.sequence import Sequence, alphas, row_losses
from whytree.engine.train import prune
from whytree.problems import Invalid


def two_pieces(low, high, noise=0.0):
    random = np.random.default_rng(0)
    cells = zip(np.arange(400) / 40, *random.normal(size=(3, 400)).round(2), strict=True)
    rows = [(x, z, idle, (low if x < 5 else high)(x, z) + noise * error) for x, z, idle, error in cells]
    return from_rows("x z idle y", np.array(rows).tolist(), regression=True)


def stepped(noise=0.0):
    return two_pieces(lambda x, z: 1 + 2 * x + 0.5 * z, lambda x, _: 60 - 3 * x, noise)


def mixed(seed):
    return random_sample(seed, n_rows=200, n_classes=0, kinds="nncbd", gaps=0.2, weighted=True)


def unpruned(sample, **params):
    return fit(sample, "model_tree", **{"pruning": "none", "max_leaves": 8} | params)


def by_hand(formula, row):
    total = formula["intercept"]
    for term in formula["terms"]:
        value = row[term["feature"]]
        if value is None:
            value = term["if_missing"]
        elif "categories" in term:
            value = value in term["categories"]
        elif "since" in term:
            value = (datetime.fromisoformat(value) - datetime.fromisoformat(term["since"])) / timedelta(1)
        total += term["coefficient"] * value
    return total


def test_a_two_piece_linear_function_is_recovered():
    assert [re.sub(r" \(if missing.*", "", text) for text in rule_texts(fit(stepped(), "model_tree"))] == [
        "IF x <= 4.9875 THEN y = 1 + 2 * x + 0.5 * z",
        "IF x > 4.9875 THEN y = 60 - 3 * x",
    ]


def test_two_pieces_that_meet_are_followed_closely_under_noise():
    pieces = lambda x, _: 2 * x, lambda x, _: 25 - 3 * x
    model = fit(two_pieces(*pieces, noise=0.3), "model_tree", max_leaves=16)
    assert evaluate(model, two_pieces(*pieces))["rmse"] < 0.2


def test_the_chosen_inputs_get_their_least_squares_slopes():
    table = np.random.default_rng(0).normal(size=(7, 50)).cumsum(axis=0)
    table[-1] += table[0] - 2 * table[2]
    table -= table.mean(axis=1, keepdims=True)
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    chosen, slopes, _ = stepwise(table[:-1], table[-1], 50, 3)
    assert len(chosen) == 3
    assert slopes == pytest.approx(np.linalg.lstsq(table[chosen].T, table[-1])[0])


@pytest.mark.parametrize("seed", range(4))
def test_a_rules_formula_gives_the_prediction_to_the_last_bit(seed):
    sample = mixed(seed)
    model = loads(dumps(grown := unpruned(sample, categorical=["subset", "multiway"][seed % 2])))
    assert fingerprint(model) == fingerprint(grown)
    gaps = np.random.default_rng(seed).random(sample.values.shape) < 0.2
    probes = replace(sample, values=np.where(gaps, np.nan, sample.values))
    rules = list(rule_book(model).rules())
    formulas = {rule["id"]: rule["formula"] for rule in rules}
    expected = [
        by_hand(formulas[rule_book(model).rule_id(leaf)], row)
        for leaf, row in zip(model.predict(probes.values)[1], rows_of(probes), strict=True)
    ]
    assert predictions(grown, probes) == predictions(model, probes) == expected
    for rule, figures in zip(rules, rule_figures(rule_book(model), sample), strict=True):
        assert (rule["support"], rule["rmse"]) == pytest.approx((figures["support"], figures["rmse"]))
        assert rule["text"].endswith(f"y = {rule['formula']['text']}")
        assert f"{rule['formula']['text']}  [{rule['id']}:" in "\n".join(tree_lines(model))


def test_dates_categories_and_stand_ins_are_spelt_out():
    rows = [
        (datetime(2024, 1, 1) + timedelta(day), kind, 10 + 2 * day + 7 * (kind == "b"))
        for day in range(21)
        for kind in "ab"
    ]
    frame = pl.DataFrame(rows, {"sold-on": pl.Datetime("ms"), "kind": str, "y": float}, orient="row")
    model = unpruned(from_frame(frame, "y", regression=True), max_depth=0)
    days = 'days("sold-on" - 2024-01-01)'
    assert rule_texts(model) == [
        f"IF TRUE THEN y = 10 + 2 * {days} + 7 * [kind = b] (if missing: {days} = 10)"
    ]


def test_a_weight_counts_as_copies_of_the_row():
    sample = mixed(5)
    counts = np.arange(sample.n_rows) % 3
    copies = with_weights(sample.take(np.repeat(np.arange(sample.n_rows), counts)), np.ones(counts.sum()))
    assert rule_texts(unpruned(with_weights(sample, counts))) == rule_texts(unpruned(copies))


def test_a_feature_of_a_formula_alone_is_used_consulted_and_important():
    sample = stepped()
    model = unpruned(sample, max_depth=1)
    assert model.used_features() == {0, 1}
    assert (model.consulted(sample.values, 0), model.consulted(sample.values, 399)) == ({0, 1}, {0})
    shares = importances(model)
    assert shares["x"] > shares["z"] > shares["idle"] == 0


def test_pruning_counts_the_errors_that_each_subtree_really_makes():
    sample = mixed(1)
    model, held = unpruned(sample.take(np.arange(120))), sample.take(np.arange(120, 200))
    sequence = Sequence.by_strength(model, alphas(model))
    real = [row_losses(sequence.at(step), held) @ held.weights for step in range(len(sequence.order) + 1)]
    assert len(real) > 4
    assert sequence.losses(held) == pytest.approx(real)


@pytest.mark.parametrize("method", ["reduced_error", "cost_complexity"])
def test_pruning_drops_the_tests_that_a_formula_makes_needless(method):
    sample = stepped(noise=1)
    config = config_for(sample, "model_tree", pruning=method)
    result = prune(unpruned(sample), config, training=sample, validation=stepped())
    report = result.pruning()
    assert (report["before"]["leaves"], report["after"]["leaves"]) == (8, 2)
    assert report["after"]["score"] < report["before"]["score"]


@pytest.mark.parametrize("scale", [1e-300, 1e-20, 1e90, 1e300])
def test_extreme_and_empty_features_do_no_harm(scale):
    rows = [(x * scale, 7, x if x == 3 else None, x * 1e50) for x in range(40)]
    sample = from_rows("x constant sparse y", rows, regression=True)
    assert evaluate(unpruned(sample), sample)["r2"] > 0.9


def test_a_value_that_overflows_the_formula_is_refused_by_name():
    sample = stepped()
    with pytest.raises(Invalid, match="'x' is 1e\\+308"):
        predictions(unpruned(sample, max_depth=1), held_out(sample, [(1e308, 0, 0, 0)]))


@pytest.mark.parametrize("missing", ["fractional", "probabilistic"])
def test_policies_that_would_share_a_row_among_formulas_are_refused(missing):
    with pytest.raises(Invalid, match="'missing' must be"):
        config_for(stepped(), "model_tree", missing=missing)

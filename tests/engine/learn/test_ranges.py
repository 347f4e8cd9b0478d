"""The two-way range test: found as a search of every pair of cuts finds it, and at home in the rest."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest

from tests.conditions import matching
from tests.engine.learn.test_splitter import score
from tests.engine.samples import fit, from_frame, pruned, rows_of, rule_texts
from whytree.engine.explain.answers import Answerer
from whytree.engine.explain.diff import TreeDiff
from whytree.engine.kinds import stored
from whytree.engine.kinds.table import rule_book
from whytree.engine.model import tree
from whytree.engine.prune.methods import METHODS
from whytree.tables.binding.rows import RowBinder


def ringed(seed, *, n_rows=300, n_values=30, gaps=0.0, regression=False):
    random = np.random.default_rng(seed)
    x, z = random.integers(n_values, size=(2, n_rows)).astype(float)
    y = (np.abs(x / n_values - 0.5) < 0.2) | (np.abs(z / n_values - 0.3) < 0.1)
    y = y + random.normal(size=n_rows) / 3 if regression else y != (random.random(n_rows) < 0.1)
    x[random.random(n_rows) < gaps] = np.nan
    return from_frame(pl.DataFrame({"x": x, "z": z, "y": y}).fill_nan(None), "y", regression=regression)


@pytest.mark.parametrize("criterion", ["gini", "gain", "variance"])
@pytest.mark.parametrize("seed", range(3))
def test_the_range_gains_as_much_as_the_best_pair_of_cuts(criterion, seed):
    sample = ringed(seed, n_rows=150, n_values=16, gaps=0.1, regression=criterion == "variance")
    model = fit(sample, "cart", criterion=criterion, numeric="range", max_depth=1)
    x = sample.values[0]
    gains = [
        score(sample, np.where(np.isnan(x), gap, (low < x) & (x <= high)).astype(int), criterion).gain
        for low, high in combinations(np.arange(15) + 0.5, 2)
        for gap in (0, 1)
    ]
    assert model.tree.nodes["test"][0] == tree.Test.RANGE
    assert score(sample, model.predict(sample.values)[1], criterion).gain == pytest.approx(max(gains))


def test_among_many_values_the_ends_are_exact_and_one_cut_is_not_made_a_range():
    x = np.arange(5000.0)
    for y, text in [((x > 1234) & (x <= 3210), "IF 1234.5 < x <= 3210.5"), (x > 1234, "IF x <= 1234.5")]:
        model = fit(from_frame(pl.DataFrame({"x": x, "y": y}), "y"), "cart", numeric="range")
        assert (model.tree.n_leaves, rule_texts(model)[0].startswith(text)) == (2, True)


@pytest.mark.parametrize("method", METHODS)
def test_every_pruning_leaves_rules_that_say_what_the_model_does(method):
    sample = ringed(0, gaps=0.1)
    grown = fit(sample, "cart", numeric="range", max_leaves=25)
    model = stored.loads(stored.dumps(pruned(grown, sample, method, ringed(1, gaps=0.1)).model))
    book = rule_book(model)
    rules, deciders = list(book.rules()), model.predict(sample.values)[1].tolist()
    assert any(each["op"].endswith("between") for rule in rules for each in rule["conditions"])
    assert [matching(rules, row)[0]["id"] for row in rows_of(sample)] == list(map(book.rule_id, deciders))


def test_reasons_counterfactuals_and_regions_hold_on_either_side_of_a_range():
    old, new = (fit(ringed(seed), "cart", numeric="range", max_leaves=6) for seed in (0, 1))
    grid = [{"x": x, "z": z} for x in range(30) for z in range(30)]
    values = RowBinder(old.features).bind(grid).values
    before, after = (each.labels(each.predict(values)[0]) for each in (old, new))
    answers = Answerer(old).answers(values, {}, explain=["reason", "counterfactuals", "shap"]).documents()
    for row, answer in list(zip(grid, answers, strict=True))[::11]:
        explanation = answer["explanation"]
        forced = {
            label
            for other, label in zip(grid, before, strict=True)
            if matching([{"conditions": explanation["reason"]}], other)
        }
        assert forced == {answer["prediction"]}
        assert explanation["shap"]["base"] + sum(explanation["shap"]["values"].values()) == pytest.approx(
            explanation["shap"]["output"]
        )
        for offer in explanation["counterfactuals"]:
            assert before[grid.index(row | offer["changes"])] == offer["prediction"] != answer["prediction"]
            if len(offer["changes"]) == 1:
                ((name, value),) = offer["changes"].items()
                nearest = min(
                    abs(cell - row[name])
                    for cell in range(30)
                    if before[grid.index(row | {name: cell})] != answer["prediction"]
                )
                assert abs(value - row[name]) == nearest
    regions = TreeDiff([old, new], [lambda _: None] * 2).regions(1000).listed
    assert [len(matching(regions, row)) for row in grid] == [
        int(a != b) for a, b in zip(before, after, strict=True)
    ]

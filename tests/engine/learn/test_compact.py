from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from tests.engine.samples import (
    PROJECT,
    config_for,
    fit,
    from_frame,
    from_rows,
    predictions,
    random_sample,
    rule_texts,
    with_weights,
)
from whytree.engine import threads
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.constraints import Constraints
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.tree import MEAN, WEIGHT
from whytree.engine.train import prune, train


def parity(seed, n_rows, *, continuous, flipped=0.0):
    random = np.random.default_rng(seed)
    cells = random.random((12, n_rows))
    label = (cells[4] > 0.5) ^ (cells[9] > 0.5) ^ (random.random(n_rows) < flipped)
    columns = {f"x{place}": each if continuous else each > 0.5 for place, each in enumerate(cells)}
    return from_frame(pl.DataFrame(columns | {"y": label}), "y")


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(("max_leaves", "flipped"), [(4, 0), (None, 0), (4, 0.1)])
def test_two_bit_parity_among_ten_noise_features_takes_four_leaves(continuous, max_leaves, flipped):
    model = fit(parity(1, 400, continuous=continuous, flipped=flipped), "compact", max_leaves=max_leaves)
    assert (model.tree.n_leaves, model.used_features()) == (4, {4, 9})
    assert evaluate(model, parity(2, 1000, continuous=continuous))["accuracy"] > (
        0.96 if continuous else 0.9999
    )


@pytest.mark.parametrize("seed", range(24))
def test_the_limits_hold_and_the_counts_are_those_of_the_real_rows(seed):
    n_classes, max_leaves, min_leaf = (0, 2, 4)[seed % 3], (3, 7, 12, 40)[seed % 4], (1, 6)[seed // 12]
    sample = random_sample(seed, n_rows=120, n_classes=n_classes, kinds="ncbdc", gaps=0.2, weighted=seed % 2)
    model = fit(sample, "compact", max_leaves=max_leaves, max_depth=4, min_leaf=min_leaf)
    tree, leaves = model.tree, model.predict(sample.values)[1]
    assert 1 < tree.n_leaves <= max_leaves
    assert tree.depth.max() <= 4
    assert set(tree.nodes["n_children"]) == {0, 2}
    for leaf in tree.leaves:
        targets, weights = sample.targets[leaves == leaf], sample.weights[leaves == leaf]
        assert weights.sum() >= (min_leaf if min_leaf > 1 else 0.5)
        if n_classes:
            assert tree.stats[leaf] == pytest.approx(np.bincount(targets.astype(int), weights, n_classes))
        else:
            facts = weights.sum(), np.average(targets, weights=weights)
            assert tree.stats[leaf, [WEIGHT, MEAN]] == pytest.approx(facts)


def least_squared_error(sample, n_leaves):
    """Of all trees with so many leaves, on features that are 0 or 1. Rows count by their patterns."""
    patterns, of_row = np.unique(sample.values.T, axis=0, return_inverse=True)

    @cache
    def least(kept, n_leaves):
        targets = sample.targets[np.isin(of_row, kept)]
        errors = [targets.var() * len(targets)]
        for cells in patterns.T if n_leaves > 1 else ():
            left, right = (tuple(each for each in kept if cells[each] == side) for side in (0, 1))
            if left and right:
                errors += [least(left, n) + least(right, n_leaves - n) for n in range(1, n_leaves)]
        return min(errors)

    return least(tuple(range(len(patterns))), n_leaves)


def test_the_search_comes_close_to_the_best_tree_where_greedy_growth_does_not():
    ours, greedy = [], []
    for seed in range(10):
        random = np.random.default_rng(seed)
        bits = random.integers(2, size=(5, 5000))
        target = random.normal(size=32)[2 ** np.arange(5) @ bits]
        frame = pl.DataFrame({f"x{place}": each for place, each in enumerate(bits)} | {"y": target})
        sample = from_frame(frame, "y", regression=True)
        least = least_squared_error(sample, 6)
        for ratios, algorithm in ((ours, "compact"), (greedy, "cart")):
            tree = fit(sample, algorithm, max_leaves=6).tree
            ratios.append(tree.stats[tree.is_leaf, -1].sum() / least)
    assert min(ours) > 1 - 1e-9
    assert np.mean(ours) < 1.05 < 1.15 < np.mean(greedy)


def test_a_sharp_boundary_is_found_exactly_among_many_values():
    random = np.random.default_rng(0)
    income, age = random.permutation(5000), random.integers(18, 90, 5000)
    sample = from_frame(pl.DataFrame({"income": income, "age": age, "y": (income > 3217) & (age > 30)}), "y")
    model = fit(sample, "compact")
    assert model.tree.n_leaves == 3
    assert evaluate(model, sample)["accuracy"] == 1


def test_steps_without_noise_are_not_shrunk_and_noisy_means_are():
    steps = from_rows("x y", [(x, 0.1 if x < 20 else 7.3) for x in range(40)], regression=True)
    assert rule_texts(fit(steps, "compact")) == ["IF x <= 19.5 THEN y = 0.1", "IF x > 19.5 THEN y = 7.3"]
    tree = fit(random_sample(0, n_classes=0), "compact", max_leaves=2).tree
    kept = (tree.output[1:, 0] - tree.stats[0, MEAN]) / (tree.stats[1:, MEAN] - tree.stats[0, MEAN])
    assert 0.5 < kept[0] == pytest.approx(kept[1])
    assert kept[0] < 1


def test_a_category_with_many_values_does_not_displace_a_real_signal():
    random = np.random.default_rng(0)
    risk = random.random(300) < 0.5
    town = [f"t{each}" for each in random.integers(60, size=300)]
    sample = from_frame(
        pl.DataFrame({"town": town, "risk": risk, "y": risk ^ (random.random(300) < 0.35)}), "y"
    )
    assert fit(sample, "cart", max_leaves=2).used_features() == {0}
    assert fit(sample, "compact").used_features() == {1}


def test_noise_gives_one_leaf():
    sample = random_sample(3, n_rows=300)
    noise = replace(sample, targets=np.random.default_rng(0).permutation(sample.targets))
    assert fit(noise, "compact").tree.n_leaves == 1


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_row_order_weightless_rows_and_threads_change_nothing(n_classes, monkeypatch):
    sample = random_sample(5, n_rows=150, n_classes=n_classes, gaps=0.1, weighted=True)
    expected = rule_texts(fit(sample, "compact"))
    assert len(expected) > 2
    other = sample.take(np.append(np.random.default_rng(0).permutation(150), np.arange(20)))
    monkeypatch.setattr(threads, "n_cores", lambda: 1)
    assert rule_texts(fit(with_weights(other, other.weights * (np.arange(170) < 150)), "compact")) == expected


def test_the_one_test_goes_where_the_costs_change_the_answer():
    rows = [(x, copy < (0, 2, 10)[x]) for x in range(3) for copy in range(10)] * 200
    sample = from_rows("x y", rows)
    config = config_for(sample, "compact", max_leaves=2)
    assert predictions(train(sample, config).model, sample)[:30:10] == [False, False, True]
    constrained = train(sample, replace(config, constraints=Constraints(costs={"true": {"false": 8}}))).model
    assert predictions(constrained, sample)[:30:10] == [False, True, True]


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("rows", [[(1, 5)], [(1, 5), (2, 5), (3, 5)], [(1, 5), (1, 6), (1, 5)]])
@pytest.mark.parametrize("max_leaves", [None, 4])
def test_a_table_with_nothing_to_learn_gives_one_leaf(rows, regression, max_leaves):
    sample = from_rows("x y", rows, regression=regression)
    assert fit(sample, "compact", max_leaves=max_leaves).tree.n_leaves == 1


def test_pruning_by_cost_complexity_chooses_alpha_with_compact_trees():
    sample = parity(1, 300, continuous=False, flipped=0.1)
    config = config_for(sample, "compact", max_leaves=12)
    model = train(sample, config).model
    pruning = {"pruning": "cost_complexity", "alpha": None, "one_se": True, "cv_folds": 2}
    child = prune(model, replace(config, params=config.params | pruning), training=sample, validation=None)
    assert child.model.tree.n_leaves < model.tree.n_leaves == 12
    assert evaluate(child.model, parity(2, 1000, continuous=False))["accuracy"] > 0.99


def test_the_manual_lists_the_parameters():
    page = (PROJECT / "docs/learners.md").read_text()
    for each in ALGORITHMS["compact"].parameters_for("classification"):
        default = "null" if each.default is None else each.default
        assert f"| `{each.name}` | {each.meaning} | {default}" in page

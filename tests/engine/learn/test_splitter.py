"""The compiled split search against one that tries every test."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations, product
from math import log2
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.samples import fit, from_rows, random_sample
from whytree.engine.learn._ranking import rank_cells
from whytree.engine.learn.growth import MISSING_POLICIES
from whytree.engine.model import tree

APART = -1  # the branch of a row that joins none


class Score(NamedTuple):
    gain: float
    ratio: float
    lightest: float


def total_impurity(rows, criterion):
    weight = sum(w for _, w in rows)
    if criterion == "variance":
        mean = sum(y * w for y, w in rows) / weight
        return sum(w * (y - mean) ** 2 for y, w in rows)
    shares = [sum(w for y, w in rows if y == label) / weight for label in {y for y, _ in rows}]
    return weight * sum(p * (1 - p) if criterion == "gini" else -p * log2(p) for p in shares)


def score(sample, branches, criterion):
    groups = defaultdict(list)
    for branch, *row in zip(branches.tolist(), sample.targets.tolist(), sample.weights.tolist(), strict=True):
        groups[branch].append(row)
    sizes = {branch: sum(w for _, w in rows) for branch, rows in groups.items()}
    total = sum(sizes.values())
    information = -sum(size / total * log2(size / total) for size in sizes.values())
    groups.pop(APART, None)
    before = total_impurity([row for rows in groups.values() for row in rows], criterion)
    gain = (before - sum(total_impurity(rows, criterion) for rows in groups.values())) / total
    return Score(gain, gain / information, min(sizes[branch] for branch in groups))


def every_test(sample, feature, categorical, missing):
    """Each as the branch of every row."""
    cells = sample.values[feature]
    gaps = np.isnan(cells)
    values = np.unique(cells[~gaps])
    if missing == "learned" and gaps.any() and len(values):
        yield gaps.astype(int)
    if len(values) < 2:
        return
    weights = np.array([sample.weights[cells == value].sum() for value in values])
    usual = values[weights.argmax()]
    if sample.features[feature].is_ordered:
        usual = values[np.argmax(2 * weights.cumsum() >= weights.sum())]
        tests = [cells > value for value in values[:-1]]
    elif categorical == "multiway":
        tests = [np.nan_to_num(cells)]
    else:
        tests = [np.isin(cells, part) for n in range(1, len(values)) for part in combinations(values[1:], n)]
    for branches in (test.astype(int) for test in tests):
        hosts = {"learned": set(branches[~gaps]), "most_common": branches[cells == usual][:1]}
        for host in hosts.get(missing, [APART]) if gaps.any() else [APART]:
            yield np.where(gaps, host, branches)


def branches_taken(model, sample, missing):
    root = model.tree.nodes[0]
    branches = model.predict(sample.values)[1] - 1
    if missing in ("fractional", "probabilistic"):
        branches[np.isnan(sample.values[root["feature"]])] = APART
    return branches


@pytest.mark.parametrize(
    ("criterion", "categorical", "missing"),
    list(product(("gain", "gain_ratio", "gini", "variance"), ("multiway", "subset"), MISSING_POLICIES)),
)
@settings(max_examples=settings().max_examples // 5)
@given(seed=st.integers(0, 10**6))
def test_the_test_chosen_is_the_best_of_all(criterion, categorical, missing, seed):
    random = np.random.default_rng(seed)
    min_leaf = int(random.choice([1, 1, 2, 4, 7]))
    sample = random_sample(
        seed,
        n_rows=random.integers(6, 40),
        n_classes=0 if criterion == "variance" else random.integers(2, 5),
        kinds=random.choice(["n", "c", "cc", "ncb", "dnc"]),
        gaps=random.choice([0.1, 0.4]),
        weighted=random.integers(2),
    )
    model = fit(
        sample, "stump", criterion=criterion, categorical=categorical, missing=missing, min_leaf=min_leaf
    )

    floor, best = min_leaf if min_leaf > 1 else 0, {}
    for feature in range(len(sample.features)):
        scores = [
            score(sample, test, criterion) for test in every_test(sample, feature, categorical, missing)
        ]
        if scores := [each for each in scores if each.lightest >= floor]:
            most = max(each.gain for each in scores)
            best[feature] = min(
                (each for each in scores if each.gain > most - 1e-9), key=lambda each: each.ratio
            )
    assert (model.tree.n_nodes > 1) == bool(best)
    if not best:
        return
    chosen = score(sample, branches_taken(model, sample, missing), criterion)
    assert chosen.lightest >= floor
    assert chosen.gain == pytest.approx(best[model.tree.nodes["feature"][0]].gain, abs=1e-9)
    if criterion != "gain_ratio":
        assert chosen.gain >= max(each.gain for each in best.values()) - 1e-9
        return
    ordinary = [
        f for f, column in enumerate(sample.features) if len(column.categories) < 0.3 * sum(sample.weights)
    ]
    averaged = [each.gain for feature, each in best.items() if feature in ordinary or not ordinary]
    bar = sum(averaged) / max(len(averaged), 1) - 1e-3
    assert chosen.gain >= bar
    assert chosen.ratio >= max(each.ratio for each in best.values() if each.gain >= bar) - 1e-9


def test_missing_values_join_the_branch_that_needs_them_to_reach_min_leaf():
    rows = [("a", "yes")] * 4 + [("b", "no")] * 2 + [(None, "yes")]
    model = fit(from_rows("c y", rows), "stump", min_leaf=3)
    assert model.tree.weight.tolist() == [7, 4, 3]


def test_many_categories_of_many_classes_are_still_divided_by_class():
    sample = from_rows("c y", [(f"k{code}", code % 3) for code in range(30)] * 2)
    model = fit(sample, "cart")
    assert model.tree.nodes["test"][0] == tree.Test.SUBSET
    assert model.tree.n_leaves == 3


@pytest.mark.parametrize("missing", MISSING_POLICIES)
@pytest.mark.parametrize("criterion", ["gain", "gini", "variance"])
@pytest.mark.parametrize("seed", range(4))
def test_skipping_blocks_of_a_long_column_loses_no_cut(criterion, missing, seed):
    random = np.random.default_rng(seed)
    min_leaf, n_values = (1, 40)[seed % 2], (300, 25)[seed // 2]
    sample = random_sample(
        seed, n_rows=300, n_classes=2 * (criterion != "variance"), kinds="n", weighted=seed % 2
    )
    cells = np.where(random.random(300) < 0.1, np.nan, random.integers(n_values, size=300))
    sample = replace(sample, values=cells[None])
    model = fit(sample, "stump", criterion=criterion, missing=missing, min_leaf=min_leaf)
    scores = [score(sample, test, criterion) for test in every_test(sample, 0, "subset", missing)]
    best = max(each.gain for each in scores if each.lightest >= min_leaf)
    assert score(sample, branches_taken(model, sample, missing), criterion).gain == pytest.approx(
        best, abs=1e-9
    )


@pytest.mark.parametrize("n_rows", [1, 2, 50, 5000])
@pytest.mark.parametrize("kind", ["spread", "few", "close", "extreme", "missing"])
def test_a_column_is_ranked_as_numpy_ranks_it(kind, n_rows):
    random = np.random.default_rng(n_rows)
    cells = {
        "spread": random.normal(size=n_rows) * 10.0 ** random.integers(-300, 300, n_rows),
        "few": random.choice([-1, -0.0, 0.0, 2.5, np.nan], n_rows),
        "close": random.choice([-1e300, 1, 1e12], n_rows)
        * (1 + random.integers(999, size=n_rows) * 2.0**-52),
        "extreme": random.choice([-1.7e308, -5e-324, 0, 5e-324, 1.7e308], n_rows),
        "missing": np.full(n_rows, np.nan),
    }[kind]
    entries = np.empty(n_rows, dtype=np.uint64)
    rank_cells(cells, False, entries)
    rows = np.argsort(cells, kind="stable")
    ranks = np.where(np.isnan(cells), 2**32 - 1, np.unique(cells, return_inverse=True)[1])
    assert (entries & 2**32 - 1).tolist() == rows.tolist()
    assert (entries >> 32).tolist() == ranks[rows].tolist()

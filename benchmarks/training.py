"""A full tree, a forest and boosting beside their peers, from unsorted rows in memory to the model."""

from collections.abc import Mapping
from statistics import median

import numpy as np

from benchmarks import contenders
from benchmarks.contenders import Contender, whytree
from benchmarks.harness import Target, print_table, race, ratios, spread
from benchmarks.tables import BOOSTING, FULL_TREE, apart, flights, numeric_sample
from whytree.engine.model.sample import Sample

_N_TEST_ROWS = 100_000


class _Race:
    """Runs the entrants and prints their figures. `ours` says which of ours each rival is set beside."""

    def __init__(
        self, entrants: Mapping[str, Contender], ours: Mapping[str, str], test: Sample, n_rounds: int
    ) -> None:
        fits = race(entrants, n_rounds)
        seconds = {name: [fit.seconds for fit in rounds] for name, rounds in fits.items()}
        speedups = {name: ratios(seconds[name], seconds[ours[name]]) for name in ours}
        models = {name: rounds[0].result for name, rounds in fits.items()}
        self.speedup = {name: median(each) for name, each in speedups.items()}
        self.accuracy = {name: np.mean(each.predict(test) == test.labels) for name, each in models.items()}
        self.n_leaves = {name: each.count_leaves() for name, each in models.items() if each.count_leaves}
        rows = [
            [
                name,
                spread(seconds[name]),
                f"{median(fit.cpu_seconds for fit in fits[name]):.2f}",
                f"{spread(speedups[name], 1)} times {ours[name]}" if name in ours else "",
                f"{self.n_leaves[name]:,}" if name in self.n_leaves else "",
                f"{self.accuracy[name]:.4f}",
            ]
            for name in fits
        ]
        print_table(["", "Seconds", "CPU seconds", "Time", "Leaves", "Accuracy"], rows)

    def against_the_best(self, least_speedup: float, points: float) -> list[Target]:
        return [
            Target(
                f"at least {least_speedup} times as fast as the faster of {' and '.join(self.speedup)}",
                min(self.speedup.values()) >= least_speedup,
            ),
            Target(
                f"accuracy within {points} points of the better",
                self.accuracy["Whytree"] >= max(self.accuracy.values()) - points / 100,
            ),
        ]


def _trees(sample: Sample, test: Sample, n_rounds: int) -> _Race:
    """scikit-learn's default is Gini impurity, and YDF has information gain alone."""
    entrants = {
        "`cart`": whytree(sample, "cart", **FULL_TREE),
        "scikit-learn": contenders.scikit_learn_tree(sample),
        "`cart` by gain": whytree(sample, "cart", **FULL_TREE, criterion="gain"),
        "YDF": contenders.ydf_tree(sample),
        "`c45`": whytree(sample, "c45"),
    }
    return _Race(
        entrants, {"scikit-learn": "`cart`", "YDF": "`cart` by gain", "`c45`": "`cart`"}, test, n_rounds
    )


def _forests(sample: Sample, test: Sample, n_rounds: int) -> _Race:
    peers = {"scikit-learn": contenders.scikit_learn_forest(sample), "YDF": contenders.ydf_forest(sample)}
    entrants = {"Whytree": whytree(sample, "random_forest"), **peers}
    return _Race(entrants, dict.fromkeys(peers, "Whytree"), test, n_rounds)


def _boosters(sample: Sample, test: Sample, n_rounds: int) -> _Race:
    peers = {"LightGBM": contenders.lightgbm(sample), "XGBoost": contenders.xgboost(sample)}
    entrants = {"Whytree": whytree(sample, "gradient_boosting", **BOOSTING), **peers}
    return _Race(entrants, dict.fromkeys(peers, "Whytree"), test, n_rounds)


def _numeric(n_rows: int) -> tuple[Sample, Sample]:
    return apart(numeric_sample(n_rows + _N_TEST_ROWS), _N_TEST_ROWS)


def full_tree(n_rounds: int) -> list[Target]:
    found = _trees(*_numeric(200_000), n_rounds)
    targets = [Target("`c45` within twice the time of `cart`", found.speedup["`c45`"] <= 2)]
    for peer, ours, least in (("scikit-learn", "`cart`", 12), ("YDF", "`cart` by gain", 5)):
        apart_by = abs(found.n_leaves[peer] / found.n_leaves[ours] - 1)
        targets += [
            Target(f"at least {least} times as fast as {peer}", found.speedup[peer] >= least),
            Target(f"as many leaves as {peer}, within 1%", apart_by <= 0.01),
        ]
    return targets


def forest(n_rounds: int) -> list[Target]:
    return _forests(*_numeric(50_000), n_rounds).against_the_best(3, points=0.3)


def boosting(n_rounds: int) -> list[Target]:
    return _boosters(*_numeric(500_000), n_rounds).against_the_best(2, points=0.2)


def mixed_table(n_rounds: int) -> list[Target]:
    """The tree and boosting on a real table."""
    sample, test = apart(flights(), 30_000)
    for run in (_trees, _boosters):
        run(sample, test, n_rounds)
        print()
    return []


def mixed_forest(n_rounds: int) -> list[Target]:
    sample, test = apart(flights(), 30_000)
    return _forests(apart(sample, 50_000)[1], test, n_rounds).against_the_best(2.5, points=0.3)

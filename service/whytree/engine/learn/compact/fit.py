"""Chooses a compact tree's size.

The price of a test starts high and is halved step by step, and each step improves the last one's tree. Under
`max_leaves` the steps go on until the leaves are used up. Otherwise the same steps are taken without each
fold of the rows, and the step is chosen whose loss on the folds is best for its size.

A hard search on a small table fits its noise. So such a table is joined by synthetic rows, labelled by a
forest. They help to choose the tests, and count nowhere else.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil, log2
from statistics import fmean

import numpy as np

from whytree.engine.learn.compact.finishing import shrunk
from whytree.engine.learn.compact.searcher import EFFORT, MOST_LEAVES, Searcher, as_greedy
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.forest import fit_random_forest
from whytree.engine.learn.growth import check_magnitudes
from whytree.engine.measure.folds import content_order, fold_numbers
from whytree.engine.measure.synthetic import synthetic_rows
from whytree.engine.model.models import TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Tree
from whytree.engine.parameters import Parameter
from whytree.engine.threads import in_threads

PARAMETERS = (
    Parameter(
        "max_leaves",
        "integer",
        None,
        "The most leaves. If null, cross-validation chooses the size.",
        low=1,
        high=MOST_LEAVES,
    ),
    Parameter("max_depth", "integer", 24, "The most tests on a path.", high=64),
    Parameter("min_leaf", "number", 1, "The fewest training rows in a branch, by weight.", low=1),
    Parameter(
        "effort",
        "integer",
        EFFORT,
        "The features tried in each test's place, each with a new subtree.",
        low=1,
        high=64,
    ),
    Parameter(
        "simplicity",
        "number",
        0.02,
        "Without max_leaves: the share of a single leaf's loss that each doubling of the leaves must remove.",
        high=1,
    ),
)

REGRESSION_DEFAULTS = {"simplicity": 0.015}

_N_FOLDS = 5
_ENOUGH_HELD_OUT_ROWS = 10_000
_N_STEPS = 16
_SYNTHETIC_PER_REAL_ROW = 12
_MOST_SYNTHETIC_WEIGHT = 3  # in times the real rows' weight
_ENOUGH_ROWS = 6000
_FOREST_SIZE = 40
# With fewer rows, a test's real gain shrinks in proportion and its gain by chance not at all.
_FOLD_PRICE = (1 - 1 / _N_FOLDS) ** 0.5


def fit(context: FitContext) -> Fitted:
    check_magnitudes(context.sample, context.weights)
    given = context.sample
    # In an order of their own, the rows are added up alike however the file had them.
    order = content_order(given, context.seed)
    sample = given.take(order[given.weights[order] > 0])
    choose = _sized_by_folds if context.params["max_leaves"] is None else _filled
    impurity = "variance" if sample.is_regression else "gini"
    tree = choose(context, sample)
    model = TreeModel(
        **context.common, tree=shrunk(tree) if sample.is_regression else tree, impurity=impurity
    )
    return Fitted(model)


def _searcher(context: FitContext, sample: Sample, held_out: Sample | None = None) -> Searcher:
    own = context.on(sample)
    taught = [sample, *_taught(as_greedy(own))]
    return Searcher(own, taught, class_factors=context.class_factors, log_loss=False, held_out=held_out)


def _taught(context: FitContext) -> list[Sample]:
    """The synthetic rows, if the table is small. With two classes, a target is the probability of class 1."""
    sample = context.sample
    n_rows = min(_SYNTHETIC_PER_REAL_ROW * sample.n_rows, _ENOUGH_ROWS - sample.n_rows)
    if 2 * n_rows < sample.n_rows:
        return []
    forest = fit_random_forest(
        replace(context, params=context.params | {"n_trees": _FOREST_SIZE, "max_features": None})
    )
    values, weights = synthetic_rows(sample, n_rows, context.seed)
    outputs = forest.model.predict(values)[0]
    targets = outputs.argmax(axis=1) if sample.n_classes > 2 else outputs[:, -1] * (sample.n_classes != 1)
    weights = weights * min(_MOST_SYNTHETIC_WEIGHT * sample.weights.sum() / weights.sum(), 1)
    return [replace(sample, values=values, targets=targets.astype(np.float64), weights=weights, groups=None)]


def _prices(searcher: Searcher) -> Iterator[float]:
    for step in range(_N_STEPS if searcher.search.first_loss > 0 else 0):
        yield (price := searcher.search.first_loss / 2 ** (step + 2))
        if price < searcher.least_gain:
            return


def _filled(context: FitContext, sample: Sample) -> Tree:
    searcher, n_steps_full = _searcher(context, sample), 0
    for step, price in enumerate(_prices(searcher)):
        searcher.search.improve_at(price)
        context.progress(step / _N_STEPS)
        # At a lower price, a rival grows further before it is trimmed, and may spend the leaves better.
        n_steps_full += searcher.search.n_leaves == context.params["max_leaves"]
        if n_steps_full == 3:
            break
    return searcher.tree(searcher.search.outline())


def _sized_by_folds(context: FitContext, sample: Sample) -> Tree:
    n_folds = min(_N_FOLDS, sample.n_groups)
    folds = fold_numbers(sample, n_folds, context.seed)
    n_tried = min(n_folds, ceil(_ENOUGH_HELD_OUT_ROWS * n_folds / sample.n_rows)) if n_folds > 1 else 0

    def searcher_without(fold: int) -> Searcher:
        if fold < 0:
            return _searcher(context, sample)
        return _searcher(
            context, *(sample.take(np.flatnonzero(rows)) for rows in (folds != fold, folds == fold))
        )

    whole, *trials = searchers = list(in_threads(searcher_without, range(-1, n_tried)))
    first_loss = sum(trial.held_out_loss() for trial in trials)
    scores, sizes, outlines = [1.0], [1.0], [whole.search.outline()]
    for step, price in enumerate(_prices(whole) if first_loss > 0 else ()):
        list(in_threads(partial(_improve, whole, price), searchers))
        context.progress(step / _N_STEPS)
        sizes.append(fmean(trial.search.n_leaves for trial in trials))
        loss = sum(trial.held_out_loss() for trial in trials) / first_loss
        scores.append(loss + context.params["simplicity"] * log2(sizes[-1]))
        outlines.append(whole.search.outline())
        if sizes[-1] > 2 * sizes[np.argmin(scores)] + 8:
            break
    # One step's score is noisy, so its neighbours have a say.
    smoothed = np.convolve(np.pad(scores, 1, "edge"), [1, 2, 1], "valid")
    return whole.tree(outlines[smoothed.argmin()])


def _improve(whole: Searcher, price: float, searcher: Searcher) -> None:
    searcher.search.improve_at(price if searcher is whole else price * _FOLD_PRICE)

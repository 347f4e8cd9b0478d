"""Chooses a compact tree's size.

The price of a test starts high and is halved step by step, and each step improves the last one's tree. Under
`max_leaves` the steps go on until the leaves are used up. Otherwise the same steps are taken without each
fold of the rows, and the step is chosen whose loss on the folds is best for its size.

A random forest labels synthetic rows for a small table. They help to choose the tests, and are not counted.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, log2
from statistics import fmean

import numpy as np

from whytree.engine.learn.compact.finishing import shrunk
from whytree.engine.learn.compact.searcher import EFFORT, LIMITS, MOST_LEAVES, Searcher, as_greedy
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.forest import fit_random_forest
from whytree.engine.learn.growth import check_magnitudes
from whytree.engine.learn.teaching import teach
from whytree.engine.measure.folds import Fold, content_order, k_fold
from whytree.engine.model.arrays import Floats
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
    *LIMITS,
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
_MOST_SYNTHETIC_WEIGHT = 3  # in times the real rows' weight
_ENOUGH_ROWS = 6000
_FOREST = {"n_trees": 40, "max_features": None}
# A fold has fewer rows. That lowers a test's real gain but not its gain by chance, so the price lies between.
_FOLD_PRICE = (1 - 1 / _N_FOLDS) ** 0.5


def fit(context: FitContext) -> Fitted:
    check_magnitudes(context.sample, context.weights)
    given = context.sample
    # Ordering the rows by content makes the sums of floats the same for any order in the file.
    order = content_order(given, context.seed)
    sample = given.take(order[given.weights[order] > 0])
    choose = _sized_by_folds if context.params["max_leaves"] is None else _filled
    impurity = "variance" if sample.is_regression else "gini"
    tree = choose(context, sample)
    tree = shrunk(tree) if sample.is_regression else tree
    return Fitted(TreeModel(**context.common, tree=tree, impurity=impurity))


def _searcher(context: FitContext, sample: Sample, held_out: Sample | None = None) -> Searcher:
    own = context.on(sample)

    def forest(values: Floats) -> Floats:
        greedy = as_greedy(own)
        return fit_random_forest(replace(greedy, params=greedy.params | _FOREST)).model.predict(values)[0]

    n_wanted, most_weight = _ENOUGH_ROWS - sample.n_rows, _MOST_SYNTHETIC_WEIGHT * sample.weights.sum()
    taught, _ = teach(own, forest, trust=0, most_synthetic=n_wanted, most_weight=most_weight)
    return Searcher(own, taught, class_factors=context.class_factors, log_loss=False, held_out=held_out)


def _prices(searcher: Searcher) -> Iterator[float]:
    for step in range(_N_STEPS if searcher.search.first_loss > 0 else 0):
        yield (price := searcher.search.first_loss / 2 ** (step + 2))
        if price < searcher.least_gain:
            return


def _filled(context: FitContext, sample: Sample) -> Tree:
    searcher = _searcher(context, sample)
    for step, price in enumerate(_prices(searcher)):
        searcher.advance(price)
        context.progress(step / _N_STEPS)
        if searcher.is_full:
            break
    return searcher.tree(-1)


def _sized_by_folds(context: FitContext, sample: Sample) -> Tree:
    folds = k_fold(sample, min(_N_FOLDS, sample.n_groups), context.seed)
    n_tried = ceil(_ENOUGH_HELD_OUT_ROWS * len(folds) / sample.n_rows) if len(folds) > 1 else 0

    def searcher_of(fold: Fold | None) -> Searcher:
        return _searcher(context, fold.training(), fold.held_out()) if fold else _searcher(context, sample)

    whole, *trials = in_threads(searcher_of, [None, *folds[:n_tried]])
    first_loss = sum(trial.held_out_loss() for trial in trials)
    scores, sizes = [1.0], [1.0]
    for step, price in enumerate(_prices(whole) if first_loss > 0 else ()):
        priced = [(whole, price), *((trial, price * _FOLD_PRICE) for trial in trials)]
        list(in_threads(lambda pair: Searcher.advance(*pair), priced))
        context.progress(step / _N_STEPS)
        sizes.append(fmean(trial.search.n_leaves for trial in trials))
        loss = sum(trial.held_out_loss() for trial in trials) / first_loss
        scores.append(loss + context.params["simplicity"] * log2(sizes[-1]))
        if sizes[-1] > 2 * sizes[np.argmin(scores)] + 8:
            break
    # One step's score is noisy, so it is averaged with its neighbours'.
    return whole.tree(int(np.convolve(np.pad(scores, 1, "edge"), [1, 2, 1], "valid").argmin()))

"""A tree that learns from a *teacher*: a larger model, whose outputs are less noisy than the labels.

Where one row in twenty is an event, a leaf of 100 rows holds five, give or take two. Tests chosen by such
counts follow chance. The teacher's probabilities for the same rows rest on the whole table.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from whytree.engine.learn.compact.searcher import Searcher
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.monotone import made_monotone
from whytree.engine.learn.teaching import teach
from whytree.engine.measure.folds import Fold, content_order
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample, joined
from whytree.engine.model.tally import contradicted, held_back, node_means, node_stats, smoothed
from whytree.engine.model.tree import Nodes, Tree, assemble

MOST_ROWS = 50_000  # A tree of some dozen leaves gains next to nothing from more.
_ENOUGH_ROWS = 12_000
_MOST_SYNTHETIC_CELLS = 2_000_000
_FIRST_PRICE = 1 / 32  # of a single leaf's loss; a test that saves so much is worth reading in any tree
_N_STEPS = 15


def search_rows(
    sample: Sample, seed: int, folds: Sequence[Fold] = (), most_rows: int | None = None
) -> tuple[Sample, Positions]:
    """The rows to search on, and their places. They are ordered by content, so the file's order is lost.

    A large table is sampled by class and fold. The largest strata are cut first, and reweighted to make up.
    """
    order, most_rows = content_order(sample, seed), most_rows or MOST_ROWS
    if sample.n_rows <= most_rows:
        return sample.take(order), order
    classes = np.zeros(sample.n_rows, np.intp) if sample.is_regression else sample.labels
    numbers = sum(number * fold.is_held_out for number, fold in enumerate(folds))
    strata = (numbers * max(sample.n_classes, 1) + classes)[order]
    sizes = np.sort(np.bincount(strata))
    # The largest cap on a stratum under which all of them together fit.
    most = int(((most_rows - sizes.cumsum() + sizes) / np.arange(len(sizes), 0, -1)).max())
    is_drawn, weights = np.zeros(len(order), dtype=bool), sample.weights[order]
    for rows in np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()):
        is_drawn[rows[:most]] = True
        weights[rows[:most]] *= weights[rows].sum() / (weights[rows[:most]].sum() or 1)
    return replace(sample.take(order[is_drawn]), weights=weights[is_drawn]), order[is_drawn]


def as_model(context: FitContext, tree: Tree) -> TreeModel:
    impurity = "variance" if context.sample.is_regression else "entropy"
    return TreeModel(**context.common, tree=tree, impurity=impurity)


def mean_output(teachers: Sequence[Model], values: Floats) -> Floats:
    return np.asarray(sum(teacher.predict(values)[0] for teacher in teachers) / len(teachers))


class Student:
    """Searches for tests on the rows of `context`, and on synthetic ones near them if the table is small.

    `trust` is the teachers' share in a real row's label. The true label's share keeps what they have missed.
    """

    def __init__(self, context: FitContext, teachers: Sequence[Model], trust: float) -> None:
        self._context, sample = context, context.sample
        parts, self._outputs = [sample], None
        if teachers:
            most = min(_ENOUGH_ROWS - sample.n_rows, _MOST_SYNTHETIC_CELLS // len(sample.features))
            teacher = partial(mean_output, teachers)
            parts, self._outputs = teach(context, teacher, trust=trust, most_synthetic=most)
        self._rows = joined(parts)
        self._searcher = Searcher(context, parts, class_factors=context.class_factors, log_loss=True)

    @property
    def is_done(self) -> bool:
        searcher = self._searcher
        return len(searcher.snapshots) > _N_STEPS or searcher.is_full or searcher.search.first_loss <= 0

    @property
    def progress(self) -> float:
        return min(len(self._searcher.snapshots) / _N_STEPS, 1)

    def advance(self) -> None:
        """One step: the tree is improved at half the last price for a test, and so tends to grow."""
        searcher = self._searcher
        if not self.is_done:
            searcher.advance(searcher.search.first_loss * _FIRST_PRICE / 2 ** (len(searcher.snapshots) - 1))

    def counted(self, step: int, sample: Sample | None = None) -> Tree:
        """A step's tree, with the counts of the rows searched or else of `sample`, which they came from."""
        tree = self._searcher.tree(step)
        if sample is None or sample.n_rows <= MOST_ROWS:
            return tree
        tree = _recounted(tree.nodes, tree.operands, sample)
        least = self._context.params["min_leaf"]
        too_light = (tree.weight < least * (1 - 1e-7)) & (least > 1)
        return tree.cut(tree.sum_over_children(too_light.astype(np.float64)) > 0)

    def shrunk(self, tree: Tree, strengths: list[float]) -> list[Tree]:
        """Each node answers with its rows' mean, plus so much weight of the teacher's mean for them.

        Without a teacher, the parent's answer stands in for that.
        """
        means = self._teachers_means(tree)
        return [self._answering(tree, _shrunk(tree, means, strength)) for strength in strengths]

    def finished(self, step: int, strength: float, sample: Sample | None = None) -> Tree:
        """A step's tree, counted and shrunk, in which no leaf names another class than its own rows do.

        Shrinkage is limited so as to keep the class. A leaf whose class `monotone` changes is removed.
        """
        context, tree = self._context, self.counted(step, sample)
        if context.sample.is_regression:
            return self.shrunk(tree, [strength])[0]
        while True:
            output = _shrunk(tree, self._teachers_means(tree), strength)
            tree = self._answering(tree, held_back(tree, output, context.decision_rule))
            leaves = contradicted(tree, tree.output, context.decision_rule) & tree.is_leaf
            if not leaves[1:].any():
                return tree
            tree = _recounted(*tree.without(leaves), sample or context.sample)

    def _teachers_means(self, tree: Tree) -> Floats | None:
        if self._outputs is None:
            return None
        leaves = tree.router.predict(self._rows.values)[1]
        return node_means(tree.nodes, leaves, self._outputs, self._rows.weights)

    def _answering(self, tree: Tree, output: Floats) -> Tree:
        return made_monotone(replace(tree, output=output), self._rows.features, self._context.monotone)


def _shrunk(tree: Tree, means: Floats | None, strength: float) -> Floats:
    if not strength:
        return tree.output
    if means is None:
        return smoothed(tree, strength)
    return means + (tree.output - means) * (tree.weight / (tree.weight + strength))[:, None]


def _recounted(nodes: Nodes, operands: Floats, sample: Sample) -> Tree:
    blank = Tree(nodes, operands, np.ones((len(nodes), 1)), np.ones(len(nodes)), np.ones((len(nodes), 1)))
    stats = node_stats(nodes, blank.router.predict(sample.values)[1], sample)
    return assemble(nodes, operands, stats, regression=sample.is_regression)

"""A tree that learns from a *teacher*: a larger model whose outputs are the labels without their noise.

Where one row in twenty is an event, a leaf of 100 rows holds five, give or take two. Tests chosen by such
counts follow chance. The teacher's probabilities for the same rows rest on the whole table.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whytree.engine.learn.compact.searcher import Searcher
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.monotone import made_monotone
from whytree.engine.measure.folds import content_order
from whytree.engine.measure.synthetic import synthetic_rows
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.models import TreeModel
from whytree.engine.model.sample import Sample, joined
from whytree.engine.model.tally import contradicted, held_back, node_means, node_stats, smoothed
from whytree.engine.model.tree import Nodes, Tree, assemble

# From `values[feature, row]` to outputs, as `Model.predict` gives them.
Teacher = Callable[[Floats], Floats]

MOST_ROWS = 50_000  # A tree of some dozen leaves gains next to nothing from more.
_SYNTHETIC_PER_REAL_ROW = 12
_ENOUGH_ROWS = 12_000
_MOST_SYNTHETIC_CELLS = 2_000_000
_FIRST_PRICE = 1 / 32  # of a single leaf's loss; a test that saves so much is worth reading in any tree
_N_STEPS = 15


def search_rows(sample: Sample, seed: int, folds: Positions | int = 0) -> tuple[Sample, Positions]:
    """The rows to search on, and their places. An order of their own adds them up alike for any file.

    Of a large table they are a draw from each class in each fold. The commonest give way first, and weigh
    more to make up for it.
    """
    order = content_order(sample, seed)
    if sample.n_rows <= MOST_ROWS:
        return sample.take(order), order
    classes = np.zeros(sample.n_rows, np.intp) if sample.is_regression else sample.labels
    strata = (folds * max(sample.n_classes, 1) + classes)[order]
    sizes = np.sort(np.bincount(strata))
    # The largest cap on a stratum under which all of them together fit.
    most = int(((MOST_ROWS - sizes.cumsum() + sizes) / np.arange(len(sizes), 0, -1)).max())
    is_drawn, weights = np.zeros(len(order), dtype=bool), sample.weights[order]
    for rows in np.split(np.argsort(strata, kind="stable"), np.bincount(strata).cumsum()):
        is_drawn[rows[:most]] = True
        weights[rows[:most]] *= weights[rows].sum() / (weights[rows[:most]].sum() or 1)
    return replace(sample.take(order[is_drawn]), weights=weights[is_drawn]), order[is_drawn]


def as_model(context: FitContext, tree: Tree) -> TreeModel:
    impurity = "variance" if context.sample.is_regression else "entropy"
    return TreeModel(**context.common, tree=tree, impurity=impurity)


class Student:
    """Searches for tests on the rows of `context`, and on synthetic ones near them if the table is small.

    `trust` is the teacher's share in a real row's label. The rest keeps in sight what the teacher has missed.
    """

    def __init__(self, context: FitContext, teacher: Teacher | None, trust: float) -> None:
        self._context, parts = context, [context.sample]
        self._taught: tuple[Sample, Floats] | None = None
        if teacher is not None:
            rows = joined([context.sample, *_synthetic(context.sample, context.seed)])
            self._taught = rows, teacher(rows.values)
            parts = _labelled(*self._taught, context.sample.n_rows, trust)
        self._searcher = Searcher(context, parts, class_factors=context.class_factors, log_loss=True)
        self._outlines, self._n_steps_full = [self._searcher.search.outline()], 0

    @property
    def is_done(self) -> bool:
        # At a lower price, a rival grows further before it is trimmed, and may spend the leaves better.
        return (
            len(self._outlines) > _N_STEPS or self._n_steps_full == 3 or self._searcher.search.first_loss <= 0
        )

    @property
    def progress(self) -> float:
        return min(len(self._outlines) / _N_STEPS, 1)

    def advance(self) -> None:
        """One step: the tree is improved at half the last price for a test, and so tends to grow."""
        search = self._searcher.search
        if not self.is_done:
            search.improve_at(search.first_loss * _FIRST_PRICE / 2 ** (len(self._outlines) - 1))
            self._n_steps_full += search.n_leaves == self._searcher.max_leaves
        self._outlines.append(search.outline())

    def counted(self, step: int, sample: Sample | None = None) -> Tree:
        """A step's tree, with the counts of the rows searched or else of `sample`, which they came from."""
        tree = self._searcher.tree(self._outlines[step])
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

        Shrinkage stops short of that. A leaf that `monotone` drives to it is removed.
        """
        context, tree = self._context, self.counted(step, sample)
        if context.sample.is_regression:
            return self.shrunk(tree, [strength])[0]
        while True:
            output = _shrunk(tree, self._teachers_means(tree), strength)
            tree = self._answering(tree, held_back(tree, output, context.decision_rule))
            if not (leaves := contradicted(tree, tree.output, context.decision_rule) & tree.is_leaf)[
                1:
            ].any():
                return tree
            tree = _recounted(*tree.without(leaves), sample or context.sample)

    def _teachers_means(self, tree: Tree) -> Floats | None:
        if self._taught is None:
            return None
        rows, outputs = self._taught
        return node_means(tree.nodes, tree.router.predict(rows.values)[1], outputs, rows.weights)

    def _answering(self, tree: Tree, output: Floats) -> Tree:
        return made_monotone(
            replace(tree, output=output), self._context.sample.features, self._context.monotone
        )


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


def _synthetic(sample: Sample, seed: int) -> list[Sample]:
    n_rows = min(
        _SYNTHETIC_PER_REAL_ROW * sample.n_rows,
        _ENOUGH_ROWS - sample.n_rows,
        _MOST_SYNTHETIC_CELLS // len(sample.features),
    )
    if 2 * n_rows < sample.n_rows:
        return []
    values, weights = synthetic_rows(sample, n_rows, seed)
    return [replace(sample, values=values, targets=np.zeros(n_rows), weights=weights, groups=None)]


def _labelled(rows: Sample, outputs: Floats, n_real: int, trust: float) -> list[Sample]:
    """The real rows and the synthetic ones, with the targets that the search goes by.

    With two classes a target is the probability of class 1. With more it is one class, and cannot be mixed.
    """
    own_share = (np.arange(rows.n_rows) < n_real) * (1 - trust)
    if rows.n_classes > 2:
        targets = np.where(own_share > 0, rows.targets, outputs.argmax(axis=1))
    else:
        taught = outputs[:, -1] * (rows.n_classes != 1)
        targets = taught + own_share * (rows.targets - taught)
    labelled = replace(rows, targets=targets)
    return [labelled.take(part) for part in np.split(np.arange(rows.n_rows), [n_real])]

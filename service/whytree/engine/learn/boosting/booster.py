"""Rounds of boosting: each fits trees to the gradients of the loss at the scores so far."""

from math import inf

import numpy as np

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.boosting._grower import Grower
from whytree.engine.learn.boosting._losses import differentiate, total_loss
from whytree.engine.learn.boosting.settings import Settings
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.ordinal import with_level_sets
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.tree import WEIGHT, Tree, link
from whytree.engine.threads import ThreadPool

# In log-odds. Where a probability is near 0 or 1 the hessian vanishes, and Newton's step overshoots.
_LONGEST_STEP = 20
_LEAST_PRIOR = 1e-12


def as_scores(log_shares: Floats) -> Floats:
    """Two classes have one score, the log-odds of class 1."""
    return np.diff(log_shares) if len(log_shares) == 2 else log_shares


class Booster:
    """Learns from the rows of `table` that have `weights`, and keeps the scores of all of them."""

    def __init__(
        self,
        context: FitContext,
        settings: Settings,
        table: BinnedTable,
        weights: Floats,
        pool: ThreadPool,
        seed: int,
    ) -> None:
        sample = context.sample
        self._features = sample.features
        self._is_regression, self._targets, self._pool = sample.is_regression, table.targets, pool
        if sample.is_regression:
            self.base = np.array([np.average(table.targets, weights=weights)])
        else:
            priors = np.bincount(sample.labels, weights[: sample.n_rows], sample.n_classes) / weights.sum()
            self.base = as_scores(np.log(np.maximum(priors, _LEAST_PRIOR)))
        self._scores = np.repeat(self.base[:, None], table.n_rows, axis=1)
        self._gradients, self._hessians = np.empty((2, *self._scores.shape))
        support, longest = table.padded(sample.weights), inf if sample.is_regression else _LONGEST_STEP
        self._grower = Grower(table, settings, weights, support, context.monotone, longest, seed, pool)

    def advance(self, trees: list[Tree] | None = None) -> None:
        """One round. Its trees are added to `trees`, if they are wanted."""
        self._pool.run(self._differentiate, self._grower.n_shards)
        for column, scores in enumerate(self._scores):
            self._grower.grow(self._gradients[column], self._hessians[column], scores)
            if trees is not None:
                nodes, operands, stats, output = self._grower.arrays()
                link(nodes)
                tree = Tree(nodes, operands, stats, stats[:, WEIGHT].copy(), output)
                trees.append(with_level_sets(tree, self._features))

    def loss(self, rows: Ints, weights: Floats) -> float:
        return total_loss(self._is_regression, self._targets, self._scores, rows, weights)

    def _differentiate(self, shard: int) -> None:
        start, stop = (len(self._targets) * edge // self._grower.n_shards for edge in (shard, shard + 1))
        differentiate(
            self._is_regression, self._targets, self._scores, self._gradients, self._hessians, start, stop
        )

"""`shap`: Shapley values, where a withheld feature sends the row down every branch by training weight."""

import numpy as np

from whytree.engine.explain._shapley import shapley_values
from whytree.engine.explain.contributions import Contributions
from whytree.engine.explain.part import Batch
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Floats
from whytree.engine.model.tree import Test
from whytree.workload import NS


class Shap(Contributions):
    def obstacle(self) -> str | None:
        if self.views.ensemble and self.views.ensemble.combine == "median":
            return "AdaBoost.R2 answers with the median of its trees, which is no sum"
        if self.views.tree and Test.OBLIQUE in self.views.tree.tree.nodes["test"]:
            return "an oblique test weighs several features at once"
        if self.model.formulas:
            return "the leaves of a model tree are formulas"
        return super().obstacle()

    def is_default(self) -> bool:
        return False

    def seconds_a_row(self) -> float:
        n_nodes = sum(tree.n_nodes for tree in self.model.trees)
        return super().seconds_a_row() + n_nodes * len(self._quadrature[0]) * 9 * NS

    def earned(self, batch: Batch) -> Floats:
        addends = self.subject.additive.addends
        return shapley_values(addends, batch.values, batch.focus.columns, self._depth, *self._quadrature)

    @Lazy
    def _depth(self) -> int:
        return max(int(tree.depth[-1]) for tree in self.subject.additive.trees)

    @Lazy
    def _quadrature(self) -> tuple[Floats, Floats]:
        """Points between 0 and 1 and their weights, enough for the most features that a path can have."""
        points, weights = np.polynomial.legendre.leggauss(min(self._depth, len(self.model.features)) // 2 + 1)
        return (points + 1) / 2, weights / 2

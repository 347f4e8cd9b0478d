"""A tree or an ensemble as a sum: a base plus one term for each tree. Contributions divide that sum."""

from typing import NamedTuple

import numpy as np

from whytree.engine.explain._addends import Addends
from whytree.engine.kinds.table import views_of
from whytree.engine.model.arrays import Floats, Ints, Positions
from whytree.engine.model.models import Model


class Focus(NamedTuple):
    """For each row, the score of its answer: `scores` is `signs` times the model's score in `columns`.

    Where a row's answer is that of one tree alone, `only` names the tree.
    """

    columns: Positions
    signs: Floats
    bases: Floats
    scores: Floats
    only: Ints | None


class Additive:
    def __init__(self, model: Model) -> None:
        self.model, self.trees, self._ensemble = model, list(model.trees), views_of(model).ensemble
        if self._ensemble is None:
            self.scale = "value" if model.is_regression else "probability"
            self.addends = Addends(self.trees, [_levels(model)], [0])
            self._bases = self.addends.at_roots()[0]
            return
        model, self.scale = self._ensemble, self._ensemble.scale
        firsts = [model.first_column(place) for place in range(len(self.trees))]
        self.addends = Addends(self.trees, model.effects, firsts)
        if model.combine == "median":
            self._bases = self.addends.at_roots()[:, 0]
            return
        self._bases = np.array(model.base, dtype=np.float64)
        for first, at_root in zip(firsts, self.addends.at_roots(), strict=True):
            self._bases[first : first + len(at_root)] += at_root

    def focus(self, values: Floats, scores: Floats, outputs: Floats) -> Focus:
        model, rows = self.model, np.arange(len(outputs))
        columns = np.zeros_like(rows) if model.is_regression else model.decide(outputs)
        signs = np.ones(len(rows))
        if (ensemble := self._ensemble) and ensemble.combine == "median":
            only = ensemble.median_trees(ensemble.leaves(values)).astype(np.int32)
            return Focus(columns, signs, self._bases[only], outputs[:, 0], only)
        if self.scale == "log_odds":
            signs = 2.0 * columns - 1
            return Focus(np.zeros_like(rows), signs, signs * self._bases[0], signs * scores[:, 0], None)
        # A probability is quoted as the answer gives it, to the last digit.
        quoted = scores if self.scale == "score" else outputs
        cells = rows * quoted.shape[1] + columns  # NumPy lets go of the GIL for a pair of index arrays
        return Focus(columns, signs, self._bases[columns], quoted.ravel()[cells], None)


def _levels(model: Model) -> Floats:
    """What each leaf answers on average."""
    if model.formulas:
        return np.array([[formula.level] for formula in model.formulas])
    return model.trees[0].output

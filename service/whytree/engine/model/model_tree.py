"""A regression tree that answers with a linear formula in each leaf."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from whytree.engine.model.arrays import Flags, Floats, Ints, Positions
from whytree.engine.model.formulas import Formula
from whytree.engine.model.models import TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Tree
from whytree.problems import Invalid

# Weighted sums of squared errors must stay finite.
_LARGEST_ANSWER = 1e120


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelTree(TreeModel):
    """Every node has a formula, for pruning may make it a leaf. No row is split between branches."""

    formulas: tuple[Formula, ...] = field()

    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        outputs, leaves = super().predict(values)
        order = np.argsort(leaves, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(leaves[order])) + 1) if len(order) else ():
            outputs[rows, 0] = self._answers(leaves[rows[0]], values, rows)
        return outputs, leaves

    def consulted(self, values: Floats, row: int) -> set[int]:
        return super().consulted(values, row) | self.formulas[int(self.reach(values, row)[0][0])].features

    def used_features(self) -> set[int]:
        return super().used_features().union(*(self.formulas[leaf].features for leaf in self.tree.leaves))

    def cut(self, at: Flags) -> Self:
        kept = np.ones(self.tree.n_nodes, dtype=bool)
        for node, parent in enumerate(self.tree.parent[1:].tolist(), start=1):
            kept[node] = kept[parent] and not at[parent]
        return replace(super().cut(at), formulas=tuple(self.formulas[node] for node in np.flatnonzero(kept)))

    def node_errors(self, sample: Sample) -> Floats:
        """The weighted squared error of each node's formula on the rows that pass through it."""
        errors = np.zeros(self.tree.n_nodes)
        for node, rows in rows_by_node(self.tree, sample.values):
            misses = self._answers(node, sample.values, rows) - sample.targets[rows]
            errors[node] = np.sum(sample.weights[rows] * np.square(misses))
        return errors

    def _answers(self, node: int, values: Floats, rows: Positions) -> Floats:
        formula = self.formulas[node]
        answers = formula.apply(values, rows)
        if not (in_range := np.abs(answers) <= _LARGEST_ANSWER).all():
            row = rows[~in_range][:1]
            term = max(formula.terms, key=lambda term: abs(term.coefficient * term.read(values, row).item()))
            name = self.features[term.input.feature].name
            detail = (
                f"'{name}' is {term.read(values, row).item():g} in one row, which takes the formula beyond "
                f"±{_LARGEST_ANSWER:g}. Correct the value, or send it as missing."
            )
            raise Invalid("value_too_large", detail, field=name)
        return answers


def rows_by_node(tree: Tree, values: Floats) -> Iterator[tuple[int, Positions]]:
    """Each node, parents first, with the rows that pass through it."""
    # In the order of the rules, the leaves below any node are neighbours.
    places = np.argsort(tree.reading_order)
    reached = places[tree.router.predict(values)[1]]
    order = np.argsort(reached, kind="stable")
    starts = np.searchsorted(reached[order], places)
    counts = tree.sum_over_leaves(np.bincount(reached, minlength=tree.n_nodes)[places].astype(np.float64))
    for node, (start, count) in enumerate(zip(starts.tolist(), counts.tolist(), strict=True)):
        yield node, order[start : start + int(count)]

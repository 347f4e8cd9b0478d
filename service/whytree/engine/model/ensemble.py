"""Many trees and one answer.

A row's *scores* are `base` plus the *effect* of its leaf in each tree. `combine` says what an effect is:

    average        the leaf's output, over the number of trees
    vote           1 for the leaf's likeliest class, over the number of trees
    weighted_vote  the tree's weight for that class; with two classes, twice that for or against class 1
    sum            the leaf's output; tree t adds to column t modulo the number of scores
    median         no sum: the answer is the output of the tree at the weighted median
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from whytree.engine.memos import Lazy
from whytree.engine.model._forest import Forest
from whytree.engine.model._small_trees import MOST_NODES, SmallTrees
from whytree.engine.model.arrays import Floats, Ints, Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.models import Model, Size, TreeModel, with_each
from whytree.engine.model.tree import Tree
from whytree.engine.threads import in_threads

Combine = Literal["average", "vote", "weighted_vote", "sum", "median"]

VOTE_DECIMALS = 14
_ROWS_PER_BLOCK = 4096  # their cells stay in the cache from one tree to the next
_FEW_ROWS = 48  # are quicker to walk than a whole block of `SmallTrees` is to test


def effect_of(tree: Tree, combine: Combine, weight: float) -> Floats:
    """`[node, column]`. For `average` and `vote`, `weight` is the tree's share."""
    if combine in ("sum", "median"):
        return tree.output
    if combine == "average":
        return tree.output * weight
    votes, n_classes = DecisionRule().decide(tree.output), tree.output.shape[1]
    if combine == "weighted_vote" and n_classes == 2:
        return np.where(votes, 2 * weight, -2 * weight)[:, None]
    return np.where(votes[:, None] == np.arange(n_classes), weight, 0.0)


@dataclass(frozen=True, eq=False, kw_only=True)
class EnsembleModel(Model):
    kind = "ensemble"

    trees: tuple[Tree, ...] = field()
    impurity: str
    combine: Combine
    base: Floats
    tree_weights: Floats

    @property
    def scale(self) -> str:
        """What the scores are. `log_odds` are class 1's, and `score`s give probabilities by softmax."""
        if self.is_regression:
            return "value"
        if self.combine in ("average", "vote"):
            return "probability"
        return "log_odds" if len(self.class_keys) == 2 else "score"

    @Lazy
    def effects(self) -> list[Floats]:
        weights = self.tree_weights / (self.tree_weights.sum() if self.combine in ("average", "vote") else 1)
        return [
            effect_of(tree, self.combine, weight) for tree, weight in zip(self.trees, weights, strict=True)
        ]

    def first_column(self, tree: int) -> int:
        return tree % len(self.base) if self.combine == "sum" else 0

    def leaves(self, values: Floats) -> Ints:
        """`[row, tree]`, with each tree's together in memory."""
        return self._router(values.shape[1]).leaves(values)

    def median_trees(self, leaves: Ints) -> Positions:
        """For each row of `leaves`, the tree whose output is the weighted median."""
        order = np.argsort(self._leaf_values[leaves + self._first_nodes], axis=1, kind="stable")
        passed = np.cumsum(self.tree_weights[order], axis=1)
        trees: Positions = order[np.arange(len(order)), np.argmax(2 * passed >= passed[:, -1:], axis=1)]
        return trees

    def scores(self, values: Floats) -> Floats:
        n_rows = values.shape[1]
        scores = np.empty((n_rows, len(self.base)))
        scores[:] = self.base

        def fill(start: int) -> None:
            stop = min(start + _ROWS_PER_BLOCK, n_rows)
            if self.combine != "median":
                return self._router(stop - start).add_effects(values, scores, start, stop)
            leaves = self.leaves(np.ascontiguousarray(values[:, start:stop]))
            trees = self.median_trees(leaves)
            nodes = leaves[np.arange(len(trees)), trees] + self._first_nodes[trees]
            scores[start:stop, 0] = self._leaf_values[nodes]
            return None

        starts = range(0, n_rows, _ROWS_PER_BLOCK)
        list(in_threads(fill, starts) if len(starts) > 1 else map(fill, starts))
        return scores

    def outputs_of(self, scores: Floats) -> Floats:
        if self.scale == "value":
            return scores
        if self.scale == "log_odds":  # the softmax of 0 and the score; NumPy is slow along a short axis
            top = np.maximum(scores, 0)
            against, of_event = np.exp(-top), np.exp(scores - top)
            total = against + of_event
            return np.concatenate([against / total, of_event / total], axis=1)
        if self.scale != "probability":
            scores = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares: Floats = scores / scores.sum(axis=1, keepdims=True)
        # A hundred hundredths do not add up to exactly 1, nor thirty of them to 0.3.
        return shares.round(VOTE_DECIMALS) if self.combine == "vote" else shares

    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        return self.outputs_of(self.scores(values)), np.full(values.shape[1], -1, dtype=np.int32)

    def prober(self, values: Floats) -> Callable[[int, Floats], Floats]:
        """Walks only the trees that test the feature, or the work would be the features times the trees."""
        if self.combine == "median":
            return super().prober(values)
        values, testing = np.ascontiguousarray(values), [list[int]() for _ in self.features]
        for place, tree in enumerate(self.trees):
            for feature in tree.tested_features():
                testing[feature].append(place)
        scores = self.scores(values)

        def probe(feature: int, cells: Floats) -> Floats:
            own, rows = testing[feature], with_each(values, feature, cells)
            forest = Forest(
                [self.trees[at] for at in own],
                [self.effects[at] for at in own],
                list(map(self.first_column, own)),
            )
            before, after = (np.zeros((each.shape[1], len(self.base))) for each in (values, rows))
            forest.add_effects(values, before, 0, len(before))
            forest.add_effects(rows, after, 0, len(after))
            return self.outputs_of(np.repeat(scores - before, len(cells), axis=0) + after)

        return probe

    def raised_class(self, tree: int) -> str | None:
        """Of boosted classes, the one that a positive leaf of this tree makes more likely."""
        if self.combine != "sum" or self.is_regression:
            return None
        return self.class_keys[1 if self.scale == "log_odds" else self.first_column(tree)]

    def member(self, tree: int) -> TreeModel:
        """One tree as a model of its own, whose rules say what it votes for or adds."""
        common = self.common()
        common["decision_rule"] = DecisionRule()
        if self.combine == "sum":
            subject = self.target.name
            if (key := self.raised_class(tree)) is not None:
                subject = f"the {self.scale.replace('_', '-')} of {key}"
            common |= {"target": Column(f"change in {subject}", "numeric"), "priors": ()}
        return TreeModel(**common, tree=self.trees[tree], impurity=self.impurity)

    def consulted(self, values: Floats, row: int) -> set[int]:
        return self.used_features()

    def used_features(self) -> set[int]:
        return self._used_features

    def size(self) -> Size:
        n_leaves = sum(tree.n_leaves for tree in self.trees)
        return Size(
            trees=len(self.trees),
            nodes=sum(tree.n_nodes for tree in self.trees),
            leaves=n_leaves,
            depth=max(int(tree.depth[-1]) for tree in self.trees),
            rules=n_leaves,
        )

    @cached_property
    def _used_features(self) -> set[int]:
        return set().union(*(tree.tested_features() for tree in self.trees))

    def _router(self, n_rows: int) -> Forest | SmallTrees:
        return (n_rows > _FEW_ROWS and self._small_trees) or self._forest

    @Lazy
    def _forest(self) -> Forest:
        return Forest(self.trees, self.effects, self._first_columns)

    @Lazy
    def _small_trees(self) -> SmallTrees | None:
        are_small = all(tree.n_nodes <= MOST_NODES for tree in self.trees)
        return SmallTrees(self.trees, self.effects, self._first_columns) if are_small else None

    @property
    def _first_columns(self) -> list[int]:
        return list(map(self.first_column, range(len(self.trees))))

    @cached_property
    def _leaf_values(self) -> Floats:
        return np.concatenate([tree.output[:, 0] for tree in self.trees])

    @cached_property
    def _first_nodes(self) -> Positions:
        return np.cumsum([0, *(tree.n_nodes for tree in self.trees[:-1])], dtype=np.intp)

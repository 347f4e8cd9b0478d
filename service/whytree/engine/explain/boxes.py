"""A tree's leaves as boxes, one condition per feature, to test a value or a condition against all at once."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from whytree.engine.kinds.table import views_of
from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.codes import overlapping
from whytree.engine.model.conditions import Condition
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rules import TreeRules
from whytree.engine.model.tree import Test


def why_no_boxes(model: Model, *, has_bands: bool = False) -> str | None:
    """Bands make classes of a number."""
    if views_of(model).tree is None or model.formulas or (model.is_regression and not has_bands):
        return "it is worked out for classes only, by a single tree or a scorecard"
    return (
        "an oblique test weighs several features at once"
        if Test.OBLIQUE in model.trees[0].nodes["test"]
        else None
    )


class Side:
    """One feature's distinct conditions; leaf i has `conditions[of_leaf[i]]`.

    `low` and `high` are the ends of their spans, of which a condition with holes has several.
    """

    def __init__(self, conditions: list[Condition], of_leaf: Positions) -> None:
        self.conditions, self.of_leaf = conditions, of_leaf
        spans = [each.spans for each in conditions]
        self.low, self.high = np.array(list(chain(*spans))).T
        self._first_spans = np.cumsum([0, *map(len, spans[:-1])])
        self._or_missing = np.array([each.or_missing for each in conditions])

    @classmethod
    def of(cls, feature: int, by_leaf: Sequence[Condition | None]) -> "Side":
        free = Condition(feature, or_missing=True)
        places = {free: 0}
        of_leaf = [places.setdefault(each or free, len(places)) for each in by_leaf]
        return cls(list(places), np.array(of_leaf, dtype=np.intp))

    def within(self, limit: Condition) -> "Side":
        return Side([each.meet(limit) for each in self.conditions], self.of_leaf)

    def nearest_spans(self, distances: Floats) -> Positions:
        """For each condition, the one of its spans with the least of these distances."""
        if len(distances) == len(self.conditions):
            return self._first_spans
        owners = np.searchsorted(self._first_spans, np.arange(len(distances)), side="right")
        nearest: Positions = np.lexsort([distances, owners])[self._first_spans]
        return nearest

    def meeting(self, other: Condition) -> Flags:
        """The leaves whose condition some value meets together with `other`."""
        if other.categories is None:
            by_span = [np.maximum(self.low, low) < np.minimum(self.high, high) for low, high in other.spans]
            shared = np.logical_or.reduceat(np.any(by_span, axis=0), self._first_spans)
        else:
            overlaps = overlapping(other.categories)
            shared = np.array(
                [
                    bool(other.categories) if each.categories is None else overlaps(each.categories)
                    for each in self.conditions
                ]
            )
        met: Flags = (shared | (self._or_missing & other.or_missing))[self.of_leaf]
        return met

    def admitting(self, cell: float, *, is_category: bool) -> Flags:
        if cell != cell:
            admits = self._or_missing
        elif is_category:
            admits = np.array(
                [each.categories is None or cell in each.categories for each in self.conditions]
            )
        else:
            admits = np.logical_or.reduceat((self.low < cell) & (cell <= self.high), self._first_spans)
        return admits[self.of_leaf]


class Boxes:
    """Leaves that no row can reach are left out."""

    def __init__(self, model: TreeModel) -> None:
        self.model, self.book = model, TreeRules(model)
        regions = [
            (leaf, region)
            for leaf, region in self.book.regions()
            if all(each.or_missing or not each.admits_no_value for each in region.values())
        ]
        self.leaves = np.array([leaf for leaf, _ in regions], dtype=np.intp)
        self.labels = model.decide(model.tree.output[self.leaves])
        self.sides = {
            feature: Side.of(feature, [region.get(feature) for _, region in regions])
            for feature in sorted(model.used_features())
        }

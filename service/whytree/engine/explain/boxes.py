"""A tree's leaves as boxes, one condition per feature, to test a value or a condition against all at once."""

import numpy as np

from whytree.engine.kinds.table import views_of
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.codes import overlapping
from whytree.engine.model.conditions import Condition
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rules import TreeRules
from whytree.engine.model.tree import Test


def why_no_boxes(model: Model) -> str | None:
    if views_of(model).tree is None or model.is_regression:
        return "it is worked out for classes only, by a single tree or a scorecard"
    return (
        "an oblique test weighs several features at once"
        if Test.OBLIQUE in model.trees[0].nodes["test"]
        else None
    )


class Side:
    """One feature's distinct conditions; leaf i has `conditions[of_leaf[i]]`. The first admits anything."""

    def __init__(self, feature: int, by_leaf: list[Condition | None]) -> None:
        free = Condition(feature, or_missing=True)
        places = {free: 0}
        self.of_leaf = np.array(
            [places.setdefault(each or free, len(places)) for each in by_leaf], dtype=np.intp
        )
        self.conditions = list(places)
        self.low: Floats = np.array([each.low for each in places])
        self.high: Floats = np.array([each.high for each in places])
        self._or_missing = np.array([each.or_missing for each in places])

    def meeting(self, other: Condition) -> Flags:
        """The leaves whose condition some value meets together with `other`."""
        if other.categories is None:
            shared = np.maximum(self.low, other.low) < np.minimum(self.high, other.high)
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
            admits = (self.low < cell) & (cell <= self.high)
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
            feature: Side(feature, [region.get(feature) for _, region in regions])
            for feature in sorted(model.used_features())
        }

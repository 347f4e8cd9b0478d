"""Where two trees answer differently, found by intersecting their leaves.

Over the joint columns, a leaf is a box with one side for each column, and two leaves meet if all their
sides do. The first tree's leaves go down the second tree together, so only pairs that meet cost anything.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from math import inf, prod
from typing import NamedTuple

import numpy as np

from whytree.engine.explain.joint import NoRegions, Reader, joint_columns, restater
from whytree.engine.kinds.footprint import seconds_to_list
from whytree.engine.kinds.table import views_of
from whytree.engine.model.arrays import Flags, Positions
from whytree.engine.model.category_sets import CategorySet
from whytree.engine.model.codes import Codes, as_bits
from whytree.engine.model.columns import Column, Label, show_number, spell
from whytree.engine.model.conditions import Condition, Region, describe, holes_apart, named_set, narrow
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.rules import Document, TreeRules
from whytree.engine.model.tree import Test
from whytree.workload import US

_MOST_LEAVES = 20_000
_MOST_REGIONS = 10_000_000


class Regions(NamedTuple):
    """`total` also counts those that are not listed. `sets` are the long ones that the listed name."""

    listed: list[Document]
    total: int
    sets: dict[str, CategorySet]


def answer_key(label: Label) -> str:
    """Equal for the same answer, even where one version holds it as a number and the other as text."""
    return spell(show_number(label) if isinstance(label, float) else label)


def seconds_to_compare(models: Sequence[Model], n_regions: int) -> float:
    """The work of a `TreeDiff` that lists so many regions; none where there is no such diff."""
    try:
        trees = [_plain_tree(model, "") for model in models]
    except NoRegions:
        return 0
    n_leaves = [each.tree.n_leaves for each in trees]
    n_categories = max(len(column.categories) for each in trees for column in (each.target, *each.features))
    of_pairs = min(prod(n_leaves), _MOST_REGIONS) * 0.15 * US
    of_regions = min(n_regions, prod(n_leaves)) * (200 * US + n_categories * 0.15 * US)
    return sum(map(seconds_to_list, trees)) + of_pairs + of_regions


class _Side:
    """One tree over the joint columns."""

    def __init__(self, model: TreeModel, reader: Reader, joint: Sequence[Column]) -> None:
        self.tree, self.book = model.tree, TreeRules(model)
        self.answers = model.labels(model.tree.output)
        self.keys = list(map(answer_key, self.answers))
        self._restated = restater(model, reader, joint)
        self.boxes = {
            leaf: {each.feature: each for each in map(self._restated, region.values())}
            for leaf, region in self.book.regions()
        }

    def branch(self, node: int) -> Condition:
        return self._restated(self.book.branch(node))

    def meanings(self) -> dict[int, tuple[frozenset[Condition], str]]:
        return {leaf: (frozenset(box.values()), self.keys[leaf]) for leaf, box in self.boxes.items()}


class _Sides:
    """What each of a list of boxes admits in one column."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self._or_missing = np.array([each.or_missing for each in conditions])
        self._low = np.array([each.low for each in conditions])
        self._high = np.array([each.high for each in conditions])
        self._conditions = conditions
        self._has_holes = np.array([bool(each.holes) for each in conditions])
        self._bits = cache(_as_bits)
        self._categories = np.array([self._bits(each.categories) for each in conditions], dtype=object)

    def meeting(self, condition: Condition, among: Positions) -> Flags:
        if condition.categories is None:
            meets = np.maximum(self._low[among], condition.low) < np.minimum(
                self._high[among], condition.high
            )
            for place in np.flatnonzero(meets & (self._has_holes[among] | bool(condition.holes))).tolist():
                meets[place] = not self._conditions[among[place]].meet(condition).admits_no_value
        else:
            meets = (self._categories[among] & self._bits(condition.categories)).astype(bool)
        if condition.or_missing:
            meets[self._or_missing[among]] = True
        return np.asarray(meets, dtype=np.bool_)


def _as_bits(categories: Codes | None) -> int:
    return -1 if categories is None else as_bits(categories)


class TreeDiff:
    """Raises `NoRegions` unless both models are trees with ordinary tests and constant leaves."""

    def __init__(self, models: Sequence[Model], readers: Sequence[Reader]) -> None:
        trees = [_plain_tree(model, name) for model, name in zip(models, ("from", "to"), strict=True)]
        self._columns = joint_columns(trees)
        self._old, self._new = (_Side(*each, self._columns) for each in zip(trees, readers, strict=True))

    def rules(self) -> Document:
        """A rule is unchanged if it takes the same rows to the same answer, whatever its id and support."""
        old, new = self._old.meanings(), self._new.meanings()
        shared = set(old.values()) & set(new.values())
        return {
            "added": [self._new.book.rule(leaf) for leaf, meaning in new.items() if meaning not in shared],
            "removed": [self._old.book.rule(leaf) for leaf, meaning in old.items() if meaning not in shared],
            "unchanged": len(shared),
        }

    def regions(self, limit: int, rows: Counter[tuple[int, int]] | None = None) -> Regions:
        """By `rows` for each pair of leaves, and then by the support of the smaller leaf."""
        old, new = self._differing_pairs()
        sizes = np.minimum(self._old.tree.weight[old], self._new.tree.weight[new])
        counts = np.zeros(len(old), dtype=np.int64)
        if rows:
            width = self._new.tree.n_nodes
            pairs = old * width + new
            filled = np.flatnonzero(np.isin(pairs, [one * width + other for one, other in rows]))
            counts[filled] = [rows[divmod(pair, width)] for pair in pairs[filled].tolist()]
        listed, sets = [], dict[str, CategorySet]()
        for at in np.lexsort((-sizes, -counts))[:limit].tolist():
            conditions = self._shared(old.item(at), new.item(at))
            region = self._region(old.item(at), new.item(at), conditions)
            listed.append(region if rows is None else region | {"rows": counts.item(at)})
            sets |= {named.id: named for each in conditions if (named := named_set(each, self._columns))}
        return Regions(listed, len(old), sets)

    def _differing_pairs(self) -> tuple[Positions, Positions]:
        codes = np.unique(np.array(self._old.keys + self._new.keys, dtype=object), return_inverse=True)[1]
        old_codes, new_codes = np.split(codes, [self._old.tree.n_nodes])
        leaves, partners, total = [], [], 0
        for leaf, met in self._meetings():
            leaves.append(leaf)
            partners.append(met[old_codes[met] != new_codes[leaf]])
            if (total := total + len(partners[-1])) > _MOST_REGIONS:
                raise NoRegions(f"the trees differ in more than {_MOST_REGIONS:,} regions")
        return np.concatenate(partners), np.repeat(leaves, list(map(len, partners)))

    def _meetings(self) -> Iterator[tuple[int, Positions]]:
        """Each leaf of the new tree, with the leaves of the old one that share a possible row with it."""
        boxes, tree = self._old.boxes, self._new.tree
        leaves = np.array([leaf for leaf, box in boxes.items() if _has_room(box)], dtype=np.intp)

        @cache
        def sides(feature: int) -> _Sides:
            anything = Condition(feature, or_missing=True)
            return _Sides([boxes[leaf].get(feature, anything) for leaf in leaves.tolist()])

        waiting: list[tuple[int, Region, Positions]] = [(0, {}, np.arange(len(leaves)))]
        while waiting:
            node, box, among = waiting.pop()
            if tree.is_leaf[node]:
                yield node, leaves[among]
            for child in reversed(tree.children(node)):
                step = self._new.branch(child)
                inner = narrow(box.copy(), step)
                waiting.append((child, inner, among[sides(step.feature).meeting(inner[step.feature], among)]))

    def _shared(self, old: int, new: int) -> list[Condition]:
        box: Region = {}
        for condition in (*self._old.boxes[old].values(), *self._new.boxes[new].values()):
            narrow(box, condition)
        return holes_apart(filter(self._excludes_any, box.values()))

    def _region(self, old: int, new: int, conditions: list[Condition]) -> Document:
        return {
            "conditions": [describe(each, self._columns) for each in conditions],
            "from": self._old.answers[old],
            "to": self._new.answers[new],
            "from_rule": self._old.book.rule_id(old),
            "to_rule": self._new.book.rule_id(new),
        }

    def _excludes_any(self, condition: Condition) -> bool:
        if condition.categories is None:
            return not condition.or_missing or condition.spans != [(-inf, inf)]
        n_categories = len(self._columns[condition.feature].categories)
        return not condition.or_missing or len(condition.categories) < n_categories


def _has_room(box: dict[int, Condition]) -> bool:
    return all(each.or_missing or not each.admits_no_value for each in box.values())


def _plain_tree(given: Model, name: str) -> TreeModel:
    if (model := views_of(given).tree) is None:
        raise NoRegions(f"'{name}' is not a single tree")
    if model.formulas:
        raise NoRegions(f"'{name}' has formulas in its leaves")
    if (model.tree.nodes["test"] == Test.OBLIQUE).any():
        raise NoRegions(f"'{name}' has oblique tests")
    if model.tree.n_leaves > _MOST_LEAVES:
        raise NoRegions(f"'{name}' has more than {_MOST_LEAVES:,} leaves")
    return model

"""Conditions as the search handles them: a *cut* is a feature and a mask of the bins that it admits.

Bit 0 is the missing values. A rule is a tuple of cuts, one for each of its features, in order.
"""

from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.model.arrays import Flags, Ints
from whytree.engine.model.codes import codes_of
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import Condition

N_BINS = 64
GAPS = 1

# What there is to read in a rule beyond the least, in rules.
BOUND_LENGTH = 0.3
CATEGORY_LENGTH = 0.04
GAP_LENGTH = 0.02


class Cut(NamedTuple):
    feature: int
    mask: int


Rule = tuple[Cut, ...]


def bins_of(mask: int) -> Flags:
    return np.unpackbits(np.frombuffer(mask.to_bytes(8, "little"), np.uint8), bitorder="little").view(bool)


class Cuts:
    """What cuts mean on one table. `monotone` is as in `FitContext`."""

    def __init__(self, table: BinnedTable, features: Sequence[Column], monotone: Ints) -> None:
        self.table, self.features = table, features
        self.monotone: list[int] = monotone.tolist()
        self.is_nominal = [column.is_nominal for column in features]
        self.every = [self._every(feature) for feature in range(len(features))]
        self._typical = [1 << self._typical_bin(feature) for feature in range(len(features))]

    def _typical_bin(self, feature: int) -> int:
        """That of the median, or of the commonest category."""
        counts = np.bincount(self.table.by_feature[feature])
        return int(
            counts.argmax() if self.is_nominal[feature] else counts.cumsum().searchsorted(counts.sum() / 2)
        )

    def _every(self, feature: int) -> int:
        meaning, has_gaps = self.table.meanings[feature], self.features[feature].has_gaps
        bins = set(map(int, meaning)) if self.is_nominal[feature] else range(1, len(meaning) + 2)
        return sum(1 << each for each in bins) | has_gaps

    def rule(self, cuts: Iterable[Cut]) -> Rule:
        masks: dict[int, int] = {}
        for feature, mask in cuts:
            masks[feature] = masks.get(feature, self.every[feature]) & mask
        return tuple(Cut(*each) for each in sorted(masks.items()) if each[1] != self.every[each[0]])

    def negated(self, cut: Cut) -> Cut:
        """A range has no one cut for its opposite."""
        return Cut(cut.feature, self.every[cut.feature] & ~cut.mask)

    def ends(self, cut: Cut) -> tuple[int, int]:
        """Of an ordered feature: the first and the last bin admitted, each 0 where that end is open."""
        known = cut.mask & ~GAPS
        first, last = (known & -known).bit_length() - 1, known.bit_length() - 1
        return first * (first > 1), last * (0 < last < self.every[cut.feature].bit_length() - 1)

    def bounds(self, rule: Rule) -> list[Cut]:
        """Its cuts, with a range as two, so that each end can be moved or dropped."""
        found = []
        for cut in rule:
            first, last = (0, 0) if self.is_nominal[cut.feature] else self.ends(cut)
            if first and last:
                known = self.every[cut.feature] & ~GAPS
                found += [
                    cut._replace(mask=cut.mask | known & side) for side in (-(1 << first), (1 << last) - 1)
                ]
            else:
                found.append(cut)
        return found

    def sign(self, rule: Rule) -> int | None:
        """The sign that its points need for `monotone`; 0 for either, and None if neither will do."""
        signs = set()
        for cut in rule:
            if direction := self.monotone[cut.feature]:
                signs |= {direction * way for way, end in zip((1, -1), self.ends(cut), strict=True) if end}
        return None if len(signs) > 1 else sum(signs)

    def length(self, rule: Rule) -> float:
        length = BOUND_LENGTH * (len(self.bounds(rule)) - 1)
        for cut in rule:
            length += GAP_LENGTH * (len(rule) > 1 and cut.mask != GAPS and cut.mask & GAPS)
            if self.is_nominal[cut.feature]:
                condition = self.condition(cut)
                n_listed = len(condition.categories or ())
                if condition.or_missing:  # then the shorter side is named
                    n_listed = min(n_listed, len(self.features[cut.feature].categories) - n_listed)
                length += CATEGORY_LENGTH * max(n_listed - 1, 0)
        return length

    def holds(self, rule: Rule) -> Flags:
        flags = np.ones(self.table.n_rows, dtype=bool)
        for feature, mask in rule:
            flags &= bins_of(mask).take(self.table.by_feature[feature])
        return flags

    def condition(self, cut: Cut) -> Condition:
        """Where training saw no gap, a missing value is taken for a typical one, and meets any `not in`.

        Failing every rule would not be neutral: a rule that nearly all rows meet may have many points.
        """
        column, meaning = self.features[cut.feature], self.table.meanings[cut.feature]
        or_missing = bool(cut.mask & (GAPS if column.has_gaps else self._typical[cut.feature]))
        if not column.categories:
            if cut.mask == GAPS:
                return Condition(cut.feature, or_missing, low=inf)
            first, last = self.ends(cut)
            low, high = meaning.item(first - 2) if first else -inf, meaning.item(last - 1) if last else inf
            return Condition(cut.feature, or_missing, low, high)
        codes = np.arange(len(column.categories))
        bins = meaning.astype(np.intp) if column.is_nominal else np.searchsorted(meaning, codes) + 1
        chosen = codes_of(codes[bins_of(cut.mask)[bins]].tolist())
        is_negated = column.is_nominal and not column.has_gaps and 2 * len(chosen) > len(codes)
        return Condition(cut.feature, or_missing or is_negated, categories=chosen)

"""What a rule list is measured by: the rows that its rules cover, its mistakes, and its length in bits.

A list's description is its rules and then the rows that they get wrong. The shorter, the better.
With k classes and p features, the code spends these bits:

    a rule of m conditions, a range being two    log k, less log m! since their order says nothing
    a bound on a feature with v values           log p + 1 + log(v - 1)
    s of a feature's c categories                log p + log C(c, s), and 1 more if c > 2
    each further term of a sum                   log p + 8
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from math import factorial, log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.conditions import Condition, one_sided
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rule_list import Premise, rows_meeting
from whytree.engine.model.sample import Sample
from whytree.engine.prune._coverage import DecisionList
from whytree.engine.prune.mdl import BITS_PER_WEIGHT

# A set of rows, one bit each.
Rows = NDArray[np.uint64]

# Losses this close count as equal.
TIE = 1e-9

# Many rules cover nearly the same rows, so naming one exactly overstates the choice made. RIPPER halves too.
_RULE_SHARE = 0.5
# The cache of the rows that meet each condition. Neighbouring nodes share conditions, so most are hits.
_MOST_BYTES_KEPT = 64 << 20


class Rule(NamedTuple):
    """`node` is where in the tree it came from."""

    premise: Premise
    label: int
    node: int
    rows: Rows
    bits: float


def pack(flags: Flags) -> Rows:
    padded = np.append(flags, np.zeros(-len(flags) % 64, dtype=bool))
    return np.packbits(padded, bitorder="little").view("<u8")


class RuleScorer:
    def __init__(self, model: TreeModel, sample: Sample) -> None:
        self.sample = sample
        self.costs = _mistake_costs(model)
        self.labels = sample.labels % len(self.costs)
        self.everyone = pack(np.ones(sample.n_rows, dtype=bool))
        n_kept = _MOST_BYTES_KEPT // self.everyone.nbytes
        self.meeting = lru_cache(n_kept)(lambda each: pack(rows_meeting(each, sample.values)))
        self.subset_bits = cache(lambda feature: _subset_bits(len(sample.features[feature].categories)))
        self._n_values = cache(lambda feature: len(np.unique(sample.values[feature])))
        self._weight = float(sample.weights.sum())
        self._n_others = max(sample.n_classes - 1, 1)

    def row_costs(self) -> Floats:
        """What each row loses by a mistake, on average."""
        row_costs: Floats = self.sample.weights * self.costs.sum(axis=1)[self.labels] / self._n_others
        return row_costs

    def decision_list(self, default: int, rules: Iterable[Rule] = ()) -> DecisionList:
        listed = DecisionList(self.labels, self.sample.weights, self.costs, default)
        for place, rule in enumerate(rules):
            listed.insert(rule.rows, rule.label, place)
        return listed

    def loss(self, answers: Positions) -> float:
        return float((self.sample.weights * self.costs[self.labels, answers]).sum())

    def covered(self, conditions: Iterable[Condition]) -> Rows:
        rows = self.everyone
        for condition in conditions:
            rows = rows & self.meeting(condition)
        return rows

    def rule(self, premise: Premise, label: int, node: int) -> Rule:
        """The order of its conditions does not matter, so the bits to name an order are subtracted."""
        parts = list(one_sided(premise))
        bits = log2(self.sample.n_classes) + sum(map(self._bits, parts)) - log2(factorial(len(parts)))
        return Rule(premise, label, node, self.covered(parts), max(bits, 1))

    def _bits(self, part: Condition) -> float:
        naming = len(part.features) * (log2(len(self.sample.features)) + BITS_PER_WEIGHT) - BITS_PER_WEIGHT
        if part.categories is not None and not self.sample.features[part.feature].is_ordinal:
            return naming + float(self.subset_bits(part.feature)[len(part.categories)])
        n_values = self.sample.n_rows if part.terms else self._n_values(part.feature)
        return naming + 1 + (1 + len(part.holes)) * log2(max(n_values - 1, 1))

    def price(self, loss: float) -> float:
        """The loss that one bit of a rule must save, in a list that leaves about `loss`.

        The rarer mistakes are, the more bits each takes to point out, and the cheaper rules become.
        """
        rate = self._rate(loss)
        return _RULE_SHARE / max(log2((1 - rate) * self._n_others / rate), 1e-9)

    def length(self, rules: Iterable[Rule], loss: float) -> float:
        """The bits of the whole description. `price` is its slope in the rules over that in the loss."""
        rate = self._rate(loss)
        per_row = -rate * log2(rate / self._n_others) - (1 - rate) * log2(1 - rate)
        return _RULE_SHARE * sum(rule.bits for rule in rules) + (self._weight + 2) * per_row

    def _rate(self, loss: float) -> float:
        guessing = self._n_others / (self._n_others + 1)
        return min((loss + 1) / (self._weight + 2), guessing)


def _mistake_costs(model: TreeModel) -> Floats:
    """`[actual, predicted]`, beyond the best answer's cost and scaled so that a mistake averages 1.

    A last row is for a class that training never saw, which no answer gets right.
    """
    costs, n_classes = model.decision_rule.weighted_costs, len(model.priors)
    if costs is None:
        return model.decision_rule.cost_table(n_classes)
    costs = costs - costs.min(axis=1, keepdims=True)
    mean = float((costs.sum(axis=1) * model.priors).sum()) / max(n_classes - 1, 1)
    return np.vstack([costs / (mean or 1), np.ones(n_classes)])


def _subset_bits(n_categories: int) -> Floats:
    """By its size, the bits of a subset: which categories, and whether they are the ones in or out."""
    sizes = np.arange(1, n_categories + 1)
    bits: Floats = np.append(0, np.cumsum(np.log2((n_categories + 1 - sizes) / sizes))) + (n_categories > 2)
    return bits

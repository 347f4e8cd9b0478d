"""What is to be done about a model's answer: the first policy rule that holds decides, or else a band.

A row's *place* is the position of what decided among the rules, and after them the bands. Without bands,
each class is one. The policy's `columns` are the model's features and then those that only it tests. Each
that has categories ends with one more, which stands for all that are not listed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from whytree.engine.model._choice import add_bands
from whytree.engine.model._matching import Matcher
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.rule_list import Premise, matcher_for
from whytree.engine.model.rules import Document
from whytree.engine.model.scorecard import MOST_TOTAL, Scorecard

Measure = Literal["probability", "score", "prediction"]


class PolicyRule(NamedTuple):
    """`reason` is its reason code. A gap in one of the columns in `needs` keeps the rule from holding."""

    name: str
    action: str
    conditions: Premise
    reason: Document
    needs: tuple[int, ...] = ()


class Band(NamedTuple):
    """From the edge of the band before it, up to but not including `below`."""

    action: str
    below: float = inf
    reason: Document | None = None


@dataclass(frozen=True, eq=False)
class Policy:
    """`on` is what the bands measure, and None where there are none."""

    model: Model
    columns: tuple[Column, ...]
    rules: tuple[PolicyRule, ...] = ()
    bands: tuple[Band, ...] = ()
    on: Measure | None = None

    @cached_property
    def tested(self) -> list[int]:
        return sorted({place for rule in self.rules for each in rule.conditions for place in each.features})

    @cached_property
    def band_actions(self) -> list[str]:
        return [band.action for band in self.bands] or self.model.class_keys

    @cached_property
    def outcomes(self) -> list[Document]:
        """By place, an answer's `action`."""
        by_rule = ({"name": rule.action, "by": "rule", "rule": rule.name} for rule in self.rules)
        return [*by_rule, *({"name": action, "by": "band"} for action in self.band_actions)]

    @cached_property
    def actions(self) -> list[str]:
        """Each once, those of the bands first."""
        return list(dict.fromkeys([*self.band_actions, *(rule.action for rule in self.rules)]))

    def decide(self, cells: Floats, outputs: Floats, scores: Floats) -> Ints:
        """Each row's place. `scores` are a card's totals, and mean nothing for other models."""
        places = self._matcher.first_matches(cells, self._lengths)
        add_bands(places, len(self.rules), self.measures(outputs, scores), self._edges)
        return places

    def bands_of(self, outputs: Floats, scores: Floats) -> Ints:
        """Each row's band, whatever the rules say."""
        bands = np.zeros(len(outputs), dtype=np.int32)
        add_bands(bands, 0, self.measures(outputs, scores), self._edges)
        return bands

    def measures(self, outputs: Floats, scores: Floats) -> Floats:
        if self.on is None:
            return self.model.decide(outputs).astype(np.float64)
        is_total = self.on == "score" and not self.model.is_regression
        return scores if is_total else outputs[:, self._measured_column]

    @cached_property
    def _measured_column(self) -> int:
        return 0 if self.model.is_regression else self.model.positive_class

    @cached_property
    def _edges(self) -> Floats:
        if not self.bands:
            return np.arange(1.0, len(self.model.class_keys))
        return np.array([band.below for band in self.bands[:-1]], dtype=np.float64)

    @cached_property
    def _matcher(self) -> Matcher:
        return matcher_for([each for rule in self.rules for each in rule.conditions])

    @cached_property
    def _lengths(self) -> Ints:
        return np.array([*(len(rule.conditions) for rule in self.rules), 0], dtype=np.int32)


def runs(outcome_at: Callable[[int], int], first: int, last: int) -> list[tuple[int, int]]:
    """Where each outcome begins, and which it is, for a function that never returns to an earlier one."""
    found = [(first, outcome_at(first))]
    while found[-1][1] != outcome_at(last):
        (same, outcome), other = found[-1], last
        while other - same > 1:
            middle = (same + other) // 2
            same, other = (middle, other) if outcome_at(middle) == outcome else (same, middle)
        found.append((other, outcome_at(other)))
    return found


def band_runs(card: Scorecard, policy: Policy) -> list[tuple[int, int]]:
    """The `runs` of the bands over a card's totals."""

    def band_at(total: int) -> int:
        totals = np.array([total], dtype=np.float64)
        return policy.bands_of(card.outputs_of(totals), totals).item()

    return runs(band_at, -MOST_TOTAL, MOST_TOTAL)

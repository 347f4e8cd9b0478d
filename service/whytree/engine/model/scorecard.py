"""A base, plus whole-number points for each rule that holds."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from whytree.engine.model._odds import probabilities
from whytree.engine.model.arrays import Flags, Floats, Ints
from whytree.engine.model.columns import show_number
from whytree.engine.model.conditions import Condition
from whytree.engine.model.rule_list import ListModel, matcher_for
from whytree.engine.model.sample import Sample

MOST_RULES = 200
MOST_CONDITIONS = 4
# Up to here, floats add the base and all the points without rounding.
MOST_POINTS = 10**13
MOST_TOTAL = (MOST_RULES + 1) * MOST_POINTS

_Totals = TypeVar("_Totals", float, Floats)


class Scale(NamedTuple):
    even_odds: float
    points_to_double_odds: float

    @classmethod
    def of(cls, named: Mapping[str, float]) -> "Scale":
        return cls(*(show_number(named[name]) for name in cls._fields))


class Threshold(NamedTuple):
    """The answer is the event from `score` on: upward where `sign` is 1, and downward where it is -1."""

    score: int
    sign: int

    @property
    def op(self) -> str:
        return ">=" if self.sign > 0 else "<="


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorecard(ListModel):
    """A row's *total* is `base` plus the `points` of the rules that hold, in units of 10^`exponent`.

    With two classes the exponent is 0, and `scale` turns the score into the probability of the positive
    class. In regression the score is the prediction. `stats` are as `tally` gives them for the training
    rows, whose totals lay within `total_range`. `shares` has the share of them that meet each condition.
    """

    kind = "scorecard"

    points: tuple[int, ...]
    base: int
    exponent: int = 0
    scale: Scale | None = None
    total_range: tuple[int, int]
    stats: Floats
    shares: Mapping[Condition, float]

    @cached_property
    def _points(self) -> Floats:
        return np.array(self.points, dtype=np.float64)

    @cached_property
    def positive_class(self) -> int:
        return super().positive_class

    def matches(self, values: Floats) -> Flags:
        """`[row, rule]`."""
        return self._matcher.all_matches(values, self._lengths)

    def scores(self, values: Floats) -> Floats:
        """Each row's total."""
        return self._matcher.totals(values, self._lengths, self._points, self.base)

    def outputs_of(self, totals: Floats) -> Floats:
        if self.scale is None:
            return self.in_units(totals)[:, None]
        return probabilities(totals, *self.scale, self.positive_class)

    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        return self.outputs_of(self.scores(values)), np.full(values.shape[1], -1, dtype=np.int32)

    def consulted(self, values: Floats, row: int) -> set[int]:
        return self._consulted(np.ascontiguousarray(values[:, row : row + 1]), len(self.premises))

    def in_units(self, totals: _Totals) -> _Totals:
        """Dividing gives the float nearest to the decimal, which multiplying by 0.01 may not."""
        power = float(10 ** abs(self.exponent))
        return totals / power if self.exponent < 0 else totals * power

    def shown(self, total: float) -> int | float:
        return show_number(self.in_units(total))

    def class_at(self, total: int) -> int:
        return int(self.decide(self.outputs_of(np.array([total], dtype=np.float64)))[0])

    @cached_property
    def sign(self) -> int:
        """1 where a higher score is a higher risk or value, and -1 on the lenders' scale."""
        return -1 if self.scale and self.scale.points_to_double_odds < 0 else 1

    @cached_property
    def threshold(self) -> Threshold | None:
        """Found by asking the model, so costs and a cutoff are in it. None if all scores get one answer."""
        if self.is_regression:
            return None
        totals = range(-MOST_TOTAL, MOST_TOTAL + 1)[:: self.sign]
        first = bisect_left(totals, True, key=lambda total: self.class_at(total) == self.positive_class)
        return Threshold(totals[first], self.sign) if 0 < first < len(totals) else None

    def directions(self, totals: Floats, outputs: Floats) -> list[int]:
        """For each row, the sign of the points that push toward its answer."""
        if self.is_regression:
            return [1 if total >= self.base else -1 for total in totals.tolist()]
        return list(map(self.direction_of, self.decide(outputs).tolist()))

    def direction_of(self, label: int) -> int:
        return self.sign if label == self.positive_class else -self.sign

    def strongest_first(self, direction: int) -> list[int]:
        """The rules whose points have this sign. Of two that are equal, the earlier one leads."""
        rules = [rule for rule, points in enumerate(self.points) if points * direction > 0]
        return sorted(rules, key=lambda rule: -abs(self.points[rule]))

    def tally(self, sample: Sample) -> Floats:
        """For each rule's rows, and last for all: the weight of each class, or the weight and the mean."""
        stats, labels = [], sample.labels + 1 if sample.n_classes else None  # -1 is a class new to the model
        for premise in (*self.premises, ()):
            holds = matcher_for(premise).all_matches(sample.values, np.array([len(premise)], dtype=np.int32))
            weights = sample.weights * holds[:, 0]
            if labels is None:
                stats.append([weights.sum(), (weights * sample.targets).sum() / (weights.sum() or 1)])
            else:
                stats.append(np.bincount(labels, weights, 3)[1:3].tolist())
        return np.array(stats)

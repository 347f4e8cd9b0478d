"""Between a fit, in log-odds or standard deviations, and a card with whole-number points in reading order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import ceil, floor, log, log10, sqrt
from typing import NamedTuple

import numpy as np

from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.conditions import Condition
from whytree.engine.model.rule_list import Premise, rows_meeting
from whytree.engine.model.sample import Sample
from whytree.engine.model.scorecard import MOST_POINTS, Scorecard
from whytree.engine.points.fitting import Fit, Objective, rounded

_LEAST_POINTS_PER_SPREAD = 30
_ROOM = 1000  # between the largest target and the most points


class Measure(NamedTuple):
    """A card's total t is `origin` + t * `unit` in a fit. A target y is (y - `mean`) / `spread` there.

    With two classes a fit has the log-odds of class 1.
    """

    unit: float
    origin: float
    exponent: int = 0
    mean: float = 0
    spread: float = 1
    is_squared: bool = True

    @classmethod
    def of(cls, card: Scorecard, sample: Sample, exponent: int | None = None) -> "Measure":
        if card.scale is not None:
            unit = log(2) / card.scale.points_to_double_odds * (1 if card.positive_class else -1)
            return cls(unit, -unit * card.scale.even_odds, is_squared=False)
        mean = float(np.average(sample.targets, weights=sample.weights))
        largest = max(float(abs(sample.targets).max()), 1e-100)
        spread = sqrt(np.average((sample.targets - mean) ** 2, weights=sample.weights))
        if exponent is None:
            finest = ceil(log10(largest * _ROOM / MOST_POINTS))
            is_varied = np.ptp(sample.targets) > 0 and spread > 0
            exponent = max(floor(log10(spread / _LEAST_POINTS_PER_SPREAD)), finest) if is_varied else finest
        spread = max(spread, 10.0**exponent)
        return cls(10.0**exponent / spread, -mean / spread, exponent, mean, spread)

    def objective(self, targets: Floats, weights: Floats) -> Objective:
        """`targets` are values, or probabilities of class 1."""
        return Objective((targets - self.mean) / self.spread, weights, self.is_squared)

    def points(self, card: Scorecard) -> Floats:
        """The card's base and points, as a fit has them."""
        return np.array([self.origin + card.base * self.unit, *(each * self.unit for each in card.points)])


def with_points(
    card: Scorecard, premises: Sequence[Premise], measure: Measure, fit: Fit, signs: Ints
) -> Scorecard:
    """A rule that rounds to 0 is left out. `signs` are those that the fit's points must keep, or 0."""
    whole = rounded(fit, measure.unit, measure.origin, signs if measure.unit > 0 else -signs)
    base, *points = map(int, whole.clip(-MOST_POINTS, MOST_POINTS))
    kept = [rule for rule, each in enumerate(points) if each]
    return replace(
        card,
        premises=tuple(premises[rule] for rule in kept),
        points=tuple(points[rule] for rule in kept),
        base=base,
        exponent=measure.exponent,
    )


def counted(card: Scorecard, training: Sample) -> Scorecard:
    totals = card.scores(training.values)
    shares = {
        each: float(np.average(rows_meeting(each, training.values), weights=training.weights))
        for each in set(chain(*card.premises))
    }
    return replace(
        card, stats=card.tally(training), shares=shares, total_range=(int(totals.min()), int(totals.max()))
    )


def in_reading_order(card: Scorecard, credit: Floats) -> Scorecard:
    """A rule stands under the feature that narrows it most. Features go by `credit`, and rules by length."""
    ranks = np.argsort(np.argsort(-credit, kind="stable")).tolist()

    def place(condition: Condition) -> tuple[float, ...]:
        return ranks[condition.feature], condition.low, condition.high, *sorted(condition.categories or ())

    premises = [tuple(sorted(premise, key=card.shares.__getitem__)) for premise in card.premises]
    keys = [(ranks[premise[0].feature], len(premise), list(map(place, premise))) for premise in premises]
    order = sorted(range(len(premises)), key=keys.__getitem__)
    return replace(
        card,
        premises=tuple(premises[rule] for rule in order),
        points=tuple(card.points[rule] for rule in order),
        stats=card.stats[[*order, -1]],
    )

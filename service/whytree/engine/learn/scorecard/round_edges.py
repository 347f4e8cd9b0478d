"""Bins whose edges are round numbers and dates, so that every threshold of a card is one."""

from decimal import ROUND_FLOOR, Decimal
from math import inf, nextafter
from sys import float_info

import numpy as np

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import DAY, HOUR, MINUTE, SECOND, Column

_DATE_UNITS = ("Y", "M", "D", "h", "m", "s", "ms")
_TIME_UNITS = (DAY, 6 * HOUR, HOUR, 30 * MINUTE, 15 * MINUTE, 5 * MINUTE, MINUTE, 15 * SECOND, SECOND, 100, 1)


class RoundBins(BinnedTable):
    def _find_edges(self, feature: int, known: Floats, most: int) -> Floats:
        column, (values, counts) = self._sample.features[feature], np.unique(known, return_counts=True)
        bounds = np.arange(len(values))
        if len(values) > most + 1:
            # A value that fills many bins counts as one bin's worth. The tails, where a rare risk often lies,
            # get narrower bins than the middle.
            filled = np.cumsum(np.minimum(counts, max(len(known) // most, 1)))
            shares = np.linspace(0, 1, most + 1)
            shares = 0.25 * shares + 0.75 * shares**2 * (3 - 2 * shares)
            bounds = np.unique(np.searchsorted(filled, shares * filled[-1]).clip(max=len(values) - 1))
        spans = zip(values[bounds[:-1]].tolist(), values[bounds[1:]].tolist(), strict=True)
        return np.array([roundest(column, low, high)[0] for low, high in spans])


def coarseness(column: Column, threshold: float) -> int:
    """Higher is rounder."""
    following = threshold + 1 if column.is_temporal else nextafter(threshold, inf)
    return roundest(column, threshold, following)[1]


def roundest(column: Column, low: float, high: float) -> tuple[float, int]:
    """The roundest threshold from `low` up to but not `high`, and its coarseness."""
    if column.type == "date":
        return _roundest_date(int(low), int(high), DAY if column.step == DAY else 0)
    if column.type == "time":
        return _roundest_time(int(low), int(high))
    if low <= 0 < high:
        return 0.0, 1000
    least, limit = Decimal(repr(low)), Decimal(repr(min(high, float_info.max)))
    middle, power = (least + limit) / 2, max(abs(least), abs(limit)).adjusted()
    # Multiples of 10, then of 5, then of 1, and so on down. `low` itself ends the search.
    for rank in range(2 * power + 1, 2 * power - 40, -1):
        step = Decimal(5 if rank % 2 else 1).scaleb(rank // 2)
        below = (middle / step).to_integral_value(ROUND_FLOOR) * step
        for threshold in sorted((below, below + step), key=lambda each: abs(each - middle)):
            if low <= float(threshold) < high:
                return float(threshold), rank
    return low, -1000


def _roundest_date(low: int, high: int, lead: int) -> tuple[float, int]:
    """The turn of a year, a month and so on. With whole days, `lead` makes it the day before."""
    for fineness, unit in enumerate(_DATE_UNITS):
        turn = np.datetime64(high - 1 + lead, "ms").astype(f"datetime64[{unit}]").astype("datetime64[ms]")
        if (threshold := int(turn.astype(np.int64)) - lead) >= low:
            return float(threshold), -fineness
    return float(low), -len(_DATE_UNITS)


def _roundest_time(low: int, high: int) -> tuple[float, int]:
    turns = ((high - 1) // unit * unit for unit in _TIME_UNITS)
    fitting = ((float(turn), -fineness) for fineness, turn in enumerate(turns) if turn >= low)
    return next(fitting, (float(low), -len(_TIME_UNITS)))

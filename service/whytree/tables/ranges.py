"""Values that do not fit the range that training saw."""

from collections.abc import Collection, Iterator, Sequence
from math import inf

import numpy as np

from whytree.engine.model._cells import count_outside
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.columns import Column
from whytree.problems import Notice, notice

# How many standard deviations beyond the lowest or highest training value count as far.
_FAR = 3


class TrainingRanges:
    """Built once for a model's features, of which only the `used` ones can change an answer."""

    def __init__(self, features: Sequence[Column], used: Collection[int]) -> None:
        self._features = features
        self._lows, self._highs = np.full(len(features), -inf), np.full(len(features), inf)
        for place in used:
            if (column := features[place]).is_ordered and column.spread:
                self._lows[place] = column.low - _FAR * column.spread
                self._highs[place] = column.high + _FAR * column.spread

    def count_far(self, values: Floats) -> int:
        return count_outside(values, self._lows, self._highs)

    def warnings(self, values: Floats) -> Iterator[tuple[int, Notice]]:
        """A warning, with its row, for each of `values[feature, row]` that lies far outside."""
        if not self.count_far(values):
            return
        is_far = (values < self._lows[:, None]) | (values > self._highs[:, None])
        for place in np.flatnonzero(is_far.any(axis=1)).tolist():
            column = self._features[place]
            message = (
                f"'{column.name}' is far outside what training saw, {column.show(column.low)} to "
                f"{column.show(column.high)}. Check the value and its unit."
            )
            warning = notice("out_of_range", message, column.name)
            yield from ((row, warning) for row in np.flatnonzero(is_far[place]).tolist())


def lack_percent_sign(numbers: Floats, low: float, high: float) -> Flags:
    """Which bare numbers make sense only as percentages, where those run from `low` to `high` as fractions.

    From 5% to 25%, 7.5 does, and 0.075 and 0.6 are fractions. From 0.1% to 2%, 0.6 does too.
    """
    size, reach = np.abs(numbers), max(abs(low), abs(high))
    is_too_large = size > 2 * reach
    fits_as_percentage = (low <= numbers / 100) & (numbers / 100 <= high)
    lacking: Flags = np.where(size > 1, is_too_large | (reach <= 1), is_too_large & fits_as_percentage)
    return lacking


def is_flag(column: Column) -> bool:
    """Whether a numeric column held only 0 and 1, or may have, and so stands for no and yes."""
    may_be_whole = column.step == 1 or not column.has_range
    return column.type == "numeric" and may_be_whole and column.low >= 0 and column.high <= 1

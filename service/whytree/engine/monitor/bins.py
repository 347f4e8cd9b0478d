"""A column's values in a few bins, and how far the bins' shares have moved."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from whytree.engine.measure.significance import plain_p_value
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import as_text

# The population stability index from which lenders call a shift more than slight.
LEAST_PSI = 0.1
_N_BINS = 10
_LEAST_CATEGORY_SHARE = 0.02
# An empty bin counts as this share, or the index would be infinite.
_LEAST_SHARE = 1e-4


@dataclass(frozen=True)
class Bins:
    """Numbers fall between `edges`, each bin ending at one. Of categories, those in `edges` have a bin each.

    Then comes one for all other values, and last one for gaps. `shares` are the baseline's, by category.
    """

    column: Column
    edges: Floats
    shares: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, column: Column, cells: Floats, weights: Floats) -> Self:
        is_known = ~np.isnan(cells)
        distinct, places = np.unique(cells[is_known], return_inverse=True)
        shares = np.bincount(places, weights[is_known]) / (weights[is_known].sum() or 1)
        if column.categories:
            is_few = len(column.categories) <= _N_BINS
            by_code = np.bincount(distinct.astype(np.intp), shares, len(column.categories)).astype(np.float64)
            return cls(column, distinct if is_few else distinct[shares >= _LEAST_CATEGORY_SHARE], by_code)
        if len(distinct) <= _N_BINS:
            return cls(column, distinct[: max(len(distinct) - 1, 1)])
        ends = np.searchsorted(shares.cumsum(), np.arange(1, _N_BINS) / _N_BINS)
        # A value that fills a bin by itself would hide the rarer ones below it.
        below = ends[(shares[ends] >= 1 / _N_BINS) & (ends > 0)] - 1
        return cls(column, distinct[np.setdiff1d(np.union1d(ends, below), [len(distinct) - 1])])

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def count(self, cells: Floats, weights: Floats, is_unseen: Flags | None = None) -> Floats:
        places, other = np.searchsorted(self.edges, cells), len(self.edges)
        if self.column.categories:
            places[np.append(self.edges, np.nan)[places] != cells] = other
        places[np.isnan(cells)] = other + 1
        if is_unseen is not None:
            places[is_unseen] = other
        return np.bincount(places, weights, self.size).astype(np.float64)

    def largest_move(self, before: Floats, now: Floats, noun: str) -> tuple[str, float, float]:
        """Which rows, as in "`noun` is above 5", and their shares before and now."""
        before, now = before / before.sum(), now / now.sum()
        moves = [("is missing", before[-1], now[-1])]
        if self.column.categories:
            names = [f"is {as_text(self.column.categories[int(code)])}" for code in self.edges]
            moves += zip([*names, "is a rare or new category"], before, now, strict=False)
        else:
            above = "after" if self.column.type == "date" else "above"
            for end, edge in enumerate(self.edges.tolist(), 1):
                shown = f"{edge:,.4g}" if abs(edge) < 1000 else f"{edge:,.0f}"
                text = self.column.show(edge) if self.column.is_temporal else shown
                moves.append((f"is {above} about {text}", before[end:-1].sum(), now[end:-1].sum()))
        text, old, new = max(
            moves, key=lambda move: round(abs(move[2] - move[1]), 9) + 1e-10 * (move[2] > move[1])
        )
        return f"{noun} {text}", float(old), float(new)


class Shift(NamedTuple):
    psi: float
    p_value: float

    @classmethod
    def between(cls, before: Floats, now: Floats) -> Self | None:
        """Both count rows by bin. None if either has no rows."""
        if not (before.any() and now.any()):
            return None
        old, new = (np.maximum(each / each.sum(), _LEAST_SHARE) for each in (before, now))
        return cls(float(((new - old) * np.log(new / old)).sum()), plain_p_value(np.array([before, now])))

    def is_alarming(self, chance: float) -> bool:
        """Too large to ignore, and less likely than `chance` to be luck."""
        return self.psi >= LEAST_PSI and self.p_value < chance

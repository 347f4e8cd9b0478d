"""What moves a row into each of a tree's leaves or a card's bands: for a feature, or a one-hot group."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from math import log10
from typing import NamedTuple

import numpy as np

from whytree.engine.explain.boxes import Side
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.columns import Column

_LEAST_MOVE = 1e-300
_PER_COLUMN = 1e-6  # so that of two changes to a group, the one that touches fewer columns is nearer


class Moves(NamedTuple):
    """For each leaf. `distance` is 0 where no change is needed, and infinite where none is possible."""

    is_needed: Flags
    distance: Floats
    proposed: Floats


class Change(ABC):
    features: list[int]

    @abstractmethod
    def options(self, cells: Floats, fixed: set[int]) -> list[tuple[float, dict[int, float]]]:
        """The distance and the new cells of each change that is possible, the nearest first."""

    @abstractmethod
    def moves(self, cells: Floats, leaves: Positions, fixed: set[int]) -> Moves: ...

    @abstractmethod
    def new_cells(self, cells: Floats, proposed: float) -> dict[int, float]:
        """By feature."""


def changes_for(features: Sequence[Column], sides: dict[int, Side]) -> list[Change]:
    groups = defaultdict(list)
    for place, feature in enumerate(features):
        groups[feature.one_hot_group].append(place)
    alone = [
        _OfFeature(place, sides[place], features[place]) for place in groups.pop(0, ()) if place in sides
    ]
    return [
        *alone,
        *(_OfGroup(members, features, sides) for members in groups.values() if sides.keys() & members),
    ]


class _OfFeature(Change):
    def __init__(self, feature: int, side: Side, column: Column) -> None:
        self._feature, self._side, self._column = feature, side, column
        self._ends, self.features = _ends(side, column), [feature]

    def options(self, cells: Floats, fixed: set[int]) -> list[tuple[float, dict[int, float]]]:
        moves = self.moves(cells, np.arange(len(self._side.of_leaf)), fixed)
        is_possible = moves.is_needed & np.isfinite(moves.distance)
        found = zip(moves.distance[is_possible].tolist(), moves.proposed[is_possible].tolist(), strict=True)
        return [(max(distance, _LEAST_MOVE), self.new_cells(cells, cell)) for distance, cell in sorted(found)]

    def moves(self, cells: Floats, leaves: Positions, fixed: set[int]) -> Moves:
        column, cell = self._column, cells[self._feature]
        (lowest, highest), side = self._ends, self._side
        is_needed = ~side.admitting(cell, is_category=not column.is_ordered)[leaves]
        is_move = column.is_ordered and cell == cell
        start = cell if is_move else _on_grid(np.array(column.low / 2 + column.high / 2), column.step)
        proposed = np.minimum(np.maximum(start, lowest), highest)
        with np.errstate(over="ignore"):
            move = np.abs(proposed - cell) / (column.spread or 1) if is_move else 1.0
        is_possible = (lowest <= highest) & (self._feature not in fixed)
        distance = np.where(is_possible, np.minimum(move, 1e300), np.inf)
        spans = side.nearest_spans(distance)[side.of_leaf[leaves]]
        return Moves(is_needed, np.where(is_needed, distance[spans], 0), proposed[spans])

    def new_cells(self, cells: Floats, proposed: float) -> dict[int, float]:
        return {self._feature: proposed}


class _OfGroup(Change):
    """State k has the 1 in member k. Where training saw rows of all 0, that is one more state."""

    def __init__(self, members: list[int], features: Sequence[Column], sides: dict[int, Side]) -> None:
        self.features = members
        self._tested = [
            (place, sides[member], not features[member].is_ordered)
            for place, member in enumerate(members)
            if member in sides
        ]
        self._states = np.eye(len(members) + features[members[0]].one_hot_optional, len(members))

    def options(self, cells: Floats, fixed: set[int]) -> list[tuple[float, dict[int, float]]]:
        found = sorted((price, state) for state, price in enumerate(self._prices(cells, fixed).tolist()))
        return [
            (price, new) for price, state in found if price < np.inf and (new := self.new_cells(cells, state))
        ]

    def moves(self, cells: Floats, leaves: Positions, fixed: set[int]) -> Moves:
        distances = np.where(self._admits[:, leaves], self._prices(cells, fixed)[:, None], np.inf)
        is_needed = ~self._admitting(cells[self.features])[leaves]
        return Moves(is_needed, np.where(is_needed, distances.min(axis=0), 0), distances.argmin(axis=0) * 1.0)

    def new_cells(self, cells: Floats, proposed: float) -> dict[int, float]:
        state = zip(self.features, self._states[int(proposed)].tolist(), strict=True)
        return {member: cell for member, cell in state if cell != cells[member]}

    def _prices(self, cells: Floats, fixed: set[int]) -> Floats:
        differs = self._states != cells[self.features]
        touches_fixed = differs[:, [member in fixed for member in self.features]].any(axis=1)
        return np.where(touches_fixed, np.inf, 1 + _PER_COLUMN * differs.sum(axis=1))

    @Lazy
    def _admits(self) -> Flags:
        return np.array([self._admitting(state) for state in self._states])

    def _admitting(self, state: Floats) -> Flags:
        by_member = [
            side.admitting(state[place], is_category=is_category) for place, side, is_category in self._tested
        ]
        return np.asarray(np.all(by_member, axis=0))


def _ends(side: Side, column: Column) -> tuple[Floats, Floats]:
    """For each span, the lowest and highest value to propose. They cross where there is none."""
    if not column.is_ordered:
        first = np.array(
            [min(each.categories or (), default=np.inf) for each in side.conditions], dtype=float
        )
        return first, np.where(np.isinf(first), -np.inf, first)
    low, high = side.low.clip(None, column.high), side.high.clip(column.low, column.high)
    floor = np.maximum(low, column.low)
    lowest, highest = _on_grid(floor, column.step), _on_grid(high, column.step)
    above = np.maximum(_on_grid(lowest + column.step, column.step), np.nextafter(low, np.inf))
    lowest = np.where(lowest > low, lowest, above)
    highest = np.where(highest <= high, highest, _on_grid(highest - column.step, column.step))
    is_empty = (side.high < column.low) | (side.low >= side.high)
    return lowest, np.where(is_empty, -np.inf, np.minimum(highest, high))


def _on_grid(cells: Floats, step: float) -> Floats:
    """The nearest values with the precision that the column was recorded in."""
    if step == 0:
        return cells
    return (cells / step).round() * step if step >= 1 else cells.round(-round(log10(step)))

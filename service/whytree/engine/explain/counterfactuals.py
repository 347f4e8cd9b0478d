"""`counterfactuals`: the nearest changes that give another class.

Every leaf of that class is solved: a feature changes only if it fails the leaf's condition, and then to the
nearest value that meets it. So the search is exact. A number's move counts in standard deviations; a change
of category, or filling a gap, counts as one.
"""

from functools import cached_property
from math import log10

import numpy as np

from whytree.engine.explain.boxes import Side, why_no_boxes
from whytree.engine.explain.part import Batch, Part
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.rules import Document
from whytree.problems import notice

MOST_OFFERED = 5

_MOST_CELLS = 100_000_000
_MOST_ROWS = 5_000
_NONE = notice(
    "no_counterfactual",
    "No change within the range of the training rows, and outside 'fixed', gives that class.",
)
_SPLIT = notice(
    "counterfactuals_not_offered",
    "This row lacks a value that the tree tests, and the tree splits such rows across branches. "
    "Send the value, or train with 'missing': 'learned'.",
)


class Counterfactuals(Part):
    def obstacle(self) -> str | None:
        return why_no_boxes(self.model)

    def most_rows(self) -> int:
        return min(_MOST_ROWS, _MOST_CELLS // (self.model.size()["leaves"] * len(self.model.features)))

    def explain(self, batch: Batch) -> list[list[Document] | None]:
        boxes, (desired, fixed) = self.subject.boxes, batch.wish.positions(self.model)
        found: list[list[Document] | None] = []
        for row, label in enumerate(self.model.decide(batch.outputs).tolist()):
            cells = batch.values[:, row]
            if boxes.splits_rows and np.isnan(cells[list(boxes.sides)]).any():
                batch.warnings.append((row, _SPLIT))
                found.append(None)
                continue
            wanted = boxes.labels != label if desired is None else boxes.labels == desired
            found.append(self._nearest(cells, np.flatnonzero(wanted), fixed))
            if not found[-1]:
                batch.warnings.append((row, _NONE))
        return found

    def _nearest(self, cells: Floats, leaves: Positions, fixed: set[int]) -> list[Document]:
        """`leaves` are places among the boxes."""
        sides, features = self.subject.boxes.sides, self.model.features
        changed = np.zeros((len(leaves), len(sides)), dtype=bool)
        proposed, distance = np.zeros(changed.shape), np.zeros(len(leaves))
        for place, (feature, side) in enumerate(sides.items()):
            column, cell = features[feature], cells[feature]
            lowest, highest = (ends[side.of_leaf[leaves]] for ends in self._reach[feature])
            is_move = column.is_ordered and cell == cell
            changed[:, place] = ~side.admitting(cell, is_category=not column.is_ordered)[leaves]
            start = cell if is_move else _on_grid(np.array(column.low / 2 + column.high / 2), column.step)
            proposed[:, place] = np.minimum(np.maximum(start, lowest), highest)
            with np.errstate(over="ignore"):
                move = np.abs(proposed[:, place] - cell) / (column.spread or 1) if is_move else 1.0
            is_possible = (lowest <= highest) & (feature not in fixed)
            distance += np.where(changed[:, place], np.where(is_possible, np.minimum(move, 1e300), np.inf), 0)
        offers: dict[tuple[bytes, int], Document] = {}
        order = np.lexsort([distance, changed.sum(axis=1)])
        for at in order[np.isfinite(distance[order])].tolist():
            key = (changed[at].tobytes(), self.subject.boxes.labels.item(leaves[at]))
            if key not in offers:
                moves = zip(sides, proposed[at].tolist(), changed[at], strict=True)
                offers[key] = self._offer(
                    leaves[at], {feature: cell for feature, cell, moved in moves if moved}
                )
            if len(offers) == MOST_OFFERED or not changed[at].any():
                break
        return list(offers.values())

    def _offer(self, place: int, changes: dict[int, float]) -> Document:
        boxes, features = self.subject.boxes, self.model.features
        rule = boxes.book.rule(boxes.leaves.item(place))
        return {
            "changes": {
                features[feature].name: features[feature].show(cell) for feature, cell in changes.items()
            },
            "prediction": rule["prediction"],
            "rule": {key: rule[key] for key in ("id", "text", "support", "confidence")},
        }

    @cached_property
    def _reach(self) -> dict[int, tuple[Floats, Floats]]:
        sides = self.subject.boxes.sides
        return {feature: _ends(side, self.model.features[feature]) for feature, side in sides.items()}


def _ends(side: Side, column: Column) -> tuple[Floats, Floats]:
    """For each condition, the lowest and highest value to propose. They cross where there is none."""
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
    return lowest, np.where(side.high < column.low, -np.inf, np.minimum(highest, high))


def _on_grid(cells: Floats, step: float) -> Floats:
    """The nearest values with the precision that the column was recorded in."""
    if step == 0:
        return cells
    return (cells / step).round() * step if step >= 1 else cells.round(-round(log10(step)))

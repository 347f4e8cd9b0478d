"""`counterfactuals`: the nearest changes that give another class.

Every leaf of that class is solved: a feature changes only if it fails the leaf's condition, and then to the
nearest value that meets it. So the search is exact. A number's move counts in standard deviations; a change
of category or of a one-hot group, or filling a gap, counts as one.

Leaves are offered by their number of changes, and none that changes all that an earlier one does. So no
change can be left out either: the row would then be in such an earlier leaf.
"""

import numpy as np

from whytree.engine.explain.boxes import why_no_boxes
from whytree.engine.explain.changes import Change, changes_for
from whytree.engine.explain.part import Batch, Part
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document
from whytree.problems import notice
from whytree.workload import MS, NS, US

MOST_OFFERED = 5

NO_COUNTERFACTUAL = notice(
    "no_counterfactual",
    "No change within the range of the training rows, and outside 'fixed', gives that class.",
)
_SPLIT = notice(
    "counterfactuals_not_offered",
    "This row lacks a value that the tree tests, and the tree splits such rows across branches. "
    "Send the value, or train with 'missing': 'learned'.",
)


def shown_changes(model: Model, changes: dict[int, float]) -> Document:
    columns = model.features
    return {columns[feature].name: columns[feature].show(cell) for feature, cell in sorted(changes.items())}


class Counterfactuals(Part):
    def obstacle(self) -> str | None:
        return why_no_boxes(self.model)

    def seconds_a_row(self) -> float:
        tested = [self.model.features[place] for place in self.model.used_features()]
        of_leaf = sum(30 * NS if column.is_ordered else 90 * NS for column in tested)
        return max(1.5 * MS, len(tested) * 50 * US + self.model.size()["leaves"] * of_leaf)

    def explain(self, batch: Batch) -> list[list[Document] | None]:
        boxes, (desired, fixed) = self.subject.boxes, batch.goal.positions(self.model)
        found: list[list[Document] | None] = []
        for row, label in enumerate(self.model.decide(batch.outputs).tolist()):
            cells = batch.values[:, row]
            if boxes.model.tree.splits_rows and np.isnan(cells[list(boxes.sides)]).any():
                batch.warnings.append((row, _SPLIT))
                found.append(None)
                continue
            wanted = boxes.labels != label if desired is None else boxes.labels == desired
            found.append(self._nearest(cells, np.flatnonzero(wanted), fixed))
            if not found[-1]:
                batch.warnings.append((row, NO_COUNTERFACTUAL))
        return found

    def _nearest(self, cells: Floats, leaves: Positions, fixed: set[int]) -> list[Document]:
        """`leaves` are places among the boxes."""
        moves = [change.moves(cells, leaves, fixed) for change in self._changes]
        changed = np.array([each.is_needed for each in moves], dtype=bool).reshape(len(moves), len(leaves))
        distance = sum((each.distance for each in moves), np.zeros(len(leaves)))
        waiting = np.lexsort([distance, changed.sum(axis=0)])
        waiting, offers = waiting[np.isfinite(distance[waiting])], list[Document]()
        while len(waiting) and len(offers) < MOST_OFFERED:
            made, new_cells = np.flatnonzero(changed[:, at := waiting[0]]), dict[int, float]()
            for place in made.tolist():
                new_cells |= self._changes[place].new_cells(cells, moves[place].proposed.item(at))
            offers.append(self._offer(leaves[at], new_cells))
            waiting = waiting[~changed[made][:, waiting].all(axis=0)]
        return offers

    def _offer(self, place: int, changes: dict[int, float]) -> Document:
        boxes = self.subject.boxes
        rule = boxes.book.rule(boxes.leaves.item(place))
        return {
            "changes": shown_changes(self.model, changes),
            "prediction": rule["prediction"],
            "rule": {key: rule[key] for key in ("id", "text", "support", "confidence")},
        }

    @Lazy
    def _changes(self) -> list[Change]:
        return changes_for(self.model.features, self.subject.boxes.sides)

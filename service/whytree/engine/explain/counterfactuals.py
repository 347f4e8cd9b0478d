"""`counterfactuals`: the nearest changes that give another class, or another action.

Every leaf with that answer is solved: a feature changes only if it fails the leaf's condition, and then to
the nearest value that meets it. So the search is exact. A number's move counts in standard deviations; a
change of category or of a one-hot group, or filling a gap, counts as one.

Ways are offered by their number of changes, and none that changes all that an earlier one does. So no
change can be left out either: the row would then be in such an earlier leaf.
"""

from abc import abstractmethod

import numpy as np

from whytree.engine.explain.aims import CUT_SHORT, Aim, Aiming, Way, n_regions
from whytree.engine.explain.boxes import Side, why_no_boxes
from whytree.engine.explain.changes import Change, changes_for
from whytree.engine.explain.part import Batch, Part
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.rules import Document
from whytree.problems import notice
from whytree.workload import MS, NS, US

MOST_OFFERED = 5

_SPLIT = notice(
    "counterfactuals_not_offered",
    "This row lacks a value that the tree tests, and the tree splits such rows across branches. "
    "Send the value, or train with 'missing': 'learned'.",
)


class Offering(Part):
    """Chooses among the ways to a row's aims, which each kind of model finds by itself."""

    @abstractmethod
    def ways(self, cells: Floats, aim: Aim, aiming: Aiming) -> list[Way]: ...

    @abstractmethod
    def answer_to(self, values: Floats) -> Document:
        """For one changed row."""

    def explain(self, batch: Batch) -> list[list[Document] | None]:
        return [self.offers(batch, row) for row in range(len(batch.outputs))]

    def offers(self, batch: Batch, row: int) -> list[Document] | None:
        aiming, cells, columns = Aiming(self.subject, batch, row), batch.values[:, row], self.model.features
        taken, offers = list[Way](), list[Document]()
        ways = [way for aim in aiming.aims for way in self.ways(cells, aim, aiming)]
        for way in sorted(ways, key=lambda each: (len(each.variables), each.distance)):
            if len(taken) == MOST_OFFERED or any(each.variables <= way.variables for each in taken):
                continue
            if (of_policy := aiming.offered(way.changes)) is not None:
                values = cells[:, None].copy()
                values[list(way.changes), 0] = list(way.changes.values())
                shown = {columns[at].name: columns[at].show(cell) for at, cell in sorted(way.changes.items())}
                offers.append({"changes": shown, **self.answer_to(values), **of_policy})
                taken.append(way)
        if not (offers and aiming.is_whole):
            batch.warnings.append((row, aiming.why_none() if aiming.is_whole else CUT_SHORT))
        return offers


class Counterfactuals(Offering):
    def obstacle(self) -> str | None:
        return why_no_boxes(self.model, has_bands=self.subject.policy is not None)

    def seconds_a_row(self) -> float:
        tested = [self.model.features[place] for place in self.model.used_features()]
        of_leaf = sum(30 * NS if column.is_ordered else 90 * NS for column in tested)
        of_region = max(2.2 * MS, len(tested) * 50 * US + self.model.size()["leaves"] * of_leaf)
        return of_region * n_regions(self.subject.policy) + len(self.model.class_keys) * 2 * US

    def offers(self, batch: Batch, row: int) -> list[Document] | None:
        boxes = self.subject.boxes
        if boxes.model.tree.splits_rows and np.isnan(batch.values[list(boxes.sides), row]).any():
            batch.warnings.append((row, _SPLIT))
            return None
        return super().offers(batch, row)

    def ways(self, cells: Floats, aim: Aim, aiming: Aiming) -> list[Way]:
        leaves = np.flatnonzero(aim.outcomes[self._bands if aiming.by_band else self.subject.boxes.labels])
        changes = self._changes_within(aim) if aim.limits else self._changes
        moves = [change.moves(cells, leaves, aiming.fixed) for change in changes]
        changed = np.array([each.is_needed for each in moves], dtype=bool).reshape(len(moves), len(leaves))
        distance = sum((each.distance for each in moves), np.zeros(len(leaves)))
        waiting = np.lexsort([distance, changed.sum(axis=0)])
        waiting, ways = waiting[np.isfinite(distance[waiting])], list[Way]()
        while len(waiting) and len(ways) < MOST_OFFERED:
            made, new_cells = np.flatnonzero(changed[:, at := waiting[0]]).tolist(), dict[int, float]()
            for place in made:
                new_cells |= changes[place].new_cells(cells, moves[place].proposed.item(at))
            ways.append(Way(frozenset(changes[place].features[0] for place in made), distance[at], new_cells))
            waiting = waiting[~changed[made][:, waiting].all(axis=0)]
        return ways

    def answer_to(self, values: Floats) -> Document:
        rule = self.subject.boxes.book.rule(self.model.predict(values)[1].item())
        return {
            "prediction": rule["prediction"],
            "rule": {key: rule[key] for key in ("id", "text", "support", "confidence")},
        }

    def _changes_within(self, aim: Aim) -> list[Change]:
        boxes = self.subject.boxes
        limited = {
            feature: (boxes.sides.get(feature) or Side.of(feature, [None] * len(boxes.leaves))).within(limit)
            for feature, limit in aim.limits.items()
        }
        return changes_for(self.model.features, boxes.sides | limited)

    @Lazy
    def _changes(self) -> list[Change]:
        return changes_for(self.model.features, self.subject.boxes.sides)

    @Lazy
    def _bands(self) -> Ints:
        """Of the boxes."""
        boxes, policy = self.subject.boxes, self.subject.policy
        assert policy is not None
        outputs = boxes.model.tree.output[boxes.leaves]
        return policy.bands_of(outputs, outputs)

"""`counterfactuals` of a card. They are ranked as a tree's are: the fewest changes, and then the nearest."""

import numpy as np

from whytree.engine.explain.card.flipping import CUT_SHORT, MOST_STEPS, Flipping
from whytree.engine.explain.card.items import Leaders
from whytree.engine.explain.changes import Change, changes_for
from whytree.engine.explain.counterfactuals import MOST_OFFERED, NO_COUNTERFACTUAL, shown_changes
from whytree.engine.explain.part import Batch
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.rules import Document


class CardCounterfactuals(Flipping):
    def explain(self, batch: Batch) -> list[list[Document]]:
        (desired, fixed), found = batch.goal.positions(self.model), []
        for row, label in enumerate(self.model.decide(batch.outputs).tolist()):
            cells = batch.values[:, row]
            ways, is_whole = self._nearest(cells, 1 - label if desired is None else desired, fixed)
            found.append([self._offer(cells, changes) for changes in ways])
            if not (ways and is_whole):
                batch.warnings.append((row, NO_COUNTERFACTUAL if is_whole else CUT_SHORT))
        return found

    def _nearest(self, cells: Floats, label: int, fixed: set[int]) -> tuple[list[dict[int, float]], bool]:
        """The new cells of each way to the class, and whether the search ran to its end."""
        by_variable = [[(0.0, {}), *change.options(cells, fixed)] for change in self._changes]
        admits = [
            self._admitting(change, cells, [new_cells for _, new_cells in own])
            for change, own in zip(self._changes, by_variable, strict=True)
        ]
        options = [option for own in by_variable for option in own]
        reacher = self.reacher(label, admits, [distance for distance, _ in options], MOST_STEPS)
        ways, barred, n_changes = list[dict[int, float]](), np.empty((0, len(admits)), dtype=np.uint8), 0
        while len(ways) < MOST_OFFERED and n_changes <= len(admits) and reacher.steps_left >= 0:
            if (taken := reacher.nearest(n_changes, barred)) is None:
                n_changes += 1
                continue
            ways.append({feature: cell for option in taken for feature, cell in options[option][1].items()})
            if not n_changes:  # the row has the class already
                break
            barred = np.vstack([barred, np.array([bool(options[each][1]) for each in taken], dtype=np.uint8)])
        return ways, reacher.steps_left >= 0

    def _admitting(self, change: Change, cells: Floats, options: list[dict[int, float]]) -> Flags:
        by_feature = [
            self.bands[feature].admitting(np.array([each.get(feature, cells[feature]) for each in options]))
            for feature in change.features
            if feature in self.bands
        ]
        return np.asarray(np.all(by_feature, axis=0))

    def _offer(self, cells: Floats, changes: dict[int, float]) -> Document:
        """The changed row is scored as any other is."""
        card, values = self.subject.card, cells[:, None].copy()
        values[list(changes), 0] = list(changes.values())
        outputs = card.outputs_of(totals := card.scores(values))
        leader = self._leaders.of_row(card.matches(values)[0].tolist(), card.directions(totals, outputs)[0])
        return {
            "changes": shown_changes(card, changes),
            "prediction": card.labels(outputs)[0],
            "score": card.shown(totals.item()),
            "rule": self._leaders.routes[leader].rule,
        }

    @Lazy
    def _changes(self) -> list[Change]:
        sides = {feature: bands.side for feature, bands in self.bands.items()}
        changes = changes_for(self.model.features, sides)
        return sorted(changes, key=lambda change: min(map(list(sides).index, sides.keys() & change.features)))

    @Lazy
    def _leaders(self) -> Leaders:
        return Leaders(self.subject.card)

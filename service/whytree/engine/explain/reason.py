"""`reason`: the conditions of a row's rule that its class really needs.

Conditions force a class if, between them, they shut out every leaf of another class. From the deepest up,
each is dropped if that still holds without it.
"""

from functools import reduce

import numpy as np

from whytree.engine.explain.boxes import why_no_boxes
from whytree.engine.explain.part import Batch, Part
from whytree.engine.model.arrays import Flags
from whytree.engine.model.conditions import Condition, merged, one_sided
from whytree.engine.model.rules import Document
from whytree.problems import notice
from whytree.workload import MS, US

_SPLIT = notice(
    "reason_not_offered",
    "A missing value split this row across branches, so no one set of conditions forces its class. "
    "Send the value, or train with 'missing': 'learned'.",
)


class Reason(Part):
    def obstacle(self) -> str | None:
        return why_no_boxes(self.model)

    def seconds_a_row(self) -> float:
        return max(0.4 * MS, self.model.size()["nodes"] * 0.3 * US) + self.subject.effort.of_path

    def explain(self, batch: Batch) -> list[list[Document] | None]:
        book, leaves = self.subject.boxes.book, self.model.predict(batch.values)[1].tolist()
        needed = {leaf: self._needed(leaf) for leaf in set(leaves) if leaf >= 0}
        reasons: list[list[Document] | None] = []
        for row, leaf in enumerate(leaves):
            if leaf < 0:
                batch.warnings.append((row, _SPLIT))
                reasons.append(None)
            else:
                reasons.append(
                    [
                        book.describe(each) | {"observed": batch.observed(row, each.feature)}
                        for each in needed[leaf]
                    ]
                )
        return reasons

    def _needed(self, leaf: int) -> list[Condition]:
        boxes = self.subject.boxes
        rivals = boxes.labels != boxes.labels[boxes.leaves == leaf]
        kept = list(one_sided(merged(boxes.book.steps(leaf))))

        def shut_out(feature: int, conditions: list[Condition]) -> Flags:
            own = (each for each in conditions if each.feature == feature)
            together = reduce(Condition.meet, own, Condition(feature, or_missing=True))
            return np.asarray(~boxes.sides[feature].meeting(together)[rivals])

        barriers = {feature: shut_out(feature, kept) for feature in {each.feature for each in kept}}
        n_barriers = np.sum(list(barriers.values()), axis=0)
        for place in reversed(range(len(kept))):
            feature, rest = kept[place].feature, kept[:place] + kept[place + 1 :]
            left = shut_out(feature, rest)
            if (n_left := n_barriers - barriers[feature] + left).all():
                kept, barriers[feature], n_barriers = rest, left, n_left
        return merged(kept)

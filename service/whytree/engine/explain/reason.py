"""`reason`: the conditions of a row's rule that its class really needs.

Conditions force a class if, between them, they shut out every leaf of another class. From the deepest up,
each is dropped if that still holds without it.
"""

import numpy as np

from whytree.engine.explain.boxes import why_no_boxes
from whytree.engine.explain.part import Batch, Part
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
        shut_out = [~boxes.sides[each.feature].meeting(each)[rivals] for each in kept]
        n_barriers = np.sum(shut_out, axis=0)
        for place in reversed(range(len(kept))):
            if (n_barriers[shut_out[place]] > 1).all():
                n_barriers -= shut_out[place]
                del kept[place]
        return merged(kept)

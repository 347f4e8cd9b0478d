"""`reason` of a card: conditions that the row meets, under which no other values give the other class.

It starts from the row's band of each feature. Each bound in turn is dropped if the class is still forced.
"""

import numpy as np

from whytree.engine.explain.aims import CUT_SHORT
from whytree.engine.explain.card.flipping import MOST_STEPS, Flipping
from whytree.engine.explain.part import Batch
from whytree.engine.model.arrays import Floats
from whytree.engine.model.conditions import Condition, describe, merged, one_sided
from whytree.engine.model.rules import Document


class CardReason(Flipping):
    def explain(self, batch: Batch) -> list[list[Document]]:
        features, reasons = self.model.features, []
        for row, label in enumerate(self.model.decide(batch.outputs).tolist()):
            needed, is_whole = self._needed(batch.values[:, row], label)
            batch.warnings += [] if is_whole else [(row, CUT_SHORT)]
            reasons.append(
                [
                    describe(each, features) | {"observed": batch.observed(row, each.feature)}
                    for each in needed
                ]
            )
        return reasons

    def _needed(self, cells: Floats, label: int) -> tuple[list[Condition], bool]:
        """And whether every search ran to its end."""
        if not (stretches := self.totals_of(np.arange(2) != label)):
            return [], True
        own, sign = [], self.subject.card.direction_of(1 - label)
        for feature, bands in self.bands.items():
            flags = bands.side.admitting(
                cells[feature], is_category=not self.model.features[feature].is_ordered
            )
            own.append(bands.conditions[int(flags.argmax())])
        kept = list(one_sided(own))
        admits = {each.feature: self.bands[each.feature].within(each) for each in own}
        steps, is_whole, unbarred = (
            MOST_STEPS,
            True,
            np.empty((0, len(own)), dtype=np.uint8),
        )
        for place in reversed(range(len(kept))):
            feature, rest = kept[place].feature, kept[:place] + kept[place + 1 :]
            bound = next(
                (each for each in rest if each.feature == feature), Condition(feature, or_missing=True)
            )
            wider = admits | {feature: self.bands[feature].within(bound)}
            no_moves, allowed = (
                [0] * sum(map(len, wider.values())),
                steps // 3,
            )  # the rest is for later bounds
            reacher = self.reacher(*stretches[0], list(wider.values()), no_moves, allowed, sign=sign)
            is_needed = reacher.nearest(0, unbarred) is not None
            steps -= allowed - max(reacher.steps_left, 0)
            if not is_needed and reacher.steps_left < 0:
                is_whole = False
            elif not is_needed:
                kept, admits = rest, wider
        return merged(kept), is_whole

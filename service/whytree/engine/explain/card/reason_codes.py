"""`reason_codes` of a card: the features on which a row has more points against it than the average row.

Points alone would not do. A rule that holds for nearly everybody would be everybody's first reason, and the
lack of a rule that protects most people would be nobody's.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from whytree.engine.explain.part import Batch
from whytree.engine.explain.reason_codes import ROUNDING, Push, ReasonCodes
from whytree.engine.model.arrays import Flags
from whytree.engine.model.conditions import Condition
from whytree.engine.model.rule_list import rows_meeting


class CardReasonCodes(ReasonCodes):
    def pushes(self, batch: Batch) -> Iterator[list[Push]]:
        """A rule's conditions share its excess where it holds, and elsewhere those that the row fails do."""
        card, values = self.subject.card, batch.values
        supports = card.stats[:, 0] if card.is_regression else card.stats.sum(axis=1)
        excess = np.zeros((len(card.features), values.shape[1]))
        adverse: dict[int, list[tuple[Condition, Flags]]] = {}
        for premise, points, support in zip(card.premises, card.points, supports, strict=False):
            meets = np.array([rows_meeting(each, values) for each in premise])
            holds, against = meets.all(axis=0), card.sign * points
            decides = holds | ~meets
            share = against * (holds - support / (supports[-1] or 1)) / decides.sum(axis=0)
            for each, own in zip(premise, decides, strict=True):
                excess[each.feature] += own * share
                met = each if against > 0 else each.negated(len(card.features[each.feature].categories))
                adverse.setdefault(each.feature, []).append((met, own & (share > 0)))
        for row, earned in enumerate(excess.T):
            yield [
                Push(
                    at,
                    card.in_units(earned.item(at)),
                    (reduce(Condition.meet, (each for each, rows in adverse[at] if rows[row])),),
                )
                for at in np.flatnonzero(earned > ROUNDING * np.abs(earned).max(initial=0)).tolist()
            ]

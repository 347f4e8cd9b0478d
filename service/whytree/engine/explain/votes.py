"""`votes`: how many of an ensemble's trees choose each class."""

from functools import cached_property

import numpy as np

from whytree.engine.explain.part import Batch, Part
from whytree.engine.model.arrays import Ints

_MOST_COUNTS = 10_000_000


class Votes(Part):
    def obstacle(self) -> str | None:
        if (model := self.views.ensemble) and not model.is_regression and model.combine != "sum":
            return None
        return "only an ensemble whose trees each choose a class has votes"

    def is_default(self) -> bool:
        return self.views.ensemble is not None and self.views.ensemble.combine in ("vote", "weighted_vote")

    def most_rows(self) -> int:
        return _MOST_COUNTS // len(self.model.class_keys)

    def explain(self, batch: Batch) -> list[dict[str, int]]:
        keys = self.model.class_keys
        return [
            dict(zip(keys, row, strict=True))
            for _, leaves in batch.leaves()
            for row in self.subject.additive.addends.tally(leaves, self._ballots, len(keys)).tolist()
        ]

    @cached_property
    def _ballots(self) -> Ints:
        """The class that the rule of each leaf predicts."""
        members = map(self.subject.ensemble.member, range(len(self.model.trees)))
        return np.concatenate([each.decide(each.tree.output) for each in members], dtype=np.int32)

"""What each of an ensemble's trees says: `votes` counts their classes, and `paths` lists their rules."""

import numpy as np

from whytree.engine.explain.part import Batch, Part
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Ints
from whytree.engine.model.rules import Document
from whytree.workload import US


class Votes(Part):
    def obstacle(self) -> str | None:
        if (model := self.views.ensemble) and not model.is_regression and model.combine != "sum":
            return None
        return "only an ensemble whose trees each choose a class has votes"

    def is_default(self) -> bool:
        return self.views.ensemble is not None and self.views.ensemble.combine in ("vote", "weighted_vote")

    def seconds_a_row(self) -> float:
        return 3 * US + len(self.model.class_keys) * 0.3 * US

    def explain(self, batch: Batch) -> list[dict[str, int]]:
        keys = self.model.class_keys
        return [
            dict(zip(keys, row, strict=True))
            for _, leaves in batch.leaves()
            for row in self.subject.additive.addends.tally(leaves, self._ballots, len(keys)).tolist()
        ]

    @Lazy
    def _ballots(self) -> Ints:
        """The class that the rule of each leaf predicts."""
        members = map(self.subject.ensemble.member, range(len(self.model.trees)))
        return np.concatenate([each.decide(each.tree.output) for each in members], dtype=np.int32)


class EveryPath(Part):
    def obstacle(self) -> str | None:
        return None if self.views.ensemble else "only an ensemble has several trees"

    def seconds_a_row(self) -> float:
        effort = self.subject.effort
        return len(self.model.trees) * (effort.of_path + effort.of_new_route)

    def explain(self, batch: Batch) -> list[list[Document]]:
        members, rows = self.subject.members, batch.values.T.tolist()
        return [
            [members.explain(tree, leaf, rows[row], row, batch.unseen) for tree, leaf in enumerate(leaves)]
            for row, leaves in enumerate(self.subject.ensemble.leaves(batch.values).tolist())
        ]

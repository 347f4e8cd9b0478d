"""`paths`: the path and the rule of each of an ensemble's trees."""

from whytree.engine.explain.part import Batch, Part
from whytree.engine.model.rules import Document

_MOST_PATHS = 10_000


class EveryPath(Part):
    def obstacle(self) -> str | None:
        return None if self.views.ensemble else "only an ensemble has several trees"

    def most_rows(self) -> int:
        return _MOST_PATHS // len(self.model.trees)

    def explain(self, batch: Batch) -> list[list[Document]]:
        members, rows = self.subject.members, batch.values.T.tolist()
        return [
            [members.explain(tree, leaf, rows[row], row, batch.unseen) for tree, leaf in enumerate(leaves)]
            for row, leaves in enumerate(self.subject.ensemble.leaves(batch.values).tolist())
        ]

"""`paths`: the path and the rule of each of an ensemble's trees."""

from whytree.engine.explain.part import Batch, Part
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.rules import Document

_MOST_PATHS = 10_000


class EveryPath(Part):
    def obstacle(self) -> str | None:
        return None if isinstance(self.model, EnsembleModel) else "only an ensemble has several trees"

    def most_rows(self) -> int:
        assert isinstance(self.model, EnsembleModel)
        return _MOST_PATHS // len(self.model.trees)

    def explain(self, batch: Batch) -> list[list[Document]]:
        assert isinstance(self.model, EnsembleModel)
        members, rows = self.subject.members, batch.values.T.tolist()
        return [
            [members.explain(tree, leaf, rows[row], row, batch.unseen) for tree, leaf in enumerate(leaves)]
            for row, leaves in enumerate(self.model.leaves(batch.values).tolist())
        ]

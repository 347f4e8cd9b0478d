"""`contributions` of a card: each rule that holds gives its points to its features, in equal parts."""

import numpy as np

from whytree.engine.explain.contributions import Contributions
from whytree.engine.explain.part import Batch
from whytree.engine.model.rules import Document


class CardContributions(Contributions):
    def obstacle(self) -> str | None:
        return None

    def explain(self, batch: Batch) -> list[Document]:
        card, names = self.subject.card, [feature.name for feature in self.model.features]
        earned = np.zeros((len(names), len(batch.scores)))
        for premise, points, holds in zip(
            card.premises, card.points, card.matches(batch.values).T, strict=True
        ):
            earned[[each.feature for each in premise]] += np.where(holds, points / len(premise), 0)
        heading = {"base": card.shown(card.base), "scale": "value" if card.is_regression else "points"}
        return [
            heading | {"output": card.shown(total), "values": dict(zip(names, row, strict=True))}
            for total, row in zip(batch.scores.tolist(), card.in_units(earned).T.tolist(), strict=True)
        ]

"""`contributions`: each test on a row's paths credits its feature with the change in the expected score."""

import numpy as np

from whytree.engine.explain.part import Batch, Part
from whytree.engine.kinds.table import kind_of
from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document
from whytree.workload import NS, US


class Contributions(Part):
    def obstacle(self) -> str | None:
        return (
            None if self.model.trees else f"{kind_of(self.model).noun} has no tree to share the credit along"
        )

    def is_default(self) -> bool:
        return self.views.ensemble is not None

    def seconds_a_row(self) -> float:
        written = sum(0.3 * US + len(feature.name) * 10 * NS for feature in self.model.features)
        return 3 * US + written + self.subject.effort.of_walk

    def earned(self, batch: Batch) -> Floats:
        """[row, feature], toward the score in each row's column."""
        earned = self.subject.additive.addends.credit(batch.values, batch.focus.columns, batch.focus.only)
        if self.model.formulas:
            credit_formulas(self.model, batch.values, earned)
        return earned

    def explain(self, batch: Batch) -> list[Document]:
        focus, scale = batch.focus, self.subject.additive.scale
        names = [feature.name for feature in self.model.features]
        signed = self.earned(batch) * focus.signs[:, None] + 0.0  # adding 0 turns -0 into 0
        return [
            {"base": base, "output": score, "scale": scale, "values": dict(zip(names, row, strict=True))}
            for base, score, row in zip(
                focus.bases.tolist(), focus.scores.tolist(), signed.tolist(), strict=True
            )
        ]


def credit_formulas(model: Model, values: Floats, earned: Floats) -> None:
    """Adds, in place, how far each term of a row's formula is from its mean in that leaf."""
    leaves = model.trees[0].router.predict(values)[1]
    for leaf in np.unique(leaves).tolist():
        rows = np.flatnonzero(leaves == leaf)
        for term in model.formulas[leaf].terms:
            earned[rows, term.input.feature] += term.coefficient * (term.read(values, rows) - term.mean)

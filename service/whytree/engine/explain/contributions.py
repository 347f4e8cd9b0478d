"""`contributions`: each test on a row's paths credits its feature with the change in the expected score."""

import numpy as np

from whytree.engine.explain.part import Batch, Part
from whytree.engine.model.arrays import Floats
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.model_tree import ModelTree
from whytree.engine.model.rule_list import RuleModel
from whytree.engine.model.rules import Document

_MOST_VALUES = 10_000_000


class Contributions(Part):
    def obstacle(self) -> str | None:
        if isinstance(self.model, RuleModel):
            return "a rule list has no tree to share the credit along"
        return None

    def is_default(self) -> bool:
        return isinstance(self.model, EnsembleModel)

    def most_rows(self) -> int:
        return _MOST_VALUES // max(len(self.model.features), 1)

    def earned(self, batch: Batch) -> Floats:
        """[row, feature], toward the score in each row's column."""
        earned = self.subject.additive.addends.credit(batch.values, batch.focus.columns, batch.focus.only)
        if isinstance(self.model, ModelTree):
            _credit_formulas(self.model, batch.values, earned)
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


def _credit_formulas(model: ModelTree, values: Floats, earned: Floats) -> None:
    """Adds, in place, how far each term of a row's formula is from its mean in that leaf."""
    leaves = model.tree.router.predict(values)[1]
    for leaf in np.unique(leaves).tolist():
        rows = np.flatnonzero(leaves == leaf)
        for term in model.formulas[leaf].terms:
            earned[rows, term.input.feature] += term.coefficient * (term.read(values, rows) - term.mean)

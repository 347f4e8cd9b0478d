"""The table of pruning methods."""

from dataclasses import dataclass

from whytree.engine.model.models import TreeModel
from whytree.engine.parameters import Parameter, Params
from whytree.engine.prune import pessimistic
from whytree.engine.prune.method import Evidence, Prune, Pruned


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    prune: Prune
    parameters: tuple[Parameter, ...]
    tasks: tuple[str, ...] = ("classification",)

    def apply(self, model: TreeModel, evidence: Evidence, params: Params) -> Pruned:
        return self.prune(model, evidence, **{each.name: params[each.name] for each in self.parameters})


_CONFIDENCE = Parameter(
    "confidence",
    "number",
    0.25,
    "The confidence level of the bound on the error rate; lower prunes harder.",
    low=1e-9,
    high=0.5,
)
_SUBTREE_RAISING = Parameter(
    "subtree_raising", "boolean", True, "Whether a node may be replaced by its heaviest child's subtree."
)

METHODS = {
    method.name: method
    for method in (
        Method(
            "pessimistic",
            "C4.5's: keeps a test only where a confidence bound on the training errors favours it.",
            pessimistic.prune,
            (_CONFIDENCE, _SUBTREE_RAISING),
        ),
    )
}


def methods_for(task: str) -> list[str]:
    return [method.name for method in METHODS.values() if task in method.tasks]

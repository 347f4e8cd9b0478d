"""What every pruning method is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.models import Model, TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.progress import Progress, no_progress


@dataclass(frozen=True, kw_only=True)
class PruningData:
    """`regrow` grows a tree as this one was grown, with other weights on the training rows."""

    training: Sample | None
    validation: Sample | None
    regrow: Callable[[Floats], TreeModel]
    seed: int = 0
    progress: Progress = no_progress


@dataclass(frozen=True)
class Pruned:
    """`findings` are the figures that are particular to the method, for the version's `pruning`.

    `tuned` says that it was tuned on the validation set. `cut` flags the nodes that became leaves, where the
    result is a subtree of the tree given. `by_log_loss` is the smoothed whole tree, if log loss was used.
    A method that makes no subtrees gives the `candidates` that it chose among, by this `metric`.
    """

    model: Model
    findings: dict[str, Any] = field(default_factory=dict)
    tuned: bool = False
    cut: Flags | None = None
    by_log_loss: TreeModel | None = None
    cross_validation: dict[str, Any] | None = None
    candidates: Sequence[Model] = ()
    metric: str = ""


def subtree(model: TreeModel, cut: Flags, *, tuned: bool = False, **findings: Any) -> Pruned:
    return Pruned(model.cut(cut), findings, tuned, cut)


# Called with the model, the `PruningData`, and the method's parameters by name.
Prune = Callable[..., Pruned]

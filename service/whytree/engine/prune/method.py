"""What every pruning method is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Evidence:
    training: Sample | None


@dataclass(frozen=True)
class Pruned:
    """`findings` are the figures that are particular to the method, for the version's `pruning`."""

    model: Model
    findings: dict[str, Any] = field(default_factory=dict)


# Called with the tree model, the evidence, and the method's parameters by name.
Prune = Callable[..., Pruned]

"""What a format is told besides the model."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from whytree.engine.export.categories import categories_of
from whytree.engine.export.readings import Reading, as_written
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Options:
    """`notes` are sentences that the file must carry. The three after `approximate` concern SQL alone."""

    model_name: str
    version: int
    approximate: bool = False
    dialect: str = "sqlite"
    table: str = "data"
    probabilities: bool | None = None  # None gives them for an ensemble only
    provenance: dict[str, Any] | None = None  # how the version was made, for `json`
    policy: Policy | None = None
    notes: tuple[str, ...] = ()
    read: Callable[[Column, Collection[int]], Reading] = as_written  # given the categories that matter

    def readings(self, model: Model) -> dict[int, Reading]:
        """For each feature that the model uses."""
        needed = categories_of(model).needed
        return {
            place: self.read(model.features[place], needed[place]) for place in sorted(model.used_features())
        }

    @property
    def description(self) -> str:
        return " ".join([f"Version {self.version} of the Whytree model {self.model_name}.", *self.notes])

"""What a format is told besides the model."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Options:
    """`notes` are sentences that the file must carry. `dialect` and `table` concern SQL alone."""

    model_name: str
    version: int
    approximate: bool = False
    dialect: str = "sqlite"
    table: str = "data"
    making: dict[str, Any] | None = None  # how the version was made, for `json`
    notes: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return " ".join([f"Version {self.version} of the Whytree model {self.model_name}.", *self.notes])

"""What a version remembers of how its training file was written. None of it is part of the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from whytree.tables.date_spelling import DateOrder
from whytree.tables.number_spelling import DecimalMark, to_number
from whytree.tables.spelling import MISSING


@dataclass(frozen=True)
class Habits:
    """`missing` always holds. The other two settle only what later rows leave open."""

    missing: Sequence[str] = MISSING
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    @classmethod
    def of(cls, read_as: Mapping[str, Any]) -> Self:
        """From the `read_as` of a dataset or of a version."""
        return cls(tuple(read_as.get("missing", MISSING)), read_as.get("decimal"), read_as.get("date_order"))

    def agree_with(self, other: Self) -> bool:
        """Whether later rows are read alike under both. A point is the mark where none is known."""
        ours, theirs = ((set(each.missing), each.decimal or ".", each.date_order) for each in (self, other))
        return ours == theirs

    def missing_numbers(self) -> list[float]:
        """The markers that are numbers, so that `-999` also covers `-999.0`."""
        numbers = (to_number(marker, self.decimal or ".") for marker in self.missing)
        return [number for number in numbers if number is not None]


NO_HABITS = Habits()

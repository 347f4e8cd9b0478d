"""How a training file wrote its missing values, numbers and dates. A version keeps it beside its model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from whytree.tables.date_spelling import LAST_YEAR, DateOrder
from whytree.tables.number_spelling import DecimalMark, to_number
from whytree.tables.spelling import MISSING

_BY_COLUMN = ("column_missing", "percentages", "last_years")


@dataclass(frozen=True)
class Notation:
    """`decimal` and `date_order` apply only where later rows are ambiguous. The other fields always apply.

    `missing` has the markers of every column, and `column_missing` those of single ones. `percentages` names
    the columns that were written as such. `last_years` has the latest year that two digits stand for.
    """

    missing: Sequence[str] = MISSING
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    column_missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    percentages: Sequence[str] = ()
    last_years: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, read_as: Mapping[str, Any]) -> Self:
        """From the `read_as` of a dataset or of a version."""
        return cls(
            tuple(read_as.get("missing", MISSING)),
            read_as.get("decimal"),
            read_as.get("date_order"),
            **{key: read_as[key] for key in _BY_COLUMN if key in read_as},
        )

    def read_as(self) -> dict[str, Any]:
        """As plain data. The entries about single columns appear only where they name one."""
        return {key: value for key, value in asdict(self).items() if value or key not in _BY_COLUMN}

    def of_column(self, name: str) -> Self:
        """With exactly the markers that apply to this column in `missing`."""
        if not self.column_missing:
            return self
        return replace(
            self, missing=_joined(self.missing, self.column_missing.get(name, ())), column_missing={}
        )

    def with_markers_of(self, other: "Notation") -> Self:
        ours, theirs = self.column_missing, other.column_missing
        by_column = {name: _joined(ours.get(name, ()), theirs.get(name, ())) for name in {**ours, **theirs}}
        return replace(self, missing=_joined(self.missing, other.missing), column_missing=by_column)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """For columns that now go by other names."""
        return replace(
            self,
            column_missing={names.get(name, name): each for name, each in self.column_missing.items()},
            percentages=[names.get(name, name) for name in self.percentages],
            last_years={names.get(name, name): each for name, each in self.last_years.items()},
        )

    def markers(self) -> set[str]:
        """Every marker as the option `missing` would name it, such as `-999` or `income:0`."""
        own = (f"{name}:{marker}" for name, markers in self.column_missing.items() for marker in markers)
        return {*self.missing, *own}

    def last_year(self, name: str) -> int:
        return self.last_years.get(name, LAST_YEAR)

    def agree_with(self, other: Self) -> bool:
        """Whether later rows are read alike under both. A point is the mark where none is known."""
        ours, theirs = (
            (each.markers(), each.decimal or ".", each.date_order, set(each.percentages))
            for each in (self, other)
        )
        return ours == theirs

    def missing_numbers(self) -> list[float]:
        """The markers that are numbers, so that `-999` also covers `-999.0`."""
        numbers = (to_number(marker, self.decimal or ".") for marker in self.missing if marker not in MISSING)
        return [number for number in numbers if number is not None]


def _joined(first: Sequence[str], second: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


NO_NOTATION = Notation()

"""A stored dataset's rows, as they were sent and as a version reads them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from whytree.engine.memos import Lazy
from whytree.engine.model.columns import Column
from whytree.tables.binding.encoding import as_floats
from whytree.tables.binding.faults import Faults
from whytree.tables.binding.frames import check_percentages, with_question_marks
from whytree.tables.conventions import Convention
from whytree.tables.names import match_names
from whytree.tables.notation import Notation
from whytree.tables.number_spelling import BOUND_SIGN
from whytree.tables.originals import keys_of_originals
from whytree.tables.parsing import column_of, parse, tidy_cells, to_text, with_columns

_SETTLED_BY_CELLS = {"merged", "inferred_missing", "bounds", "two_digit_years"}


@dataclass(frozen=True)
class StoredRows:
    """A run of a dataset's rows, from `first_row` on. `positions` are those of `frame`'s columns in it."""

    frame: pl.DataFrame
    originals: pl.DataFrame
    positions: Mapping[str, int]
    read_as: Mapping[str, Any]
    first_row: int

    @Lazy
    def kept(self) -> set[str]:
        """The names of the `originals`. Asking a frame for one goes through them all."""
        return set(self.originals.columns)

    def slices(self, n_rows: int) -> Iterator[Self]:
        return (self.slice(start, n_rows) for start in range(0, self.frame.height, n_rows))

    def slice(self, start: int, n_rows: int) -> Self:
        frame, originals = self.frame.slice(start, n_rows), self.originals.slice(start, n_rows)
        return replace(self, frame=frame, originals=originals, first_row=self.first_row + start)

    def sent(self) -> pl.DataFrame:
        """The rows as they were sent. A column is text if typing changed any cell of it in the dataset."""
        return pl.DataFrame({name: self.sent_in(name) for name in self.frame.columns})

    def unreadable(self) -> dict[str, dict[int, str]]:
        """By column and row, the text of the cells that were blanked as dirty, which `/predict` refuses."""
        found = {}
        for name, position in self.positions.items():
            texts, flags = keys_of_originals(position)
            if flags in self.kept and len(rows := self.originals[flags].arg_true()):
                found[name] = dict(zip(rows, self.originals[texts].gather(rows), strict=True))
        return found

    def read_by(
        self, columns: Sequence[Column], notation: Notation, faults: Faults | None = None
    ) -> pl.DataFrame:
        """The typed frame, for binding to a version's `columns`.

        Typing settled types, spellings, centuries and bounds by the dataset's own cells. Here the version
        settles them, as it does in `/predict`, and refuses a bare number among percentages.
        """
        names, changed, found = self.frame.columns, {}, faults or Faults()
        stored_as = match_names((column.name for column in columns), names)
        for column in columns:
            if (name := stored_as.get(column.name)) is None:
                continue
            is_settled = self.read_as["columns"].get(name, {}).keys() & _SETTLED_BY_CELLS
            is_retyped = column.type == "categorical" and self.frame.get_column(name).dtype != pl.String
            if (is_settled or is_retyped) and keys_of_originals(self.positions[name])[0] in self.kept:
                changed[name] = self._read_again(name, column, notation.of_column(column.name))
            is_bare = name not in self.read_as.get("percentages", ())
            if column.is_ordered and column.name in notation.percentages and is_bare:
                cells = changed.get(name, column_of(self.frame, name))
                numbers = parse(cells, "numeric", Convention(trained=column)).values
                check_percentages(cells, as_floats(numbers), column, self.first_row, found)
        if faults is None:
            found.check()
        return with_question_marks(with_columns(self.frame, changed), columns, self.sent_in)

    def sent_in(self, name: str) -> pl.Series:
        values, (key, _) = column_of(self.frame, name), keys_of_originals(self.positions[name])
        return self.originals[key].fill_null(to_text(values)) if key in self.kept else values

    def _read_again(self, name: str, column: Column, notation: Notation) -> pl.Series:
        values, decisions = column_of(self.frame, name), self.read_as["columns"].get(name, {})
        sent = tidy_cells(self.sent_in(name))
        if not column.is_ordered:
            known = [
                marker for marker in decisions.get("inferred_missing", ()) if marker in column.categories
            ]
            is_kept = values.is_not_null() | sent.is_in(known).fill_null(False)
            return sent.set(~is_kept, None) if column.type == "categorical" else values
        if column.type == "numeric" and "bounds" in decisions:
            is_open = sent.str.contains(BOUND_SIGN).fill_null(False)
        elif column.type == "date" and "two_digit_years" in decisions and "last_year" not in self.read_as:
            is_open = sent.is_not_null()
        else:
            return values
        convention = Convention(
            decisions.get("decimal"),
            decisions.get("date_order"),
            last_year=notation.last_year(column.name),
            markers=notation.missing_numbers(),
            trained=column,
        )
        return parse(sent, column.type, convention).values.zip_with(is_open & values.is_not_null(), values)

"""A whole frame as a model's cells. It reads each cell as `RowBinder` would."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from whytree.engine.model._cells import copy_numbers
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.columns import Column
from whytree.problems import Notice
from whytree.tables import spelling
from whytree.tables.binding.encoding import as_floats
from whytree.tables.binding.faults import Faults
from whytree.tables.binding.rows import Bound, CategoryCodes
from whytree.tables.conventions import STORED, Convention, ParseContext, choose_conventions
from whytree.tables.inference.centuries import years_in
from whytree.tables.inference.markers import unmarked
from whytree.tables.inference.read_warnings import of_values, two_digit_years
from whytree.tables.names import match_names
from whytree.tables.notation import Notation
from whytree.tables.parsing import FEW_CELLS, column_of, parse, to_text, with_columns, without_markers
from whytree.tables.ranges import lack_percent_sign


class _Unseen(Mapping[tuple[int, int], object]):
    """Unseen values by (row, column), as a flag per row beside the column's own text."""

    def __init__(self, columns: dict[int, tuple[Flags, pl.Series]]) -> None:
        self._columns = columns

    def __getitem__(self, key: tuple[int, int]) -> object:
        row, index = key
        flags, cells = self._columns[index]
        if not (0 <= row < len(flags) and flags[row]):
            raise KeyError(key)
        return cells[int(row)]

    def __iter__(self) -> Iterator[tuple[int, int]]:
        for index, (flags, _) in self._columns.items():
            yield from ((int(row), index) for row in np.flatnonzero(flags))

    def __len__(self) -> int:
        return sum(int(np.count_nonzero(flags)) for flags, _ in self._columns.values())


def bind_frame(
    frame: pl.DataFrame,
    columns: Sequence[Column],
    context: ParseContext = STORED,
    *,
    first_row: int = 0,
    faults: Faults | None = None,
) -> Bound:
    """Binds `read_cells`' frame or a stored one. For a chunk, errors count rows from `first_row`.

    Bad cells go to `faults`, or without one are refused together.
    """
    found = faults or Faults()
    sent_as = match_names((column.name for column in columns), frame.columns)
    notation = _with_markers_under(sent_as, context.notation)
    values = np.empty((len(columns), frame.height))
    copied = {
        column.name
        for column, out in zip(columns, values, strict=True)
        if column.name in sent_as
        and _copy_numbers(frame.get_column(sent_as[column.name]), column, notation[column.name], out)
    }
    ordered = {
        column.name: (unmarked(column_of(frame, sent_as[column.name]), notation[column.name]), column.type)
        for column in columns
        if column.is_ordered and column.name in sent_as and column.name not in copied
    }
    real = context.machine_written
    by_machine = {name: real[sent_as[name]] for name in ordered if sent_as[name] in real}
    conventions = choose_conventions(ordered, replace(context, machine_written=by_machine))
    unseen, absent = {}, []
    read_warnings: list[Notice] = []
    for index, column in enumerate(columns):
        if (name := column.name) in copied:
            continue
        if name not in sent_as:
            values[index] = np.nan
            absent.append(index)
        elif column.is_ordered:
            (series, kind), numbers = ordered[name], notation[name].missing_numbers()
            last_year = context.options.last_year or context.notation.last_year(name)
            convention = replace(conventions[name], last_year=last_year, markers=numbers, trained=column)
            parsed = parse(series, kind, convention)
            texts = to_text(series.gather(parsed.unread)) if len(parsed.unread) else ()
            for row, text in zip(parsed.unread, texts, strict=True):
                if found.wants(row):
                    found.add(row, spelling.unreadable(text, kind, column=name, row=first_row + row))
            values[index] = as_floats(without_markers(parsed.values, (), numbers))
            if name in context.notation.percentages and not context.is_stored:
                check_percentages(series, values[index], column, first_row, found)
            read = replace(parsed, unread=parsed.unread.clear())  # those cells are faults, not gaps
            read_warnings += [*filter(None, [convention.warning]), *of_values(series, read, kind, name)]
            if kind == "date" and years_in(series)[0]:
                read_warnings.append(two_digit_years(last_year, name))
        else:
            cells = parse(column_of(frame, sent_as[name]), "categorical", Convention()).values
            if (flags := _bind_categories(cells, CategoryCodes(column, notation[name]), values[index])).any():
                unseen[index] = (flags, cells)
    if faults is None:
        found.check()
    return Bound(values, _Unseen(unseen), {}, tuple(absent), read_warnings=read_warnings, faults=found.by_row)


def with_question_marks(
    frame: pl.DataFrame, columns: Sequence[Column], sent: Callable[[str], pl.Series]
) -> pl.DataFrame:
    """Reading took `?` for a gap, but another library's model may have learnt it as a category.

    `sent` gives a column of the frame as it came.
    """
    if not (knowing := [column.name for column in columns if "?" in column.categories]):
        return frame
    sent_as, restored = match_names((column.name for column in columns), frame.columns), {}
    for name in filter(None, map(sent_as.get, knowing)):
        is_mark = to_text(sent(name)).str.strip_chars(spelling.SPACES) == "?"
        restored[name] = to_text(column_of(frame, name)).set(is_mark.fill_null(False), "?")
    return with_columns(frame, restored)


def _copy_numbers(cells: pl.Series, column: Column, notation: Notation, out: Floats) -> bool:
    """False if they need reading, whose dozen calls would be most of the time on a wide table."""
    is_plain = type(cells.dtype) is pl.Float64 and column.type == "numeric" and column.is_ordered
    if not is_plain or column.name in notation.percentages or notation.missing_numbers():
        return False
    return copy_numbers(cells.to_numpy(), out)


def check_percentages(
    cells: pl.Series, numbers: Floats, column: Column, first_row: int, faults: Faults
) -> None:
    """Finds the cells of a column trained as percentages that are one, but lack the sign."""
    lacking = lack_percent_sign(numbers, column.low, column.high)
    if cells.dtype == pl.String:
        lacking &= ~cells.str.contains("%", literal=True).fill_null(False).to_numpy()
    for row in filter(faults.wants, np.flatnonzero(lacking).tolist()):
        faults.add(row, spelling.bare_percentage(numbers[row], column=column.name, row=first_row + row))


def _with_markers_under(sent_as: Mapping[str, str], notation: Notation) -> dict[str, Notation]:
    """Each column's notation. A marker may name the column as the model does, or as the file does."""
    if not notation.column_missing:
        return dict.fromkeys(sent_as, notation)
    return {
        name: notation.of_column(name).with_markers_of(notation.of_column(sent))
        for name, sent in sent_as.items()
    }


def _bind_categories(cells: pl.Series, codes: CategoryCodes, out: Floats) -> Flags:
    """Fills `out` with codes, and flags the rows whose category training never saw."""
    if len(cells) <= FEW_CELLS:
        texts = cells.to_list()
        by_text = {text: np.nan if text is None else codes.find(text) for text in set(texts)}
        out[:] = known = [by_text[text] for text in texts]  # None, for an unseen one, becomes NaN
        return (
            np.array([code is None for code in known])
            if None in by_text.values()
            else np.zeros(len(out), bool)
        )
    distinct = cells.unique().drop_nulls().to_list()
    found = {text: code for text in distinct if (code := codes.find(text)) is not None}
    places = cells.cast(pl.Enum(list(found)), strict=False).to_physical().cast(pl.Int64)
    out[:] = np.array([*found.values(), np.nan])[places.fill_null(-1).to_numpy()]
    flags: Flags = (places.is_null() & cells.is_not_null()).to_numpy()
    return flags

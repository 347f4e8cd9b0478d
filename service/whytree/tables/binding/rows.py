"""JSON rows as a model's cells. No data frame comes between: this is the hot path of every prediction."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Any

import numpy as np

from whytree.engine.memos import Lazy
from whytree.engine.model._cells import plain_cells
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.columns import Column, spell
from whytree.problems import Invalid, Notice
from whytree.tables import spelling
from whytree.tables.binding.faults import Faults
from whytree.tables.date_spelling import to_moment
from whytree.tables.names import match_names
from whytree.tables.notation import NO_NOTATION, Notation
from whytree.tables.number_spelling import EITHER_WAY, beyond_bound, to_number, without_footnote, without_sign
from whytree.tables.ranges import is_flag, lack_percent_sign
from whytree.tables.time_spelling import to_time

_MOST_YES_NO_CATEGORIES = 5
_CELLS_PER_BLOCK = 200_000  # each that needs reading takes a hundred bytes until it is read


@dataclass(slots=True)
class Bound:
    """Rows in the terms of a model's columns, which are given here by their index.

    `values[column, row]` is C-contiguous, and NaN for whatever is missing, unseen or absent.
    `unseen[row, column]` is the category sent that training never saw.
    `absent[row]` lists the columns that a JSON row has no key for; `absent_columns`, those a frame lacks.
    `cell_warnings` tell how a JSON value was read, with its row; `read_warnings`, how a frame's columns were.
    `faults[row]` are the cells that could not be read, where the caller gathers those.
    """

    values: Floats
    unseen: Mapping[tuple[int, int], object]
    absent: dict[int, list[int]]
    absent_columns: tuple[int, ...] = ()
    cell_warnings: Sequence[tuple[int, Notice]] = ()
    read_warnings: Sequence[Notice] = ()
    faults: Mapping[int, list[Invalid]] = field(default_factory=dict)


class CategoryCodes:
    """Finds a category by its exact text, or else by another spelling where only one fits."""

    # Only a text that is not exact needs these.
    _folded: Lazy[dict[str | None, float]] = Lazy(lambda self: self._unshared(spelling.fold))
    _respelt: Lazy[dict[str | None, float]] = Lazy(lambda self: self._unshared(spelling.plain_spelling))
    _keyed: Lazy[dict[str | None, float]] = Lazy(lambda self: self._unshared(spelling.loosest))
    _truths: Lazy[dict[bool | None, float]] = Lazy(
        lambda self: _truth_codes(self.exact, are_numbers=self._are_numbers)
    )

    def __init__(self, column: Column, notation: Notation = NO_NOTATION) -> None:
        self.exact = {spell(label): float(code) for code, label in enumerate(column.categories)}
        self._are_numbers = column.type == "numeric"
        self._is_text = column.type == "categorical"
        markers = notation.of_column(column.name).missing
        self._missing = {*markers, *map(spelling.plain_spelling, markers)} - {None}

    def find(self, text: str) -> float | None:
        """The code for tidy text: NaN if it means missing, None if training never saw it."""
        if text in self.exact:
            return self.exact[text]
        if text in self._missing or (not self._is_text and text.lower() in spelling.NOT_AVAILABLE):
            return nan
        folded = spelling.fold(text)
        if (code := self._folded.get(folded)) is not None:
            return code
        # Case and spaces are ignored together with each other difference, as they are in an export.
        plain = spelling.plain_spelling(text) or (spelling.plain_spelling(folded) if folded != text else None)
        if plain in self._missing:
            return nan
        codes = (
            self._respelt.get(plain),
            *map(self.exact.get, (*spelling.by_period(text), *spelling.by_width(text), f"'{text}'")),
            self._keyed.get(spelling.category_key(folded)),
            self._truths.get(spelling.to_truth(plain or folded)),
        )
        return next((code for code in codes if code is not None), None)

    def _unshared(self, respell: Callable[[str], str | None]) -> dict[str | None, float]:
        spellings = [(respell(text), code) for text, code in self.exact.items()]
        n_sharing = Counter(text for text, _ in spellings)
        return {text: code for text, code in spellings if text is not None and n_sharing[text] == 1}


def _truth_codes(codes: Mapping[str, float], *, are_numbers: bool) -> dict[bool | None, float]:
    """The codes for true and false, if the column is yes/no with perhaps an `unknown`, or a tick alone."""
    if len(codes) > _MOST_YES_NO_CATEGORIES:
        return {}
    truths = {text: truth for text in codes if (truth := spelling.to_truth(text)) is not None}
    has_both = sorted(truths.values()) == [False, True]
    is_scale = any(text[:1].isdigit() or text[:1] in "-<>" for text in codes.keys() - truths.keys())
    if (has_both and (are_numbers or not is_scale)) or len(codes) == 1:
        return {truth: codes[text] for text, truth in truths.items()}
    return {}


class RowBinder:
    """Built once for a model's columns, and safe to share between threads."""

    def __init__(self, columns: Sequence[Column], notation: Notation = NO_NOTATION) -> None:
        self._columns = columns
        self._notations = [notation.of_column(column.name) for column in columns]
        self._names = tuple(column.name for column in columns)
        self._codes = [None if column.is_ordered else CategoryCodes(column, notation) for column in columns]
        self._exact = tuple(
            codes.exact if codes else None if column.type == "numeric" else {}
            for column, codes in zip(columns, self._codes, strict=True)
        )
        numeric = [index for index, exact in enumerate(self._exact) if exact is None]
        self._missing_numbers = {index: self._notations[index].missing_numbers() for index in numeric}
        self._marked_columns: dict[float, Flags] = {}
        for index, markers in self._missing_numbers.items():
            for marker in markers:
                self._marked_columns.setdefault(marker, np.zeros((len(columns), 1), dtype=bool))[index] = True
        self._percentages = [index for index in numeric if self._names[index] in notation.percentages]

    def bind(self, rows: Sequence[dict[str, Any]], faults: Faults | None = None) -> Bound:
        """Bad cells go to `faults`, or without one are refused together."""
        found = faults or Faults()
        size = max(_CELLS_PER_BLOCK // max(len(self._names), 1), 1)
        unseen: dict[tuple[int, int], object] = {}
        absent: dict[int, list[int]] = {}
        cell_warnings: list[tuple[int, Notice]] = []
        matches: dict[tuple[str, ...], tuple[dict[str, str], list[int]]] = {}
        matched_place = None
        values = np.empty((len(self._names), len(rows)))
        for start in range(0, len(rows), size):
            values[:, start : start + size], left = plain_cells(
                rows[start : start + size], self._names, self._exact
            )
            for place, index in left:
                row = rows[place := place + start]
                key: str | None = self._names[index]
                if key not in row:
                    if place != matched_place:
                        matched_place, keys = place, tuple(row)
                        sent_as, lacking = matches.get(keys) or matches.setdefault(keys, self._match(keys))
                        if lacking:
                            absent[place] = lacking
                    key = sent_as.get(self._names[index])
                if key is None or row[key] is None or not found.wants(place):
                    continue
                try:
                    cell = self._read(row[key], place, index, cell_warnings)
                except Invalid as fault:
                    found.add(place, fault)
                    continue
                if cell is None:
                    unseen[place, index] = row[key]
                else:
                    values[index, place] = cell
        for marker, is_marked in self._marked_columns.items():
            values[(values == marker) & is_marked] = nan
        for index in self._percentages:
            self._check_percentages(rows, values[index], self._columns[index], found)
        if faults is None:
            found.check()
        return Bound(values, unseen, absent, (), cell_warnings, (), found.by_row)

    def _match(self, keys: tuple[str, ...]) -> tuple[dict[str, str], list[int]]:
        """The key for each column that has one, and the columns that have none."""
        sent_as = match_names(self._names, keys)
        return sent_as, [index for index, name in enumerate(self._names) if name not in sent_as]

    def _check_percentages(
        self, rows: Sequence[dict[str, Any]], cells: Floats, column: Column, faults: Faults
    ) -> None:
        if not any(cell < column.low or cell > column.high for cell in cells.tolist()):
            return
        for place in filter(
            faults.wants, np.flatnonzero(lack_percent_sign(cells, column.low, column.high)).tolist()
        ):
            key = match_names(self._names, rows[place])[column.name]
            if "%" not in str(rows[place][key]):
                faults.add(place, spelling.bare_percentage(cells[place], column=column.name, row=place))

    def _read(
        self, value: object, row: int, index: int, cell_warnings: list[tuple[int, Notice]]
    ) -> float | None:
        column, codes, notation = self._columns[index], self._codes[index], self._notations[index]
        text = spelling.tidy(spelling.as_text(value, column=column.name, row=row))
        if codes is not None:
            return codes.find(text)
        if text in notation.missing:
            return nan
        if (text := spelling.narrow(text)).lower() in spelling.NOT_AVAILABLE:
            if column.type == "numeric" and text in spelling.DASHES:
                cell_warnings.append((row, spelling.dashes(column.name)))
            return nan
        if column.type == "time":
            cell = to_time(text)
        elif column.type == "date":
            last_year = notation.last_year(column.name)
            cell = to_moment(text, None, last_year)
            cell = to_moment(text, notation.date_order, last_year) if cell is None else cell
        else:
            cell, warnings = self._read_number(text, index, is_text=isinstance(value, str))
            cell_warnings.extend((row, warning) for warning in warnings)
        if cell is None:
            raise spelling.unreadable(text, column.type, column=column.name, row=row)
        return cell

    def _read_number(self, text: str, index: int, *, is_text: bool) -> tuple[float | None, list[Notice]]:
        """In JSON a point is always the decimal mark, so that `"1.234"` and `1.234` route alike."""
        column, name, decimal = self._columns[index], self._names[index], self._notations[index].decimal
        if text.lower() in spelling.INFINITE:
            return nan, [spelling.infinite(name)]
        mark = (decimal or ".") if "," in text else "."
        cell_warnings = [spelling.percentages(name)] if "%" in text else []
        if (bare := without_footnote(text)) != text and to_number(bare) is not None:
            cell_warnings.append(spelling.footnote_mark(text, name))
            text = bare
        if is_text and ("," in text or decimal == ",") and re.match(EITHER_WAY, text):
            cell_warnings.append(
                spelling.ambiguous_number(without_sign(text), mark, column=name, is_in_file=False)
            )
        if (number := to_number(text, mark)) is not None:
            return number, cell_warnings
        if is_flag(column) and (truth := spelling.to_truth(text)) is not None:
            return float(truth), cell_warnings
        return beyond_bound(text, mark, column.step, self._missing_numbers[index]), cell_warnings

"""JSON rows as a model's cells. No data frame comes between: this is the hot path of every prediction."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from whytree.engine.model._cells import plain_cells
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column, spell
from whytree.problems import Notice
from whytree.tables import spelling
from whytree.tables.date_spelling import to_moment
from whytree.tables.habits import NO_HABITS, Habits
from whytree.tables.names import match_names
from whytree.tables.number_spelling import EITHER_WAY, to_number


@dataclass(slots=True)
class Bound:
    """Rows in the terms of a model's columns, which are given here by their index.

    `values[column, row]` is C-contiguous, and NaN for whatever is missing, unseen or absent.
    `unseen[row, column]` is the category sent that training never saw.
    `absent[row]` lists the columns that a JSON row has no key for; `absent_columns`, those a frame lacks.
    `row_doubts` tell how a JSON value was read, with its row; `doubts`, how a frame's columns were.
    """

    values: Floats
    unseen: Mapping[tuple[int, int], object]
    absent: dict[int, list[int]]
    absent_columns: tuple[int, ...] = ()
    row_doubts: Sequence[tuple[int, Notice]] = ()
    doubts: Sequence[Notice] = ()


class CategoryCodes:
    """Finds a category by its exact text, or else by another spelling where only one fits."""

    def __init__(self, column: Column, habits: Habits = NO_HABITS) -> None:
        self.exact = {spell(label): float(code) for code, label in enumerate(column.categories)}
        self._folded = self._unshared(spelling.fold)
        self._respelt = self._unshared(spelling.plain_spelling)
        self._is_text = column.type == "categorical"
        self._missing = {*habits.missing, *map(spelling.plain_spelling, habits.missing)} - {None}

    def find(self, text: str) -> float | None:
        """The code for tidy text: NaN if it means missing, None if training never saw it."""
        if text in self.exact:
            return self.exact[text]
        if text in self._missing or (not self._is_text and text.lower() in spelling.NOT_AVAILABLE):
            return nan
        if (code := self._folded.get(spelling.fold(text))) is not None:
            return code
        plain = spelling.plain_spelling(text)
        return nan if plain in self._missing else self._respelt.get(plain)

    def _unshared(self, respell: Callable[[str], str | None]) -> dict[str | None, float]:
        spellings = [(respell(text), code) for text, code in self.exact.items()]
        n_sharing = Counter(text for text, _ in spellings)
        return {text: code for text, code in spellings if text is not None and n_sharing[text] == 1}


class RowBinder:
    """Built once for a model's columns, and safe to share between threads."""

    def __init__(self, columns: Sequence[Column], habits: Habits = NO_HABITS) -> None:
        self._columns = columns
        self._habits = habits
        self._names = tuple(column.name for column in columns)
        self._codes = [None if column.is_ordered else CategoryCodes(column, habits) for column in columns]
        self._exact = tuple(
            codes.exact if codes else None if column.type == "numeric" else {}
            for column, codes in zip(columns, self._codes, strict=True)
        )
        self._missing_numbers = habits.missing_numbers()
        self._is_numeric = np.array([exact is None for exact in self._exact], dtype=bool)[:, None]

    def bind(self, rows: Sequence[dict[str, Any]]) -> Bound:
        values, left = plain_cells(rows, self._names, self._exact)
        unseen: dict[tuple[int, int], object] = {}
        absent: dict[int, list[int]] = {}
        doubts: list[tuple[int, Notice]] = []
        matches: dict[tuple[str, ...], dict[str, str]] = {}
        matched_place = None
        for place, index in left:
            row = rows[place]
            key: str | None = self._names[index]
            if key not in row:
                if place != matched_place:
                    matched_place, keys = place, tuple(row)
                    if keys not in matches:
                        matches[keys] = match_names(self._names, keys)
                    sent_as = matches[keys]
                key = sent_as.get(self._names[index])
            cell: float | None = nan
            if key is None:
                absent.setdefault(place, []).append(index)
            elif row[key] is not None and (cell := self._read(row[key], place, index, doubts)) is None:
                unseen[place, index] = row[key]
            values[index, place] = nan if cell is None else cell
        for marker in self._missing_numbers:
            values[(values == marker) & self._is_numeric] = nan
        return Bound(values, unseen, absent, (), doubts)

    def _read(self, value: object, row: int, index: int, doubts: list[tuple[int, Notice]]) -> float | None:
        column, codes = self._columns[index], self._codes[index]
        text = spelling.tidy(spelling.as_text(value, column=column.name, row=row))
        if codes is not None:
            return codes.find(text)
        if text in self._habits.missing or text.lower() in spelling.NOT_AVAILABLE:
            return nan
        if column.type == "date":
            cell = to_moment(text)
            cell = to_moment(text, self._habits.date_order) if cell is None else cell
        else:
            cell, said = self._read_number(text, column.name, is_text=isinstance(value, str))
            doubts.extend((row, doubt) for doubt in said)
        if cell is None:
            raise spelling.unreadable(text, column.type, column=column.name, row=row)
        return cell

    def _read_number(self, text: str, name: str, *, is_text: bool) -> tuple[float | None, list[Notice]]:
        """In JSON a point is taken at its word, so that `"1.234"` and `1.234` route alike."""
        if text.lower() in spelling.INFINITE:
            return nan, [spelling.infinite(name)]
        habit = self._habits.decimal
        mark = (habit or ".") if "," in text else "."
        doubts = [spelling.percentages(name)] if "%" in text else []
        if is_text and ("," in text or habit == ",") and re.match(EITHER_WAY, text):
            cure = "Send a JSON number to leave no doubt."
            doubts.append(spelling.ambiguous_number(text, mark, column=name, cure=cure))
        return to_number(text, mark), doubts

"""JSON rows as a model's cells. Plain Python, because this is the hot path of every prediction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column, spell
from whytree.tables import spelling

_ABSENT: Any = object()


@dataclass(slots=True)
class Bound:
    """Rows in the terms of a model's columns, which are given here by their index.

    `values[column, row]` is C-contiguous, and NaN for whatever is missing, unseen or absent.
    `unseen[row, column]` is the category sent that training never saw.
    `absent[row]` lists the columns that a JSON row has no key for; `absent_columns`, those a frame lacks.
    """

    values: Floats
    unseen: Mapping[tuple[int, int], object]
    absent: dict[int, list[int]]
    absent_columns: tuple[int, ...] = ()


class CategoryCodes:
    """Finds a category by its exact text, or else by another spelling of its value where only one fits."""

    def __init__(self, column: Column) -> None:
        self.exact = {spell(label): float(code) for code, label in enumerate(column.categories)}
        plain = [(spelling.plain_spelling(text), code) for text, code in self.exact.items()]
        n_sharing = Counter(text for text, _ in plain)
        self.respelt = {text: code for text, code in plain if text is not None and n_sharing[text] == 1}
        self._is_text = column.type == "categorical"

    def find(self, text: str) -> float | None:
        """The code for tidy text: NaN if it means missing, None if training never saw it."""
        if text in self.exact:
            return self.exact[text]
        if text in spelling.MISSING or (not self._is_text and text.lower() in spelling.NOT_AVAILABLE):
            return nan
        return self.respelt.get(spelling.plain_spelling(text) or "") if self.respelt else None


class RowBinder:
    """Built once for a model's columns, and safe to share between threads."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._codes = [None if column.is_ordered else CategoryCodes(column) for column in columns]
        self._plan = [
            (column.name, codes.exact if codes else {}, column.type == "numeric" and column.is_ordered)
            for column, codes in zip(columns, self._codes, strict=True)
        ]

    def bind(self, rows: Sequence[Mapping[str, Any]]) -> Bound:
        cells: list[float] = []
        unseen: dict[tuple[int, int], object] = {}
        absent: dict[int, list[int]] = {}
        plan = self._plan
        for row in rows:
            for name, exact, is_numeric in plan:
                value = row.get(name, _ABSENT)
                kind = type(value)
                if kind is str:
                    if value in exact:
                        cells.append(exact[value])
                        continue
                elif is_numeric and (kind is float or kind is int) and -1e308 < value < 1e308:
                    cells.append(value)
                    continue
                place, index = divmod(len(cells), len(plan))
                cell: float | None = nan
                if value is _ABSENT:
                    absent.setdefault(place, []).append(index)
                elif value is not None and (cell := self._read(value, place, index)) is None:
                    unseen[place, index] = value
                cells.append(nan if cell is None else cell)
        by_row = np.array(cells, dtype=np.float64).reshape(len(rows), len(plan))
        return Bound(np.ascontiguousarray(by_row.T), unseen, absent)

    def _read(self, value: object, row: int, index: int) -> float | None:
        column, codes = self._columns[index], self._codes[index]
        text = spelling.tidy(spelling.as_text(value, column=column.name, row=row))
        if codes is not None:
            return codes.find(text)
        cell = spelling.to_number(text) if column.type == "numeric" else spelling.to_moment(text)
        if cell is not None:
            return cell
        if text in spelling.MISSING or text.lower() in spelling.NOT_AVAILABLE:
            return nan
        raise spelling.unreadable(text, column.type, column=column.name, row=row)

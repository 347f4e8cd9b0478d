"""Columns as a model knows them, and tables as the engine takes them.

Every cell is one float64: a number as it is, a date as milliseconds since 1970 in UTC, a time as
milliseconds since midnight or in all, a category as its position in `Column.categories`. NaN is a missing
value, or a category that training never saw.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Floats

ColumnType = Literal["numeric", "categorical", "boolean", "date", "time"]
Label = str | int | float | bool

NO_AND_YES = {("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t")}

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
LONGEST_TIME = 10**15
# The types that count milliseconds, each with the steps that it may be recorded in, coarsest first.
TEMPORAL_STEPS = {"date": (DAY, SECOND, 1), "time": (DAY, MINUTE, SECOND, 1)}
ORDERED_TYPES = ("numeric", *TEMPORAL_STEPS)
_EPOCH = datetime(1970, 1, 1)
LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Column:
    """What training saw of one column.

    `categories` are sorted: text by code point, `(False, True)` for a boolean, and numbers where a numeric
    column serves as the classes. Those of an *ordinal* column are its levels instead, from low to high.
    `step` is the precision that the values were recorded with: a power of ten up to 1 for numbers (0 where
    there is none), or else one of `TEMPORAL_STEPS`. `spread` is the standard deviation.
    Columns with the same `one_hot_group`, from 1, stand for one category; if *optional*, all may be 0.
    """

    name: str
    type: ColumnType
    categories: tuple[Label, ...] = ()
    has_gaps: bool = False
    low: float = 0.0
    high: float = 0.0
    step: float = 0.0
    spread: float = 0.0
    is_ordinal: bool = False
    one_hot_group: int = 0
    one_hot_optional: bool = False

    @property
    def grid(self) -> float:
        """What a threshold must be a multiple of, or 0."""
        return self.step if self.is_temporal else 0.0

    @property
    def has_range(self) -> bool:
        """Whether training's range and spread are known. Of another library's model they are not."""
        return self.spread > 0 or self.low == self.high

    @property
    def is_temporal(self) -> bool:
        return self.type in TEMPORAL_STEPS

    @property
    def is_ordered(self) -> bool:
        return self.type in ORDERED_TYPES and not self.categories

    @property
    def is_nominal(self) -> bool:
        """Whether it has categories that are in no order."""
        return bool(self.categories) and not self.is_ordinal

    @Lazy
    def category_digests(self) -> NDArray[np.void]:
        """Eight bytes for each category, from its label."""
        texts = (spell(label).encode() for label in self.categories)
        return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in texts), "V8")

    def show(self, cell: float) -> Label | None:
        """A cell as the API writes it."""
        if cell != cell:
            return None
        if self.categories:
            return self.categories[int(cell)]
        if self.type == "numeric":
            return show_number(cell)
        return (show_date if self.type == "date" else show_time)(cell, whole_days=self.step == DAY)


@dataclass(frozen=True)
class Matrix:
    """A table's cells as `values[column, row]`, C-contiguous."""

    columns: tuple[Column, ...]
    values: Floats


def show_number(number: float) -> int | float:
    """Whole numbers lose their `.0`; the value never changes."""
    number = float(number)
    return int(number) if number.is_integer() and abs(number) <= LARGEST_EXACT_INTEGER else number


def show_date(milliseconds: float, *, whole_days: bool) -> str:
    moment = _EPOCH + timedelta(milliseconds=int(milliseconds))
    if whole_days and milliseconds % DAY == 0:
        return moment.date().isoformat()
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds") + "Z"


def show_time(milliseconds: float, *, whole_days: bool = False) -> str:
    """`18:30`, `18:30:15` or `18:30:15.250`. A duration's hours may pass 24."""
    if whole_days and milliseconds % DAY == 0:
        return f"{(n_days := int(milliseconds // DAY))} day{'s' * (abs(n_days) != 1)}"
    sign = "-" if milliseconds < 0 else ""
    minutes, rest = divmod(abs(int(milliseconds)), MINUTE)
    text = f"{sign}{minutes // 60:02}:{minutes % 60:02}:{rest // 1000:02}.{rest % 1000:03}"
    return text.removesuffix(":00.000").removesuffix(".000")


def spell(label: Label) -> str:
    """A value as text, which is also its spelling as a JSON key."""
    if isinstance(label, bool):
        return "true" if label else "false"
    return str(label)

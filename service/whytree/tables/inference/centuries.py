"""Which century a column's two-digit years belong to.

The answer is a *last year*: two digits stand for the latest year, up to that one, that ends in them.
A column's years lie together, so they are taken as one run that leaves out the widest gap: 95, 99, 03 and 30
run from 95 to 30. That run either ends in the past (1895 to 1930) or reaches into the future (1995 to 2030).
"""

import re
from collections.abc import Collection
from statistics import mean

import polars as pl

from whytree.tables.date_spelling import DAY_END, LAST_YEAR, full_year, written_year
from whytree.tables.names import words_of

_PAST = re.compile(r"birth|geburt|naissance|nacimiento|\b(dob|bday|born|death|died|hired?|joined|founded)\b")
_FUTURE = re.compile(r"expir|maturity|\b(matures|due|until|ends?|renewal|deadline|retirement)\b")
# Years ahead that any date may lie, a contract may run, and a column named for the future may reach.
_SOON, _LONGEST_TERM, _FURTHEST = 15, 40, 50
# Years this close belong to one run.
_CLOSE = 3


def years_in(cells: pl.Series) -> tuple[set[int], set[int]]:
    """The years that are written with two digits, and those that end a date with four."""
    if cells.dtype != pl.String:
        return set(), set()
    days = cells.filter(~cells.str.contains("^[0-9]{4}")).str.replace(f"{DAY_END}.*", "$1").unique()
    years = {year for day in days if (year := written_year(day))}
    return {int(year) for year in years if len(year) == 2}, {int(year) for year in years if len(year) == 4}


def choose_last_year(short: Collection[int], full: Collection[int], name: str, this_year: int) -> int | None:
    """None where both centuries are believable."""
    past = sorted(full_year(year, this_year) for year in short)
    if past[0] >= this_year - this_year % 100:
        return this_year
    # The gap after each year. The last one spans the present, and wins a tie.
    gaps = {year: later - year for year, later in zip(past, [*past[1:], past[0] + 100], strict=True)}
    end = max(past, key=lambda year: (gaps[year], year))
    is_one_run = gaps[end] > _CLOSE
    behind = end if is_one_run and gaps[past[-1]] <= _CLOSE else this_year
    ahead, words = end + 100, " ".join(words_of(name))
    if _PAST.search(words):
        return behind
    if not is_one_run:
        return None
    if ahead > this_year + (_FURTHEST if _FUTURE.search(words) else _LONGEST_TERM):
        return behind
    if full:
        return min(behind, ahead, key=lambda last: abs(mean(full_year(y, last) for y in short) - mean(full)))
    return ahead if ahead <= this_year + _SOON or _FUTURE.search(words) else None


def last_year_around(first: int, last: int, this_year: int) -> int:
    """For later rows of a column that runs from `first` to `last`. It leaves room around those years."""
    centred = max((first + last) // 2 + 50, this_year + 1)
    return max(last, min(centred, first + 99, LAST_YEAR))

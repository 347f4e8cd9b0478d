"""Cells that look like numbers or months, but name things, so that reading them as such would lose some."""

import re

import polars as pl

from whytree.problems import Notice, notice
from whytree.tables.inference.read_warnings import as_type
from whytree.tables.names import words_of
from whytree.tables.number_spelling import FIRST_INEXACT_INTEGER, INTEGER
from whytree.tables.parsing import to_text

_N_SAMPLED_CELLS = 20_000
_CALENDAR_WORD = re.compile(
    r"(?:birth)?(?:day|month|week|year|hour|minute|second)s?|d|dd|dom|doy|m|mm|mo|mon|mth|wk|yy|yr|h|hh|hr|min|sec"
    r"|tag|monat|woche|stunde|jour|mois|heure|d[ií]a|m[eê]s|hora|giorno|mese|dag|maand"
)
# The first and last of all months, all hours, or the days of a month.
_CALENDAR_RUNS = {(1, 12), (0, 23), (1, 24), (1, 28), (1, 29), (1, 30), (1, 31)}
_LAST_DAY_OF_YEAR = 366
_ZERO_AT_END = r"\.[0-9]+0$"
# Sections are numbered 1, 2, 3 after the point, and rarely this far. Cents go on to 99.
_MOST_SUBSECTIONS = 40
_MONTH_AND_NUMBER = r"^([A-Za-z]{3})-([0-9]{2})$"
_FISCAL_YEAR = r"^[0-9]{2}([0-9]{2})[-/]([0-9]{2})$"


def has_zeros(cells: pl.Series, numbers: pl.Series) -> bool:
    # The range holds what starts with a zero and a digit, and is far quicker to test than a pattern.
    return ((cells >= "00") & (cells < "0:") & numbers.is_not_null()).any()


def has_long_integers(cells: pl.Series, numbers: pl.Series) -> bool:
    return cells.filter(numbers.abs() >= FIRST_INEXACT_INTEGER).str.contains(INTEGER).any()


def is_calendar_part(cells: pl.Series, numbers: pl.Series, name: str) -> bool:
    """Whether these are days, months or hours, by the column's name or because it has them all."""
    distinct = numbers.drop_nulls().unique()
    if not cells.filter(numbers.is_not_null()).str.contains("^[0-9]{1,3}$").all():
        return False
    low, high = int(distinct.to_numpy().min()), int(distinct.to_numpy().max())
    is_named = any(map(_CALENDAR_WORD.fullmatch, words_of(name))) and high <= _LAST_DAY_OF_YEAR
    return is_named or ((low, high) in _CALENDAR_RUNS and len(distinct) == high - low + 1)


def are_fiscal_years(cells: pl.Series) -> bool:
    """`2010-11` is no November where it stands beside `2011-12`."""
    if not cells.drop_nulls().head(1).str.contains(_FISCAL_YEAR).all():
        return False
    distinct = cells.unique().drop_nulls()
    first, second = (distinct.str.extract(_FISCAL_YEAR, part).cast(pl.Int32) for part in (1, 2))
    return first.count() > 0 and ((first + 1) % 100 == second).all()


def are_days_of_months(cells: pl.Series) -> bool:
    """`Mar-21` is no month of 2021 where it stands beside `Mar-22` and `Mar-23` alone."""
    if not cells.drop_nulls().head(1).str.contains(_MONTH_AND_NUMBER).all():
        return False
    months, numbers = (cells.unique().str.extract(_MONTH_AND_NUMBER, part).drop_nulls() for part in (1, 2))
    return numbers.cast(pl.Int32).is_between(1, 31).all() and numbers.n_unique() > months.n_unique()


def check_final_zeros(
    cells: pl.Series, spelt: pl.Series | None, name: str
) -> tuple[pl.Series | None, list[Notice]]:
    """Warns where a final zero may matter, as in `4.10` beside `4.1` or `4.9`.

    Also returns the column as text, if it surely does. `spelt` is its entry in `Cells.spellings`.
    """

    def texts(step: int) -> pl.Series:
        written = to_text(cells.gather_every(step))
        return written if spelt is None else spelt.gather_every(step).fill_null(written)

    step, unusual = len(cells) // _N_SAMPLED_CELLS + 1, cells if cells.dtype == pl.String else spelt
    if (
        unusual is None
        or not (unusual.gather_every(step) if step > 1 else unusual).str.contains(_ZERO_AT_END).any()
    ):
        return None, []
    sample = texts(step)
    counts = dict(sample.filter(sample.str.contains(r"^[0-9]+\.[0-9]+$")).value_counts().iter_rows())
    zeros = sorted(text for text in counts if re.search(_ZERO_AT_END, text))
    parts = [text.partition(".")[2] for text in counts]
    are_sections = all(
        len(part) < 3 and part == str(int(part)) and int(part) < _MOST_SUBSECTIONS for part in parts
    )
    twin = next((text for text in zeros if min(counts[text], counts.get(text[:-1], 0)) > 1), None)
    if twin and are_sections:
        message = (
            f"'{name}' was read as text, because '{twin[:-1]}' and '{twin}' both occur often. "
            f"If they are no codes but one number, send `type={name}:numeric`."
        )
        return texts(1), [notice("codes_as_text", message, name, choices=[as_type(name, "numeric")])]
    if not twin and not (zeros and are_sections and 1 in map(len, parts)):
        return None, []
    cell = twin or zeros[0]
    message = (
        f"In '{name}', '{cell}' was read as the number {cell[:-1]}. "
        f"If it is a code, such as a section or a version, send `type={name}:categorical`."
    )
    return None, [notice("final_zeros", message, name, choices=[as_type(name, "categorical")])]

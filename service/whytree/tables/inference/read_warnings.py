"""Warnings about how a column was typed."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from whytree.engine.model.columns import DAY, ColumnType, show_date
from whytree.problems import Choice, Notice, choice, listing, notice
from whytree.tables import spelling
from whytree.tables.conventions import trial_cells
from whytree.tables.date_spelling import full_year
from whytree.tables.inference.ids import is_named_as_amount
from whytree.tables.number_spelling import CURRENCY, FOOTNOTE
from whytree.tables.parsing import Parsed
from whytree.tables.table import Profile

_LIKE_A_NUMBER = r"^[-+(\p{Sc}\s]*[0-9][0-9.,'\s]*(?:[%)\p{Sc}\s]*| [\p{L}/]{1,4})$"
_LIKE_A_DATE = r"^[0-9]{1,4}[-/. ](?:[0-9]{1,2}|[A-Za-z]{3,9})[-/. ][0-9]{1,4}(?:$|[T ])"
_NOUNS = {
    "numeric": "numbers",
    "date": "dates",
    "time": "times",
    "boolean": "true or false",
    "categorical": "text",
}
_N_EXAMPLES = _FEWEST_DAYS = 5
_DAY_NUMBER_OF_1970 = 25_569
_DAY_NUMBERS = range(32_874, 51_136)  # the years 1990 to 2039


def as_type(name: str, kind: ColumnType) -> Choice:
    return choice(f"Read it as {_NOUNS[kind]}", "type", f"{name}:{kind}")


def of_values(cells: pl.Series, parsed: Parsed, kind: ColumnType, name: str) -> Iterator[Notice]:
    """The warnings for a column that was read as `kind`."""
    if len(parsed.unread):
        message = (
            f"'{name}' was read as {_NOUNS[kind]}. Cells that do not fit count as missing "
            f"({len(parsed.unread):,} in all): {_examples(cells, parsed.unread)}, counting rows from 0. "
            f"Correct them, name them in `missing`, or send `type={name}:categorical`."
        )
        yield notice("unreadable_cells", message, name, choices=[as_type(name, "categorical")])
    if parsed.has_dashes:
        yield spelling.dashes(name)
    if parsed.n_infinite:
        yield spelling.infinite(name)
    if parsed.formatted is not None:
        if parsed.has_percentages:
            yield spelling.percentages(name)
        if len(marked := parsed.formatted.filter(parsed.formatted.str.contains(FOOTNOTE))):
            yield spelling.footnote_mark(marked[0], name, [as_type(name, "categorical")])
        priced = parsed.formatted.filter(parsed.formatted.str.contains(CURRENCY))
        signs = priced.str.extract(CURRENCY, 0).unique().sort()
        if len(signs) > 1:
            message = f"'{name}' mixes {listing(signs.to_list())}. The amounts were read without conversion."
            yield notice("mixed_currencies", message, name)


def two_digit_years(last_year: int, name: str) -> Notice:
    message = (
        f"Two-digit years in '{name}' were read as {last_year - 99} to {last_year}. "
        "For others, send `last_year` with the file, or write all four digits."
    )
    choices = [_up_to(year) for year in (last_year - 50, last_year + 50) if 100 <= year <= 9999]
    return notice("two_digit_years", message, name, choices=choices)


def unknown_century(question: str, this_year: int, name: str) -> Notice:
    choices = [_up_to(this_year), _up_to(this_year + 50)]
    return notice("ambiguous_century", f"'{name}' was read as text. {question}", name, choices=choices)


def _up_to(last_year: int) -> Choice:
    return choice(f"They are {last_year - 99} to {last_year}", "last_year", last_year)


def ambiguous_century(year: int, this_year: int, name: str) -> str:
    past = full_year(year, this_year)
    return (
        f"Nothing shows whether the year {year:02} in '{name}' is {past} or {past + 100}. "
        "Send the latest year that two digits may stand for: "
        f"`last_year={this_year}` for the past, or `last_year={this_year + 50}`."
    )


def merged_categories(merged: Mapping[str, str], name: str) -> Notice:
    shown = ", ".join(f"'{text[:40]}' as '{merged[text][:40]}'" for text in sorted(merged)[:_N_EXAMPLES])
    message = (
        f"In '{name}', other spellings of a category were read as its commonest ({len(merged):,} in all): "
        f"{shown}. To keep them apart, send `type={name}:categorical`."
    )
    return notice(
        "merged_categories", message, name, choices=[choice("Keep them apart", "type", f"{name}:categorical")]
    )


def codes_as_text(name: str) -> Notice:
    message = (
        f"'{name}' was read as text, because it holds codes with leading zeros or very many digits. "
        f"If they are quantities, send `type={name}:numeric`."
    )
    return notice("codes_as_text", message, name, choices=[as_type(name, "numeric")])


def padded_numbers(name: str) -> Notice:
    message = (
        f"'{name}' looks like days, months or hours, so its leading zeros were dropped. "
        f"If it holds codes, send `type={name}:categorical`."
    )
    return notice("padded_numbers", message, name, choices=[as_type(name, "categorical")])


def doubtful_months(cell: str, other_reading: str, name: str) -> Notice:
    message = (
        f"'{name}' was read as text, because '{cell}' may be {other_reading}. "
        f"If it is a month and a year, send `type={name}:date`."
    )
    return notice("dates_as_text", message, name, choices=[as_type(name, "date")])


def bare_times(cell: str, name: str) -> Notice:
    message = (
        f"In '{name}', '{cell}' was read as hours and minutes. "
        f"If it is a ratio or a score, send `type={name}:categorical`."
    )
    return notice("times", message, name, choices=[as_type(name, "categorical")])


def ambiguous_times(cell: str, name: str) -> Notice:
    message = (
        f"'{name}' was read as text, because '{cell}' stands among times with seconds, and may lack its "
        f"hours. If so, write '0:{cell.zfill(5)}'. If it is hours and minutes, send `type={name}:time`."
    )
    return notice("ambiguous_times", message, name, choices=[as_type(name, "time")])


def shared_marker(names: Sequence[str]) -> Notice:
    message = (
        f"A number in `missing` holds for every column, and blanked cells of {listing(names, most=20)}. "
        "If it is a real value in one of them, name the others, as in `missing=column:0`."
    )
    return notice("shared_missing_marker", message)


def ambiguous_dates(cell: str, name: str) -> Notice:
    message = (
        f"'{name}' was read as text, because nothing shows whether the day or the month comes first in "
        f"'{cell}'. Send `date_order=dmy` or `date_order=mdy` to read it as dates."
    )
    choices = [
        choice("The day is first", "date_order", "dmy"),
        choice("The month is first", "date_order", "mdy"),
    ]
    return notice("ambiguous_dates", message, name, choices=choices)


def left_as_text(examples: pl.Series, kind: ColumnType, name: str) -> Notice:
    shown = [cell[:40] for cell in examples.head(1000).unique(maintain_order=True).head(3)]
    cure = {"date": "Write 2024-12-31", "time": "Write 18:30"}.get(kind, "Write numbers as 1234.5")
    message = (
        f"'{name}' looks like {_NOUNS[kind]} but was read as text, because of {listing(shown)}. "
        f"{cure}, and name any marker for a missing value in `missing`."
    )
    return notice(f"{_NOUNS[kind]}_as_text", message, name)


def of_lookalikes(cells: pl.Series, name: str) -> Iterator[Notice]:
    """Text that was meant as numbers or dates, in a spelling that is not read."""
    trial = trial_cells(cells)
    patterns: dict[ColumnType, str] = {"date": _LIKE_A_DATE, "numeric": _LIKE_A_NUMBER}
    for kind, pattern in patterns.items():
        alike = trial.filter(trial.str.contains(pattern))
        if len(alike) * 2 > len(trial):
            yield left_as_text(alike, kind, name)
            return


def of_day_numbers(profiles: Sequence[Profile]) -> Iterator[Notice]:
    """Dates that a spreadsheet saved without their format. Few amounts keep to so narrow a range."""
    for column in profiles:
        if column["whole"] and column["distinct"] >= _FEWEST_DAYS and not column["looks_like_id"]:
            name, low, high = column["name"], int(column["min"] or 0), int(column["max"] or 0)
            if low in _DAY_NUMBERS and high in _DAY_NUMBERS and not is_named_as_amount(name):
                day = show_date((low - _DAY_NUMBER_OF_1970) * DAY, whole_days=True)
                message = (
                    f"'{name}' was read as numbers, but may be a spreadsheet's dates: {low} would be {day}. "
                    "If so, format the column as dates and save it again."
                )
                yield notice("day_numbers", message, name)


def of_categories(cells: pl.Series, name: str) -> Iterator[Notice]:
    distinct = cells.unique().drop_nulls()
    lower = distinct.str.to_lowercase()
    is_ascii = (lower.str.len_bytes() == lower.str.len_chars()).all()
    folded = (lower if is_ascii else lower.str.normalize("NFKC")).str.strip_suffix(".")
    if folded.n_unique() < len(folded):
        alike = distinct.filter(folded == folded.filter(folded.is_duplicated()).min()).sort()
        message = (
            f"In '{name}', {listing(alike.to_list())} were kept as different categories. "
            "If they are one, spell them alike."
        )
        yield notice("similar_categories", message, name)
    if markers := distinct.filter(lower.is_in([*spelling.NOT_AVAILABLE, "none"])).sort().to_list():
        message = (
            f"In '{name}', {listing(markers)} was kept as a category. "
            f"If it marks a missing value, send `missing={name}:{markers[0]}`."
        )
        yield notice(
            "possible_missing_marker",
            message,
            name,
            choices=[choice("It means missing", "missing", f"{name}:{markers[0]}")],
        )


def _examples(cells: pl.Series, rows: pl.Series) -> str:
    return ", ".join(f"'{cells[row][:40]}' in row {row}" for row in rows.head(_N_EXAMPLES))

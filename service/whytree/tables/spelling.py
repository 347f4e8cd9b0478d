"""How a cell may be spelt, in plain Python. `parsing` reads whole columns by the same rules."""

import re
import unicodedata
from collections.abc import Sequence
from math import isfinite

from whytree.engine.model.columns import ColumnType, show_date, show_number, spell
from whytree.problems import Choice, Invalid, Notice, choice, notice
from whytree.tables.date_spelling import to_moment
from whytree.tables.number_spelling import (
    FIRST_INEXACT_INTEGER,
    INTEGER,
    LEADING_ZERO,
    DecimalMark,
    to_number,
)

# Listed, because Python and Polars each have their own idea of white space.
SPACES = " \t\r\n\u00a0\u2009\u202f\u3000"
MISSING = ("", "?")
# Each of these may also be an accountant's zero, or a step on a scale from ++ to --.
DASHES = ("-", "--", "\u2013", "\u2014")
# Missing only where the column is not text: there, NA may be Namibia. Compared in lower case.
NOT_AVAILABLE = (
    *("na", "n/a", "n.a.", "<na>", "null", "none", "nan", "-nan", "nat", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!", "#error!"),
    *(".", "..", "...", "…", "---", "----", *DASHES),
)
INFINITE = tuple(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞"))
BOOLEANS = {"false": False, "true": True}
# What else answers a yes/no question, in a column that is known to ask one. Compared as `category_key`.
TRUTHS = BOOLEANS | {
    "no": False,
    "yes": True,
    "n": False,
    "y": True,
    "f": False,
    "t": True,
    "0": False,
    "1": True,
}

# East Asian keyboards type a full-width twin for each character of ASCII.
FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)} | {"\u3000": " ", "\uffe5": "¥"}

_NARROWED, _WIDENED = str.maketrans(FULL_WIDTH), {ord(narrow): wide for wide, narrow in FULL_WIDTH.items()}
_BARE_NUMBER = re.compile(r"[-+0-9.,eE]+")
_EXPECTED = {
    "numeric": "a number",
    "boolean": "true or false",
    "date": "a date such as 2024-12-31",
    "time": "a time such as 18:30 or 1:05:30",
}


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(SPACES))


def narrow(text: str) -> str:
    return text if text.isascii() else text.translate(_NARROWED)


def widen(text: str) -> str:
    return text.translate(_WIDENED)


def by_width(text: str) -> tuple[str, str]:
    return narrow(text), widen(text)


def unquoted(text: str) -> str:
    """Without single quotes around it. A file that is read with `quote="` keeps them in its cells."""
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] == "'" else text


def fold(text: str) -> str:
    """Text with its case and spaces ignored."""
    return "".join(unicodedata.normalize("NFC", text).casefold().split())


def loosest(text: str) -> str:
    """Text with its case, its width, its spaces and a final period ignored."""
    return category_key(fold(text))


def by_period(text: str) -> tuple[str, str]:
    """Text without a final period, and with one more."""
    return text.removesuffix("."), f"{text}."


def category_key(text: str) -> str:
    """Text with its case, its width and a final period ignored."""
    return narrow(text).lower().removesuffix(".")


def to_truth(text: str) -> bool | None:
    """`Yes.`, `T` and `1.0` are true."""
    return TRUTHS.get(category_key(text).removesuffix(".0"))


def as_text(value: object, *, column: str, row: int) -> str:
    """The cell that a CSV file would hold for a JSON value."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, int):
        return spell(value)
    if isinstance(value, float) and isfinite(value):
        return spell(show_number(value))
    raise bad_cell(column, row, "Each value must be text, a finite number, true, false or null.")


def plain_spelling(text: str) -> str | None:
    """The one spelling of a boolean, number or date (`TRUE` as `true`, `12.0` as `12`). Codes have none."""
    if text.lower() in BOOLEANS:
        return text.lower()
    if _BARE_NUMBER.fullmatch(text) and (number := to_number(text)) is not None:
        too_long = abs(number) >= FIRST_INEXACT_INTEGER and re.match(INTEGER, text)
        return None if too_long or re.match(LEADING_ZERO, text) else spell(show_number(number))
    moment = to_moment(text)
    return None if moment is None else show_date(moment, whole_days=True)


def unreadable(text: str, kind: ColumnType, *, column: str, row: int) -> Invalid:
    advice = f"'{text[:80]}' is not {_EXPECTED[kind]}. Correct it, or leave it empty if it is missing."
    if kind == "date" and None not in (to_moment(text, "dmy"), to_moment(text, "mdy")):
        advice = (
            f"nothing shows whether the day or the month comes first in '{text}'. "
            "Write it as 2024-12-31, or send `date_order=dmy` or `date_order=mdy` with a file."
        )
    elif kind == "date" and to_moment(text) is not None:
        advice = f"'{text}' goes against the order of day and month in force. Write it as 2024-12-31."
    elif kind == "numeric" and (number := to_number(text)) is not None:
        return bare_percentage(number, column=column, row=row)
    return bad_cell(column, row, advice)


def bare_percentage(number: float, *, column: str, row: int) -> Invalid:
    advice = (
        f"the column holds percentages, so {show_number(number)} would be {number * 100:.12g}%. "
        f"Write '{show_number(number)}%', or the fraction {number / 100:.12g}."
    )
    return bad_cell(column, row, advice)


def ambiguous_number(text: str, mark: DecimalMark, *, column: str, is_in_file: bool) -> Notice:
    other_mark: DecimalMark = "." if mark == "," else ","
    taken, other = (show_number(to_number(text, each) or 0) for each in (mark, other_mark))
    message = f"In '{column}', '{text}' was read as {taken}, not {other}."
    if not is_in_file:
        return notice("ambiguous_number", f"{message} Send a JSON number to leave no doubt.", column)
    message += f" If that is wrong, send `decimal={other_mark}` with the file."
    return notice(
        "ambiguous_number", message, column, choices=[choice(f"It is {other}", "decimal", other_mark)]
    )


def footnote_mark(text: str, column: str, choices: Sequence[Choice] = ()) -> Notice:
    message = f"In '{column}', a number with a footnote mark, as in '{text[:40]}', was read as that number."
    return notice("footnote_marks", message, column, choices=choices)


def dashes(column: str) -> Notice:
    return notice("dashes", f"A dash in '{column}' counts as missing. If it means zero, write 0.", column)


def infinite(column: str) -> Notice:
    return notice("infinite_values", f"Infinity in '{column}' counts as missing.", column)


def percentages(column: str) -> Notice:
    return notice("percentages", f"Percentages in '{column}' were read as fractions: 12% is 0.12.", column)


def bad_cell(column: str, row: int, message: str) -> Invalid:
    return Invalid(
        "invalid_value",
        f"Row {row} (counting from 0), column '{column}': {message}",
        errors=[{"field": column, "message": message, "row": row}],
    )

"""How a cell may be spelt, in plain Python. `parsing` reads whole columns by the same rules."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from math import isfinite

from whytree.engine.model.columns import ColumnType, show_date, show_number, spell
from whytree.problems import Invalid

# Listed, because Python and Polars each have their own idea of white space.
SPACES = " \t\r\n\u00a0\u2009\u202f\u3000"
MISSING = ("", "?")
# Missing only where the column is not text: there, NA may be Namibia. Compared in lower case.
NOT_AVAILABLE = ("na", "n/a", "null", "nan")
BOOLEANS = {"false": False, "true": True}

LEADING_ZERO = r"^[+-]?0[0-9]"
INTEGER = r"^[+-]?[0-9]+$"
FIRST_INEXACT_INTEGER = 2.0**53

ISO_DATE = (
    r"^(?P<day>[0-9]{4}-[0-9]{2}-[0-9]{2})"
    r"(?:[T ](?P<hour>[01][0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9])(?:\.(?P<fraction>[0-9]{1,9}))?)?"
    r"(?:Z|(?P<sign>[+-])(?P<zone_hour>[01][0-9]|2[0-3])(?::?(?P<zone_minute>[0-5][0-9]))?)?)?$"
)
# The years 1 to 9999, in milliseconds since 1970: what a date can be shown as.
FIRST_MOMENT, LAST_MOMENT = -62_135_596_800_000, 253_402_300_799_999

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXPECTED = {"numeric": "a number", "boolean": "true or false", "date": "a date such as 2024-12-31"}


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(SPACES))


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
    raise _bad_cell(column, row, "Each value must be text, a finite number, true, false or null.")


def to_number(text: str) -> float | None:
    if not text.isascii() or "_" in text or text != text.strip():
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None


def to_moment(text: str) -> float | None:
    """Milliseconds since 1970. A time with no zone is in UTC."""
    if not re.fullmatch(ISO_DATE, text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    elapsed = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
    return float(elapsed) if FIRST_MOMENT <= elapsed <= LAST_MOMENT else None


def plain_spelling(text: str) -> str | None:
    """The one spelling of a boolean, number or date (`TRUE` as `true`, `12.0` as `12`). Codes have none."""
    if text.lower() in BOOLEANS:
        return text.lower()
    if (number := to_number(text)) is not None:
        too_long = abs(number) >= FIRST_INEXACT_INTEGER and re.match(INTEGER, text)
        return None if too_long or re.match(LEADING_ZERO, text) else spell(show_number(number))
    moment = to_moment(text)
    return None if moment is None else show_date(moment, whole_days=True)


def unreadable(text: str, kind: ColumnType, *, column: str, row: int) -> Invalid:
    advice = f"'{text[:80]}' is not {_EXPECTED[kind]}. Correct it, or leave it empty if it is missing."
    return _bad_cell(column, row, advice)


def _bad_cell(column: str, row: int, message: str) -> Invalid:
    return Invalid(
        "invalid_value",
        f"Row {row} (counting from 0), column '{column}': {message}",
        errors=[{"field": column, "message": message, "row": row}],
    )

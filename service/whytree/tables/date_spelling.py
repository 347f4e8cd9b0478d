"""How a date may be spelt: a month, or a day and perhaps a time. Python and Polars share the patterns."""

import re
from datetime import date
from typing import Literal

from whytree.engine.model.columns import DAY

DateOrder = Literal["dmy", "mdy"]

# The years 1 to 9999, in milliseconds since 1970: what a date can be shown as.
FIRST_MOMENT, LAST_MOMENT = -62_135_596_800_000, 253_402_300_799_999

# The last digit of the day, and the start of its time. SAS joins them by a colon.
DAY_END = r"([0-9])(?:T|:|,? +)[0-9]{1,2}:"
CLOCK = (
    r"^(?:T|:|,? +)(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    "(?:[ \u00a0\u202f]?(?P<half>[AaPp])[Mm])?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hour>[01][0-9]|2[0-3])(?::?(?P<zone_minute>[0-5][0-9]))?)?$"
)
_OVER_12, _UP_TO_12 = "(?:1[3-9]|2[0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
PROOF_OF: dict[DateOrder, str] = {
    "dmy": rf"^{_OVER_12}[-/.]{_UP_TO_12}[-/.][0-9]{{2}}",
    "mdy": rf"^{_UP_TO_12}[-/.]{_OVER_12}[-/.][0-9]{{2}}",
}
# The latest year that two digits stand for, unless the column or the caller gives another.
LAST_YEAR = 2068

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelt: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelt in (name, name[:3])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4}|\d\d)"
_RECENT_YEAR = r"(?:1[6-9]|2[01])\d\d"  # with no day beside it, any other is more likely part of a code
_DAYS = [
    re.compile(pattern, re.ASCII | re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?|[a-z]{3})\2(?P<day>\d\d?)",
        # 1.2.10 is more often a version or a section than a date.
        rf"(?!\d[-.]\d\d?[-.]\d\d$|\d\d[-.]\d[-.]\d\d$)(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2{_YEAR}",
        rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        # A month stands for its first day.
        rf"(?P<year>{_RECENT_YEAR})(?:[-/]|-?M| (?=[a-z]))(?P<month>\d\d|[a-z]{{3,9}})",
        rf"(?P<month>\d\d?)[-/](?P<year>{_RECENT_YEAR})",
        rf"{_MONTH},?[-/ ]?(?P<year>{_RECENT_YEAR})",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",
    )
]
_EPOCH = date(1970, 1, 1)


def written_year(day: str) -> str | None:
    """The two or four digits of a day's year."""
    return found["year"] if (found := _match_day(day)) else None


def full_year(two_digits: int, last_year: int) -> int:
    return last_year - (last_year - two_digits) % 100


def to_day(text: str, order: DateOrder | None, last_year: int | None = LAST_YEAR) -> int | None:
    """Days since 1970. A day that needs an `order` or a `last_year` is not read where that is None."""
    if (found := _match_day(text)) is None:
        return None
    parts = found.groupdict()
    if "first" in parts:
        day, month = int(parts["first"]), int(parts["second"])
        if order is None and day != month and max(day, month) <= 12:
            return None
        if order == "mdy" or (order is None and month > 12):
            day, month = month, day
    else:
        day, named = int(parts.get("day", 1)), parts["month"].lower()
        month = int(named) if named.isdigit() else _MONTHS.get(named, 0)
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        if last_year is None:
            return None
        year = full_year(year, last_year)
    try:
        return (date(year, month, day) - _EPOCH).days
    except ValueError:
        return None


def to_moment(text: str, order: DateOrder | None = None, last_year: int = LAST_YEAR) -> float | None:
    """Milliseconds since 1970. A time with no zone is in UTC."""
    end = re.search(DAY_END, text)
    day = to_day(text[: end.end(1)] if end else text, order, last_year)
    time = _to_time(text[end.end(1) :]) if end else 0
    if day is None or time is None:
        return None
    moment = day * DAY + time
    return float(moment) if FIRST_MOMENT <= moment <= LAST_MOMENT else None


def _match_day(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(text) for pattern in _DAYS)), None)


def _to_time(text: str) -> int | None:
    if (clock := re.fullmatch(CLOCK, text)) is None:
        return None
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if clock["half"] in "Pp" else 0)
    zone = int(clock["zone_hour"] or 0) * 60 + int(clock["zone_minute"] or 0)
    minutes = hour * 60 + int(clock["minute"]) + (zone if clock["sign"] == "-" else -zone)
    return (minutes * 60 + int(clock["second"] or 0)) * 1000 + int(f"{clock['fraction'] or ''}000"[:3])

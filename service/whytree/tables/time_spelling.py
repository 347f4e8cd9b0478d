"""How a time may be spelt: a time of day, or a duration. Both are milliseconds, the first since midnight."""

import re
from decimal import Decimal

from whytree.engine.model.columns import DAY, HOUR, LONGEST_TIME, MINUTE, SECOND

_UNITS = {"days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": SECOND}
_AMOUNT, _SECONDS = r"\d{1,15}(?:[.,]\d{1,9})?", r"[0-5]\d(?:[.,]\d{1,9})?"
_SPELLINGS = [
    re.compile(pattern, re.ASCII | re.IGNORECASE)
    for pattern in (
        rf"(?P<sign>-)?(?P<hours>\d{{1,9}}):(?P<minutes>[0-5]\d)(?::(?P<seconds>{_SECONDS}))?",
        rf"(?P<hours>0?\d|1[0-2])(?::(?P<minutes>[0-5]\d)(?::(?P<seconds>{_SECONDS}))?)?"
        "[ \u00a0\u202f]?(?P<half>[ap])\\.?m\\.?",
        r"(?P<minutes>\d{1,9}):(?P<seconds>[0-5]\d[.,]\d{1,9})",
        # As Python and pandas write one: the sign is that of the days alone.
        rf"(?P<days>-?\d{{1,9}}) days?"
        rf"(?:,? \+?(?P<hours>\d\d?):(?P<minutes>[0-5]\d):(?P<seconds>{_SECONDS}))?",
        rf"(?P<sign>-)?P(?:(?P<days>\d{{1,9}})D)?(?:T(?:(?P<hours>{_AMOUNT})H)?(?:(?P<minutes>{_AMOUNT})M)?"
        rf"(?:(?P<seconds>{_AMOUNT})S)?)?",
        rf"(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?,? ?)?(?:(?P<hours>{_AMOUNT}) ?h(?:(?:ou)?rs?)?,? ?)?"
        rf"(?:(?P<minutes>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?"
        rf"(?:(?P<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?",
    )
]
# These are as likely to be metres, a decade, a code or a flat.
_WEAK = re.compile(r"[\d.,]+ ?[dhms]|p\d+d", re.IGNORECASE)
TWO_PARTS = r"^([0-9]+):[0-5][0-9]$"
WITH_SECONDS = r"^(?:([0-9]+):[0-5][0-9]:[0-5][0-9]|[0-9]+:[0-5][0-9][.,])"


def to_time(text: str) -> float | None:
    """Of two numbers, as in `3:45`, the first is the hours, unless a fraction follows."""
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _SPELLINGS)), None)
    parts = {name: part for name, part in found.groupdict().items() if part} if found else {}
    amounts = {name: Decimal(part.replace(",", ".")) for name, part in parts.items() if name in _UNITS}
    if "half" in parts:
        amounts["hours"] = amounts["hours"] % 12 + (12 if parts["half"] in "Pp" else 0)
    time = int(sum(amount * _UNITS[name] for name, amount in amounts.items()))
    if not amounts or abs(time) > LONGEST_TIME:
        return None
    return float(-time if "sign" in parts else time)


def is_surely_time(text: str) -> bool:
    return to_time(text) is not None and not _WEAK.fullmatch(text)

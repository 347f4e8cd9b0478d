"""Figures, answers and times as people read them."""

import math
import re
from datetime import UTC, datetime

import orjson


def figure(value: object) -> str:
    """A number to glance at."""
    if value is None:
        return "\N{EN DASH}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if value == int(value) or abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 else f"{value:.4g}"


def answer(value: object) -> str:
    """A class as it is, and a predicted number to six digits."""
    if isinstance(value, float) and abs(value) < 1e15:
        return f"{value:.6g}" if abs(value) < 1e5 else f"{value:.0f}"
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def rule_text(text: str) -> str:
    """With a predicted number rounded. Thresholds stay whole, or a row could seem to go the other way."""
    return re.sub(r"(?<= = )-?\d+\.\d{7,}(e-?\d+)?$", lambda number: answer(float(number[0])), text)


def as_json(document: object) -> str:
    """For people to read: Jinja's `tojson` writes `<=` as an escape."""
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z).decode()


def percent(share: float) -> str:
    """With more decimals near 0% and 100%, so that a rare event does not read as none."""
    gap = min(share, 1 - share)
    decimals = min(max(math.ceil(-math.log10(100 * gap)) + 1, 1), 4) if gap > 0 else 1
    return f"{round(100 * share, decimals):g}%"


def when(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")

"""How a number may be spelt. The patterns mean the same to Python and to Polars.

Most cells can be read in one way only, whatever the file's decimal mark: `1,5`, `1.234,5`, `1,234,567`.
The mark settles the rest, which all look like `1,234` or `1.234`. A measurement may also be given by a
*bound*, such as `<5` or `>200`.
"""

import re
from collections.abc import Collection
from decimal import Decimal
from math import isfinite
from typing import Literal

DecimalMark = Literal[".", ","]

LEADING_ZERO = r"^0[0-9]"
INTEGER = r"^[+-]?[0-9]+$"
FIRST_INEXACT_INTEGER = 2.0**53

_GAPS = " \u00a0\u2009\u202f"
_MINUS = "\u2212\u2013"
_SIGNS = "$€£¥₹₩₽₺₪₫₱₴₦฿"
_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł|Kč"
CURRENCY = rf"(?:(?:R|US|A|C)\$|[{_SIGNS}]|{_CODES})"
# What may stand around the digits, and between them.
AFFIXES = f"+-()%{_MINUS}{_GAPS}{_SIGNS}{_CODES.replace('|', '')}"
GROUPING = f"{_GAPS}'\u2019"
NEGATIVE = rf"^[^0-9]*[-({_MINUS}]|-$"
EITHER_WAY = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"
BOUND_SIGN = "^(<=|>=|=<|=>|[<>≤≥])[ \u00a0\u2009\u202f]*"
# The end of a number, and a mark that points to a note about it.
FOOTNOTE = r"([0-9%]) ?(?:\*{1,3}|[†‡§#]|\[[0-9a-z]{1,2}\]|\([a-z]\))$"
_FINEST_STEP = 1e-9


def _pattern(mark: str, other: str) -> str:
    gap, sign = f"[{_GAPS}]*", f"[-+{_MINUS}]"
    thousands = rf"[1-9][0-9]{{0,2}}(?:(?:[{other}][0-9]{{3}})+|(?:[{GROUPING}][0-9]{{3}})+)"
    lakhs = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|" if mark == "." else ""
    plain = rf"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    digits = rf"(?:(?:{lakhs}{thousands})(?:[{mark}][0-9]+)?|{plain})"
    amount = rf"(?:{CURRENCY}{gap}{digits}|{digits}(?:{gap}(?:%|{CURRENCY}))?)"
    return (
        rf"^(?:{sign}?{plain}[eE][-+]?[0-9]+|{sign}?{amount}|\({amount}\)|{plain}-"
        rf"|{CURRENCY}{gap}(?:{sign}{digits}|\({digits}\)))$"
    )


WITH_POINT, WITH_COMMA = _pattern(".", ","), _pattern(",", ".")
_with_point, _with_comma = re.compile(WITH_POINT).fullmatch, re.compile(WITH_COMMA).fullmatch
_WITHOUT_GROUPING = str.maketrans("", "", GROUPING)


def to_number(text: str, decimal: DecimalMark = ".") -> float | None:
    """`12%` is 0.12, as in a spreadsheet."""
    fits_point = _with_point(text)
    if (decimal == "," or not fits_point) and _with_comma(text):
        digits = text.replace(".", "").replace(",", ".")
    elif fits_point:
        digits = text.replace(",", "")
    else:
        return None
    number = float(digits.strip(AFFIXES).translate(_WITHOUT_GROUPING) + ("e-2" if "%" in text else ""))
    if not isfinite(number):
        return None
    return -number if re.search(NEGATIVE, text) else number


def without_sign(text: str) -> str:
    return re.sub(BOUND_SIGN, "", text)


def without_footnote(text: str) -> str:
    return re.sub(FOOTNOTE, r"\1", text)


def beyond_bound(text: str, mark: DecimalMark, step: float, markers: Collection[float] = ()) -> float | None:
    """The nearest value that meets the bound in a column that is recorded to `step`.

    `<5` is 4 among whole numbers and 4.9 among tenths. Anything nearer would fall on the wrong side of a
    threshold between two recorded values. `<=5` is 5. It is never one of the `markers` of a missing value.
    """
    sign = re.match(BOUND_SIGN, text)
    bound = to_number(text[sign.end() :], mark) if sign else None
    if sign is None or bound is None:
        return None
    exact = Decimal(repr(bound))
    own_step = Decimal(10) ** min(int(exact.normalize().as_tuple().exponent), 0)
    distance = min(Decimal(repr(step or _FINEST_STEP)), own_step) * (-1 if {"<", "≤"} & set(sign[1]) else 1)
    value = float(exact + distance) if sign[1] in "<>" else bound
    return float(exact + distance / 10) if value in markers else value

"""Measurements that are known only by a bound, such as `<5` and `>200`."""

import re
from collections.abc import Collection
from decimal import Decimal

from whytree.tables.number_spelling import DecimalMark, to_number

BOUND_SIGN = "^(<=|>=|=<|=>|[<>≤≥])[ \u00a0\u2009\u202f]*"
_FINEST_STEP = 1e-9


def without_sign(text: str) -> str:
    return re.sub(BOUND_SIGN, "", text)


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

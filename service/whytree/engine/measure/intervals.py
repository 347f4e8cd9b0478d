"""95% confidence intervals: how far a figure could be from the one that endless rows would give."""

from math import exp, lgamma, pi, sqrt

import numpy as np

from whytree.engine.model.arrays import Floats, Positions

Interval = list[float]

_Z = 1.959963984540054
_N_HALVINGS = 50


def effective_rows(weights: Floats, groups: Positions | None = None) -> float:
    """Kish's count: as many rows of equal weight would tell as much. A group counts as one heavy row."""
    totals = weights if groups is None else np.bincount(groups, weights)
    if not totals.any():
        return 0.0
    totals = totals / totals.max()
    return float(totals.sum() ** 2 / np.square(totals).sum())


def share_interval(share: float, n_rows: float) -> Interval:
    """Wilson's, which holds for few rows and for shares of 0 and 1."""
    middle = (n_rows * share + _Z**2 / 2) / (n_rows + _Z**2)
    half = _Z * sqrt(max(n_rows * share * (1 - share), 0) + _Z**2 / 4) / (n_rows + _Z**2)
    return [min(max(middle - half, 0.0), share), max(min(middle + half, 1.0), share)]


def auc_interval(auc: float, n_events: float, n_others: float) -> Interval:
    """Every AUC from which the one seen is within 1.96 standard errors (Newcombe, 2006, method 5)."""
    n_more = (n_events + n_others) / 2 - 1

    def is_plausible(area: float) -> bool:
        spread = area * (1 - area) * (1 + n_more * ((1 - area) / (2 - area) + area / (1 + area)))
        return (area - auc) ** 2 <= _Z**2 * spread / (n_events * n_others)

    def bound(outside: float) -> float:
        inside = auc
        for _ in range(_N_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_plausible(middle) else (inside, middle)
        return inside

    return [bound(0.0), bound(1.0)]


def error_factor(relative_errors: Floats, weights: Floats, n_rows: float) -> float | None:
    """By what factor a mean of positive amounts could be off, given each row's share in its error.

    It is taken on the logarithm, since squared errors are skewed. None where there are too few rows.
    """
    if n_rows < 3:
        return None
    variance = np.average(np.square(relative_errors), weights=weights) / (n_rows - 1)
    return exp(min(student_quantile(n_rows - 1) * sqrt(variance), 100))


def student_quantile(freedom: float) -> float:
    """The t that 95% of Student's distribution lies within, by Simpson's rule and Newton's method."""
    if freedom > 1000:
        return _Z
    peak = exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2)) / sqrt(freedom * pi)
    simpson, quantile = np.array([1, *[4, 2] * 199, 4, 1]) / 1200, _Z
    for _ in range(12):
        density = peak * (1 + np.linspace(0, quantile, len(simpson)) ** 2 / freedom) ** (-(freedom + 1) / 2)
        quantile += float((0.475 - quantile * (simpson * density).sum()) / density[-1])
    return quantile

"""A model's figures for each group of rows, side by side. They are facts, and no verdict."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

import numpy as np

from whytree.engine.measure.intervals import Interval, effective_rows, share_interval
from whytree.engine.measure.metrics import Metrics, Scored, measure
from whytree.engine.model.arrays import Positions
from whytree.engine.model.models import Model

_LONG_TABLES = ("cutoffs", "gains")


def group_figures(model: Model, scored: Scored, members: Sequence[Positions]) -> list[Metrics]:
    """`members` has each group's rows."""
    groups = [_figures(model, Scored(scored.outputs[rows], scored.sample.take(rows))) for rows in members]
    if len(model.class_keys) != 2:
        return groups
    highest = min(groups, key=lambda each: (each["flagged"], -each["rows"]))
    for group in groups if highest["flagged"] < 1 else ():
        group["ratio"] = (1 - group["flagged"]) / (1 - highest["flagged"])
        group["intervals"]["ratio"] = [1.0, 1.0] if group is highest else _ratio_interval(group, highest)
    return groups


def _figures(model: Model, scored: Scored) -> Metrics:
    outputs, sample = scored
    metrics = {name: each for name, each in measure(model, scored).items() if name not in _LONG_TABLES}
    shares: dict[str, Any] = {}
    if len(model.class_keys) == 2:
        sides = {"flagged": model.decide(outputs), "rate": sample.labels}
        for name, labels in sides.items():
            shares[name] = min(float(np.average(labels == model.positive_class, weights=sample.weights)), 1.0)
    n_rows = effective_rows(sample.weights, sample.groups)
    intervals = {name: share_interval(share, n_rows) for name, share in shares.items()}
    if model.is_regression:
        means = {"predicted": outputs[:, 0], "mean": sample.targets}
        shares = {name: float(np.average(each, weights=sample.weights)) for name, each in means.items()}
    unknown = dict.fromkeys(("flagged", "ratio", "rate"))
    return {"rows": sample.n_rows, **unknown, **shares, "intervals": intervals, "metrics": metrics}


def _ratio_interval(group: Metrics, highest: Metrics) -> Interval:
    """From the two shares' own intervals (Donner and Zou's MOVER, 2012)."""
    (a, a_high, a_low), (b, b_high, b_low) = (
        [1 - share for share in (each["flagged"], *each["intervals"]["flagged"])] for each in (group, highest)
    )

    def root(of_a: float, of_b: float) -> float:
        return float(a * b + sqrt(max((a * b) ** 2 - of_a * of_b * (2 * a - of_a) * (2 * b - of_b), 0)))

    low = a_low * (2 * a - a_low) / root(a_low, b_high) if a_low > 0 else 0.0
    return [low, root(a_high, b_low) / (b_low * (2 * b - b_low))]

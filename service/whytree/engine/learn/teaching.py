"""The rows that a small tree learns from when it imitates a *teacher*, a larger model.

A teacher's outputs are less noisy than the labels. A small table is also joined by synthetic rows, which
the teacher labels, so that the search does not fit the noise in a few real ones.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf

import numpy as np

from whytree.engine.learn.fit_context import FitContext
from whytree.engine.measure.synthetic import synthetic_rows
from whytree.engine.model.arrays import Floats
from whytree.engine.model.sample import Sample, joined

_SYNTHETIC_PER_REAL_ROW = 12


def teach(
    context: FitContext,
    teacher: Callable[[Floats], Floats],
    *,
    trust: float,
    most_synthetic: int,
    most_weight: float = inf,
) -> tuple[list[Sample], Floats | None]:
    """The real rows and the synthetic ones, and the teacher's outputs for all of them, if it was needed.

    `trust` is the teacher's share in a real row's target. With two classes a target is the probability of
    class 1. With more it is a class, and cannot be mixed. `most_weight` caps the synthetic rows' total.
    """
    rows = real = context.sample
    n_rows = min(_SYNTHETIC_PER_REAL_ROW * real.n_rows, most_synthetic)
    if 2 * n_rows >= real.n_rows:
        values, weights = synthetic_rows(real, n_rows, context.seed)
        weights = weights * min(most_weight / weights.sum(), 1)
        rows = joined([real, Sample(real.features, real.target, values, np.zeros(n_rows), weights)])
    elif trust == 0:
        return [real], None
    outputs, own_share = teacher(rows.values), (np.arange(rows.n_rows) < real.n_rows) * (1 - trust)
    if rows.n_classes > 2:
        targets = np.where(own_share > 0, rows.targets, outputs.argmax(axis=1))
    else:
        taught = outputs[:, -1] * (rows.n_classes != 1)
        targets = np.where(own_share == 1, rows.targets, taught + own_share * (rows.targets - taught))
    parts = np.split(np.arange(rows.n_rows), [real.n_rows])
    return [replace(rows, targets=targets).take(part) for part in parts], outputs

"""Forward stepwise least squares.

Inputs join one at a time, each the one that removes most of the error left. That is a Cholesky factorisation
with the pivots chosen on the way, so only the chosen inputs' correlations are ever worked out. Products go
through `einsum`, whose sums, unlike those of BLAS, do not depend on the number of threads.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from whytree.engine.model.arrays import Floats

# An input must remove this many times the error variance that is left: about what AIC asks.
_LEAST_F = 2.0
# An input with less of its variance unexplained by those chosen would need huge, cancelling coefficients.
_LEAST_UNEXPLAINED = 1e-3
_LEAST_ROWS_PER_TERM = 3
_ROUNDING = 1e-12


class Fit(NamedTuple):
    """`noise` estimates the error variance on new rows, as a share of the target's variance."""

    chosen: list[int]
    slopes: Floats
    noise: float


def stepwise(inputs: Floats, targets: Floats, n_rows: float, most_terms: int) -> Fit:
    """`targets` and each of `inputs[input, row]` are centred and have length 1, or are all 0."""
    most_terms = min(most_terms, len(inputs), int(n_rows / _LEAST_ROWS_PER_TERM))
    covariance, unexplained = np.einsum("ir,r->i", inputs, targets), np.ones(len(inputs))
    factor, slopes = np.zeros((most_terms, len(inputs))), np.zeros(most_terms)
    chosen: list[int] = []
    left = 1.0
    for step in range(most_terms):
        gains = covariance * covariance / np.where(unexplained > _LEAST_UNEXPLAINED, unexplained, np.inf)
        best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))
        if gains[best] * (n_rows - step - 2) <= _LEAST_F * (left - gains[best]) or gains[best] < _ROUNDING:
            break
        shared = np.einsum("ir,r->i", inputs, inputs[best]) - np.einsum("si,s->i", factor, factor[:, best])
        length = sqrt(unexplained[best])
        factor[step], slopes[step] = shared / length, covariance[best] / length
        covariance -= factor[step] * slopes[step]
        unexplained -= np.square(factor[step])
        left = max(left - gains[best], 0)
        chosen.append(best)
    slopes, triangle = slopes[: len(chosen)], factor[:, chosen]
    for step in reversed(range(len(chosen))):
        slopes[step] /= triangle[step, step]
        slopes[:step] -= triangle[:step, step] * slopes[step]
    spare = n_rows - len(chosen) - 1
    return Fit(chosen, slopes, left * n_rows / spare if spare > 0 else 1.0)

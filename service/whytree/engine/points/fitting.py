"""Fits the points of given rules, in log-odds or in standard deviations of the target, and rounds them.

`points[0]` is the base, and `holds[0]` is true for every row.
"""

from typing import NamedTuple

import numpy as np

from whytree.engine.model.arrays import Flags, Floats, Ints
from whytree.engine.points._design import Design, inverted

# Added to each rule's hessian. It keeps the points finite where a rule's rows all have one class.
RIDGE = 0.1
_MOST_STEPS = 50
_LONGEST_STEP = 2  # Where a probability is near 0 or 1 the hessian vanishes, and Newton's step overshoots.
_NEGLIGIBLE = 1e-3  # in log-likelihood


class Objective(NamedTuple):
    """`targets` are numbers, or probabilities of the event. A real row weighs about 1."""

    targets: Floats
    weights: Floats
    is_squared: bool


class Fit(NamedTuple):
    """`gradients` and `hessians` are by row. `inverse` is that of the loss's curvature in the points."""

    points: Floats
    loss: float
    gradients: Floats
    hessians: Floats
    inverse: Floats
    design: Design

    @property
    def plain_loss(self) -> float:
        """Without the ridge's penalty, which two rules can lessen just by sharing one's points."""
        return self.loss - RIDGE * float((self.points[1:] ** 2).sum()) / 2

    def costs_of_dropping(self) -> Floats:
        """For each term, about what the loss would rise by once the others had made up for it."""
        costs: Floats = self.points**2 / (2 * self.inverse.diagonal())
        return costs

    def without(self, term: int) -> Floats:
        """The other terms' points, moved to make up for it."""
        return np.delete(_pinned(self.points, self.inverse, term, 0)[0], term)


def fit_points(objective: Objective, holds: Flags, start: Floats) -> Fit:
    """By Newton's steps from `start`, each halved until it lowers the loss."""
    design, ridge = Design(holds.view(np.uint8)), np.append(1e-9, np.full(len(start) - 1, RIDGE))

    def at(points: Floats) -> tuple[Fit, Floats]:
        loss, gradients, hessians, slope, curvature = design.expand(points, *objective)
        inverse = inverted(curvature + np.diag(ridge))
        loss += float((ridge * points**2).sum()) / 2
        return Fit(points, loss, gradients, hessians, inverse, design), slope + ridge * points

    (fit, slope), share = at(start), 1.0
    for _ in range(_MOST_STEPS):
        step = np.einsum("ij,j->i", fit.inverse, slope) * share
        if (step * slope).sum() < _NEGLIGIBLE:
            break
        if not objective.is_squared:
            step /= max(abs(step).max() / _LONGEST_STEP, 1)
        tried = at(fit.points - step)
        (fit, slope), share = (tried, 1.0) if tried[0].loss <= fit.loss else ((fit, slope), share / 2)
    return fit


def expansion(objective: Objective, holds: Flags, points: Floats) -> tuple[Floats, Floats]:
    """The loss's slope and curvature in the points."""
    return Design(holds.view(np.uint8)).expand(points, *objective)[3:]


def rounded(fit: Fit, unit: float, origin: float, signs: Ints) -> Floats:
    """Whole numbers of `unit`s, with the base counted from `origin`. A sign of 1 or -1 is kept to.

    The term that the others can least make up for is rounded first, and they then move to make up for it.
    """
    points, inverse = fit.points / unit, fit.inverse
    points[0] -= origin / unit
    whole, waiting = np.zeros(len(points)), list(range(len(points)))
    while waiting:
        term = waiting.pop(int(np.argmin(inverse.diagonal()[waiting])))
        whole[term] = round(points[term]) if points[term] * signs[term] >= 0 else 0
        points, inverse = _pinned(points, inverse, term, whole[term])
    return whole


def _pinned(points: Floats, inverse: Floats, term: int, value: float) -> tuple[Floats, Floats]:
    """The best points, to second order, once one term's are fixed; and the inverse for the terms left."""
    pulls = inverse[term] / inverse[term, term]
    return points + pulls * (value - points[term]), inverse - np.outer(pulls, inverse[term])

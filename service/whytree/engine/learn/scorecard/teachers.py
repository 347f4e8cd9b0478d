"""The larger models whose outputs a card learns from: one without each fold, and their mean."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from whytree.engine.kinds.table import kind_of
from whytree.engine.learn.boosting.fit import fit_without_folds
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.scorecard.smooth import SmoothModel, logistic
from whytree.engine.measure.folds import Fold
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.engine.threads import in_threads

MOST_FEATURES = 64
_BOOSTING = {"early_stopping": True, "learning_rate": 0.1, "n_trees": 300}
_SMOOTH_SHARES = np.linspace(0, 1, 11)
_GAIN_BY_CHANCE = 2  # in held-out log-likelihood, for the best of the teachers tried on pure noise


class Teacher(NamedTuple):
    """`outputs` end with a column of values, or of class 1's probability. Rules may test the `features`."""

    outputs: Callable[[Floats], Floats]
    features: Positions


def leading_features(models: Sequence[Model]) -> Positions:
    """In the table's order."""
    credit = sum((kind_of(each).credit(each) for each in models), np.zeros(len(models[0].features)))
    return np.sort(np.argsort(-credit, kind="stable")[:MOST_FEATURES])


def teachers_for(context: FitContext, folds: list[Fold]) -> list[Teacher] | None:
    """One for each fold, and last one for all rows. None if they do not beat chance on held-out rows."""
    sample = context.sample
    boosted = fit_without_folds(replace(context, params=_BOOSTING), folds)
    features = [leading_features([each]) for each in boosted]

    def smooth_model(fold: int) -> SmoothModel:
        return SmoothModel(folds[fold].training(), features[fold])

    smooth = [] if sample.is_regression else list(in_threads(smooth_model, range(len(folds))))

    def scores(numbers: Sequence[int], share: float, values: Floats) -> Floats:
        total = np.zeros(values.shape[1])
        for fold in numbers:
            total += (1 - share) * boosted[fold].scores(values)[:, 0] if share < 1 else 0
            total += share * smooth[fold].log_odds(values) if share > 0 else 0
        return total / len(numbers)

    held_out = np.zeros((2, sample.n_rows))
    for number, fold in enumerate(folds):
        for share in range(1 + bool(smooth)):
            held_out[share, fold.is_held_out] = scores([number], share, fold.held_out().values)
    shares = _SMOOTH_SHARES.tolist() if smooth else [0]
    gain, best = max((_gain(sample, (1 - each) * held_out[0] + each * held_out[1]), each) for each in shares)
    if gain <= _GAIN_BY_CHANCE:
        return None

    def outputs(numbers: Sequence[int], values: Floats) -> Floats:
        found = scores(numbers, best, values)
        return (found if sample.is_regression else logistic(found))[:, None]

    own = [Teacher(partial(outputs, [number]), each) for number, each in enumerate(features)]
    return [*own, Teacher(partial(outputs, range(len(folds))), leading_features(boosted))]


def _gain(sample: Sample, scores: Floats) -> float:
    """In log-likelihood, over giving every row the mean."""
    targets, weights = sample.targets, sample.weights / sample.weights.mean()
    mean = np.average(targets, weights=weights)
    if sample.is_regression:
        variance = np.average((targets - mean) ** 2, weights=weights)
        return float((weights * (1 - (targets - scores) ** 2 / variance)).sum() / 2) if variance else 0
    plain = np.log(np.where(targets, mean, 1 - mean))
    return float((weights * (scores * targets - np.logaddexp(0, scores) - plain)).sum())

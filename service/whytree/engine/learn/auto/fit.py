"""Chooses the size and the shrinkage of an `auto` tree, and scores it, on one set of folds.

Without each fold, a boosted teacher is trained and a student searches for ever larger trees. The fold's rows
score them. One more student learns from all the rows and the mean of the teachers, and its tree at the step
that did best is the model.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import methodcaller
from statistics import fmean
from typing import NamedTuple

import numpy as np

from whytree.engine.learn.auto.student import Student, as_model, mean_output, search_rows
from whytree.engine.learn.boosting.fit import fit_without_folds
from whytree.engine.learn.compact.searcher import LIMITS, MOST_LEAVES
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.growth import check_magnitudes
from whytree.engine.measure.folds import Fold, k_fold, n_events
from whytree.engine.measure.metrics import LEAST_PROBABILITY, Scored, summarise, total_loss
from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.engine.parameters import Parameter
from whytree.engine.progress import portion
from whytree.engine.threads import in_threads

PARAMETERS = (
    Parameter(
        "max_leaves",
        "integer",
        None,
        "The most leaves; as many are used as help at all. If null, only those that help markedly.",
        low=1,
        high=MOST_LEAVES,
    ),
    *LIMITS,
)

_N_FOLDS = 5
_FEWEST_ROWS = 50
_TEACHER = {"early_stopping": True, "learning_rate": 0.1, "n_trees": 200}
_MOST_CLASSES_TAUGHT = 30  # Boosting grows a tree for each class in every round.
_TRUST = 0.75  # the teacher's share in a real row's label
_STRENGTHS = (1, 10, 100, 1000)  # of shrinkage, in rows
# What each doubling of the leaves must add to the correlation between outputs and targets.
_PRICE_OF_DOUBLING = 0.01
_GAIN_BY_CHANCE = 2  # in held-out log-likelihood, for the best of the sizes tried on pure noise
_TEACHING_SHARE = 0.4


def can_cross_validate(sample: Sample) -> bool:
    """Whether every fold gets some rows, and among them an event."""
    rows = sample.without_features().take(np.flatnonzero(sample.weights > 0))
    return rows.n_rows >= _FEWEST_ROWS and n_events(rows) >= _N_FOLDS and rows.n_groups > 1


class _Step(NamedTuple):
    """The size of a fold's tree, and its loss on the fold's own rows at each strength of shrinkage.

    `smooth_loss` is against labels mixed as the student's were. It is far less noisy, and chooses the size.
    """

    n_leaves: int
    losses: list[float]
    smooth_loss: float


class _Trial:
    """A student, and rows that neither it nor its teacher has seen."""

    def __init__(
        self, context: FitContext, teachers: Sequence[Model], fold: Fold, strengths: list[float]
    ) -> None:
        context = context.on(fold.training())
        self.student, self._held_out = Student(context, teachers, _TRUST), fold.held_out()
        self._strengths, self._class_factors = strengths, context.class_factors
        self._expected = mean_output(teachers, self._held_out.values) if teachers else None
        self.steps = [self._scored()]

    def advance(self) -> None:
        self.student.advance()
        self.steps.append(self._scored())

    def _scored(self) -> _Step:
        trees, held = self.student.shrunk(self.student.counted(-1), self._strengths), self._held_out
        outputs = [tree.router.predict(held.values)[0] for tree in trees]
        losses = [total_loss(Scored(each, held), self._class_factors) for each in outputs]
        if self._expected is None:
            return _Step(trees[0].n_leaves, losses, min(losses))
        imitation = _imitation_loss(outputs[-1], self._expected, held, self._class_factors)
        return _Step(trees[0].n_leaves, losses, _TRUST * imitation + (1 - _TRUST) * losses[-1])


def fit(context: FitContext) -> Fitted:
    check_magnitudes(context.sample, context.weights)
    given = context.sample
    if not given.weights.all():
        given = given.take(np.flatnonzero(given.weights))
    # The folds are cut from all the rows, so that all are scored even where only a draw is searched.
    all_folds = k_fold(given, min(_N_FOLDS, given.n_groups), context.seed)
    sample, rows = search_rows(given, context.seed, all_folds)
    folds = [Fold(sample, fold.is_held_out[rows]) for fold in all_folds]
    strengths = [given.weights.mean() * each for each in (0,) * sample.is_regression + _STRENGTHS]
    teaching = replace(context.on(sample, portion(context.progress, 0, _TEACHING_SHARE)), params=_TEACHER)
    teachers = fit_without_folds(teaching, folds) if sample.n_classes <= _MOST_CLASSES_TAUGHT else []

    def trial_of(number: int) -> _Trial:
        return _Trial(context, teachers[number : number + 1], folds[number], strengths)

    trials = list(in_threads(trial_of, range(len(folds))))
    whole = Student(context.on(sample), teachers, _TRUST)
    price, best = _PRICE_OF_DOUBLING * (context.params["max_leaves"] is None), 0
    while not all(trial.student.is_done for trial in trials) and not _is_far_past(trials, best):
        list(in_threads(methodcaller("advance"), [whole, *trials]))
        best = int(_scores(trials, sample, price).argmax())
        context.progress(_TEACHING_SHARE + (1 - _TEACHING_SHARE) * whole.progress)
    strength = strengths[np.sum([trial.steps[best].losses for trial in trials], axis=0).argmin()]
    model = as_model(context, whole.finished(best, strength, given))
    scored = [
        Scored.by(as_model(context, trial.student.finished(best, strength)), fold.held_out())
        for trial, fold in zip(trials, all_folds, strict=True)
    ]
    return Fitted(model, cross_validation=summarise(model, scored))


def _imitation_loss(outputs: Floats, expected: Floats, sample: Sample, class_factors: Floats) -> float:
    """As `total_loss`, with a teacher's outputs for the labels."""
    if sample.is_regression:
        return total_loss(Scored(outputs, replace(sample, targets=expected[:, 0])), class_factors)
    reweighted = outputs * class_factors / (outputs * class_factors).sum(axis=1, keepdims=True)
    losses = -np.log(np.maximum(reweighted, LEAST_PROBABILITY))
    return float((sample.weights[:, None] * expected * class_factors * losses).sum())


def _n_leaves(trials: list[_Trial], step: int) -> float:
    return fmean(trial.steps[step].n_leaves for trial in trials)


def _scores(trials: list[_Trial], sample: Sample, price: float) -> Floats:
    """The root of the share of a single leaf's loss that each step removes, less the price of its size.

    The root is a correlation, and like AUC it rises fastest at first. So a table with a faint signal still
    gets the leaves to show it. A step earns nothing unless it clearly beats a single leaf on the true labels.
    """
    smooth = np.sum([[step.smooth_loss for step in trial.steps] for trial in trials], axis=0)
    true = np.sum([[step.losses for step in trial.steps] for trial in trials], axis=0).min(axis=1)
    # Twice a log-likelihood is on the scale of a squared error over its variance.
    row_loss = 2 * true[0] / sample.n_rows if sample.is_regression else sample.weights.mean()
    by_chance = _GAIN_BY_CHANCE * row_loss
    explained = np.maximum(smooth[0] - smooth, 0) / (true[0] or 1) * (true < true[0] - by_chance)
    sizes = np.array([_n_leaves(trials, step) for step in range(len(smooth))])
    scores: Floats = np.sqrt(explained) - price * np.log2(sizes)
    return scores


def _is_far_past(trials: list[_Trial], best: int) -> bool:
    """Whether the trees have grown well past the best size. Larger ones are slow and seldom do better."""
    return _n_leaves(trials, -1) > 1.3 * _n_leaves(trials, best) + 6

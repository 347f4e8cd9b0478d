"""`gradient_boosting`: how many rounds to make, and the model that they add up to."""

from dataclasses import asdict
from functools import partial
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.boosting.booster import Booster, as_scores
from whytree.engine.learn.boosting.crew import Crew
from whytree.engine.learn.boosting.settings import Settings, settle
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.growth import check_magnitudes
from whytree.engine.measure.folds import can_choose_size, fold_numbers
from whytree.engine.model.arrays import Floats, Ints, Positions
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Tree
from whytree.engine.parameters import refusal
from whytree.engine.progress import Progress, portion
from whytree.engine.threads import in_threads

_N_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # rows; a small table holds out several folds to get near this
_LEAST_DROP = 5e-4  # of the first loss; a round that saves less over the best so far is no better
_PATIENCE = 2.5  # rounds without a better loss, times the learning rate
_ROUNDS_AT_ONCE = 10


class _Trial(NamedTuple):
    """A booster, the rows that it is judged on, and its trees if they are to be kept."""

    booster: Booster
    rows: Ints
    weights: Floats
    trees: list[Tree] | None = None

    def loss(self) -> float:
        return self.booster.loss(self.rows, self.weights)


def fit(context: FitContext) -> Fitted:
    sample = context.sample
    check_magnitudes(sample, context.weights)
    settings = settle(context)
    is_validated = settings.early_stopping and can_choose_size(context.validation, sample)
    validation = context.validation if is_validated else None
    table = BinnedTable(sample, *([validation] if validation else []))
    n_rounds, progress = settings.n_trees, context.progress
    trees: list[Tree] = []
    with Crew() as crew:
        if settings.early_stopping and validation is None:
            folds = fold_numbers(sample, _N_FOLDS, context.seed)
            n_tried = min(ceil(_ENOUGH_HELD_OUT * _N_FOLDS / sample.n_rows), _N_FOLDS)
            trials = _fold_trials(context, settings, table, crew, folds, n_tried)
            n_rounds = _best_rounds(trials, settings, portion(progress, 0, 0.6))
            progress = portion(progress, 0.6, 1)
        booster = Booster(context, settings, table, table.padded(context.weights), crew, context.seed)
        if validation is not None:
            trial = _validated(booster, context, validation)._replace(trees=trees)
            n_rounds = _best_rounds([trial], settings, progress)
        else:
            for done in range(n_rounds):
                booster.advance(trees)
                progress((done + 1) / n_rounds)
    settled = {name: value for name, value in asdict(settings).items() if context.params[name] is None}
    model = _model(context, booster, trees, n_rounds)
    return Fitted(model, tuned=validation is not None, params=settled | {"n_trees": n_rounds})


def fit_without_folds(context: FitContext, folds: Positions) -> list[EnsembleModel]:
    """For each fold a model of the other rows, with the number of rounds that does best over all folds."""
    settings = settle(context)
    with Crew() as crew:
        trials = _fold_trials(
            context, settings, BinnedTable(context.sample), crew, folds, int(folds.max()) + 1
        )
        trials = [trial._replace(trees=[]) for trial in trials]
        n_rounds = _best_rounds(trials, settings, context.progress)
    return [_model(context, trial.booster, trial.trees or [], n_rounds) for trial in trials]


def _model(context: FitContext, booster: Booster, trees: list[Tree], n_rounds: int) -> EnsembleModel:
    trees = trees[: n_rounds * len(booster.base)]
    return EnsembleModel(
        **context.common,
        trees=tuple(trees),
        impurity="variance",
        combine="sum",
        base=booster.base
        if context.sample.is_regression
        else booster.base - as_scores(context.log_class_factors),
        tree_weights=np.ones(len(trees)),
    )


def _validated(booster: Booster, context: FitContext, validation: Sample) -> _Trial:
    """Rows of a class that training never saw are wrong in every round, and are left out."""
    rows, weights = np.arange(validation.n_rows), validation.weights
    if not validation.is_regression:
        rows = np.flatnonzero((validation.labels >= 0) & (validation.labels < context.sample.n_classes))
        weights = weights[rows] * context.class_factors[validation.labels[rows]]
    return _Trial(booster, (rows + context.sample.n_rows).astype(np.int32), weights)


def _fold_trials(
    context: FitContext, settings: Settings, table: BinnedTable, crew: Crew, folds: Positions, n_tried: int
) -> list[_Trial]:
    trials = []
    for fold in range(n_tried):
        held = np.flatnonzero(folds == fold).astype(np.int32)
        weights = np.where(folds == fold, 0, context.weights)
        if weights.any() and context.weights[held].any():
            booster = Booster(
                context, settings, table.blind_to(folds == fold), weights, crew, context.seed + fold + 1
            )
            trials.append(_Trial(booster, held, context.weights[held]))
    if not trials:
        raise refusal("early_stopping", "There are too few rows to hold any out. Turn 'early_stopping' off.")
    return trials


def _best_rounds(trials: list[_Trial], settings: Settings, progress: Progress) -> int:
    """Boosts until the trials' total loss stops falling."""

    def losses(n_rounds: int, trial: _Trial) -> list[float]:
        found = []
        for _ in range(n_rounds):
            trial.booster.advance(trial.trees)
            found.append(trial.loss())
        return found

    least_drop = _LEAST_DROP * sum(trial.loss() for trial in trials)
    patience = max(_PATIENCE / settings.learning_rate, _ROUNDS_AT_ONCE)
    done, best, lowest = 0, 1, inf
    while done < settings.n_trees and done - best < patience:
        work = partial(losses, min(_ROUNDS_AT_ONCE, settings.n_trees - done))
        for loss in np.sum(list(in_threads(work, trials)), axis=0).tolist():
            done += 1
            if loss < lowest - least_drop:
                best, lowest = done, loss
        progress(done / settings.n_trees)
    return best

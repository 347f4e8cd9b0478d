"""`gradient_boosting`: how many rounds to make, and the model that they add up to."""

from dataclasses import asdict
from functools import partial
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from whytree.engine.learn.binning import BinnedTable
from whytree.engine.learn.boosting.booster import Booster, as_scores
from whytree.engine.learn.boosting.settings import Settings, with_defaults
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.growth import check_magnitudes
from whytree.engine.measure.folds import Fold, can_choose_size, k_fold
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.sample import Sample
from whytree.engine.model.tree import Tree
from whytree.engine.parameters import refusal
from whytree.engine.progress import Progress, portion
from whytree.engine.threads import ThreadPool, in_threads

_N_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # rows; a small table holds out several folds to get near this
_LEAST_DROP = 5e-4  # of the first loss; a round that saves less over the best so far is no better
_PATIENCE = 2.5  # rounds without a better loss, times the learning rate
_ROUNDS_AT_ONCE = 10


class _Trial(NamedTuple):
    """A booster, the rows that it is scored on, and its trees if they are to be kept."""

    booster: Booster
    rows: Ints
    weights: Floats
    trees: list[Tree] | None = None

    def loss(self) -> float:
        return self.booster.loss(self.rows, self.weights)


def fit(context: FitContext) -> Fitted:
    sample = context.sample
    check_magnitudes(sample, context.weights)
    settings = with_defaults(context)
    is_validated = settings.early_stopping and can_choose_size(context.validation, sample)
    validation = context.validation if is_validated else None
    table = BinnedTable(sample, *([validation] if validation else []))
    n_rounds, progress = settings.n_trees, context.progress
    trees: list[Tree] = []
    with ThreadPool() as pool:  # kept for the whole fit, since every tree uses it
        if settings.early_stopping and validation is None:
            folds = k_fold(sample, min(_N_FOLDS, sample.n_groups), context.seed)
            n_tried = ceil(_ENOUGH_HELD_OUT * _N_FOLDS / sample.n_rows)
            trials = _fold_trials(context, settings, table, pool, folds[:n_tried])
            n_rounds = _best_rounds(trials, settings, portion(progress, 0, 0.6))
            progress = portion(progress, 0.6, 1)
        booster = Booster(context, settings, table, table.padded(context.weights), pool, context.seed)
        if validation is not None:
            n_rounds = _best_rounds([_validated(booster, context, validation, trees)], settings, progress)
        else:
            for done in range(n_rounds):
                booster.advance(trees)
                progress((done + 1) / n_rounds)
    settled = {name: value for name, value in asdict(settings).items() if context.params[name] is None}
    model = _model(context, booster, trees, n_rounds)
    return Fitted(model, tuned=validation is not None, params=settled | {"n_trees": n_rounds})


def fit_without_folds(context: FitContext, folds: list[Fold]) -> list[EnsembleModel]:
    """For each fold a model of the other rows, with the number of rounds that does best over all folds."""
    settings = with_defaults(context)
    with ThreadPool() as pool:
        trials = _fold_trials(context, settings, BinnedTable(context.sample), pool, folds)
        trials = [trial._replace(trees=[]) for trial in trials]
        n_rounds = _best_rounds(trials, settings, context.progress)
    return [_model(context, trial.booster, trial.trees or [], n_rounds) for trial in trials]


def _model(context: FitContext, booster: Booster, trees: list[Tree], n_rounds: int) -> EnsembleModel:
    trees = trees[: n_rounds * len(booster.base)]
    offset = 0 if context.sample.is_regression else as_scores(context.log_class_factors)
    return EnsembleModel(
        **context.common,
        trees=tuple(trees),
        impurity="variance",
        combine="sum",
        base=booster.base - offset,
        tree_weights=np.ones(len(trees)),
    )


def _validated(booster: Booster, context: FitContext, validation: Sample, trees: list[Tree]) -> _Trial:
    """Rows of a class that training never saw are wrong in every round, and are left out."""
    rows, weights = np.arange(validation.n_rows), validation.weights
    if not validation.is_regression:
        rows = np.flatnonzero((validation.labels >= 0) & (validation.labels < context.sample.n_classes))
        weights = weights[rows] * context.class_factors[validation.labels[rows]]
    return _Trial(booster, (rows + context.sample.n_rows).astype(np.int32), weights, trees)


def _fold_trials(
    context: FitContext, settings: Settings, table: BinnedTable, pool: ThreadPool, folds: list[Fold]
) -> list[_Trial]:
    trials = []
    for seed, fold in enumerate(folds, start=context.seed + 1):
        held = np.flatnonzero(fold.is_held_out).astype(np.int32)
        weights = np.where(fold.is_held_out, 0, context.weights)
        if weights.any() and context.weights[held].any():
            booster = Booster(context, settings, table.holding_out(fold.is_held_out), weights, pool, seed)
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

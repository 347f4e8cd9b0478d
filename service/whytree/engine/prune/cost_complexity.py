"""Cost-complexity pruning, as in CART: the subtree with the least impurity plus alpha for each leaf."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from whytree.engine.measure.folds import Fold, can_choose_size, k_fold
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.models import TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.prune.method import Pruned, PruningData, subtree
from whytree.engine.prune.sequence import Sequence, alphas, last_within, row_losses
from whytree.engine.threads import in_threads

# Alphas that differ by rounding alone count as equal.
_SLACK = 1 + 1e-9


class Choice(NamedTuple):
    """Where folds chose, `folds` has each one's tree at that alpha, and the rows that it has not seen."""

    alpha: float
    chosen_by: str
    folds: Iterable[tuple[TreeModel, Sample]] = ()


class _Trial:
    """A tree and rows that it has not seen, with its loss on them at any alpha."""

    def __init__(self, model: TreeModel, held_out: Sample, log_loss: bool) -> None:
        strengths = alphas(model)
        self.held_out = held_out
        self.sequence = Sequence.by_strength(model, strengths)
        self.ascending = strengths[self.sequence.order]
        self.losses = self.sequence.losses(held_out, log_loss=log_loss)

    def steps(self, prices: Floats) -> Positions:
        return np.searchsorted(self.ascending, prices * _SLACK, side="right")

    def at(self, price: float) -> TreeModel:
        return self.sequence.at(int(self.steps(np.array([price]))[0]))


def prune(model: TreeModel, data: PruningData, *, alpha: float | None, one_se: bool, cv_folds: int) -> Pruned:
    if alpha is not None:
        return cut_at(model, Choice(alpha, "alpha"))
    return cut_at(model, choose_alpha(model, data, one_se=one_se, n_folds=cv_folds))


def cut_at(model: TreeModel, choice: Choice) -> Pruned:
    alpha, chosen_by, _ = choice
    cut = alphas(model) <= alpha * _SLACK
    return subtree(model, cut, tuned=chosen_by == "validation", alpha=alpha, chosen_by=chosen_by)


def choose_alpha(
    model: TreeModel, data: PruningData, *, n_folds: int, one_se: bool = False, log_loss: bool = False
) -> Choice:
    breaks = np.unique(np.append(alphas(model), 0))
    if data.validation is not None and can_choose_size(data.validation, data.training):
        trial = _Trial(model, data.validation, log_loss)
        return Choice(float(breaks[_best([trial], breaks, one_se)]), "validation")
    training = data.training
    assert training is not None
    n_folds = min(n_folds, training.n_groups)
    if len(breaks) == 1 or n_folds == 1:
        return Choice(0.0, "cross_validation")
    # Each subtree is best over a range of alphas, and is tried at the geometric middle of it.
    middles = np.append(np.sqrt(breaks[:-1]) * np.sqrt(breaks[1:]), np.inf)
    # On a small table one set of folds chooses by luck, and repeating it costs little.
    seeds = [data.seed + 1000 * repeat for repeat in range(max(1, min(3, 10_000 // training.n_rows)))]

    def trial_of(fold: Fold) -> _Trial:
        return _Trial(data.regrow(training.weights * ~fold.is_held_out), fold.held_out(), log_loss)

    all_folds = [fold for seed in seeds for fold in k_fold(training, n_folds, seed)]
    trials = list(in_threads(trial_of, all_folds, data.progress))
    best = _best(trials, middles, one_se, len(seeds))
    folds = ((trial.at(middles[best]), trial.held_out) for trial in trials[:n_folds])
    return Choice(float(breaks[best]), "cross_validation", folds)


def _best(trials: list[_Trial], prices: Floats, one_se: bool, n_repeats: int = 1) -> int:
    """The place of the highest price among those with the least loss, or within a standard error of it."""
    losses = np.sum([trial.losses[trial.steps(prices)] for trial in trials], axis=0)
    best = last_within(losses, losses.min())
    if not one_se:
        return best
    each = np.concatenate([row_losses(trial.at(prices[best]), trial.held_out) for trial in trials])
    weights = np.concatenate([trial.sequence.model.decision_rule.weights(trial.held_out) for trial in trials])
    squares = np.dot(weights, np.square(each - np.average(each, weights=weights)))
    return last_within(losses, losses.min() + np.sqrt(squares * n_repeats))

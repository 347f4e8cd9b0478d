"""Cost-complexity pruning, as in CART: the subtree with the least impurity plus alpha for each leaf."""

import numpy as np

from whytree.engine.measure.folds import fold_numbers
from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.models import TreeModel
from whytree.engine.model.sample import Sample
from whytree.engine.prune.method import Evidence, Pruned, subtree
from whytree.engine.prune.sequence import Sequence, alphas, last_within, row_losses
from whytree.engine.threads import in_threads

# Alphas that differ by rounding alone are one.
_SLACK = 1 + 1e-9


class _Trial:
    """A tree and rows that it has not seen, with its loss on them at any alpha."""

    def __init__(self, model: TreeModel, held_out: Sample) -> None:
        strengths = alphas(model)
        self.held_out = held_out
        self.sequence = Sequence.by_strength(model, strengths)
        self.ascending = strengths[self.sequence.order]
        self.losses = self.sequence.losses(held_out)

    def steps(self, prices: Floats) -> Positions:
        return np.searchsorted(self.ascending, prices * _SLACK, side="right")


def prune(
    model: TreeModel, evidence: Evidence, *, alpha: float | None, one_se: bool, cv_folds: int
) -> Pruned:
    strengths = alphas(model)
    chosen_by = "alpha"
    if alpha is None:
        breaks = np.unique(np.append(strengths, 0))
        if evidence.validation is not None:
            chosen_by = "validation"
            alpha = float(breaks[_best([_Trial(model, evidence.validation)], breaks, one_se)])
        else:
            chosen_by = "cross_validation"
            # Each subtree is best over a range of alphas, and is tried at the geometric middle of it.
            middles = np.append(np.sqrt(breaks[:-1]) * np.sqrt(breaks[1:]), np.inf)
            training = evidence.require_training("Choosing alpha by cross-validation")
            trials = _fold_trials(training, evidence, cv_folds) if len(breaks) > 1 else []
            alpha = float(breaks[_best(trials, middles, one_se, _n_deals(training))]) if trials else 0.0
    cut = strengths <= alpha * _SLACK
    return subtree(model, cut, tuned=chosen_by == "validation", alpha=alpha, chosen_by=chosen_by)


def _fold_trials(training: Sample, evidence: Evidence, n_folds: int) -> list[_Trial]:
    n_folds = min(n_folds, training.n_rows)
    deals = [
        fold_numbers(training, n_folds, evidence.seed + 1000 * deal) for deal in range(_n_deals(training))
    ]

    def trial(held: Flags) -> _Trial:
        return _Trial(evidence.regrow(training.weights * ~held), training.take(np.flatnonzero(held)))

    return list(
        in_threads(trial, [folds == fold for folds in deals for fold in range(n_folds)], evidence.progress)
    )


def _n_deals(training: Sample) -> int:
    """On a small table one deal into folds chooses by luck, and more deals cost little."""
    return max(1, min(3, 10_000 // training.n_rows))


def _best(trials: list[_Trial], prices: Floats, one_se: bool, n_deals: int = 1) -> int:
    """The place of the highest price among those with the least loss, or within a standard error of it."""
    losses = np.sum([trial.losses[trial.steps(prices)] for trial in trials], axis=0)
    best = last_within(losses, losses.min())
    if not one_se:
        return best
    each = np.concatenate(
        [row_losses(trial.sequence.at(int(trial.steps(prices)[best])), trial.held_out) for trial in trials]
    )
    weights = np.concatenate([trial.sequence.model.policy.weights(trial.held_out) for trial in trials])
    squares = np.dot(weights, np.square(each - np.average(each, weights=weights)))
    return last_within(losses, losses.min() + np.sqrt(squares * n_deals))

"""Drops a card's rules one at a time, each time the one that the validation set misses least.

The rules that stay are given the points that come nearest to the whole card's scores. So the validation set
chooses among rules, and never sets a point.
"""

from dataclasses import replace

import numpy as np

from whytree.engine.measure.folds import content_order
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.sample import Sample
from whytree.engine.model.scorecard import Scorecard
from whytree.engine.points.cards import Measure, with_points
from whytree.engine.points.fitting import Fit, Objective, expansion, fit_points
from whytree.engine.prune.method import Pruned, PruningData
from whytree.engine.prune.sequence import score

_MOST_ROWS = 20_000  # of those that points are fitted on, or that put the rules in order


def prune(card: Scorecard, data: PruningData, *, tolerance: float) -> Pruned:
    validation = data.validation
    assert validation is not None
    cards = [card, *_smaller(card, data.training or validation, _scorable(card, validation), data)]
    metric = "rmse" if card.is_regression else "log_loss"
    losses = [score(each, metric, validation) for each in cards]
    chosen = max(place for place, loss in enumerate(losses) if loss <= min(losses) + tolerance)
    totals = cards[chosen].scores((data.training or validation).values)
    child = replace(cards[chosen], total_range=(int(totals.min()), int(totals.max()))) if chosen else card
    return Pruned(child, tuned=True, metric=metric, candidates=cards)


def _scorable(card: Scorecard, validation: Sample) -> Sample:
    """A class that training never saw is as wrong under any card."""
    if card.is_regression:
        return validation
    return validation.take(np.flatnonzero((validation.labels >= 0) & (validation.labels < 2)))


def _drawn(sample: Sample, seed: int) -> Sample:
    return sample.take(content_order(sample, seed)[:_MOST_ROWS])


def _holds(card: Scorecard, sample: Sample) -> Flags:
    return np.ascontiguousarray(np.insert(card.matches(sample.values), 0, True, axis=1).T)


def _smaller(card: Scorecard, fitting: Sample, validation: Sample, data: PruningData) -> list[Scorecard]:
    fitting, validation = _drawn(fitting, data.seed), _drawn(validation, data.seed)
    fitting = replace(fitting, targets=card.predict(fitting.values)[0][:, -1])
    measure = Measure.of(card, fitting, card.exponent)
    imitation = measure.objective(fitting.targets, fitting.weights / (fitting.weights.mean() or 1))
    truth = measure.objective(validation.targets, validation.weights)
    holds, held_out, start = _holds(card, fitting), _holds(card, validation), measure.points(card)
    # Each rule keeps its sign, and so the card keeps to `monotone`.
    signs, terms = np.append(0, np.sign(start[1:])).astype(np.int32), list(range(len(start)))
    fit, cards = fit_points(imitation, holds, start), []
    while len(terms) > 1:
        dropped = _least_missed(fit, truth, held_out[terms])
        del terms[dropped]
        fit = fit_points(imitation, holds[terms], fit.without(dropped))
        premises = [card.premises[term - 1] for term in terms[1:]]
        smaller = with_points(card, premises, measure, fit, signs[terms])
        cards.append(replace(smaller, stats=card.stats[[*map(card.premises.index, smaller.premises), -1]]))
        data.progress(len(cards) / len(card.premises))
    return cards


def _least_missed(fit: Fit, truth: Objective, holds: Flags) -> int:
    """By the loss on the true labels, to second order, once the other terms have made up for it."""
    slope, curvature = expansion(truth, holds, fit.points)
    moves: Floats = -fit.inverse * (fit.points / fit.inverse.diagonal())[:, None]
    bent = np.einsum("ti,ij->tj", moves, curvature)
    return int(((slope + bent / 2) * moves).sum(axis=1)[1:].argmin()) + 1

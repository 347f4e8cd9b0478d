"""Whether rates and scores have moved by more than luck explains, and by enough to matter."""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from whytree.engine.measure.intervals import auc_interval, share_interval
from whytree.engine.measure.metrics import Metrics
from whytree.engine.measure.ranking import Ranking
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.conditions import Condition, merged
from whytree.engine.model.models import Model
from whytree.engine.monitor.tally import (
    AMOUNTS,
    KNOWN,
    KNOWN_FORECASTS,
    SQUARES,
    Binning,
    Kept,
    Tally,
    amounts_of,
)

LEAST_OUTCOMES = 20
_LEAST_ODDS_RATIO = 1.25
_LEAST_SPREADS = 0.2
_LEAST_SCORE_DROP = 0.02
_LEAST_ERROR_FACTOR = 1.1
_N_RATES_TRIED = 33
_Z = 1.96
# A learner picks each test because its rows' rate stood out, and most freely among sets of categories. So
# this much log-likelihood of a training rate is put down to that choice.
_OF_RULE, _OF_TEST, _OF_CATEGORY = 1.0, 1.0, 1.5


class Decay(NamedTuple):
    """The group at `position` was to have the rate or mean `expected`, and has `found`."""

    position: int
    expected: float
    found: float
    n_outcomes: float


def decayed_rules(before: Tally, now: Tally, chance: float) -> list[Decay]:
    """The surest first."""
    assert now.book is not None
    old, new = before.rules.sum(axis=1), now.rules.sum(axis=1)
    allowances = np.array([_allowance(now.book.steps(each), now.binning) for each in now.deciders.tolist()])
    chance /= int((new[KNOWN] * now.certainty >= LEAST_OUTCOMES).sum()) or 1
    found = decayed(now.model, old * before.certainty, new * now.certainty, chance, allowances)
    if now.card is None or len(found) < 2:
        return found
    # A card's rules overlap, so one that decays drags others along. They are judged again without its rows.
    named, sides = [found[0]], [before.kept(), now.kept()]
    while True:
        sides = [each.take(~_holds(each, named[-1].position)) for each in sides]
        old, new = (_card_sums(now.model, each, len(allowances)) for each in sides)
        still = decayed(now.model, old * before.certainty, new * now.certainty, chance, allowances)
        of_all_rows = {each.position: each for each in found}
        if not (others := [of_all_rows[each.position] for each in still if each.position in of_all_rows]):
            return named
        named.append(others[0])


def _allowance(steps: Sequence[Condition], binning: Binning) -> float:
    """Categories count as fewer where some of them have most of the rows."""
    allowance = _OF_RULE + _OF_TEST * len(steps)
    for each in merged(steps):
        if (
            each.categories
            and (shares := binning.features[each.feature].shares[sorted(each.categories)]).any()
        ):
            allowance += _OF_CATEGORY * (np.sqrt(shares).sum() ** 2 / shares.sum() - 1)
    return allowance


def _holds(rows: Kept, rule: int) -> Flags:
    return (rows.holding[:, rule // 8] & (128 >> rule % 8)) > 0


def _card_sums(model: Model, rows: Kept, n_rules: int) -> Floats:
    amounts = amounts_of(model, rows.outputs, rows.targets, rows.weights)
    return np.column_stack([amounts @ _holds(rows, rule) for rule in range(n_rules)])


def decayed(
    model: Model, old: Floats, new: Floats, chance: float, allowances: Floats | float = 0
) -> list[Decay]:
    """Of groups whose sums are `[sum, group]`, each tested at `chance`. The surest come first.

    A group's expected rate moves with the model's forecasts for its rows. So another mix of rows, or outcomes
    for only the approved ones, is no decay.
    """
    tested = np.flatnonzero((old[KNOWN] > 0) & (new[KNOWN] >= LEAST_OUTCOMES))
    allowances = np.broadcast_to(allowances, old.shape[1])[tested]
    (n_old, n_new), (old, new) = (
        (each[KNOWN, tested] for each in (old, new)),
        (old[:, tested], new[:, tested]),
    )
    old, new = old / n_old, new / n_new
    found, expected = new[AMOUNTS], old[AMOUNTS] + new[KNOWN_FORECASTS] - old[KNOWN_FORECASTS]
    if model.is_regression:
        own = (each[SQUARES] - np.square(each[AMOUNTS] - each[KNOWN_FORECASTS]) for each in (old, new))
        variance = np.maximum(np.maximum(*own), np.square(1e-9 * expected) + 1e-300)
        gaps = np.abs(found - expected) / np.sqrt(variance)
        evidence = np.square((gaps - np.sqrt(2 * allowances / n_old)).clip(0, 1e9)) / (2 / n_old + 2 / n_new)
        matters = gaps >= _LEAST_SPREADS
    else:
        expected = expected.clip(0, 1)
        shared = np.linspace(expected, found, _N_RATES_TRIED).clip(1e-12, 1 - 1e-12)
        of_old = (n_old * _divergence(expected, shared) - allowances).clip(0)
        evidence = (of_old + n_new * _divergence(found, shared)).min(axis=0)
        odds = found * (1 - expected), expected * (1 - found)
        matters = np.maximum(*odds) >= _LEAST_ODDS_RATIO * np.minimum(*odds)
    # Luck gives a log-likelihood ratio of x with a chance below 2·exp(-x), however few the rows (Chernoff).
    alarming = np.flatnonzero(matters & (evidence > log(2 / chance)))
    return [
        Decay(tested.item(at), expected.item(at), found.item(at), n_new.item(at))
        for at in alarming[np.argsort(-evidence[alarming], kind="stable")]
    ]


def _divergence(rate: Floats, other: Floats) -> Floats:
    """Kullback and Leibler's."""
    rate = rate.clip(1e-12, 1 - 1e-12)
    found: Floats = rate * np.log(rate / other) + (1 - rate) * np.log((1 - rate) / (1 - other))
    return found


def score_name(model: Model) -> str:
    """R² would change with the mix of rows, so a regression is judged by its error."""
    return "rmse" if model.is_regression else "auc" if len(model.class_keys) == 2 else "accuracy"


def expected_score(model: Model, held_out: Metrics, rows: Kept) -> float | None:
    """The held-out score, moved by how much harder than all rows those with an outcome are to tell apart."""
    score, is_known = held_out.get(score_name(model)), ~np.isnan(rows.targets)
    if score is None or model.is_regression or is_known.all() or not is_known.any():
        return score
    floor = 0.5 if len(model.class_keys) == 2 else 0
    of_all, of_known = (_score_if_right(model, each) - floor for each in (rows, rows.take(is_known)))
    return float(min(floor + (score - floor) * of_known / of_all, 1)) if of_all > 1e-9 else float(score)


def _score_if_right(model: Model, rows: Kept) -> float:
    """What the score would be if outcomes came with exactly the model's probabilities."""
    if len(model.class_keys) > 2:
        return float(rows.outputs.max(axis=1) @ rows.weights / (rows.weights.sum() or 1))
    risks, places = np.unique(rows.outputs[:, model.positive_class], return_inverse=True)
    weights = np.bincount(places, rows.weights)
    both = np.concatenate([weights * risks, weights * (1 - risks)])
    return Ranking(np.tile(risks, 2), np.arange(len(both)) < len(risks), both).auc() or 0.5


def has_score_decayed(
    model: Model, held_out: Metrics, expected: float, found: Metrics, chance: float
) -> bool:
    name = score_name(model)
    if found["rows"] < LEAST_OUTCOMES or (ends := found["intervals"].get(name)) is None:
        return False
    score, old_ends = held_out[name], held_out.get("intervals", {}).get(name) or _interval(model, held_out)
    if model.is_regression:
        if min(expected, ends[0], *old_ends) <= 0:
            return False
        drop, least = log(found[name] / expected), log(_LEAST_ERROR_FACTOR)
        reaches = log(old_ends[1] / old_ends[0]) / 2, log(found[name] / ends[0])
    else:
        drop, least = expected - found[name], _LEAST_SCORE_DROP
        reaches = score - old_ends[0], ends[1] - found[name]
    return bool(drop >= least and drop > sqrt(2 * log(1 / chance)) * np.hypot(*reaches) / _Z)


def _interval(model: Model, metrics: Metrics) -> list[float]:
    """For the scores of the first release, which came without one."""
    score, n_rows = metrics[score_name(model)], metrics["rows"]
    if model.is_regression:
        factor = 1 + 2 * _Z / sqrt(2 * n_rows)  # twice that of normal errors
        return [score / factor, score * factor]
    if len(model.class_keys) > 2:
        return share_interval(score, n_rows)
    return auc_interval(score, *(max(n_rows * share, 1) for share in model.priors))

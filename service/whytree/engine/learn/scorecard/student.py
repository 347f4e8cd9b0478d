"""One card, from its rows and a teacher: the search, the size at which to stop, and the finished points."""

from dataclasses import replace
from math import sqrt

import numpy as np

from whytree.engine.learn.auto.student import search_rows
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.learn.scorecard.cuts import N_BINS, Cuts
from whytree.engine.learn.scorecard.round_edges import RoundBins
from whytree.engine.learn.scorecard.search import Draft, Search
from whytree.engine.learn.scorecard.teachers import Teacher
from whytree.engine.learn.scorecard.tidying import in_bands, with_round_thresholds
from whytree.engine.learn.teaching import teach
from whytree.engine.model.sample import Sample, joined
from whytree.engine.model.scorecard import Scale, Scorecard
from whytree.engine.points.cards import Measure, with_points

# Fewer rows are made up to this with synthetic ones. Of over twice as many only a draw is searched, since
# the teacher's outputs carry what it learnt from the others.
ENOUGH_ROWS = 10_000
_MOST_SYNTHETIC_CELLS = 2_000_000
_ONE_PAGE = 40  # rules
# What a rule must add to the correlation between scores and targets. With `max_rules`, a tenth of it will do.
_PRICE = 0.0005
# In log-likelihood: what the best of many rules gains on true labels by chance, and what is asked of a rule
# where a few true labels are all that there is to go by.
_GAIN_BY_CHANCE = 8
_UNTAUGHT_PRICE = 1.5
_PATIENCE = 3
_LEAST_SUPPORT = 5  # real rows


def blank_card(context: FitContext) -> Scorecard:
    scale = None if context.sample.is_regression else Scale.of(context.params)
    return Scorecard(
        **context.common,
        premises=(),
        points=(),
        base=0,
        scale=scale,
        total_range=(0, 0),
        shares={},
        stats=np.zeros((1, 2)),
    )


def taught_card(
    context: FitContext, blank: Scorecard, teacher: Teacher, trust: float, n_rows: int = ENOUGH_ROWS
) -> Scorecard:
    """Learns from the rows of `context`. `trust` is the teacher's share in a real row's label."""
    real = search_rows(context.sample, context.seed, most_rows=2 * n_rows)[0]
    context = context.on(real, context.progress)
    most = min(n_rows - real.n_rows, _MOST_SYNTHETIC_CELLS // len(real.features))
    parts, _ = teach(context, teacher.outputs, trust=trust, most_synthetic=most)
    by_chance = _GAIN_BY_CHANCE * ((1 - trust) * real.n_rows / sum(part.n_rows for part in parts)) ** 2
    return _card(context, blank, parts, teacher.features.tolist(), least_gain=by_chance)


def untaught_card(context: FitContext, blank: Scorecard, features: list[int]) -> Scorecard:
    """From the true labels. Laplace's rule softens them, so that a few rows never make a certainty."""
    rows = context.sample
    if not rows.is_regression:
        counts = np.bincount(rows.labels, minlength=2)
        rows = replace(rows, targets=np.array([1 / (counts[0] + 2), 1 - 1 / (counts[1] + 2)])[rows.labels])
    return _card(context, blank, [rows], features, least_gain=_UNTAUGHT_PRICE)


def _card(
    context: FitContext, blank: Scorecard, parts: list[Sample], features: list[int], *, least_gain: float
) -> Scorecard:
    real, rows, params = context.sample, joined(parts), context.params
    measure = Measure.of(blank, real)
    narrow = [part.with_features(np.array(features, dtype=np.intp)) for part in (real, *parts[1:])]
    cuts = Cuts(RoundBins(*narrow, n_bins=N_BINS), narrow[0].features, context.monotone[features])
    search = Search(
        cuts,
        measure.objective(rows.targets, rows.weights * (real.n_rows / rows.weights.sum())),
        (np.arange(rows.n_rows) < real.n_rows).astype(np.float64),
        least_support=min(max(real.n_rows // 100, 2), _LEAST_SUPPORT),
        max_conditions=params["max_conditions"],
        effort=params["effort"],
    )
    draft = _best_draft(context, search, least_gain) if features else search.draft
    draft = in_bands(search, with_round_thresholds(search, draft, _noise(real, draft)))
    premises = [
        tuple(cuts.condition(cut)._replace(feature=features[cut.feature]) for cut in rule)
        for rule in draft.rules
    ]
    signs = np.array([0, *map(cuts.sign, draft.rules)], dtype=np.int32)
    return with_points(blank, premises, measure, draft.fit, signs)


def _noise(real: Sample, draft: Draft) -> float:
    """The loss that is worth one unit of log-likelihood. In regression it is the variance that is left."""
    return 2 * draft.fit.loss / real.n_rows if real.is_regression else 1


def _best_draft(context: FitContext, search: Search, least_gain: float) -> Draft:
    """The root of the share of the loss removed is a correlation, and like AUC it rises fastest at first."""
    max_rules, first = context.params["max_rules"], search.draft
    price, most = (_PRICE, _ONE_PAGE) if max_rules is None else (_PRICE / 10, max_rules)

    def merit(draft: Draft) -> float:
        by_chance = least_gain * _noise(context.sample, draft) * len(draft.rules)
        gain = first.fit.loss - draft.fit.plain_loss - by_chance
        size = sum(max(search.cuts.length(rule), 1) for rule in draft.rules)  # a long list counts as several
        return sqrt(max(gain, 0) / (first.fit.loss or 1)) - price * size

    best, n_idle = first, 0
    while len(search.draft.rules) < most and n_idle < _PATIENCE and search.grow():
        best, n_idle = (search.draft, 0) if merit(search.draft) > merit(best) else (best, n_idle + 1)
        context.progress(len(search.draft.rules) / most)
    return best

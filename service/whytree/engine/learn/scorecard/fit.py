"""Trains a card on all the rows, and scores the method by a card without each fold.

Teachers are trained once, without each fold. A fold's card learns from its own, the model from their mean.
"""

from dataclasses import replace

import numpy as np

from whytree.engine.kinds.table import kind_of
from whytree.engine.learn.auto.fit import can_cross_validate
from whytree.engine.learn.auto.student import search_rows
from whytree.engine.learn.boosting import fit as boosting
from whytree.engine.learn.boosting.settings import PARAMETERS as BOOSTING_PARAMETERS
from whytree.engine.learn.fit_context import FitContext, Fitted
from whytree.engine.learn.growth import check_magnitudes
from whytree.engine.learn.scorecard.student import ENOUGH_ROWS, blank_card, taught_card, untaught_card
from whytree.engine.learn.scorecard.teachers import MOST_FEATURES, Teacher, leading_features, teachers_for
from whytree.engine.measure.folds import Fold, k_fold
from whytree.engine.measure.metrics import Scored, summarise
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.engine.model.scorecard import MOST_CONDITIONS, MOST_RULES, Scorecard
from whytree.engine.parameters import Parameter, fill
from whytree.engine.points.cards import counted, in_reading_order
from whytree.engine.progress import no_progress, portion
from whytree.engine.threads import in_threads
from whytree.problems import notice

_LARGEST_SCALE = 1_000_000
PARAMETERS = (
    Parameter(
        "max_rules",
        "integer",
        None,
        "The most rules; as many are used as help at all. If null, only those that help markedly, up to 40.",
        low=1,
        high=MOST_RULES,
    ),
    Parameter("max_conditions", "integer", 2, "The most features in a rule.", low=1, high=MOST_CONDITIONS),
    Parameter("effort", "integer", 1, "How widely the search looks for better rules.", low=1, high=10),
    Parameter(
        "even_odds",
        "number",
        0,
        "The score at which the event is as likely as not.",
        low=-_LARGEST_SCALE,
        high=_LARGEST_SCALE,
    ),
    Parameter(
        "points_to_double_odds",
        "number",
        20,
        "The points that double the odds of the event. If negative, a high score is safe.",
        low=-_LARGEST_SCALE,
        high=_LARGEST_SCALE,
        least_size=1,
    ),
)

_N_FOLDS = 5
_TRUST = 0.75  # the teacher's share in a real row's label
_TEACHING_SHARE = 0.25
_FEW_ROWS = notice(
    "few_rows", "There are too few rows or events to cross-validate, so the card's rules may follow chance."
)
_NO_SIGNAL = notice(
    "no_signal", "On held-out rows, no feature told more of the target than chance, so the card has no rules."
)


def fit(context: FitContext) -> Fitted:
    check_magnitudes(context.sample, context.sample.weights)
    given, blank = _weighty(context.sample), blank_card(context)
    context = replace(context, decision_rule=DecisionRule())  # Costs move the threshold, and no point.
    if not can_cross_validate(given):
        searched = context.on(search_rows(given, context.seed)[0], context.progress)
        card = untaught_card(searched, blank, _features_without_teacher(searched))
        return Fitted(_finished(card, given), warnings=[_FEW_ROWS])
    # The folds are cut from all the rows, so that all are scored even where only a draw is searched.
    all_folds = k_fold(given, min(_N_FOLDS, given.n_groups), context.seed)
    sample, rows = search_rows(given, context.seed, all_folds)
    folds = [Fold(sample, fold.is_held_out[rows]) for fold in all_folds]
    teachers = teachers_for(context.on(sample, portion(context.progress, 0, _TEACHING_SHARE)), folds)
    progress = portion(context.progress, _TEACHING_SHARE, 1)

    def card_without(fold: int) -> Scorecard:
        own = context.on(sample if fold < 0 else folds[fold].training())
        if teachers is None:
            return untaught_card(own, blank, [])
        # The folds' cards take most of the time, and only give a score. Fewer rows make it a shade low.
        return taught_card(own, blank, teachers[fold], _TRUST, ENOUGH_ROWS if fold < 0 else ENOUGH_ROWS // 2)

    card, *trials = in_threads(card_without, range(-1, len(folds) * context.needs_score), progress)
    model = _finished(card, given)
    scored = [Scored.by(trial, fold.held_out()) for trial, fold in zip(trials, all_folds, strict=False)]
    return Fitted(
        model,
        cross_validation=summarise(model, scored) if scored else None,
        warnings=[] if teachers or np.ptp(given.targets) == 0 else [_NO_SIGNAL],
    )


def imitate(context: FitContext, teacher: Model) -> Scorecard:
    """A card of the teacher's outputs, on no feature that the teacher does without."""
    given = _weighty(context.sample)
    searched = context.on(given, context.progress)
    features = np.intersect1d(leading_features([teacher]), list(teacher.used_features())).astype(np.intp)
    lesson = Teacher(lambda values: teacher.predict(values)[0], features)
    return _finished(taught_card(searched, blank_card(context), lesson, trust=1), given)


def _weighty(sample: Sample) -> Sample:
    return sample if sample.weights.all() else sample.take(np.flatnonzero(sample.weights))


def _features_without_teacher(context: FitContext) -> list[int]:
    """All of them, or in a wide table those that a little boosting leans on."""
    if len(context.sample.features) <= MOST_FEATURES:
        return list(range(len(context.sample.features)))
    params = fill(list(BOOSTING_PARAMETERS), {"n_trees": 30}, owner="boosting")
    boosted = boosting.fit(replace(context, params=params, progress=no_progress)).model
    return list(leading_features([boosted]).tolist())


def _finished(card: Scorecard, training: Sample) -> Scorecard:
    card = counted(card, training)
    return in_reading_order(card, kind_of(card).credit(card))

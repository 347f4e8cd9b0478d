"""Warnings for where a version's scores could mislead."""

import numpy as np

from whytree.engine.measure.folds import ENOUGH_EVENTS, ENOUGH_ROWS, is_small, n_events
from whytree.engine.measure.metrics import Scored
from whytree.engine.model.columns import show_number
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.problems import Notice, listing, notice

NO_HELD_OUT_SCORE = notice(
    "no_held_out_score",
    "These figures come from the training rows, and flatter the model. Hold some rows out with "
    "'validation', 'validation_fraction' or 'folds'.",
)
TUNED_ON_THIS_DATA = notice(
    "tuned_on_this_data",
    "The model was pruned or stopped early against these rows, so their figures flatter it. For a fair "
    "figure, POST /evaluate with other rows.",
)


def thin_sample_notices(sample: Sample, noun: str) -> list[Notice]:
    """For rows that a model is scored on. `noun` is what to call them, such as "validation rows"."""
    warnings = []
    if is_small(sample):
        events = "" if sample.is_regression else f", {n_events(sample):,} of them outside the commonest class"
        message = (
            f"There are only {sample.n_rows:,} {noun}{events}, so their figures are rough: see `intervals`. "
            f"It takes about {ENOUGH_ROWS} rows and {ENOUGH_EVENTS} events to score or size a model."
        )
        warnings.append(notice("few_held_out_rows", message))
    present = set(np.unique(sample.labels).tolist()) if sample.n_classes else set()
    if absent := [label for at, label in enumerate(sample.target.categories) if at not in present]:
        message = (
            f"The {noun} have no {listing(absent)}. Balanced accuracy and AUC leave that out, and so may "
            "flatter the model."
        )
        warnings.append(notice("absent_class", message, sample.target.name))
    return warnings


def unpredicted_event(model: Model, on_training: Scored | None) -> list[Notice]:
    """Where an event is rare, even the riskiest rows may be likelier not to have it."""
    if on_training is None or len(model.class_keys) != 2:
        return []
    event, (outputs, training) = model.positive_class, on_training
    if (model.decide(outputs) == event).any():
        return []
    risks, weights = outputs[:, event], training.weights
    opening = f"This version never predicts '{model.class_keys[event]}'"
    if np.ptp(risks) == 0:
        message = (
            f"{opening}. It gives every row the probability {risks[0]:.3g}, so it does not rank them either, "
            "and any 'cutoff' would flag all or none."
        )
    else:
        cutoff = _round_cutoff(float(np.average(risks, weights=weights)), risks.min(), risks.max())
        flagged, is_event = risks >= cutoff, training.labels == event
        message = (
            f"{opening}: its highest probability is {risks.max():.3g}. It still ranks the rows. With "
            f"'cutoff' {show_number(cutoff)} it would flag {np.average(flagged, weights=weights):.0%} of the "
            f"training rows, which hold {np.average(flagged, weights=weights * is_event):.0%} of the events."
        )
    return [notice("event_never_predicted", message, model.target.name)]


def _round_cutoff(mean: float, low: float, high: float) -> float:
    """The mean risk, which balances the classes, to as few digits as leave rows on both sides of it."""
    rounded = (float(f"{mean:.{n_digits}g}") for n_digits in range(2, 18))
    return next((each for each in rounded if low < each <= high), float(high))

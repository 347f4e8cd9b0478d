"""From a stored dataset to the labelled rows that the engine takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.operations.splitting import divide
from whytree.operations.training_plan import TrainingPlan
from whytree.problems import Invalid, Notice, listing, notice
from whytree.tables.conventions import Hints
from whytree.tables.encoding import as_floats, encode, encode_classes
from whytree.tables.frame_binding import bind_frame
from whytree.tables.habits import Habits
from whytree.tables.parsing import column_of, retype


@dataclass(frozen=True)
class Labelled:
    """`rows` says where each row of the sample stands in the dataset with this id."""

    sample: Sample
    dataset: str
    rows: Positions
    warnings: list[Notice]


def columns_needed(features: Sequence[str], target: str, weight: str | None) -> list[str]:
    return [*features, target, *([] if weight is None else [weight])]


def held_out_rows(frame: pl.DataFrame, target: str, task: str, fraction: float | None, seed: int) -> Flags:
    """The rows that `validation_fraction` keeps from training. They depend on no column but the target."""
    held = np.zeros(frame.height, dtype=bool)
    if fraction is not None:
        stratify = target if task == "classification" else None
        held[divide(frame, [1 - fraction, fraction], stratify=stratify, seed=seed)[1]] = True
    return held


def training_sample(frame: pl.DataFrame, plan: TrainingPlan, among: Flags) -> Labelled:
    """The rows to learn from, with each column described as these rows show it."""
    frame = retype(frame, plan.types)
    has_target = column_of(frame, plan.target).is_not_null().to_numpy()
    rows, weights, warnings = _usable(frame, plan.target, plan.weight, has_target, among, "Rows")
    if len(rows) < frame.height:
        frame = frame[rows]
    if plan.task == "regression":
        encoded = encode(frame, [plan.target])
        target, targets = encoded.columns[0], encoded.values[0]
    else:
        target, targets = encode_classes(frame.get_column(plan.target))
    features = encode(frame, plan.features)
    sample = Sample(features.columns, target, features.values, targets, weights)
    return Labelled(sample, plan.dataset, rows, warnings)


def bound_sample(
    frame: pl.DataFrame,
    features: tuple[Column, ...],
    target: Column,
    *,
    dataset: str,
    weight: str | None,
    noun: str,
    habits: Habits,
    among: Flags | None = None,
) -> Labelled:
    """Rows in the terms of a model's columns. A feature that the frame lacks is missing in every row.

    `noun` is what warnings call the rows, such as "Validation rows".
    """
    among = np.ones(frame.height, dtype=bool) if among is None else among
    hints = Hints(habits)
    labels = bind_frame(frame, [target], hints)
    targets = labels.values[0]
    targets[[row for row, _ in labels.unseen]] = -1
    rows, weights, warnings = _usable(frame, target.name, weight, ~np.isnan(targets), among, noun)
    bound = bind_frame(frame, features, hints)
    warnings += [*labels.doubts, *bound.doubts]
    values = bound.values if len(rows) == frame.height else np.take(bound.values, rows, axis=1)
    kept = np.zeros(frame.height, dtype=bool)
    kept[rows] = True
    if classes := Counter(labels.unseen[key] for key in labels.unseen if kept[key[0]]):
        message = (
            f"{noun} of a class that training never saw ({listing(list(classes))}) count as errors: "
            f"{classes.total():,}."
        )
        warnings.append(notice("unseen_class", message, target.name))
    for index, n_rows in Counter(index for row, index in bound.unseen if kept[row]).items():
        name = features[index].name
        message = f"{noun} whose '{name}' training never saw are read as missing it: {n_rows:,}."
        warnings.append(notice("unseen_category", message, name))
    return Labelled(Sample(features, target, values, targets[rows], weights), dataset, rows, warnings)


def notices_for(model: Model, labelled: Labelled) -> list[Notice]:
    """The rows' warnings, without those about a feature that the model never tests."""
    tested = {model.features[place].name for place in model.used_features()}
    return [
        each for each in labelled.warnings if each["code"] != "unseen_category" or each["column"] in tested
    ]


def _usable(
    frame: pl.DataFrame, target: str, weight: str | None, has_target: Flags, among: Flags, noun: str
) -> tuple[Positions, Floats, list[Notice]]:
    """The rows that have a target and some weight, and their weights."""
    warnings = []
    if n_left_out := np.count_nonzero(among & ~has_target):
        message = f"{noun} with no value for '{target}' were left out: {n_left_out:,}."
        warnings.append(notice("missing_target", message, target))
    weights = np.ones(frame.height)
    if weight is not None and weight in frame.columns:
        weights = as_floats(column_of(frame, weight))
    elif weight is not None:
        message = f"{noun} count once each, because their dataset lacks the weight column '{weight}'."
        warnings.append(notice("unweighted", message, weight))
    usable = among & has_target & (weights > 0)
    # Lighter rows change no sum, and the split search's products of their weights would round to 0.
    rows = np.flatnonzero(usable & (weights >= 1e-60 * weights.max(initial=0, where=usable)))
    if len(rows) == 0:
        raise Invalid("no_rows", f"No {noun.lower()} have both a value for '{target}' and a weight above 0.")
    weights = weights[rows]
    # Weights that sum to 1 would read as a single row, too few for any split to be trusted.
    if (mean := float(weights.mean())) < 1:
        message = (
            f"{noun} have weights in '{weight}' that average {mean:.3g}. A weight counts as that many "
            "rows, so they were scaled to average 1."
        )
        warnings.append(notice("weights_scaled", message, weight))
        weights /= mean
    return rows, weights, warnings

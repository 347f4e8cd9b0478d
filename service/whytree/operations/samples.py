"""From a stored dataset to the labelled rows that the engine takes."""

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Floats
from whytree.engine.model.sample import Sample
from whytree.operations.training_plan import TrainingPlan
from whytree.problems import Invalid, Notice, notice
from whytree.tables.encoding import as_floats, encode, encode_classes
from whytree.tables.parsing import column_of, retype


def columns_needed(plan: TrainingPlan) -> list[str]:
    return [*plan.features, plan.target, *([] if plan.weight is None else [plan.weight])]


def training_sample(frame: pl.DataFrame, plan: TrainingPlan) -> tuple[Sample, list[Notice]]:
    """The rows to learn from, with each column described as these rows show it."""
    frame = retype(frame, plan.types)
    has_target = column_of(frame, plan.target).is_not_null()
    warnings = missing_target_notices(plan.target, frame.height - int(has_target.sum()))
    usable = has_target if plan.weight is None else has_target & (column_of(frame, plan.weight) > 0)
    if not usable.all():
        frame = frame.filter(usable)
    if frame.is_empty():
        raise Invalid("no_rows", f"No row has both a value for '{plan.target}' and a weight above 0.")
    if plan.task == "regression":
        encoded = encode(frame, [plan.target])
        target, targets = encoded.columns[0], encoded.values[0]
    else:
        target, targets = encode_classes(frame.get_column(plan.target))
    weights = np.ones(frame.height) if plan.weight is None else as_floats(column_of(frame, plan.weight))
    if weights.mean() < 1:
        message = (
            f"The weights in '{plan.weight}' average {weights.mean():.3g}. A weight counts as that many "
            "rows, so they were scaled to average 1."
        )
        warnings.append(notice("weights_scaled", message, plan.weight))
    features = encode(frame, plan.features)
    return Sample(features.columns, target, features.values, targets, as_counts(weights)), warnings


def as_counts(weights: Floats) -> Floats:
    """Weights that sum to 1 would read as a single row, too few for any split to be trusted."""
    return weights / min(float(weights.mean()), 1)


def missing_target_notices(target: str, n_rows: int) -> list[Notice]:
    message = f"Rows with no value for '{target}' were left out: {n_rows:,}."
    return [notice("missing_target", message, target)] if n_rows else []

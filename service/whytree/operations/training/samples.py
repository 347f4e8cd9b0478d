"""From a stored dataset to the labelled rows that the engine takes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.sample import Sample
from whytree.operations.datasets.groups import group_numbers
from whytree.operations.datasets.splitting import divide
from whytree.operations.registry.documents import fields_of
from whytree.operations.training.plan import TrainingPlan
from whytree.operations.training.weights import copies
from whytree.problems import Invalid, Notice, listing, notice
from whytree.tables.binding.encoding import as_floats, encode, encode_classes
from whytree.tables.binding.frames import bind_frame
from whytree.tables.conventions import ParseContext
from whytree.tables.notation import Notation
from whytree.tables.parsing import column_of, retype


@dataclass(frozen=True)
class Labelled:
    """`rows` says where each row of the sample stands in the dataset with this id.

    `n_left_out` counts the validation rows that are not among them because they were trained on.
    """

    sample: Sample
    dataset: str
    rows: Positions
    warnings: list[Notice]
    n_left_out: int = 0


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """What a version's rows count as, which belong together, and which are held out."""

    target: str
    task: str
    weight: str | None
    weight_is_count: bool | None
    group: str | None
    validation_fraction: float | None
    seed: int

    @classmethod
    def of(cls, version: Mapping[str, Any]) -> "Sampling":
        """From a version's document, or a plan's fields."""
        return cls(**fields_of(version, (each.name for each in fields(cls))))

    def columns(self, features: Sequence[str]) -> list[str]:
        return [*features, self.target, *filter(None, [self.weight, self.group])]

    def held_out(self, frame: pl.DataFrame) -> Floats:
        """The share of each row that `validation_fraction` keeps from training: 0 or 1, unless it is a count.

        It depends on no feature.
        """
        if (fraction := self.validation_fraction) is None:
            return np.zeros(frame.height)
        rows, weights = np.arange(frame.height), np.ones(frame.height)
        if self.weight is not None and self.weight_is_count:
            rows, weights = copies(as_floats(column_of(frame, self.weight)))
        cases = pl.DataFrame({name: column_of(frame, name).gather(rows) for name in self.columns(())})
        stratify = self.target if self.task == "classification" else None
        held = divide(cases, [1 - fraction, fraction], stratify=stratify, seed=self.seed, group=self.group)[1]
        totals = np.maximum(np.bincount(rows, weights, frame.height), 1)
        shares: Floats = np.bincount(rows[held], weights[held], frame.height) / totals
        return shares

    def part(self, frame: pl.DataFrame, shares: Floats) -> pl.DataFrame:
        """The rows that have a share, each with that share of its count."""
        if self.weight is not None and self.weight_is_count:
            counts = (as_floats(column_of(frame, self.weight)) * shares).round()
            frame = frame.with_columns(pl.Series(self.weight, counts))
        return frame.filter(shares > 0)

    def groups(self, frame: pl.DataFrame, rows: Positions) -> Positions | None:
        if self.group is None or self.group not in frame.columns:
            return None
        return group_numbers(column_of(frame, self.group))[rows]


def training_sample(frame: pl.DataFrame, plan: TrainingPlan, sampling: Sampling, shares: Floats) -> Labelled:
    """Takes each row's share in `shares`. The columns' categories and ranges come from those rows only."""
    frame = retype(frame, plan.types)
    has_target = column_of(frame, plan.target).is_not_null().to_numpy()
    rows, weights, warnings = _usable(frame, sampling, has_target, shares, "Rows")
    groups = sampling.groups(frame, rows)
    if not _are_all(rows, frame):
        frame = frame[rows]
    if plan.task == "regression":
        encoded = encode(frame, [plan.target])
        target, targets = encoded.columns[0], encoded.values[0]
    else:
        target, targets = encode_classes(frame.get_column(plan.target))
    features = encode(frame, plan.features, plan.ordered)
    sample = Sample(features.columns, target, features.values, targets, weights, groups)
    return Labelled(sample, plan.dataset, rows, warnings)


def _are_all(rows: Positions, frame: pl.DataFrame) -> bool:
    return np.array_equal(rows, np.arange(frame.height))


def bound_sample(
    frame: pl.DataFrame,
    features: tuple[Column, ...],
    target: Column,
    *,
    dataset: str,
    sampling: Sampling,
    noun: str,
    notation: Notation,
    shares: Floats | None = None,
) -> Labelled:
    """Rows in the terms of a model's columns. A feature that the frame lacks is missing in every row.

    `noun` is what warnings call the rows, such as "Validation rows".
    """
    shares = np.ones(frame.height) if shares is None else shares
    hints = ParseContext(notation)
    labels = bind_frame(frame, [target], hints)
    targets = labels.values[0]
    targets[[row for row, _ in labels.unseen]] = -1
    rows, weights, warnings = _usable(frame, sampling, ~np.isnan(targets), shares, noun)
    bound = bind_frame(frame, features, hints)
    warnings += [*labels.read_warnings, *bound.read_warnings]
    values = bound.values if _are_all(rows, frame) else np.take(bound.values, rows, axis=1)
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
    sample = Sample(features, target, values, targets[rows], weights, sampling.groups(frame, rows))
    return Labelled(sample, dataset, rows, warnings)


def notices_for(model: Model, labelled: Labelled) -> list[Notice]:
    """The rows' warnings, without those about a feature that the model never tests."""
    tested = {model.features[place].name for place in model.used_features()}
    return [
        each for each in labelled.warnings if each["code"] != "unseen_category" or each["column"] in tested
    ]


def _usable(
    frame: pl.DataFrame, sampling: Sampling, has_target: Flags, shares: Floats, noun: str
) -> tuple[Positions, Floats, list[Notice]]:
    """The rows that have a target and some weight, and their weights. A count gives copies of its row."""
    target, weight, among, warnings = sampling.target, sampling.weight, shares > 0, []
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
    if sampling.weight_is_count and (weights == weights.round()).all():
        places, weights = copies((weights * shares[rows]).round(), frame.width)
        return rows[places], weights, warnings
    # Weights that sum to 1 would read as a single row, too few for any split to be trusted.
    if (mean := float(weights.mean())) < 1:
        message = (
            f"{noun} have weights in '{weight}' that average {mean:.3g}. A weight counts as that many "
            "rows, so they were scaled to average 1."
        )
        warnings.append(notice("weights_scaled", message, weight))
        weights /= mean
    return rows, weights, warnings

"""Which rows of a stored dataset may size and score a version: those that are new to it, in its own units."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from math import sqrt

import numpy as np
from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.sample import Sample
from whytree.operations.datasets.storing import find_dataset
from whytree.operations.training.overlap import Seen, id_columns
from whytree.operations.training.samples import Labelled
from whytree.problems import Invalid, notice

_MOST_ROWS_COMPARED = 20_000
# Two samples of one distribution pass this multiple of their KS statistic's scale once in some 8,000 times.
_KS_BY_CHANCE = 2.2
_LEAST_SHIFT = 0.1
_LEAST_SHIFT_BY_UNITS = 0.5
# Other units multiply the values and their spread alike. Time moves a counter or a year, but not its spread.
_LEAST_FACTOR = 2
_LEAST_FACTOR_OF_SPREAD = 1.5


class Unusable(Invalid):
    """`cause` is kept apart for the warning that is given where the set is left out instead of refused."""

    def __init__(self, code: str, cause: str, cure: str) -> None:
        super().__init__(code, f"The validation set cannot be used: {cause}. {cure}", field="validation")
        self.cause = cause


def unseen_rows(session: Session, seen: Seen, validation: Labelled) -> Labelled:
    """Without the rows that were trained on. Refuses a set that has no others."""
    dataset = find_dataset(session, validation.dataset)
    is_trained = seen.among(session, dataset, validation.rows)
    kept, n_left_out = np.flatnonzero(~is_trained), int(is_trained.sum())
    if len(kept) == 0:
        cure = "Name other rows in 'validation', or train with 'validation_fraction' or 'folds'."
        raise Unusable("validation_overlap", "all its rows also occur in the training data", cure)
    warnings = [*validation.warnings, *seen.group_notices(session, dataset, validation.rows[kept])]
    if n_left_out == 0:
        return replace(validation, warnings=warnings)
    message = (
        f"{n_left_out:,} of the {len(is_trained):,} validation rows also occur in the training data, and "
        "were left out."
    )
    warnings.append(notice("overlap", message))
    return Labelled(validation.sample.take(kept), dataset.id, validation.rows[kept], warnings, n_left_out)


def check_units(
    session: Session, training: Labelled, validation: Labelled, features: Collection[int]
) -> None:
    """Refuses a set whose target, or one of these features, is written in other terms than in training."""
    sample = validation.sample
    if not sample.is_regression and np.mean(sample.targets < 0) > 0.5:
        cause = f"most of its rows have a '{sample.target.name}' that is no class of the training rows"
        raise Unusable("validation_mismatch", cause, "Write the classes alike in both.")
    for column, ours, theirs in _paired(session, training, sample, features):
        if column.type == "numeric" and column.is_ordered and (sizes := _rescaled(ours, theirs)):
            cause = (
                f"its '{column.name}' is typically {sizes[1]:.4g}, against {sizes[0]:.4g} in the training "
                "rows, as if in other units"
            )
            raise Unusable("validation_mismatch", cause, "Convert it, or name other rows in 'validation'.")


def check_alike(session: Session, training: Labelled, validation: Labelled) -> None:
    """Refuses a set that `like` brought, unless it looks like a new sample of the same population."""
    cure = "Name other rows in 'validation'."
    if validation.n_left_out or any(each["code"] == "overlap" for each in validation.warnings):
        raise Unusable("validation_overlap", "it overlaps the training data", cure)
    every = range(len(training.sample.features))
    for column, ours, theirs in _paired(session, training, validation.sample, every):
        if _is_shifted(ours, theirs, _LEAST_SHIFT):
            cause = f"its values of '{column.name}' are unlike those of the training rows"
            raise Unusable("validation_mismatch", cause, cure)


def _paired(
    session: Session, training: Labelled, validation: Sample, features: Collection[int]
) -> Iterator[tuple[Column, Floats, Floats]]:
    """The target and each feature but the ids, with some of its cells in either sample."""
    sample, ids = training.sample, id_columns(find_dataset(session, training.dataset))
    ours, theirs = (
        np.random.default_rng(0).permutation(each.n_rows)[:_MOST_ROWS_COMPARED]
        for each in (sample, validation)
    )
    yield sample.target, sample.targets[ours], validation.targets[theirs]
    for place in sorted(features):
        if sample.features[place].name not in ids:
            yield sample.features[place], sample.values[place, ours], validation.values[place, theirs]


def _is_shifted(ours: Floats, theirs: Floats, least: float) -> bool:
    """By Kolmogorov and Smirnov's statistic. A missing value sorts above all others."""
    ours, theirs, both = np.sort(ours), np.sort(theirs), np.concatenate([ours, theirs])
    below = [np.searchsorted(each, both, side="right") / len(each) for each in (ours, theirs)]
    by_chance = _KS_BY_CHANCE * sqrt(1 / len(ours) + 1 / len(theirs))
    return bool(np.abs(below[0] - below[1]).max() > max(least, by_chance))


def _rescaled(ours: Floats, theirs: Floats) -> tuple[float, float] | None:
    """The typical size of a value in each, if one looks like the other times a factor."""
    ours, theirs = (np.abs(each[np.abs(each) > 0]) for each in (ours, theirs))
    if not (len(ours) and len(theirs) and _is_shifted(ours, theirs, _LEAST_SHIFT_BY_UNITS)):
        return None
    quartiles = [np.quantile(each, [0.25, 0.5, 0.75]).tolist() for each in (ours, theirs)]
    small, large = sorted(quartiles, key=lambda each: each[1])
    is_wider = large[2] - large[0] >= _LEAST_FACTOR_OF_SPREAD * (small[2] - small[0]) > 0
    return (quartiles[0][1], quartiles[1][1]) if is_wider and large[1] >= _LEAST_FACTOR * small[1] else None

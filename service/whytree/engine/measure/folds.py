"""Folds for cross-validation, and whether there are enough held-out rows to choose a size by."""

from typing import NamedTuple

import numpy as np

from whytree.engine.measure.shuffle import shuffled_by_content
from whytree.engine.model.arrays import Flags, Positions
from whytree.engine.model.sample import Sample
from whytree.problems import Invalid

# With fewer, the standard error of an accuracy or an AUC is about .05, as much as lies between a tree of the
# right size and one of a quite wrong size.
ENOUGH_ROWS = 100
ENOUGH_EVENTS = 20


class Fold(NamedTuple):
    """Copies no rows until it is asked for them."""

    sample: Sample
    is_held_out: Flags

    def training(self) -> Sample:
        return self.sample.take(np.flatnonzero(~self.is_held_out))

    def held_out(self) -> Sample:
        return self.sample.take(np.flatnonzero(self.is_held_out))


def content_order(sample: Sample, seed: int) -> Positions:
    """The rows in a random order that does not depend on their order in the file."""
    return shuffled_by_content([*sample.values, sample.targets, sample.weights], seed)


def fold_numbers(sample: Sample, n_folds: int, seed: int) -> Positions:
    """Each row's fold. A group stays together, and every fold gets its share of each class."""
    order = content_order(sample, seed)
    if sample.groups is None:
        if not sample.is_regression:
            order = order[np.argsort(sample.targets[order], kind="stable")]
        folds = np.empty(sample.n_rows, dtype=np.intp)
        folds[order] = np.arange(sample.n_rows) % n_folds
        return folds
    groups = sample.group_numbers()
    _, first_places, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    mixes = np.bincount(groups, sample.targets * (not sample.is_regression)) / sizes
    folds = np.empty(len(sizes), dtype=np.intp)
    folds[np.lexsort([first_places, sizes, mixes])] = np.arange(len(sizes)) % n_folds
    return folds[groups]


def k_fold(sample: Sample, n_folds: int, seed: int) -> list[Fold]:
    if n_folds > (n_groups := sample.n_groups):
        noun = "training rows" if sample.groups is None else "groups"
        detail = f"There are only {n_groups:,} {noun} for {n_folds} folds. Ask for fewer."
        raise Invalid("too_many_folds", detail, field="folds")
    numbers = fold_numbers(sample, n_folds, seed)
    return [Fold(sample, numbers == fold) for fold in range(n_folds)]


def n_events(sample: Sample) -> int:
    """The rows outside the commonest class; in regression, all rows."""
    if sample.is_regression:
        return sample.n_rows
    return sample.n_rows - int(np.bincount(sample.labels + 1).max())


def is_small(held_out: Sample) -> bool:
    return held_out.n_rows < ENOUGH_ROWS or n_events(held_out) < ENOUGH_EVENTS


def can_choose_size(validation: Sample | None, training: Sample | None) -> bool:
    """Whether the validation set chooses a model's size. If it is small, folds of more training rows do."""
    if validation is None:
        return False
    return training is None or training.n_rows <= validation.n_rows or not is_small(validation)

"""Dealing rows into folds for cross-validation, and whether held-out rows are enough to go by."""

from collections.abc import Iterator

import numpy as np

from whytree.engine.measure.shuffle import shuffled_by_content
from whytree.engine.model.arrays import Positions
from whytree.engine.model.sample import Sample
from whytree.problems import Invalid

# With fewer, the standard error of an accuracy or an AUC is about .05, as much as lies between a tree of the
# right size and one of a quite wrong size.
ENOUGH_ROWS = 100
ENOUGH_EVENTS = 20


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


def in_folds(sample: Sample, n_folds: int, seed: int) -> Iterator[tuple[Sample, Sample]]:
    """For each fold, the other rows and its own."""
    if n_folds > (n_groups := sample.n_groups):
        noun = "training rows" if sample.groups is None else "groups"
        detail = f"There are only {n_groups:,} {noun} for {n_folds} folds. Ask for fewer."
        raise Invalid("too_many_folds", detail, field="folds")
    folds = fold_numbers(sample, n_folds, seed)
    for fold in range(n_folds):
        yield sample.take(np.flatnonzero(folds != fold)), sample.take(np.flatnonzero(folds == fold))


def n_events(sample: Sample) -> int:
    """The rows outside the commonest class; in regression, all rows."""
    if sample.is_regression:
        return sample.n_rows
    return sample.n_rows - int(np.bincount(sample.labels + 1).max())


def is_small(held_out: Sample) -> bool:
    return held_out.n_rows < ENOUGH_ROWS or n_events(held_out) < ENOUGH_EVENTS


def can_choose_size(validation: Sample | None, training: Sample | None) -> bool:
    """Whether a validation set should. A small one gives way to folds of more numerous training rows."""
    if validation is None:
        return False
    return training is None or training.n_rows <= validation.n_rows or not is_small(validation)

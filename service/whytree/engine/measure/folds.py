"""Dealing rows into folds for cross-validation."""

import numpy as np

from whytree.engine.measure.shuffle import shuffled_by_content
from whytree.engine.model.arrays import Positions
from whytree.engine.model.sample import Sample


def fold_numbers(sample: Sample, n_folds: int, seed: int) -> Positions:
    """Each row's fold. Every fold gets its share of each class."""
    order = shuffled_by_content([*sample.values, sample.targets, sample.weights], seed)
    if not sample.is_regression:
        order = order[np.argsort(sample.targets[order], kind="stable")]
    folds = np.empty(sample.n_rows, dtype=np.intp)
    folds[order] = np.arange(sample.n_rows) % n_folds
    return folds

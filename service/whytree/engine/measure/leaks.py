"""Finds columns that alone give the target away, as one recorded after the outcome does.

With the rows sorted by such a column, neighbours have the same target, or in regression nearly so.
"""

from dataclasses import replace

import numpy as np

from whytree.engine.measure.shuffle import shuffled
from whytree.engine.model.sample import Sample

_MOST_ROWS = 5000
# With fewer disagreeing neighbours to expect than this, agreement is too often luck.
_LEAST_EXPECTED_CHANGES = 8


def leaking_features(sample: Sample) -> list[int]:
    # Shuffled, since a file sorted by its target would make any column with repeated values look telling.
    sample = sample.take(shuffled(sample.n_rows, seed=0)[:_MOST_ROWS])
    if sample.is_regression:
        # Ranks are compared. With the values, a few extreme targets would outweigh all the others.
        ranks = np.searchsorted(np.sort(sample.targets), sample.targets)
        sample = replace(sample, targets=ranks.astype(np.float64))
    return [feature for feature in range(len(sample.features)) if _gives_away(sample, feature)]


def _gives_away(sample: Sample, feature: int) -> bool:
    cells = np.nan_to_num(sample.values[feature], nan=np.inf)
    order = np.argsort(cells, kind="stable")
    cells, steps = cells[order], np.diff(sample.targets[order])
    repeated = cells[1:] == cells[:-1]
    boundaries = 0
    if sample.features[feature].is_ordered:
        boundaries = min(max(sample.n_classes - 1, 0), int(np.count_nonzero(steps[~repeated])))
    else:
        steps = steps[repeated]
    if 2 * len(steps) < sample.n_rows:
        return False
    if sample.is_regression:
        spread = 2 * sample.targets.var() * len(steps)
        return bool(len(steps) >= 2 * _LEAST_EXPECTED_CHANGES and np.square(steps).sum() < 0.002 * spread)
    shares = np.bincount(sample.labels) / sample.n_rows
    expected = (1 - np.square(shares).sum()) * len(steps) - boundaries
    return bool(
        expected >= _LEAST_EXPECTED_CHANGES and np.count_nonzero(steps) - boundaries <= 0.01 * expected
    )

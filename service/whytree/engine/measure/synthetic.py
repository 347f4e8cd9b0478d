"""Made-up rows that lie near real ones, after MUNGE (Buciluǎ, Caruana and Niculescu-Mizil, 2006).

Each is a real row with about half of its cells taken from a similar row, so every cell is a value that its
column really has. The similar row is the nearest of a few drawn at random, which keeps the cost linear.
"""

import numpy as np

from whytree.engine.measure.folds import content_order
from whytree.engine.measure.shuffle import random_bits
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.sample import Sample

_N_CANDIDATES = 16


def synthetic_rows(sample: Sample, n_rows: int, seed: int) -> tuple[Floats, Floats]:
    """`values[feature, row]`, and the weights of the real rows that they start from."""
    order = content_order(sample, seed)
    sources = order[np.arange(n_rows) % sample.n_rows]
    draws = random_bits(n_rows * _N_CANDIDATES, seed + 1).reshape(n_rows, _N_CANDIDATES)
    candidates = order[draws % np.uint64(sample.n_rows)]
    partners = candidates[np.arange(n_rows), _distances(sample, sources, candidates).argmin(axis=1)]
    is_swapped = random_bits(len(sample.features) * n_rows, seed + 2).reshape(-1, n_rows) >> np.uint64(63)
    values = np.take_along_axis(sample.values, np.where(is_swapped, partners, sources), axis=1)
    return values, sample.weights[sources]


def _distances(sample: Sample, sources: Positions, candidates: Positions) -> Floats:
    """`[source, candidate]`. A feature adds at most 1, and a row with the same cells is no neighbour."""
    distances = np.zeros(candidates.shape)
    for feature, cells in zip(sample.features, sample.values, strict=True):
        ours, theirs = cells[sources, None], cells[candidates]
        if feature.is_ordered and feature.spread > 0:
            with np.errstate(over="ignore", invalid="ignore"):
                apart = np.fmin(abs(ours - theirs) / (2 * feature.spread), 1)
        else:
            apart = ours != theirs
        distances += np.where(np.isnan(ours) & np.isnan(theirs), 0, apart)
    return np.where(distances > 0, distances, np.inf)

"""A seeded order of rows that never changes: NumPy's generators may give other draws in another release."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Floats, Positions


def shuffled(n: int, seed: int) -> Positions:
    """The numbers below n, ordered by their hashes."""
    return np.argsort(random_bits(n, seed))


def random_bits(n: int, seed: int) -> NDArray[np.uint64]:
    return _mixed(np.arange(n, dtype=np.uint64) + _start(seed))


def shuffled_by_content(columns: Iterable[Floats], seed: int) -> Positions:
    """Rows ordered by the hashes of their cells, so that their order in the file does not matter."""
    hashes = np.full(1, _start(seed))
    for cells in columns:
        hashes = _mixed(hashes ^ np.where(np.isnan(cells), np.inf, cells).view(np.uint64))
    order = np.argsort(hashes, kind="stable")
    hashes, places = hashes[order], np.arange(len(order), dtype=np.uint64)
    is_copy = np.append(False, hashes[1:] == hashes[:-1])
    if not is_copy.any():
        return order
    # Copies of a row get hashes of their own. Otherwise they would be spread evenly over the folds,
    # each fold would repeat the others, and an overfitted model would score well on them.
    n_before = places - np.maximum.accumulate(np.where(is_copy, np.uint64(0), places))
    return order[np.argsort(np.where(is_copy, _mixed(hashes + n_before), hashes), kind="stable")]


def _start(seed: int) -> np.uint64:
    return np.uint64((seed * 0xD1342543DE82EF95 + 1) % 2**64)


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64."""
    bits = bits * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits

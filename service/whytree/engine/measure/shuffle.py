"""A seeded order of rows that never changes: NumPy's generators may give other draws in another release."""

import numpy as np

from whytree.engine.model.arrays import Positions


def shuffled(n: int, seed: int) -> Positions:
    """The numbers below n, ordered by their SplitMix64 hashes."""
    start = (seed * 0xD1342543DE82EF95 + 1) % 2**64
    bits = (np.arange(n, dtype=np.uint64) + np.uint64(start)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return np.argsort(bits ^ bits >> 31)

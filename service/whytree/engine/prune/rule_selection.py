"""Chooses which of some ordered rules earn their place in a list, and the list's default class."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Flags, Floats, Positions
from whytree.engine.model.sample import Sample

# A set of rows, one bit each.
Bits = NDArray[np.uint64]

_MOST_DEFAULTS_TRIED = 3


def pack(flags: Flags) -> Bits:
    return np.packbits(np.append(flags, np.zeros(-len(flags) % 64, dtype=bool)), bitorder="little").view(
        "<u8"
    )


def unpack(bits: Bits) -> Positions:
    return np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool))


def select(
    covers: Sequence[Bits], labels: Sequence[int], defaults: Positions, sample: Sample
) -> tuple[list[int], int]:
    """The places of the rules that stay, and which of `defaults` leaves the fewest errors, then rules."""
    known = sample.targets >= 0
    frequency = np.bincount(sample.labels[known], sample.weights[known], sample.n_classes)
    tried = sorted(set(defaults.tolist()), key=lambda label: (-frequency[label], label))[
        :_MOST_DEFAULTS_TRIED
    ]
    outcomes = []
    for default in tried:
        kept = list(range(len(covers)))
        while True:
            n_before = len(kept)
            kept, errors = _without_idle_rules(kept, covers, labels, default, sample)
            if len(kept) == n_before:
                break
        outcomes.append((round(errors, 9), len(kept), kept, default))
    return min(outcomes, key=lambda outcome: outcome[:2])[2:]


def _without_idle_rules(
    places: list[int], covers: Sequence[Bits], labels: Sequence[int], default: int, sample: Sample
) -> tuple[list[int], float]:
    """From the last rule to the first, drops each whose removal adds no errors. Also returns the errors."""
    undecided, deciding = pack(np.ones(sample.n_rows, dtype=bool)), []
    for place in places:
        deciding.append(unpack(first := covers[place] & undecided))
        undecided ^= first
    # For each row, the class that it gets from the rules after the one in hand.
    later: Floats = np.full(sample.n_rows, float(default))
    kept = []
    for place, rows in zip(places[::-1], deciding[::-1], strict=True):
        actual, weights = sample.targets[rows], sample.weights[rows]
        if weights[actual == labels[place]].sum() > weights[actual == later[rows]].sum() * (1 + 1e-12):
            kept.append(place)
            later[unpack(covers[place])] = labels[place]
    return kept[::-1], float(sample.weights[later != sample.targets].sum())

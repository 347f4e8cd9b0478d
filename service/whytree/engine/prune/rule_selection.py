"""Chooses which of some ordered rules earn their place in a list, and the list's default class."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from whytree.engine.model.arrays import Flags, Positions
from whytree.engine.model.policy import Policy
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
    covers: Sequence[Bits], labels: Sequence[int], defaults: Positions, sample: Sample, policy: Policy
) -> tuple[list[int], int]:
    """The places of the rules that stay, and which of `defaults` leaves the least loss, then rules."""
    costs, weights, actual = policy.cost_table(sample.n_classes), policy.weights(sample), sample.labels

    def loss(rows: Positions, answers: Positions | int) -> float:
        return float((weights[rows] * costs[actual[rows], answers]).sum())

    everyone = np.arange(sample.n_rows)
    tried = sorted(set(defaults.tolist()), key=lambda label: (loss(everyone, label), label))
    outcomes = []
    for default in tried[:_MOST_DEFAULTS_TRIED]:
        kept = list(range(len(covers)))
        while True:
            n_before, answers = len(kept), np.full(sample.n_rows, default)
            kept = _without_idle_rules(kept, covers, labels, answers, loss)
            if len(kept) == n_before:
                break
        outcomes.append((round(loss(everyone, answers), 9), len(kept), kept, default))
    return min(outcomes, key=lambda outcome: outcome[:2])[2:]


def _without_idle_rules(
    places: list[int],
    covers: Sequence[Bits],
    labels: Sequence[int],
    answers: Positions,
    loss: Callable[[Positions, Positions | int], float],
) -> list[int]:
    """From the last rule to the first, drops each whose removal adds no loss.

    `answers` starts as the default. It holds each row's class under the rules after the one in hand.
    """
    undecided, deciding = pack(np.ones(len(answers), dtype=bool)), []
    for place in places:
        deciding.append(unpack(first := covers[place] & undecided))
        undecided ^= first
    kept = []
    for place, rows in zip(places[::-1], deciding[::-1], strict=True):
        if loss(rows, labels[place]) * (1 + 1e-12) < loss(rows, answers[rows]):
            kept.append(place)
            answers[unpack(covers[place])] = labels[place]
    return kept[::-1]

"""What a card's `reason` and `counterfactuals` share: asking whether some values give an answer."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from whytree.engine.explain.card._reaching import Reacher
from whytree.engine.explain.card.bands import Bands
from whytree.engine.explain.part import Part
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Flags
from whytree.engine.model.policy import band_runs, runs
from whytree.engine.model.scorecard import MOST_TOTAL
from whytree.workload import MS, US

MOST_STEPS = 30_000_000  # for one row: some hundredths of a second


class Flipping(Part):
    def obstacle(self) -> str | None:
        return "it is worked out for classes only" if self.model.is_regression else None

    def seconds_a_row(self) -> float:
        return max(4 * MS, len(self.subject.card.points) ** 2 * 5 * US)

    @Lazy
    def bands(self) -> dict[int, Bands]:
        """By feature. Those in most rules come first, since choosing them settles most."""
        card = self.subject.card
        pulls = dict.fromkeys(sorted(card.used_features()), 0)
        for premise, points in zip(card.premises, card.points, strict=True):
            pulls |= {each.feature: pulls[each.feature] + abs(points) for each in premise}
        return {feature: Bands(card, feature) for feature in sorted(pulls, key=lambda each: -pulls[each])}

    def totals_of(self, outcomes: Flags, *, by_band: bool = False) -> list[tuple[int, int]]:
        """The lowest and highest total of each stretch that has one of these classes, or bands."""
        found, stretches = self._band_runs if by_band else self._class_runs, list[tuple[int, int]]()
        for (start, outcome), (stop, _) in pairwise([*found, (MOST_TOTAL + 1, 0)]):
            if outcomes[outcome]:
                is_joined = stretches and stretches[-1][1] == start - 1
                stretches.append((stretches.pop()[0] if is_joined else start, stop - 1))
        return stretches

    def reacher(
        self,
        low: int,
        high: int,
        admits: Sequence[Flags],
        distances: Sequence[float],
        steps: int,
        *,
        sign: int,
    ) -> Reacher:
        """Toward a total from `low` to `high`, which lies upward or downward as `sign` says.

        `admits` has `[option, rule]` for each variable.
        """
        card = self.subject.card
        goal, ceiling = sorted(sign * (each - card.base) for each in (low, high))
        return Reacher(
            np.vstack([*admits, np.empty((0, len(card.points)), dtype=bool)]).view(np.uint8),
            np.cumsum([0, *map(len, admits)], dtype=np.int32),
            np.array(distances, dtype=np.float64),
            sign * np.array(card.points, dtype=np.float64),
            goal,
            ceiling,
            steps,
        )

    @Lazy
    def _class_runs(self) -> list[tuple[int, int]]:
        return runs(self.subject.card.class_at, -MOST_TOTAL, MOST_TOTAL)

    @Lazy
    def _band_runs(self) -> list[tuple[int, int]]:
        assert self.subject.policy is not None
        return band_runs(self.subject.card, self.subject.policy)

"""What a card's `reason` and `counterfactuals` share: asking whether some values give a class."""

from collections.abc import Sequence

import numpy as np

from whytree.engine.explain.card._reaching import Reacher
from whytree.engine.explain.card.bands import Bands
from whytree.engine.explain.part import Part
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Flags
from whytree.problems import notice
from whytree.workload import MS, US

MOST_STEPS = 30_000_000  # for one row: some hundredths of a second
CUT_SHORT = notice(
    "search_cut_short",
    "This card is too large to search in full. What is listed is true, but may not be the least.",
)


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

    def reacher(
        self, label: int, admits: Sequence[Flags], distances: Sequence[float], most_steps: int
    ) -> Reacher:
        """Toward the class `label`. `admits` has `[option, rule]` for each variable."""
        card = self.subject.card
        sign = card.direction_of(label)
        if card.threshold is None:
            goal = -np.inf if card.class_at(0) == label else np.inf
        else:
            goal = sign * (card.threshold.score - card.base) + (label != card.positive_class)
        return Reacher(
            np.vstack([*admits, np.empty((0, len(card.points)), dtype=bool)]).view(np.uint8),
            np.cumsum([0, *map(len, admits)], dtype=np.int32),
            np.array(distances, dtype=np.float64),
            sign * np.array(card.points, dtype=np.float64),
            goal,
            most_steps,
        )

"""`counterfactuals` of a card. They are ranked as a tree's are: the fewest changes, and then the nearest."""

from functools import partial
from itertools import compress

import numpy as np

from whytree.engine.explain.aims import Aim, Aiming, Limits, Way, n_regions
from whytree.engine.explain.boxes import Side
from whytree.engine.explain.card._reaching import Reacher
from whytree.engine.explain.card.flipping import MOST_STEPS, Flipping
from whytree.engine.explain.card.items import Leaders
from whytree.engine.explain.changes import Change, changes_for
from whytree.engine.explain.counterfactuals import MOST_OFFERED, Offering
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.rule_list import rows_meeting
from whytree.engine.model.rules import Document

Option = tuple[float, dict[int, float]]


def _proposed(cells: Floats, feature: int, options: list[Option]) -> Floats:
    return np.array([new.get(feature, cells[feature]) for _, new in options])


def _options(change: Change, cells: Floats, limits: Limits, fixed: set[int]) -> list[Option]:
    """Those within the limits. The first changes nothing, if the row is within them as it is."""
    options = [(0.0, {}), *change.options(cells, fixed)]
    for feature in limits.keys() & change.features:
        is_within = rows_meeting(
            limits[feature]._replace(feature=0), _proposed(cells, feature, options)[None]
        )
        options = list(compress(options, is_within))
    return options


class CardCounterfactuals(Flipping, Offering):
    def obstacle(self) -> str | None:
        return None if self.subject.policy else super().obstacle()

    def seconds_a_row(self) -> float:
        return super().seconds_a_row() * n_regions(self.subject.policy)

    def ways(self, cells: Floats, aim: Aim, aiming: Aiming) -> list[Way]:
        changes = self._changes_within(aim.limits) if aim.limits else self._changes
        allowed = {each: _options(each, cells, aim.limits, aiming.fixed) for each in changes}
        if not all(allowed.values()):
            return []
        # Those that must change come first, so that no search goes far before it has paid for them.
        changes = sorted(changes, key=lambda each: not allowed[each][0][1])
        by_variable = [allowed[each] for each in changes]
        admits = list(map(partial(self._admitting, cells), changes, by_variable))
        options = [option for own in by_variable for option in own]
        total, ways = self.subject.card.scores(cells[:, None].copy()).item(), []
        for low, high in self.totals_of(aim.outcomes, by_band=aiming.by_band):
            distances, steps = [distance for distance, _ in options], MOST_STEPS // len(aiming.aims)
            reacher = self.reacher(low, high, admits, distances, steps, sign=-1 if total > high else 1)
            ways += self._nearest(
                reacher, changes, options, {each.features[0] for each in changes if allowed[each][0][1]}
            )
            aiming.is_whole &= reacher.steps_left >= 0
        return ways

    def answer_to(self, values: Floats) -> Document:
        card = self.subject.card
        outputs = card.outputs_of(totals := card.scores(values))
        leader = self._leaders.of_row(card.matches(values)[0].tolist(), card.directions(totals, outputs)[0])
        return {
            "prediction": card.labels(outputs)[0],
            "score": card.shown(totals.item()),
            "rule": self._leaders.routes[leader].rule,
        }

    @staticmethod
    def _nearest(
        reacher: Reacher, changes: list[Change], options: list[Option], unavoidable: set[int]
    ) -> list[Way]:
        ways, barred, n_changes = list[Way](), np.empty((0, len(changes)), dtype=np.uint8), 0
        while len(ways) < MOST_OFFERED and n_changes <= len(changes) and reacher.steps_left >= 0:
            if (taken := reacher.nearest(n_changes, barred)) is None:
                n_changes += 1
                continue
            distances, new_cells = [options[each][0] for each in taken], [options[each][1] for each in taken]
            made = frozenset(each.features[0] for each, new in zip(changes, new_cells, strict=True) if new)
            ways.append(
                Way(made, sum(distances), {at: cell for new in new_cells for at, cell in new.items()})
            )
            if made == unavoidable:  # any other way would change these too
                break
            barred = np.vstack([barred, np.array(list(map(bool, new_cells)), dtype=np.uint8)])
        return ways

    def _admitting(self, cells: Floats, change: Change, options: list[Option]) -> Flags:
        """`[option, rule]`."""
        flags = np.ones((len(options), len(self.subject.card.points)), dtype=bool)
        for feature in self.bands.keys() & change.features:
            flags &= self.bands[feature].admitting(_proposed(cells, feature, options))
        return flags

    def _changes_within(self, limits: Limits) -> list[Change]:
        sides = {feature: bands.side for feature, bands in self.bands.items()}
        for feature, limit in limits.items():
            sides[feature] = (sides.get(feature) or Side.of(feature, [None])).within(limit)
        changes = changes_for(self.model.features, sides)
        return sorted(changes, key=lambda change: min(map(list(sides).index, sides.keys() & change.features)))

    @Lazy
    def _changes(self) -> list[Change]:
        return self._changes_within({})

    @Lazy
    def _leaders(self) -> Leaders:
        return Leaders(self.subject.card)

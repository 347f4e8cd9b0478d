"""What monitoring remembers of rows that come a batch at a time."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whytree.engine.kinds.table import views_of
from whytree.engine.measure.metrics import Scored
from whytree.engine.model.arrays import Flags, Floats, Ints, Positions
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.engine.model.sample import Sample
from whytree.engine.monitor.bins import Bins

# The sums for a group of rows, all weighted: its rows and their forecasts; and its rows with a known
# outcome, their amounts, their forecasts, and their squared errors. A row's *amount* is its number, or 1 for
# the event, or with over two classes 1 for the class answered. Its *forecast* is the model's of that.
ROWS, FORECASTS, KNOWN, AMOUNTS, KNOWN_FORECASTS, SQUARES = range(N_SUMS := 6)
_MOST_OUTPUTS_KEPT = 8_000_000


class Observed(NamedTuple):
    """Rows with their answers, as in `Batch`. A target is NaN where it is unknown, and -1 for a new class."""

    values: Floats
    is_unseen: Flags
    outputs: Floats
    deciders: Ints
    places: Ints
    targets: Floats
    weights: Floats
    periods: Positions

    def take(self, rows: Positions) -> "Observed":
        by_feature = (np.take(each, rows, axis=1) for each in self[:2])
        return Observed._make([*by_feature, *(each[rows] for each in self[2:])])


def answer_cells(model: Model, outputs: Floats) -> Floats:
    """What the predictions' shift is measured on: the number, the event's probability, or else the class."""
    if len(model.class_keys) > 2:
        return model.decide(outputs).astype(np.float64)
    return outputs[:, 0 if model.is_regression else model.positive_class]


class Binning(NamedTuple):
    features: Sequence[Bins]
    answers: Bins

    @classmethod
    def of(cls, model: Model, batches: Sequence[Observed]) -> "Binning":
        weights = np.concatenate([each.weights for each in batches])
        features = [
            Bins.of(column, np.concatenate([each.values[place] for each in batches]), weights)
            for place, column in enumerate(model.features)
        ]
        cells = np.concatenate([answer_cells(model, each.outputs) for each in batches])
        column = model.target if len(model.class_keys) > 2 else Column(model.target.name, "numeric")
        return cls(features, Bins.of(column, cells, weights))


class Kept(NamedTuple):
    """Single rows, for what no sum can tell. `holding` has a bit for each of a card's rules."""

    outputs: Floats
    targets: Floats
    weights: Floats
    periods: NDArray[np.int16]
    holding: NDArray[np.uint8]

    def take(self, rows: Flags) -> "Kept":
        return Kept._make(each[rows] for each in self)

    def scored(self, model: Model) -> Scored | None:
        """Those with an outcome, if any."""
        known = self.take(~np.isnan(self.targets) & (self.weights > 0))
        nothing = np.empty((0, len(known.targets)))
        sample = Sample((), model.target, nothing, known.targets, known.weights)
        return Scored(known.outputs, sample) if sample.n_rows else None


class Tally:
    """`overall`, `rules` and `places` hold sums, by `[sum, period, group]`. A rule's group is its position.

    `certainty` is how many rows of equal weight a unit of weight stands for.
    """

    def __init__(
        self, model: Model, policy: Policy | None, binning: Binning, *, most_rows: int, n_periods: int = 1
    ) -> None:
        self.model, self.policy, self.binning, views = model, policy, binning, views_of(model)
        self.book, self.card, self.certainty = views.rules, views.card, 1.0
        self.deciders = np.array(self.book.deciders() if self.book else [], dtype=np.intp)
        self._positions = np.zeros(self.deciders.max(initial=0) + 1, dtype=np.intp)
        self._positions[self.deciders] = np.arange(len(self.deciders))
        self.overall, self.rules, self.places = (
            np.zeros((N_SUMS, n_periods, n_groups))
            for n_groups in (1, len(self.deciders), len(policy.outcomes) if policy else 0)
        )
        self.features = [np.zeros(bins.size) for bins in binning.features]
        self.answers = np.zeros(binning.answers.size)
        self.n_rows = self.n_outcomes = self.n_of_new_class = 0
        self.n_unseen, self.n_outside = np.zeros((2, len(model.features)), dtype=np.int64)
        self._stride = max(ceil(most_rows * max(len(model.class_keys), 1) / _MOST_OUTPUTS_KEPT), 1)
        self._kept: list[Kept] = []

    def add(self, rows: Observed) -> None:
        """A class that the model lacks, such as `pending`, is no outcome: it may be the event misspelt."""
        if not self.model.is_regression and (is_new := rows.targets < 0).any():
            self.n_of_new_class += int(is_new.sum())
            rows = rows._replace(targets=np.where(is_new, np.nan, rows.targets))
        self._add_cells(rows)
        amounts = amounts_of(self.model, rows.outputs, rows.targets, rows.weights)
        _add_up(self.overall, amounts, rows.periods, 0)
        if self.policy:
            _add_up(self.places, amounts, rows.periods, rows.places)
        holding = (
            self.card.matches(rows.values) if self.card else np.empty((len(rows.targets), 0), dtype=bool)
        )
        if self.card:
            for period in np.unique(rows.periods):
                is_own = rows.periods == period
                self.rules[:, period] += amounts[:, is_own] @ holding[is_own]
        elif self.book:
            self._add_rules(rows)
        kept = (
            rows.outputs,
            rows.targets,
            rows.weights,
            rows.periods.astype(np.int16),
            np.packbits(holding, axis=1),
        )
        self._kept.append(
            Kept._make(each[-self.n_rows % self._stride :: self._stride].copy() for each in kept)
        )
        self.n_rows += len(rows.targets)
        self.n_outcomes += int(np.count_nonzero(~np.isnan(rows.targets)))

    def kept(self) -> Kept:
        """All rows, or of very many an even sample."""
        if len(self._kept) > 1:
            self._kept = [Kept._make(map(np.concatenate, zip(*self._kept, strict=True)))]
        return self._kept[0]

    def _add_cells(self, rows: Observed) -> None:
        for place, bins in enumerate(self.binning.features):
            cells, column = rows.values[place], bins.column
            self.features[place] += bins.count(cells, rows.weights, rows.is_unseen[place])
            if column.is_ordered:
                self.n_outside[place] += np.count_nonzero((cells < column.low) | (cells > column.high))
        self.n_unseen += rows.is_unseen.sum(axis=1)
        self.answers += self.binning.answers.count(answer_cells(self.model, rows.outputs), rows.weights)

    def _add_rules(self, rows: Observed) -> None:
        """A row that a gap has split counts by its share in each rule."""
        whole = np.flatnonzero(rows.deciders >= 0)
        self._add_reached(rows, whole, rows.deciders[whole], np.ones(len(whole)))
        split = np.flatnonzero(rows.deciders < 0)
        for part in np.array_split(split, ceil(len(split) / 100)) if len(split) else ():
            leaves, shares = zip(*(self.model.reach(rows.values, row) for row in part.tolist()), strict=True)
            self._add_reached(
                rows, part.repeat(list(map(len, leaves))), *map(np.concatenate, (leaves, shares))
            )

    def _add_reached(self, rows: Observed, at: Positions, deciders: Ints, shares: Floats) -> None:
        assert self.book is not None
        outputs = rows.outputs[at] if self.model.formulas else self.book.outputs[deciders]
        amounts = amounts_of(self.model, outputs, rows.targets[at], rows.weights[at] * shares)
        _add_up(self.rules, amounts, rows.periods[at], self._positions[deciders])


def amounts_of(model: Model, outputs: Floats, targets: Floats, weights: Floats) -> Floats:
    """`[sum, row]`: what each row adds to the sums of a group."""
    if model.is_regression:
        amounts, forecasts = np.nan_to_num(targets), outputs[:, 0]
    else:
        labels = model.positive_class if len(model.class_keys) == 2 else model.decide(outputs)
        amounts, forecasts = (targets == labels).astype(np.float64), outputs[np.arange(len(outputs)), labels]
    known = weights * ~np.isnan(targets)
    of_known = (known * each for each in (1, amounts, forecasts, np.square(amounts - forecasts)))
    return np.array([weights, weights * forecasts, *of_known])


def _add_up(sums: Floats, amounts: Floats, periods: Positions, groups: Positions | Ints | int) -> None:
    cells = periods * sums.shape[2] + groups
    for own, added in zip(sums, amounts, strict=True):
        np.add.at(own.reshape(-1), cells, added)

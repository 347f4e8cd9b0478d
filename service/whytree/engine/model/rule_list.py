"""Models that are lists of rules, and the one in which the first rule that matches decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from whytree.engine.model._matching import Matcher
from whytree.engine.model.arrays import Flags, Floats, Ints
from whytree.engine.model.conditions import Condition
from whytree.engine.model.models import Model, Size

Premise = tuple[Condition, ...]

# A condition for compiled code. `n_categories` is -1 for a range. Operands are as in a tree.
CLAUSE = np.dtype(
    [("low", np.float64), ("high", np.float64)]
    + [(name, np.int32) for name in ("feature", "or_missing", "first_operand", "n_categories")]
    + [(name, np.int32) for name in ("n_terms", "n_holes")],
    align=True,
)


def matcher_for(conditions: Sequence[Condition]) -> Matcher:
    clauses: NDArray[np.void] = np.empty(len(conditions), CLAUSE)
    operands: list[float] = []
    for place, each in enumerate(conditions):
        n_categories = -1 if each.categories is None else len(each.categories)
        layout = (len(operands), n_categories, len(each.terms), len(each.holes))
        clauses[place] = (each.low, each.high, each.feature, each.or_missing, *layout)
        operands += chain(sorted(each.categories or ()), *each.terms, *each.holes)
    return Matcher(clauses, np.array(operands, dtype=np.float64))


def rows_meeting(condition: Condition, values: Floats) -> Flags:
    return matcher_for([condition]).holds(values, 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class ListModel(Model):
    premises: tuple[Premise, ...]

    @cached_property
    def _matcher(self) -> Matcher:
        return matcher_for([condition for premise in self.premises for condition in premise])

    @cached_property
    def _lengths(self) -> Ints:
        return np.array([len(premise) for premise in self.premises], dtype=np.int32)

    def used_features(self) -> set[int]:
        return {feature for premise in self.premises for each in premise for feature in each.features}

    def size(self) -> Size:
        """A rule counts as a leaf, and each of its conditions as one more node."""
        n_rules, lengths = len(self.premises), self._lengths
        return Size(
            trees=0,
            nodes=n_rules + int(lengths.sum()),
            leaves=n_rules,
            depth=int(lengths.max(initial=0)),
            rules=n_rules,
        )

    def _consulted(self, cells: Floats, n_rules: int) -> set[int]:
        """Those of each of the first rules that holds, or that only missing values may have failed."""
        features, clause = set(), 0
        for premise in self.premises[:n_rules]:
            clause += len(premise)
            if all(
                np.isnan(cells[each.features, 0]).any() or self._matcher.holds(cells, place)[0]
                for place, each in enumerate(premise, clause - len(premise))
            ):
                features |= {feature for each in premise for feature in each.features}
        return features


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleModel(ListModel):
    """The last premise is empty. `stats[rule]` counts the training rows that match that rule first."""

    kind = "rules"

    stats: Floats
    output: Floats

    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        rules = self._matcher.first_matches(values, self._lengths)
        return self.output[rules], rules

    def consulted(self, values: Floats, row: int) -> set[int]:
        cells = np.ascontiguousarray(values[:, row : row + 1])
        return self._consulted(cells, self.predict(cells)[1].item(0) + 1)

"""What a part of an explanation is given, and what it must do. answers.py lists the parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from whytree.engine.explain.additive import Additive, Focus
from whytree.engine.explain.boxes import Boxes
from whytree.engine.explain.effort import Effort
from whytree.engine.explain.members import Members
from whytree.engine.explain.routes import Unseen
from whytree.engine.kinds.table import single_tree, views_of
from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Floats, Ints
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.engine.model.scorecard import Scorecard
from whytree.problems import Invalid, Notice, suggestion

_MOST_LEAVES_HELD = 200_000
_NO_PLACES = np.empty(0, dtype=np.int32)


# By column: its `label`, `unit`, whether it is `fixed`, and its `reason`.
Dictionary = Mapping[str, Mapping[str, Any]]


class CounterfactualGoal(NamedTuple):
    """What counterfactuals aim for: an action or a class, as text, and the features that cannot change."""

    desired: str | None = None
    fixed: Sequence[str] = ()

    def settled(self, subject: "Subject") -> tuple[str | None, set[int]]:
        """With the features by position, and among them those that the dictionary fixes."""
        model, policy = subject.model, subject.policy
        known = list(dict.fromkeys([*(policy.actions if policy else ()), *model.class_keys]))
        if self.desired is not None and self.desired not in known:
            noun = "action or class" if policy else "class"
            detail = f"There is no {noun} '{self.desired}'. {suggestion(self.desired, known)}"
            raise Invalid("unknown_class", detail, field="desired")
        for name in self.fixed:
            if name not in subject.places:
                detail = f"There is no feature '{name}'. {suggestion(name, subject.places)}"
                raise Invalid("unknown_feature", detail, field="fixed")
        return self.desired, subject.fixed.union(map(subject.places.__getitem__, self.fixed))


NO_GOAL = CounterfactualGoal()


class Subject:
    """A model, its views, and the structures that parts share. Each is built when it is first needed."""

    def __init__(
        self, model: Model, policy: Policy | None = None, dictionary: Dictionary | None = None
    ) -> None:
        self.model, self.views = model, views_of(model)
        self.policy, self.dictionary = policy, dictionary or {}

    @Lazy
    def places(self) -> dict[str, int]:
        """Of the columns, by name."""
        columns = self.policy.columns if self.policy else self.model.features
        return {column.name: place for place, column in enumerate(columns)}

    @Lazy
    def fixed(self) -> set[int]:
        return {place for name, place in self.places.items() if self.dictionary.get(name, {}).get("fixed")}

    @property
    def ensemble(self) -> EnsembleModel:
        """For code that only an ensemble reaches."""
        assert self.views.ensemble is not None
        return self.views.ensemble

    @property
    def card(self) -> Scorecard:
        """For code that only a scorecard reaches."""
        assert self.views.card is not None
        return self.views.card

    @Lazy
    def additive(self) -> Additive:
        return Additive(self.model)

    @Lazy
    def boxes(self) -> Boxes:
        return Boxes(single_tree(self.model))

    @Lazy
    def effort(self) -> Effort:
        return Effort(self.model, self.policy)

    @Lazy
    def members(self) -> Members:
        return Members(self.ensemble)


class Batch:
    """Rows, and the model's outputs for them. In a model of sums, those come from its `scores`.

    `cells` are the rows as a policy reads them, and `places` what it decides; without one there are none.
    """

    def __init__(
        self,
        subject: Subject,
        values: Floats,
        unseen: Unseen,
        goal: CounterfactualGoal = NO_GOAL,
        *,
        cells: Floats | None = None,
    ) -> None:
        self.subject = subject
        self.values = values
        self.cells = values if cells is None else cells
        self.unseen = unseen
        self.goal = goal
        self.warnings: list[tuple[int, Notice]] = []
        if model := subject.views.ensemble or subject.views.card:
            self.scores = model.scores(values)
            self.outputs = model.outputs_of(self.scores)
            self.deciders = np.full(len(self.outputs), -1, dtype=np.int32)
        else:
            self.outputs, self.deciders = subject.model.predict(values)
            self.scores = self.outputs
        policy = subject.policy
        self.places = policy.decide(self.cells, self.outputs, self.scores) if policy else _NO_PLACES
        self._last_leaves: tuple[int, Ints] | None = None

    def leaves(self) -> Iterator[tuple[slice, Ints]]:
        """Of an ensemble: runs of rows, and their leaves by `[row, tree]`. A short batch is walked once."""
        model = self.subject.ensemble
        size = max(_MOST_LEAVES_HELD // len(model.trees), 1)
        for start in range(0, max(self.values.shape[1], 1), size):
            rows = slice(start, start + size)
            if self._last_leaves is None or self._last_leaves[0] != start:
                self._last_leaves = start, model.leaves(np.ascontiguousarray(self.values[:, rows]))
            yield rows, self._last_leaves[1]

    def observed(self, row: int, feature: int) -> object:
        shown = self.subject.model.features[feature].show(self.values.item(feature, row))
        return self.unseen.get((row, feature)) if shown is None else shown

    @Lazy
    def focus(self) -> Focus:
        return self.subject.additive.focus(self.values, self.scores, self.outputs)


class Part(ABC):
    """Made once for each loaded model, so making one must cost little. Shared between threads."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.model, self.views = subject.model, subject.views

    @abstractmethod
    def obstacle(self) -> str | None:
        """Why the model cannot give this part, as a clause; None where it can."""

    def is_default(self) -> bool:
        return False

    @abstractmethod
    def seconds_a_row(self) -> float:
        """Its work, as `whytree.workload` counts that."""

    @abstractmethod
    def explain(self, batch: Batch) -> Sequence[object]:
        """The part for each row."""

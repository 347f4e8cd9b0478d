"""What a part of an explanation is given, and what it must do. answers.py lists the parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
from whytree.engine.model.scorecard import Scorecard
from whytree.problems import Invalid, Notice, suggestion

_MOST_LEAVES_HELD = 200_000


class CounterfactualGoal(NamedTuple):
    """What counterfactuals aim for: a class, spelt as a JSON key, and the features that cannot change."""

    desired: str | None = None
    fixed: Sequence[str] = ()

    def positions(self, model: Model) -> tuple[int | None, set[int]]:
        names = [feature.name for feature in model.features]
        if self.desired is not None and self.desired not in model.class_keys:
            detail = f"There is no class '{self.desired}'. {suggestion(self.desired, model.class_keys)}"
            raise Invalid("unknown_class", detail, field="desired")
        for name in set(self.fixed).difference(names):
            raise Invalid(
                "unknown_feature", f"There is no feature '{name}'. {suggestion(name, names)}", field="fixed"
            )
        desired = None if self.desired is None else model.class_keys.index(self.desired)
        return desired, set(map(names.index, self.fixed))


NO_GOAL = CounterfactualGoal()


class Subject:
    """A model, its views, and the structures that parts share. Each is built when it is first needed."""

    def __init__(self, model: Model) -> None:
        self.model, self.views = model, views_of(model)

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
        return Effort(self.model)

    @Lazy
    def members(self) -> Members:
        return Members(self.ensemble)


class Batch:
    """Rows, and the model's outputs for them. In a model of sums, those come from its `scores`."""

    def __init__(
        self, subject: Subject, values: Floats, unseen: Unseen, goal: CounterfactualGoal = NO_GOAL
    ) -> None:
        self._subject = subject
        self.values = values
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
        self._last_leaves: tuple[int, Ints] | None = None

    def leaves(self) -> Iterator[tuple[slice, Ints]]:
        """Of an ensemble: runs of rows, and their leaves by `[row, tree]`. A short batch is walked once."""
        model = self._subject.ensemble
        size = max(_MOST_LEAVES_HELD // len(model.trees), 1)
        for start in range(0, max(self.values.shape[1], 1), size):
            rows = slice(start, start + size)
            if self._last_leaves is None or self._last_leaves[0] != start:
                self._last_leaves = start, model.leaves(np.ascontiguousarray(self.values[:, rows]))
            yield rows, self._last_leaves[1]

    def observed(self, row: int, feature: int) -> object:
        shown = self._subject.model.features[feature].show(self.values.item(feature, row))
        return self.unseen.get((row, feature)) if shown is None else shown

    @Lazy
    def focus(self) -> Focus:
        return self._subject.additive.focus(self.values, self.scores, self.outputs)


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

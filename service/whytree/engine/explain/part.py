"""What a part of an explanation is given, and what it must do. answers.py lists the parts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from whytree.engine.explain.additive import Additive, Focus
from whytree.engine.explain.members import Members
from whytree.engine.explain.paths import Unseen
from whytree.engine.model.arrays import Floats
from whytree.engine.model.ensemble import EnsembleModel
from whytree.engine.model.models import Model


class Subject:
    """A model, and the views of it that parts share. Each is built when it is first needed."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def additive(self) -> Additive:
        return Additive(self.model)

    @cached_property
    def members(self) -> Members:
        assert isinstance(self.model, EnsembleModel)
        return Members(self.model)


class Batch:
    """Rows, and the model's outputs for them."""

    def __init__(self, subject: Subject, values: Floats, unseen: Unseen) -> None:
        self._subject = subject
        self.values = values
        self.unseen = unseen
        if isinstance(model := subject.model, EnsembleModel):
            self._scores = model.scores(values)
            self.outputs = model.outputs_of(self._scores)
        else:
            self._scores = self.outputs = model.predict(values)[0]
        self._focus: Focus | None = None

    @property
    def focus(self) -> Focus:
        # Not a cached_property, whose one lock for all instances would make requests queue.
        if self._focus is None:
            self._focus = self._subject.additive.focus(self.values, self._scores, self.outputs)
        return self._focus


class Part(ABC):
    """Made once for each loaded model, so making one must cost little. Shared between threads."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.model = subject.model

    @abstractmethod
    def obstacle(self) -> str | None:
        """Why the model cannot give this part, as a clause; None where it can."""

    def is_default(self) -> bool:
        return False

    @abstractmethod
    def most_rows(self) -> int:
        """How many rows one request may ask it for: a few seconds' work."""

    @abstractmethod
    def explain(self, batch: Batch) -> Sequence[object]:
        """The part for each row."""

"""Which of a dataset's rows get another action from one version than from another."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from whytree.engine.explain.answers import Answers
from whytree.engine.model.arrays import Floats
from whytree.engine.model.policy import Band, Policy
from whytree.engine.model.rules import Document
from whytree.operations.analysis.actions import Volumes, by_action
from whytree.operations.registry.catalog import LoadedVersion


class ActionChanges:
    """A version with no policy acts on its predicted class, and if it predicts a number, takes no action."""

    def __init__(self, versions: Sequence[LoadedVersion], limit: int) -> None:
        self._policies, self._limit = [each.policy or _implied(each) for each in versions], limit
        self._names = [
            np.array([each["name"] for each in policy.outcomes], dtype=object) for policy in self._policies
        ]
        self._volumes = [Volumes(*np.zeros((3, len(names)))) for names in self._names]
        self._changes, self._moved = Counter[tuple[str, str]](), list[Document]()

    def add(self, answers: Sequence[Answers], targets: Sequence[Floats], first_row: int) -> None:
        actions = []
        for side, (policy, own, known) in enumerate(zip(self._policies, answers, targets, strict=True)):
            places = own.places if own.policy else policy.bands_of(own.outputs, own.scores)
            counted = Volumes.of(policy.model, places, len(policy.outcomes), known, np.ones(len(places)))
            self._volumes[side] = self._volumes[side].plus(counted)
            actions.append(self._names[side][places])
        old, new = actions
        rows = np.flatnonzero(old != new)
        self._changes.update(zip(old[rows], new[rows], strict=True))
        for row in rows[: self._limit - len(self._moved)].tolist():
            self._moved.append({"row": first_row + row, "from": old[row], "to": new[row]})

    @property
    def is_truncated(self) -> bool:
        return self._changes.total() > len(self._moved)

    def document(self) -> Document:
        old, new = map(by_action, self._policies, self._volumes)
        changes = [{"from": a, "to": b, "rows": n} for (a, b), n in self._changes.most_common(self._limit)]
        return {
            "from": old,
            "to": new,
            "changed": self._changes.total(),
            "changes": changes,
            "moved": self._moved,
        }


def _implied(version: LoadedVersion) -> Policy:
    model = version.model
    return (
        Policy(model, model.features, (), (Band("none"),), "prediction")
        if model.is_regression
        else Policy(model, model.features)
    )

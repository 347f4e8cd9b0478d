"""What a request says of costs and constraints, by name, and the checks that turn it into a model's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from whytree.engine.model.arrays import Ints
from whytree.engine.model.columns import NO_AND_YES, Column, Label, spell
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.sample import Sample
from whytree.problems import Invalid, suggestion


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """Classes are spelt as JSON keys. A class weight or a mistake's cost that is not given is 1."""

    class_weights: Literal["balanced"] | Mapping[str, float] | None = None
    costs: Mapping[str, Mapping[str, float]] | None = None
    positive_class: Label | None = None
    cutoff: float | None = None
    monotone: Mapping[str, int] | None = None

    @classmethod
    def among(cls, document: Mapping[str, Any]) -> "Constraints":
        return cls(**{each.name: document.get(each.name) for each in fields(cls)})

    def check_task(self, n_classes: int) -> None:
        """`n_classes` is 0 in regression."""
        for name in ("class_weights", "costs", "positive_class", "cutoff"):
            if getattr(self, name) is not None and n_classes == 0:
                raise _refusal(name, f"'{name}' is for classification, and this is regression. Leave it out.")
        for name in ("positive_class", "cutoff", "monotone"):
            if getattr(self, name) not in (None, {}) and n_classes not in (0, 2):
                raise _refusal(
                    name, f"'{name}' needs two classes, and the target has {n_classes}. Leave it out."
                )

    def check_features(self, ordered: Sequence[str], others: Sequence[str]) -> None:
        for name in self.monotone or ():
            if name in others:
                detail = f"'{name}' has no order. To make it monotone, list its levels in 'ordered'."
                raise _refusal("monotone", detail)
            if name not in ordered:
                raise _refusal("monotone", f"'{name}' is not among the features. {suggestion(name, ordered)}")

    def decision_rule(self, classes: Sequence[str], priors: Sequence[float]) -> DecisionRule:
        self.check_task(len(classes))

        def place(key: Label, field: str) -> int:
            if (text := spell(key)) not in classes:
                raise _refusal(field, f"There is no class '{text}'. {suggestion(text, classes)}")
            return classes.index(text)

        class_weights = costs = positive = None
        if isinstance(self.class_weights, str):
            class_weights = [1 / (len(classes) * prior) if prior else 1.0 for prior in priors]
        elif self.class_weights:
            given = {place(key, "class_weights"): float(weight) for key, weight in self.class_weights.items()}
            class_weights = [given.get(label, 1.0) for label in range(len(classes))]
        if self.costs:
            costs = 1 - np.eye(len(classes))
            for actual, row in self.costs.items():
                label = place(actual, "costs")
                for predicted, cost in row.items():
                    costs[label, place(predicted, "costs")] = cost
                if costs[label].min() < costs[label, label] or costs[label].max() == costs[label, label]:
                    detail = (
                        f"For '{actual}', no mistake may cost less than being right, and one must cost more."
                    )
                    raise _refusal("costs", detail)
        if self.positive_class is not None:
            positive = place(self.positive_class, "positive_class")
        elif len(classes) == 2:
            positive = _affirmative(classes)
            positive = DecisionRule().positive_among(tuple(priors)) if positive is None else positive
        return DecisionRule(
            None if class_weights is None else tuple(class_weights),
            None if costs is None else tuple(map(tuple, costs.tolist())),
            positive,
            self.cutoff,
        )

    def pinned(self, sample: Sample) -> "Constraints":
        """With the positive class named, for parts of the sample in which the other may be the rarer."""
        classes = list(map(spell, sample.target.categories))
        positive = self.decision_rule(classes, sample.priors()).positive
        return self if positive is None else replace(self, positive_class=classes[positive])

    def directions(self, features: Sequence[Column], positive: int | None) -> Ints:
        """For each feature. A request speaks of the `positive` class, and learners of class 1."""
        names = [feature.name for feature in features]
        ordered = [feature.name for feature in features if feature.is_ordered or feature.is_ordinal]
        self.check_features(ordered, list(set(names) - set(ordered)))
        sign = -1 if positive == 0 else 1
        return np.array([sign * (self.monotone or {}).get(name, 0) for name in names], dtype=np.int32)


def _affirmative(classes: Sequence[str]) -> int | None:
    """Of two classes that say yes and no, the place of yes."""
    words = tuple(key.casefold().rstrip(".") for key in classes)
    return next((place for place in (0, 1) if (words[1 - place], words[place]) in NO_AND_YES), None)


def _refusal(field: str, detail: str) -> Invalid:
    return Invalid(f"invalid_{field}", detail, field=field)

"""How a classifier turns probabilities into an answer, and what its mistakes cost.

Probabilities stay facts of the training rows. Class weights, costs and a cutoff change only the answer.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whytree.engine.model._choice import first_best
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.sample import Sample

# Probabilities this close count as a tie, so that rounding in a sum of leaves cannot change the class.
TIE = 1e-12


@dataclass(frozen=True)
class DecisionRule:
    """Classes go by position. `costs[actual][predicted]`; a `cutoff` comes with a `positive` class."""

    class_weights: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    positive: int | None = None
    cutoff: float | None = None

    @cached_property
    def weighted_costs(self) -> Floats | None:
        """`[actual, predicted]`: the weighted cost of each outcome. None where all mistakes are alike."""
        if self.costs is None and self.class_weights is None:
            return None
        n_classes = len(self.costs or self.class_weights or ())
        weights = np.array(self.class_weights or [1.0] * n_classes)
        weighted_costs: Floats = self.cost_table(n_classes)[:-1] * weights[:, None]
        return weighted_costs

    @cached_property
    def risks(self) -> Floats | None:
        """Scaled costs. The answer has the least `probabilities @ risks` or, if None, is the likeliest."""
        return None if self.weighted_costs is None else self.weighted_costs / (self.weighted_costs.max() or 1)

    def positive_among(self, priors: tuple[float, ...]) -> int:
        """The positive one of two classes: the one named, or else the rarer. In a tie it is the second."""
        return 1 - int(np.argmax(priors)) if self.positive is None else self.positive

    def decide(self, outputs: Floats) -> Positions:
        """The first class wins a tie."""
        if self.cutoff is not None and self.positive is not None:
            return np.where(outputs[:, self.positive] >= self.cutoff - TIE, self.positive, 1 - self.positive)
        return self.least_costly(outputs)

    def least_costly(self, outputs: Floats) -> Positions:
        """The answer but for a cutoff. Learning and pruning go by this, so a cutoff never changes a model."""
        merits = outputs if self.risks is None else -np.einsum("ra,ap->rp", outputs, self.risks)
        return first_best(merits, TIE)

    def cost_table(self, n_classes: int) -> Floats:
        """`[actual, predicted]`, and a last row for a class that training never saw: the dearest mistake."""
        costs = 1 - np.eye(n_classes) if self.costs is None else np.array(self.costs, dtype=np.float64)
        return np.vstack([costs, np.full(n_classes, costs.max() or 1)])

    def weights(self, sample: Sample) -> Floats:
        """The rows' weights times those of their classes."""
        if self.class_weights is None:
            return sample.weights
        weights: Floats = sample.weights * np.append(self.class_weights, 1)[sample.labels]
        return weights

    def class_factors(self, priors: tuple[float, ...]) -> Floats:
        """What a row of each class counts as in learning: the loss from missing it, averaging 1."""
        if self.weighted_costs is None or len(priors) < 2:
            return np.ones(len(priors))
        regrets = (self.weighted_costs - self.weighted_costs.diagonal()[:, None]).sum(axis=1)
        class_factors: Floats = regrets / np.dot(regrets, priors)
        return class_factors

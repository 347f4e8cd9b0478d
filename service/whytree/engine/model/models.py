"""The kinds of model, and what they all can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypedDict

import numpy as np

from whytree.engine.model.arrays import Floats, Ints, Positions
from whytree.engine.model.columns import Column, Label, spell
from whytree.engine.model.tree import Tree


class Size(TypedDict):
    trees: int
    nodes: int
    leaves: int
    depth: int
    rules: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """`priors` are the classes' shares of the training weight; empty in regression."""

    kind: ClassVar[str]

    features: tuple[Column, ...]
    target: Column
    priors: tuple[float, ...]

    @property
    def is_regression(self) -> bool:
        return not self.target.categories

    @cached_property
    def class_keys(self) -> list[str]:
        return [spell(label) for label in self.target.categories]

    @property
    def majority_class(self) -> int:
        return int(np.argmax(self.priors))

    @property
    def positive_class(self) -> int:
        """Of two classes the rarer, or the second where they are level."""
        return 1 - self.majority_class

    @abstractmethod
    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        """Each row's output (class probabilities, or one value) and its *decider*.

        The decider is the leaf or rule that gave the output, or -1 where several did.
        """

    @abstractmethod
    def used_features(self) -> set[int]: ...

    @abstractmethod
    def size(self) -> Size: ...

    def decide(self, outputs: Floats) -> Positions:
        """The class to answer with for each row of probabilities; the first wins a tie."""
        positions: Positions = np.argmax(outputs, axis=1)
        return positions

    def labels(self, outputs: Floats) -> list[Label]:
        """The predictions as the API writes them."""
        if self.is_regression:
            return list(outputs[:, 0].tolist())
        return [self.target.categories[position] for position in self.decide(outputs).tolist()]


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeModel(Model):
    """`impurity` names the measure that the tree was grown by: entropy, gini or variance."""

    kind = "tree"

    tree: Tree
    impurity: str

    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        return self.tree.router.predict(values)

    def used_features(self) -> set[int]:
        return self.tree.tested_features()

    def size(self) -> Size:
        tree = self.tree
        return Size(
            trees=1, nodes=tree.n_nodes, leaves=tree.n_leaves, depth=int(tree.depth[-1]), rules=tree.n_leaves
        )

"""The kinds of model, and what they all can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypedDict

import numpy as np

from whytree.engine.memos import without_memos
from whytree.engine.model.arrays import Flags, Floats, Ints, Positions
from whytree.engine.model.columns import Column, Label, spell
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.formulas import Formula
from whytree.engine.model.tree import Tree


class Size(TypedDict):
    trees: int
    nodes: int
    leaves: int
    depth: int
    rules: int


def with_each(values: Floats, feature: int, cells: Floats) -> Floats:
    """Each row once for every one of `cells`, which is its value of the feature."""
    rows = np.ascontiguousarray(np.repeat(values, len(cells), axis=1))
    rows[feature] = np.tile(cells, values.shape[1])
    return rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """`priors` are the classes' shares of the training weight; empty in regression."""

    kind: ClassVar[str]

    features: tuple[Column, ...]
    target: Column
    priors: tuple[float, ...]
    decision_rule: DecisionRule = field(default_factory=DecisionRule)

    __getstate__ = without_memos

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        return ()

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        """For each node, where the leaves answer with formulas."""
        return ()

    @property
    def is_regression(self) -> bool:
        return not self.target.categories

    @property
    def task(self) -> str:
        return "regression" if self.is_regression else "classification"

    @cached_property
    def class_keys(self) -> list[str]:
        return [spell(label) for label in self.target.categories]

    @property
    def majority_class(self) -> int:
        return int(np.argmax(self.priors))

    @property
    def positive_class(self) -> int:
        return self.decision_rule.positive_among(self.priors)

    @abstractmethod
    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        """Each row's output (class probabilities, or one value) and its *decider*.

        The decider is the leaf or rule that gave the output, or -1 where several did.
        """

    @abstractmethod
    def used_features(self) -> set[int]: ...

    @abstractmethod
    def size(self) -> Size: ...

    @abstractmethod
    def consulted(self, values: Floats, row: int) -> set[int]:
        """The features that one row's answer rests on."""

    def prober(self, values: Floats) -> Callable[[int, Floats], Floats]:
        """For a feature and some cells: the outputs of each row in turn, with each cell in that feature."""

        def probe(feature: int, cells: Floats) -> Floats:
            return self.predict(with_each(values, feature, cells))[0]

        return probe

    def reach(self, values: Floats, row: int) -> tuple[Ints, Floats]:
        """The deciders whose blend is one row's output, and their shares in it."""
        return self.predict(np.ascontiguousarray(values[:, row : row + 1]))[1], np.ones(1)

    def common(self) -> dict[str, Any]:
        """The fields that every kind has, for making a model of another kind from this one."""
        return {each.name: getattr(self, each.name) for each in fields(Model)}

    def decide(self, outputs: Floats) -> Positions:
        """The class to answer with for each row of probabilities."""
        return self.decision_rule.decide(outputs)

    def labels(self, outputs: Floats) -> list[Label]:
        """The predictions as the API writes them."""
        if self.is_regression:
            return list(outputs[:, 0].tolist())
        return [self.target.categories[position] for position in self.decide(outputs).tolist()]


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeModel(Model):
    """`impurity` names the measure that the tree was grown by: entropy, gini or variance.

    It is `gain` for a tree of an imported booster, which knows what its tests gained and not what is left.
    """

    kind = "tree"

    tree: Tree
    impurity: str

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        return (self.tree,)

    @cached_property
    def reweighted_tree(self) -> Tree:
        """With the counts that it was grown by, under class weights and costs."""
        return (
            self.tree
            if self.decision_rule.weighted_costs is None
            else self.tree.rescaled(self.decision_rule.class_factors(self.priors))
        )

    def predict(self, values: Floats) -> tuple[Floats, Ints]:
        return self.tree.router.predict(values)

    def reach(self, values: Floats, row: int) -> tuple[Ints, Floats]:
        return self.tree.router.reach(values, row)

    def consulted(self, values: Floats, row: int) -> set[int]:
        passed: set[int] = set()
        for node in self.reach(values, row)[0].tolist():
            while node and (node := self.tree.parent.item(node)) not in passed:
                passed.add(node)
        return self.tree.tested_features(list(passed))

    def used_features(self) -> set[int]:
        return self.tree.tested_features()

    def cut(self, at: Flags) -> Self:
        """The model in which the flagged nodes are leaves."""
        return replace(self, tree=self.tree.cut(at))

    def size(self) -> Size:
        tree = self.tree
        return Size(
            trees=1, nodes=tree.n_nodes, leaves=tree.n_leaves, depth=int(tree.depth[-1]), rules=tree.n_leaves
        )

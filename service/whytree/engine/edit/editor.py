"""Applies a person's edits to a tree, in order, and counts the result afresh from the training rows."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from whytree.engine.edit.draft import Draft
from whytree.engine.edit.finishing import finished
from whytree.engine.edit.growing import grow
from whytree.engine.edit.splits import Chosen, best_stump, chosen_stump
from whytree.engine.learn.fit_context import FitContext
from whytree.engine.model.conditions import Condition, Region, branch_condition, describe, narrow
from whytree.engine.model.models import TreeModel
from whytree.engine.model.tree import Test, Tree
from whytree.engine.train import LearnerConfig
from whytree.problems import Invalid, Notice, listing, notice


class Edit(NamedTuple):
    """A `split` with no `chosen` test takes the best on its `feature`."""

    op: Literal["split", "move", "collapse", "grow"]
    node: int
    feature: int = 0
    chosen: Chosen | None = None
    missing_branch: int | None = None
    max_leaves: int | None = None


class Editor:
    def __init__(self, model: TreeModel, config: LearnerConfig, context: FitContext) -> None:
        self._model, self._config, self._context = model, config, context
        self._draft = Draft(model.tree.nodes, model.tree.operands, context.sample)
        self._warnings: list[Notice] = []

    def test_at(self, node: int) -> tuple[Test, int]:
        """The node's kind of test and its feature, as the edits so far have left them."""
        if not 0 <= node < self._model.tree.n_nodes:
            raise Invalid(
                "unknown_node", f"There is no node {node}. The tree has 0 to {self._model.tree.n_nodes - 1}."
            )
        if self._draft.path(node) is None:
            raise _refusal(f"An earlier edit has removed node {node}.")
        return Test(self._draft.nodes["test"][node]), int(self._draft.nodes["feature"][node])

    def apply(self, edit: Edit) -> str:
        """Returns what it did, as a sentence for the history."""
        self.test_at(edit.node)
        return {"split": self._split, "move": self._move, "collapse": self._collapse, "grow": self._grow}[
            edit.op
        ](edit)

    def finish(self) -> tuple[TreeModel, list[Notice]]:
        model, warnings = finished(self._model, self._config, self._context, *self._draft.arranged())
        return model, [*self._warnings, *warnings]

    def _split(self, edit: Edit) -> str:
        at, impurity = self._draft.reaching(edit.node), self._model.impurity
        sample, name = at.of(self._context.sample), self._model.features[edit.feature].name
        if not at.weights.any():
            raise _refusal(f"No training row reaches node {edit.node}, so there is nothing to split.")
        if edit.chosen is not None:
            stump: Tree | None = chosen_stump(
                sample, impurity, edit.feature, edit.chosen, edit.missing_branch
            )
        else:
            stump = best_stump(self._context.on(sample), impurity, edit.feature)
        if stump is None:
            raise _refusal(
                f"No test on '{name}' parts the rows at node {edit.node} within the version's settings. "
                "Give the test yourself, or choose another feature."
            )
        self._draft.graft(edit.node, stump.nodes, stump.operands)
        if edit.chosen is not None:
            self._check_test(edit.node)
        return f"Split node {edit.node} on {self._text(edit.node)}."

    def _move(self, edit: Edit) -> str:
        draft, before, chosen = self._draft, self._text(edit.node), edit.chosen
        assert chosen is not None
        node = draft.nodes[edit.node]  # a view
        node["threshold"] = chosen.threshold
        if chosen.operands:
            node["first_operand"], node["n_operands"] = len(draft.operands), len(chosen.operands)
            draft.operands = np.append(draft.operands, chosen.operands)
        if edit.missing_branch is not None:
            node["missing_branch"] = edit.missing_branch
        self._check_test(edit.node)
        self._drop_idle_tests(edit.node)
        return f"Moved node {edit.node} from {before} to {self._text(edit.node)}."

    def _collapse(self, edit: Edit) -> str:
        if not self._draft.children(edit.node):
            raise _refusal(f"Node {edit.node} is a leaf already. To remove it, collapse its parent.")
        text = self._text(edit.node)
        self._draft.collapse(edit.node)
        return f"Collapsed node {edit.node}, which tested {text}."

    def _grow(self, edit: Edit) -> str:
        n_added = grow(
            self._draft, edit.node, self._config, self._context, self._model.impurity, edit.max_leaves
        )
        if not n_added:
            cure = "Give 'max_leaves'" if edit.max_leaves is None else "Raise 'max_leaves'"
            message = (
                f"Nothing grew under node {edit.node} within the version's settings. {cure}, or "
                "split it by hand."
            )
            self._warnings.append(notice("edit_had_no_effect", message))
        return f"Grew node {edit.node} by {n_added:,} lea{'f' if n_added == 1 else 'ves'}."

    def _check_test(self, node: int) -> None:
        """Of one with two branches, that a person chose."""
        draft, sample = self._draft, self._context.sample
        test, feature = Test(draft.nodes["test"][node]), int(draft.nodes["feature"][node])
        branches = draft.divided(node, draft.reaching(node))
        if not all((~np.isnan(sample.values[feature, at.rows])).any() for at in branches):
            raise _refusal(
                f"{self._text(node)} sends all the values at node {node} one way. Choose a test "
                "that parts them."
            )
        if not (direction := self._context.monotone[feature]):
            return
        lower, upper = (np.average(sample.targets[at.rows], weights=at.weights) for at in branches)
        operands = self._as_tree().operands_of(node).tolist()
        is_cut = test == Test.THRESHOLD or (test == Test.SUBSET and operands == list(range(len(operands))))
        if not is_cut or (upper - lower) * direction < 0:
            raise _refusal(
                f"{self._text(node)} goes against the version's 'monotone' at node {node}. Choose "
                "another test."
            )

    def _drop_idle_tests(self, moved: int) -> None:
        """Under a moved test: those that no training row reaches now, or whose answer it has settled."""
        draft, dropped, regions = self._draft, list[str](), {moved: self._region(moved)}
        for node, at in draft.below(moved):
            region = regions.pop(node)
            while children := draft.children(node):
                inner = {each: narrow(region.copy(), self._branch(each)) for each in children}
                branches = dict(zip(children, draft.divided(node, at), strict=True))
                possible = [
                    each
                    for each in children
                    if len(branches[each].rows) or _has_values(inner[each], self._branch(each))
                ]
                has_rows = any(len(each.rows) for each in branches.values())
                if has_rows and (
                    len(possible) == len(children) or draft.nodes["test"][node] == Test.MULTIWAY
                ):
                    regions |= inner
                    break
                if has_rows and len(possible) > 1:
                    raise _refusal(
                        f"That would leave no values for a branch of node {node}. Collapse that node first."
                    )
                dropped.append(self._text(node))
                if has_rows:
                    draft.lift(node, possible[0])
                else:
                    draft.collapse(node)
        if dropped:
            message = (
                f"Moving node {moved} left nothing for these tests to part, so they are gone: "
                f"{listing(dropped)}."
            )
            self._warnings.append(notice("tests_dropped", message))

    def _as_tree(self) -> Tree:
        """For reading its tests. It has no counts."""
        return replace(self._model.tree, nodes=self._draft.nodes, operands=self._draft.operands)

    def _branch(self, node: int) -> Condition:
        return branch_condition(self._as_tree(), self._model.features, node)

    def _region(self, node: int) -> Region:
        region: Region = {}
        for each in (self._draft.path(node) or [])[1:]:
            narrow(region, self._branch(each))
        return region

    def _text(self, node: int) -> str:
        first = self._branch(self._draft.children(node).start)
        if len(self._draft.children(node)) > 2:
            return self._model.features[first.feature].name
        return str(describe(first, self._model.features)["text"])


def _has_values(region: Region, step: Condition) -> bool:
    """Whether a row with a value can take the last `step` into the region. A step for gaps needs none."""
    return step.admits_no_value or not region[step.terms or step.feature].admits_no_value


def _refusal(detail: str) -> Invalid:
    return Invalid("invalid_edit", detail)

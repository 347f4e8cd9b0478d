"""An edit as it was asked for, in the terms of a tree: its values are read as a row's would be."""

from dataclasses import replace
from math import isnan

from whytree.engine.edit.editor import Edit, Editor
from whytree.engine.edit.splits import Chosen
from whytree.engine.model.columns import Column, Label, spell
from whytree.engine.model.models import TreeModel
from whytree.engine.model.rules import Document
from whytree.engine.model.tree import Test
from whytree.operations.registry.policies import cells_of
from whytree.problems import Invalid, suggestion
from whytree.tables.binding.rows import CategoryCodes
from whytree.tables.notation import Notation
from whytree.tables.spelling import as_text, tidy

TESTS = ("threshold", "between", "categories")


def read_edit(asked: Document, model: TreeModel, editor: Editor, notation: Notation) -> Edit:
    edit = Edit(
        asked["op"],
        asked["node"],
        missing_branch=asked.get("missing_branch"),
        max_leaves=asked.get("max_leaves"),
    )
    test, feature = editor.test_at(edit.node)
    if edit.op == "split":
        names = [each.name for each in model.features]
        if (name := asked["feature"]) not in names:
            raise Invalid("unknown_feature", f"There is no feature '{name}'. {suggestion(name, names)}")
        feature = names.index(name)
        return edit._replace(feature=feature, chosen=_chosen(asked, model.features[feature], notation))
    if edit.op != "move":
        return edit
    if test not in (Test.THRESHOLD, Test.OBLIQUE, Test.RANGE, Test.SUBSET):
        what = "is a leaf" if test == Test.LEAF else "has no one threshold"
        raise _refusal(f"Node {edit.node} {what}. To give it a new test, split it.")
    if test == Test.OBLIQUE:
        chosen, test = _chosen(asked, Column("the sum", "numeric"), notation), Test.THRESHOLD
    else:
        chosen = _chosen(asked, model.features[feature], notation)
    if chosen is None or chosen.test != test:
        field = {Test.THRESHOLD: "threshold", Test.RANGE: "between", Test.SUBSET: "categories"}[test]
        raise _refusal(
            f"The test at node {edit.node} is moved by '{field}'. For another kind, split the node."
        )
    return edit._replace(chosen=chosen)


def _chosen(asked: Document, column: Column, notation: Notation) -> Chosen | None:
    if (field := next((name for name in TESTS if name in asked), None)) is None:
        return None
    values = [asked[field]] if field == "threshold" else asked[field]
    if column.is_ordered:
        if field == "categories":
            raise _refusal(f"'{column.name}' is {column.type}. Give 'threshold' or 'between'.")
        cells = cells_of(column, values, replace(notation, missing=(), column_missing={}))
        if any(map(isnan, cells)):
            raise _refusal(f"'{field}' needs a value of '{column.name}'.")
        if field == "between" and cells[0] >= cells[1]:
            raise _refusal(f"No value is above {values[0]} and up to {values[1]}. Put the lower first.")
        return (
            Chosen(Test.THRESHOLD, cells[0]) if field == "threshold" else Chosen(Test.RANGE, 0, tuple(cells))
        )
    if field != "categories" and not column.is_ordinal:
        raise _refusal(
            f"'{column.name}' has categories in no order. List those of one branch in 'categories'."
        )
    known = CategoryCodes(column, notation)
    codes = [_code(known, column, each) for each in values]
    if field != "categories":
        codes = list(range(codes[0] + 1 if field == "between" else 0, codes[-1] + 1))
    if column.is_ordinal and sorted(set(codes)) != list(range(len(set(codes)))):
        raise _refusal(
            f"'{column.name}' is cut only between neighbouring levels. Give the last of the lower ones as "
            "'threshold'."
        )
    return Chosen(Test.SUBSET, 0, tuple(sorted(set(map(float, codes)))))


def _code(known: CategoryCodes, column: Column, value: Label) -> int:
    text = tidy(as_text(value, column=column.name, row=0))
    if (code := known.find(text)) is None or isnan(code):
        raise _refusal(
            f"Training never saw '{text}' in '{column.name}'. "
            f"{suggestion(text, map(spell, column.categories))}"
        )
    return int(code)


def _refusal(detail: str) -> Invalid:
    return Invalid("invalid_edit", detail)

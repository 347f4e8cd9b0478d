"""The columns that a version reads from a row: its features, and then those that only its policy tests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from whytree.engine.memos import Lazy
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.problems import Invalid, suggestion
from whytree.tables import spelling
from whytree.tables.binding.rows import Bound, CategoryCodes, RowBinder
from whytree.tables.notation import Notation


class Inputs:
    """Under the names that a caller sends. `needed` are those that an answer or an action may rest on."""

    def __init__(self, columns: Sequence[Column], notation: Notation, needed: Sequence[int]) -> None:
        self.columns, self.notation, self._places = columns, notation, needed
        self.needed = [columns[place] for place in needed]

    @classmethod
    def of(cls, model: Model, policy: Policy | None, notation: Notation) -> "Inputs":
        others = map(_without_other, policy.columns[len(model.features) :] if policy else ())
        needed = model.used_features().union(policy.tested if policy else ())
        return cls([*model.features, *others], notation, sorted(needed))

    @property
    def n_bytes(self) -> int:
        """Roughly, with the binder."""
        return sum(2000 + 500 * len(column.categories) for column in self.columns)

    @Lazy
    def binder(self) -> RowBinder:
        return RowBinder(self.columns, self.notation)

    def renamed(self, rename: Mapping[str, str]) -> "Inputs":
        """`rename` has the version's name for each name that is sent in its place."""
        own, sent_as = {column.name for column in self.columns}, dict[str, str]()
        for sent, name in rename.items():
            if name not in own:
                hint = " Write the name that you send first." if sent in own else ""
                detail = f"This version reads no column '{name}'.{hint} {suggestion(name, sorted(own))}"
                raise Invalid("unknown_feature", detail, field="rename")
            if sent_as.setdefault(name, sent) != sent:
                detail = f"Both '{sent_as[name]}' and '{sent}' are given as '{name}'. Keep one."
                raise Invalid("invalid_request", detail, field="rename")
        for sent in own.intersection(rename).difference(sent_as):
            detail = f"'{sent}' is a column of this version too. Say in 'rename' what that one is called now."
            raise Invalid("invalid_request", detail, field="rename")
        columns = [replace(each, name=sent_as.get(each.name, each.name)) for each in self.columns]
        return Inputs(columns, self.notation.renamed(sent_as), self._places)


class PolicyCells:
    """To a model, a category that it never saw is a gap. To a policy it is a value, which a rule may name."""

    def __init__(self, policy: Policy, inputs: Inputs) -> None:
        columns = {
            place: policy.columns[place] for place in policy.tested if policy.columns[place].categories
        }
        self._others = {place: len(column.categories) - 1 for place, column in columns.items()}
        self._codes = {
            place: CategoryCodes(_without_other(column), inputs.notation)
            for place, column in columns.items()
            if self._others[place] > len(inputs.columns[place].categories)
        }

    def of(self, bound: Bound) -> Floats:
        if not (self._others and bound.unseen):
            return bound.values
        cells = bound.values.copy()
        for row, place in bound.unseen:
            if place in self._others:
                cells[place, row] = self._others[place]
            if place in self._codes:
                text = spelling.tidy(spelling.as_text(bound.unseen[row, place], column="", row=row))
                if (code := self._codes[place].find(text)) is not None:
                    cells[place, row] = code
        return cells


def _without_other(column: Column) -> Column:
    return replace(column, categories=column.categories[:-1])

"""Checks the policy in a request, and writes it in its stored form: each value as the version spells it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import isnan
from typing import Any, NamedTuple

from whytree.engine.kinds.table import kind_of, views_of
from whytree.engine.model.codes import MOST_SPELT, all_but
from whytree.engine.model.columns import Column, ColumnType, Label, show_number, spell
from whytree.engine.model.conditions import Condition, Region, as_text, describe, merged, narrow, set_text
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy, PolicyRule
from whytree.engine.model.rules import Document
from whytree.operations.registry.policies import cells_of, column_of_policy, policy_of, values_of
from whytree.problems import Invalid, Notice, listing, notice, suggestion
from whytree.tables import spelling
from whytree.tables.binding.rows import CategoryCodes
from whytree.tables.notation import Notation

MOST_VALUES = 10_000
_MOST_LEVELS = 20  # so few are levels, not people's data, and any other value is worth a warning
_N_VALUES = {"missing": 0, "present": 0, "between": 2, "not between": 2}
_ON_LEVELS: dict[str, Callable[[int, list[int]], bool]] = {
    "<": lambda level, named: level < named[0],
    "<=": lambda level, named: level <= named[0],
    ">": lambda level, named: level > named[0],
    ">=": lambda level, named: level >= named[0],
    "between": lambda level, named: named[0] < level <= named[1],
    "not between": lambda level, named: not named[0] < level <= named[1],
}


class Offered(NamedTuple):
    """A column that is no feature. `categories` gives those that are known, and whether they are all."""

    type: ColumnType
    is_flag: bool = False
    categories: Callable[[], tuple[Sequence[str], bool]] = lambda: ((), False)

    @classmethod
    def stored(cls, column: Document) -> "Offered":
        return cls(column["type"], column["is_closed"], lambda: (column["categories"], column["is_closed"]))


class Checked(NamedTuple):
    """`fields` are the version's `policy` and `policy_columns`."""

    fields: dict[str, Any]
    policy: Policy
    warnings: list[Notice]


def check_policy(
    asked: Mapping[str, Any], model: Model, notation: Notation, others: Mapping[str, Offered]
) -> Checked:
    """`others` are the columns that it may test besides the features."""
    given = asked.get("rules") or []
    if sum(len(values_of(each)) for rule in given for each in rule.get("when", ())) > MOST_VALUES:
        raise _refusal(
            "rules", f"The rules list over {MOST_VALUES:,} values. Send a column that flags the rows."
        )
    reader = _Reader(model, notation, others, given)
    rules = [reader.rule(rule, place) for place, rule in enumerate(given)]
    for place, name in enumerate(names := [rule["name"] for rule in rules]):
        if name in names[:place]:
            raise _refusal(f"rules.{place}.name", f"Two rules are named '{name}'. Give each its own name.")
    fields = {
        "policy": {**_bands(asked, model), "rules": rules},
        "policy_columns": list(reader.used.values()),
    }
    policy = policy_of(fields, model)
    assert policy is not None
    return Checked(fields, policy, list(_review(policy)))


def _refusal(field: str, detail: str, code: str = "invalid_policy") -> Invalid:
    return Invalid(code, detail, field=field)


def _bands(asked: Mapping[str, Any], model: Model) -> Document:
    bands = [
        {key: value for key, value in band.items() if value is not None} for band in asked.get("bands") or []
    ]
    usual = "prediction" if model.is_regression else "probability"
    if not bands:
        if model.is_regression:
            raise _refusal(
                "bands", "This version predicts a number, so its policy needs 'bands' to act on it."
            )
        return {"on": None, "bands": []}
    if len(model.class_keys) not in (0, 2):
        detail = (
            f"Bands need two classes, and the target has {len(model.class_keys)}. Leave them out, and the "
            "action is the predicted class."
        )
        raise _refusal("bands", detail)
    if (on := asked.get("on") or usual) not in (usual, "score" if views_of(model).card else usual):
        raise _refusal("on", f"This version has no {on} to put bands on. Set 'on' to '{usual}'.")
    for place, band in enumerate(bands):
        field, action = f"bands.{place}.below", band["action"]
        if place == len(bands) - 1 and "below" in band:
            raise _refusal(
                field, f"From {band['below']:g} up there would be no action. Add a last band with no 'below'."
            )
        if place < len(bands) - 1 and "below" not in band:
            raise _refusal(
                field,
                f"Band '{action}' has no 'below', so it overlaps those after it. Only the last is open.",
            )
        if on == "probability" and not 0 < band.get("below", 1) <= 1:
            raise _refusal(
                field,
                f"Band '{action}' ends at {band['below']:g}. A probability's edge is above 0 and at most 1, "
                "so 10% is 0.1.",
            )
    for place, (lower, upper) in enumerate(pairwise(bands[:-1]), start=1):
        if upper["below"] <= lower["below"]:
            detail = (
                f"The bands overlap: '{upper['action']}' ends at {upper['below']:g}, and '{lower['action']}' "
                f"before it reaches to {lower['below']:g}. List them from the lowest {on} up."
            )
            raise _refusal(f"bands.{place}.below", detail)
    return {
        "on": on,
        "bands": [band | {"below": show_number(band["below"])} for band in bands[:-1]] + bands[-1:],
    }


def _review(policy: Policy) -> Iterator[Notice]:
    """Refuses a rule that can never hold, and warns of one that an earlier one always forestalls."""
    regions = list(map(_region, policy.rules))
    for place, (rule, region) in enumerate(zip(policy.rules, regions, strict=True)):
        for each in region.values():
            if each.admits_no_value and not each.or_missing:
                name = policy.columns[each.feature].name
                detail = f"Rule '{rule.name}' can never hold: no value of '{name}' meets all its conditions."
                raise _refusal(f"rules.{place}.when", detail)
        for earlier, wider in zip(policy.rules[:place], regions, strict=False):
            if all(key in region and region[key].meet(each) == region[key] for key, each in wider.items()):
                yield notice(
                    "rule_never_decides",
                    f"Rule '{rule.name}' never decides, as '{earlier.name}' comes first and holds "
                    "wherever it does.",
                )
                break


def _region(rule: PolicyRule) -> Region:
    region: Region = {}
    for each in rule.conditions:
        narrow(region, each)
    return region


class _Reader:
    """`used` gathers the stored form of each column that is no feature."""

    def __init__(
        self, model: Model, notation: Notation, others: Mapping[str, Offered], rules: Sequence[Document]
    ) -> None:
        self._model, self._notation, self._others, self._rules = model, notation, others, rules
        self._columns = {column.name: column for column in model.features}
        self._codes: dict[str, CategoryCodes] = {}
        self.used: dict[str, Document] = {}

    def rule(self, rule: Document, place: int) -> Document:
        name, field = rule.get("name") or rule.get("rule") or f"rule {place + 1}", f"rules.{place}"
        when = [
            self._condition(each, name, f"{field}.when.{at}") for at, each in enumerate(rule.get("when", ()))
        ]
        if source := rule.get("rule"):
            when = [*map(self._restated, self._steps(source, f"{field}.rule")), *when]
        if not when:
            raise _refusal(
                field, f"Rule '{name}' has no conditions. Give 'when', or the id of a 'rule' that has some."
            )
        optional = {"reason": rule.get("reason"), "from_rule": source or rule.get("from_rule")}
        return {"name": name, "action": rule["action"], "when": when} | {
            key: each for key, each in optional.items() if each
        }

    def _steps(self, rule_id: str, field: str) -> list[Condition]:
        if (book := views_of(self._model).rules) is None:
            detail = (
                f"This version is {kind_of(self._model).noun}, where '{rule_id}' is no one rule. Give 'when'."
            )
            raise _refusal(field, detail, "unknown_rule")
        deciders = book.deciders()
        for decider in (each for each in deciders if book.rule_id(each) == rule_id):
            return merged(book.steps(decider))
        raise _refusal(
            field, f"There is no rule '{rule_id}'. This version has R1 to R{len(deciders)}.", "unknown_rule"
        )

    def _restated(self, condition: Condition) -> Document:
        """To a model a new category is a gap, and to a policy a value. So name those that part from a gap."""
        column, written = self._model.features[condition.feature], describe(condition, self._model.features)
        if (chosen := condition.categories) is None or column.type == "boolean":
            return written
        codes = all_but(chosen, len(column.categories)) if condition.or_missing else chosen
        op = ("not in" if codes else "present") if condition.or_missing else "in"
        return _written(
            column.name, op, [column.categories[code] for code in sorted(codes)], condition.or_missing
        )

    def _condition(self, asked: Document, rule: str, field: str) -> Document:
        op, values, or_missing = (
            asked["op"],
            values_of(asked),
            asked.get("or_missing", False) or asked["op"] == "missing",
        )
        try:
            if not (len(values) > 0 if op in ("in", "not in") else len(values) == _N_VALUES.get(op, 1)):
                wanted = {0: "no value", 1: "one value", 2: "[low, high]"}[_N_VALUES.get(op, 1)]
                raise _refusal(field, f"'{op}' takes {'a list of values' if op.endswith('in') else wanted}.")
            if "weights" in asked:
                return self._on_sum(asked, values, or_missing)
            column = self._column(asked["feature"])
            if column.is_ordered:
                return _written(column.name, op, self._quantities(column, op, values), or_missing)
            labels = [self._category(column, each) for each in values]
            if op in _ON_LEVELS:
                op, labels = "in", _levels(column, op, labels)
            return _written(column.name, op, list(dict.fromkeys(labels)), or_missing)
        except Invalid as fault:
            code = "unknown_column" if fault.code == "unknown_column" else "invalid_policy"
            subject = (
                f", column '{asked['feature']}'"
                if fault.code == "invalid_value" and "feature" in asked
                else ""
            )
            raise _refusal(field, f"Rule '{rule}'{subject}: {fault.errors[0]['message']}", code) from None

    def _on_sum(self, asked: Document, values: list[Label], or_missing: bool) -> Document:
        """An oblique test, as a rule of the model has it."""
        if asked["op"].endswith("in") or any(
            self._column(name).type != "numeric" for name in asked["weights"]
        ):
            raise _refusal("when", "'weights' add up numeric columns, whose sum is compared with a number.")
        subject = " + ".join(
            f"{show_number(weight)} * {as_text(name)}" for name, weight in asked["weights"].items()
        )
        written = _written(
            subject, asked["op"], self._quantities(Column("", "numeric"), "<", values), or_missing
        )
        return {
            "weights": asked["weights"],
            **{key: each for key, each in written.items() if key != "feature"},
        }

    def _column(self, name: str) -> Column:
        if name == self._model.target.name:
            raise _refusal("when", f"'{name}' is the target, which is not known when the decision is made.")
        if name not in self._columns:
            if name not in self._others:
                detail = (
                    f"There is no column '{name}'. {suggestion(name, [*self._columns, *self._others])} "
                    "For one that the training table lacks, give its type in 'columns'."
                )
                raise _refusal("when", detail, "unknown_column")
            self.used[name] = self._stored(name, self._others[name])
            self._columns[name] = column_of_policy(self.used[name])
        return self._columns[name]

    def _stored(self, name: str, offered: Offered) -> Document:
        """Of many categories it keeps those that could be taken for another spelling of a named one."""
        categories, is_closed = list[str](), offered.is_flag and offered.type == "numeric"
        if offered.type == "categorical":
            known, are_all = offered.categories()
            own = (
                each for rule in self._rules for each in rule.get("when", ()) if each.get("feature") == name
            )
            named = {spelling.loosest(spell(value)) for each in own for value in values_of(each)}
            is_closed = are_all and len(known) <= _MOST_LEVELS
            categories = sorted(each for each in known if is_closed or spelling.loosest(each) in named)
        return {"name": name, "type": offered.type, "categories": categories, "is_closed": is_closed}

    def _quantities(self, column: Column, op: str, values: list[Label]) -> list[Label]:
        # A marker such as 0 may serve as an edge, but no value ever equals it.
        unmarked = replace(self._notation, missing=(), column_missing={})
        cells = cells_of(column, values, self._notation if op in ("=", "in", "not in") else unmarked)
        for value, cell in zip(values, cells, strict=True):
            if isnan(cell):
                raise _means_missing(value)
            if isinstance(value, str) and column.type == "numeric" and "," in value:
                raise _refusal("when", f"'{value}' can be read in two ways. Write the number with no comma.")
        if op.endswith("between") and cells[0] >= cells[1]:
            raise _refusal(
                "when", f"No value is above {values[0]} and up to {values[1]}. Put the lower first."
            )
        return [shown for cell in cells if (shown := column.show(cell)) is not None]

    def _category(self, column: Column, value: Label) -> Label:
        if column.name not in self._codes:
            self._codes[column.name] = CategoryCodes(column, self._notation)
        text = spelling.tidy(spelling.as_text(value, column=column.name, row=0))
        if (code := self._codes[column.name].find(text)) is None:
            if column.type == "boolean":
                raise spelling.unreadable(text, "boolean", column=column.name, row=0)
            return text
        if isnan(code):
            raise _means_missing(value)
        return column.categories[int(code)]


def _means_missing(value: Label) -> Invalid:
    return _refusal("when", f"'{value}' stands for a missing value. Test for that with the op 'missing'.")


def _levels(column: Column, op: str, labels: list[Label]) -> list[Label]:
    if not column.is_ordinal:
        raise _refusal(
            "when",
            f"'{column.name}' has categories in no order, so '{op}' does not apply. Use '=', 'in' "
            "or 'not in'.",
        )
    for label in set(labels).difference(column.categories):
        raise _refusal(
            "when", f"'{label}' is no level of '{column.name}'. It has {listing(column.categories, most=20)}."
        )
    named = list(map(column.categories.index, labels))
    return [label for level, label in enumerate(column.categories) if _ON_LEVELS[op](level, named)]


def _written(name: str, op: str, values: list[Label], or_missing: bool) -> Document:
    subject, value = as_text(name), values if op.endswith(("in", "between")) else next(iter(values), None)
    if op in ("missing", "present"):
        text = f"{subject} is {op}"
    elif op == "between":
        text = f"{values[0]} < {subject} <= {values[1]}"
    elif op == "not between":
        text = f"({subject} <= {values[0]} or {subject} > {values[1]})"
    elif op.endswith("in"):
        text = (
            f"{subject} {op} "
            f"{set_text(values) if len(values) <= MOST_SPELT else f'a list of {len(values):,}'}"
        )
    else:
        text = f"{subject} {op} {as_text(values[0])}"
    text += " (or missing)" if or_missing and op != "missing" else ""
    return {"feature": name, "op": op, "value": value, "or_missing": or_missing, "text": text}

"""A tree or a rule list as a PMML 4.4 TreeModel.

An evaluator takes the first child whose predicate holds, so a rule list is a tree of one level. A predicate
says for itself whether it admits a missing value. Nodes are written in a loop, for trees can be very deep.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from math import inf
from xml.sax.saxutils import quoteattr

from whytree.engine.export.options import Options
from whytree.engine.model.columns import Column, Label, spell
from whytree.engine.model.conditions import Condition, merged
from whytree.engine.model.models import Model
from whytree.engine.model.rules import TreeRules, rule_book, show_weight
from whytree.engine.model.tree import Terms
from whytree.problems import Invalid

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DATES = "Dates are read as milliseconds since 1970 in UTC."


def write_pmml(model: Model, options: Options) -> bytes:
    if not model.has_constant_leaves:
        detail = "This version has formulas in its leaves, which is not offered as pmml. Ask for sql or json."
        raise Invalid("not_exportable", detail, field="format")
    return _Writer(model).document(options.description).encode()


def _attribute(value: Label) -> str:
    if _NOT_XML.search(text := spell(value)):
        detail = f"{text!r} holds a control character, which XML cannot. Remove it, or ask for sql or json."
        raise Invalid("not_exportable", detail, field="format")
    return quoteattr(text)


def _opening(tag: str, /, **attributes: Label) -> str:
    return "<" + " ".join([tag, *(f"{name}={_attribute(value)}" for name, value in attributes.items())]) + ">"


def _element(tag: str, /, *children: str, **attributes: Label) -> str:
    opening = _opening(tag, **attributes)
    return f"{opening}{''.join(children)}</{tag}>" if children else f"{opening[:-1]}/>"


def _section(tag: str, /, *lines: str, **attributes: Label) -> str:
    return "\n".join([_opening(tag, **attributes), *lines, f"</{tag}>"])


def _compound(operator: str, predicates: Sequence[str]) -> str:
    if len(predicates) > 1:
        return _element("CompoundPredicate", *predicates, booleanOperator=operator)
    return predicates[0] if predicates else _element("True" if operator == "and" else "False")


def _constant(number: float) -> str:
    return _element("Constant", repr(number), dataType="double")


def _typed(column: Column) -> dict[str, str]:
    # A boolean is declared as text: pypmml, for one, reads a null in a boolean field as false.
    data_type = "string" if column.type in ("categorical", "boolean") else "double"
    return {"optype": "continuous" if column.is_ordered else "categorical", "dataType": data_type}


def _data_field(column: Column) -> str:
    values = (_element("Value", value=label) for label in column.categories)
    return _element("DataField", *values, name=column.name, **_typed(column))


class _Writer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._book = rule_book(model)
        self._taken = {column.name for column in (*model.features, model.target)}
        self._sums: dict[Terms, str] = {}

    def document(self, description: str) -> str:
        model = self._model
        inputs = [model.features[feature] for feature in sorted(model.used_features())]
        if any(column.type == "date" for column in inputs):
            description += f" {_DATES}"
        nodes = list(self._nodes())  # also finds the sums
        schema = _section(
            "MiningSchema",
            *(_element("MiningField", name=each.name, invalidValueTreatment="asMissing") for each in inputs),
            _element("MiningField", name=model.target.name, usageType="target"),
        )
        pmml = _section(
            "PMML",
            _element("Header", _element("Application", name="Whytree"), description=description),
            _section("DataDictionary", *map(_data_field, [*inputs, model.target])),
            _section(
                "TreeModel",
                schema,
                _section("Output", *self._outputs()),
                _section("LocalTransformations", *self._derived_fields()),
                *nodes,
                functionName="regression" if model.is_regression else "classification",
                missingValueStrategy="none",
            ),
            xmlns="http://www.dmg.org/PMML-4_4",
            version="4.4",
        )
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{pmml}\n'

    def _new_name(self, name: str) -> str:
        """All fields share one set of names, in which the table's come first."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _outputs(self) -> Iterator[str]:
        def output(name: str, **attributes: Label) -> str:
            return _element("OutputField", name=self._new_name(name), **attributes)

        yield output("prediction", feature="predictedValue", **_typed(self._model.target))
        yield output("rule", feature="entityId", optype="categorical", dataType="string")
        for key in self._model.class_keys:
            yield output(f"probability({key})", feature="probability", value=key, dataType="double")

    def _derived_fields(self) -> Iterator[str]:
        """A sum is added from left to right, and is missing if it overflows."""
        for terms, name in self._sums.items():
            total = _constant(0.0)
            for feature, weight in terms:
                cell = _element("FieldRef", field=self._model.features[feature].name)
                product = _element("Apply", _constant(weight), cell, function="*")
                total = _element("Apply", total, product, function="+")
            size = _element("Apply", total, function="abs")
            is_finite = _element("Apply", size, _constant(sys.float_info.max), function="lessOrEqual")
            value = _element("Apply", is_finite, total, function="if")
            yield _element("DerivedField", value, name=name, optype="continuous", dataType="double")

    def _nodes(self) -> Iterator[str]:
        book = self._book
        if not isinstance(book, TreeRules):
            yield _opening("Node") + self._premise([])
            yield from (self._leaf(rule, merged(book.steps(rule))) for rule in book.deciders())
            yield "</Node>"
            return
        n_open = 0
        for node in book.tree.reading_order.tolist():
            depth, conditions = book.tree.depth.item(node), [book.branch(node)] if node else []
            yield from ["</Node>"] * (n_open - depth)
            if book.tree.is_leaf[node]:
                n_open = depth
                yield self._leaf(node, conditions)
            else:
                n_open = depth + 1
                yield _opening("Node") + self._premise(conditions)
        yield from ["</Node>"] * n_open

    def _leaf(self, decider: int, conditions: Sequence[Condition]) -> str:
        outcome = self._book.outcome(decider)
        support = outcome["support"]
        distribution = (
            _element(
                "ScoreDistribution", value=key, recordCount=show_weight(share * support), probability=share
            )
            for key, share in outcome.get("probabilities", {}).items()
        )
        return _element(
            "Node",
            self._premise(conditions),
            *distribution,
            id=self._book.rule_id(decider),
            score=outcome["prediction"],
            recordCount=support,
        )

    def _premise(self, conditions: Sequence[Condition]) -> str:
        return _compound("and", [self._predicate(each) for each in conditions])

    def _predicate(self, condition: Condition) -> str:
        column = self._model.features[condition.feature]
        if condition.terms and condition.terms not in self._sums:
            self._sums[condition.terms] = self._new_name(f"sum {len(self._sums) + 1}")
        field = self._sums[condition.terms] if condition.terms else column.name

        def test(operator: str, **value: Label) -> str:
            return _element("SimplePredicate", field=field, operator=operator, **value)

        ways = [test("isMissing")] if condition.or_missing else []
        if condition.categories is not None:
            # An Array would be shorter, but it has no way to write a value that ends in a backslash.
            ways += [test("equal", value=column.categories[code]) for code in sorted(condition.categories)]
        elif not condition.admits_no_value:
            bounds = (("greaterThan", condition.low), ("lessOrEqual", condition.high))
            tests = [test(operator, value=bound) for operator, bound in bounds if abs(bound) != inf]
            ways.append(_compound("and", tests or [test("isNotMissing")]))
        return _compound("or", ways)

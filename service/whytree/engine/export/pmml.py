"""A tree or a rule list as a PMML 4.4 TreeModel.

An evaluator takes the first child whose predicate holds, so a rule list is a tree of one level. A predicate
says for itself whether it admits a missing value. Nodes are written in a loop, for trees can be very deep.
"""

import sys
from collections.abc import Iterator, Sequence
from math import inf

from whytree.engine.export.options import Options
from whytree.engine.export.pmml_elements import compound, element, opening, section
from whytree.engine.export.pmml_fields import Spellings, input_field, target_field, typed
from whytree.engine.export.readings import Reading
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.columns import Label
from whytree.engine.model.conditions import Condition, merged
from whytree.engine.model.models import Model
from whytree.engine.model.rules import TreeRules, show_weight
from whytree.engine.model.tree import Terms

_DATES = "Dates are read as milliseconds since 1970 in UTC."


def write_pmml(model: Model, options: Options) -> bytes:
    return _Writer(model, options.readings(model)).document(options.description).encode()


def _constant(number: float) -> str:
    return element("Constant", repr(number), dataType="double")


class _Writer:
    def __init__(self, model: Model, readings: dict[int, Reading]) -> None:
        self._model, self._readings = model, readings
        self._book = rule_book(model)
        self._taken = {column.name for column in (*model.features, model.target)}
        self._sums: dict[Terms, str] = {}
        self._spellings = {
            feature: Spellings(model.features[feature], reading, self._new_name)
            for feature, reading in readings.items()
            if not model.features[feature].is_ordered
        }

    def document(self, description: str) -> str:
        model = self._model
        inputs = [model.features[feature] for feature in sorted(model.used_features())]
        if any(column.type == "date" for column in inputs):
            description += f" {_DATES}"
        nodes = list(self._nodes())  # also finds the sums
        schema = section(
            "MiningSchema",
            *(element("MiningField", name=each.name, invalidValueTreatment="asMissing") for each in inputs),
            element("MiningField", name=model.target.name, usageType="target"),
        )
        pmml = section(
            "PMML",
            element("Header", element("Application", name="Whytree"), description=description),
            section(
                "DataDictionary",
                *map(input_field, inputs, self._readings.values()),
                target_field(model.target),
            ),
            section(
                "TreeModel",
                schema,
                section("Output", *self._outputs()),
                section("LocalTransformations", *self._derived_fields()),
                *nodes,
                functionName=model.task,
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
            return element("OutputField", name=self._new_name(name), **attributes)

        yield output("prediction", feature="predictedValue", **typed(self._model.target))
        yield output("rule", feature="entityId", optype="categorical", dataType="string")
        for key in self._model.class_keys:
            yield output(f"probability({key})", feature="probability", value=key, dataType="double")

    def _derived_fields(self) -> Iterator[str]:
        """A sum is added from left to right, and is missing if it overflows."""
        for each in self._spellings.values():
            yield from each.derived_fields()
        for terms, name in self._sums.items():
            total = _constant(0.0)
            for feature, weight in terms:
                cell = element("FieldRef", field=self._model.features[feature].name)
                product = element("Apply", _constant(weight), cell, function="*")
                total = element("Apply", total, product, function="+")
            size = element("Apply", total, function="abs")
            is_finite = element("Apply", size, _constant(sys.float_info.max), function="lessOrEqual")
            value = element("Apply", is_finite, total, function="if")
            yield element("DerivedField", value, name=name, optype="continuous", dataType="double")

    def _nodes(self) -> Iterator[str]:
        book = self._book
        if not isinstance(book, TreeRules):
            yield opening("Node") + self._premise([])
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
                yield opening("Node") + self._premise(conditions)
        yield from ["</Node>"] * n_open

    def _leaf(self, decider: int, conditions: Sequence[Condition]) -> str:
        outcome = self._book.outcome(decider)
        support = outcome["support"]
        distribution = (
            element(
                "ScoreDistribution", value=key, recordCount=show_weight(share * support), probability=share
            )
            for key, share in outcome.get("probabilities", {}).items()
        )
        return element(
            "Node",
            self._premise(conditions),
            *distribution,
            id=self._book.rule_id(decider),
            score=outcome["prediction"],
            recordCount=support,
        )

    def _premise(self, conditions: Sequence[Condition]) -> str:
        return compound("and", [self._predicate(each) for each in conditions])

    def _predicate(self, condition: Condition) -> str:
        if condition.categories is not None and condition.feature in self._spellings:
            return self._spellings[condition.feature].predicate(
                condition.categories, or_missing=condition.or_missing
            )
        column = self._model.features[condition.feature]
        if condition.terms and condition.terms not in self._sums:
            self._sums[condition.terms] = self._new_name(f"sum {len(self._sums) + 1}")
        field = self._sums[condition.terms] if condition.terms else column.name

        def test(operator: str, **value: Label) -> str:
            return element("SimplePredicate", field=field, operator=operator, **value)

        ways = [test("isMissing")] if condition.or_missing else []
        if not condition.admits_no_value:
            bounds = (("greaterThan", condition.low), ("lessOrEqual", condition.high))
            tests = [test(operator, value=bound) for operator, bound in bounds if abs(bound) != inf]
            ways.append(compound("and", tests or [test("isNotMissing")]))
        return compound("or", ways)

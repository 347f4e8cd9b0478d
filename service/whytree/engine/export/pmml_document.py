"""What every PMML 4.4 file of ours has around its model: the fields, and the predicates on them.

A predicate says for itself whether it admits a missing value.
"""

import sys
from collections.abc import Iterator, Sequence
from math import inf

from whytree.engine.export.options import Options
from whytree.engine.export.pmml_elements import compound, element, section
from whytree.engine.export.pmml_fields import Spellings, input_field, target_field
from whytree.engine.model.columns import Column, Label
from whytree.engine.model.conditions import Condition
from whytree.engine.model.models import Model
from whytree.engine.model.tree import Terms

_UNITS = {
    "date": "Dates are read as milliseconds since 1970 in UTC.",
    "time": "Times are read as milliseconds, since midnight for a time of day.",
}


def constant(number: float) -> str:
    return element("Constant", repr(number), dataType="double")


class PmmlDocument:
    def __init__(self, model: Model, options: Options) -> None:
        self._model, self._description = model, options.description
        self._readings = readings = options.readings(model)
        self._taken = {column.name for column in (*model.features, model.target)}
        self._sums: dict[Terms, str] = {}
        self._spellings = {
            feature: Spellings(model.features[feature], reading, self.new_name)
            for feature, reading in readings.items()
            if not model.features[feature].is_ordered
        }

    def written(
        self, tag: str, target: Column, outputs: list[str], body: list[str], **attributes: Label
    ) -> bytes:
        """The file, for a model element with this `tag`. Call it last, when the predicates are all made."""
        model, description = self._model, self._description
        inputs = [model.features[feature] for feature in sorted(model.used_features())]
        types = {column.type for column in inputs}
        description += "".join(f" {unit}" for kind, unit in _UNITS.items() if kind in types)
        schema = section(
            "MiningSchema",
            *(element("MiningField", name=each.name, invalidValueTreatment="asMissing") for each in inputs),
            element("MiningField", name=target.name, usageType="target"),
        )
        pmml = section(
            "PMML",
            element("Header", element("Application", name="Whytree"), description=description),
            section(
                "DataDictionary",
                *map(input_field, inputs, self._readings.values()),
                target_field(target),
            ),
            section(
                tag,
                schema,
                section("Output", *outputs),
                section("LocalTransformations", *self._derived_fields()),
                *body,
                **attributes,
            ),
            xmlns="http://www.dmg.org/PMML-4_4",
            version="4.4",
        )
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{pmml}\n'.encode()

    def new_name(self, name: str) -> str:
        """All fields share one set of names, in which the table's come first."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _derived_fields(self) -> Iterator[str]:
        """A sum is added from left to right, and is missing if it overflows."""
        for each in self._spellings.values():
            yield from each.derived_fields()
        for terms, name in self._sums.items():
            total = constant(0.0)
            for feature, weight in terms:
                cell = element("FieldRef", field=self._model.features[feature].name)
                product = element("Apply", constant(weight), cell, function="*")
                total = element("Apply", total, product, function="+")
            size = element("Apply", total, function="abs")
            is_finite = element("Apply", size, constant(sys.float_info.max), function="lessOrEqual")
            value = element("Apply", is_finite, total, function="if")
            yield element("DerivedField", value, name=name, optype="continuous", dataType="double")

    def premise(self, conditions: Sequence[Condition]) -> str:
        return compound("and", [self._predicate(each) for each in conditions])

    def _predicate(self, condition: Condition) -> str:
        if condition.categories is not None and condition.feature in self._spellings:
            return self._spellings[condition.feature].predicate(
                condition.categories, or_missing=condition.or_missing
            )
        column = self._model.features[condition.feature]
        if condition.terms and condition.terms not in self._sums:
            self._sums[condition.terms] = self.new_name(f"sum {len(self._sums) + 1}")
        field = self._sums[condition.terms] if condition.terms else column.name

        def test(operator: str, **value: Label) -> str:
            return element("SimplePredicate", field=field, operator=operator, **value)

        ways = [test("isMissing")] if condition.or_missing else []
        for low, high in condition.holes:
            ways += [test("lessOrEqual", value=low), test("greaterThan", value=high)]
        if not condition.admits_no_value and not condition.holes:
            bounds = (("greaterThan", condition.low), ("lessOrEqual", condition.high))
            tests = [test(operator, value=bound) for operator, bound in bounds if abs(bound) != inf]
            ways.append(compound("and", tests or [test("isNotMissing")]))
        return compound("or", ways)

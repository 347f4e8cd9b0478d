"""A policy and a dictionary, as they are sent and as a version holds them."""

from math import isfinite
from typing import Any, get_args

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.schemas import Boolean, Number, Schema, Text, about
from whytree.api.registry.model_schemas import nullable
from whytree.engine.model.columns import ColumnType
from whytree.engine.model.policy import Measure
from whytree.operations.registry.policies import OPS
from whytree.tables.spelling import tidy

MOST_RULES, MOST_CONDITIONS, MOST_BANDS = 100, 50, 20
_SCALAR = ["string", "number", "boolean"]


class Wording(Text):
    """Short text that is not blank, without the spaces around it."""

    def __init__(self, most: int = 100, **options: Any) -> None:
        super().__init__(validate=validate.Length(1, most), **options)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        return tidy(super()._deserialize(value, attr, data, **kwargs))


class Value(fields.Raw):
    """As a row would have it."""

    def __init__(self, meaning: str, *, may_be_list: bool = False, **options: Any) -> None:
        shape = (
            {"type": [*_SCALAR, "array"], "items": {"type": _SCALAR}} if may_be_list else {"type": _SCALAR}
        )
        super().__init__(metadata=about(meaning, **shape), **options)
        self._may_be_list = may_be_list

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        for each in value if self._may_be_list and isinstance(value, list) else [value]:
            if isinstance(each, str):
                Text(validate=validate.Length(max=1000)).deserialize(each)
            elif not isinstance(each, int | float) or not (abs(each) < 1e308 and isfinite(each)):
                raise ValidationError("A value must be text, a finite number, true or false.")
        return value


class ReasonSchema(Schema):
    code = Wording(required=True)
    text = Wording(1000, required=True)


class EntrySchema(Schema):
    label = Wording(200, metadata=about("What reason codes call the column."))
    unit = Wording(50)
    fixed = Boolean(metadata=about("No counterfactual changes it."))
    reason = fields.Nested(ReasonSchema, metadata=about("Its reason code. Columns may share one."))


def dictionary() -> fields.Dict:
    return fields.Dict(
        keys=Text(),
        values=fields.Nested(EntrySchema, allow_none=True),
        allow_none=True,
        metadata=about("By column. An entry replaces the inherited one, and null removes it."),
    )


class PolicyConditionSchema(Schema):
    feature = Text(metadata=about("Any column, a feature or not."))
    weights = fields.Dict(
        keys=Text(),
        values=Number(),
        validate=validate.Length(1, 8),
        metadata=about("In its place, a sum of columns."),
    )
    op = fields.String(required=True, validate=validate.OneOf(OPS))
    value = Value(
        "A list for `in` and `not in`, and `[low, high]` for `between`.", may_be_list=True, allow_none=True
    )
    or_missing = Boolean(metadata=about("Whether a missing value satisfies it. By default it does not."))
    text = fields.String(metadata=about("Written by the service, and ignored when sent."))

    @validates_schema
    def _check_subject(self, condition: dict[str, Any], **_: Any) -> None:
        if ("feature" in condition) == ("weights" in condition):
            raise ValidationError("Name the column to test.", "feature")


class PolicyRuleSchema(Schema):
    name = Wording(metadata=about("Answers name the rule by it."))
    when = fields.List(
        fields.Nested(PolicyConditionSchema),
        validate=validate.Length(max=MOST_CONDITIONS),
        metadata=about("All must hold."),
    )
    rule = Wording(metadata=about("One of the model's rules, such as `R7`. It stands for its conditions."))
    from_rule = Wording(metadata=about("As stored: the `rule` that `when` was copied from."))
    action = Wording(required=True)
    reason = fields.Nested(ReasonSchema, allow_none=True)


class PolicyBandSchema(Schema):
    action = Wording(required=True)
    below = Number(allow_none=True, metadata=about("Where the next band begins. The last has none."))
    reason = fields.Nested(ReasonSchema, allow_none=True, metadata=about("For a row that has no other."))


class PolicySchema(Schema):
    rules = fields.List(
        fields.Nested(PolicyRuleSchema),
        validate=validate.Length(max=MOST_RULES),
        metadata=about("The first that holds decides."),
    )
    bands = fields.List(
        fields.Nested(PolicyBandSchema),
        validate=validate.Length(max=MOST_BANDS),
        metadata=about("From the lowest up. With none, the action is the predicted class."),
    )
    on = fields.String(
        allow_none=True,
        validate=validate.OneOf([*get_args(Measure), None]),
        metadata=about(
            "What the bands measure. By default the event's probability, or a number's prediction."
        ),
    )


class PolicyColumnSchema(Schema):
    """A column that the policy tests, and that is no feature."""

    name = Text(required=True)
    type = fields.String(required=True, validate=validate.OneOf(get_args(ColumnType)))
    categories = fields.List(Text(), required=True, metadata=about("Those of training that it tells apart."))
    is_closed = Boolean(
        required=True, metadata=about("Whether training saw no others, or of numbers only 0 and 1.")
    )


class ActionSchema(Schema):
    name = fields.String(required=True)
    by = fields.String(required=True, validate=validate.OneOf(["rule", "band"]))
    rule = fields.String(metadata=about("The name of the policy rule that decided."))


class VolumeSchema(Schema):
    name = fields.String(required=True)
    action = fields.String(metadata=about("Of a policy rule."))
    rows = fields.Float(required=True)
    share = nullable(fields.Float, "Of all rows.")
    rate = nullable(fields.Float, "For two classes, the event's share of the rows whose target is known.")
    mean = fields.Float(allow_none=True, metadata=about("In regression, their mean target."))


def volumes(meaning: str, **options: Any) -> fields.Field[Any]:
    return fields.List(fields.Nested(VolumeSchema), metadata=about(meaning), **options)

"""The request and the answer of POST /predict."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.schemas import (
    Boolean,
    ClassName,
    Name,
    ProblemSchema,
    Schema,
    Text,
    VersionRef,
    WarningSchema,
    about,
)
from whytree.api.common.uploads import ReadOptionsSchema
from whytree.api.registry.model_schemas import (
    ConditionSchema,
    FormulaSchema,
    OfVersionSchema,
    by_class,
    card_score,
    label,
    nullable,
)
from whytree.api.registry.policy_schemas import ActionSchema
from whytree.engine.explain.answers import PARTS
from whytree.engine.explain.paths import MOST_BRANCHES
from whytree.problems import suggestion


def _check_explain(explain: Any) -> None:
    if isinstance(explain, bool):
        return
    if not isinstance(explain, list) or not all(isinstance(part, str) for part in explain):
        raise ValidationError("Must be true, false or a list of parts.")
    for part in explain:
        if part not in PARTS:
            raise ValidationError(f"There is no part '{part}'. {suggestion(part, PARTS)}")


def _reference(**options: Any) -> Text:
    return Text(allow_none=True, validate=validate.Length(1, 255), **options)


class AnswerOptionsSchema(Schema):
    model = Name(required=True)
    version = VersionRef("By default the alias `production`, or else the latest.", load_default=None)
    fingerprint = Text(
        allow_none=True, metadata=about("A version with another `fingerprint` then gives 409.")
    )
    explain = fields.Raw(
        load_default=True,
        validate=_check_explain,
        metadata=about("False, or a list of parts to add.", type=["boolean", "array"], items={"enum": PARTS}),
    )
    allow_absent = Boolean(load_default=False, metadata=about("Read a feature that was not sent as missing."))
    desired = ClassName(
        metadata=about(
            "The action or class that `counterfactuals` aim for; by default any other.",
            type=["string", "number", "boolean"],
        )
    )
    fixed = fields.List(fields.String(), metadata=about("Features that `counterfactuals` cannot change."))
    rename = fields.Dict(
        keys=Text(),
        values=Text(),
        metadata=about("`{name sent: the version's name}`, for columns that have a new one."),
    )
    on_error = fields.String(
        validate=validate.OneOf(["fail", "row"]),
        metadata=about("With `row`, a bad row has `{error}` for its answer, and the others are answered."),
    )


class PredictOptionsSchema(AnswerOptionsSchema):
    reference = _reference(metadata=about("A label to find the recorded decision by; it goes to every row."))
    references = fields.List(_reference(), metadata=about("Instead of `reference`, one for each row."))


class PredictSchema(PredictOptionsSchema):
    """Give `row` or `rows`. Columns bind by name, others are ignored, and null or "" is missing."""

    row = fields.Raw(metadata={"type": "object"})
    rows = fields.Raw(metadata={"type": "array", "items": {"type": "object"}})

    @validates_schema
    def _check_rows(self, data: dict[str, Any], **_: Any) -> None:
        if ("row" in data) == ("rows" in data):
            raise ValidationError("Give exactly one of 'row' and 'rows'.", "row")
        if type(data.get("row", {})) is not dict:
            raise ValidationError(
                "Must be an object of column names and values; for a list, use 'rows'.", "row"
            )
        if "rows" in data and (type(data["rows"]) is not list or set(map(type, data["rows"])) != {dict}):
            raise ValidationError("Must be a list of one or more objects.", "rows")


class PredictTableQuery(PredictOptionsSchema, ReadOptionsSchema):
    rename = fields.Dict(
        keys=Text(), values=Text(), metadata=about("As in the JSON body, and written as JSON.", type="string")
    )


class StepSchema(ConditionSchema):
    observed = label("The row's value, or its sum under `weights`.", required=True, allow_none=True)
    assumed = fields.Boolean(metadata=about("The value is missing, and this branch was taken by its weight."))


class DecidingRuleSchema(Schema):
    id = fields.String(
        required=True,
        metadata=about(
            "`blend` where no single rule gives the answer, and `base` where none on a card favours it."
        ),
    )
    text = fields.String(required=True)
    support = fields.Float(required=True)
    confidence = nullable(fields.Float, "Null in regression, and for a leaf without training rows.")
    formula = fields.Nested(FormulaSchema)


class RouteSchema(Schema):
    path = fields.List(fields.Nested(StepSchema), required=True)
    rule = fields.Nested(DecidingRuleSchema, required=True)


class BranchSchema(RouteSchema):
    weight = fields.Float(required=True)
    prediction = label(required=True)
    probabilities = by_class("The leaf's own.")


class OtherBranchesSchema(Schema):
    """The leaves that `branches` does not list, as one more branch of the blend."""

    count = fields.Integer(required=True)
    weight = fields.Float(required=True)
    prediction = label(required=True)
    probabilities = by_class("Their own weighted blend.")


class MemberSchema(RouteSchema):
    tree = fields.Integer(required=True)


class CreditSchema(Schema):
    """`base` plus the `values` is `output`: the predicted class's score or value, or a card's score."""

    base = fields.Float(required=True)
    output = fields.Float(required=True)
    scale = fields.String(
        required=True, validate=validate.OneOf(["probability", "value", "log_odds", "score", "points"])
    )
    values = fields.Dict(values=fields.Float(), required=True, metadata=about("By feature."))


class CounterfactualSchema(Schema):
    changes = fields.Dict(required=True, metadata=about("The new value of each feature that changes."))
    prediction = label(required=True)
    score = card_score()
    rule = fields.Nested(DecidingRuleSchema, required=True)
    action = fields.Nested(ActionSchema)


class ReasonCodeSchema(Schema):
    feature = fields.String(metadata=about("Absent for the reason of a policy's rule or band."))
    code = fields.String(required=True)
    text = fields.String(required=True)
    weight = fields.Float(
        metadata=about("How hard it pushed, against the usual row, on the scale of `contributions`.")
    )


class ItemSchema(Schema):
    id = fields.String(required=True)
    conditions = fields.List(fields.Nested(ConditionSchema), required=True)
    points = fields.Float(required=True)
    support = fields.Float(required=True)
    text = fields.String(required=True)


class ExplanationSchema(RouteSchema):
    base = fields.Float(metadata=about("Of a scorecard. With the `items`' points it adds up to `score`."))
    items = fields.List(fields.Nested(ItemSchema), metadata=about("The card's rules that hold."))
    leading_rule = fields.Nested(
        DecidingRuleSchema, metadata=about("Where `rule` is a blend: the rule that `path` leads to.")
    )
    reason = fields.List(
        fields.Nested(StepSchema),
        allow_none=True,
        metadata=about("Conditions that force the class, none of them idle."),
    )
    counterfactuals = fields.List(
        fields.Nested(CounterfactualSchema),
        allow_none=True,
        metadata=about("The fewest and smallest changes first."),
    )
    reason_codes = fields.List(
        fields.Nested(ReasonCodeSchema), metadata=about("Up to four, the strongest first.")
    )
    tree = fields.Integer(metadata=about("In an ensemble, the tree that `path` is of, from 0."))
    contributions = fields.Nested(CreditSchema)
    shap = fields.Nested(CreditSchema)
    votes = fields.Dict(values=fields.Integer(), metadata=about("How many trees choose each class."))
    paths = fields.List(fields.Nested(MemberSchema), metadata=about("One for each tree of an ensemble."))
    branches = fields.List(
        fields.Nested(BranchSchema),
        metadata=about(
            f"Where a missing value split the row: up to {MOST_BRANCHES} of the leaves whose weighted blend "
            "is the answer."
        ),
    )
    other_branches = fields.Nested(OtherBranchesSchema)


class AnswerSchema(Schema):
    prediction = label()
    probabilities = by_class("The probability of each class.")
    score = card_score()
    warnings = fields.List(fields.Nested(WarningSchema))
    explanation = fields.Nested(ExplanationSchema)
    action = fields.Nested(ActionSchema)
    error = fields.Nested(
        ProblemSchema, metadata=about("In place of the rest, for a bad row under `on_error: row`.")
    )
    decision_id = fields.String(metadata=about("Where the model has `record_decisions`."))


class PredictionSchema(OfVersionSchema, AnswerSchema):
    """The answer for `row`, or in `predictions` those for `rows` or a table."""

    fingerprint = fields.String(required=True, metadata=about("Of the version that answered."))
    predictions = fields.List(fields.Nested(AnswerSchema))

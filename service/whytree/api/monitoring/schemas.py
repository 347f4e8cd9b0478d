"""What the monitoring routes take and give. docs/after-go-live.md defines the figures."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.schemas import (
    Moment,
    Name,
    PageQuery,
    Schema,
    Text,
    Time,
    VersionRef,
    WarningSchema,
    about,
)
from whytree.api.common.uploads import ReadOptionsSchema
from whytree.api.registry.metric_schemas import MetricsSchema
from whytree.api.registry.model_schemas import OfVersionSchema, nullable
from whytree.engine.monitor.comparison import CODES

_RATE = (
    "The share of known outcomes that are the event, or that agree with the answer; in "
    "regression, their mean."
)


class PeriodSchema(Schema):
    model = Name(required=True)
    since = Moment("Only decisions made at or after this time.")
    until = Moment("Only decisions made at or before this time.")

    @validates_schema
    def _check_order(self, asked: dict[str, Any], **_: Any) -> None:
        if "since" in asked and "until" in asked and asked["since"] > asked["until"]:
            raise ValidationError("Must not be before 'since'.", "until")


class OutcomesSchema(PeriodSchema):
    outcomes = fields.Raw(
        required=True,
        metadata=about(
            "Each has `reference` or `decision_id`, and `actual`.", type="array", items={"type": "object"}
        ),
    )

    @validates_schema
    def _check_list(self, asked: dict[str, Any], **_: Any) -> None:
        if not isinstance(asked["outcomes"], list):
            raise ValidationError("Must be a list.", "outcomes")


class OutcomesTableQuery(PeriodSchema, ReadOptionsSchema):
    pass


class MatchedSchema(Schema):
    matched = fields.Integer(required=True, metadata=about("The outcomes that found a decision."))
    unmatched = fields.List(
        fields.String(), required=True, metadata=about("The references or ids of the others.")
    )
    changed = fields.Integer(
        required=True, metadata=about("The decisions whose outcome is new or different.")
    )
    warnings = fields.List(fields.Nested(WarningSchema), required=True)


class MonitorSchema(PeriodSchema):
    version = VersionRef("By default `production`, or else the latest.")
    dataset = Name(metadata=about("Its rows in place of recorded decisions. It need not have the target."))
    baseline = Name(metadata=about("A dataset to compare with. By default, the version's training rows."))

    @validates_schema
    def _check_source(self, asked: dict[str, Any], **_: Any) -> None:
        if "dataset" in asked and asked.keys() & {"since", "until"}:
            raise ValidationError("A period is one of recorded decisions. Give that or 'dataset'.", "dataset")


class DecisionsDatasetSchema(PeriodSchema):
    name = Name(metadata=about("The new dataset's."))
    version = VersionRef("Only this version's decisions.")
    time_column = Text(
        validate=validate.Length(1, 200),
        metadata=about("The name of a column to add, with each decision's time."),
    )


class StoredDecisionsSchema(Schema):
    id = fields.String(required=True, metadata=about("The dataset's."))
    name = fields.String(required=True, allow_none=True)
    rows = fields.Integer(required=True)
    outcomes = fields.Integer(required=True)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)


class MonitoringQuery(PageQuery):
    version = VersionRef("Only this version's.")


class FeatureShiftSchema(Schema):
    name = fields.String(required=True)
    used = fields.Boolean(required=True, metadata=about("Whether the model or its policy tests it."))
    psi = nullable(
        fields.Float, "The population stability index. Null for an unused feature that never came."
    )
    expected_missing_rate = nullable(fields.Float, "In the baseline.")
    missing_rate = nullable(fields.Float, "The share of rows that lack it.")
    out_of_range = nullable(fields.Integer, "Rows below or above all that training saw, if that is known.")
    unseen = fields.Integer(required=True, metadata=about("Rows with a category that training never saw."))


class _SharesSchema(Schema):
    expected_share = nullable(fields.Float, "Of the baseline's rows.")
    share = nullable(fields.Float, "Of the monitored rows.")
    expected_rate = nullable(fields.Float, "In the baseline.")
    rate = nullable(fields.Float, _RATE)
    outcomes = fields.Float(required=True, metadata=about("Its rows with a known outcome, by weight."))


class MonitoredRuleSchema(_SharesSchema):
    id = fields.String(required=True)


class MonitoredActionSchema(_SharesSchema):
    name = fields.String(required=True)


class MonitoredScoreSchema(Schema):
    metric = fields.String(required=True, metadata=about("`auc` for two classes, else `accuracy` or `rmse`."))
    held_out = nullable(fields.Float, "When the version was made.")
    expected = nullable(fields.Float, "The same, allowing for which rows have an outcome.")
    value = nullable(fields.Float, "On the known outcomes.")


class MonitoredPeriodSchema(Schema):
    start = Time(required=True)
    rows = fields.Float(required=True)
    outcomes = fields.Float(required=True)
    predicted = nullable(fields.Float, "The rate that the model forecast, over all rows.")
    expected_rate = nullable(fields.Float, "The same, over the rows with an outcome.")
    rate = nullable(fields.Float, _RATE)
    score = nullable(fields.Float, "By the result's `score.metric`.")
    rule_rates = fields.Dict(
        values=fields.Float(allow_none=True),
        required=True,
        metadata=about("Of up to five rules, by id. Null on under 20 outcomes."),
    )


class AlertSchema(Schema):
    code = fields.String(required=True, validate=validate.OneOf(CODES))
    message = fields.String(required=True)
    feature = fields.String()
    rule = fields.String(metadata=about("A rule's id, or the name of a policy's rule."))
    action = fields.String()


class MonitoringSchema(OfVersionSchema):
    id = fields.String(required=True)
    dataset = nullable(fields.String, "The id of the dataset monitored; null for recorded decisions.")
    baseline = fields.String(required=True, metadata=about("The id of the dataset compared with."))
    since = Time(required=True, allow_none=True)
    until = Time(required=True, allow_none=True)
    rows = fields.Integer(required=True)
    outcomes = fields.Integer(required=True)
    missing_outcomes = fields.Integer(required=True)
    features = fields.List(fields.Nested(FeatureShiftSchema), required=True)
    prediction_psi = fields.Float(required=True, allow_none=True)
    rules = fields.List(
        fields.Nested(MonitoredRuleSchema), required=True, metadata=about("None for an ensemble.")
    )
    actions = fields.List(fields.Nested(MonitoredActionSchema), metadata=about("Under a policy."))
    metrics = fields.Nested(MetricsSchema, required=True, allow_none=True)
    score = fields.Nested(MonitoredScoreSchema, required=True)
    periods = fields.List(
        fields.Nested(MonitoredPeriodSchema), required=True, metadata=about("Decisions by hour, day or week.")
    )
    alerts = fields.List(fields.Nested(AlertSchema), required=True)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)
    created_at = Time(required=True)

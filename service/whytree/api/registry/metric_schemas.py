"""How well a version does, as the OpenAPI file describes it. docs/evaluation.md defines the figures."""

from marshmallow import fields

from whytree.api.common.schemas import Schema, about
from whytree.api.registry.model_schemas import interval, label, nullable


class ClassFiguresSchema(Schema):
    precision = nullable(fields.Float, "Null for a class that is never predicted.")
    recall = nullable(fields.Float, "Null for a class that no row has.")
    f1 = nullable(fields.Float, "Their harmonic mean.")
    support = fields.Float(required=True, metadata=about("Rows of the class, by weight."))


class ConfusionSchema(Schema):
    classes = fields.List(label("A class."), required=True)
    matrix = fields.List(
        fields.List(fields.Float()), required=True, metadata=about("By actual class, then by predicted.")
    )


class CutoffSchema(Schema):
    cutoff = fields.Float(required=True)
    precision = nullable(fields.Float, "Of the positive class.")
    recall = nullable(fields.Float, "Of the positive class.")
    flagged = nullable(fields.Float, "The share of rows whose probability reaches the cutoff.")


class GainSchema(Schema):
    share_of_rows = fields.Float(required=True, metadata=about("The riskiest rows, as a share of all."))
    share_of_events = fields.Float(required=True, metadata=about("The share of all events that they hold."))
    lift = fields.Float(required=True, metadata=about("The second share over the first."))


class BandSchema(Schema):
    rows = fields.Float(required=True, metadata=about("By weight."))
    predicted = fields.Float(required=True, metadata=about("Their mean probability of the event."))
    observed = fields.Float(required=True, metadata=about("The share of them that had it."))


class MetricsSchema(Schema):
    """Regression has `rmse`, `mae` and `r2`, and classification the other figures."""

    rows = fields.Integer(required=True)
    auc = fields.Float(allow_none=True)
    ks = fields.Float(allow_none=True, metadata=about("For two classes."))
    average_precision = fields.Float(allow_none=True, metadata=about("For two classes."))
    brier = fields.Float(metadata=about("For two classes."))
    accuracy = fields.Float()
    baseline = fields.Float(metadata=about("The accuracy of always guessing the majority."))
    balanced_accuracy = fields.Float()
    log_loss = fields.Float()
    mean_cost = fields.Float(metadata=about("Under `costs`."))
    per_class = fields.Dict(values=fields.Nested(ClassFiguresSchema))
    confusion = fields.Nested(ConfusionSchema)
    gains = fields.List(fields.Nested(GainSchema), metadata=about("For two classes."))
    calibration = fields.List(fields.Nested(BandSchema), metadata=about("For two classes."))
    cutoffs = fields.List(fields.Nested(CutoffSchema), metadata=about("For two classes."))
    rmse = fields.Float()
    mae = fields.Float()
    r2 = fields.Float(allow_none=True)
    intervals = fields.Dict(
        values=interval(), metadata=about("For `auc` of two classes, `accuracy`, `rmse` and `r2`.")
    )
    folds = fields.Integer(metadata=about("In cross-validation, whose single figures are means over folds."))
    spread = fields.Dict(
        values=fields.Float(allow_none=True), metadata=about("Each figure's standard deviation over folds.")
    )
    per_fold = fields.List(
        fields.Dict(values=fields.Float(allow_none=True)), metadata=about("Each fold's own single figures.")
    )


class HeadlineSchema(Schema):
    """The one held-out score to quote."""

    metric = fields.String(required=True, metadata=about("`auc` for two classes, else `accuracy` or `r2`."))
    value = fields.Float(required=True)
    interval = interval(required=True, allow_none=True)
    scored_on = fields.String(required=True, metadata=about("The part of `metrics` that it is from."))
    rows = fields.Integer(required=True)


class VersionMetricsSchema(Schema):
    train = fields.Nested(MetricsSchema, required=True, allow_none=True)
    validation = fields.Nested(MetricsSchema, required=True, allow_none=True)
    cross_validation = fields.Nested(MetricsSchema, required=True, allow_none=True)
    out_of_bag = fields.Nested(MetricsSchema)

"""How well a version does, as the OpenAPI file describes it. docs/evaluation.md defines the figures."""

from marshmallow import fields

from whytree.api.model_schemas import label, nullable
from whytree.api.schemas import Schema, about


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


class MetricsSchema(Schema):
    """Regression has `rmse`, `mae` and `r2`, and classification the other figures."""

    rows = fields.Integer(required=True)
    accuracy = fields.Float()
    baseline = fields.Float(metadata=about("The accuracy of always guessing the majority."))
    balanced_accuracy = fields.Float()
    log_loss = fields.Float()
    auc = fields.Float(allow_none=True)
    mean_cost = fields.Float(metadata=about("Under `costs`."))
    per_class = fields.Dict(values=fields.Nested(ClassFiguresSchema))
    confusion = fields.Nested(ConfusionSchema)
    cutoffs = fields.List(fields.Nested(CutoffSchema), metadata=about("For two classes."))
    rmse = fields.Float()
    mae = fields.Float()
    r2 = fields.Float(allow_none=True)
    folds = fields.Integer(metadata=about("In cross-validation, whose single figures are means over folds."))
    spread = fields.Dict(
        values=fields.Float(allow_none=True), metadata=about("Each figure's standard deviation over folds.")
    )


class VersionMetricsSchema(Schema):
    train = fields.Nested(MetricsSchema, required=True, allow_none=True)
    validation = fields.Nested(MetricsSchema, required=True, allow_none=True)
    cross_validation = fields.Nested(MetricsSchema, required=True, allow_none=True)
    out_of_bag = fields.Nested(MetricsSchema)

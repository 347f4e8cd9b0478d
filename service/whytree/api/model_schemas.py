"""Versions, rules and trees as the OpenAPI file describes them. The engine writes these documents itself."""

from typing import Any

from marshmallow import INCLUDE, fields, validate

from whytree.api.schemas import Schema, Time, WarningSchema, about
from whytree.engine.prune.methods import TASKS

_OPS = ("=", "in", "not in", "<=", ">", "between", "missing", "present")
_SCALAR = ["string", "number", "boolean"]


def label(meaning: str = "A class, or in regression a number.", **options: Any) -> fields.Raw:
    return fields.Raw(metadata=about(meaning, type=_SCALAR), **options)


def by_class(meaning: str) -> fields.Dict:
    return fields.Dict(values=fields.Float(), metadata=about(f"{meaning} Not in regression."))


def nullable(field: type[fields.Field[Any]], meaning: str) -> fields.Field[Any]:
    return field(required=True, allow_none=True, metadata=about(meaning))


class ConditionSchema(Schema):
    feature = fields.String(metadata=about("The feature tested, unless there are `weights`."))
    weights = fields.Dict(
        values=fields.Float(),
        metadata=about("An oblique test is on the sum of these features times their weights, in this order."),
    )
    op = fields.String(required=True, validate=validate.OneOf(_OPS))
    value = fields.Raw(
        required=True,
        allow_none=True,
        metadata=about(
            "A list for `in` and `not in`; `[low, high]` for `between`: above low, up to and including high.",
            type=[*_SCALAR, "array"],
        ),
    )
    or_missing = fields.Boolean(
        required=True,
        metadata=about("Whether a missing value, or a category new to the model, satisfies it."),
    )
    text = fields.String(required=True)


class TermSchema(Schema):
    feature = fields.String(required=True)
    coefficient = fields.Float(required=True)
    categories = fields.List(label("A category."), metadata=about("The input is 1 for these, and else 0."))
    since = fields.String(metadata=about("The input is the days from this date to the feature's."))
    if_missing = fields.Float(required=True, metadata=about("The input where the value is missing."))
    text = fields.String(required=True, metadata=about("The input, as the formula's text names it."))


class FormulaSchema(Schema):
    """In a model tree, the prediction is the intercept plus each term's coefficient times its input."""

    intercept = fields.Float(required=True)
    terms = fields.List(fields.Nested(TermSchema), required=True)
    text = fields.String(required=True)


class OutcomeSchema(Schema):
    prediction = label("A class or a number; null where `formula` has terms.", required=True, allow_none=True)
    formula = fields.Nested(FormulaSchema)
    probabilities = by_class("The probability of each class.")
    support = fields.Float(required=True, metadata=about("Training rows, by weight."))
    confidence = nullable(fields.Float, "The share of those rows that have the predicted class.")
    lift = nullable(fields.Float, "The confidence over that class's share of all training rows.")
    rmse = fields.Float(allow_none=True, metadata=about("In regression, the error on those rows."))


class RuleSchema(OutcomeSchema):
    id = fields.String(required=True)
    conditions = fields.List(fields.Nested(ConditionSchema), required=True)
    text = fields.String(required=True)


class OfVersionSchema(Schema):
    model = fields.String(required=True)
    version = fields.Integer(required=True)


class OfTreeSchema(OfVersionSchema):
    tree = fields.Integer(metadata=about("Of an ensemble, the tree that is shown, from 0."))
    trees = fields.Integer(metadata=about("How many trees the ensemble has."))


class RulesSchema(OfTreeSchema):
    ordered = fields.Boolean(required=True, metadata=about("Whether the first rule that matches decides."))
    total = fields.Integer(required=True, metadata=about("The rules that pass the filters."))
    items = fields.List(fields.Nested(RuleSchema), required=True)
    next = nullable(fields.String, "The next page's cursor, if any.")


class NodeSchema(OutcomeSchema):
    id = fields.Integer(required=True, metadata=about("The node's place in the list; the root is 0."))
    parent = nullable(fields.Integer, "Null at the root.")
    depth = fields.Integer(required=True)
    children = fields.List(fields.Integer(), required=True)
    condition = fields.Nested(ConditionSchema, required=True, allow_none=True)
    feature = nullable(fields.String, "The feature that the node tests; null for a leaf or an oblique test.")
    rule = nullable(fields.String, "A leaf's rule.")
    counts = by_class("Training rows of each class, by weight.")
    impurity = fields.Float(required=True)
    gain = nullable(fields.Float, "The drop in impurity from the node to its children.")


class TreeSchema(OfTreeSchema):
    impurity = fields.String(required=True, metadata=about("`entropy`, `gini` or `variance`."))
    nodes = fields.List(fields.Nested(NodeSchema), required=True)


class FeatureSchema(Schema):
    name = fields.String(required=True)
    type = fields.String(required=True)
    used = fields.Boolean(required=True, metadata=about("Whether a test or a formula reads it."))


class StageSchema(Schema):
    leaves = fields.Integer(required=True, metadata=about("Leaves, or the rules of a rule list."))
    nodes = fields.Integer(required=True)
    score = fields.Float(required=True, allow_none=True)


class CurvePointSchema(Schema):
    nodes = fields.Integer(required=True)
    train = fields.Float(required=True, allow_none=True)
    validation = fields.Float(required=True, allow_none=True)


class PruningSchema(Schema):
    """A method adds figures of its own."""

    class Meta:
        unknown = INCLUDE

    method = fields.String(required=True)
    validation = nullable(fields.String, "The id of the validation set.")
    metric = fields.String(
        required=True, metadata=about("What a score is: `accuracy`, `mean_cost` or `rmse`.")
    )
    scored_on = fields.String(required=True, metadata=about("The rows that `before` and `after` come from."))
    before = fields.Nested(StageSchema, required=True)
    after = fields.Nested(StageSchema, required=True)
    curve = fields.List(fields.Nested(CurvePointSchema), required=True)


class StudentSchema(Schema):
    leaves = fields.Integer(required=True)
    score = fields.Float(required=True, allow_none=True)


class TeacherSchema(OfVersionSchema, StudentSchema):
    algorithm = fields.String(required=True)
    fingerprint = fields.String(required=True)
    metrics = fields.Dict(required=True, metadata=about("On the rows that `scored_on` names."))


class DistillationSchema(Schema):
    metric = fields.String(required=True, metadata=about("What a score is: `accuracy` or `r2`."))
    scored_on = fields.String(
        required=True,
        metadata=about("Where the scores and `fidelity` come from: `validation` or `cross_validation`."),
    )
    teacher = fields.Nested(TeacherSchema, required=True)
    student = fields.Nested(StudentSchema, required=True)


class VersionSchema(OfVersionSchema):
    parent = nullable(fields.Integer, "The version that this one was pruned from.")
    kind = fields.String(required=True, metadata=about("`tree`, `rules` or `ensemble`."))
    algorithm = fields.String(required=True)
    task = fields.String(required=True, validate=validate.OneOf(TASKS))
    target = fields.String(required=True)
    target_type = fields.String(required=True)
    classes = fields.List(label("A class."), required=True, allow_none=True)
    features = fields.List(fields.Nested(FeatureSchema), required=True)
    params = fields.Dict(required=True, metadata=about("Every value in force, defaults included."))
    dataset = nullable(fields.String, "The id of the dataset that it was trained on.")
    validation = nullable(fields.String, "The id of its validation set.")
    validation_fraction = nullable(fields.Float, "The share of `dataset` that training did not see.")
    folds = fields.Integer(allow_none=True)
    pruning = fields.Nested(PruningSchema, required=True, allow_none=True)
    fidelity = fields.Float(
        allow_none=True,
        metadata=about("If distilled, its accuracy or R² against the ensemble's answers for held-out rows."),
    )
    distillation = fields.Nested(DistillationSchema)
    tuned_on = fields.List(
        fields.String(),
        required=True,
        metadata=about("The `sha256` of each dataset that it or an ancestor was pruned or stopped against."),
    )
    read_as = fields.Dict(
        metadata=about("The training file's `missing`, `decimal` and `date_order`, which later rows inherit.")
    )
    ignore = fields.List(fields.String())
    weight = fields.String(allow_none=True)
    class_weights = fields.Raw(allow_none=True, metadata={"type": ["string", "object"]})
    costs = fields.Dict(allow_none=True)
    monotone = fields.Dict(allow_none=True)
    positive_class = label("Of two classes, the one that `cutoff` and `monotone` speak of.", allow_none=True)
    cutoff = fields.Float(allow_none=True)
    settled = fields.List(
        fields.String(), metadata=about("The `params` that the learner chose for this table.")
    )
    tree_weights = fields.List(fields.Float(), metadata=about("In an ensemble, the say of each tree."))
    seed = fields.Integer()
    description = fields.String(allow_none=True)
    like = fields.Integer(allow_none=True)
    fingerprint = fields.String(required=True, metadata=about("The SHA-256 of the model alone."))
    size = fields.Dict(values=fields.Integer(), required=True)
    metrics = fields.Dict(required=True, metadata=about("For `train`, `validation` and `cross_validation`."))
    importances = fields.Dict(values=fields.Float(), required=True)
    timings = fields.Dict(values=fields.Float(), required=True)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)
    created_at = Time(required=True)

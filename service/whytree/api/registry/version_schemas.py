"""A version's document as the OpenAPI file describes it."""

from marshmallow import INCLUDE, fields, validate

from whytree.api.common.schemas import Schema, Time, WarningSchema, about
from whytree.api.registry.edit_schemas import MadeEditSchema
from whytree.api.registry.metric_schemas import HeadlineSchema, MetricsSchema, VersionMetricsSchema
from whytree.api.registry.model_schemas import OfVersionSchema, label, nullable
from whytree.api.registry.policy_schemas import PolicyColumnSchema, PolicySchema, dictionary
from whytree.engine.prune.methods import TASKS


class FeatureSchema(Schema):
    name = fields.String(required=True)
    type = fields.String(required=True)
    used = fields.Boolean(required=True, metadata=about("Whether a test or a formula reads it."))


class SizeSchema(Schema):
    """An ensemble's counts are sums over its trees. A rule counts as a leaf, and each condition as a node."""

    trees = fields.Integer(required=True)
    nodes = fields.Integer(required=True)
    leaves = fields.Integer(required=True)
    depth = fields.Integer(required=True)
    rules = fields.Integer(required=True)


class StageSchema(Schema):
    leaves = fields.Integer(required=True, metadata=about("Leaves, or the rules of a rule list."))
    nodes = fields.Integer(required=True, metadata=about("Nodes, or a rule list's rules and conditions."))
    score = fields.Float(required=True, allow_none=True)
    auc = fields.Float(allow_none=True, metadata=about("In classification."))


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
        required=True, metadata=about("What a score is: `log_loss`, `accuracy`, `mean_cost` or `rmse`.")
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
    metrics = fields.Nested(MetricsSchema, required=True)


class DistillationSchema(Schema):
    metric = fields.String(required=True, metadata=about("What a score is: `auc`, `accuracy` or `r2`."))
    scored_on = fields.String(
        required=True,
        metadata=about("Where the scores and `fidelity` come from: `validation` or `cross_validation`."),
    )
    teacher = fields.Nested(TeacherSchema, required=True)
    student = fields.Nested(StudentSchema, required=True)


class EditingSchema(Schema):
    metric = fields.String(required=True, metadata=about("What a score is: `auc`, `accuracy` or `r2`."))
    scored_on = fields.String(
        required=True,
        metadata=about(
            "`validation`; or with none `refitted_leaves`, which flatters both trees, the larger most."
        ),
    )
    before = fields.Nested(StudentSchema, required=True)
    after = fields.Nested(StudentSchema, required=True)


class DriverSchema(Schema):
    feature = fields.String(required=True)
    importance = fields.Float(required=True)
    direction = nullable(
        fields.String,
        "`up` or `down` where a higher value raises or lowers the event's probability or the number, and "
        "`mixed` where it does both. Null for categories in no order, and for over two classes.",
    )


class CapabilitiesSchema(Schema):
    """What works on this version. Any other part, format or method is a 422."""

    explain = fields.List(fields.String(), required=True, metadata=about("The parts of an explanation."))
    export = fields.List(fields.String(), required=True, metadata=about("Formats, without `approximate`."))
    prune = fields.List(fields.String(), required=True, metadata=about("Methods, with its own datasets."))
    views = fields.List(
        fields.String(), required=True, metadata=about("Of `tree`, `rules`, `ensemble`, `card`.")
    )


class VersionSchema(OfVersionSchema):
    """The result of a job that an earlier release ran may lack the fields that are not required."""

    origin = fields.String(
        metadata=about("`trained`, `pruned`, `distilled`, `edited`, `policy` or `imported`.")
    )
    capabilities = fields.Nested(CapabilitiesSchema)
    headline = fields.Nested(HeadlineSchema, allow_none=True)
    has_imported_scores = fields.Boolean(metadata=about("Whether `metrics` came in a file, unconfirmed."))
    has_teacher_columns = fields.Boolean(
        metadata=about("Whether it reads `dataset` as an ensemble does that was trained on other rows.")
    )
    parent = nullable(
        fields.Integer, "The version that this one was pruned or edited from, or adds a policy to."
    )
    kind = fields.String(required=True, metadata=about("`tree`, `rules`, `ensemble` or `scorecard`."))
    algorithm = fields.String(required=True, metadata=about("Ours, or `lightgbm`, `xgboost` or `sklearn`."))
    task = fields.String(required=True, validate=validate.OneOf(TASKS))
    task_reason = fields.String(metadata=about("Why it has that task."))
    target = fields.String(required=True)
    target_type = fields.String(required=True)
    classes = fields.List(label("A class."), required=True, allow_none=True)
    features = fields.List(fields.Nested(FeatureSchema), required=True)
    params = fields.Dict(required=True, metadata=about("Every value in force, defaults included."))
    dataset = nullable(fields.String, "The id of the dataset that it was trained on.")
    validation = nullable(fields.String, "The id of its validation set.")
    validation_fraction = nullable(fields.Float, "The share of `dataset` that training did not see.")
    validation_left_out = fields.Integer(metadata=about("Validation rows not used, as they were trained on."))
    folds = fields.Integer(required=True, allow_none=True)
    pruning = fields.Nested(PruningSchema, required=True, allow_none=True)
    fidelity = nullable(
        fields.Float, "If distilled, its accuracy or R² against the ensemble's answers for held-out rows."
    )
    distillation = fields.Nested(DistillationSchema, required=True, allow_none=True)
    edits = fields.List(
        fields.Nested(MadeEditSchema), metadata=about("Its own, after those of its ancestors.")
    )
    editing = fields.Nested(EditingSchema, allow_none=True)
    policy = fields.Nested(PolicySchema, allow_none=True)
    policy_columns = fields.List(fields.Nested(PolicyColumnSchema))
    dictionary = dictionary()
    tuned_on = fields.List(
        fields.String(),
        required=True,
        metadata=about("The `sha256` of each dataset that it or an ancestor was pruned or stopped against."),
    )
    read_as = fields.Dict(
        required=True,
        metadata=about(
            "How the training file was written, which later rows inherit: markers, decimal mark, date order, "
            "percentages and centuries."
        ),
    )
    ignore = fields.List(fields.String(), required=True)
    weight = fields.String(required=True, allow_none=True)
    weight_is_count = fields.Boolean(allow_none=True)
    group = fields.String(allow_none=True)
    ordered = fields.Dict(values=fields.List(fields.String()), allow_none=True)
    class_weights = fields.Raw(required=True, allow_none=True, metadata={"type": ["string", "object"]})
    costs = fields.Dict(required=True, allow_none=True)
    monotone = fields.Dict(required=True, allow_none=True)
    positive_class = label(
        "Of two classes, the event: the one that rates, `cutoff` and `monotone` speak of.",
        required=True,
        allow_none=True,
    )
    cutoff = fields.Float(required=True, allow_none=True)
    chosen_params = fields.List(
        fields.String(), required=True, metadata=about("The `params` that the learner chose for this table.")
    )
    tree_weights = fields.List(fields.Float(), metadata=about("In an ensemble, the say of each tree."))
    seed = fields.Integer(required=True)
    description = fields.String(required=True, allow_none=True)
    like = fields.Integer(required=True, allow_none=True)
    fingerprint = fields.String(required=True, metadata=about("The SHA-256 of the model alone."))
    size = fields.Nested(SizeSchema, required=True)
    metrics = fields.Nested(VersionMetricsSchema, required=True)
    importances = fields.Dict(values=fields.Float(), required=True)
    drivers = fields.List(fields.Nested(DriverSchema), metadata=about("Strongest first."))
    timings = fields.Dict(values=fields.Float(), required=True)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)
    created_at = Time(required=True)

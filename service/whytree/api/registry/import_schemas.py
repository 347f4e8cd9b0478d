"""The fields and types of an exported version. docs/model-format.md says what they mean."""

from typing import Any, get_args

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.schemas import Boolean, Integer, Number, Schema, Text, about
from whytree.api.registry.edit_schemas import MadeEditSchema
from whytree.api.registry.metric_schemas import MetricsSchema
from whytree.api.registry.policy_schemas import PolicyColumnSchema, PolicySchema
from whytree.api.registry.training_schemas import TrainSchema
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.importers.makers import MAKERS
from whytree.engine.kinds.documents import NODE_FIELDS, TREE_ARRAYS
from whytree.engine.kinds.soundness import LARGEST_SQUARE, LARGEST_VALUE, LARGEST_WEIGHT
from whytree.engine.kinds.stored import FORMAT, FORMAT_VERSION
from whytree.engine.kinds.table import KINDS
from whytree.engine.model.columns import ColumnType
from whytree.engine.model.ensemble import Combine
from whytree.engine.model.scorecard import MOST_POINTS, MOST_TOTAL
from whytree.operations.registry.documents import DEFAULTS, HELD_OUT
from whytree.operations.registry.importing import ASKED, CAVEATS
from whytree.tables.date_spelling import DateOrder
from whytree.tables.number_spelling import DecimalMark


def _position(**options: Any) -> Integer:
    return Integer(validate=validate.Range(0, 2**31 - 1), **options)


def _between(low: float, high: float, **options: Any) -> Number:
    return Number(validate=validate.Range(low, high), **options)


def _choice(choices: Any, **options: Any) -> fields.String:
    return fields.String(validate=validate.OneOf(choices), **options)


class _Category(fields.Raw):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return Text().deserialize(value) if isinstance(value, str) else value


class StoredArraySchema(Schema):
    type = _choice(["int32", "float64"], required=True)
    shape = fields.List(_position(), required=True, validate=validate.Length(1, 2))
    data = fields.String(required=True)


class StoredColumnSchema(Schema):
    name = Text(required=True, validate=validate.Length(min=1))
    type = _choice(get_args(ColumnType), required=True)
    categories = fields.List(_Category(), required=True)
    has_gaps = Boolean(required=True)
    low = Number(required=True)
    high = Number(required=True)
    step = Number(required=True)
    spread = Number(required=True, validate=validate.Range(0))
    is_ordinal = Boolean()
    one_hot_group = Integer(validate=validate.Range(1, 100_000))
    one_hot_optional = Boolean()


class StoredPolicySchema(Schema):
    class_weights = fields.List(_between(1 / LARGEST_WEIGHT, LARGEST_WEIGHT), required=True, allow_none=True)
    costs = fields.List(fields.List(_between(0, LARGEST_WEIGHT)), required=True, allow_none=True)
    positive = Integer(required=True, allow_none=True, validate=validate.OneOf([0, 1]))
    cutoff = _between(0, 1, required=True, allow_none=True)


StoredTreeSchema = Schema.from_dict(
    {name: fields.Nested(StoredArraySchema, required=True) for name in (*NODE_FIELDS, *TREE_ARRAYS)},
    name="StoredTree",
)


class StoredInputSchema(Schema):
    feature = _position(required=True)
    origin = Number(required=True, allow_none=True)
    categories = fields.List(_position(), required=True, allow_none=True, validate=validate.Length(min=1))


class StoredTermSchema(Schema):
    input = fields.Nested(StoredInputSchema, required=True)
    coefficient = Number(required=True)
    if_missing = Number(required=True)
    mean = Number(required=True)
    spread = Number(required=True, validate=validate.Range(0))

    @validates_schema
    def _check_size(self, term: dict[str, Any], **_: Any) -> None:
        if any(
            abs(term["coefficient"] * term[name]) > LARGEST_VALUE for name in ("if_missing", "mean", "spread")
        ):
            raise ValidationError(f"The term goes beyond ±{LARGEST_VALUE:g}.")


class StoredFormulaSchema(Schema):
    intercept = _between(-LARGEST_VALUE, LARGEST_VALUE, required=True)
    terms = fields.List(fields.Nested(StoredTermSchema), required=True)
    squared_error = _between(0, LARGEST_SQUARE, required=True)


class StoredConditionSchema(Schema):
    feature = _position(required=True)
    or_missing = Boolean(required=True)
    terms = fields.List(fields.Tuple((_position(), Number())))
    categories = fields.List(_position())
    low = Number()
    high = Number()
    outside = fields.Tuple((Number(), Number()))


def _points(most: int = MOST_POINTS, **options: Any) -> Integer:
    return Integer(validate=validate.Range(-most, most), **options)


class StoredScaleSchema(Schema):
    """It must be the one in `making.params`, whose ranges are checked."""

    even_odds = Number(required=True)
    points_to_double_odds = Number(required=True)


class StoredCardSchema(Schema):
    base = _points(required=True)
    points = fields.List(_points(), required=True)
    exponent = Integer(required=True, validate=validate.Range(-120, 100))
    total_range = fields.Tuple((_points(MOST_TOTAL), _points(MOST_TOTAL)), required=True)
    shares = fields.List(fields.List(_between(0, 1)), required=True)
    scale = fields.Nested(StoredScaleSchema, required=True, allow_none=True)


class HabitsSchema(Schema):
    missing = fields.List(Text(), required=True)
    decimal = _choice([*get_args(DecimalMark), None], required=True, allow_none=True)
    date_order = _choice([*get_args(DateOrder), None], required=True, allow_none=True)
    column_missing = fields.Dict(keys=fields.String(), values=fields.List(Text()))
    percentages = fields.List(fields.String())
    last_years = fields.Dict(keys=fields.String(), values=Integer(validate=validate.Range(1, 9999)))


class CaveatSchema(Schema):
    code = _choice(CAVEATS, required=True)
    message = Text(required=True)
    column = Text()


class HeldOutScoresSchema(Schema):
    metrics = fields.Dict(keys=_choice(HELD_OUT), values=fields.Nested(MetricsSchema), required=True)
    warnings = fields.List(fields.Nested(CaveatSchema), required=True)
    validation_left_out = Integer(required=True, validate=validate.Range(0))


class MakingSchema(Schema):
    """How the version was made. Most fields are those of `POST /train`."""

    class Meta:
        include = {  # noqa: RUF012
            name: field for name, field in TrainSchema().fields.items() if name in ASKED - {"algorithm"}
        }

    algorithm = _choice([*ALGORITHMS, *MAKERS])
    task_reason = Text(allow_none=True)
    read_as = fields.Nested(HabitsSchema)
    chosen_params = fields.List(Text())
    policy = fields.Nested(PolicySchema, allow_none=True)
    policy_columns = fields.List(fields.Nested(PolicyColumnSchema))
    scores = fields.Nested(HeldOutScoresSchema)
    edits = fields.List(fields.Nested(MadeEditSchema))
    tuned_on = fields.List(fields.String(validate=validate.Regexp("^[0-9a-f]{64}$")))

    @validates_schema
    def _check_complete(self, making: dict[str, Any], **_: Any) -> None:
        if lacking := [name for name in self.fields if name not in {*making, *DEFAULTS, "scores"}]:
            raise ValidationError("Missing data for required field.", lacking[0])


class ExportedVersionSchema(Schema):
    """The file that `export?format=json` gives."""

    format = _choice([FORMAT], required=True)
    format_version = Integer(required=True, validate=validate.OneOf([FORMAT_VERSION]))
    fingerprint = fields.String(metadata=about("If present, the model must have it."))
    making = fields.Nested(MakingSchema, required=True)
    kind = _choice(list(KINDS), required=True)
    features = fields.List(fields.Nested(StoredColumnSchema), required=True, validate=validate.Length(min=1))
    target = fields.Nested(StoredColumnSchema, required=True)
    priors = fields.List(Number(), required=True)
    policy = fields.Nested(StoredPolicySchema, required=True)
    impurity = _choice(["entropy", "gini", "variance", "gain"])
    tree = fields.Nested(StoredTreeSchema)
    formulas = fields.List(fields.Nested(StoredFormulaSchema))
    premises = fields.List(fields.List(fields.Nested(StoredConditionSchema)))
    stats = fields.Nested(StoredArraySchema)
    output = fields.Nested(StoredArraySchema)
    card = fields.Nested(StoredCardSchema)
    combine = _choice(get_args(Combine))
    base = fields.Nested(StoredArraySchema)
    tree_weights = fields.Nested(StoredArraySchema)
    trees = fields.List(fields.Nested(StoredTreeSchema), validate=validate.Length(min=1))

    @validates_schema
    def _check_parts(self, file: dict[str, Any], **_: Any) -> None:
        kind = KINDS[file["kind"]]
        present = {name for name in file if not self.fields[name].required} - {"fingerprint"}
        if odd := sorted((present ^ kind.fields) - kind.optional_fields):
            verb = "needs" if odd[0] in kind.fields else "has no place for"
            raise ValidationError(f"A model of kind '{file['kind']}' {verb} this field.", odd[0])

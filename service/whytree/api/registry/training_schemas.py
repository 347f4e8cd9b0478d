"""The settings that a version is trained with, which its export carries too."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.schemas import (
    Boolean,
    ClassName,
    Integer,
    Name,
    Number,
    Schema,
    Text,
    VersionRef,
    about,
    known,
)
from whytree.api.common.uploads import ReadOptionsSchema
from whytree.api.registry.policy_schemas import dictionary
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.prune.methods import TASKS
from whytree.tables.spelling import tidy

MOST_FOLDS = 100
_HIGHEST_COST = 1e9
_WEIGHT_BY_CLASS = fields.Dict(values=Number(validate=validate.Range(1 / _HIGHEST_COST, _HIGHEST_COST)))


class _ClassWeights(fields.Raw):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if value != "balanced" and not isinstance(value, dict):
            raise ValidationError('Must be "balanced", or an object of classes and their weights.')
        return value if value == "balanced" else _WEIGHT_BY_CLASS.deserialize(value)


class _Levels(fields.List):  # type: ignore[type-arg]
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        levels = [tidy(str(level)) for level in super()._deserialize(value, attr, data, **kwargs)]
        if len(set(levels)) < max(len(levels), 2):
            raise ValidationError("Must list at least two levels, each once.")
        return levels


class LearningSchema(Schema):
    """What to learn from a table, whichever the learner."""

    task = fields.String(
        validate=validate.OneOf(TASKS),
        metadata=about("By default judged from the target's type, name and values. A toss-up is a 422."),
    )
    features = fields.List(fields.String(), metadata=about("By default all other columns, except ids."))
    ignore = fields.List(fields.String(), metadata=about("Columns to leave out."))
    weight = fields.String(
        allow_none=True,
        metadata=about(
            "A column that says how many rows each counts as. By default, the dataset's own, if any."
        ),
    )
    weight_is_count = Boolean(
        allow_none=True,
        metadata=about("Whether a weight counts identical cases, which folds may part. By default, judged."),
    )
    group = fields.String(
        allow_none=True,
        metadata=about("A column, such as a customer's id, whose rows are held out and drawn together."),
    )
    ordered = fields.Dict(
        values=_Levels(ClassName(metadata={"type": ["string", "number", "boolean"]})),
        allow_none=True,
        metadata=about("`{column: [levels, low to high]}`. Tests cut it only between neighbouring levels."),
    )
    validation = Name(allow_none=True, metadata=about("A stored dataset to score on and prune against."))
    validation_fraction = Number(
        allow_none=True,
        validate=validate.Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata=about("The share of rows to hold out and store as the validation set."),
    )
    class_weights = _ClassWeights(
        allow_none=True,
        metadata=about(
            "`balanced`, or how much each class counts: `{class: weight}`.", type=["string", "object"]
        ),
    )
    costs = fields.Dict(
        values=fields.Dict(values=Number(validate=validate.Range(0, _HIGHEST_COST))),
        allow_none=True,
        metadata=about("`{actual: {predicted: cost}}`. Any other mistake costs 1."),
    )
    monotone = fields.Dict(
        values=Integer(validate=validate.OneOf([1, -1])),
        allow_none=True,
        metadata=about(
            "`{column: 1 or -1}`: the value, or the positive class's probability, never falls or rises."
        ),
    )
    positive_class = ClassName(
        allow_none=True,
        metadata=about(
            "The event. By default 1, yes or true, or else the rarer of two classes.",
            type=["string", "number", "boolean"],
        ),
    )
    cutoff = Number(
        validate=validate.Range(0, 1),
        allow_none=True,
        metadata=about("The positive class is predicted where its probability is at least this."),
    )
    seed = Integer(validate=validate.Range(0), metadata=about("For every random draw; 0 by default."))

    @validates_schema
    def _check_alternatives(self, data: dict[str, Any], **_: Any) -> None:
        if "features" in data and "ignore" in data:
            raise ValidationError("Give 'features' or 'ignore', not both.", "ignore")
        if data.get("validation") is not None and data.get("validation_fraction") is not None:
            raise ValidationError("Give 'validation' or 'validation_fraction', not both.", "validation")


class TrainSchema(LearningSchema, ReadOptionsSchema):
    """Give exactly one of `dataset`, `rows` and `file`. The options for reading go with the last two."""

    model = Name(required=True, metadata=about("The first training creates it."))
    target = fields.String(metadata=about("The column to predict. Required, unless `like` supplies it."))
    like = VersionRef("A version of this model whose target, settings and column types are reused.")
    dataset = Name(metadata=about("The id or name of a stored dataset."))
    rows = fields.Raw(metadata=about("Rows to store and train on.", type="array", items={"type": "object"}))
    algorithm = fields.String(
        validate=known("algorithm", ALGORITHMS), metadata=about("By default `auto`.", enum=list(ALGORITHMS))
    )
    params = fields.Dict(metadata=about("GET /algorithms lists them."))
    folds = Integer(
        allow_none=True,
        validate=validate.Range(2, MOST_FOLDS),
        metadata=about("Also cross-validate with this many folds."),
    )
    description = Text(allow_none=True)
    dictionary = dictionary()

    @validates_schema
    def _check_together(self, data: dict[str, Any], **_: Any) -> None:
        if "target" not in data and "like" not in data:
            raise ValidationError("Name the column to predict.", "target")
        if not isinstance(data.get("rows", []), list):
            raise ValidationError("Must be a list of objects.", "rows")

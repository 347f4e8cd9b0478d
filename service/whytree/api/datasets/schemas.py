"""What the dataset routes take and give."""

from typing import Any, get_args

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.schemas import (
    Boolean,
    Integer,
    Name,
    Number,
    PageQuery,
    Schema,
    Time,
    WarningSchema,
    about,
)
from whytree.api.common.uploads import ReadOptionsSchema
from whytree.engine.model.columns import ColumnType
from whytree.tables.date_spelling import DateOrder
from whytree.tables.number_spelling import DecimalMark

_MOST_COLUMNS = 32
_MOST_PARTS = 20
_AS_IN_UPLOAD = "As in an upload, for the columns in `types`."


def _figure(meaning: str, **options: Any) -> fields.Float:
    return fields.Float(required=True, metadata=about(meaning), **options)


class UploadQuery(ReadOptionsSchema):
    name = Name(metadata=about("A name to use in place of the id."))


class RetypeSchema(Schema):
    types = fields.Dict(
        keys=fields.String(),
        values=fields.String(validate=validate.OneOf(get_args(ColumnType))),
        required=True,
        validate=validate.Length(min=1),
        metadata=about("The new type of each column that is to change."),
    )
    name = Name(metadata=about("The new dataset's."))
    decimal = fields.String(validate=validate.OneOf(get_args(DecimalMark)), metadata=about(_AS_IN_UPLOAD))
    date_order = fields.String(validate=validate.OneOf(get_args(DateOrder)), metadata=about(_AS_IN_UPLOAD))
    last_year = Integer(validate=validate.Range(100, 9999), metadata=about(_AS_IN_UPLOAD))


class RowsQuery(PageQuery):
    format = fields.String(
        load_default="json",
        validate=validate.OneOf(["json", "csv"]),
        metadata=about("`csv` gives every row at once."),
    )


class GainsQuery(Schema):
    target = fields.String(required=True, metadata=about("The column that holds the classes."))
    where = fields.List(
        fields.String(),
        metadata=about("Only rows that meet `Outlook:Sunny`, `age:<=30`, or `age:?` for missing."),
    )


class ContingencyQuery(Schema):
    column = fields.List(fields.String(), required=True, validate=validate.Length(1, _MOST_COLUMNS))


class FrequencySchema(Schema):
    value = fields.Raw(required=True)
    count = fields.Integer(required=True)


class ColumnProfileSchema(Schema):
    name = fields.String(required=True)
    type = fields.String(required=True, validate=validate.OneOf(get_args(ColumnType)))
    missing = fields.Integer(required=True, metadata=about("How many rows have no value."))
    distinct = fields.Integer(required=True, metadata=about("Different values, missing aside."))
    whole = fields.Boolean(required=True, metadata=about("Numeric, with no fractions."))
    looks_like_id = fields.Boolean(required=True, metadata=about("Left out of training by default."))
    min = fields.Raw(allow_none=True, metadata=about("Of numbers and dates."))
    max = fields.Raw(allow_none=True, metadata=about("Of numbers and dates."))
    top = fields.List(fields.Nested(FrequencySchema), metadata=about("The commonest categories."))


class DatasetSchema(Schema):
    id = fields.String(required=True)
    name = fields.String(required=True, allow_none=True)
    rows = fields.Integer(required=True, attribute="n_rows")
    sha256 = fields.String(required=True, metadata=about("Of the names, types and values."))
    created_at = Time(required=True)
    read_as = fields.Dict(required=True, metadata=about("The reading options that were in force."))
    warnings = fields.List(fields.Nested(WarningSchema), required=True)
    columns = fields.List(fields.Nested(ColumnProfileSchema), required=True)


class RowPageSchema(Schema):
    items = fields.List(fields.Dict(), required=True)
    next = fields.String(required=True, allow_none=True)


class CandidateSchema(Schema):
    threshold = fields.Raw(required=True, metadata=about("A number, or a date in ISO 8601."))
    gain = fields.Float(required=True)


class ColumnGainSchema(Schema):
    name = fields.String(required=True)
    gain = _figure("Information gain in bits, scaled by the share of rows where the column is known.")
    split_info = _figure("The entropy of the branch sizes, with missing as one more branch.")
    gain_ratio = _figure("`gain` over `split_info`.", allow_none=True)
    gini_gain = _figure("The fall in Gini impurity, scaled as `gain` is.")
    conditional_entropy = _figure("The entropy left among the known rows.", allow_none=True)
    chi_square = _figure("Pearson's statistic for branches against classes.", allow_none=True)
    p_value = _figure("Of `chi_square`. It does not allow for the choice of a threshold.", allow_none=True)
    threshold = fields.Raw(metadata=about("The best cut of a number or a date."))
    candidates = fields.List(fields.Nested(CandidateSchema), metadata=about("The best 20 cuts."))


class GainsSchema(Schema):
    rows = fields.Integer(required=True, metadata=about("Rows with a target that meet `where`."))
    entropy = _figure("Of the target, in bits.")
    gini = _figure("The target's Gini impurity.")
    columns = fields.List(fields.Nested(ColumnGainSchema), required=True)


class ContingencyCellSchema(Schema):
    values = fields.List(fields.Raw(allow_none=True), required=True)
    count = fields.Integer(required=True)


class ContingencySchema(Schema):
    columns = fields.List(fields.String(), required=True)
    cells = fields.List(fields.Nested(ContingencyCellSchema), required=True)


def _share(**options: Any) -> Number:
    return Number(validate=validate.Range(0, 1, min_inclusive=False), **options)


def _check_until(until: object) -> None:
    if type(until) not in (str, int, float):
        raise ValidationError("Must be a date or a number.")


class AppendSchema(Schema):
    datasets = fields.List(
        Name(),
        required=True,
        validate=validate.Length(2, 200),
        metadata=about("Their ids or names, in order."),
    )
    name = Name(metadata=about("The new dataset's."))
    shared_only = Boolean(metadata=about("Leave out the columns that some of them lack."))


class PartSchema(Schema):
    name = Name(required=True)
    fraction = _share()
    until = fields.Raw(
        validate=_check_until,
        metadata=about(
            "In place of `fraction`, the part's last date or number. The last part may then have neither.",
            type=["string", "number"],
        ),
    )


class SplitSchema(Schema):
    fractions = fields.Dict(
        keys=Name(),
        values=_share(),
        validate=validate.Length(2, _MOST_PARTS),
        metadata=about("Each part's name and its share of the rows. The shares sum to 1."),
    )
    parts = fields.List(
        fields.Nested(PartSchema),
        validate=validate.Length(2, _MOST_PARTS),
        metadata=about("In place of `fractions`, a list, whose order no JSON library changes."),
    )
    name = Name(metadata=about("What the parts' names start with. By default the dataset's name."))
    stratify = fields.String(load_default=None, metadata=about("A column whose mix every part keeps."))
    order_by = fields.String(
        load_default=None, metadata=about("A date or number. The first part gets the earliest rows.")
    )
    group = fields.String(
        load_default=None, metadata=about("A column, such as a customer's id, whose rows stay in one part.")
    )
    seed = Integer(load_default=0, validate=validate.Range(0), metadata=about("For the random draw."))

    @validates_schema
    def _check_together(self, data: dict[str, Any], **_: Any) -> None:
        if ("fractions" in data) == ("parts" in data):
            raise ValidationError("Give exactly one of 'fractions' and 'parts'.", "fractions")
        field = "parts" if "parts" in data else "fractions"
        shares = data.get("fractions") or {part["name"]: part.get("fraction", 0) for part in data["parts"]}
        if len(shares) < len(data[field]):
            raise ValidationError("Must name each part once.", field)
        parts = data.get("parts", [])
        has_ends = any("until" in part for part in parts)
        for part in parts:
            if len(part) > 2 or (len(part) == 1 and not (has_ends and part is parts[-1])):
                raise ValidationError(f"Give part '{part['name']}' one of 'fraction' and 'until'.", field)
        if has_ends and data["order_by"] is None:
            raise ValidationError("Name the column that 'until' is about.", "order_by")
        # Thirds may be written as 0.333.
        if not has_ends and abs((total := sum(shares.values())) - 1) > 0.005:
            raise ValidationError(f"Must sum to 1, not {total:g}.", field)
        if data["stratify"] is not None and data["order_by"] is not None:
            raise ValidationError("Give 'stratify' or 'order_by', not both.", "order_by")


class PartsSchema(Schema):
    datasets = fields.Dict(keys=fields.String(), values=fields.Nested(DatasetSchema), required=True)
    warnings = fields.List(fields.Nested(WarningSchema), required=True)

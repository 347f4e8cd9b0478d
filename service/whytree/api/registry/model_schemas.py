"""Rules and trees as the OpenAPI file describes them. The engine writes these documents itself."""

from typing import Any

from marshmallow import fields, validate

from whytree.api.common.schemas import Schema, about
from whytree.engine.model.codes import MOST_SPELT

_OPS = ("=", "in", "not in", "<=", ">", "between", "not between", "missing", "present")
_SCALAR = ["string", "number", "boolean"]


def label(meaning: str = "A class, or in regression a number.", **options: Any) -> fields.Raw:
    return fields.Raw(metadata=about(meaning, type=_SCALAR), **options)


def by_class(meaning: str) -> fields.Dict:
    return fields.Dict(values=fields.Float(), metadata=about(f"{meaning} Not in regression."))


def card_score() -> fields.Float:
    return fields.Float(metadata=about("Of a scorecard: the base plus the points of the rules that hold."))


def interval(**options: Any) -> fields.Field[Any]:
    return fields.List(fields.Float(), metadata=about("`[low, high]`, with 95% confidence."), **options)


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
            "A list for `in` and `not in`. For `between` and `not between`, `[low, high]`: above low, up to "
            "and including high.",
            type=[*_SCALAR, "array"],
            items={"type": _SCALAR},
        ),
    )
    set = fields.String(
        metadata=about(f"The id of over {MOST_SPELT} categories, for `…/sets/{{id}}`. `value` is then null.")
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


class HeldOutSchema(Schema):
    support = fields.Float(required=True, metadata=about("The rule's validation rows, by weight."))
    rate = nullable(fields.Float, "The event's share of them.")


class RuleSchema(OutcomeSchema):
    """A card's rule has `points`, and null as `prediction`. From `rate` on, fields are for two classes."""

    points = fields.Float(metadata=about("What a card's rule adds to the score."))
    feature = fields.String(metadata=about("The feature that it stands under on the card."))
    favours = label("The class that its points favour, which `confidence` and `lift` are then of.")
    mean = fields.Float(allow_none=True, metadata=about("In regression, the mean target of its rows."))
    id = fields.String(required=True)
    conditions = fields.List(fields.Nested(ConditionSchema), required=True)
    text = fields.String(required=True)
    rate = fields.Float(allow_none=True, metadata=about("The event's share of the rule's training rows."))
    interval = interval(allow_none=True)
    share_of_rows = fields.Float(allow_none=True, metadata=about("The rule's share of all training rows."))
    share_of_events = fields.Float(allow_none=True, metadata=about("Its share of their events."))
    held_out = fields.Nested(HeldOutSchema)


class OfVersionSchema(Schema):
    model = fields.String(required=True)
    version = fields.Integer(required=True)


class OfTreeSchema(OfVersionSchema):
    tree = fields.Integer(metadata=about("Of an ensemble, the tree that is shown, from 0."))
    trees = fields.Integer(metadata=about("How many trees the ensemble has."))
    raises = fields.String(metadata=about("Of boosted classes, the one that a positive leaf makes likelier."))


class ScaleSchema(Schema):
    """P(event) = 1 / (1 + 2 ** (-(score - even_odds) / points_to_double_odds))"""

    even_odds = fields.Float(required=True)
    points_to_double_odds = fields.Float(required=True)


class ThresholdSchema(Schema):
    """The scores that get the event as their answer."""

    op = fields.String(required=True, validate=validate.OneOf([">=", "<="]))
    score = fields.Integer(required=True)
    prediction = label("The event.", required=True)


class RiskSchema(Schema):
    score = fields.Integer(required=True)
    probability = fields.Float(required=True, metadata=about("Of the event."))
    prediction = label(required=True)


class RulesSchema(OfTreeSchema):
    """`base` and the three fields after it are a scorecard's. Those three are null in regression."""

    base = fields.Float()
    scale = fields.Nested(ScaleSchema, allow_none=True)
    threshold = fields.Nested(ThresholdSchema, allow_none=True)
    risks = fields.List(fields.Nested(RiskSchema), allow_none=True)
    ordered = fields.Boolean(required=True, metadata=about("Whether the first rule that matches decides."))
    total = fields.Integer(required=True, metadata=about("The rules that pass the filters."))
    items = fields.List(fields.Nested(RuleSchema), required=True)
    next = nullable(fields.String, "The next page's cursor, if any.")


class CategorySetSchema(OfTreeSchema):
    id = fields.String(required=True)
    categories = fields.List(label("A category."), required=True)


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
    impurity = fields.String(
        required=True,
        metadata=about(
            "`entropy`, `gini` or `variance`; or `gain`, where that is all that an imported booster knows."
        ),
    )
    nodes = fields.List(fields.Nested(NodeSchema), required=True)

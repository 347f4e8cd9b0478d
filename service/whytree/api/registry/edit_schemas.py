"""An edit of a tree, as it is sent and as a version holds it."""

from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from whytree.api.common.schemas import Integer, Schema, Text, about
from whytree.api.registry.policy_schemas import Value

_TESTS = ("threshold", "between", "categories")
_FIELDS = {
    "split": ("feature", *_TESTS, "missing_branch"),
    "move": (*_TESTS, "missing_branch"),
    "collapse": (),
    "grow": ("max_leaves",),
}


class EditSchema(Schema):
    op = fields.String(required=True, validate=validate.OneOf(list(_FIELDS)))
    node = Integer(
        required=True, validate=validate.Range(0), metadata=about("Its id in the parent's `/tree`.")
    )
    feature = Text(metadata=about("What to `split` on. With no test given, the best is taken."))
    threshold = Value("The first branch takes the values up to and including it.")
    between = fields.List(
        Value("An end."),
        validate=validate.Length(equal=2),
        metadata=about("The first branch takes `low < x <= high`."),
    )
    categories = fields.List(
        Value("A category."),
        validate=validate.Length(1, 100_000),
        metadata=about("Those of the first branch."),
    )
    missing_branch = Integer(
        validate=validate.OneOf([0, 1]),
        metadata=about("Where gaps go. By default where they fit best, or as before."),
    )
    max_leaves = Integer(
        allow_none=True,
        validate=validate.Range(1, 100_000),
        metadata=about("The most under the node once it has grown."),
    )

    @validates_schema
    def _check_fields(self, edit: dict[str, Any], **_: Any) -> None:
        op, tests = edit["op"], [name for name in _TESTS if name in edit]
        for name in sorted(edit.keys() & set().union(*_FIELDS.values()).difference(_FIELDS[op])):
            raise ValidationError(f"'{op}' does not take this field.", name)
        if op == "split" and "feature" not in edit:
            raise ValidationError("Name the feature to split on.", "feature")
        if len(tests) > 1 or (not tests and (op == "move" or "missing_branch" in edit)):
            raise ValidationError("Give one of 'threshold', 'between' and 'categories'.", "threshold")


class MadeEditSchema(EditSchema):
    version = Integer(required=True, metadata=about("The one that was edited, and that `node` is of."))
    text = Text(required=True, metadata=about("What it did."))

"""The base schema, and the fields and shapes that many routes share.

`Integer`, `Number` and `Boolean` are for JSON and convert nothing. In a query string or a form, where
everything is text, use marshmallow's own fields.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import marshmallow
from marshmallow import ValidationError, fields, validate

from whytree.api.common.error_codes import ERROR_CODES
from whytree.engine.model.columns import show_number, spell
from whytree.problems import FieldError, Invalid, suggestion

NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
MAX_PAGE = 10_000
NAME_RULE = "Use up to 100 letters, digits, dots, hyphens and underscores, starting with a letter or digit."
_UNKNOWN = "Unknown field."
_MOST_ERRORS = 20
# Not an `enum`, or a generated client would fail on a code that a later release adds.
_CODES = "A stable name for programs to test. More may be added. " + " ".join(
    f"With {status}: {', '.join(f'`{code}`' for code in codes)}." for status, codes in ERROR_CODES.items()
)


class Schema(marshmallow.Schema):
    """Refuses an unknown field and suggests the nearest known one."""

    def handle_error(self, error: ValidationError, data: Any, *, many: bool, **kwargs: Any) -> None:
        if not isinstance(error.messages, dict):
            return
        names = [field.data_key or name for name, field in self.load_fields.items()]
        unknown = [name for name, messages in error.messages.items() if messages == [_UNKNOWN]]
        for name in unknown[:_MOST_ERRORS]:
            error.messages[name] = [f"{_UNKNOWN} {suggestion(name, names)}"]


def load(schema: marshmallow.Schema, data: Mapping[str, Any]) -> Any:
    """`schema.load` for routes that parse by hand, with a failure turned into a 422."""
    try:
        return schema.load(data)
    except ValidationError as error:
        raise invalid_request(error.messages) from None


def invalid_request(messages: object) -> Invalid:
    # A misspelt name comes first, because it is usually why another field is missing.
    errors = sorted(_field_errors(messages, ()), key=lambda error: not error["message"].startswith(_UNKNOWN))
    detail = " ".join(
        f"'{error['field']}': {error['message']}" if error["field"] else error["message"]
        for error in errors[:3]
    )
    code = "unknown_field" if errors[0]["message"].startswith(_UNKNOWN) else "invalid_request"
    return Invalid(code, detail, errors=errors[:_MOST_ERRORS])


def repeated_field(name: str) -> Invalid:
    return Invalid("repeated_field", f"'{name}' is given more than once. Keep one.", field=name)


def _field_errors(messages: object, path: tuple[str, ...]) -> Iterator[FieldError]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from _field_errors(inner, path if key == "_schema" else (*path, str(key)))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _field_errors(inner, path)
    else:
        yield {"field": ".".join(path), "message": str(messages)}


class Text(fields.String):
    """Text that a database column can hold."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        text = super()._deserialize(value, attr, data, **kwargs)
        if "\0" in text:
            raise ValidationError("Must not contain a NUL character.")
        return text


class Name(fields.String):
    """The name of a model, a dataset or an alias."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.metadata = {"pattern": f"^{NAME_PATTERN}$", **self.metadata}

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        name = super()._deserialize(value, attr, data, **kwargs)
        if not re.fullmatch(NAME_PATTERN, name):
            raise ValidationError(f"Not a valid name. {NAME_RULE}")
        return name


class VersionRef(Name):
    """A version's number, `latest` or an alias. It loads as text."""

    def __init__(self, meaning: str, **kwargs: Any) -> None:
        super().__init__(metadata={"type": ["string", "integer"], "description": meaning}, **kwargs)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        text = str(int(value)) if type(value) in (int, float) and value % 1 == 0 else value
        if not isinstance(text, str) or not re.fullmatch(NAME_PATTERN, text):
            raise ValidationError("Must be a version's number, `latest` or an alias.")
        return text


class ClassName(fields.String):
    """Loads as the class is spelt in a JSON key."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        if not isinstance(value, str | int | float):
            raise ValidationError("Must be text, a number, true or false.")
        return spell(show_number(value) if isinstance(value, float) else value)


def about(meaning: str, **more: Any) -> dict[str, Any]:
    """A field's `metadata`, for the OpenAPI file."""
    return {"description": meaning, **more}


def known(noun: str, names: Collection[str]) -> Callable[[str], None]:
    """A validator that suggests the nearest of `names`."""

    def check(name: str) -> None:
        if name not in names:
            raise ValidationError(f"There is no {noun} '{name}'. {suggestion(name, names)}")

    return check


class Integer(fields.Integer):
    """3 or 3.0, but not 3.5, "3" or true."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> int:
        if type(value) not in (int, float) or value % 1 != 0:
            raise self.make_error("invalid")
        if abs(value) > 2**53:
            raise self.make_error("too_large")
        return int(value)


class Number(fields.Float):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> float:
        if type(value) not in (int, float):
            raise self.make_error("invalid")
        return super()._deserialize(value, attr, data, **kwargs)


class Boolean(fields.Boolean):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> bool:
        if not isinstance(value, bool):
            raise ValidationError("Must be true or false.")
        return value


class Time(fields.DateTime):
    """For answers: leaves the moment to orjson, so that every route spells it alike."""

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> Any:
        return value


class Moment(fields.AwareDateTime):
    """A time in a request. Without an offset it is in UTC."""

    def __init__(self, meaning: str) -> None:
        advice = "Must be a time such as 2025-03-01T09:30:00Z. In a URL, write + as %2B."
        super().__init__(default_timezone=UTC, metadata=about(meaning), error_messages={"invalid": advice})

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> datetime:
        # A bare date could mean the start or the end of that day.
        if not isinstance(value, str) or ":" not in value:
            raise self.make_error("invalid")
        try:
            return super()._deserialize(value.upper(), attr, data, **kwargs).astimezone(UTC)
        except OverflowError:
            raise self.make_error("invalid") from None


class PageQuery(Schema):
    limit = fields.Integer(
        load_default=100, validate=validate.Range(1, MAX_PAGE), metadata=about("Items per page.")
    )
    cursor = Text(load_default=None, metadata=about("The `next` of the page before."))


def page_schema(item: type[Schema]) -> type[marshmallow.Schema]:
    """The `{items, next}` answer for a list of `item`. Call it once per item schema."""
    return Schema.from_dict(
        {
            "items": fields.List(fields.Nested(item), required=True),
            "next": fields.String(
                required=True, allow_none=True, metadata=about("The next page's cursor, if any.")
            ),
        },
        name=f"{item.__name__.removesuffix('Schema')}Page",
    )


class ChoiceSchema(Schema):
    label = fields.String(required=True)
    option = fields.String(required=True)
    value = fields.String(required=True)


class WarningSchema(Schema):
    code = fields.String(required=True)
    message = fields.String(required=True)
    column = fields.String()
    choices = fields.List(
        fields.Nested(ChoiceSchema),
        metadata=about("Other ways to read the file. For one, send it again with that option added."),
    )


class FieldErrorSchema(Schema):
    field = fields.String(required=True)
    message = fields.String(required=True)
    row = fields.Integer(metadata=about("Counted from 0."))


class ProblemSchema(Schema):
    """An error, in the form of RFC 9457."""

    type = fields.String(required=True)
    title = fields.String(required=True)
    status = fields.Integer(required=True)
    detail = fields.String(required=True, metadata=about("The cause and the cure."))
    code = fields.String(required=True, metadata=about(_CODES, **{"x-codes": ERROR_CODES}))
    errors = fields.List(fields.Nested(FieldErrorSchema))
    error = fields.String(metadata=about("Under `/v2`, the `detail` again."))

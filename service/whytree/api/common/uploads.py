"""Receiving a table: its bytes, and the options that say how to read them."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import BufferedRandom, BytesIO
from pathlib import Path
from typing import IO, Any, get_args

import marshmallow
from flask import Request, g, request
from marshmallow import ValidationError, fields, validate
from werkzeug.datastructures import CombinedMultiDict

from whytree.api.common.routing import current_service, parser
from whytree.api.common.schemas import Schema, Text, about
from whytree.engine.model.columns import ColumnType
from whytree.problems import Invalid, listing
from whytree.scratch import scratch_folder
from whytree.tables.date_spelling import DateOrder
from whytree.tables.formats.arrow import is_stream
from whytree.tables.formats.dialect import WIDE_COMMA
from whytree.tables.limits import Limits
from whytree.tables.number_spelling import DecimalMark
from whytree.tables.reading import cells_from_stream, read_cells
from whytree.tables.table import MOST_HEADER_ROWS, Cells, Format, Quote, ReadOptions

_TYPES = get_args(ColumnType)
_MOST_BYTES_IN_MEMORY = 2**21
ARROW = "application/vnd.apache.arrow.stream"
FILE_SCHEMA = {"type": "string", "contentMediaType": "application/octet-stream"}
# For OpenAPI: the `content` of a request body that is a table.
TABLE_CONTENT = {
    "text/csv": {"schema": {"type": "string"}},
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
    },
}


class _Delimiter(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> str:
        text = super()._deserialize(value, attr, data, **kwargs)
        if text in ("tab", "\\t", "\t"):
            return "\t"
        if text == "space":
            return " "
        if (
            len(text) != 1
            or not ((text.isascii() and text.isprintable()) or text == WIDE_COMMA)
            or text == '"'
        ):
            raise ValidationError("Must be `tab`, `space`, or one ASCII character that is not a quote.")
        return text


def _check_type(override: str) -> None:
    _, colon, kind = override.rpartition(":")
    if not colon or kind not in _TYPES:
        raise ValidationError(f"Must be column:type, where the type is one of {listing(_TYPES)}.")


class ReadOptionsSchema(Schema):
    """Extend it with a route's own fields, and hand what it loads to `read_options`."""

    format = fields.String(
        validate=validate.OneOf(get_args(Format)), metadata=about("By default, told from the content.")
    )
    encoding = Text(metadata=about("Such as `cp1251`. UTF-8, UTF-16 and Windows-1252 need none."))
    delimiter = _Delimiter(metadata=about("One character, `tab` or `space`. By default, detected."))
    quote = fields.String(
        validate=validate.OneOf(get_args(Quote)),
        metadata=about("`'` if single quotes enclose cells too, `\"` if they do not. By default, detected."),
    )
    header_row = fields.Integer(
        validate=validate.Range(0, 10_000),
        metadata=about("The line with the names, from 1; 0 if there is none. By default, found."),
    )
    header_rows = fields.Integer(
        validate=validate.Range(1, MOST_HEADER_ROWS),
        metadata=about("How many rows the header has, with any groups and units. By default, found."),
    )
    keep_all = fields.Boolean(
        metadata=about("Leave out nothing beneath or beside the names, such as notes and totals.")
    )
    sheet = Text(metadata=about("A workbook's sheet, by name. By default, the first with a table."))
    decimal = fields.String(
        validate=validate.OneOf(get_args(DecimalMark)),
        metadata=about("The decimal mark. By default, told from the numbers."),
    )
    date_order = fields.String(
        validate=validate.OneOf(get_args(DateOrder)),
        metadata=about("Whether the day or the month comes first in a date such as 01/02/2024."),
    )
    last_year = fields.Integer(
        validate=validate.Range(100, 9999),
        metadata=about("The latest year that two digits stand for. By default, told from the column."),
    )
    missing = fields.List(
        fields.String(),
        metadata=about(
            "Text that means missing, besides an empty cell and `?`. `column:text` keeps it to one column."
        ),
    )
    type = fields.List(
        fields.String(validate=_check_type),
        metadata=about(f"`column:type`, where the type is one of {', '.join(_TYPES)}."),
    )


# Those that `ReadOptions` takes as they are loaded.
_PLAIN_OPTIONS = ReadOptionsSchema().fields.keys() - {"type"}


def read_options(loaded: Mapping[str, Any]) -> ReadOptions:
    """The overrides among a request's loaded fields."""
    types: dict[str, ColumnType] = {}
    for name, kind in (override.rsplit(":", 1) for override in loaded.get("type", ())):
        if types.setdefault(name, kind) != kind:
            raise Invalid("repeated_field", f"Column '{name}' is given two types. Keep one.", field="type")
    given = {key: loaded[key] for key in _PLAIN_OPTIONS & loaded.keys()}
    return ReadOptions(types=types, limits=Limits.of(current_service().settings), **given)


def is_multipart() -> bool:
    return request.mimetype == "multipart/form-data"


def load_query_and_form(schema: marshmallow.Schema) -> dict[str, Any]:
    """The fields of the query string and of a multipart form. A raw body is left unread."""
    loaded: dict[str, Any] = parser.parse(schema, request, location="query_and_form")
    return loaded


@parser.location_loader("query_and_form")
def _query_and_form(sent: Request, schema: marshmallow.Schema) -> Any:
    if is_multipart() and "file" in sent.form:
        raise no_file()
    return parser._makeproxy(
        CombinedMultiDict([sent.args, sent.form]) if is_multipart() else sent.args, schema
    )


@contextmanager
def uploaded_file() -> Iterator[Path]:
    """The multipart field `file`, or else the raw body, in a file that lasts as long as the block."""
    with _saved(_sent_file()) as path:
        yield path


@contextmanager
def uploaded_rows(options: ReadOptions) -> Iterator[Callable[[], Cells]]:
    """Receives the table, and gives the call that reads it, with its empty rows."""
    if not 0 < (request.content_length or 0) <= _MOST_BYTES_IN_MEMORY:
        receiving = uploaded_file()
    elif is_stream(content := _sent_file().read()) and options.format in (None, "arrow"):
        _note_digest(BytesIO(content))
        yield partial(cells_from_stream, content, options)
        return
    else:
        receiving = _saved(BytesIO(content))
    with receiving as path:
        yield partial(read_cells, path, options, keep_empty_rows=True)


def _sent_file() -> IO[bytes]:
    if not is_multipart():
        return request.stream
    if [name for name, _ in request.files.items(multi=True)] != ["file"]:
        raise no_file()
    return request.files["file"].stream


@contextmanager
def _saved(source: IO[bytes]) -> Iterator[Path]:
    with scratch_folder() as folder:
        path = folder / "upload"
        with path.open("w+b") as file:
            shutil.copyfileobj(source, file)
            file.seek(0)
            _note_digest(file)
        yield path


def _note_digest(file: BytesIO | BufferedRandom) -> None:
    if "Idempotency-Key" in request.headers:
        g.upload_sha256 = hashlib.file_digest(file, "sha256").hexdigest()


def no_file() -> Invalid:
    detail = "Attach exactly one file, in the field 'file'. With curl that is -F file=@table.csv, with the @."
    return Invalid("no_file", detail, field="file")

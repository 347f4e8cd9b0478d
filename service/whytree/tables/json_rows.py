"""JSON rows, from bytes or objects to text cells."""

import codecs
import json
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import orjson
import polars as pl

from whytree.problems import Invalid, Malformed, listing, notice
from whytree.tables.spelling import as_text
from whytree.tables.table import Cells


def read_json(content: bytes) -> Cells:
    """Reads `{"rows": [...]}`, or the bare list."""
    try:
        # orjson is strict about numbers and Unicode; json keeps long integers and shows repeated keys.
        orjson.loads(content.removeprefix(codecs.BOM_UTF8))
        document = json.loads(content, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        detail = f"The body is not valid JSON: {error}. If it is CSV, send `format=csv`."
        raise Malformed("malformed_json", detail) from error
    if isinstance(document, dict):
        if unknown := [key for key in document if key != "rows"]:
            detail = f"The body takes only 'rows', not {listing(unknown)}. Options go in the query string."
            raise Invalid("unknown_field", detail, field=unknown[0])
        document = document.get("rows")
    if not isinstance(document, list):
        raise Invalid("invalid_rows", "`rows` must be a list of objects, one for each row.", field="rows")
    return cells_of_rows(document)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise Malformed("repeated_key", f"One object has the key '{key}' more than once. Keep one.")
    return members


def cells_of_rows(rows: Sequence[Any]) -> Cells:
    """Columns come in the order their keys first appear."""
    for place, row in enumerate(rows):
        if not isinstance(row, dict):
            detail = f"Row {place} (counting from 0) must be an object of column names and values."
            raise Invalid("invalid_rows", detail, errors=[{"field": "rows", "message": detail, "row": place}])
    columns, warnings = {}, []
    for name in dict.fromkeys(chain.from_iterable(rows)):
        if not name:
            raise Invalid("invalid_rows", "A row has an empty key. Give each column a name.", field="rows")
        cells = [as_text(row.get(name), column=name, row=place) for place, row in enumerate(rows)]
        columns[name] = pl.Series(cells, dtype=pl.String)
        if n_lacking := sum(name not in row for row in rows):
            message = f"'{name}' is absent from {n_lacking} of {len(rows)} rows, where it counts as missing."
            warnings.append(notice("absent_key", message, name))
    return Cells(pl.DataFrame(columns), {"format": "json"}, warnings)

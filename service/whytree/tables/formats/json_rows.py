"""JSON rows and JSON Lines, from a file or from objects to text cells."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl

from whytree.engine.model.arrays import Flags
from whytree.problems import Invalid, listing, notice
from whytree.strict_json import parse_json
from whytree.tables.formats.mixed_columns import text_apart
from whytree.tables.limits import Limits
from whytree.tables.spelling import as_text
from whytree.tables.table import Cells, Format

_N_BATCH_ROWS = 10_000
# A long integer in a table is a code, whose every digit counts.
_parse = partial(parse_json, exact_integers=True, advice="If it is CSV, send `format=csv`.")


def read_json(path: Path, limits: Limits) -> Cells:
    """Reads `{"rows": [...]}`, or the bare list."""
    limits.check_json(path.stat().st_size)
    document = _parse(path.read_bytes(), "The body")
    if isinstance(document, dict):
        if unknown := [key for key in document if key != "rows"]:
            detail = f"The body takes only 'rows', not {listing(unknown)}. Options go in the query string."
            raise Invalid("unknown_field", detail, field=unknown[0])
        document = document.get("rows")
    if not isinstance(document, list):
        raise Invalid("invalid_rows", "`rows` must be a list of objects, one for each row.", field="rows")
    return cells_of_rows(document, limits)


def read_json_lines(path: Path, limits: Limits, *, keep_empty_rows: bool) -> Cells:
    def lines() -> Iterator[tuple[int, bytes]]:
        previous = 0
        for number, line in _lines(path, limits):
            if keep_empty_rows and previous:
                yield from ((blank, b"{}") for blank in range(previous + 1, number))
            previous = number
            yield number, line

    n_rows = 0
    for n_rows, _ in enumerate(lines(), 1):
        limits.check_rows(n_rows)
    return _cells((_parse(line, f"Line {number}") for number, line in lines()), n_rows, "jsonl", limits)


def cells_of_rows(rows: Sequence[Any], limits: Limits = Limits()) -> Cells:  # noqa: B008
    """Columns come in the order their keys first appear."""
    limits.check_rows(len(rows))
    return _cells(rows, len(rows), "json", limits)


def is_one_row(line: bytes) -> bool:
    """Whether the line is a flat object, as the first of JSON Lines is."""
    try:
        row = orjson.loads(line)
    except ValueError:
        return False
    is_flat = isinstance(row, dict) and not any(isinstance(value, list | dict) for value in row.values())
    return is_flat and not row.keys() <= {"rows"}


def _lines(path: Path, limits: Limits) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.json_mb * 2**20 + 1), b""), 1):
            limits.check_json(len(line))
            if not line.isspace():
                yield number, line


def _cells(rows: Iterable[Any], height: int, format: Format, limits: Limits) -> Cells:
    columns: dict[str, pl.Series] = {}
    n_present: Counter[str] = Counter()
    is_real: dict[str, Flags] = defaultdict(lambda: np.zeros(height, dtype=bool))
    n_rows, n_filled, remaining = 0, 0, iter(rows)
    while batch := list(islice(remaining, _N_BATCH_ROWS)):
        for place, row in enumerate(batch, n_rows):
            if not isinstance(row, dict):
                detail = f"Row {place} (counting from 0) must be an object of column names and values."
                raise Invalid(
                    "invalid_rows", detail, errors=[{"field": "rows", "message": detail, "row": place}]
                )
        n_present.update(chain.from_iterable(batch))
        if "" in n_present:
            raise Invalid("invalid_rows", "A row has an empty key. Give each column a name.", field="rows")
        limits.check_columns(len(n_present))
        limits.check_unpacked(n_cells=height * len(n_present))
        for name in n_present:
            values = [row.get(name) for row in batch]
            cells = [as_text(value, column=name, row=place) for place, value in enumerate(values, n_rows)]
            if name not in columns:
                columns[name] = pl.Series([""] * n_rows, dtype=pl.String)
            columns[name].append(pl.Series(cells, dtype=pl.String))
            if any(floats := [isinstance(value, float) for value in values]):
                is_real[name][n_rows : n_rows + len(batch)] = floats
        n_rows += len(batch)
        n_filled += sum(map(bool, batch))
    warnings, machine_written = [], {}
    for name, flags in is_real.items():
        columns[name], machine_written[name] = text_apart(columns[name], pl.Series(flags))
    for name, count in n_present.items():
        if count < n_filled:
            message = (
                f"'{name}' is absent from {n_rows - count} of {n_rows} rows, where it counts as missing."
            )
            warnings.append(notice("absent_key", message, name))
    return Cells(pl.DataFrame(columns), {"format": format}, warnings, machine_written=machine_written)

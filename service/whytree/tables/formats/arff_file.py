"""Weka's ARFF, as cells with the types that it declares."""

import re
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

import arff
import polars as pl

from whytree.engine.model.columns import ColumnType
from whytree.problems import Invalid
from whytree.tables.limits import Limits
from whytree.tables.spelling import BOOLEANS
from whytree.tables.table import Cells

_N_BATCH_CELLS = 200_000
_KEYWORD = re.compile(r"\s*(@relation|@attribute)\s+", re.IGNORECASE)
_NAME_AND_TYPE = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s{]+)\s*(\w*)(.*)""")
_WEIGHT = re.compile(r"\{\s*([-+.0-9eE]+)\s*\}")
_TYPES: dict[str, ColumnType] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "date": "date",
}
_JAVA_DATE = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    "'": "",
}


def read_arff(path: Path, limits: Limits) -> Cells:
    stated: list[tuple[ColumnType, str]] = []
    weights: list[str | None] = []
    decoder = arff.ArffDecoder()
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = _without_weights(_as_strings(file, stated, limits), weights)
            document = decoder.decode(lines, return_type=arff.DENSE_GEN)
            attributes = dict(document["attributes"])
            frame = _frame(document["data"], len(attributes), limits)
    except (arff.ArffException, ValueError, IndexError) as error:
        # The library's own messages fail on a `%` in the data, and lack the line for rows.
        cause = re.sub(r"\B([A-Z])", r" \1", type(error).__name__).lower()
        detail = f"Line {decoder._current_line} is not valid ARFF ({cause}). Check it against the attributes."
        raise Invalid("malformed_file", detail) from error
    columns, declared = {}, {}
    for (name, labels), (kind, pattern), cells in zip(attributes.items(), stated, frame, strict=True):
        is_boolean = isinstance(labels, list) and {str(label).lower() for label in labels} == set(BOOLEANS)
        declared[name] = "boolean" if is_boolean else kind
        columns[name] = _dates(cells, pattern) if kind == "date" and pattern else cells
    weight = None
    if any(weights):
        weight = next(name for n in count() if (name := "row_weight" + "_" * n) not in columns)
        columns[weight], declared[weight] = pl.Series(weights, dtype=pl.String).fill_null("1"), "numeric"
    return Cells(
        pl.DataFrame(columns), {"format": "arff"}, [], declared, dict.fromkeys(columns), weight=weight
    )


def _without_weights(lines: Iterable[str], weights: list[str | None]) -> Iterator[str]:
    """Takes the weight off the end of each row, where the library would refuse it."""
    is_data = False
    for line in lines:
        if is_data and line and not line.startswith("%"):
            cells, brace, rest = line.rpartition("{")
            weight = _WEIGHT.fullmatch(brace + rest) if cells.endswith((",", " ", "\t", "}")) else None
            weights.append(weight and weight[1])
            line = cells.rstrip().removesuffix(",") if weight else line
        is_data = is_data or line.lower().startswith("@data")
        yield line


def _as_strings(lines: Iterable[str], stated: list[tuple[ColumnType, str]], limits: Limits) -> Iterator[str]:
    """Notes each type, and passes numbers and dates on as strings: the library has no dates, and it
    cuts the fraction off an `integer`."""
    for line in lines:
        if not (keyword := _KEYWORD.match(line)):
            yield line.strip()
        elif keyword[1].lower() == "@relation":
            yield "@relation table"
        elif parts := _NAME_AND_TYPE.match(line, keyword.end()):
            name, word, rest = parts.groups()
            stated.append((_TYPES.get(word.lower(), "categorical"), rest.strip().strip("\"'")))
            limits.check_columns(len(stated))
            yield f"@attribute {name} {'string' if word.lower() in _TYPES else word + rest.strip()}"
        else:
            yield line


def _frame(rows: Iterator[list[str | None]], width: int, limits: Limits) -> pl.DataFrame:
    schema = {f"cell_{place}": pl.String for place in range(width)}
    batches, n_rows = [pl.DataFrame(schema=schema)], 0
    while batch := list(islice(rows, _N_BATCH_CELLS // width + 1)):
        n_rows += len(batch)
        limits.check_rows(n_rows)
        limits.check_unpacked(n_cells=n_rows * width)
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(batches)


def _dates(cells: pl.Series, java_pattern: str) -> pl.Series:
    """As the pattern says if all cells fit it; else the text, for the typing step to read or refuse."""
    pattern = re.sub("|".join(_JAVA_DATE), lambda part: _JAVA_DATE[part[0]], java_pattern)
    try:
        moments = cells.str.to_datetime(pattern, time_unit="ms")
    except pl.exceptions.PolarsError:
        return cells
    # The century of two-digit years is for the typing step to choose.
    return moments.dt.to_string("%d %b %y %H:%M:%S%.3f") if "%y" in pattern else moments

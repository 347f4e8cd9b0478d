"""A Parquet file, as cells."""

from pathlib import Path

import orjson
import polars as pl

from whytree.problems import Invalid
from whytree.tables.formats.typed_columns import cells_of_frame, nested_column, text_bytes, with_row_names
from whytree.tables.limits import Limits
from whytree.tables.table import Cells


def read_parquet(path: Path, limits: Limits) -> Cells:
    try:
        names, frame = _load(path, limits)
        note = pl.read_parquet_metadata(path).get("pandas", "")
        stored = {**_range_index(note, frame.height), **dict(zip(names, frame, strict=True))}
        cells = cells_of_frame(pl.DataFrame(stored), _categoricals(note))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0].replace(str(path), "the file")
        raise Invalid("malformed_file", f"The file cannot be read as Parquet ({cause}).") from error
    return with_row_names(cells, "parquet")


def _range_index(note: str, height: int) -> dict[str, pl.Series]:
    """pandas stores an index of evenly spaced integers, such as years, only in its note."""
    try:
        (index,) = orjson.loads(note)["index_columns"]
        steps = pl.int_range(height, eager=True) * int(index["step"]) + int(index["start"])
        return {} if index["name"] is None else {str(index["name"]): steps}
    except (ValueError, LookupError, TypeError, OverflowError):
        return {}


def _categoricals(note: str) -> list[str]:
    """Parquet's own types can say so of text only. For numbers, pandas leaves a note."""
    try:
        return [
            each["field_name"]
            for each in orjson.loads(note)["columns"]
            if each["pandas_type"] == "categorical"
        ]
    except (ValueError, LookupError, TypeError):
        return []


def _load(path: Path, limits: Limits) -> tuple[list[str], pl.DataFrame]:
    schema = pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema()
    limits.check_columns(len(schema))
    # Unless asked for a coarser unit, Polars reads INT96 as nanoseconds, which stop at the year 2262.
    coarser = {
        name: pl.Datetime("ms", dtype.time_zone)
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns"
    }
    scan = pl.scan_parquet(
        path,
        glob=False,
        hive_partitioning=False,
        schema={**schema, **coarser},
        cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
    )
    for name, dtype in schema.items():
        if dtype.is_nested():
            raise nested_column(name)
    n_rows = scan.select(pl.len()).collect().item()
    limits.check_rows(n_rows)
    n_cells = n_rows * len(schema)
    limits.check_unpacked(n_cells=n_cells)
    scan = scan.select(pl.nth(place).alias(f"cell_{place}") for place in range(len(schema)))
    limits.check_unpacked(n_bytes=text_bytes(scan, schema.dtypes()), n_cells=n_cells)
    return [name or f"column_{place}" for place, name in enumerate(schema, 1)], scan.collect()

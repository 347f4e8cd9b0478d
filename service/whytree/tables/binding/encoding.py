"""From typed columns to the engine's arrays, describing each column from the rows given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import TEMPORAL_STEPS, Column, Matrix, show_number
from whytree.engine.threads import in_threads
from whytree.problems import Invalid, listing, nearest
from whytree.tables.parsing import column_of, number_step, to_text, type_of


def encode(frame: pl.DataFrame, names: Sequence[str], ordered: Mapping[str, Sequence[str]] = {}) -> Matrix:
    """`ordered` has the levels of the ordinal columns, from low to high."""
    values = np.empty((len(names), frame.height))

    def column_at(place: int) -> Column:
        series, name = column_of(frame, names[place]), names[place]
        if name in ordered:
            return _encode_levels(series, name, ordered[name], values[place])
        return _encode(series, name, values[place])

    return Matrix(tuple(in_threads(column_at, range(len(names)))), values)


def encode_column(frame: pl.DataFrame, name: str) -> tuple[Column, Floats]:
    cells = np.empty(frame.height)
    return _encode(column_of(frame, name), name, cells), cells


def encode_classes(series: pl.Series) -> tuple[Column, Floats]:
    """Any column as classes, under the series' name. Labels keep their type, but dates and times are text."""
    name, series = series.name, series.alias("")
    codes = np.empty(len(series))
    if type_of(series) != "numeric":
        return _encode(to_text(series) if series.dtype.is_temporal() else series, name, codes), codes
    column = _encode(series, name, codes)
    known = ~np.isnan(codes)
    labels, codes[known] = np.unique(codes[known], return_inverse=True)
    return replace(column, categories=tuple(map(show_number, labels))), codes


def as_floats(series: pl.Series) -> Floats:
    """Numbers, dates, times, booleans or category codes as the engine's cells."""
    return series.to_physical().cast(pl.Float64).to_numpy()


def _encode_levels(series: pl.Series, name: str, levels: Sequence[str], out: Floats) -> Column:
    """A level that no row has keeps its place, so that a later row with it falls between its neighbours."""
    if unlisted := sorted(set(series.drop_nulls().unique()).difference(levels)):
        hint = f" Is '{match}' meant?" if (match := nearest(unlisted[0], levels, likeness=0.8)) else ""
        detail = f"'ordered' must list every level of '{name}', and lacks {listing(unlisted)}.{hint}"
        raise Invalid("invalid_ordered", detail, field="ordered")
    out[:] = as_floats(series.cast(pl.Enum(levels)))
    return Column(name, "categorical", tuple(levels), series.has_nulls(), is_ordinal=True)


def _encode(series: pl.Series, name: str, out: Floats) -> Column:
    kind, has_gaps = type_of(series), series.has_nulls()
    if kind == "categorical":
        categories = series.drop_nulls().unique().sort()
        out[:] = as_floats(series.cast(pl.Enum(categories)))
        return Column(name, kind, tuple(categories.to_list()), has_gaps)
    # Adding zero turns -0.0 into 0.0, so that equal tables give equal models.
    np.add(as_floats(series), 0.0, out=out)
    if kind == "boolean":
        return Column(name, kind, (False, True), has_gaps)
    return describe_cells(Column(name, kind), out, has_gaps)


def describe_cells(column: Column, cells: Floats, has_gaps: bool | None = None) -> Column:
    """The column, with the gaps, range, step and spread of these cells of it."""
    has_gaps = bool(np.isnan(cells).any()) if has_gaps is None else has_gaps
    if not column.is_ordered:
        return replace(column, has_gaps=has_gaps)
    name, kind, known = column.name, column.type, cells[~np.isnan(cells)] if has_gaps else cells
    if known.size == 0:
        return Column(name, kind, has_gaps=has_gaps)
    low, high = float(known.min()), float(known.max())
    step = _coarsest(TEMPORAL_STEPS[kind], known) if kind in TEMPORAL_STEPS else number_step(known)
    return Column(name, kind, (), has_gaps, low, high, step, _spread(known, max(-low, high)))


def _coarsest(steps: Sequence[int], milliseconds: Floats) -> float:
    whole = milliseconds.astype(np.int64)
    return float(next(step for step in steps if not (whole % step).any()))


def _spread(numbers: Floats, largest: float) -> float:
    """Scaled so that squares cannot overflow, and rounded because the last digits follow the row order."""
    if largest == 0:
        return 0.0
    scaled = numbers / largest
    scaled -= scaled.mean()
    return float(f"{np.sqrt(np.square(scaled, out=scaled).mean()) * largest:.9g}")

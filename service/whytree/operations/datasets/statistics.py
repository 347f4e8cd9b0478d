"""Looking into a dataset before training: what each column gains, and how columns occur together."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from whytree.engine.measure.gains import TIE_DECIMALS, column_gain, entropy, gini
from whytree.engine.model.arrays import Flags, Positions
from whytree.engine.model.columns import Column
from whytree.engine.threads import in_threads
from whytree.operations.core.context import Service
from whytree.operations.datasets.storing import find_column, find_dataset, load_frame
from whytree.problems import Invalid, suggestion
from whytree.store.datasets import Dataset
from whytree.tables import spelling
from whytree.tables.binding.encoding import encode_classes, encode_column
from whytree.tables.binding.rows import CategoryCodes
from whytree.tables.date_spelling import to_moment
from whytree.tables.number_spelling import to_number
from whytree.tables.parsing import column_of
from whytree.tables.table import MOST_NUMERIC_CLASSES, Profile
from whytree.tables.time_spelling import to_time
from whytree.tables.writing import frame_to_rows
from whytree.workload import MS, NS, US, admit

_MOST_GAIN_CELLS = 20_000_000
_GAIN_OF_COLUMN, _GAIN_OF_CELL = 1.2 * MS, 0.15 * US
# Longer signs come first, so that `<=` is not taken for `<`.
_READERS: dict[str, Callable[[str], float | None]] = {
    "numeric": to_number,
    "date": to_moment,
    "time": to_time,
}
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "": operator.eq}


def gains(service: Service, ref: str, *, target: str, where: Sequence[str] = ()) -> dict[str, Any]:
    with service.database.read() as session:
        dataset = find_dataset(session, ref)
        _check_sizes(
            find_column(dataset, target, field="target"), dataset.columns, service.settings.max_classes
        )
        _admit_gains(dataset, service.settings.max_work_seconds)
        frame = load_frame(session, dataset)
    chosen = column_of(frame, target).is_not_null().to_numpy()
    for condition in where:
        chosen = chosen & _meeting(frame, condition)
    if not chosen.any():
        detail = f"No row has a value of '{target}'" + (" and meets every `where`." if where else ".")
        raise Invalid("no_rows", detail, field="where" if where else "target")
    frame = frame if chosen.all() else frame.filter(pl.Series(chosen))
    classes = encode_classes(column_of(frame, target))[1].astype(np.intp)
    counts = np.bincount(classes).astype(np.float64)
    others = [name for name in frame.columns if name != target]
    columns = list(in_threads(lambda name: _gain_of(frame, name, classes), others))
    columns.sort(key=lambda column: -round(column["gain"], TIE_DECIMALS))
    return {"rows": frame.height, "entropy": entropy(counts), "gini": gini(counts), "columns": columns}


def contingency(service: Service, ref: str, names: Sequence[str]) -> dict[str, Any]:
    """A count for every combination of values, zeros included. Missing is a value, and comes last."""
    with service.database.read() as session:
        dataset = find_dataset(session, ref)
        n_cells = 1
        for name in names:
            column = find_column(dataset, name, field="column")
            n_cells *= column["distinct"] + (column["missing"] > 0)
            if n_cells > (most := service.settings.max_contingency_cells):
                detail = (
                    f"With '{name}' there are over {most:,} combinations of values. "
                    "Choose fewer columns, or raise WHYTREE_MAX_CONTINGENCY_CELLS."
                )
                raise Invalid("too_many_cells", detail, field="column")
        seconds = (
            n_cells * len(names) * 2 * US
            + dataset.n_rows * (len(names) * 50 + len(dataset.columns) * 10) * NS
        )
        admit(
            seconds,
            service.settings.max_work_seconds,
            "Counting these",
            "Choose fewer columns, split the dataset",
        )
        frame = load_frame(session, dataset, names)
    keys = [str(place) for place in range(len(names))]
    frame = pl.DataFrame({key: column_of(frame, name) for key, name in zip(keys, names, strict=True)})
    grid = frame.select(pl.first().unique())
    for key in keys[1:]:
        grid = grid.join(frame.select(pl.col(key).unique()), how="cross")
    counted = grid.join(frame.group_by(keys).len(), on=keys, how="left", nulls_equal=True)
    rows = frame_to_rows(counted.sort(keys, nulls_last=True))
    cells = [{"values": [row[key] for key in keys], "count": row["len"] or 0} for row in rows]
    return {"columns": names, "cells": cells}


def _admit_gains(dataset: Dataset, most: int) -> None:
    n_columns = len(dataset.columns)
    n_fitting = max(int((most / n_columns - _GAIN_OF_COLUMN) / _GAIN_OF_CELL), 0)
    cure = f"Split the dataset, and ask for those of a part with at most {n_fitting:,} rows"
    admit(n_columns * (_GAIN_OF_COLUMN + dataset.n_rows * _GAIN_OF_CELL), most, "These gains", cure)


def _check_sizes(target: Profile, columns: Sequence[Profile], most_classes: int) -> None:
    most = MOST_NUMERIC_CLASSES if target["type"] == "numeric" else most_classes
    if target["distinct"] > most:
        detail = (
            f"Gains need a target of classes, but '{target['name']}' has {target['distinct']:,} values; a "
            f"{target['type']} target may have {most:,}. Choose another target, or group its values."
        )
        raise Invalid("too_many_classes", detail, field="target")
    for column in columns:
        if column["type"] == "categorical" and column["distinct"] * target["distinct"] > _MOST_GAIN_CELLS:
            detail = (
                f"'{column['name']}' and the target have over {_MOST_GAIN_CELLS:,} combinations of values. "
                "Choose a target with fewer classes."
            )
            raise Invalid("too_many_cells", detail, field="target")


def _gain_of(frame: pl.DataFrame, name: str, classes: Positions) -> dict[str, Any]:
    column, cells = encode_column(frame, name)
    figures = {"name": name, **vars(column_gain(column, cells, classes))}
    candidates = [
        {"threshold": column.show(each.threshold), "gain": each.gain} for each in figures.pop("candidates")
    ]
    if candidates:
        figures.update(threshold=candidates[0]["threshold"], candidates=candidates)
    return figures


def _meeting(frame: pl.DataFrame, condition: str) -> Flags:
    """The rows that meet `column:value`. Either part may hold colons; the longest name that fits wins."""
    fitting = [name for name in frame.columns if condition.startswith(f"{name}:")]
    if not fitting:
        hint = suggestion(condition.partition(":")[0], frame.columns)
        raise _bad_condition(condition, f"it must start with a column's name and a colon. {hint}")
    name = max(fitting, key=len)
    (column, cells), wanted = encode_column(frame, name), spelling.tidy(condition[len(name) + 1 :])
    sign = next(sign for sign in _COMPARISONS if wanted.startswith(sign)) if column.is_ordered else ""
    meeting: Flags = (
        np.isnan(cells)
        if wanted in spelling.MISSING
        else _COMPARISONS[sign](cells, _cell(column, spelling.tidy(wanted.removeprefix(sign)), condition))
    )
    return meeting


def _cell(column: Column, text: str, condition: str) -> float:
    if column.is_ordered:
        cell = _READERS[column.type](text)
        hint = f"Write it like '{column.name}:<={column.show(column.high)}'."
    else:
        codes = CategoryCodes(column)
        cell = codes.find(text)
        hint = suggestion(text, codes.exact) if cell is None else ""
    if cell is None:
        raise _bad_condition(condition, f"'{text}' is no value of '{column.name}'. {hint}")
    return cell


def _bad_condition(condition: str, reason: str) -> Invalid:
    return Invalid(
        "invalid_condition", f"The condition '{condition}' cannot be used: {reason}", field="where"
    )

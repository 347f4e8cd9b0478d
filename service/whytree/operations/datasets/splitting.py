"""Dividing a table's rows into parts, at random or by time."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.measure.shuffle import random_bits, shuffled
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import DAY, ORDERED_TYPES, Column
from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency, once
from whytree.operations.datasets.groups import group_numbers
from whytree.operations.datasets.storing import (
    find_column,
    find_dataset,
    is_stored_as,
    load_frame,
    load_originals,
    n_cells,
    store_table,
)
from whytree.problems import Conflict, Invalid, Notice, listing, notice, without_choices
from whytree.store.datasets import Dataset
from whytree.tables.binding.encoding import as_floats
from whytree.tables.binding.faults import Faults
from whytree.tables.binding.rows import RowBinder
from whytree.tables.chunks import to_chunks
from whytree.tables.inference.ids import looks_like_id
from whytree.tables.inference.profiles import content_hash, profiles_of
from whytree.tables.originals import originals_at
from whytree.tables.parsing import column_of, type_of
from whytree.tables.table import MOST_NUMERIC_CLASSES, Table
from whytree.workload import MS, US, expect

_N_BANDS = 10
_LONGEST_NAME = 100
# The usual parts in the order of their use, each with its other names.
_STAGES = {
    "train": ("training", "fit"),
    "validation": ("valid", "val", "dev"),
    "test": ("testing", "holdout"),
}
_STAGE_OF = {name: place for place, stage in enumerate(_STAGES) for name in (stage, *_STAGES[stage])}
_SPLIT_WARNINGS = ("order_of_parts", "parts_not_named", "rows_left_out")


def divide(
    frame: pl.DataFrame,
    fractions: Sequence[float],
    *,
    stratify: str | None,
    seed: int,
    group: str | None = None,
) -> list[Positions]:
    """Each part's rows, ascending. A part is empty where its fraction comes to no row.

    The rows are lined up stratum by stratum, and each part takes evenly spaced rows from those still in
    line. So sizes are the same with and without strata, however small the strata are. With `group`, groups
    are lined up instead, by their mix of strata and by size, and the fractions hold only roughly for rows.
    """
    line, strata = shuffled(frame.height, seed), np.zeros(frame.height, dtype=np.intp)
    if stratify is not None:
        strata[line] = _strata(column_of(frame, stratify).gather(line))
    if group is None:
        return _evenly(line[np.argsort(strata[line], kind="stable")], fractions)
    groups = group_numbers(column_of(frame, group))
    sizes = np.bincount(groups)
    line = np.lexsort([random_bits(len(sizes), seed), sizes, np.bincount(groups, strata) / sizes])
    return [np.flatnonzero(np.isin(groups, part)) for part in _evenly(line, fractions)]


def _evenly(line: Positions, fractions: Sequence[float]) -> list[Positions]:
    parts = []
    for size in np.diff(_ends(len(line), fractions), prepend=0):
        places = (2 * np.arange(size) + 1) * len(line) // (2 * size)
        parts.append(np.sort(line[places]))
        line = np.delete(line, places)
    return parts


def divide_in_order(moments: pl.Series, fractions: Sequence[float]) -> list[Positions]:
    """As `divide`, earliest first. Each cut moves to the nearest place between two different moments."""
    line = np.argsort(values := as_floats(moments))
    cuts = [_nearest_gap(values[line], end) for end in _ends(len(line), fractions)[:-1]]
    return [np.sort(part) for part in np.split(line, cuts)]


def divide_at(moments: pl.Series, name: str, parts: Sequence[Mapping[str, Any]]) -> list[Positions]:
    """A part ends with its `until`, or after its `fraction` of all rows. The last may take the rest."""
    line = np.argsort(values := as_floats(moments))
    ordered, cuts = values[line], [0]
    for part in parts:
        if "until" in part:
            end = int(np.searchsorted(ordered, _last_moment(moments, name, part["until"]), side="right"))
        else:
            end = (
                len(line)
                if part is parts[-1]
                else _nearest_gap(ordered, cuts[-1] + part["fraction"] * len(line))
            )
        cuts.append(max(end, cuts[-1]))
    return [np.sort(line[start:end]) for start, end in pairwise(cuts)]


def _nearest_gap(ordered: Floats, place: float) -> int:
    gaps = np.concatenate([[0], np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, [len(ordered)]])
    return int(gaps[np.abs(gaps - place).argmin()])


def _last_moment(moments: pl.Series, name: str, until: str | float) -> float:
    """A date with no time of day takes in the whole of that day."""
    column = Column(name, type_of(moments))
    is_iso = column.type != "date" or re.match(r"\d{4}-\d\d-\d\d", str(until))
    if not is_iso or np.isnan(moment := RowBinder([column]).bind([{name: until}], Faults()).values.item()):
        example = {"date": "a date such as 2024-12-31", "time": "a time such as 18:30"}.get(
            column.type, "a number"
        )
        raise Invalid(
            "invalid_request", f"To split by '{name}', an 'until' must be {example}.", field="parts"
        )
    return float(moment + (DAY - 1) * (column.type == "date" and ":" not in str(until)))


def part_table(frame: pl.DataFrame, dataset: Dataset, originals: pl.DataFrame) -> Table:
    """`frame` holds some of the dataset's rows. They keep its types, and its warnings about columns."""
    profiles = profiles_of(frame)
    # Among few rows, the values of any column may be all different.
    ids = {column["name"] for column in dataset.columns if looks_like_id(column, dataset.n_rows)}
    for column in profiles:
        column["looks_like_id"] = column["name"] in ids
    names = set(frame.columns)
    warnings = [without_choices(each) for each in dataset.warnings if each.get("column") in names]
    return Table(frame, content_hash(frame), to_chunks(frame, originals), profiles, dataset.read_as, warnings)


def split_dataset(
    service: Service,
    ref: str,
    *,
    fractions: Mapping[str, float] | None = None,
    parts: Sequence[Mapping[str, Any]] = (),
    name: str | None = None,
    stratify: str | None,
    order_by: str | None,
    group: str | None,
    seed: int,
    idempotency: Idempotency | None = None,
) -> dict[str, Dataset]:
    """Stores all the parts or none. They are given as `fractions` by name, or as a list of `parts`."""
    shares = fractions or {part["name"]: part.get("fraction", 0) for part in parts}
    labels, warnings = list(shares), list[Notice]()
    if not (has_ends := any("until" in part for part in parts)):
        labels, warnings = _in_order(labels, is_list=not fractions, is_by_time=order_by is not None)
    with service.database.read() as session:
        dataset = find_dataset(session, ref)
        for field, column in (("stratify", stratify), ("group", group)):
            if column is not None:
                find_column(dataset, column, field=field)
        if order_by is not None:
            _check_order(dataset, order_by)
        expect(n_cells(dataset) * 0.2 * US + len(dataset.columns) * len(shares) * MS)
        frame, originals = load_frame(session, dataset), load_originals(session, dataset)
    sizes = [shares[label] for label in labels]
    if order_by is None:
        divided = divide(frame, sizes, stratify=stratify, seed=seed, group=group)
    elif has_ends:
        divided = divide_at(_moments(frame, order_by, group), order_by, parts)
        if n_left := frame.height - sum(map(len, divided)):
            warnings.append(
                notice("rows_left_out", f"Rows after the last 'until' are in no part: {n_left:,}.")
            )
    else:
        divided = divide_in_order(_moments(frame, order_by, group), sizes)
    for label, rows in zip(labels, divided, strict=True):
        if len(rows) == 0:
            tie, cure = group or order_by, "Move an 'until'." if has_ends else "Raise its fraction."
            ties = "" if tie is None else f", since rows with the same '{tie}' stay together"
            detail = f"Part '{label}' would get none of the {frame.height} rows{ties}. {cure}"
            raise Invalid("empty_part", detail, field=f"fractions.{label}" if fractions else "parts")
    tables = {
        label: part_table(frame[rows], dataset, originals_at(originals, rows))
        for label, rows in zip(labels, divided, strict=True)
    }

    def store(session: Session) -> dict[str, Any]:
        stem = name or dataset.name
        names = {label: f"{stem}-{label}" for label in labels} if stem else {}
        # All the names or none, since parts of two splits under one stem would share rows.
        if obstacle := _why_not_named(session, names, tables):
            if name is not None:
                raise Conflict("dataset_exists", f"{obstacle} Choose another 'name'.", field="name")
            message = f"{obstacle} The new parts have only their ids. To name them, split again with 'name'."
            names = {}
            warnings.append(notice("parts_not_named", message))
        ids = {label: store_table(session, table, names.get(label)).id for label, table in tables.items()}
        return {"ids": ids, "warnings": warnings}

    with service.database.write() as session:
        outcome = once(session, idempotency, lambda: store(session))
        stored = {label: find_dataset(session, outcome["ids"][label]) for label in labels}
    # These are for this answer only: the stored datasets do not change.
    for part in set(stored.values()):
        part.warnings = [*part.warnings, *outcome["warnings"]]
    return stored


def split_warnings(parts: Mapping[str, Dataset]) -> list[Notice]:
    """Those of the parts' warnings that are about the split itself."""
    return [each for each in next(iter(parts.values())).warnings if each["code"] in _SPLIT_WARNINGS]


def _in_order(labels: list[str], *, is_list: bool, is_by_time: bool) -> tuple[list[str], list[Notice]]:
    """The usual names have their own order, because a JSON library may have sorted an object's keys."""
    if is_list and not _STAGES.keys() >= set(labels):
        return labels, []
    stages = [_STAGE_OF[label.lower()] for label in labels if label.lower() in _STAGE_OF]
    if len(set(stages)) == len(labels):
        return sorted(labels, key=lambda label: _STAGE_OF[label.lower()]), []
    cure = "Send them as the list 'parts', earliest first."
    if is_by_time and stages != sorted(stages):
        detail = f"The parts came in the order {listing(labels, most=20)}, which runs backwards. {cure}"
        raise Invalid("unordered_parts", detail, field="fractions")
    if is_by_time and labels == sorted(labels):
        message = (
            f"'{labels[0]}' got the earliest rows. The names came in alphabetical order, which may be the "
            f"work of a JSON library. {cure}"
        )
        return labels, [notice("order_of_parts", message)]
    return labels, []


def _moments(frame: pl.DataFrame, order_by: str, group: str | None) -> pl.Series:
    """All rows of a group take its earliest moment."""
    moments = column_of(frame, order_by)
    if group is None:
        return moments
    both = pl.DataFrame({"moment": moments, "group": group_numbers(column_of(frame, group))})
    return both.select(pl.col("moment").min().over("group")).to_series()


def _ends(n_rows: int, fractions: Sequence[float]) -> Positions:
    running = np.cumsum(fractions)
    ends: Positions = np.floor(running / running[-1] * n_rows + 0.5).astype(np.intp)
    return ends


def _strata(cells: pl.Series) -> Positions:
    """For each cell, the place of the first one in its stratum."""
    if type_of(cells) in ORDERED_TYPES and cells.drop_nulls().n_unique() > MOST_NUMERIC_CLASSES:
        cells = (cells.rank("min").cast(pl.Int64) - 1) * _N_BANDS // cells.count()
    first_seen = cells.to_frame("stratum").with_row_index().select(pl.col("index").min().over("stratum"))
    return first_seen.to_series().to_numpy().astype(np.intp)


def _check_order(dataset: Dataset, name: str) -> None:
    column = find_column(dataset, name, field="order_by")
    if column["type"] not in ORDERED_TYPES:
        detail = f"'{name}' is {column['type']}. Order by numbers, or by dates written as 2024-12-31."
        raise Invalid("unordered_column", detail, field="order_by")
    if column["missing"]:
        detail = (
            f"'{name}' is missing in {column['missing']} of the rows, which so have no place in time. "
            "Fill them in or remove them."
        )
        raise Invalid("missing_order", detail, field="order_by")


def _why_not_named(session: Session, names: Mapping[str, str], tables: Mapping[str, Table]) -> str | None:
    for label, name in names.items():
        if len(name) > _LONGEST_NAME:
            return f"The name '{name}' would be over {_LONGEST_NAME} characters long."
        holder = session.scalar(select(Dataset).where(Dataset.name == name))
        if holder is not None and not is_stored_as(tables[label], holder):
            return f"'{name}' still names other rows, because datasets never change."
    return None

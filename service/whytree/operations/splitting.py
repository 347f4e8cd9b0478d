"""Dividing a table's rows into parts, at random or by time."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from whytree.engine.measure.shuffle import random_bits, shuffled
from whytree.engine.model.arrays import Positions
from whytree.operations.context import Service
from whytree.operations.datasets import find_column, find_dataset, is_stored_as, load_frame, store_table
from whytree.operations.groups import group_numbers
from whytree.problems import Invalid
from whytree.store.datasets import Dataset
from whytree.tables.chunks import to_chunks
from whytree.tables.parsing import column_of, type_of
from whytree.tables.profiles import content_hash, profiles_of
from whytree.tables.table import MOST_NUMERIC_CLASSES, Table

_N_BANDS = 10
_LONGEST_NAME = 100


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
    values = moments.to_physical().to_numpy()
    line = np.argsort(values)
    ordered = values[line]
    gaps = np.concatenate([[0], np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, [len(line)]])
    cuts = [gaps[np.abs(gaps - end).argmin()] for end in _ends(len(line), fractions)[:-1]]
    return [np.sort(part) for part in np.split(line, cuts)]


def part_table(frame: pl.DataFrame, dataset: Dataset) -> Table:
    """`frame` holds some of the dataset's rows. Its types stay, and so do the doubts about its columns."""
    profiles = profiles_of(frame)
    # Among few rows, the values of any column may be all different.
    ids = {column["name"] for column in dataset.columns if column["looks_like_id"]}
    for column in profiles:
        column["looks_like_id"] = column["name"] in ids
    warnings = [each for each in dataset.warnings if each.get("column") in frame.columns]
    return Table(frame, content_hash(frame), to_chunks(frame), profiles, dataset.read_as, warnings)


def split_dataset(
    service: Service,
    ref: str,
    *,
    fractions: Mapping[str, float],
    stratify: str | None,
    order_by: str | None,
    group: str | None,
    seed: int,
) -> dict[str, Dataset]:
    """Stores all the parts or none."""
    with service.database.read() as session:
        dataset = find_dataset(session, ref)
        for field, name in (("stratify", stratify), ("group", group)):
            if name is not None:
                find_column(dataset, name, field=field)
        if order_by is not None:
            _check_order(dataset, order_by)
        frame = load_frame(session, dataset)
    shares = list(fractions.values())
    if order_by is None:
        parts = divide(frame, shares, stratify=stratify, seed=seed, group=group)
    else:
        parts = divide_in_order(_moments(frame, order_by, group), shares)
    for label, rows in zip(fractions, parts, strict=True):
        if len(rows) == 0:
            tie = group or order_by
            ties = "" if tie is None else f", since rows with the same '{tie}' stay together"
            detail = f"Part '{label}' would get none of the {frame.height} rows{ties}. Raise its fraction."
            raise Invalid("empty_part", detail, field=f"fractions.{label}")
    tables = {label: part_table(frame[rows], dataset) for label, rows in zip(fractions, parts, strict=True)}
    with service.database.write() as session:
        return {
            label: store_table(session, table, _part_name(session, dataset, label, table))
            for label, table in tables.items()
        }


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
    if type_of(cells) in ("numeric", "date") and cells.drop_nulls().n_unique() > MOST_NUMERIC_CLASSES:
        cells = (cells.rank("min").cast(pl.Int64) - 1) * _N_BANDS // cells.count()
    first_seen = cells.to_frame("stratum").with_row_index().select(pl.col("index").min().over("stratum"))
    return first_seen.to_series().to_numpy().astype(np.intp)


def _check_order(dataset: Dataset, name: str) -> None:
    column = find_column(dataset, name, field="order_by")
    if column["type"] not in ("date", "numeric"):
        detail = f"'{name}' is {column['type']}. Order by numbers, or by dates written as 2024-12-31."
        raise Invalid("unordered_column", detail, field="order_by")
    if column["missing"]:
        detail = (
            f"'{name}' is missing in {column['missing']} of the rows, which so have no place in time. "
            "Fill them in or remove them."
        )
        raise Invalid("missing_order", detail, field="order_by")


def _part_name(session: Session, parent: Dataset, label: str, table: Table) -> str | None:
    name = f"{parent.name}-{label}"
    if parent.name is None or len(name) > _LONGEST_NAME:
        return None
    holder = session.scalar(select(Dataset).where(Dataset.name == name))
    return name if holder is None or is_stored_as(table, holder) else None

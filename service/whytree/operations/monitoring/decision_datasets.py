"""The job that stores recorded decisions, with their outcomes, as a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import orjson
import polars as pl
from sqlalchemy.orm import Session

from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column, spell
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.storing import store_table
from whytree.operations.monitoring.recorded import Period, Records, extent_of, no_decisions, records_in
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.lookup import find_model, find_version
from whytree.problems import Invalid, listing, notice
from whytree.store.base import utc_now
from whytree.tables.inference.table_typing import type_cells
from whytree.tables.limits import Limits
from whytree.tables.names import match_names
from whytree.tables.parsing import column_of, tidy_cells, to_text
from whytree.tables.spelling import MISSING, as_text
from whytree.tables.table import Cells, ReadOptions

_TYPES: dict[str, pl.DataType] = {"date": pl.Datetime("ms", "UTC"), "time": pl.Duration("ms")}


def prepare(
    *,
    model: str,
    name: str | None = None,
    version: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    time_column: str | None = None,
) -> Prepare:
    def add(session: Session) -> tuple[Payload, list[str]]:
        find_model(session, model)
        number = None if version is None else find_version(session, model, version).number
        period = Period(model, since, until or utc_now(), number)
        return period.payload() | {"name": name, "time_column": time_column}, []

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    period, limits = Period.of(payload), Limits.of(service.settings)
    with service.database.read() as session:
        extent = extent_of(session, period)
    live = service.part(Catalog).get(period.model, str(period.version) if period.version else None)
    target, parts, names, n_rows = live.model.target, list[pl.DataFrame](), dict[str, None](), 0
    for records in records_in(service, period):
        parts.append(_frame(records, target.name, payload["time_column"]))
        names |= dict.fromkeys(parts[-1].columns)
        limits.check_rows(n_rows := n_rows + parts[-1].height)
        limits.check_columns(len(names))
        limits.check_unpacked(n_cells=n_rows * len(names))
        progress(0.7 * min(n_rows / extent.most_rows, 1))
    if not n_rows:
        raise no_decisions(period)
    frame = pl.DataFrame({name: _joined(parts, name) for name in names})
    types = {each.name: each.type for each in (*live.inputs.columns, target) if each.name in names}
    cells = Cells(frame, {"format": "json"}, [], machine_written=dict.fromkeys(types))
    table = type_cells(cells, ReadOptions(limits=limits), live.notation, types)
    # So that a version that is trained on these rows reads later ones as the live one does.
    table = replace(table, read_as=table.read_as | live.notation.read_as())
    n_outcomes = column_of(frame, target.name).count()
    empty = [
        each.name
        for each in live.model.features
        if each.name in names and not column_of(frame, each.name).count()
    ]
    never_sent = notice("never_sent", f"No decision had a value for {listing(empty)}.") if empty else None

    def commit(session: Session) -> dict[str, Any]:
        dataset = store_table(session, table, payload["name"])
        counts = {"rows": n_rows, "outcomes": n_outcomes}
        return {
            "id": dataset.id,
            "name": dataset.name,
            **counts,
            "warnings": [never_sent] if never_sent else [],
        }

    return commit


def _frame(records: Records, target: str, time_column: str | None) -> pl.DataFrame:
    """The version's columns hold what it read, so files with other conventions need not be told apart."""
    bound, version = records.rows.bound, records.version
    unseen: dict[int, dict[int, str]] = {}
    for row, place in bound.unseen:
        unseen.setdefault(place, {})[row] = as_text(bound.unseen[row, place], column="", row=row)
    columns = {
        column.name: _series(column, bound.values[place], unseen.get(place, {}))
        for place, column in enumerate(version.inputs.columns)
    }
    columns |= {name: cells for name, cells in _others(records, version).items() if name not in columns}
    columns = {name: cells.gather(records.decided) for name, cells in columns.items()}
    columns.pop(match_names([target], columns).get(target, target), None)
    columns[target] = pl.Series(
        [each and spell(orjson.loads(each)) for each in records.actuals], dtype=pl.String
    )
    if time_column in columns:
        raise Invalid(
            "invalid_request", f"The decisions already have a column '{time_column}'.", field="time_column"
        )
    if time_column is not None:
        columns[time_column] = pl.Series((records.times * 1000).astype(np.int64)).cast(_TYPES["date"])
    return pl.DataFrame(columns)


def _series(column: Column, cells: Floats, unseen: dict[int, str]) -> pl.Series:
    numbers = pl.Series(cells, nan_to_null=True)
    if column.type == "numeric" and column.is_ordered:
        return numbers
    if column.is_ordered:
        return to_text(numbers.cast(pl.Int64).cast(_TYPES[column.type]))
    texts = pl.Series(list(map(spell, column.categories)), dtype=pl.String).gather(numbers.cast(pl.UInt32))
    return (
        tidy_cells(texts.scatter(sorted(unseen), [unseen[row] for row in sorted(unseen)]))
        if unseen
        else texts
    )


def _others(records: Records, version: LoadedVersion) -> dict[str, pl.Series]:
    """The columns that were sent and not read, as text."""
    sent, own = records.rows.sent, [column.name for column in version.inputs.columns]

    def unread(keys: Sequence[str], rename: Mapping[str, str]) -> list[str]:
        read = match_names([*(name for name in own if name not in rename.values()), *rename], keys).values()
        return [key for key in keys if key and key not in set(read)]

    if isinstance(sent, pl.DataFrame):
        texts = {name: to_text(column_of(sent, name)) for name in unread(sent.columns, records.renames[0])}
    else:
        shapes = dict.fromkeys(
            (tuple(row), tuple(each.items())) for row, each in zip(sent, records.renames, strict=True)
        )
        names = dict.fromkeys(name for keys, pairs in shapes for name in unread(keys, dict(pairs)))
        texts = {name: pl.Series([_text(row.get(name)) for row in sent], dtype=pl.String) for name in names}
    return {name: tidy_cells(cells, MISSING) for name, cells in texts.items()}


def _text(value: object) -> str | None:
    """A column that the version does not read may have held anything."""
    return (
        orjson.dumps(value).decode() if isinstance(value, list | dict) else as_text(value, column="", row=0)
    )


def _joined(parts: Sequence[pl.DataFrame], name: str) -> pl.Series:
    present = {column_of(each, name).dtype for each in parts if name in each.columns}
    dtype = present.pop() if len(present) == 1 else pl.String()
    cells = (
        column_of(each, name) if name in each.columns else pl.Series(dtype=dtype).clear(each.height)
        for each in parts
    )
    return pl.concat([(each if each.dtype == dtype else to_text(each)).alias("") for each in cells])

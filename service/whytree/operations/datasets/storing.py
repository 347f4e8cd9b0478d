"""Storing tables, reading them back and deleting them."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from sqlalchemy import insert, or_, select
from sqlalchemy.orm import Session

from whytree.engine.model.columns import Label
from whytree.operations.core.context import Service
from whytree.operations.core.idempotency import Idempotency, once
from whytree.operations.core.names import did_you_mean
from whytree.operations.datasets.traces import erase_traces
from whytree.problems import Conflict, Invalid, NotFound, Notice, listing, notice, suggestion
from whytree.store.datasets import Dataset, DatasetChunk
from whytree.store.jobs import active_jobs_using
from whytree.store.models import Model
from whytree.store.paging import Page, page_of, read_cursor, write_cursor
from whytree.store.runs import runs_using
from whytree.store.versions import Version
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.chunks import Chunk, from_chunk, originals_from_chunk
from whytree.tables.notation import Notation
from whytree.tables.originals import keys_of_originals
from whytree.tables.table import Profile, Table, blanked_cells
from whytree.tables.writing import frame_to_rows, frames_to_csv
from whytree.workload import NS, US, admit, expect

_OF_CELL, _OF_BYTE = 0.5 * US, 10 * NS
_CELLS_PER_BLOCK = 500_000


def add_dataset(
    service: Service, table: Table, name: str | None = None, idempotency: Idempotency | None = None
) -> tuple[Dataset, bool]:
    """The dataset, and whether it is new."""

    def store() -> tuple[str, bool]:
        found = _already_stored(session, table, name)
        return (found or _insert(session, table, name)).id, found is None

    with service.database.write() as session:
        dataset_id, is_new = once(session, idempotency, store)
        stored = find_dataset(session, dataset_id)
    if is_new:
        return stored, True
    # These are for this answer only: the stored dataset does not change.
    stored.warnings = [*stored.warnings, *_new_warnings(table, stored)]
    if not is_stored_as(table, stored):
        message = (
            f"Dataset '{name}' already held these values, and keeps its own `read_as`. "
            "This file has other missing markers, conventions, stated types or spellings. To keep those, "
            "send it under another name."
        )
        stored.warnings.append(notice("read_differently", message))
    return stored, False


def is_stored_as(table: Table, dataset: Dataset) -> bool:
    """Whether both have the same values, and were read alike in all that training and scoring use."""
    ours, theirs = table.read_as, dataset.read_as
    return (
        table.sha256 == dataset.sha256
        and Notation.of(ours).agree_with(Notation.of(theirs))
        and (ours["types"], blanked_cells(ours)) == (theirs["types"], blanked_cells(theirs))
        and ours.get("originals_sha256") == theirs.get("originals_sha256")
    )


def store_table(session: Session, table: Table, name: str | None = None) -> Dataset:
    """As `add_dataset`, inside the caller's transaction. Read the table before opening that."""
    return _already_stored(session, table, name) or _insert(session, table, name)


def find_dataset(session: Session, ref: str) -> Dataset:
    dataset = _lookup(session, ref)
    if dataset is None:
        hint = did_you_mean(session, Dataset, ref) or "GET /datasets lists them."
        raise NotFound("dataset_not_found", f"There is no dataset '{ref}'. {hint}")
    return dataset


def find_column(dataset: Dataset, name: str, *, field: str) -> Profile:
    """The profile of the column that the request's `field` names."""
    profiles: dict[str, Profile] = {column["name"]: column for column in dataset.columns}
    if name not in profiles:
        detail = f"The dataset has no column '{name}'. {suggestion(name, profiles)}"
        raise Invalid("unknown_column", detail, field=field)
    return profiles[name]


def notation_of(dataset: Dataset) -> Notation:
    """What a version that is trained on the dataset remembers of its reading."""
    return Notation.of(_read_as(dataset))


def get_dataset(service: Service, ref: str) -> Dataset:
    with service.database.read() as session:
        return find_dataset(session, ref)


def list_datasets(service: Service, *, limit: int, cursor: str | None) -> Page[Dataset]:
    """Newest first."""
    with service.database.read() as session:
        return page_of(session, select(Dataset), Dataset.id, limit=limit, cursor=cursor, descending=True)


def delete_dataset(service: Service, ref: str) -> None:
    with service.database.erasing() as session:
        dataset = find_dataset(session, ref)
        resting = session.execute(
            select(Model.name, Version.number)
            .join_from(Version, Model)
            .where(or_(Version.dataset_id == dataset.id, Version.validation_id == dataset.id))
            .order_by(Version.id)
        )
        users = [f"{model} version {number}" for model, number in resting]
        users += [f"job {job_id}" for job_id in active_jobs_using(session, dataset.id)]
        users += [f"recorded run {run_id}" for run_id in runs_using(session, dataset.id)]
        if users:
            detail = (
                f"Dataset '{dataset.name or dataset.id}' is used by {listing(users, most=20)}. "
                "Delete such versions, cancel such jobs and erase such runs first."
            )
            raise Conflict("dataset_in_use", detail)
        erase_traces(session, dataset.id)
        session.delete(dataset)


def load_frame(session: Session, dataset: Dataset, names: Sequence[str] | None = None) -> pl.DataFrame:
    return pl.concat(iter_frames(session, dataset, names), rechunk=False)


def iter_frames(
    session: Session, dataset: Dataset, names: Sequence[str] | None = None, *, rows: range | None = None
) -> Iterator[pl.DataFrame]:
    """The rows in order, a chunk at a time.

    Names that the dataset lacks are passed over, for `bind_frame` to report. If that leaves no column, the
    first one comes instead, because a frame without columns would lose the number of rows.
    """
    positions = _positions(dataset, names)
    rows = range(dataset.n_rows) if rows is None else rows
    for first_row, content in _contents(session, dataset, rows):
        yield from_chunk(content, positions)[max(rows.start - first_row, 0) : rows.stop - first_row]


def iter_rows(
    session: Session, dataset: Dataset, names: Sequence[str] | None = None, *, rows: range | None = None
) -> Iterator[StoredRows]:
    """As `iter_frames`, with the cells as they were sent."""
    rows = range(dataset.n_rows) if rows is None else rows
    for first_row, content in _contents(session, dataset, rows):
        start = max(rows.start - first_row, 0)
        stored = _stored_rows(dataset, _positions(dataset, names), first_row, content)
        yield stored.slice(start, rows.stop - first_row - start)


def load_originals(session: Session, dataset: Dataset) -> pl.DataFrame:
    """What `to_chunks` needs to keep the cells as they were sent. It is empty if typing changed none."""
    keys = _keys_of_originals(_positions(dataset))
    chunks = _contents(session, dataset, range(dataset.n_rows))
    return pl.concat((originals_from_chunk(content, keys) for _, content in chunks), rechunk=False)


def rows_in(dataset: Dataset, first_row: int, content: bytes) -> StoredRows:
    """Those of one of `stream_chunks`' chunks. It asks nothing of the database."""
    return _stored_rows(dataset, _positions(dataset), first_row, content)


def stream_rows(service: Service, dataset: Dataset) -> Iterator[StoredRows]:
    """As `iter_rows`, for a slow consumer: no transaction is open between chunks."""
    for first_row, _, content in stream_chunks(service, dataset):
        yield rows_in(dataset, first_row, content)


def page_of_rows(
    service: Service, ref: str, *, limit: int, cursor: str | None
) -> tuple[Iterator[list[dict[str, Label | None]]], str | None]:
    """The rows in blocks, and the next page's cursor."""
    start, most = 0 if cursor is None else read_cursor(cursor, int), service.settings.max_work_seconds
    with service.database.read() as session:
        dataset = find_dataset(session, ref)
        rows = range(dataset.n_rows)[start : start + limit]
        of_row = sum(_OF_CELL + len(column["name"]) * _OF_BYTE for column in dataset.columns)
        cure = f"Set 'limit' to at most {max(int(most / of_row), 1):,}, ask for format=csv"
        admit(len(rows) * of_row, most, f"Writing {len(rows):,} rows as JSON", cure)
        frames = list(iter_frames(session, dataset, rows=rows)) if rows else []
    expect(sum(frame.estimated_size() for frame in frames) * _OF_BYTE)  # long texts
    size = max(_CELLS_PER_BLOCK // len(dataset.columns), 1)
    blocks = (frame_to_rows(block) for frame in frames for block in frame.iter_slices(size))
    return blocks, write_cursor(start + limit) if start + limit < dataset.n_rows else None


def rows_as_csv(service: Service, dataset: Dataset) -> Iterator[bytes]:
    positions = _positions(dataset)
    return frames_to_csv(from_chunk(chunk.content, positions) for chunk in stream_chunks(service, dataset))


def n_cells(dataset: Dataset) -> int:
    return dataset.n_rows * len(dataset.columns)


def _positions(dataset: Dataset, names: Sequence[str] | None = None) -> dict[str, int]:
    stored = {column["name"]: position for position, column in enumerate(dataset.columns)}
    positions = stored if names is None else {name: stored[name] for name in names if name in stored}
    return positions or {dataset.columns[0]["name"]: 0}


def _contents(session: Session, dataset: Dataset, rows: range) -> Iterator[tuple[int, bytes]]:
    """The chunks that hold any of these rows, each with its first row."""
    own = DatasetChunk.dataset_id == dataset.id
    overlapping = select(DatasetChunk.position, DatasetChunk.first_row).where(
        own, DatasetChunk.first_row < rows.stop, DatasetChunk.first_row + DatasetChunk.n_rows > rows.start
    )
    for position, first_row in session.execute(overlapping.order_by(DatasetChunk.position)).all():
        content = select(DatasetChunk.content).where(own, DatasetChunk.position == position)
        yield first_row, session.execute(content).scalar_one()


def stream_chunks(service: Service, dataset: Dataset) -> Iterator[Chunk]:
    own = DatasetChunk.dataset_id == dataset.id

    def chunk_at(position: int) -> Chunk:
        chunk = select(DatasetChunk.first_row, DatasetChunk.n_rows, DatasetChunk.content)
        with service.database.read() as session:
            found = session.execute(chunk.where(own, DatasetChunk.position == position)).one_or_none()
        if found is None:
            detail = f"Dataset '{dataset.id}' was deleted while it was being read."
            raise NotFound("dataset_not_found", detail)
        return Chunk(*found)

    with service.database.read() as session:
        positions = session.scalars(select(DatasetChunk.position).where(own).order_by(DatasetChunk.position))
        return map(chunk_at, positions.all() or [0])


def _stored_rows(dataset: Dataset, positions: dict[str, int], first_row: int, content: bytes) -> StoredRows:
    originals = originals_from_chunk(content, _keys_of_originals(positions))
    return StoredRows(from_chunk(content, positions), originals, positions, _read_as(dataset), first_row)


def _read_as(dataset: Dataset) -> dict[str, Any]:
    """Datasets that the first release stored name their percentage columns only in their warnings."""
    percentages = [each["column"] for each in dataset.warnings if each["code"] == "percentages"]
    return {"percentages": percentages, **dataset.read_as}


def _keys_of_originals(positions: dict[str, int]) -> list[str]:
    return [key for position in positions.values() for key in keys_of_originals(position)]


def _lookup(session: Session, ref: str) -> Dataset | None:
    return session.scalar(select(Dataset).where(or_(Dataset.id == ref, Dataset.name == ref)))


def _new_warnings(table: Table, dataset: Dataset) -> list[Notice]:
    known = {each["message"] for each in dataset.warnings}
    return [each for each in table.warnings if each["message"] not in known]


def _already_stored(session: Session, table: Table, name: str | None) -> Dataset | None:
    if name is None:
        alike = select(Dataset).where(Dataset.name.is_(None), Dataset.sha256 == table.sha256)
        # Training repeats a dataset's warnings, so reuse only one that has all of this file's.
        warned = [each for each in session.scalars(alike) if not _new_warnings(table, each)]
        return next((each for each in warned if is_stored_as(table, each)), None)
    dataset = _lookup(session, name)
    if dataset is not None and dataset.sha256 != table.sha256:
        detail = f"Dataset '{name}' holds other content, and datasets never change. Choose another name."
        raise Conflict("dataset_exists", detail, field="name")
    return dataset


def dataset_of(table: Table, name: str | None = None) -> Dataset:
    """Its record, which is yet to be stored."""
    return Dataset(
        name=name,
        sha256=table.sha256,
        n_rows=table.frame.height,
        columns=table.columns,
        read_as=table.read_as,
        warnings=table.warnings,
    )


def _insert(session: Session, table: Table, name: str | None) -> Dataset:
    dataset = dataset_of(table, name)
    session.add(dataset)
    session.flush()
    for position, chunk in enumerate(table.chunks):
        session.execute(
            insert(DatasetChunk), {"dataset_id": dataset.id, "position": position, **chunk._asdict()}
        )
    return dataset

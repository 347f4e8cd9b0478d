"""Answering for a whole stored dataset, and serving those answers, a few rows at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import polars as pl
from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import Prepare
from whytree.operations.datasets.model_columns import check_typing, profiles_as
from whytree.operations.datasets.storing import find_column, find_dataset, iter_rows, n_cells, stream_rows
from whytree.operations.registry.catalog import Catalog, LoadedVersion
from whytree.operations.registry.lookup import find_model
from whytree.operations.serving.answer_table import beside_inputs
from whytree.operations.serving.answering import (
    Options,
    check_options,
    check_rows,
    faults_of,
)
from whytree.operations.serving.run_recording import RunRecorder
from whytree.operations.serving.score_tasks import Scoring, scored_pieces
from whytree.operations.serving.scored_rows import batches_of, bind_stored
from whytree.problems import Conflict, Invalid, NotFound
from whytree.scratch import Spool
from whytree.store.datasets import Dataset
from whytree.store.runs import Score, ScoreChunk
from whytree.store.versions import Version
from whytree.tables.binding.faults import MOST_NAMED, together
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.chunks import frames_to_parquet, from_chunk
from whytree.tables.writing import frames_to_csv
from whytree.workload import US, expect

_FIRST_ROWS = range(1000)


def prepare(service: Service, *, model: str, version: str | None, dataset: str, **asked: Any) -> Prepare:
    """The version is settled here, so an alias that moves while the job waits changes nothing."""
    loaded, options = service.part(Catalog).get(model, version), Options.of(asked)

    def add(session: Session) -> tuple[Payload, list[str]]:
        loaded.check_fingerprint(asked.get("fingerprint"))
        stored = find_dataset(session, dataset)
        check_options(loaded, options)
        check_typing(stored, needed := loaded.inputs_as(options.rename).needed)
        if len(profiles_as(stored, [column.name for column in needed])) < len(needed):
            # If one of the first rows needs the absent column, the request is refused and no job starts.
            first = bind_stored(loaded, next(iter_rows(session, stored, rows=_FIRST_ROWS)), options)
            check_rows(
                loaded,
                first._replace(bound=replace(first.bound, faults={})),
                options._replace(on_error="fail"),
            )
        if (reference := asked.get("reference")) is not None:
            find_column(stored, reference, field="reference")
        payload = {"model": model, "version_id": loaded.id, "dataset": stored.id, "reference": reference}
        return payload | options.given(), [stored.id]

    return add


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    with service.database.read() as session:
        _check_version(session, payload)
        version = LoadedVersion.load(session, payload["version_id"])
        dataset = find_dataset(session, payload["dataset"])
        is_recorded = find_model(session, version.model_name).record_decisions
    options, reference, waiting, n_errors = Options.of(payload), payload.get("reference"), Spool(), 0
    recorder = RunRecorder(version, dataset, reference) if is_recorded else None
    run_id = recorder.id if recorder else None
    for piece in scored_pieces(service, Scoring(version, dataset, options, run_id, reference)):
        if piece.is_refused:
            raise _refusal(service, version, dataset, options, piece.rows.start)
        columns, n_errors = piece.columns, n_errors + piece.n_errors
        for content in piece.chunks:
            waiting.add(content)
        for block in piece.records:
            assert recorder is not None
            recorder.add(block)
        progress(piece.rows.stop / dataset.n_rows)

    def commit(session: Session) -> dict[str, Any]:
        find_dataset(session, dataset.id)  # the dataset of a cancelled job may have been deleted
        if recorder:
            _check_version(session, payload)
            recorder.commit(session)
        score = Score(dataset_id=dataset.id, run_id=run_id, columns=columns, n_chunks=len(waiting))
        session.add(score)
        session.flush()
        for position, content in enumerate(waiting.drain()):
            session.execute(
                insert(ScoreChunk), {"score_id": score.id, "position": position, "content": content}
            )
        return {
            "rows": dataset.n_rows,
            "url": f"/scores/{score.id}",
            "model": version.model_name,
            "version": version.number,
            "fingerprint": version.fingerprint,
            **({"errors": n_errors} if options.on_error == "row" else {}),
            **({"run": run_id} if recorder else {}),
        }

    return commit


def _refusal(
    service: Service, version: LoadedVersion, dataset: Dataset, options: Options, first_row: int
) -> Invalid:
    """It names the faults of later rows too. Those before `first_row` have none."""
    chunks = (
        each for each in stream_rows(service, dataset) if each.first_row + each.frame.height > first_row
    )
    remaining = (rows for chunk in chunks for rows in batches_of(version, dataset, chunk, options))
    found = (faults_of(version, rows, options).by_row.values() for rows in remaining)
    return together(islice(chain.from_iterable(chain.from_iterable(found)), MOST_NAMED))


def get_score(service: Service, score_id: str) -> Score:
    with service.database.read() as session:
        return _find_score(session, score_id)


def delete_score(service: Service, score_id: str) -> None:
    with service.database.erasing() as session:
        session.delete(_find_score(session, score_id))


def as_csv(service: Service, score: Score) -> Iterator[bytes]:
    return frames_to_csv(_tables(service, score))


def as_parquet(service: Service, score: Score) -> IO[bytes]:
    """A temporary file, for the caller to close."""
    with service.database.read() as session:
        sizes = select(func.sum(func.length(ScoreChunk.content))).where(ScoreChunk.score_id == score.id)
        n_inputs = 0 if score.has_inputs else n_cells(_dataset_of(session, score))
        # Rules' texts are packed very tightly.
        expect((session.scalar(sizes) or 0) * 0.3 * US + n_inputs * 0.2 * US)
    return frames_to_parquet(_tables(service, score))


def _tables(service: Service, score: Score) -> Iterator[pl.DataFrame]:
    """The rows as they were sent, with their answers."""
    positions = {name: position for position, name in enumerate(score.columns)}
    tables = map(partial(from_chunk, positions=positions), _contents(service, score))
    if score.has_inputs:
        return tables
    with service.database.read() as session:
        chunks = stream_rows(service, _dataset_of(session, score))
    left: StoredRows | None = None

    def with_inputs(table: pl.DataFrame) -> pl.DataFrame:
        nonlocal left  # a chunk of answers never spans two of the dataset's
        rows = next(chunks) if left is None or left.frame.is_empty() else left
        left = rows.slice(table.height, rows.frame.height)
        return beside_inputs(rows.slice(0, table.height).sent(), table)

    return map(with_inputs, tables)


def _dataset_of(session: Session, score: Score) -> Dataset:
    assert score.dataset_id is not None  # only scores with their own inputs outlast it
    return find_dataset(session, score.dataset_id)


def _check_version(session: Session, payload: Payload) -> None:
    if session.scalar(select(Version.id).where(Version.id == payload["version_id"])) is None:
        detail = f"The version of '{payload['model']}' was deleted while the job waited. Choose another."
        raise Conflict("version_deleted", detail)


def _find_score(session: Session, score_id: str) -> Score:
    if (score := session.get(Score, score_id)) is None:
        detail = f"There are no scores '{score_id}'. They go with their dataset; POST /score makes new ones."
        raise NotFound("scores_not_found", detail)
    return score


def _contents(service: Service, score: Score) -> Iterator[bytes]:
    own = select(ScoreChunk.content).where(ScoreChunk.score_id == score.id)

    def content_at(position: int) -> bytes:
        with service.database.read() as session:  # one each, since the client may be slow
            _find_score(session, score.id)
            return session.execute(own.where(ScoreChunk.position == position)).scalar_one()

    return map(content_at, range(score.n_chunks))

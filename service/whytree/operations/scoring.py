"""Answering for a whole stored dataset, and serving those answers, a few rows at a time."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, Any

import polars as pl
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from whytree.engine.model.columns import Column
from whytree.jobs.work import Commit, Payload, Progress
from whytree.operations.answer_table import answer_table
from whytree.operations.catalog import LoadedVersion
from whytree.operations.context import Service
from whytree.operations.datasets import find_column, find_dataset, stream_frames
from whytree.operations.jobs import Prepare
from whytree.operations.prediction import row_warnings
from whytree.operations.scored_frames import check_typing, profiles_as
from whytree.problems import Conflict, NotFound, Notice
from whytree.store.datasets import Dataset
from whytree.store.scores import Score, ScoreChunk
from whytree.store.versions import Version
from whytree.tables.chunks import chunks_to_parquet, from_chunk, to_chunks
from whytree.tables.conventions import Hints
from whytree.tables.frame_binding import bind_frame
from whytree.tables.writing import frames_to_csv

# Fewer than in a dataset's chunk, because every row gains a rule's text and a probability for each class.
_MOST_ROWS = 20_000
_MOST_PROBABILITIES = 2_000_000


def prepare(service: Service, *, model: str, version: str | None, dataset: str) -> Prepare:
    """The version is settled here, so an alias that moves while the job waits changes nothing."""
    loaded = service.catalog.get(model, version)

    def add(session: Session) -> tuple[Payload, list[str]]:
        stored = find_dataset(session, dataset)
        check_answerable(stored, loaded)
        return {"model": model, "version_id": loaded.id, "dataset": stored.id}, [stored.id]

    return add


def check_answerable(dataset: Dataset, version: LoadedVersion) -> list[Notice]:
    """Refuses a dataset that lacks a tested column, and returns the doubts about their values."""
    present = profiles_as(dataset, [feature.name for feature in version.model.features])
    for feature in _tested(version):
        if feature.name not in present:
            find_column(dataset, feature.name, field="dataset")
    return check_typing(dataset, _tested(version))


def rows_at_once(version: LoadedVersion) -> int:
    return min(_MOST_ROWS, _MOST_PROBABILITIES // (len(version.model.class_keys) + 1))


def run(service: Service, payload: Payload, progress: Progress) -> Commit:
    """The answers wait in a file with no name, which vanishes with the process however that ends."""
    waiting = TemporaryFile()  # noqa: SIM115 - the commit reads and closes it
    sizes: list[int] = []
    with service.database.read() as session:
        if session.scalar(select(Version.id).where(Version.id == payload["version_id"])) is None:
            detail = f"The version of '{payload['model']}' was deleted while the job waited. Choose another."
            raise Conflict("version_deleted", detail)
        version = LoadedVersion(session, payload["model"], payload["version_id"])
        dataset = find_dataset(session, payload["dataset"])
    for table in _answers(service, version, dataset, progress):
        columns = table.columns
        sizes.extend(waiting.write(chunk.content) for chunk in to_chunks(table))

    def commit(session: Session) -> dict[str, Any]:
        score = Score(columns=columns, n_chunks=len(sizes))
        session.add(score)
        session.flush()
        with waiting:
            waiting.seek(0)
            for position, size in enumerate(sizes):
                chunk = {"score_id": score.id, "position": position, "content": waiting.read(size)}
                session.execute(insert(ScoreChunk), chunk)
        return {"rows": dataset.n_rows, "url": f"/scores/{score.id}"}

    return commit


def get_score(service: Service, score_id: str) -> Score:
    with service.database.read() as session:
        return _find_score(session, score_id)


def delete_score(service: Service, score_id: str) -> None:
    with service.database.write() as session:
        session.delete(_find_score(session, score_id))


def as_csv(service: Service, score: Score) -> Iterator[bytes]:
    positions = {name: position for position, name in enumerate(score.columns)}
    return frames_to_csv(from_chunk(content, positions) for content in _contents(service, score))


def as_parquet(service: Service, score: Score) -> IO[bytes]:
    """A temporary file, for the caller to close."""
    return chunks_to_parquet(_contents(service, score), score.columns)


def _answers(
    service: Service, version: LoadedVersion, dataset: Dataset, progress: Progress
) -> Iterator[pl.DataFrame]:
    n_done, doubts = 0, check_typing(dataset, _tested(version))
    for stored in stream_frames(service, dataset):
        for frame in stored.iter_slices(rows_at_once(version)):
            bound = bind_frame(frame, version.model.features, Hints(version.habits), first_row=n_done)
            # `prepare` has seen to it that only untested columns are absent.
            warnings = row_warnings(version, bound, lambda _: (), allow_absent=True)
            if said := [*(() if n_done else doubts), *bound.doubts]:
                warnings[0] = [*said, *warnings.get(0, ())]
            yield answer_table(version, frame, bound, warnings)
            n_done += frame.height
            progress(n_done / dataset.n_rows)


def _tested(version: LoadedVersion) -> list[Column]:
    return [version.model.features[place] for place in sorted(version.used_features)]


def _find_score(session: Session, score_id: str) -> Score:
    if (score := session.get(Score, score_id)) is None:
        detail = f"There are no scores '{score_id}'. They may have been deleted; POST /score makes new ones."
        raise NotFound("scores_not_found", detail)
    return score


def _contents(service: Service, score: Score) -> Iterator[bytes]:
    own = select(ScoreChunk.content).where(ScoreChunk.score_id == score.id)
    for position in range(score.n_chunks):
        with service.database.read() as session:  # one each, since the client may be slow
            _find_score(session, score.id)
            content = session.execute(own.where(ScoreChunk.position == position)).scalar_one()
        yield content

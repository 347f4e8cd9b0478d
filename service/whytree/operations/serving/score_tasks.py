"""Scoring a dataset piece by piece. A piece asks nothing of the database, so any machine can do it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import NamedTuple

from whytree.engine.progress import Progress, no_progress
from whytree.engine.tasks import cluster
from whytree.engine.threads import streamed
from whytree.operations.core.context import Service
from whytree.operations.datasets.storing import rows_in, stream_chunks
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answer_table import answer_table
from whytree.operations.serving.answering import Options, answer_checked, check_rows
from whytree.operations.serving.blocks import block_starts, cut
from whytree.operations.serving.effort import Shape, seconds_of
from whytree.operations.serving.run_recording import RunBlock, run_block
from whytree.operations.serving.scored_rows import batches_of
from whytree.problems import Invalid
from whytree.store.datasets import Dataset
from whytree.store.decisions import id_of_row
from whytree.tables.chunks import to_chunks

_BLOCK_SECONDS = 2
# A piece's answers are in memory together, packed.
_PIECE_SECONDS, _MOST_PIECE_CELLS = 5, 10_000_000


class Scoring(NamedTuple):
    """`run_id` is there if the run is recorded."""

    version: LoadedVersion
    dataset: Dataset
    options: Options
    run_id: str | None
    reference: str | None


class Piece(NamedTuple):
    """Some of the rows of the chunk that begins at `first_row`."""

    first_row: int
    content: bytes
    rows: range


@dataclass
class ScoredPiece:
    """If it `is_refused`, some row has a fault, and the rest means nothing."""

    rows: range
    is_refused: bool = False
    columns: list[str] = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    records: list[RunBlock] = field(default_factory=list)
    n_errors: int = 0


def scored_pieces(service: Service, scoring: Scoring) -> Iterator[ScoredPiece]:
    pieces = _pieces(service, scoring)
    if (others := cluster.get()) is not None:
        return others.map(_score, scoring, pieces)
    return streamed(partial(_score, scoring, _progress=no_progress), pieces)


def _pieces(service: Service, scoring: Scoring) -> Iterator[Piece]:
    version = scoring.version
    size = _MOST_PIECE_CELLS // (len(version.model.class_keys) + 1)
    if not isinstance(explain := scoring.options.explain, bool):
        size = min(size, int(_PIECE_SECONDS / (version.answerer.seconds_a_row(explain) or 1e-9)) + 1)
    for first_row, n_rows, content in stream_chunks(service, scoring.dataset):
        stop = first_row + n_rows
        for start in range(first_row, stop, size):
            yield Piece(first_row, content, range(start, min(start + size, stop)))


def _score(scoring: Scoring, piece: Piece, _progress: Progress) -> ScoredPiece:
    version, dataset, options, run_id, reference = scoring
    chunk = rows_in(dataset, piece.first_row, piece.content)
    scored, own = ScoredPiece(piece.rows), chunk.slice(piece.rows.start - piece.first_row, len(piece.rows))
    for unchecked in batches_of(version, dataset, own, options):
        try:
            batch = check_rows(version, unchecked, options)
        except Invalid:
            return ScoredPiece(piece.rows, is_refused=True)
        starts = [0]
        if not isinstance(options.explain, bool):  # fewer rows at a time, where their explanations are long
            starts = block_starts(
                seconds_of(version, batch, options, Shape(n_columns=0), inf), _BLOCK_SECONDS
            )
        for rows in cut(batch, starts):
            answers, ids = answer_checked(version, rows, options, is_stale=False), None
            if run_id is not None:
                sent = own.slice(rows.first_row - own.first_row, len(rows.sent))
                references = None if reference is None else sent.sent_in(reference)
                scored.records.append(run_block(version, rows, answers, options, references))
                ids = [id_of_row(run_id, row) for row in rows.span]
            table = answer_table(version, answers, ids, has_errors=options.on_error == "row")
            scored.columns, scored.n_errors = table.columns, scored.n_errors + len(answers.errors)
            scored.chunks += (each.content for each in to_chunks(table))
    return scored

"""Recording a scoring run. The dataset has the rows, so the record holds only what was answered."""

import io
from typing import NamedTuple

import polars as pl
from sqlalchemy import insert
from sqlalchemy.orm import Session

from whytree.engine.explain.answers import Answers
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answer_table import (
    Columns,
    action_columns,
    blanked,
    json_column,
    prediction_columns,
    rule_columns,
)
from whytree.operations.serving.answering import BoundRows, Options
from whytree.operations.serving.recording import json_text, stamp
from whytree.operations.serving.reference_index import Entries, ReferenceIndex, entries_for
from whytree.scratch import Spool
from whytree.store.base import new_id
from whytree.store.datasets import Dataset
from whytree.store.runs import Run, RunChunk
from whytree.tables.parsing import tidy_cells, to_text


class RunBlock(NamedTuple):
    """The record of some rows, ready to store."""

    rows: range
    entries: Entries
    answers: bytes
    details: bytes


def run_block(
    version: LoadedVersion,
    rows: BoundRows[pl.DataFrame],
    answers: Answers,
    options: Options,
    sent_references: pl.Series | None,
) -> RunBlock:
    n_rows, findable = rows.sent.height, []
    references = pl.repeat(None, n_rows, dtype=pl.String, eager=True)
    if sent_references is not None:
        references = tidy_cells(to_text(sent_references))
        findable = [None if row in answers.errors else each for row, each in enumerate(references.to_list())]
    details = {
        "reference": references,
        "warnings": json_column(map(answers.warnings().get, range(n_rows))),
        "options": pl.repeat(json_text(options.given()), n_rows, eager=True),
    }
    answered = blanked(prediction_columns(version.model, answers) | action_columns(answers), answers)
    entries = entries_for(findable, rows.first_row)
    return RunBlock(rows.span, entries, _parquet(answered), _parquet(rule_columns(answers) | details))


class RunRecorder:
    def __init__(self, version: LoadedVersion, dataset: Dataset, reference_column: str | None) -> None:
        self.id, self._version, self._dataset = new_id(), version, dataset
        self._reference_column = reference_column
        self._index, self._answers, self._details = ReferenceIndex(), Spool(), Spool()
        self._spans: list[range] = []

    def add(self, block: RunBlock) -> None:
        """Takes the dataset's next rows."""
        self._index.add(block.entries)
        self._answers.add(block.answers)
        self._details.add(block.details)
        self._spans.append(block.rows)

    def commit(self, session: Session) -> None:
        run = Run(
            id=self.id,
            dataset=self._dataset.id,
            dataset_id=self._dataset.id,
            reference_column=self._reference_column,
            n_rows=self._dataset.n_rows,
            n_chunks=len(self._spans),
            **stamp(self._version),
        )
        session.add(run)
        session.flush()
        contents = self._index.buckets(run.n_chunks), self._answers.drain(), self._details.drain()
        for position, (rows, bucket, answers, details) in enumerate(zip(self._spans, *contents, strict=True)):
            place = {"run_id": run.id, "position": position, "first_row": rows.start, "n_rows": len(rows)}
            session.execute(
                insert(RunChunk), place | {"bucket": bucket, "answers": answers, "details": details}
            )


def _parquet(columns: Columns) -> bytes:
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content, statistics=False)
    return content.getvalue()

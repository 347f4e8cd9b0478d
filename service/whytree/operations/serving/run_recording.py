"""Recording a scoring run. The dataset has the rows, so the record holds only what was answered."""

import io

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
from whytree.operations.serving.answering import Options
from whytree.operations.serving.recording import json_text, stamp
from whytree.operations.serving.reference_index import ReferenceIndex
from whytree.scratch import Spool
from whytree.store.base import new_id
from whytree.store.datasets import Dataset
from whytree.store.decisions import id_of_row
from whytree.store.runs import Run, RunChunk
from whytree.tables.parsing import column_of, tidy_cells, to_text


class RunRecorder:
    def __init__(
        self, version: LoadedVersion, dataset: Dataset, reference_column: str | None, options: Options
    ) -> None:
        self.id, self._options = new_id(), json_text(options.given())
        self._version, self._dataset, self._reference_column = version, dataset, reference_column
        self._index, self._answers, self._details = ReferenceIndex(), Spool(), Spool()
        self._spans: list[range] = []

    def add(self, sent: pl.DataFrame, answers: Answers) -> list[str]:
        """Takes the dataset's next rows, and returns their decision ids."""
        start = self._spans[-1].stop if self._spans else 0
        references = pl.repeat(None, sent.height, dtype=pl.String, eager=True)
        if self._reference_column is not None:
            references = tidy_cells(to_text(column_of(sent, self._reference_column)))
            self._index.add(
                [None if row in answers.errors else each for row, each in enumerate(references.to_list())],
                start,
            )
        details = {
            "reference": references,
            "warnings": json_column(map(answers.warnings().get, range(sent.height))),
            "options": pl.repeat(self._options, sent.height, eager=True),
        }
        self._answers.add(
            _parquet(
                blanked(prediction_columns(self._version.model, answers) | action_columns(answers), answers)
            )
        )
        self._details.add(_parquet(rule_columns(answers) | details))
        self._spans.append(range(start, start + sent.height))
        return [id_of_row(self.id, row) for row in self._spans[-1]]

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

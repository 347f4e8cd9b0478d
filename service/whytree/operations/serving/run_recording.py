"""Recording a scoring run. The dataset has the rows, so the record holds only what was answered."""

import io

import polars as pl
from sqlalchemy import insert
from sqlalchemy.orm import Session

from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answer_table import PROBABILITY
from whytree.operations.serving.recording import json_text
from whytree.operations.serving.reference_index import ReferenceIndex
from whytree.operations.serving.scored_rows import Batch
from whytree.operations.serving.spool import Spool
from whytree.store.base import new_id, utc_now
from whytree.store.datasets import Dataset
from whytree.store.decisions import id_of_row
from whytree.store.history import acting_key
from whytree.store.runs import Run, RunChunk
from whytree.tables.parsing import column_of, tidy_cells, to_text


class RunRecorder:
    def __init__(self, version: LoadedVersion, dataset: Dataset, reference_column: str | None) -> None:
        self.id = new_id()
        self._version, self._dataset, self._reference_column = version, dataset, reference_column
        self._index, self._answers, self._details = ReferenceIndex(), Spool(), Spool()
        self._spans: list[range] = []

    def add(self, batch: Batch, answers: pl.DataFrame) -> list[str]:
        """Returns the rows' decision ids. `answers` are the batch's `answer_columns`."""
        references = pl.repeat(None, answers.height, dtype=pl.String, eager=True)
        if self._reference_column is not None:
            references = tidy_cells(to_text(column_of(batch.sent, self._reference_column)))
            self._index.add(references.to_list(), batch.rows.start)
        warnings: list[str | None] = [None] * answers.height
        for row, notices in batch.warnings.items():
            warnings[row] = json_text(notices)
        details = answers.to_dict()
        kept = [name for name in details if name == "prediction" or name.startswith(PROBABILITY)]
        self._answers.add(_parquet({name: details.pop(name) for name in kept}))
        self._details.add(
            _parquet(details | {"reference": references, "warnings": pl.Series(warnings, dtype=pl.String)})
        )
        self._spans.append(batch.rows)
        return [id_of_row(self.id, row) for row in batch.rows]

    def commit(self, session: Session) -> None:
        version, dataset = self._version, self._dataset
        run = Run(
            id=self.id,
            model_name=version.model_name,
            version_number=version.number,
            fingerprint=version.fingerprint,
            dataset=dataset.id,
            version_id=version.id,
            dataset_id=dataset.id,
            reference_column=self._reference_column,
            n_rows=dataset.n_rows,
            n_chunks=len(self._spans),
            caller=acting_key.get(),
            created_at=utc_now(),
        )
        session.add(run)
        session.flush()
        contents = self._index.buckets(run.n_chunks), self._answers.drain(), self._details.drain()
        for position, (rows, bucket, answers, details) in enumerate(zip(self._spans, *contents, strict=True)):
            place = {"run_id": run.id, "position": position, "first_row": rows.start, "n_rows": len(rows)}
            session.execute(
                insert(RunChunk), place | {"bucket": bucket, "answers": answers, "details": details}
            )


def _parquet(columns: dict[str, pl.Series]) -> bytes:
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content, statistics=False)
    return content.getvalue()

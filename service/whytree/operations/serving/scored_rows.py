"""A stored dataset's rows on their way to a version, a batch at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from sqlalchemy.orm import Session

from whytree.engine.model.columns import Column
from whytree.operations.core.context import Service
from whytree.operations.datasets.model_columns import check_typing
from whytree.operations.datasets.storing import iter_rows, stream_rows
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.prediction import MOST_CHARACTERS_QUOTED, row_warnings
from whytree.problems import Notice, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.frames import bind_frame
from whytree.tables.binding.rows import Bound
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.conventions import ParseContext
from whytree.tables.names import match_names
from whytree.tables.originals import keys_of_originals
from whytree.tables.spelling import tidy

_UNREADABLE = "unreadable_cells"


class Batch(NamedTuple):
    """`rows` are places in the dataset; `warnings` go by the place in the batch."""

    rows: range
    sent: pl.DataFrame
    bound: Bound
    warnings: dict[int, list[Notice]]


def batches(service: Service, version: LoadedVersion, dataset: Dataset, size: int) -> Iterator[Batch]:
    read_warnings = check_typing(dataset, tested(version))
    for chunk in stream_rows(service, dataset):
        for stored in chunk.slices(size):
            bound, start = _bind(version, stored), stored.first_row
            # The job's start has seen to it that only untested columns are absent.
            warnings = row_warnings(version, bound, lambda _: (), allow_absent=True)
            for row, warning in _unreadable(version, stored):
                warnings[row].append(warning)
            of_table = [] if start else [each for each in read_warnings if not _is_told_by_row(each, stored)]
            if said := [*of_table, *bound.read_warnings]:
                warnings[0] = [*said, *warnings.get(0, ())]
            yield Batch(range(start, start + stored.frame.height), stored.sent(), bound, warnings)


def read_again(
    session: Session, version: LoadedVersion, dataset: Dataset, rows: range
) -> tuple[pl.DataFrame, Bound]:
    """The `sent` and the `bound` of the batch that had these rows."""
    (stored,) = iter_rows(session, dataset, rows=rows)
    return stored.sent(), _bind(version, stored)


def tested(version: LoadedVersion) -> list[Column]:
    return [version.model.features[place] for place in sorted(version.used_features)]


def _bind(version: LoadedVersion, stored: StoredRows) -> Bound:
    frame = stored.read_by(tested(version), version.notation)
    return bind_frame(
        frame, version.model.features, ParseContext(version.notation), first_row=stored.first_row
    )


def _unreadable(version: LoadedVersion, stored: StoredRows) -> Iterator[tuple[int, Notice]]:
    """A warning for each cell that /predict would refuse, and that the upload took as missing."""
    features, blanked = version.model.features, stored.unreadable()
    stored_as = match_names((feature.name for feature in features), stored.frame.columns)
    for name in (feature.name for feature in features if feature.is_ordered and feature.name in stored_as):
        markers = version.notation.of_column(name).missing
        for row, text in blanked.get(stored_as[name], {}).items():
            if tidy(text) not in markers:
                message = (
                    f"'{text[:MOST_CHARACTERS_QUOTED]}' in '{name}' cannot be read; it counts as missing."
                )
                yield row, notice(_UNREADABLE, message, name)


def _is_told_by_row(read_warning: Notice, stored: StoredRows) -> bool:
    """A dataset of the first release does not know which of its cells were unreadable."""
    _, flags = keys_of_originals(stored.positions[read_warning["column"]])
    return read_warning["code"] == _UNREADABLE and flags in stored.originals

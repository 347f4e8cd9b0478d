"""A stored dataset's rows on their way to a version, a batch at a time."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from whytree.operations.core.context import Service
from whytree.operations.datasets.model_columns import check_typing
from whytree.operations.datasets.storing import stream_rows
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answering import MOST_CHARACTERS_QUOTED, BoundRows
from whytree.problems import Notice, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.frames import bind_frame
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.conventions import ParseContext
from whytree.tables.names import match_names
from whytree.tables.originals import keys_of_originals
from whytree.tables.spelling import tidy

_UNREADABLE = "unreadable_cells"


def batches(
    service: Service, version: LoadedVersion, dataset: Dataset, size: int
) -> Iterator[BoundRows[pl.DataFrame]]:
    of_dataset = check_typing(dataset, version.tested)
    for chunk in stream_rows(service, dataset):
        for stored in chunk.slices(size):
            rows = bind_stored(version, stored)
            said = (
                [] if stored.first_row else [each for each in of_dataset if not _is_told_by_row(each, stored)]
            )
            yield rows._replace(
                bound=replace(rows.bound, cell_warnings=list(_unreadable(version, stored))),
                warnings=[(0, each) for each in [*said, *rows.bound.read_warnings]],
            )


def bind_stored(version: LoadedVersion, stored: StoredRows) -> BoundRows[pl.DataFrame]:
    frame = stored.read_by(version.tested, version.notation)
    bound = bind_frame(
        frame, version.model.features, ParseContext(version.notation), first_row=stored.first_row
    )
    return BoundRows(bound, stored.sent(), first_row=stored.first_row)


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
    return read_warning["code"] == _UNREADABLE and flags in stored.kept

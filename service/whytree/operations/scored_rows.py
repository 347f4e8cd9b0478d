"""A stored dataset's rows on their way to a version, a batch at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from sqlalchemy.orm import Session

from whytree.engine.model.columns import Column
from whytree.operations.catalog import LoadedVersion
from whytree.operations.context import Service
from whytree.operations.datasets import iter_frames, stream_frames
from whytree.operations.prediction import row_warnings
from whytree.operations.scored_frames import check_typing
from whytree.problems import Notice
from whytree.store.datasets import Dataset
from whytree.tables.binding import Bound
from whytree.tables.conventions import Hints
from whytree.tables.frame_binding import bind_frame


class Batch(NamedTuple):
    """`rows` are places in the dataset; `warnings` go by the place in the batch."""

    rows: range
    sent: pl.DataFrame
    bound: Bound
    warnings: dict[int, list[Notice]]


def batches(service: Service, version: LoadedVersion, dataset: Dataset, size: int) -> Iterator[Batch]:
    n_done, doubts = 0, check_typing(dataset, tested(version))
    for stored in stream_frames(service, dataset):
        for frame in stored.iter_slices(size):
            bound = _bind(version, frame, n_done)
            # The job's start has seen to it that only untested columns are absent.
            warnings = row_warnings(version, bound, lambda _: (), allow_absent=True)
            if said := [*(() if n_done else doubts), *bound.doubts]:
                warnings[0] = [*said, *warnings.get(0, ())]
            yield Batch(range(n_done, n_done + frame.height), frame, bound, warnings)
            n_done += frame.height


def read_again(
    session: Session, version: LoadedVersion, dataset: Dataset, rows: range
) -> tuple[pl.DataFrame, Bound]:
    """The `sent` and the `bound` of the batch that had these rows."""
    (frame,) = iter_frames(session, dataset, rows=rows)
    return frame, _bind(version, frame, rows.start)


def tested(version: LoadedVersion) -> list[Column]:
    return [version.model.features[place] for place in sorted(version.used_features)]


def _bind(version: LoadedVersion, frame: pl.DataFrame, first_row: int) -> Bound:
    return bind_frame(frame, version.model.features, Hints(version.habits), first_row=first_row)

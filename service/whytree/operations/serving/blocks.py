"""Many rows, answered a block at a time, so that only one block's explanations are ever in memory."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl

from whytree.engine.explain.answers import Answers
from whytree.engine.model.arrays import Floats
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answering import (
    BoundRows,
    Options,
    answer_checked,
    check_options,
    check_rows,
)
from whytree.operations.serving.effort import Shape, admit_rows, seconds_of, seconds_to_bind
from whytree.tables.binding.rows import Bound
from whytree.workload import MS, expect, expect_here

Item = TypeVar("Item")

BLOCK_SECONDS = 0.25
_N_ROWS_SAMPLED = 100
_OF_COLUMN = 0.5 * MS  # each of a table's costs some calls in every block, so a wide one has longer blocks


class Blocks:
    """Rows that have been admitted and checked, so no refusal can come once their answers have begun.

    Going through it gives each block's rows and answers. `bind` is given `sent`, or its first rows.
    """

    def __init__(
        self,
        version: LoadedVersion,
        sent: list[dict[str, Any]] | pl.DataFrame,
        bind: Callable[[Any], BoundRows[Any]],
        options: Options,
        shape: Shape,
        *,
        most_seconds: int,
        is_stale: bool,
    ) -> None:
        self.version, self.options, self._is_stale = version, options, is_stale
        check_options(version, options)
        starts, n_rows = [0], len(sent)
        if n_rows == 1:  # which is always taken
            if not isinstance(options.explain, bool):
                expect_here(version.answerer.seconds_a_row(options.explain))
            self.rows = bind(sent)
        else:
            of_binding = seconds_to_bind(version, sent, shape)
            # Where binding alone is too much, a few rows show how many would fit.
            can_fit = n_rows * of_binding <= most_seconds
            expect(can_fit * n_rows * of_binding)
            self.rows = bind(sent if can_fit else sent[:_N_ROWS_SAMPLED])
            seconds = seconds_of(version, self.rows, options, shape, most_seconds)
            seconds = seconds if can_fit else np.resize(seconds, n_rows)
            admit_rows(version, seconds + of_binding, options, shape, most_seconds)
            n_columns = 0 if shape.n_columns is None else shape.n_columns + len(version.model.class_keys)
            starts = block_starts(seconds, BLOCK_SECONDS + n_columns * _OF_COLUMN)
        self.rows = check_rows(version, self.rows, options)
        self.spans = [range(*ends) for ends in pairwise([*starts, n_rows])]

    def __iter__(self) -> Iterator[tuple[BoundRows[Any], Answers]]:
        for rows in cut(self.rows, [span.start for span in self.spans]):
            yield rows, answer_checked(self.version, rows, self.options, is_stale=self._is_stale)


def block_starts(seconds: Floats, most: float) -> list[int]:
    """For blocks of about `most` seconds, from each row's."""
    if seconds.sum() < most:
        return [0]
    return [0, *(np.flatnonzero(np.diff((np.cumsum(seconds) - seconds) // most)) + 1).tolist()]


def cut(rows: BoundRows[Any], starts: Sequence[int]) -> Iterator[BoundRows[Any]]:
    """In each block, rows are counted from 0."""
    if len(starts) == 1:
        yield rows
        return

    def dealt(by_row: Iterable[tuple[int, Item]]) -> list[list[tuple[int, Item]]]:
        blocks: list[list[tuple[int, Item]]] = [[] for _ in starts]
        for row, item in by_row:
            block = bisect_right(starts, row) - 1
            blocks[block].append((row - starts[block], item))
        return blocks

    bound = rows.bound
    unseen = dealt((row, (feature, value)) for (row, feature), value in bound.unseen.items())
    absent, cell_warnings = dealt(bound.absent.items()), dealt(bound.cell_warnings)
    warnings, empty = dealt(rows.warnings), dealt((row, None) for row in rows.empty_rows)
    faults = dealt(bound.faults.items())
    for block, (start, stop) in enumerate(pairwise([*starts, len(rows.sent)])):
        own = Bound(
            np.ascontiguousarray(bound.values[:, start:stop]),
            {(row, feature): value for row, (feature, value) in unseen[block]},
            dict(absent[block]),
            bound.absent_columns,
            cell_warnings[block],
            faults=dict(faults[block]),
        )
        yield BoundRows(
            own, rows.sent[start:stop], warnings[block], dict(empty[block]), rows.first_row + start
        )

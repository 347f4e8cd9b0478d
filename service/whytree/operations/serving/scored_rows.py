"""A stored dataset's rows on their way to a version, a batch at a time."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from whytree.operations.datasets.model_columns import check_typing
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.registry.inputs import Inputs
from whytree.operations.serving.answering import MOST_CHARACTERS_QUOTED, BoundRows, Options
from whytree.problems import Notice, notice
from whytree.store.datasets import Dataset
from whytree.tables.binding.frames import bind_frame
from whytree.tables.binding.stored_rows import StoredRows
from whytree.tables.conventions import ParseContext
from whytree.tables.names import match_names
from whytree.tables.originals import keys_of_originals
from whytree.tables.spelling import tidy, unreadable

_UNREADABLE = "unreadable_cells"
# Fewer than in a dataset's chunk, because every row gains a rule's text and a probability for each class.
_MOST_ROWS = 20_000
_MOST_PROBABILITIES = 2_000_000


def rows_at_once(version: LoadedVersion) -> int:
    return min(_MOST_ROWS, _MOST_PROBABILITIES // (len(version.model.class_keys) + 1))


def batches_of(
    version: LoadedVersion, dataset: Dataset, chunk: StoredRows, options: Options
) -> Iterator[BoundRows[pl.DataFrame]]:
    """What is said of the whole dataset goes on its first row."""
    of_dataset = [] if chunk.first_row else check_typing(dataset, version.inputs_as(options.rename).needed)
    for stored in chunk.slices(rows_at_once(version)):
        rows = bind_stored(version, stored, options)
        said = [] if stored.first_row else [each for each in of_dataset if not _is_told_by_row(each, stored)]
        yield rows._replace(warnings=[(0, each) for each in [*said, *rows.bound.read_warnings]])


def bind_stored(version: LoadedVersion, stored: StoredRows, options: Options) -> BoundRows[pl.DataFrame]:
    """A cell that /predict would refuse, and that the upload took as missing, draws a warning.

    It is a fault where a policy tests it, or where the caller asks for bad rows to be set apart. The rows'
    `sent` is the typed frame: spelling out the cells as they came would take longer than answering.
    """
    inputs, faults = version.inputs_as(options.rename), options.faults()
    frame = stored.read_by(inputs.needed, inputs.notation, faults)
    bound = bind_frame(
        frame, inputs.columns, ParseContext(inputs.notation), first_row=stored.first_row, faults=faults
    )
    warnings, strict = [], set(version.policy.tested if version.policy else ())
    for row, place, text in _unreadable(inputs, stored):
        column = inputs.columns[place]
        if place not in strict and options.on_error != "row":
            message = (
                f"'{text[:MOST_CHARACTERS_QUOTED]}' in '{column.name}' cannot be read; it counts as missing."
            )
            warnings.append((row, notice(_UNREADABLE, message, column.name)))
        elif faults.wants(row):
            faults.add(row, unreadable(text, column.type, column=column.name, row=stored.first_row + row))
    return BoundRows(replace(bound, cell_warnings=warnings), stored.frame, first_row=stored.first_row)


def _unreadable(inputs: Inputs, stored: StoredRows) -> Iterator[tuple[int, int, str]]:
    """The row, the column and the text of each."""
    if not (blanked := stored.unreadable()):
        return
    stored_as = match_names((column.name for column in inputs.columns), stored.frame.columns)
    for place, column in enumerate(inputs.columns):
        if column.is_ordered and column.name in stored_as:
            markers = inputs.notation.of_column(column.name).missing
            for row, text in blanked.get(stored_as[column.name], {}).items():
                if tidy(text) not in markers:
                    yield row, place, text


def _is_told_by_row(read_warning: Notice, stored: StoredRows) -> bool:
    """A dataset of the first release does not know which of its cells were unreadable."""
    _, flags = keys_of_originals(stored.positions[read_warning["column"]])
    return read_warning["code"] == _UNREADABLE and flags in stored.kept

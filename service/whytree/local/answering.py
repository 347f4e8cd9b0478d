"""Typed columns on the one way to an answer."""

from collections.abc import Mapping

import polars as pl

from whytree.engine.explain.answers import Answers
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answering import BoundRows, Options, answer
from whytree.problems import Notice
from whytree.tables.binding.frames import bind_frame, with_question_marks
from whytree.tables.conventions import ParseContext
from whytree.tables.parsing import column_of
from whytree.tables.reading import cells_from_columns
from whytree.tables.table import ReadOptions


def answer_columns(
    version: LoadedVersion, columns: Mapping[str, pl.Series], options: Options, first_row: int = 0
) -> tuple[Answers, list[Notice]]:
    """Also returns the warnings about how whole columns were read. Errors count rows from `first_row`."""
    cells, inputs = cells_from_columns(columns, ReadOptions()), version.inputs_as(options.rename)
    frame = with_question_marks(cells.frame, inputs.columns, lambda name: column_of(cells.sent, name))
    context = ParseContext.of(cells, ReadOptions(), inputs.notation)
    bound = bind_frame(frame, inputs.columns, context, first_row=first_row, faults=options.faults())
    rows = BoundRows(bound, cells.sent, first_row=first_row)
    return answer(version, rows, options), list(bound.read_warnings)

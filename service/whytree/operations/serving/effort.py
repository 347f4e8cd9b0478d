"""How much work it is to answer some rows, found from the model and the rows before any is answered."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from whytree.engine.explain.paths import MOST_BRANCHES
from whytree.engine.model.arrays import Floats
from whytree.operations.registry.catalog import LoadedVersion
from whytree.operations.serving.answering import BoundRows, Options, absent_features
from whytree.problems import TooLarge
from whytree.workload import NS, US, expect, why_too_much

_OF_CELL, _OF_KEY, _OF_KEY_IN_TABLE, _OF_MATCHING_NAME = 0.15 * US, 0.5 * US, 2.3 * US, 2 * US
_OF_WARNING, _OF_RECORD, _OF_CHECKING_ABSENCE = 5 * US, 100 * US, 60 * US
_OF_FAULT = 30 * US
_SPARE = 0.9  # so that other rows like these fit too


class Shape(NamedTuple):
    """What becomes of the answers. A table has `n_columns` beside them; JSON has None."""

    n_columns: int | None = None
    is_recorded: bool = False


def seconds_to_bind(version: LoadedVersion, sent: list[dict[str, Any]] | pl.DataFrame, shape: Shape) -> float:
    """For each row, with the reading that has gone before."""
    n_rows, n_features = len(sent), len(version.inputs.columns)
    if not isinstance(sent, list):
        return (n_features + sent.width) * _OF_CELL
    n_keys = sum(map(len, sent)) / n_rows
    seconds = n_features * _OF_CELL + n_keys * _OF_KEY + (shape.n_columns or 0) * _OF_KEY_IN_TABLE
    if n_features > n_keys:
        n_matchings = len(set(map(tuple, sent)))
        seconds += (n_features - n_keys) * (_OF_KEY + _OF_MATCHING_NAME * n_matchings / n_rows)
    return seconds


def admit_rows(version: LoadedVersion, seconds: Floats, options: Options, shape: Shape, most: int) -> None:
    """`seconds` is each row's work. A worker reads each route once, so that counts only toward the limit."""
    effort, in_all = version.answerer.effort, seconds.copy()
    if options.explain is not False or shape.is_recorded:
        in_all[: effort.n_rules] += effort.of_new_route
    if in_all.sum() > most:
        raise _refusal(in_all, most)
    expect(seconds.sum())


def usual_seconds(version: LoadedVersion, options: Options, shape: Shape) -> float:
    """For a row that takes one path and draws no warning."""
    answerer, effort = version.answerer, version.answerer.effort
    seconds = effort.of_walk + effort.of_outcome
    if shape.n_columns is not None:
        seconds += shape.n_columns * 0.3 * US + (options.explain is not False) * (
            effort.of_rule + effort.of_walk
        )
    if n_times := _n_times_explained(options, shape):
        of_parts = answerer.seconds_a_row(options.explain)
        has_form = answerer.forms is not None and not of_parts
        seconds += (n_times + (not has_form)) * effort.of_path + (1 + shape.is_recorded) * of_parts
    of_record = _OF_RECORD + 2 * effort.of_outcome + len(version.model.features) * 0.3 * US
    return seconds + shape.is_recorded * of_record


def seconds_of(
    version: LoadedVersion, rows: BoundRows[Any], options: Options, shape: Shape, most: float
) -> Floats:
    """For each row. Past `most` in all, the figures of the later rows are guesses."""
    bound, effort, n_rows = rows.bound, version.answerer.effort, len(rows.sent)
    n_warnings = (
        len(bound.unseen)
        + len(bound.cell_warnings)
        + version.ranges.count_far(bound.values[: len(version.model.features)])
    )
    seconds = np.full(n_rows, usual_seconds(version, options, shape) + n_warnings * _OF_WARNING / n_rows)
    seconds[list(bound.faults)] += _OF_FAULT
    is_checked = np.zeros(n_rows, dtype=bool)
    for row, used in absent_features(version, rows, options):
        seconds[row] += _OF_CHECKING_ABSENCE + len(used) * _OF_WARNING
        is_checked[row] = True
    is_explained = options.explain is not False or shape.is_recorded
    of_leaf = seconds_a_leaf(version, is_explained=is_explained)
    if (n_leaves := effort.leaves_reached(bound.values, most / of_leaf)) is not None:
        of_branch = _n_times_explained(options, shape) * 2 * (effort.of_path + effort.of_outcome)
        listing = is_explained * 200 * US + np.minimum(n_leaves, MOST_BRANCHES) * of_branch
        seconds += (n_leaves > 1) * (20 * US + listing + n_leaves * (of_leaf + is_checked * US))
    return seconds


def seconds_a_leaf(version: LoadedVersion, *, is_explained: bool) -> float:
    """For each leaf that a split row reaches."""
    return ((150 if is_explained else 40) + 4 * len(version.model.class_keys)) * NS


def _n_times_explained(options: Options, shape: Shape) -> int:
    """A record is written, stored and read again. A table has whole explanations only if it names parts."""
    is_sent = (
        options.explain is not False if shape.n_columns is None else not isinstance(options.explain, bool)
    )
    return 3 if shape.is_recorded else int(is_sent)


def _refusal(seconds: Floats, most: int) -> TooLarge:
    n_fitting = max(int(np.searchsorted(np.cumsum(seconds), most * _SPARE)), 1)  # one row is always taken
    cure = (
        f"Send at most {n_fitting:,} rows like these in one call, ask for less with 'explain', "
        "store them and use POST /score"
    )
    return TooLarge(
        "too_much_to_explain", why_too_much(seconds.sum(), most, f"Answering {len(seconds):,} rows", cure)
    )

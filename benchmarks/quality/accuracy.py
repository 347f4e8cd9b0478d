"""Accuracy and size on a folder of real tables with fixed folds. docs/accuracy.md describes the folder."""

import csv
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import click
import numpy as np
import polars as pl

from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.columns import ColumnType
from whytree.engine.model.sample import Sample
from whytree.engine.train import LearnerConfig, train
from whytree.tables.binding.encoding import encode, encode_classes
from whytree.tables.binding.frames import bind_frame
from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions

METRICS = {"classification": "accuracy", "regression": "r2"}


class Result(NamedTuple):
    score: float
    size: float | None


Results = dict[str, dict[str, Result]]  # by learner, then table


@dataclass(frozen=True)
class Learner:
    algorithm: str
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join([self.algorithm, *(f"{name}={value}" for name, value in self.params.items())])


def data_folder() -> Path:
    if not (folder := os.environ.get("WHYTREE_TEST_DATA")):
        raise click.UsageError("Set WHYTREE_TEST_DATA to the folder of real tables.")
    return Path(folder)


def read_index(folder: str = "tables") -> dict[str, dict[str, Any]]:
    path = data_folder() / folder / "index.json"
    try:
        index: dict[str, dict[str, Any]] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise click.ClickException(f"Cannot read {path}: {error}") from None
    if not isinstance(index, dict) or not all(isinstance(entry, dict) for entry in index.values()):
        raise click.ClickException(f"{path} must have an object under each table's name.")
    for table, entry in index.items():
        if not entry.keys() >= {"file", "target"} or entry.get("task") not in METRICS:
            tasks = " or ".join(METRICS)
            raise click.ClickException(f"In {path}, '{table}' needs 'file', 'target' and 'task' ({tasks}).")
        if not (path.parent / entry["file"]).is_file():
            raise click.ClickException(f"There is no file '{entry['file']}' in {path.parent}.")
    return index


def folds_of(entry: dict[str, Any], folder: str = "tables") -> Iterator[tuple[Sample, Sample]]:
    """Training and test rows. As in the service, a category that only the test rows have is missing."""
    types: dict[str, ColumnType] = dict.fromkeys(entry.get("categorical", ()), "categorical")
    frame = read_table(data_folder() / folder / entry["file"], ReadOptions(types=types)).frame
    _check_frame(frame, entry)
    names = [name for name in frame.columns if name not in (entry["target"], "fold")]
    for fold in frame["fold"].unique().sort():
        rest, held = frame.filter(pl.col("fold") != fold), frame.filter(pl.col("fold") == fold)
        matrix, labels = encode(rest, names), encode(rest, [entry["target"]])
        target, targets = labels.columns[0], labels.values[0]
        if entry["task"] == "classification":
            target, targets = encode_classes(rest[entry["target"]])
        bound = bind_frame(held, [*matrix.columns, target]).values
        yield (
            Sample(matrix.columns, target, matrix.values, targets, np.ones(rest.height)),
            Sample(
                matrix.columns, target, bound[:-1], np.nan_to_num(bound[-1], nan=-1), np.ones(held.height)
            ),
        )


def _check_frame(frame: pl.DataFrame, entry: dict[str, Any]) -> None:
    file, target = entry["file"], entry["target"]
    for name in (target, "fold"):
        if name not in frame.columns or frame[name].has_nulls():
            raise click.ClickException(f"{file} needs a column '{name}' with a value in every row.")
    if frame["fold"].n_unique() < 2:
        raise click.ClickException(f"{file} needs at least two folds.")
    if entry["task"] == "regression":
        varies = all(part[target].n_unique() > 1 for part in frame.partition_by("fold"))
        if not (varies and frame[target].dtype.is_numeric()):
            raise click.ClickException(
                f"For R², '{target}' in {file} must be a number that varies in each fold."
            )


def measure(learners: list[Learner], task: str, tables: Collection[str] | None = None) -> Results:
    """The means over the folds, on all of the task's tables or on those named."""
    results: Results = defaultdict(dict)
    for table, entry in read_index().items():
        if entry["task"] == task and (tables is None or table in tables):
            folds = list(folds_of(entry))
            for learner in learners:
                params = ALGORITHMS[learner.algorithm].resolve(task, learner.params)
                scores, sizes = zip(
                    *(_result(LearnerConfig(learner.algorithm, params), task, *fold) for fold in folds),
                    strict=True,
                )
                results[learner.name][table] = Result(fmean(scores), None if None in sizes else fmean(sizes))
    return results


def _result(config: LearnerConfig, task: str, rest: Sample, held: Sample) -> Result:
    model = train(rest, config).model
    size = None if model.kind == "ensemble" else model.size()["rules"]
    return Result(evaluate(model, held)[METRICS[task]], size)


def references(tables: Collection[str]) -> Results:
    """Those other tools that have a result for every one of the tables."""
    results: Results = defaultdict(dict)
    if not (path := data_folder() / "reference.csv").exists():
        return {}
    with path.open(encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, restval="")
        try:
            for row in rows:
                if row["table"] in tables:
                    size = float(row["size"]) if row["size"] else None
                    results[row["learner"]][row["table"]] = Result(float(row["score"]), size)
        except (KeyError, ValueError):
            detail = f"Line {rows.line_num} of {path} does not read as table,learner,score,size."
            raise click.ClickException(detail) from None
    return {learner: by_table for learner, by_table in results.items() if len(by_table) == len(tables)}


def overall(by_table: dict[str, Result]) -> Result:
    sizes = [result.size for result in by_table.values() if result.size]
    return Result(
        fmean(result.score for result in by_table.values()), geometric_mean(sizes) if sizes else None
    )


def shown(result: Result) -> str:
    return f"{result.score:.4f}" + ("" if result.size is None else f" ({result.size:.1f})")

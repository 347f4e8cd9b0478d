"""Accuracy and size on a folder of real tables with fixed folds, beside the results of other tools.

WHYTREE_TEST_DATA names the folder. It holds `reference.csv` and `tables/`, with an `index.json` that gives
each table's file, target, task and categorical columns. Column `fold` is the test fold.
"""

import csv
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import click
import numpy as np
import polars as pl

from benchmarks.harness import Target, print_table
from whytree.engine.algorithms import ALGORITHMS
from whytree.engine.measure.metrics import evaluate
from whytree.engine.model.columns import ColumnType
from whytree.engine.model.sample import Sample
from whytree.engine.train import Recipe, train
from whytree.tables.encoding import encode, encode_classes
from whytree.tables.frame_binding import bind_frame
from whytree.tables.reading import read_table
from whytree.tables.table import ReadOptions

METRICS = {"classification": "accuracy", "regression": "r2"}


class Result(NamedTuple):
    score: float
    size: float | None


@dataclass(frozen=True)
class Learner:
    """`goals` are, by task, the least mean score and the greatest geometric mean size."""

    algorithm: str
    params: dict[str, Any] = field(default_factory=dict)
    goals: dict[str, Result] = field(default_factory=dict)
    tasks: tuple[str, ...] = tuple(METRICS)

    @property
    def name(self) -> str:
        return " ".join([self.algorithm, *(f"{name}={value}" for name, value in self.params.items())])


LEARNERS = [
    Learner("bagging"),
    Learner("random_forest", goals={"classification": Result(0.895, None), "regression": Result(0.83, None)}),
    Learner("adaboost", goals={"classification": Result(0.885, None)}),
    Learner("c45"),
    Learner("c45", {"pruning": "rule"}, {"classification": Result(0.877, 22)}),
    Learner("cart", goals={"classification": Result(0.884, None), "regression": Result(0.76, None)}),
    Learner("oblique"),
    Learner("model_tree", goals={"regression": Result(0.81, None)}),
    Learner(
        "gradient_boosting", goals={"classification": Result(0.898, None), "regression": Result(0.83, None)}
    ),
]


def data_folder() -> Path:
    if not (folder := os.environ.get("WHYTREE_TEST_DATA")):
        raise click.UsageError("Set WHYTREE_TEST_DATA to the folder of real tables.")
    return Path(folder)


def folds_of(entry: dict[str, Any]) -> Iterator[tuple[Sample, Sample]]:
    """Training and test rows. As in the service, a category that only the test rows have is missing."""
    types: dict[str, ColumnType] = dict.fromkeys(entry["categorical"], "categorical")
    frame = read_table(data_folder() / "tables" / entry["file"], ReadOptions(types=types)).frame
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


def measure(learners: list[Learner], task: str) -> dict[str, dict[str, Result]]:
    """By learner and table, the means over the folds."""
    results: dict[str, dict[str, Result]] = defaultdict(dict)
    for table, entry in json.loads((data_folder() / "tables/index.json").read_text()).items():
        folds = list(folds_of(entry)) if entry["task"] == task else []
        for learner in learners if folds else ():
            recipe = Recipe(learner.algorithm, ALGORITHMS[learner.algorithm].resolve(task, learner.params))
            models = [(train(rest, recipe).model, held) for rest, held in folds]
            results[learner.name][table] = Result(
                fmean(evaluate(model, held)[METRICS[task]] for model, held in models),
                None
                if models[0][0].kind == "ensemble"
                else fmean(model.size()["rules"] for model, _ in models),
            )
    return results


def references(tables: set[str]) -> dict[str, dict[str, Result]]:
    results: dict[str, dict[str, Result]] = defaultdict(dict)
    with (data_folder() / "reference.csv").open() as file:
        for row in csv.DictReader(file):
            if row["table"] in tables:
                size = float(row["size"]) if row["size"] else None
                results[row["learner"]][row["table"]] = Result(float(row["score"]), size)
    return {learner: by_table for learner, by_table in results.items() if by_table.keys() == tables}


def overall(by_table: dict[str, Result]) -> Result:
    sizes = [result.size for result in by_table.values() if result.size]
    return Result(
        fmean(result.score for result in by_table.values()), geometric_mean(sizes) if sizes else None
    )


def shown(result: Result) -> str:
    return f"{result.score:.4f}" + ("" if result.size is None else f" ({result.size:.1f})")


def run(_n_rounds: int) -> list[Target]:
    targets = []
    for task, metric in METRICS.items():
        learners = [
            each for each in LEARNERS if task in each.tasks and task in ALGORITHMS[each.algorithm].tasks
        ]
        ours = measure(learners, task)
        tables = list(next(iter(ours.values())))
        print_table([f"{metric} (size)", *ours], [[t, *(shown(ours[n][t]) for n in ours)] for t in tables])
        everyone = {f"**{name}**": results for name, results in ours.items()} | references(set(tables))
        means = sorted(
            ((overall(each), name) for name, each in everyone.items()), key=lambda pair: -pair[0].score
        )
        print()
        print_table(["Learner", f"Mean {metric} (size)"], [[name, shown(mean)] for mean, name in means])
        print()
        for learner in learners:
            if goal := learner.goals.get(task):
                mean = overall(ours[learner.name])
                is_met = mean.score >= goal.score and (goal.size is None or (mean.size or 0) <= goal.size)
                targets.append(
                    Target(f"{learner.name}: {metric} {shown(mean)} against {shown(goal)}", is_met)
                )
    return targets

"""The commands that train, prune, distil and evaluate."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from whytree.cli import calling
from whytree.cli.output import figure, print_json, print_table, say, shown, warn, weight
from whytree.client.client import Client
from whytree.client.options import Document
from whytree.client.version import Version

_METRICS = ("accuracy", "baseline", "balanced_accuracy", "auc", "log_loss", "mean_cost", "rmse", "mae", "r2")

_dataset = click.option("--dataset", help="A stored dataset, instead of FILE.")
_validation = click.option("--validation", help="A stored dataset to score on and prune against.")
_description = click.option("--description", help="A note on the new version.")


@click.command()
@click.argument("file", type=calling.FILE, required=False)
@click.option("--model", required=True, help="The model's name. The first training creates it.")
@click.option("--target", help="The column to predict.")
@_dataset
@click.option("--like", help="A version whose target and settings are reused.")
@click.option("--algorithm", help="Such as c45, cart or random_forest.")
@click.option("--task", help="classification or regression.")
@calling.params
@click.option("--feature", "features", multiple=True, help="A column to learn from. Repeatable.")
@click.option("--ignore", multiple=True, help="A column to leave out. Repeatable.")
@click.option("--weight", help="A column that says how many rows each counts as.")
@_validation
@click.option("--validation-fraction", type=float, help="The share of rows to hold out.")
@click.option("--folds", type=int, help="Also cross-validate with this many folds.")
@click.option("--class-weights", type=calling.json_or_text, metavar="JSON", help="Or `balanced`.")
@click.option("--costs", type=calling.json_or_text, metavar="JSON", help="{actual: {predicted: cost}}.")
@calling.pairs("--monotone", read=calling.json_or_text, help="A column, and 1 or -1. Repeatable.")
@click.option("--positive-class", help="Of two classes; by default the rarer.")
@click.option("--cutoff", type=float, help="The probability from which that class is predicted.")
@click.option("--seed", type=int, help="For every random draw.")
@_description
@calling.reading_options
@calling.as_json
@calling.calls_service
def train(client: Client, model: str, as_json: bool, file: Path | None = None, **fields: Any) -> None:
    """Train a new version on FILE."""
    _check_source(file, fields)
    _print_version(client.train(model, file, **fields), as_json)


@click.command()
@click.argument("model")
@calling.latest_version
@click.option("--method", help="Such as cost_complexity or rule.  [default: reduced_error]")
@_validation
@calling.params
@_description
@calling.as_json
@calling.calls_service
def prune(client: Client, model: str, as_json: bool, **fields: Any) -> None:
    """Add a smaller child of a version."""
    _print_version(client.prune(model, **fields), as_json)


@click.command()
@click.argument("model")
@click.option("--into", required=True, help="The model that gets the tree.")
@calling.latest_version
@click.option("--max-leaves", type=int, help="The most leaves.  [default: chosen by cross-validation]")
@click.option("--validation", help="A stored dataset to compare the two on.")
@_description
@calling.as_json
@calling.calls_service
def distill(client: Client, model: str, as_json: bool, **fields: Any) -> None:
    """Make one small tree that imitates an ensemble."""
    _print_version(client.distill(model, **fields), as_json)


@click.command()
@click.argument("model")
@click.argument("file", type=calling.FILE, required=False)
@_dataset
@calling.latest_version
@calling.as_json
@calling.calls_service
def evaluate(client: Client, model: str, as_json: bool, file: Path | None = None, **fields: Any) -> None:
    """Score a version on the labelled rows in FILE."""
    _check_source(file, fields)
    evaluation = client.evaluate(model, file, **fields)
    if as_json:
        print_json(evaluation)
        return
    metrics = evaluation["metrics"]
    say(f"{model} version {evaluation['version']} on {metrics['rows']} rows")
    _print_metrics({"value": metrics})
    if "confusion" in metrics:
        classes, matrix = metrics["confusion"]["classes"], metrics["confusion"]["matrix"]
        say()
        print_table(
            ["actual \\ predicted", *map(shown, classes)],
            ([label, *map(weight, counts)] for label, counts in zip(classes, matrix, strict=True)),
        )
    warn(evaluation["warnings"])


def _check_source(file: Path | None, fields: Document) -> None:
    if (file is not None) == ("dataset" in fields):
        raise click.UsageError("Give either FILE or --dataset.")


def _print_version(version: Version, as_json: bool) -> None:
    if as_json:
        print_json(version)
        return
    size = ", ".join(f"{name} {count}" for name, count in version["size"].items() if count is not None)
    say(f"{version.model} version {version.number}: {version['algorithm']} for {version['target']} ({size})")
    if pruning := version["pruning"]:
        before, after = pruning["before"], pruning["after"]
        say(
            f"Pruned by {pruning['method']}: leaves {before['leaves']} -> {after['leaves']}, "
            f"{pruning['scored_on']} {pruning['metric']} "
            f"{figure(before['score'])} -> {figure(after['score'])}"
        )
    if distillation := version["distillation"]:
        teacher, student = distillation["teacher"], distillation["student"]
        say(
            f"Distilled from {teacher['model']} version {teacher['version']}: "
            f"leaves {teacher['leaves']} -> {student['leaves']}, "
            f"{distillation['scored_on']} {distillation['metric']} "
            f"{figure(teacher['score'])} -> {figure(student['score'])}, "
            f"fidelity {figure(version['fidelity'])}"
        )
    _print_metrics({rows: metrics for rows, metrics in version["metrics"].items() if metrics})
    warn(version["warnings"])


def _print_metrics(columns: Mapping[str, Document]) -> None:
    names = [name for name in _METRICS if any(name in metrics for metrics in columns.values())]
    say()
    print_table(
        ["metric", *columns],
        ([name, *(figure(metrics.get(name)) for metrics in columns.values())] for name in names),
    )

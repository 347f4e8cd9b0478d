"""The commands that train, compare, prune, distil and evaluate."""

from pathlib import Path
from typing import Any

import click

from whytree.cli import actions, calling, scores
from whytree.cli.output import figure, print_json, print_table, say, shown, span, warn, weight
from whytree.cli.versions import print_task, print_version
from whytree.client.client import Client
from whytree.client.options import Document


def _levels(text: str) -> list[Any]:
    """A JSON list is for levels that hold commas."""
    levels = calling.json_or_text(text)
    return levels if isinstance(levels, list) else text.split(",")


def _candidate(text: str) -> Document:
    algorithm, _, params = text.partition(":")
    pairs = params.split(",") if params else []
    return {"algorithm": algorithm, "params": calling.read_pairs(pairs, calling.json_or_text)}


_dataset = click.option("--dataset", help="A stored dataset, instead of FILE.")
_validation = click.option("--validation", help="A stored dataset to score on and prune against.")
_learning_options = calling.together(
    click.option("--task", help="classification or regression.  [default: judged from the target]"),
    click.option("--feature", "features", multiple=True, help="A column to learn from. Repeatable."),
    click.option("--ignore", multiple=True, help="A column to leave out. Repeatable."),
    calling.pairs(
        "--ordered", read=_levels, help="A column's levels, low to high, as in grade=A,B,C. Repeatable."
    ),
    click.option("--group", help="A column, such as a customer's id, whose rows are held out together."),
    click.option("--weight", help="A column that says how many rows each counts as."),
    click.option(
        "--weight-is-count/--weight-is-no-count",
        default=None,
        help="Whether a weight counts identical cases, which folds may part.  [default: judged]",
    ),
    _validation,
    click.option("--validation-fraction", type=float, help="The share of rows to hold out."),
    click.option("--class-weights", type=calling.json_or_text, metavar="JSON", help="Or `balanced`."),
    click.option("--costs", type=calling.json_or_text, metavar="JSON", help="{actual: {predicted: cost}}."),
    calling.pairs("--monotone", read=calling.json_or_text, help="A column, and 1 or -1. Repeatable."),
    click.option(
        "--positive-class", help="The event.  [default: 1, yes or true, or else the rarer of two classes]"
    ),
    click.option("--cutoff", type=float, help="The probability from which the event is predicted."),
    click.option("--seed", type=int, help="For every random draw."),
)


@click.command()
@click.argument("file", type=calling.FILE, required=False)
@click.option("--model", required=True, help="The model's name. The first training creates it.")
@click.option("--target", help="The column to predict.")
@_dataset
@click.option("--like", help="A version whose target and settings are reused.")
@click.option("--algorithm", help="Such as c45, cart or random_forest.  [default: auto]")
@calling.params
@click.option("--folds", type=int, help="Also cross-validate with this many folds.")
@_learning_options
@calling.dictionary
@calling.description
@calling.reading_options
@calling.as_json
@calling.calls_service
def train(client: Client, model: str, as_json: bool, file: Path | None = None, **fields: Any) -> None:
    """Train a new version on FILE."""
    _check_source(file, fields)
    print_version(client.train(model, file, **fields), as_json)


@click.command()
@click.argument("file", type=calling.FILE, required=False)
@click.option("--target", required=True, help="The column to predict.")
@_dataset
@click.option(
    "--algorithm",
    "candidates",
    type=_candidate,
    multiple=True,
    metavar="NAME[:PARAMS]",
    help="A candidate, such as auto or cart:max_depth=3,min_leaf=20. Repeatable.  "
    "[default: auto and gradient_boosting]",
)
@click.option("--metric", help="Such as ks, log_loss or accuracy.  [default: auc, or rmse in regression]")
@click.option("--folds", type=int, help="The number of folds.  [default: 5]")
@_learning_options
@calling.reading_options
@calling.as_json
@calling.calls_service
def compare(client: Client, as_json: bool, file: Path | None = None, **fields: Any) -> None:
    """Rank learners on the same folds of FILE. No version is stored."""
    _check_source(file, fields)
    comparison = client.compare(file, **fields)
    if as_json:
        print_json(comparison)
        return
    best, *others = comparison["candidates"]
    say(f"{comparison['target']}: {len(best['folds'])} folds of {comparison['rows']} rows, the best first")
    gaps = (each["difference"] for each in others)
    behind = [(None, None), *((figure(gap["mean"]), span(gap["low"], gap["high"])) for gap in gaps)]
    rows = (
        [
            _name(each, fields.get("candidates", [])),
            figure(each["score"]),
            weight(each["size"]["leaves"]),
            *gap,
        ]
        for each, gap in zip(comparison["candidates"], behind, strict=True)
    )
    print_table(["algorithm", comparison["metric"], "size", "difference", "95% interval"], rows)
    print_task(comparison)
    warn(comparison["warnings"])


def _name(candidate: Document, asked: list[Document]) -> str:
    """The result lists every parameter. Those that were asked for tell an algorithm's candidates apart."""
    given = asked[candidate["index"]]["params"] if asked else {}
    params = ",".join(f"{name}={shown(value)}" for name, value in given.items())
    return f"{candidate['algorithm']}:{params}" if params else str(candidate["algorithm"])


@click.command()
@click.argument("model")
@calling.latest_version
@click.option("--method", help="Such as reduced_error or rule.  [default: the one that suits the model]")
@_validation
@calling.params
@calling.description
@calling.as_json
@calling.calls_service
def prune(client: Client, model: str, as_json: bool, **fields: Any) -> None:
    """Add a smaller child of a version."""
    print_version(client.prune(model, **fields), as_json)


@click.command()
@click.argument("model")
@click.option("--into", required=True, help="The model that gets the result.")
@click.option("--dataset", help="The stored rows to learn from.  [default: the ensemble's own]")
@click.option("--algorithm", help="auto for a tree, or scorecard.  [default: auto]")
@calling.params
@calling.latest_version
@click.option("--max-leaves", type=int, help="A tree's most leaves.  [default: chosen by cross-validation]")
@click.option("--validation", help="A stored dataset to compare the two on.")
@calling.description
@calling.as_json
@calling.calls_service
def distill(client: Client, model: str, as_json: bool, **fields: Any) -> None:
    """Make one small tree or scorecard that imitates an ensemble."""
    print_version(client.distill(model, **fields), as_json)


@click.command()
@click.argument("model")
@click.argument("file", type=calling.FILE, required=False)
@_dataset
@calling.latest_version
@click.option("--by", help="A column whose groups to compare. It need be no feature.")
@calling.as_json
@calling.calls_service
def evaluate(client: Client, model: str, as_json: bool, file: Path | None = None, **fields: Any) -> None:
    """Score a version on the labelled rows in FILE."""
    _check_source(file, fields)
    evaluation = client.evaluate(model, file, **fields)
    if as_json:
        print_json(evaluation)
        return
    metrics, version = evaluation["metrics"], client.models.version(model, evaluation["version"])
    say(f"{model} version {version.number} on {metrics['rows']} rows")
    say(scores.score_text(scores.leading_score(version, metrics)))
    scores.print_metrics({"value": metrics})
    scores.print_ranking(version, metrics)
    if "confusion" in metrics:
        classes, matrix = metrics["confusion"]["classes"], metrics["confusion"]["matrix"]
        say()
        print_table(
            ["actual \\ predicted", *map(shown, classes)],
            ([label, *map(weight, counts)] for label, counts in zip(classes, matrix, strict=True)),
        )
    if "actions" in evaluation:
        actions.print_volumes(evaluation["actions"], evaluation["policy_rules"])
    if "groups" in evaluation:
        scores.print_groups(version, evaluation)
    warn(evaluation["warnings"])


def _check_source(file: Path | None, fields: Document) -> None:
    if (file is not None) == ("dataset" in fields):
        raise click.UsageError("Give either FILE or --dataset.")

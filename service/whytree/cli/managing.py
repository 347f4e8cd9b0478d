"""The commands for models, aliases, datasets and jobs."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import click

from whytree.cli import calling, scores
from whytree.cli.output import print_json, print_table, say, warn
from whytree.cli.versions import print_version
from whytree.client.client import Client
from whytree.client.options import Document


@click.command()
@click.argument("model")
@click.argument("version")
@click.option("--alias", default="production", show_default=True, help="The alias to move.")
@click.option("--expected", type=int, help="Move it only if it points at this version now.")
@click.option("--reason", help="Why, for the history.")
@click.option("--force", is_flag=True, default=None, help="Even to another target, task or classes.")
@calling.as_json
@calling.calls_service
def promote(client: Client, model: str, version: str, as_json: bool, **options: Any) -> None:
    """Point an alias at VERSION. Promote an earlier one to roll back."""
    moved = client.models.promote(model, version, **options)
    if as_json:
        print_json(moved)
        return
    before = "" if moved["previous"] is None else f" (was {moved['previous']})"
    say(f"{model}: {moved['alias']} is version {moved['version']}{before}")


@click.command()
@click.argument("model", required=False)
@calling.as_json
@calling.calls_service
def models(client: Client, as_json: bool, model: str | None = None) -> None:
    """List the models, or the versions of MODEL."""
    if as_json:
        print_json(list(client.models.list() if model is None else client.models.versions(model)))
    elif model is None:
        rows = (
            [
                each["name"],
                each["latest"],
                _joined(f"{a}={n}" for a, n in each["aliases"].items()),
                each["description"],
            ]
            for each in client.models.list()
        )
        print_table(["model", "latest", "aliases", "description"], rows)
    else:
        aliases = client.models.get(model)["aliases"]
        rows = (
            [
                *(each[name] for name in ("version", "parent", "algorithm")),
                each["size"]["rules"],
                _score(each),
                _joined(alias for alias, number in aliases.items() if number == each.number),
            ]
            for each in client.models.versions(model)
        )
        print_table(["version", "parent", "algorithm", "rules", "score", "aliases"], rows)


def _joined(names: Iterable[str]) -> str | None:
    return ", ".join(names) or None


def _score(version: Document) -> str | None:
    """From held-out rows, if there are any."""
    if headline := version["headline"]:
        source = "imported " * version["has_imported_scores"] + headline["scored_on"]
        return f"{source} {scores.score_text(headline, '')}"
    if metrics := version["metrics"].get("train"):
        return f"train {scores.score_text(scores.leading_score(version, metrics) | {'interval': None})}"
    return None


@click.command()
@click.argument("file", type=calling.FILE)
@click.option("--name", help="A name to use in place of the id.")
@calling.reading_options
@calling.as_json
@calling.calls_service
def upload(client: Client, file: Path, as_json: bool, **options: Any) -> None:
    """Store FILE as a dataset, and show how it was read."""
    _show_dataset(client.datasets.add(file, **options), as_json)


@click.command()
@click.argument("dataset")
@click.argument("types", nargs=-1, required=True, metavar="COLUMN:TYPE...")
@click.option("--name", help="The new dataset's name.")
@click.option("--decimal", help="The decimal mark.")
@click.option("--date-order", help="dmy or mdy.")
@click.option("--last-year", type=int, help="The latest year that two digits stand for.")
@calling.as_json
@calling.calls_service
def retype(client: Client, dataset: str, types: Iterable[str], as_json: bool, **options: Any) -> None:
    """Make a new dataset from DATASET, with other types for some columns."""
    asked = {column: kind for column, _, kind in (each.rpartition(":") for each in types)}
    _show_dataset(client.datasets.retype(dataset, asked, **options), as_json)


@click.command()
@click.argument("datasets", nargs=-1, required=True)
@click.option("--name", help="The new dataset's name.")
@click.option("--shared-only", is_flag=True, help="Leave out the columns that some of them lack.")
@calling.as_json
@calling.calls_service
def append(client: Client, datasets: list[str], as_json: bool, **options: Any) -> None:
    """Make one dataset of the rows of several DATASETS."""
    _show_dataset(client.datasets.append(datasets, **options), as_json)


@click.command()
@click.argument("dataset")
@click.argument("parts", nargs=-1, required=True, metavar="NAME[=VALUE]...")
@click.option("--order-by", help="A date or number. The first part gets the earliest rows.")
@click.option("--at", is_flag=True, help="Each VALUE is the part's last date or number, and not its share.")
@click.option("--stratify", help="A column whose mix every part keeps.")
@click.option("--group", help="A column whose rows stay in one part.")
@click.option("--seed", type=int, help="For the random draw.")
@click.option("--name", help="What the parts' names start with.  [default: the dataset's name]")
@calling.as_json
@calling.calls_service
def split(client: Client, dataset: str, parts: list[str], at: bool, as_json: bool, **options: Any) -> None:
    """Divide DATASET, as in train=0.8 test=0.2, or --order-by day --at train=2024-12-31 test."""
    texts = (f"{each}=null" if at and "=" not in each else each for each in parts)
    asked: Document = {"until" if at else "fractions": calling.read_pairs(texts, calling.json_or_text)}
    made = client.datasets.split(dataset, **asked, **options)
    if as_json:
        print_json(made)
        return
    _print_fields(made.values(), "id", "name", "rows")
    warn(each for part in made.values() for each in part["warnings"] if "column" not in each)


@click.command("import")
@click.argument("model")
@click.argument("file", type=calling.FILE)
@click.option("--target", help="The name of what is predicted.  [default: target]")
@click.option("--class", "classes", multiple=True, help="Each class's name, in the model's order.")
@click.option("--positive-class", help="Of two classes, the event.")
@click.option("--feature", "features", multiple=True, help="Each feature's name, in the model's order.")
@click.option(
    "--categories",
    type=calling.FILE,
    callback=calling.json_file,
    help="A JSON file with features' categories, in the order of their codes.",
)
@click.option("--missing", type=float, help="The number that stood for a gap in training.")
@click.option("--rounds", type=int, help="The rounds to keep.  [default: up to the best]")
@calling.description
@calling.as_json
@calling.calls_service
def import_version(client: Client, model: str, file: Path, as_json: bool, **options: Any) -> None:
    """Add a version of MODEL from a FILE that LightGBM, XGBoost or `whytree export` wrote.

    The options name what the first two leave out.
    """
    print_version(client.models.import_version(model, file, **options), as_json)


def _show_dataset(dataset: Document, as_json: bool) -> None:
    if as_json:
        print_json(dataset)
        return
    say(f"{dataset['name'] or dataset['id']}: {dataset['rows']} rows")
    _print_fields(dataset["columns"], "name", "type", "missing", "distinct")
    warn(dataset["warnings"])


@click.command()
@calling.as_json
@calling.calls_service
def datasets(client: Client, as_json: bool) -> None:
    """List the stored datasets, newest first."""
    if as_json:
        print_json(list(client.datasets.list()))
    else:
        _print_fields(client.datasets.list(), "id", "name", "rows", "created_at")


def _print_fields(documents: Iterable[Document], *names: str) -> None:
    print_table(names, ([document[name] for name in names] for document in documents))


@click.command()
@click.argument("job", required=False)
@click.option("--state", help="Only jobs in this state, such as running.")
@click.option("--kind", help="Only jobs of this kind, such as train.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="The most jobs to list.")
@click.option("--wait", is_flag=True, help="Wait for JOB, and fail if it does.")
@click.option("--cancel", is_flag=True, help="Cancel JOB.")
@calling.as_json
@calling.calls_service
def jobs(
    client: Client,
    as_json: bool,
    limit: int,
    wait: bool,
    cancel: bool,
    job: str | None = None,
    **filters: str,
) -> None:
    """List the newest jobs, or show JOB."""
    if job is None:
        if wait or cancel:
            raise click.UsageError("Give the id of the job.")
        found = list(islice(client.jobs.list(**filters), limit))
    else:
        if cancel:
            client.jobs.cancel(job)
        elif wait:
            client.jobs.wait(job)
        found = [client.jobs.get(job)]
    if as_json:
        print_json(found if job is None else found[0])
        return
    rows = (
        [
            *(each[name] for name in ("id", "kind", "state")),
            f"{each['progress']:.0%}",
            each["created_at"],
            each["error"] and each["error"]["detail"],
        ]
        for each in found
    )
    print_table(["id", "kind", "state", "progress", "created_at", "error"], rows)

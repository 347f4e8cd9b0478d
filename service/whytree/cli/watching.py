"""The commands for a model's life after go-live."""

from itertools import islice
from pathlib import Path
from typing import Any

import click

from whytree.cli import calling
from whytree.cli.output import deliver, figure, print_json, print_table, say, share, shown, warn, weight
from whytree.client.client import Client
from whytree.client.options import Document

_N_LISTED = 10
_ALERTED = 4


@click.command()
@click.argument("model")
@click.option("--reference", help="Only those with this label.")
@click.option("--version", type=int, help="Only this version's.")
@click.option("--prediction", help="Only those with this answer.")
@click.option("--action", help="Only those with this action.")
@click.option("--rule", help="Only those of this rule: its id, or its name in the policy.")
@calling.period
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="The most to list.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write them all, as CSV."
)
@click.option("--dataset", help="Store their inputs and outcomes as a dataset of this name.")
@click.option("--time-column", help="For --dataset: a column to add, with each decision's time.")
@click.option("--record/--no-record", default=None, help="Switch recording on or off.")
@calling.as_json
@calling.calls_service
def decisions(client: Client, model: str, limit: int, as_json: bool, **options: Any) -> None:
    """List the newest recorded decisions of MODEL, or export them."""
    if "record" in options:
        _allow(options, "record")
        changed = client.models.change(model, record_decisions=options["record"])
        _tell(changed, f"{model}: recording is {'on' if options['record'] else 'off'}", as_json)
    elif "dataset" in options:
        _allow(options, "dataset", "version", "since", "until", "time_column")
        made = client.decisions.to_dataset(model, options.pop("dataset"), **options)
        _tell(made, f"{made['name']}: {made['rows']} rows, {made['outcomes']} with an outcome", as_json)
    elif "time_column" in options:
        raise click.UsageError("--time-column goes with --dataset.")
    elif "output" in options:
        client.decisions.save(model, options.pop("output"), **options)
    else:
        client.models.get(model)  # a misspelt name would look like a model with no decisions
        _print_decisions(list(islice(client.decisions.list(model=model, **options), limit)), as_json)


def _allow(options: Document, leading: str, *others: str) -> None:
    for name in options.keys() - {leading, *others}:
        raise click.UsageError(f"--{name.replace('_', '-')} does not go with --{leading}.")


def _tell(document: Document, line: str, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        say(line)
        warn(document.get("warnings", ()))


def _print_decisions(found: list[Document], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    rows = (
        [
            *(each[name] for name in ("id", "created_at", "version", "reference")),
            shown(each["prediction"]),
            each.get("action", {}).get("name"),
            None if each["actual"] is None else shown(each["actual"]),
        ]
        for each in found
    )
    print_table(["id", "created_at", "version", "reference", "prediction", "action", "actual"], rows)


@click.command()
@click.argument("decision_id", metavar="ID")
@click.option("--replay", is_flag=True, help="Decide again, and fail unless the answer is the same.")
@click.option("--erase", is_flag=True, help="Erase its input, explanation, reference and outcome.")
@calling.calls_service
def decision(client: Client, decision_id: str, replay: bool, erase: bool) -> None:
    """Print one recorded decision, as JSON."""
    if replay and erase:
        raise click.UsageError("Give --replay or --erase, not both.")
    if erase:
        client.decisions.erase(decision_id)
    print_json(found := client.decisions.replay(decision_id) if replay else client.decisions.get(decision_id))
    if replay and not found["same"]:
        raise click.ClickException(f"The replay differs in: {', '.join(found['differences'])}.")


@click.command()
@click.argument("model")
@click.argument("file", type=calling.FILE)
@calling.period
@calling.reading_options
@calling.as_json
@calling.calls_service
def outcomes(client: Client, model: str, file: Path, as_json: bool, **options: Any) -> None:
    """Say how decisions turned out. FILE has `reference` or `decision_id`, and `actual` or the target."""
    found = client.decisions.add_outcomes(model, file, **options)
    unmatched = found["unmatched"]
    named = (
        f": {', '.join(unmatched[:_N_LISTED])}{', ...' * (len(unmatched) > _N_LISTED)}" if unmatched else ""
    )
    _tell(
        found,
        f"{found['matched']} matched, {found['changed']} changed, {len(unmatched)} unmatched{named}",
        as_json,
    )


@click.command()
@click.argument("model")
@click.argument("file", type=calling.FILE, required=False)
@click.option("--dataset", help="A stored dataset, in place of the recorded decisions.")
@calling.served_version
@calling.period
@click.option("--baseline", help="A stored dataset to compare with.  [default: the training rows]")
@click.option("--fail", is_flag=True, default=None, help=f"Exit with {_ALERTED} if there is an alert.")
@click.option("--list", is_flag=True, default=None, help="List the results that are kept.")
@click.option("--every", type=float, metavar="DAYS", help="Set a schedule, or with 0 end it.")
@click.option(
    "--window", type=float, metavar="DAYS", help="For --every: how far to look back.  [default: 90]"
)
@calling.as_json
@calling.calls_service
def monitor(client: Client, model: str, as_json: bool, **options: Any) -> None:
    """Compare the recorded decisions of MODEL, or the rows in FILE, with its training."""
    if "every" in options:
        _allow(options, "every", "window", "baseline")
        names = {"every": "every_days", "window": "window_days"}
        schedule = (
            {names.get(name, name): each for name, each in options.items()} if options["every"] else None
        )
        state = f"monitored every {options['every']:g} days" if schedule else "not monitored on a schedule"
        _tell(client.models.change(model, monitor=schedule), f"{model} is {state}", as_json)
    elif "window" in options:
        raise click.UsageError("--window goes with --every.")
    elif "list" in options:
        _allow(options, "list", "version")
        _print_results(list(client.models.monitoring(model, options.get("version"))), as_json)
    else:
        must_fail = options.pop("fail", False)
        result = client.monitor(model, options.pop("file", None), **options)
        (print_json if as_json else _print_result)(result)
        if must_fail and result["alerts"]:
            raise click.exceptions.Exit(_ALERTED)


def _print_results(results: list[Document], as_json: bool) -> None:
    if as_json:
        print_json(results)
        return
    names = ["created_at", "version", "rows", "outcomes"]
    rows = ([*map(each.get, names), figure(each["score"]["value"]), len(each["alerts"])] for each in results)
    print_table([*names, "score", "alerts"], rows)


def _print_result(result: Document) -> None:
    say(
        f"{result['model']} version {result['version']} on {result['rows']} rows, {result['outcomes']} "
        "with an outcome"
    )
    if (score := result["score"])["value"] is not None:
        say(f"{score['metric']} {figure(score['value'])}, expected {figure(score['expected'])}")
    for message in [f"Alert: {each['message']}" for each in result["alerts"]] or ["No alert."]:
        say(message)
    named = {each.get("rule") for each in result["alerts"]}
    rules = sorted(result["rules"], key=lambda each: (each["id"] not in named, -each["share"]))
    for heading, key, listed in (
        ("action", "name", result.get("actions")),
        ("rule", "id", rules[:_N_LISTED]),
    ):
        if listed:
            say()
            print_table(
                [heading, "share", "expected", "rate", "expected", "outcomes"],
                (
                    [
                        each[key],
                        *(share(each[name]) for name in ("share", "expected_share")),
                        *(figure(each[name]) for name in ("rate", "expected_rate")),
                        weight(each["outcomes"]),
                    ]
                    for each in listed
                ),
            )
    say()
    print_table(
        ["feature", "psi", "missing", "out of range", "unseen"],
        (
            [
                each["name"],
                figure(each["psi"]),
                share(each["missing_rate"]),
                each["out_of_range"],
                each["unseen"],
            ]
            for each in sorted(result["features"], key=lambda each: -(each["psi"] or 0))[:_N_LISTED]
        ),
    )
    warn(result["warnings"])


@click.command()
@click.argument("model")
@calling.served_version
@calling.output
@calling.calls_service
def report(client: Client, model: str, version: str | None = None, output: Path | None = None) -> None:
    """Write one HTML file that describes a version to a validator."""
    deliver(client.models.version(model, version).report().encode(), output)

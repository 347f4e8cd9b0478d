"""The commands that show a version: as rules, as a tree, and as a file."""

from pathlib import Path
from typing import Any

import click

from whytree.cli import calling
from whytree.cli.output import deliver, figure, print_json, print_table, say, shown, span, weight
from whytree.client.client import Client
from whytree.client.options import Document
from whytree.client.version import Version


@click.command()
@click.argument("model")
@calling.served_version
@calling.member
@click.option("--prediction", help="Only rules that predict this class.")
@click.option("--feature", help="Only rules that test this feature.")
@click.option("--min-support", type=float, help="Only rules with at least this many training rows.")
@click.option("--sort", help="support, confidence, lift or, for two classes, rate. The highest first.")
@click.option("--sets", is_flag=True, help="Instead, the long sets of categories that they name, as CSV.")
@calling.as_json
@calling.calls_service
def rules(
    client: Client, model: str, as_json: bool, sets: bool, version: str | None = None, **filters: Any
) -> None:
    """List a version's rules."""
    if as_json and sets:
        raise click.UsageError("Give --json or --sets, not both.")
    found = client.models.version(model, version)
    if sets:
        deliver(found.listing("sets", **filters).encode(), None)
        return
    if "card" in found["capabilities"]["views"] and not as_json:
        for line in found.listing(**filters).splitlines():
            say(line)
        return
    listed = list(found.rules(**filters))
    if as_json:
        print_json(listed)
        return
    _say_how_to_read(found, filters.get("tree"))
    figures = [_rule_figures(rule, found) for rule in listed]
    print_table(
        ["id", "support", *(figures[0] if figures else ()), "rule"],
        (
            [rule["id"], weight(rule["support"]), *own.values(), rule["text"]]
            for rule, own in zip(listed, figures, strict=True)
        ),
    )


def _rule_figures(rule: Document, version: Version) -> dict[str, str | None]:
    """By the column's name. Every rule of a tree has the same ones."""
    name, value = _quality(rule, version)
    figures: dict[str, str | None] = {name: value}
    if "rate" in rule:
        figures |= {
            "rate": figure(rule["rate"]),
            "95% interval": rule["interval"] and span(*rule["interval"]),
        }
    if held_out := rule.get("held_out"):
        figures["held_out"] = f"{figure(held_out['rate'])} of {weight(held_out['support'])}"
    return figures


def _quality(outcome: Document, version: Version) -> tuple[str, str]:
    """For two classes, the event's probability: where the event is rare, every leaf predicts the other."""
    if version["positive_class"] is not None and "probabilities" in outcome:
        event = shown(version["positive_class"])
        return f"P({event})", figure(outcome["probabilities"][event])
    name = "rmse" if "rmse" in outcome else "confidence"
    return name, figure(outcome[name])


@click.command()
@click.argument("model")
@calling.served_version
@calling.member
@click.option("--format", type=click.Choice(["svg", "dot"]), help="A drawing instead of the outline.")
@click.option("--ids", is_flag=True, help="Number the nodes, as `whytree edit` takes them.")
@calling.as_json
@calling.calls_service
def tree(
    client: Client,
    model: str,
    as_json: bool,
    ids: bool,
    version: str | None = None,
    tree: int | None = None,
    format: Any = None,
) -> None:
    """Draw a version's tree."""
    if as_json and format:
        raise click.UsageError("Give --json or --format, not both.")
    found = client.models.version(model, version)
    if format:
        deliver(found.draw(format, tree).encode(), None)
    elif as_json:
        print_json(found.tree(tree))
    else:
        nodes = found.tree(tree)["nodes"]
        _say_how_to_read(found, tree)
        _print_nodes(nodes, found, ids)


def _say_how_to_read(version: Version, tree: int | None) -> None:
    views = version["capabilities"]["views"]
    if views == ["rules"]:
        say("The matching rule with the lowest number decides.")
    elif "ensemble" in views:
        say(f"Tree {tree or 0} of {version['size']['trees']}, counting from 0. No one tree decides alone.")


def _print_nodes(nodes: list[Document], version: Version, with_ids: bool) -> None:
    # A stack, since a tree can be deeper than Python may recurse.
    waiting = [(nodes[0], version["target"], "")]
    while waiting:
        node, line, indent = waiting.pop()
        line += f" (node {node['id']})" * with_ids
        say(line if node["children"] else f"{line}: {_leaf(node, version)}")
        for place, child in enumerate(reversed(node["children"])):
            fork, stem = ("├── ", "│   ") if place else ("└── ", "    ")
            waiting.append((nodes[child], indent + fork + nodes[child]["condition"]["text"], indent + stem))


def _leaf(node: Document, version: Version) -> str:
    answer = node["formula"]["text"] if node["prediction"] is None else shown(node["prediction"])
    name, value = _quality(node, version)
    return f"{answer}  [{node['rule']}: support {weight(node['support'])}, {name} {value}]"


@click.command()
@click.argument("model")
@calling.served_version
@calling.calls_service
def schema(client: Client, model: str, version: str | None = None) -> None:
    """Print what a version accepts as a row, in JSON Schema."""
    print_json(client.models.version(model, version).schema())


@click.command()
@click.argument("model")
@calling.served_version
@click.option("--format", default="json", show_default=True, help="json, sql, pmml or onnx.")
@click.option(
    "--dialect", help="For sql: sqlite, postgresql, duckdb, spark, snowflake, bigquery or sqlserver."
)
@click.option("--probabilities/--no-probabilities", default=None, help="For sql: a column for each class.")
@click.option("--table", help="For sql: the table to read.")
@click.option(
    "--approximate", is_flag=True, default=None, help="Send a row with gaps down the heaviest branch."
)
@calling.output
@calling.calls_service
def export(
    client: Client, model: str, version: str | None = None, output: Path | None = None, **options: Any
) -> None:
    """Write a version in a format that runs elsewhere."""
    deliver(client.models.version(model, version).export(**options), output)

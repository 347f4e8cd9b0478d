"""The commands that set a policy, edit a tree, and show what either changed."""

from typing import Any

import click

from whytree.cli import actions, calling
from whytree.cli.output import figure, harmless, print_json, print_table, say, warn, weight
from whytree.cli.versions import print_version
from whytree.client.client import Client
from whytree.client.options import Document

_OF_POLICY = ("rules", "bands", "on", "columns", "dictionary", "description")


def _band(text: str) -> Document:
    action, colon, below = text.rpartition(":")
    return {"action": action, "below": calling.json_or_text(below)} if colon else {"action": text}


def _edit(text: str) -> Document:
    if isinstance(edit := calling.json_or_text(text), dict):
        return edit
    op, _, pairs = text.partition(":")
    named = calling.read_pairs(pairs.split(",") if pairs else [], str)
    return {"op": op} | {
        name: each if name == "feature" else calling.json_or_text(each) for name, each in named.items()
    }


@click.command()
@click.argument("model")
@click.argument("file", type=calling.FILE, required=False, callback=calling.json_file)
@calling.latest_version
@click.option(
    "--band",
    "bands",
    type=_band,
    multiple=True,
    metavar="ACTION[:BELOW]",
    help="From the lowest up, as in approve:0.1. The last has no edge. Without FILE, the rules stay.",
)
@click.option("--on", help="What the bands measure: probability, score or prediction.")
@calling.pairs("--column", "columns", help="The type of a column that the training table lacks. Repeatable.")
@click.option("--remove", is_flag=True, default=None, help="Add a child with no policy.")
@calling.dictionary
@calling.description
@click.option("--dry-run", is_flag=True, help="Count each action's rows, and store nothing.")
@click.option("--dataset", help="For --dry-run: the rows to count.  [default: the version's own]")
@calling.as_json
@calling.calls_service
def policy(
    client: Client,
    model: str,
    version: str,
    as_json: bool,
    dry_run: bool,
    file: Document | None = None,
    **fields: Any,
) -> None:
    """Say what to do about a version's answers, in a JSON FILE or by --band. With neither, show that."""
    if "dataset" in fields and not dry_run:
        raise click.UsageError("--dataset goes with --dry-run.")
    for name in set(file or ()).difference(_OF_POLICY):
        raise click.UsageError(f"FILE has '{harmless(name)}'. It may have {', '.join(_OF_POLICY)}.")
    parent = client.models.version(model, version)
    if file is None and parent["policy"] and "remove" not in fields and (dry_run or "bands" in fields):
        file = parent["policy"]
    if not (fields := (file or {}) | fields):
        _print_own_policy(parent, as_json)
    elif not dry_run:
        print_version(client.policy(model, version=parent.number, **fields), as_json)
    elif as_json:
        print_json(client.preview_policy(model, version=parent.number, **fields))
    else:
        preview = client.preview_policy(model, version=parent.number, **fields)
        _print_own_policy(preview, as_json)
        actions.print_volumes(preview["actions"], preview["rules"])
        warn(preview["warnings"])


def _print_own_policy(version: Document, as_json: bool) -> None:
    if as_json:
        print_json(version["policy"])
    elif version["policy"]:
        actions.print_policy(version["policy"])
    else:
        say("There is no policy.")


@click.command()
@click.argument("model")
@click.argument("node", type=click.IntRange(0), default=0)
@calling.latest_version
@calling.as_json
@calling.calls_service
def splits(client: Client, model: str, node: int, version: str, as_json: bool) -> None:
    """List the best split on each feature at a NODE. `whytree tree --ids` shows the nodes."""
    found = client.models.version(model, version).splits(node)
    if as_json:
        print_json(found)
        return
    rows = (
        [
            figure(each["gain"]),
            " / ".join(weight(branch["support"]) for branch in each["branches"]),
            each["branches"][0]["condition"]["text"],
        ]
        for each in found
    )
    print_table(["gain", "rows", "first branch"], rows)


@click.command()
@click.argument("model")
@click.argument("edits", type=_edit, nargs=-1, required=True)
@calling.latest_version
@calling.description
@calling.as_json
@calling.calls_service
def edit(client: Client, model: str, as_json: bool, **fields: Any) -> None:
    """Add a child of a tree, changed by the EDITS in order.

    Each is a JSON object, or is written as split:node=3,feature=age,threshold=40 or move:node=1,threshold=50
    or collapse:node=2 or grow:node=2,max_leaves=4.
    """
    print_version(client.edit(model, **fields), as_json)


@click.command()
@click.argument("model")
@click.argument("old", metavar="FROM")
@click.argument("new", metavar="TO")
@click.option("--dataset", help="A stored dataset whose rows both versions answer.")
@click.option("--limit", type=int, help="The most regions and rows to list.  [default: 100]")
@calling.as_json
@calling.calls_service
def diff(client: Client, model: str, as_json: bool, **fields: Any) -> None:
    """Show what changed from one version to another."""
    found = client.models.diff(model, **fields)
    if as_json:
        print_json(found)
        return
    for sign, part in (("-", "removed"), ("+", "added")):
        for rule in found["rules"][part] if found["rules"] else ():
            say(f"{sign} {rule['id']}: {rule['text']}")
    for pair in (found["rules"] or {}).get("changed", ()):
        say(f"~ {pair['to']['id']}: {pair['to']['text']}, from {pair['from']['points']:+}")
    if "policy" in found and found["policy"]["from"] != found["policy"]["to"]:
        for side in ("from", "to"):
            say(f"Version {found[side]}:")
            _print_own_policy({"policy": found["policy"][side]}, as_json)
    if rows := found.get("rows"):
        say(f"{rows['changed']:,} of {rows['total']:,} rows get another prediction.")
    if moved := found.get("actions"):
        say(f"{moved['changed']:,} get another action.")
        for change in moved["changes"]:
            say(f"{change['rows']:,} go from {change['from']} to {change['to']}.")
        for side in ("from", "to"):
            actions.print_volumes(moved[side], [], f"version {found[side]}")
    warn(found["warnings"])

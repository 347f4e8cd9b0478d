"""Printing a version that has just been made."""

from whytree.cli import actions, scores
from whytree.cli.output import figure, print_json, say, warn
from whytree.client.options import Document
from whytree.client.version import Version

_MOST_DRIVERS = 5


def print_version(version: Version, as_json: bool) -> None:
    if as_json:
        print_json(version)
        return
    size = ", ".join(f"{name} {count}" for name, count in version["size"].items() if count is not None)
    say(f"{version.model} version {version.number}: {version['algorithm']} for {version['target']} ({size})")
    if headline := version["headline"]:
        say(
            f"Held-out {scores.score_text(headline)}, from {headline['scored_on']} on {headline['rows']} rows"
        )
    unit = "rules" if version["kind"] == "scorecard" else "leaves"
    if pruning := version["pruning"]:
        before, after = pruning["before"], pruning["after"]
        auc = "" if before.get("auc") is None else f"auc {figure(before['auc'])} -> {figure(after['auc'])}, "
        say(
            f"Pruned by {pruning['method']}: {unit} {before['leaves']} -> {after['leaves']}, "
            f"{pruning['scored_on']} {auc}{pruning['metric']} "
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
    if editing := version["editing"]:
        before, after = editing["before"], editing["after"]
        for edit in (each for each in version["edits"] if each["version"] == version["parent"]):
            say(edit["text"])
        say(
            f"Edited: leaves {before['leaves']} -> {after['leaves']}, {editing['scored_on']} "
            f"{editing['metric']} {figure(before['score'])} -> {figure(after['score'])}"
        )
    if version["policy"]:
        actions.print_policy(version["policy"])
    if drivers := version["drivers"]:
        rest = f", and {len(drivers) - _MOST_DRIVERS} more" if len(drivers) > _MOST_DRIVERS else ""
        say(f"Drivers: {', '.join(map(_driver, drivers[:_MOST_DRIVERS]))}{rest}")
    scores.print_metrics({rows: metrics for rows, metrics in version["metrics"].items() if metrics})
    if headline:
        scores.print_ranking(version, version["metrics"][headline["scored_on"]])
    print_task(version)
    warn(version["warnings"])


def print_task(result: Document) -> None:
    say()
    say(f"Task: {result['task']}. {result['task_reason']}")


def _driver(driver: Document) -> str:
    direction = f" ({driver['direction']})" if driver["direction"] else ""
    return f"{driver['feature']} {driver['importance']:.0%}{direction}"

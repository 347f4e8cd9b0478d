"""The commands that predict, for a file, a row or a stored dataset."""

import os
from pathlib import Path
from typing import Any

import click

from whytree.cli import calling
from whytree.cli.output import deliver, figure, harmless, print_json, print_table, say, shown, warn
from whytree.client.client import Client
from whytree.client.options import Document

_answer_options = calling.together(
    calling.served_version,
    click.option("--fingerprint", help="Refuse to answer unless the version has this fingerprint."),
    click.option(
        "--explain", multiple=True, help="A part to add, such as reason_codes or counterfactuals. Repeatable."
    ),
    click.option("--desired", help="The action or class that counterfactuals aim for."),
    click.option("--fixed", multiple=True, help="A feature that counterfactuals cannot change. Repeatable."),
    click.option("--allow-absent", is_flag=True, help="Read a feature that is not given as missing."),
    calling.pairs("--rename", help="A column's name as sent, and the version's name for it. Repeatable."),
    click.option(
        "--on-error", help="fail, or row to answer the good rows and mark the bad.  [default: fail]"
    ),
)


@click.command()
@click.argument("model")
@click.argument("file", type=calling.FILE, required=False)
@calling.pairs("-s", "--set", "row", help="A cell of one row, instead of FILE. Repeatable.")
@_answer_options
@click.option("--reference", help="A label to find the recorded decision by.")
@calling.reading_options
@click.option("--csv", "as_csv", is_flag=True, help="Print the rows with their answers as CSV.")
@calling.output
@calling.as_json
@calling.calls_service
def predict(
    client: Client,
    model: str,
    as_json: bool,
    as_csv: bool,
    file: Path | None = None,
    row: Document | None = None,
    output: Path | None = None,
    **fields: Any,
) -> None:
    """Predict and explain, for the rows in FILE or for one row.

    --output writes CSV, or the answers alone as an Arrow stream if its name ends in .arrows.
    """
    table = file or row
    if table is None or (file and row):
        raise click.UsageError("Give either FILE or --set NAME=VALUE.")
    if as_csv or output:
        if as_json:
            raise click.UsageError("--json does not go with --csv or --output.")
        # Found out afterwards, it would lose answers that are already recorded as decisions.
        if output and not os.access(output if output.exists() else output.parent, os.W_OK):
            raise click.UsageError(f"Cannot write to '{click.format_filename(output)}'.")
        is_arrow = output is not None and output.suffix.lower() == ".arrows" and not as_csv
        deliver((client.predict_arrow if is_arrow else client.predict_csv)(model, table, **fields), output)
        return
    answer = client.predict(model, table, **fields)
    if as_json:
        print_json(answer)
    elif file:
        _print_answers(answer)
    else:
        _print_answer(answer)


@click.command()
@click.argument("model")
@click.argument("dataset")
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@_answer_options
@click.option("--reference", help="A column to find the recorded decisions by.")
@calling.calls_service
def score(client: Client, model: str, output: Path, **fields: Any) -> None:
    """Answer for every row of a stored DATASET. OUTPUT is CSV, or Parquet if its name ends in .parquet."""
    scores = client.score(model, **fields)
    say(f"Scored {scores['rows']:,} rows. The service keeps the answers at {scores['url']}", err=True)
    if scores.get("errors"):
        say(f"{scores['errors']:,} of them have no answer. The column 'error' says why.", err=True)
    client.save_scores(scores, output)


def _print_answers(found: Document) -> None:
    answers = {number: each for number, each in enumerate(found["predictions"]) if "error" not in each}
    added = [
        name for name in ("score", "action", "decision_id") if any(name in each for each in answers.values())
    ]
    has_reasons = any("reason_codes" in each["explanation"] for each in answers.values())
    rows = (
        [
            number,
            answer["prediction"],
            figure(_probability(answer)),
            *(_action(answer[name]) if name == "action" else answer[name] for name in added),
            *[", ".join(each["code"] for each in answer["explanation"].get("reason_codes", ()))]
            * has_reasons,
            _rule(answer["explanation"]),
        ]
        for number, answer in answers.items()
    )
    print_table(["row", "prediction", "probability", *added, *["reasons"] * has_reasons, "rule"], rows)
    for each in found["predictions"]:
        if "error" in each:
            say(f"Error: {each['error']['detail']}", err=True)
    say(f"By {found['model']} version {found['version']}, fingerprint {found['fingerprint']}", err=True)
    warn(warning for each in (found, *answers.values()) for warning in each["warnings"])


def _action(action: Document) -> str:
    return f"{action['name']} (by the rule '{action['rule']}')" if "rule" in action else str(action["name"])


def _probability(answer: Document) -> float | None:
    probability: float | None = answer.get("probabilities", {}).get(shown(answer["prediction"]))
    return probability


def _rule(explanation: Document) -> str:
    """One rule is not the whole reason where several trees or branches answer, and the text says so."""
    if "leading_rule" in explanation:
        return str(explanation["rule"]["text"])
    text = f"{explanation['rule']['id']}: {explanation['rule']['text']}"
    if assumed := [
        step["text"]
        for step in explanation.get("path", ())
        if step["observed"] is None and "missing" not in step["text"]
    ]:
        text += f" [assumed: {', '.join(assumed)}]"
    if explanation.get("items") and explanation["path"]:
        return f"{text} (the strongest of {len(explanation['items'])} that hold)"
    if "tree" in explanation:
        return f"{text} (in tree {explanation['tree']}, the strongest)"
    n_branches = len(explanation.get("branches", ())) + explanation.get("other_branches", {}).get("count", 0)
    return f"{text} (one of {n_branches} blended)" if n_branches else text


def _print_answer(answer: Document) -> None:
    if "error" in answer:
        raise click.ClickException(harmless(answer["error"]["detail"]))
    explanation, probability = answer["explanation"], _probability(answer)
    odds = "" if probability is None else f"probability {figure(probability)}, "
    say(f"{shown(answer['prediction'])} ({odds}{answer['model']} version {answer['version']})")
    if "action" in answer:
        say(f"Action: {_action(answer['action'])}")
    say(_rule(explanation))
    for reason in explanation.get("reason_codes", ()):
        say(f"Reason {reason['code']}: {reason['text']}")
    if "items" in explanation:
        items = (
            [each["id"], each["points"], " AND ".join(step["text"] for step in each["conditions"])]
            for each in explanation["items"]
        )
        lines = [["base", explanation["base"], ""], *items, ["score", answer["score"], ""]]
        print_table(["rule", "points", "holds because"], lines)
    for branch in explanation.get("branches", ()):
        say(f"Weight {figure(branch['weight'])}: {_rule(branch)}")
    if rest := explanation.get("other_branches"):
        say(f"Weight {figure(rest['weight'])}: {rest['count']} more, which give {shown(rest['prediction'])}")
    for member in explanation.get("paths", ()):
        say(f"Tree {member['tree']}: {_rule({'rule': member['rule'], 'path': member['path']})}")
    if "votes" in explanation:
        say("Votes: " + ", ".join(f"{label} {count}" for label, count in explanation["votes"].items()))
    if explanation.get("reason"):
        say("Reason: " + " AND ".join(step["text"] for step in explanation["reason"]))
    for other in explanation.get("counterfactuals") or ():
        changes = ", ".join(f"{name} = {shown(value)}" for name, value in other["changes"].items())
        outcome = _action(other["action"]) if "action" in other else shown(other["prediction"])
        say(f"{outcome} with {changes or 'no change'}")
    for part in ("contributions", "shap"):
        if credit := explanation.get(part):
            shares = sorted(credit["values"].items(), key=lambda share: -abs(share[1]))
            rows = [("(base)", credit["base"]), *shares, ("(sum)", credit["output"])]
            print_table([part, credit["scale"]], ((name, figure(value)) for name, value in rows))
    say(f"Fingerprint {answer['fingerprint']}")
    if "decision_id" in answer:
        say(f"Recorded as {answer['decision_id']}")
    warn(answer["warnings"])

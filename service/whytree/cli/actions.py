"""Printing a policy, and how many rows get each of its actions."""

from whytree.cli.output import figure, print_table, say, share, weight
from whytree.client.options import Document


def print_policy(policy: Document) -> None:
    for rule in policy["rules"]:
        say(
            f"Rule '{rule['name']}': {rule['action']} if "
            f"{' AND '.join(each['text'] for each in rule['when'])}"
        )
    for band in policy["bands"]:
        reach = f"if the {policy['on']} is below {band['below']}" if "below" in band else "otherwise"
        say(f"Band: {band['action']} {reach}")
    if not policy["bands"]:
        say("Otherwise the action is the predicted class.")


def print_volumes(actions: list[Document], rules: list[Document], title: str = "action") -> None:
    for heading, volumes in ((title, actions), ("policy rule", rules)):
        if volumes:
            outcome = "mean" if "mean" in volumes[0] else "rate"
            say()
            print_table(
                [heading, "rows", "share", outcome],
                (
                    [each["name"], weight(each["rows"]), share(each["share"] or 0), figure(each[outcome])]
                    for each in volumes
                ),
            )

"""The breaks that were made on purpose. CHANGELOG.md tells users of each, and how to upgrade."""

from typing import NamedTuple


class Accepted(NamedTuple):
    release: str  # the recording whose promise is broken
    wording: str  # as `breaks.py` gives it
    heading: str  # of its entry in CHANGELOG.md


ACCEPTED = [
    Accepted(
        "first",
        "POST /prune > body > method: default changed",
        "Pruning goes by log loss unless a method is named",
    ),
    # A distilled tree keeps to `monotone`, so there is nothing left to warn of.
    Accepted("first", "codes > not_monotone: removed", "Distilling goes by log loss"),
    Accepted("first", "codes > categories_merged: removed", "Learners keep to their rows, and find more"),
]

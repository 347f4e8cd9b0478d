"""Finding a model's columns among the names that were sent."""

import re
from collections import defaultdict
from collections.abc import Iterable

from whytree.tables.spelling import fold, narrow, unquoted


def match_names(wanted: Iterable[str], sent: Iterable[str]) -> dict[str, str]:
    """The name sent for each one wanted: itself, or else the only one that differs in spelling alone."""
    ours, theirs = set(wanted), set(sent)
    matches = {name: name for name in ours & theirs}
    if len(matches) < min(len(ours), len(theirs)):
        offered = _by_fold(theirs - ours)
        for folded, names in _by_fold(ours - theirs).items():
            if len(names) == len(offered[folded]) == 1:
                matches[names[0]] = offered[folded][0]
        # LightGBM writes a name's spaces as underscores.
        for name in sorted(theirs.difference(matches.values())):
            if (joined := name.replace(" ", "_")) in ours:
                matches.setdefault(joined, name)
    return matches


def words_of(name: str) -> list[str]:
    """`customerID`, `Customer ID` and `customer_id` all give `customer` and `id`."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _by_fold(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[fold(narrow(unquoted(name)))].append(name)
    return groups

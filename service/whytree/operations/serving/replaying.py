"""Comparing a replayed answer with its record. A field that answers have gained since is no difference.

Nor is what answers have since left out: an early record spells out long sets, and lists every branch.
"""

import re
from collections.abc import Mapping
from math import isclose
from typing import Any

from whytree.engine.model.category_sets import MENTION, CategorySet
from whytree.engine.model.conditions import set_text
from whytree.engine.model.rules import Document

COMPARED = ("prediction", "probabilities", "score", "action", "explanation")
# Their keys are classes or features and not fields, so another key is a difference.
_BY_NAME = frozenset(["probabilities", "changes", "values", "votes", "weights"])

SetsByTree = Mapping[int | None, Mapping[str, CategorySet]]


def differing_parts(recorded: Document, replayed: Document, sets: SetsByTree) -> list[str]:
    return [
        part
        for part in COMPARED
        if part in recorded and not _Comparison(sets).agree(recorded[part], replayed.get(part), part, None)
    ]


class _Comparison:
    def __init__(self, sets: SetsByTree) -> None:
        self._sets = sets

    def agree(self, recorded: Any, replayed: Any, field: str, tree: int | None) -> bool:
        if isinstance(recorded, dict) and isinstance(replayed, dict) and field not in _BY_NAME:
            tree = replayed.get("tree", tree)
            recorded, replayed = _with_branches_of(recorded, replayed), self._as_of(recorded, replayed, tree)
            return all(
                name in replayed and self.agree(each, replayed[name], name, tree)
                for name, each in recorded.items()
            )
        if isinstance(recorded, list) and isinstance(replayed, list) and len(recorded) == len(replayed):
            return all(self.agree(old, new, field, tree) for old, new in zip(recorded, replayed, strict=True))
        if recorded != replayed and isinstance(replayed, str) and field in ("text", "explanation"):
            return bool(recorded == MENTION.sub(lambda found: self._spelt_out(found, tree), replayed))
        return bool(recorded == replayed)

    def _as_of(self, recorded: Document, replayed: Document, tree: int | None) -> Document:
        # A record from before blends had a name shows the leading rule as its `rule`.
        if "leading_rule" in replayed and "leading_rule" not in recorded:
            return replayed | {"rule": replayed["leading_rule"]}
        if "set" in replayed and "set" not in recorded:
            return replayed | {"value": self._sets[tree][replayed["set"]].labels}
        return replayed

    def _spelt_out(self, mention: re.Match[str], tree: int | None) -> str:
        named = self._sets[tree].get(mention[1])
        return mention[0] if named is None else set_text(named.labels)


def _with_branches_of(recorded: Document, replayed: Document) -> Document:
    """Without the branches that the replay only sums up, if they come to its sum."""
    if (
        "other_branches" in recorded
        or "branches" not in recorded
        or not (rest := replayed.get("other_branches"))
    ):
        return recorded
    ids = {branch["rule"]["id"] for branch in replayed["branches"]}
    listed = [branch for branch in recorded["branches"] if branch["rule"]["id"] in ids]
    weights = [branch["weight"] for branch in recorded["branches"] if branch["rule"]["id"] not in ids]
    is_same = len(weights) == rest["count"] and isclose(sum(weights), rest["weight"])
    return recorded | {"branches": listed} if is_same else recorded

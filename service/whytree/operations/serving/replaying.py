"""Comparing a replayed answer with its record. A field that answers have gained since is no difference."""

from typing import Any

from whytree.engine.model.rules import Document

COMPARED = ("prediction", "probabilities", "score", "explanation")
# Their keys are classes or features and not fields, so another key is a difference.
_BY_NAME = frozenset(["probabilities", "changes", "values", "votes", "weights"])


def differing_parts(recorded: Document, replayed: Document) -> list[str]:
    return [
        part for part in COMPARED if part in recorded and not _agree(recorded[part], replayed.get(part), part)
    ]


def _agree(recorded: Any, replayed: Any, field: str) -> bool:
    if isinstance(recorded, dict) and isinstance(replayed, dict) and field not in _BY_NAME:
        # A record from before blends had a name shows the leading rule as its `rule`.
        if "leading_rule" in replayed and "leading_rule" not in recorded:
            replayed = replayed | {"rule": replayed["leading_rule"]}
        return all(name in replayed and _agree(each, replayed[name], name) for name, each in recorded.items())
    if isinstance(recorded, list) and isinstance(replayed, list) and len(recorded) == len(replayed):
        return all(_agree(old, new, field) for old, new in zip(recorded, replayed, strict=True))
    return bool(recorded == replayed)

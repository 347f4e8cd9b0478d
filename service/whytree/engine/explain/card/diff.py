"""What changed from one card to another, rule by rule."""

from collections.abc import Sequence

from whytree.engine.explain.joint import Reader, joint_columns, restater
from whytree.engine.model.card_rules import CardRules
from whytree.engine.model.rules import Document
from whytree.engine.model.scorecard import Scorecard


def card_changes(cards: Sequence[Scorecard], readers: Sequence[Reader]) -> Document:
    """Two rules are the same if they hold for the same rows, whatever their ids."""
    joint, books, sides = joint_columns(cards), list(map(CardRules, cards)), []
    for book, reader in zip(books, readers, strict=True):
        restated, side = restater(book.model, reader, joint), dict[object, Document]()
        for premise, rule in zip(book.model.premises, book.rules(), strict=True):
            meaning: object = frozenset(map(restated, premise))
            while meaning in side:  # an imported card may repeat a rule
                meaning = (meaning,)
            side[meaning] = rule
        sides.append(side)
    old, new = sides
    pairs = [(old[meaning], rule) for meaning, rule in new.items() if meaning in old]
    changed = [
        {"from": before, "to": after} for before, after in pairs if before["points"] != after["points"]
    ]
    headings = [book.heading() for book in books]
    return {
        "added": [rule for meaning, rule in new.items() if meaning not in old],
        "removed": [rule for meaning, rule in old.items() if meaning not in new],
        "changed": changed,
        "unchanged": len(pairs) - len(changed),
        **{
            name: {"from": headings[0][name], "to": headings[1][name]}
            for name in ("base", "scale", "threshold")
        },
    }

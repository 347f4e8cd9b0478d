"""A scorecard as text and as rows of a spreadsheet, from the documents that its listing has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from whytree.engine.model.card_rules import BASE, CardRules
from whytree.engine.model.conditions import as_text, speaks_of_gaps
from whytree.engine.model.rules import Document, premise

Rows = tuple[list[str], Iterable[list[Any]]]


def instructions(book: CardRules) -> Iterator[str]:
    """All that someone with a pencil needs to know besides the rules."""
    card = book.model
    yield f"Start from {book.amount(card.base)}, and add each rule that holds."
    if card.scale is None:
        yield f"The sum is the predicted {as_text(card.target.name)}."
        return
    event, other = (
        as_text(card.target.categories[each]) for each in (card.positive_class, 1 - card.positive_class)
    )
    even_odds, doubling = card.scale
    score = f"(score {'-' if even_odds > 0 else '+'} {abs(even_odds)})" if even_odds else "score"
    yield f"P({event}) = 1 / (1 + 2 ^ ({'-' * (doubling > 0)}{score} / {abs(doubling)}))."
    if threshold := card.threshold:
        yield f"The answer is {event} where score {threshold.op} {threshold.score}, and otherwise {other}."
    else:
        yield f"The answer is always {as_text(card.target.categories[card.class_at(0)])}."


def gap_notes(book: CardRules) -> Iterator[str]:
    """A condition's text speaks of gaps only where training saw some. These lines do so for the rest."""
    features, met = book.model.features, defaultdict(list)
    for rule, conditions in enumerate(book.model.premises):
        for each in conditions:
            if each.or_missing and not speaks_of_gaps(each, features):
                met[as_text(features[each.feature].name)].append(book.rule_id(rule))
    ending = ", and these:" if met else "."
    yield f"A missing value, or a category new to the card, meets only the conditions that say so{ending}"
    yield from (f"{name} in {', '.join(rules)}." for name, rules in met.items())


def card_lines(book: CardRules, rules: Iterable[Document], *, is_grouped: bool) -> Iterator[str]:
    yield from instructions(book)
    for feature, group in groupby(rules, itemgetter("feature") if is_grouped else lambda _: None):
        yield from ["", as_text(feature)] if feature else [""]
        yield from (f"{'  ' * is_grouped}{rule['id']}: {rule['text']}  [{_summary(rule)}]" for rule in group)
    yield from ("", *gap_notes(book))
    if risks := book.heading()["risks"]:
        card, width = book.model, max(len(str(each)) for each in ("Score", *map(itemgetter("score"), risks)))
        yield from ("", f"{'Score':>{width}}  P({as_text(card.target.categories[card.positive_class])})")
        yield from (f"{each['score']:>{width}}  {each['probability']:#.4g}" for each in risks)


def _summary(rule: Document) -> str:
    text = f"support {round(rule['support'], 2)}"
    if rule.get("rate") is not None:
        return f"{text}, rate {rule['rate']:.3f}"
    return text if rule.get("mean") is None else f"{text}, mean {rule['mean']:.4g}"


def card_rows(book: CardRules, rules: Iterable[Document]) -> Rows:
    """The base comes first, as a rule that always holds."""
    card = book.model
    header = [
        "id",
        "feature",
        "conditions",
        "points",
        "support",
        "mean" if card.is_regression else "rate",
        "text",
    ]
    base = book.base_rule() | {
        "id": BASE,
        "points": card.shown(card.base),
        "text": " ".join([*instructions(book), *gap_notes(book)]),
    }
    named = (rule | {"conditions": premise(each["text"] for each in rule["conditions"])} for rule in rules)
    return header, ([rule.get(name) for name in header] for rule in (base, *named))


def risk_rows(book: CardRules) -> Rows:
    header = ["score", "probability", "prediction"]
    return header, ([each[name] for name in header] for each in book.heading()["risks"])

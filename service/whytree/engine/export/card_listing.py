"""A scorecard as text and as rows of a spreadsheet, from the documents that its listing has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from whytree.engine.model.card_rules import CardRules
from whytree.engine.model.conditions import as_text, speaks_of_gaps
from whytree.engine.model.rules import Document, premise
from whytree.engine.model.scorecard import Scorecard


class CardListing:
    def __init__(self, card: Scorecard) -> None:
        self._book = CardRules(card)

    def instructions(self) -> Iterator[str]:
        """All that someone with a pencil needs to know besides the rules."""
        card = self._book.model
        yield f"Start from {self._book.amount(card.base)}, and add each rule that holds."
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
            when = f"score {threshold.op} {threshold.score}"
            yield f"The answer is {event} where {when}, and otherwise {other}."
        else:
            yield f"The answer is always {as_text(card.target.categories[card.class_at(0)])}."

    def gap_notes(self) -> Iterator[str]:
        """A condition's text speaks of gaps only where training saw some. These lines do so for the rest."""
        features, met = self._book.model.features, defaultdict(list)
        for rule, conditions in enumerate(self._book.model.premises):
            for each in conditions:
                if each.or_missing and not speaks_of_gaps(each, features):
                    met[as_text(features[each.feature].name)].append(self._book.rule_id(rule))
        ending = ", and these:" if met else "."
        yield f"A missing value, or a category new to the card, meets only the conditions that say so{ending}"
        yield from (f"{name} in {', '.join(rules)}." for name, rules in met.items())

    def lines(self, rules: Iterable[Document], sort: str | None) -> Iterator[str]:
        is_grouped = sort is None
        yield from self.instructions()
        for feature, group in groupby(rules, itemgetter("feature") if is_grouped else lambda _: None):
            yield from ["", as_text(feature)] if feature else [""]
            yield from (
                f"{'  ' * is_grouped}{rule['id']}: {rule['text']}  [{_summary(rule)}]" for rule in group
            )
        yield from ("", *self.gap_notes())
        if risks := self._book.heading()["risks"]:
            event = as_text(self._book.model.class_keys[self._book.model.positive_class])
            width = max(len(str(each)) for each in ("Score", risks[0]["score"], risks[-1]["score"]))
            yield from ("", f"{'Score':>{width}}  P({event})")
            yield from (f"{each['score']:>{width}}  {each['probability']:#.4g}" for each in risks)

    def rows(self, rules: Iterable[Document]) -> tuple[list[str], Iterator[list[Any]]]:
        """The header, and the rows. The base comes first, as a rule that always holds."""
        card = self._book.model
        figure = "mean" if card.is_regression else "rate"
        header = ["id", "feature", "conditions", "points", "support", figure, "text"]
        base = self._book.base_rule() | {
            "points": card.shown(card.base),
            "text": " ".join([*self.instructions(), *self.gap_notes()]),
        }
        named = (
            rule | {"conditions": premise(each["text"] for each in rule["conditions"])} for rule in rules
        )
        return header, ([rule.get(name) for name in header] for rule in (base, *named))


def _summary(rule: Document) -> str:
    text = f"support {round(rule['support'], 2)}"
    if rule.get("rate") is not None:
        return f"{text}, rate {rule['rate']:.3f}"
    return text if rule.get("mean") is None else f"{text}, mean {rule['mean']:.4g}"

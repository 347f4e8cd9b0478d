"""A model's rules as text and as rows of a spreadsheet, from the documents that its listing has."""

from collections.abc import Iterable, Iterator
from typing import Any

from whytree.engine.export.card_listing import CardListing
from whytree.engine.export.outline import rule_line
from whytree.engine.kinds.table import views_of
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document

_OUTCOME = ("prediction", "support", "confidence", "lift")
_RATE_COLUMNS = "rate rate_low rate_high share_of_rows share_of_events held_out_support held_out_rate".split()  # noqa: SIM905


class RuleListing:
    """Of rules that each give an answer. With an `event`, they have its rates."""

    def __init__(self, model: Model, event: str | None) -> None:
        self._model, self._event = model, event

    def lines(self, rules: Iterable[Document], sort: str | None) -> Iterator[str]:
        return (rule_line(rule, self._event, with_rate=sort == "rate") for rule in rules)

    def rows(self, rules: Iterable[Document]) -> tuple[list[str], Iterator[list[Any]]]:
        """The header, and the rows."""
        header = ["id", "conditions", *_OUTCOME, *(["formula"] if self._model.formulas else [])]
        header += [*(f"probability_{key}" for key in self._model.class_keys), "text"]
        header += ["rmse"] * self._model.is_regression
        return header + ([] if self._event is None else _RATE_COLUMNS), map(_row, rules)


Listing = RuleListing | CardListing


def listing_of(model: Model, event: str | None) -> Listing:
    return CardListing(card) if (card := views_of(model).card) else RuleListing(model, event)


def _row(rule: Document) -> list[Any]:
    return [
        rule["id"],
        " AND ".join(condition["text"] for condition in rule["conditions"]) or None,
        *(rule[key] for key in _OUTCOME),
        *([rule["formula"]["text"]] if "formula" in rule else []),
        *rule.get("probabilities", {}).values(),
        rule["text"],
        *([] if "probabilities" in rule else [rule.get("rmse")]),
        *(_rate_cells(rule) if "rate" in rule else ()),
    ]


def _rate_cells(rule: dict[str, Any]) -> list[float | None]:
    held_out = rule.get("held_out", {})
    shares = rule["share_of_rows"], rule["share_of_events"]
    return [
        rule["rate"],
        *(rule["interval"] or (None, None)),
        *shares,
        *map(held_out.get, ("support", "rate")),
    ]

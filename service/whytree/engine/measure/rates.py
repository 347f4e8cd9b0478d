"""A two-class rule read as a risk: how often its training rows had the event, and how surely."""

from collections.abc import Callable

from whytree.engine.measure.intervals import share_interval
from whytree.engine.model.conditions import as_text
from whytree.engine.model.rules import Document, RuleBook

_DECIMALS = 12  # 1 - 0.9 is not quite 0.1


def rates_adder(book: RuleBook, event: int, n_rows: int | None) -> Callable[[Document], Document]:
    """`n_rows` is the number of training rows, if known. Heavy weights alone make no rate surer."""
    model, counts = book.model, book.total_counts()
    total, n_events, label = sum(counts), counts[event], as_text(model.target.categories[event])
    rows_per_weight = min(n_rows / total, 1) if n_rows and total else 1

    def with_rates(rule: Document) -> Document:
        support, rate = rule["support"], rule["confidence"]
        if rate is not None:
            rate = round(rate if book.conclusion(rule) == label else 1 - rate, _DECIMALS)
        return rule | {
            "rate": rate,
            "interval": None if rate is None else share_interval(rate, support * rows_per_weight),
            "share_of_rows": support / total if total else None,
            "share_of_events": support * (rate or 0) / n_events if n_events else None,
        }

    return with_rates

"""Linear formulas: the one description behind a model tree's predictions and the rules that print them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import DAY, Column, show_date, show_number, show_time
from whytree.engine.model.conditions import as_text


class Input(NamedTuple):
    """A feature read as a number: itself, the days since `origin`, or 1 among `categories` and else 0."""

    feature: int
    origin: float | None = None
    categories: tuple[int, ...] | None = None

    def read(self, values: Floats, rows: Positions) -> Floats:
        """NaN where a number or a date is missing."""
        cells: Floats = values[self.feature][rows]
        if self.categories is not None:
            return np.asarray(np.equal.outer(self.categories, cells).any(axis=0), dtype=np.float64)
        return cells if self.origin is None else (cells - self.origin) / DAY


class Term(NamedTuple):
    """`mean` and `spread` are the input's over the node's training rows. No prediction uses them."""

    input: Input
    coefficient: float
    if_missing: float
    mean: float
    spread: float

    def read(self, values: Floats, rows: Positions) -> Floats:
        numbers = self.input.read(values, rows)
        return np.where(np.isnan(numbers), self.if_missing, numbers)


class Formula(NamedTuple):
    """`squared_error` is summed, by weight, over the node's training rows."""

    intercept: float
    terms: tuple[Term, ...] = ()
    squared_error: float = 0.0

    @property
    def features(self) -> set[int]:
        return {term.input.feature for term in self.terms}

    @property
    def level(self) -> float:
        """The mean answer for the node's training rows."""
        return self.intercept + sum(term.coefficient * term.mean for term in self.terms)

    def apply(self, values: Floats, rows: Positions) -> Floats:
        """Adds up from left to right, as whoever reads the rule would, so both agree to the last bit."""
        answers = np.full(len(rows), self.intercept)
        with np.errstate(over="ignore", invalid="ignore"):
            for term in self.terms:
                answers += term.coefficient * term.read(values, rows)
        return answers


def describe_formula(formula: Formula, features: Sequence[Column]) -> dict[str, Any]:
    """The formula as the API writes it."""
    terms = [_describe_term(term, features[term.input.feature]) for term in formula.terms]
    text = str(show_number(formula.intercept))
    for term in terms:
        text += f" {'-' if term['coefficient'] < 0 else '+'} {abs(term['coefficient'])} * {term['text']}"
    if stand_ins := [f"{term['text']} = {term['if_missing']}" for term in terms if "categories" not in term]:
        text += f" (if missing: {', '.join(stand_ins)})"
    return {"intercept": show_number(formula.intercept), "terms": terms, "text": text}


def _describe_term(term: Term, column: Column) -> dict[str, Any]:
    # Without quotes, a name such as `a - b` or `2020` would be read as arithmetic.
    name = column.name if column.name.isidentifier() else json.dumps(column.name, ensure_ascii=False)
    document = {
        "feature": column.name,
        "coefficient": show_number(term.coefficient),
        "if_missing": show_number(term.if_missing),
    }
    if term.input.categories is not None:
        labels = [column.categories[code] for code in term.input.categories]
        listed = ", ".join(as_text(label, listed=True) for label in labels)
        test = f"= {listed}" if len(labels) == 1 else f"in {{{listed}}}"
        return document | {"categories": labels, "text": f"[{name} {test}]"}
    if term.input.origin is not None:
        since = (show_date if column.type == "date" else show_time)(term.input.origin, whole_days=True)
        return document | {"since": since, "text": f"days({name} - {since})"}
    return document | {"text": name}


def formula_document(formula: Formula) -> dict[str, Any]:
    """The formula as it is stored."""
    terms = [term._asdict() | {"input": term.input._asdict()} for term in formula.terms]
    return formula._asdict() | {"terms": terms}


def read_formula(document: dict[str, Any]) -> Formula:
    terms = tuple(Term(**term | {"input": _read_input(**term["input"])}) for term in document["terms"])
    return Formula(document["intercept"], terms, document["squared_error"])


def _read_input(feature: int, origin: float | None, categories: list[int] | None) -> Input:
    return Input(feature, origin, None if categories is None else tuple(categories))

"""What rows with the same decider share, and how one row's explanation is worded from that."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from whytree.engine.memos import Key, Memo
from whytree.engine.model._cells import has_gap
from whytree.engine.model.arrays import Flags, Floats, Ints, Positions
from whytree.engine.model.columns import Column, Label
from whytree.engine.model.conditions import Condition, as_text, merged, observed_sum, speaks_of_gaps
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document, RuleBook, premise, show_weight

# By (row, feature): what was sent where training never saw that category.
Unseen = Mapping[tuple[int, int], object]

BLEND = "blend"
MOST_BRANCHES_NAMED = 5


def answer_of(outcome: Document) -> Document:
    return {key: outcome[key] for key in ("prediction", "probabilities") if key in outcome}


class Route(NamedTuple):
    """`clauses` are the rule's conditions as text, each with the features that it takes to have a value."""

    steps: list[tuple[Document, Condition, Column]]
    rule: Document
    answer: Document
    clauses: list[tuple[str, list[int]]]

    @classmethod
    def read(cls, book: RuleBook, decider: int) -> "Route":
        rule, steps, features = book.rule(decider), book.steps(decider), book.model.features
        return cls(
            [(book.describe(step), step, features[step.feature]) for step in steps],
            {key: rule[key] for key in ("id", "text", "support", "confidence", "formula") if key in rule},
            answer_of(rule),
            [
                (described["text"], [] if speaks_of_gaps(each, features) else each.features)
                for each, described in zip(merged(steps), rule["conditions"], strict=True)
            ],
        )

    def n_bytes(self) -> int:
        """Roughly, beside the conditions that it shares with other routes."""
        n_classes = len(self.answer.get("probabilities", ()))
        return 1000 + 200 * len(self.steps) + 70 * n_classes + 4 * len(self.rule["text"])

    def answered(self, path: list[Document]) -> Document:
        return {**self.answer, "warnings": [], "explanation": {"path": path, "rule": self.rule}}

    def path(self, cells: list[float], row: int, unseen: Unseen) -> list[Document]:
        path = []
        for described, condition, column in self.steps:
            step = described.copy()
            feature, terms = condition.feature, condition.terms
            step["observed"] = observed = observed_sum(terms, cells) if terms else column.show(cells[feature])
            if observed is None:
                step["observed"] = unseen.get((row, feature))
                if not described["or_missing"]:
                    step["assumed"] = True
            path.append(step)
        return path

    def premise(self, gaps: Collection[int] = ()) -> str:
        """For a row that lacks the features in `gaps`."""
        return premise(
            f"{text} (assumed)" if any(feature in gaps for feature in features) else text
            for text, features in self.clauses
        )

    def marked_rule(self, gaps: Collection[int]) -> Document:
        """The rule for a table of answers, which has no path to show the values that the row lacks."""
        conclusion = self.rule["text"].removeprefix(f"IF {self.premise()}")
        return self.rule | {"text": f"IF {self.premise(gaps)}{conclusion}"}


class Headlines(NamedTuple):
    """Row i's explanation leads with `rules[places[i]]`, which in an ensemble is of tree `trees[i]`."""

    rules: list[Document]
    places: Positions
    trees: Ints | None


def remembered(read: Callable[[Key], Route]) -> Callable[[Key], Route]:
    return Memo(read, lambda _, route: route.n_bytes()).__getitem__


def headlines_of(
    routes: list[Route],
    places: Positions,
    blends: dict[int, Document],
    values: Floats,
    trees: Ints | None = None,
) -> Headlines:
    """Row i took `routes[places[i]]`. A rule's text marks the conditions on values that its row lacks."""
    rules = [route.rule for route in routes]
    if has_gap(values):
        _mark_assumed(rules, routes, places, np.isnan(values))
    places[list(blends)] = len(rules) + np.arange(len(blends))
    return Headlines([*rules, *blends.values()], places, trees)


def _mark_assumed(rules: list[Document], routes: list[Route], places: Positions, is_gap: Flags) -> None:
    """Adds marked rules, and moves the rows that need them there."""
    gappy = np.flatnonzero(is_gap.any(axis=1))
    is_cited = np.zeros((len(routes), len(is_gap)), dtype=bool)
    for place, route in enumerate(routes):
        is_cited[place, [feature for _, features in route.clauses for feature in features]] = True
    is_assumed = is_cited[:, gappy][places] & is_gap[gappy].T
    marked: dict[tuple[int, bytes], int] = {}
    for row in np.flatnonzero(is_assumed.any(axis=1)).tolist():
        if (key := (places.item(row), is_assumed[row].tobytes())) not in marked:
            marked[key] = len(rules)
            rules.append(routes[key[0]].marked_rule(gappy[is_assumed[row]].tolist()))
        places[row] = marked[key]


def blend_of_branches(
    model: Model, prediction: Label, heaviest: Mapping[str, float], supports: Sequence[float]
) -> Document:
    """What stands for the rule of a split row, none of whose leaves gives its answer.

    `heaviest` has the shares of a few rules, by id, and `supports` those of all that the row reached.
    """
    parts = [f"{rule} ({share:.0%})" for rule, share in heaviest.items()]
    if n_others := len(supports) - len(parts):
        parts.append(f"{n_others:,} more")
    how = f"A missing value split the row, and the blend of {', '.join(parts[:-1])} and {parts[-1]}"
    return _blend(model, prediction, how, show_weight(sum(supports)))


def blend_of_trees(
    model: Model, prediction: Label, tree: int, route: Route, gaps: Collection[int]
) -> Document:
    """What stands for the rule of an ensemble, where even the strongest tree's names another answer."""
    how = f"{route.rule['id']} of tree {tree} pulls hardest, as {route.premise(gaps)}. The blend of all trees"
    return _blend(model, prediction, how, show_weight(model.trees[tree].weight.item(0)))


def _blend(model: Model, prediction: Label, how: str, support: float) -> Document:
    answer = f"{as_text(model.target.name)} = {as_text(prediction)}"
    text = f"No single rule gives this answer. {how} gives {answer}"
    return {"id": BLEND, "text": text, "support": support, "confidence": None}

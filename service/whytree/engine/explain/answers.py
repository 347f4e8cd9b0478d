"""Any model's answers. They are predicted once, and explained only as far as they are read."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from orjson import Fragment

from whytree.engine.explain.by_tree import EveryPath, Votes
from whytree.engine.explain.card.contributions import CardContributions
from whytree.engine.explain.card.counterfactuals import CardCounterfactuals
from whytree.engine.explain.card.items import CardExplainer
from whytree.engine.explain.card.reason import CardReason
from whytree.engine.explain.card.reason_codes import CardReasonCodes
from whytree.engine.explain.contributions import Contributions
from whytree.engine.explain.counterfactuals import Counterfactuals
from whytree.engine.explain.effort import Effort
from whytree.engine.explain.forms import Forms
from whytree.engine.explain.part import NO_GOAL, Batch, CounterfactualGoal, Dictionary, Part, Subject
from whytree.engine.explain.paths import Explainer
from whytree.engine.explain.reason import Reason
from whytree.engine.explain.reason_codes import ReasonCodes
from whytree.engine.explain.routes import Headlines, Unseen
from whytree.engine.explain.shap import Shap
from whytree.engine.explain.strongest import EnsembleExplainer
from whytree.engine.model._cells import has_gap
from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy
from whytree.engine.model.rule_list import rows_meeting
from whytree.engine.model.rules import Document
from whytree.problems import Invalid, Notice, listing, notice

# These come with the answer itself, wherever they apply.
_GIVEN = ("path", "rule", "branches")
_ADDED: dict[str, type[Part]] = {
    "contributions": Contributions,
    "shap": Shap,
    "votes": Votes,
    "paths": EveryPath,
    "reason": Reason,
    "counterfactuals": Counterfactuals,
    "reason_codes": ReasonCodes,
}
_OF_CARD: dict[str, type[Part]] = _ADDED | {
    "contributions": CardContributions,
    "reason": CardReason,
    "counterfactuals": CardCounterfactuals,
    "reason_codes": CardReasonCodes,
}
PARTS = (*_GIVEN, *_ADDED)

# False for no explanation, True for the default one, or the parts to add to that.
Explain = bool | Collection[str]
RowWarnings = Iterable[tuple[int, Notice]]


def _explainer(subject: Subject) -> Explainer | EnsembleExplainer | CardExplainer:
    if subject.views.card:
        return CardExplainer(subject)
    return EnsembleExplainer(subject) if subject.views.ensemble else Explainer(subject.model)


def _of_gaps(policy: Policy, batch: Batch) -> RowWarnings:
    """For each rule that might have decided a row, had a missing value been known."""
    is_gap = np.isnan(batch.cells)
    for place, rule in enumerate(policy.rules):
        rows = np.flatnonzero(is_gap[list(rule.needs)].any(axis=0) & (batch.places > place))
        if not len(rows):
            continue
        cells = batch.cells.take(rows, axis=1)
        is_open = np.all(
            [rows_meeting(each._replace(or_missing=True), cells) for each in rule.conditions], axis=0
        )
        for column in rule.needs:
            name = policy.columns[column].name
            warning = notice(
                "missing_for_policy",
                f"'{name}' is missing, so the policy rule '{rule.name}' was taken not to hold.",
                name,
            )
            yield from ((row, warning) for row in rows[is_open & is_gap[column, rows]].tolist())


class Answerer:
    """Built once for a model, and safe to share between threads."""

    def __init__(
        self, model: Model, policy: Policy | None = None, dictionary: Dictionary | None = None
    ) -> None:
        self.subject = subject = Subject(model, policy, dictionary)
        self.explainer, added = _explainer(subject), _OF_CARD if subject.views.card else _ADDED
        self.forms = Forms(self.explainer, policy) if isinstance(self.explainer, Explainer) else None
        self._parts = {name: part(subject) for name, part in added.items()}
        self._obstacles = {name: part.obstacle() for name, part in self._parts.items()}
        self._defaults = {name: part for name, part in self._parts.items() if part.is_default()}
        self._seconds_of_part = cache(lambda name: self._parts[name].seconds_a_row())

    def answers(
        self,
        values: Floats,
        unseen: Unseen,
        *,
        explain: Explain,
        goal: CounterfactualGoal = NO_GOAL,
        warnings: RowWarnings = (),
        cells: Floats | None = None,
        errors: Mapping[int, Document] = {},
    ) -> "Answers":
        """`cells` are the rows as the policy reads them. A row among the `errors` gets that for an answer."""
        return Answers(
            self, Batch(self.subject, values, unseen, goal, cells=cells), explain, warnings, errors
        )

    @property
    def effort(self) -> Effort:
        return self.subject.effort

    def seconds_a_row(self, explain: Explain) -> float:
        """Of the parts that it asks for."""
        return sum(map(self._seconds_of_part, self.parts(explain)))

    def offered(self) -> list[str]:
        return [*_GIVEN, *(name for name in _ADDED if not self._obstacles[name])]

    def parts(self, explain: Explain) -> dict[str, Part]:
        """The default parts and those named. Refuses a part that the model cannot give."""
        if isinstance(explain, bool):
            return self._defaults
        for name in explain:
            if obstacle := self._obstacles.get(name):
                offered = [each for each in self.offered() if each != "branches"]  # only split rows have them
                cure = f"This version offers {listing(offered, most=len(offered))}."
                raise Invalid(
                    "part_not_offered", f"There is no '{name}' here: {obstacle}. {cure}", field="explain"
                )
        return self._defaults | {name: part for name, part in self._parts.items() if name in explain}


class Answers:
    """`outputs` and `deciders` are as `Model.predict` gives them, and `places` as `Policy.decide` does.

    The rest is made when it is asked for.
    """

    def __init__(
        self,
        answerer: Answerer,
        batch: Batch,
        explain: Explain,
        warnings: RowWarnings,
        errors: Mapping[int, Document],
    ) -> None:
        self.outputs, self.deciders, self.explain = batch.outputs, batch.deciders, explain
        self.policy, self.places, self.scores, self.errors = (
            batch.subject.policy,
            batch.places,
            batch.scores,
            errors,
        )
        self._answerer, self._batch, self._unread_warnings = answerer, batch, iter(warnings)
        if self.policy is not None and self.policy.rules and has_gap(batch.cells):
            of_answered = (each for each in _of_gaps(self.policy, batch) if each[0] not in errors)
            self._unread_warnings = chain(self._unread_warnings, of_answered)
        self._parts = answerer.parts(explain)
        self._warnings: dict[int, list[Notice]] = {}
        self._explained: dict[str, Sequence[object]] = {}
        self._headlines: Headlines | None = None

    def warnings(self) -> dict[int, list[Notice]]:
        """By row."""
        if not isinstance(self.explain, bool):  # a part that was named may have warnings of its own
            self._make_parts()
        for row, warning in self._unread_warnings:
            self._warnings.setdefault(row, []).append(warning)
        return self._warnings

    def documents(self, *, always_explain: bool = False) -> list[Document]:
        """Each row's whole answer."""
        explain = always_explain or self.explain is not False
        if explain and self._parts:
            self._make_parts()
        documents = self._documents(range(len(self.outputs)), explain=explain)
        for name, column in self._explained.items() if explain else ():
            for document, explained in zip(documents, column, strict=True):
                document["explanation"][name] = explained
        return self._with_errors(documents)

    def for_json(self) -> Sequence[Fragment | Document]:
        """`documents`, most of them as JSON already, which for many rows is several times quicker."""
        forms, explain = self._answerer.forms, self.explain is not False
        if forms is None or self._parts:
            return self.documents()
        # A form has no place for warnings, nor for an unseen category, which always comes with one.
        found, warned = forms.filled(self._batch, explain=explain), self.warnings()
        rest = [row for row, answer in enumerate(found) if answer is None or row in warned]
        for row, document in zip(rest, self._documents(rest, explain=explain), strict=True):
            found[row] = document
        return self._with_errors(found)

    def figures(self) -> dict[str, NDArray[Any]]:
        """By name, what each row's answer has besides its prediction and probabilities."""
        explainer = self._answerer.explainer
        return explainer.figures(self._batch) if isinstance(explainer, CardExplainer) else {}

    def headlines(self) -> Headlines:
        """The rule that each row's explanation leads with, without making the explanations."""
        if self._headlines is None:
            self._headlines = self._answerer.explainer.headlines(self._batch)
        return self._headlines

    def _documents(self, rows: Sequence[int], *, explain: bool) -> list[Document]:
        documents = self._answerer.explainer.answers(self._batch, rows, explain=explain)
        if warnings := self.warnings():
            for row, document in zip(rows, documents, strict=True):
                document["warnings"] += warnings.get(row, ())
        if self.policy is not None:
            for row, document in zip(rows, documents, strict=True):
                document["action"] = self.policy.outcomes[self.places.item(row)]
        return documents

    def _with_errors(self, answers: list[Any]) -> list[Any]:
        for row, error in self.errors.items():
            answers[row] = {"error": error}
        return answers

    def _make_parts(self) -> None:
        if self._explained:
            return
        self._explained = {name: part.explain(self._batch) for name, part in self._parts.items()}
        self._unread_warnings = chain(self._unread_warnings, self._batch.warnings)

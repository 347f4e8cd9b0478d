"""Any model's answers. They are predicted once, and explained only as far as they are read."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import Any

from numpy.typing import NDArray
from orjson import Fragment

from whytree.engine.explain.by_tree import EveryPath, Votes
from whytree.engine.explain.card.contributions import CardContributions
from whytree.engine.explain.card.counterfactuals import CardCounterfactuals
from whytree.engine.explain.card.items import CardExplainer
from whytree.engine.explain.card.reason import CardReason
from whytree.engine.explain.contributions import Contributions
from whytree.engine.explain.counterfactuals import Counterfactuals
from whytree.engine.explain.effort import Effort
from whytree.engine.explain.forms import Forms
from whytree.engine.explain.part import NO_GOAL, Batch, CounterfactualGoal, Part, Subject
from whytree.engine.explain.paths import Explainer
from whytree.engine.explain.reason import Reason
from whytree.engine.explain.routes import Headlines, Unseen
from whytree.engine.explain.shap import Shap
from whytree.engine.explain.strongest import EnsembleExplainer
from whytree.engine.model.arrays import Floats
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document
from whytree.problems import Invalid, Notice, listing

# These come with the answer itself, wherever they apply.
_GIVEN = ("path", "rule", "branches")
_ADDED: dict[str, type[Part]] = {
    "contributions": Contributions,
    "shap": Shap,
    "votes": Votes,
    "paths": EveryPath,
    "reason": Reason,
    "counterfactuals": Counterfactuals,
}
_OF_CARD: dict[str, type[Part]] = _ADDED | {
    "contributions": CardContributions,
    "reason": CardReason,
    "counterfactuals": CardCounterfactuals,
}
PARTS = (*_GIVEN, *_ADDED)

# False for no explanation, True for the default one, or the parts to add to that.
Explain = bool | Collection[str]
RowWarnings = Iterable[tuple[int, Notice]]


def _explainer(subject: Subject) -> Explainer | EnsembleExplainer | CardExplainer:
    if subject.views.card:
        return CardExplainer(subject)
    return EnsembleExplainer(subject) if subject.views.ensemble else Explainer(subject.model)


class Answerer:
    """Built once for a model, and safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self._subject = subject = Subject(model)
        self.explainer, added = _explainer(subject), _OF_CARD if subject.views.card else _ADDED
        self.forms = Forms(self.explainer) if isinstance(self.explainer, Explainer) else None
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
    ) -> "Answers":
        return Answers(self, Batch(self._subject, values, unseen, goal), explain, warnings)

    @property
    def effort(self) -> Effort:
        return self._subject.effort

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
    """`outputs` and `deciders` are as `Model.predict` gives them. The rest is made when it is asked for."""

    def __init__(self, answerer: Answerer, batch: Batch, explain: Explain, warnings: RowWarnings) -> None:
        self.outputs, self.deciders, self.explain = batch.outputs, batch.deciders, explain
        self._answerer, self._batch, self._unread_warnings = answerer, batch, iter(warnings)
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
        return documents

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
        return found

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
        return documents

    def _make_parts(self) -> None:
        if self._explained:
            return
        self._explained = {name: part.explain(self._batch) for name, part in self._parts.items()}
        self._unread_warnings = chain(self._unread_warnings, self._batch.warnings)

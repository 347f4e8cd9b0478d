"""Any model's answers, with the parts of the explanation that were asked for."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from orjson import Fragment

from whytree.engine.explain.contributions import Contributions
from whytree.engine.explain.counterfactuals import Counterfactuals
from whytree.engine.explain.every_path import EveryPath
from whytree.engine.explain.forms import Forms
from whytree.engine.explain.part import NO_GOAL, Batch, CounterfactualGoal, Part, Subject
from whytree.engine.explain.paths import Explainer, headline, plain_answers
from whytree.engine.explain.reason import Reason
from whytree.engine.explain.routes import Route, Unseen
from whytree.engine.explain.shap import Shap
from whytree.engine.explain.votes import Votes
from whytree.engine.model.arrays import Floats, Ints, Positions
from whytree.engine.model.models import Model
from whytree.engine.model.rules import Document
from whytree.problems import Invalid, TooLarge, listing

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
PARTS = (*_GIVEN, *_ADDED)


class Ruled(NamedTuple):
    """Row i's explanation leads with `rules[places[i]]`, which in an ensemble is of tree `trees[i]`."""

    outputs: Floats
    rules: list[Document]
    places: Positions
    trees: Ints | None


class Answerer:
    """Built once for a model, and safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self._subject = Subject(model)
        self._single = None if self._subject.views.ensemble else Explainer(model)
        self._forms = Forms(self._single) if self._single else None
        self._parts = {name: part(self._subject) for name, part in _ADDED.items()}
        self._obstacles = {name: part.obstacle() for name, part in self._parts.items()}
        self._defaults = {name: part for name, part in self._parts.items() if part.is_default()}

    def answers(
        self,
        values: Floats,
        unseen: Unseen,
        *,
        explain: bool | Collection[str],
        goal: CounterfactualGoal = NO_GOAL,
    ) -> list[Document]:
        """`explain` is False for no explanation, True for the default one, or the parts to add to that."""
        parts = {} if explain is False else self._defaults if explain is True else self._chosen(explain)
        if self._single and not parts:
            return self._single.answers(values, unseen, explain=explain is not False)
        _admit(parts, values.shape[1])
        batch = Batch(self._subject, values, unseen, goal)
        if self._single:
            answers = self._single.answers(values, unseen, explain=True)
        else:
            answers = self._of_ensemble(batch, explain=explain is not False)
        for name, part in parts.items():
            for answer, explained in zip(answers, part.explain(batch), strict=True):
                answer["explanation"][name] = explained
        for row, warning in batch.warnings:
            answers[row]["warnings"].append(warning)
        return answers

    def written(self, values: Floats, *, explain: bool | Collection[str]) -> list[Fragment | None]:
        """Each row's answer as JSON, where that is quickly had; else None. It knows no unseen category."""
        if self._forms and isinstance(explain, bool):
            return self._forms.filled(values, explain=explain)
        return [None] * values.shape[1]

    def with_rules(self, values: Floats) -> Ruled:
        """For a table of answers. A rule's text marks the conditions on values that its row lacks."""
        blends: dict[int, Document] = {}
        if self._single:
            trees, (outputs, deciders) = None, self._single.model.predict(values)
            for row in np.flatnonzero(deciders < 0).tolist():
                _, _, deciders[row], blend = self._single.split(values, row, outputs[row])
                blends |= {row: blend} if blend else {}
            distinct, places = np.unique(deciders, return_inverse=True)
            routes = list(map(self._single.route, distinct.tolist()))
        else:
            batch = Batch(self._subject, values, {})
            outputs, (trees, leaves) = batch.outputs, self._strongest(batch)
            pairs, places = np.unique(np.column_stack([trees, leaves]), axis=0, return_inverse=True)
            routes = [self._subject.members.route(*pair) for pair in pairs.tolist()]
            blends = dict(self._blends(batch, trees, [routes[place] for place in places.tolist()]))
        rules = [route.rule for route in routes]
        for route, gaps, rows in _assuming(routes, places, values):
            places[rows] = len(rules)
            rules.append(route.marked_rule(gaps))
        places[list(blends)] = len(rules) + np.arange(len(blends))
        return Ruled(outputs, [*rules, *blends.values()], places, trees)

    def offered(self) -> list[str]:
        return [*_GIVEN, *(name for name in _ADDED if not self._obstacles[name])]

    def _chosen(self, names: Collection[str]) -> dict[str, Part]:
        for name in names:
            if obstacle := self._obstacles.get(name):
                offered = self.offered()
                cure = f"This version offers {listing(offered, most=len(offered))}."
                raise Invalid(
                    "part_not_offered", f"There is no '{name}' here: {obstacle}. {cure}", field="explain"
                )
        return self._defaults | {name: part for name, part in self._parts.items() if name in names}

    def _of_ensemble(self, batch: Batch, *, explain: bool) -> list[Document]:
        answers = plain_answers(self._subject.model, batch.outputs)
        if explain:
            members, (trees, leaves) = self._subject.members, self._strongest(batch)
            led = zip(answers, trees.tolist(), leaves.tolist(), batch.values.T.tolist(), strict=True)
            for row, (answer, tree, leaf, cells) in enumerate(led):
                answer["explanation"] = members.explain(tree, leaf, cells, row, batch.unseen)
            routes = list(map(members.route, trees.tolist(), leaves.tolist()))
            for row, blend in self._blends(batch, trees, routes):
                answers[row]["explanation"] |= headline(routes[row].rule, blend)
        return answers

    def _blends(self, batch: Batch, trees: Ints, routes: list[Route]) -> Iterator[tuple[int, Document]]:
        """The rows of an ensemble whose strongest rule names another answer, and what to show instead."""
        members, predictions = self._subject.members, self._subject.model.labels(batch.outputs)
        for row, (route, prediction) in enumerate(zip(routes, predictions, strict=True)):
            if members.contradicts(route, prediction):
                gaps = np.flatnonzero(np.isnan(batch.values[:, row])).tolist()
                yield row, members.blend(trees.item(row), route, prediction, gaps)

    def _strongest(self, batch: Batch) -> tuple[Ints, Ints]:
        """For each row the tree that pushed hardest toward the answer, and its leaf."""
        model, focus = self._subject.ensemble, batch.focus
        if focus.only is not None:
            return focus.only, model.leaves(batch.values)[np.arange(len(focus.only)), focus.only]
        directions = np.copysign(1, focus.scores - focus.bases) if model.is_regression else focus.signs
        addends = self._subject.additive.addends
        found = np.empty((2, len(directions)), dtype=np.int32)
        for rows, leaves in batch.leaves():
            found[:, rows] = addends.strongest(
                leaves, focus.columns[rows], directions[rows], model.is_regression
            )
        return found[0], found[1]


def _assuming(
    routes: list[Route], places: Positions, values: Floats
) -> list[tuple[Route, list[int], list[int]]]:
    """Groups of rows whose rule cites a value that they lack: the route, those features, and the rows."""
    is_gap = np.isnan(values)
    if not (gappy := np.flatnonzero(is_gap.any(axis=1))).size:
        return []
    is_cited = np.zeros((len(routes), len(values)), dtype=bool)
    for place, route in enumerate(routes):
        is_cited[place, [feature for _, features in route.clauses for feature in features]] = True
    is_assumed = is_cited[:, gappy][places] & is_gap[gappy].T
    groups: dict[tuple[int, bytes], list[int]] = {}
    for row in np.flatnonzero(is_assumed.any(axis=1)).tolist():
        groups.setdefault((places.item(row), is_assumed[row].tobytes()), []).append(row)
    return [(routes[place], gappy[is_assumed[rows[0]]].tolist(), rows) for (place, _), rows in groups.items()]


def _admit(parts: dict[str, Part], n_rows: int) -> None:
    """One row is always let in."""
    for name, part in parts.items():
        if n_rows > 1 and n_rows > (most := max(part.most_rows(), 1)):
            detail = (
                f"This version gives '{name}' for at most {most:,} rows in one call, not {n_rows:,}. "
                "Send them in parts, or ask for less with 'explain'."
            )
            raise TooLarge("too_much_to_explain", detail)

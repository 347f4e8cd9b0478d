"""An ensemble as one SELECT: a CASE for each tree, added up in the order in which the service adds them.

With two classes or a number, the answer follows from one *measure*: a value, log-odds, or the event's share.
The measures at which it changes are found by asking the model, so the answer rests on no `exp`.
"""

import struct
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from whytree.engine.export.options import Options
from whytree.engine.export.sql_policy import add_actions
from whytree.engine.export.sql_query import Query, by_steps, first_match
from whytree.engine.export.sql_select import Select
from whytree.engine.kinds.table import views_of
from whytree.engine.model.arrays import Floats
from whytree.engine.model.conditions import Condition, branch_condition, merged
from whytree.engine.model.decision_rule import TIE
from whytree.engine.model.ensemble import VOTE_DECIMALS, EnsembleModel
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy, runs
from whytree.engine.model.tree import Tree

# Databases count each + of a chain as a level of nesting, of which SQLite and DuckDB take 1,000.
_LONGEST_SUM = 100
# SQL Server takes ten CASEs within each other.
_DEEPEST = 8
_LARGEST_MEASURE = 1e300
_LEAST_EXPONENT = -700  # PostgreSQL stops where `exp` would give 0

# Given a row of outputs, the position of a result.
Outcome = Callable[[Floats], int]


def is_a_sum(model: EnsembleModel) -> bool:
    return model.combine != "median"


def write_ensemble_sql(given: Model, options: Options) -> bytes:
    model, query = views_of(given).ensemble, Query.of(given, options)
    assert model is not None
    select, scores = query.select, _scores(model, query)
    probabilities = _probabilities(model, select, scores)
    labels = list(map(query.label, model.target.categories))
    if len(labels) > 2:
        by_class = partial(first_match, _best_classes(model, select, probabilities))
        select.add("prediction", by_class(labels))
        add_actions(select, lambda _, actions: by_class(actions))
    else:
        measure = probabilities[model.positive_class] if len(scores) == 2 else scores[0]
        by_outcome = partial(_by_outcome, model, select, measure)

        def by_band(policy: Policy, actions: list[str]) -> str:
            return by_outcome(lambda outputs: policy.bands_of(outputs, outputs).item(), actions)

        select.add(
            "prediction", by_outcome(lambda each: model.decide(each).item(), labels) if labels else measure
        )
        add_actions(select, by_band)
    if options.probabilities is not False:
        select.add_probabilities(model, probabilities)
    return select.written(is_long=True)


def softmax(select: Select, scores: Sequence[str]) -> list[str]:
    top, least = select.one("top", select.greatest(scores)), select.dialect.number(_LEAST_EXPONENT)
    powers = (f"exp({select.greatest([f'{each} - {top}', least])})" for each in scores)
    return _shares(select, select.let(("odds", each) for each in powers))


def _probabilities(model: EnsembleModel, select: Select, scores: list[str]) -> list[str]:
    if model.is_regression:
        return []
    if model.scale == "probability":
        return _shares(select, scores)
    return softmax(select, [select.dialect.number(0), *scores] if model.scale == "log_odds" else scores)


def _shares(select: Select, amounts: list[str]) -> list[str]:
    (total,) = _sums(select, "total", [amounts])
    return select.let(("probability", f"{each} / {total}") for each in amounts)


def _sums(select: Select, label: str, terms: Sequence[Sequence[str]]) -> list[str]:
    """Each list added up from its first term to its last. They are all as long."""
    sums: list[list[str]] = [[] for _ in terms]
    for start in range(0, len(terms[0]), _LONGEST_SUM):
        chains = (
            [*so_far, *own[start : start + _LONGEST_SUM]] for so_far, own in zip(sums, terms, strict=True)
        )
        sums = [[name] for name in select.let((label, "\n  + ".join(each)) for each in chains)]
    return [name for (name,) in sums]


def _scores(model: EnsembleModel, query: Query) -> list[str]:
    number = query.dialect.number
    terms = [[number(each)] for each in model.base.tolist()]
    for place, (tree, effects) in enumerate(zip(model.trees, model.effects, strict=True)):
        parts, leaves = _case(model, query, tree)
        for column, values in enumerate(effects[leaves].T.tolist(), model.first_column(place)):
            results = [*map(number, values), ""]
            terms[column].append("".join(map(str.__add__, parts, results)))
    return _sums(query.select, "score", terms)


def _case(model: EnsembleModel, query: Query, tree: Tree) -> tuple[list[str], list[int]]:
    """A tree's CASE as the texts around its leaves' values, and those leaves in their order."""
    parts, leaves = [""], list[int]()

    def write(node: int, depth: int) -> None:
        if tree.is_leaf[node]:
            leaves.append(node)
            parts.append("")
            return
        *branches, (last, _) = _branches(model, tree, node, to_leaves=depth == _DEEPEST)
        parts[-1] += "CASE" * bool(branches)
        for child, conditions in branches:
            parts[-1] += f" WHEN {query.premise(conditions)} THEN "
            write(child, depth + 1)
        parts[-1] += " ELSE " * bool(branches)
        write(last, depth + 1)
        parts[-1] += " END" * bool(branches)

    write(0, 1)
    return parts, leaves


def _branches(model: Model, tree: Tree, node: int, *, to_leaves: bool) -> list[tuple[int, list[Condition]]]:
    """The node's children, or else all the leaves beneath it, each with the conditions that lead there."""
    found, waiting = [], [(node, list[Condition]())]
    while waiting:
        at, steps = waiting.pop()
        if at != node and (tree.is_leaf[at] or not to_leaves):
            found.append((at, steps))
            continue
        for child in reversed(tree.children(at)):
            waiting.append((child, merged([*steps, branch_condition(tree, model.features, child)])))
    return found


def _best_classes(model: EnsembleModel, select: Select, probabilities: list[str]) -> list[str]:
    """For each class but the last, the test that it is as good an answer as any."""
    merits, number = probabilities, select.dialect.number
    if (risks := model.decision_rule.risks) is not None:
        costs = [
            [f"{number(-risk)} * {share}" for risk, share in zip(own, probabilities, strict=True)]
            for own in risks.T.tolist()
        ]
        merits = _sums(select, "merit", costs)
    level = select.one("level", f"{select.greatest(merits)} - {number(TIE)}")
    return [f"{merit} >= {level}" for merit in merits[:-1]]


def _by_outcome(
    model: EnsembleModel, select: Select, measure: str, outcome_of: Outcome, results: Sequence[str]
) -> str:
    low, high = (0.0, 1.0) if model.scale == "probability" else (-_LARGEST_MEASURE, _LARGEST_MEASURE)
    found = runs(lambda rank: outcome_of(_outputs_at(model, _float_at(rank))), _rank(low), _rank(high))
    edges = [select.dialect.number(_float_at(start)) for start, _ in found[1:]]
    return by_steps(measure, edges, [results[outcome] for _, outcome in found])


def _outputs_at(model: EnsembleModel, measure: float) -> Floats:
    if model.scale != "probability":
        return model.outputs_of(np.array([[measure]]))
    shares = np.array([[1 - measure, measure] if model.positive_class else [measure, 1 - measure]])
    return shares.round(VOTE_DECIMALS) if model.combine == "vote" else shares


def _rank(number: float) -> int:
    """Its position among all floats, counted from zero."""
    bits: int = struct.unpack("q", struct.pack("d", abs(number)))[0]
    return bits if number >= 0 else -bits


def _float_at(rank: int) -> float:
    size: float = struct.unpack("d", struct.pack("q", abs(rank)))[0]
    return size if rank >= 0 else -size

"""A policy's columns of a SELECT: the `action`, and the `action_rule` where a rule decided it."""

from collections.abc import Callable
from dataclasses import replace

from whytree.engine.export.sql_cells import no_text, read_cell, read_or_other
from whytree.engine.export.sql_query import Query, first_match
from whytree.engine.export.sql_select import Select
from whytree.engine.model.codes import all_but
from whytree.engine.model.conditions import Condition
from whytree.engine.model.policy import Policy


def add_actions(select: Select, by_band: Callable[[Policy, list[str]], str]) -> None:
    """`by_band` writes which of the bands' actions, given as SQL, a row gets from the model."""
    if (policy := select.options.policy) is None:
        return
    query = Query(select, policy.columns, {place: _cell(policy, place, select) for place in policy.tested})
    text, nothing = query.dialect.text, no_text(query.dialect)
    # The service refuses a row whose yes or no it cannot read, so here that row gets no action.
    unread = [
        query.premise([Condition(place, or_missing=False, categories=frozenset([2]))])
        for place in policy.tested
        if policy.columns[place].type == "boolean"
    ]
    premises = [*unread, *(query.premise(rule.conditions) for rule in policy.rules)]

    def by_rule(results: list[str], otherwise: str) -> str:
        return first_match(premises, [*[nothing] * len(unread), *map(text, results), otherwise])

    of_model = by_band(policy, list(map(text, policy.band_actions)))
    select.add_apart("action", by_rule([rule.action for rule in policy.rules], of_model))
    select.add_apart("action_rule", by_rule([rule.name for rule in policy.rules], nothing))


def _cell(policy: Policy, place: int, select: Select) -> str:
    dialect, options, column = select.dialect, select.options, policy.columns[place]
    if column.is_ordered:
        return read_cell(dialect, column, options.read(column, ()))
    other, told_apart = len(column.categories) - 1, {0, 1} if column.type == "boolean" else set()
    for each in (each for rule in policy.rules for each in rule.conditions if each.feature == place):
        chosen = each.categories or frozenset()
        told_apart.update(all_but(chosen, other) if other in chosen else chosen)
    known = options.read(replace(column, categories=column.categories[:other]), told_apart)
    gaps = options.read(replace(column, type="date", categories=()), ())
    return read_or_other(
        dialect, column, known, gaps if column.type == "boolean" else replace(gaps, marker_words=())
    )

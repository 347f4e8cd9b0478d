"""A policy's columns of a SELECT: the `action`, and the `action_rule` where a rule decided it."""

from collections.abc import Callable
from dataclasses import replace

from whytree.engine.export.options import Options
from whytree.engine.export.sql_cells import read_cell, read_or_other
from whytree.engine.export.sql_dialects import DIALECTS
from whytree.engine.export.sql_query import Query, first_match, free_name
from whytree.engine.model.codes import all_but
from whytree.engine.model.conditions import Condition
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy


def action_columns(
    model: Model, options: Options, by_band: Callable[[Policy, list[str]], str]
) -> dict[str, str]:
    """`by_band` writes which of the bands' actions, given as SQL, a row of `t` gets from the model."""
    if (policy := options.policy) is None:
        return {}
    query = Query(policy.columns, {place: _cell(policy, place, options) for place in policy.tested}, options)
    text = query.dialect.text
    # The service refuses a row whose yes or no it cannot read, so here that row gets no action.
    unread = [
        query.premise([Condition(place, or_missing=False, categories=frozenset([2]))])
        for place in policy.tested
        if policy.columns[place].type == "boolean"
    ]
    premises = [*unread, *(query.premise(rule.conditions) for rule in policy.rules)]

    def by_rule(results: list[str], otherwise: str) -> str:
        return query.of_row(first_match(premises, [*["NULL"] * len(unread), *map(text, results), otherwise]))

    of_model = by_band(policy, list(map(text, policy.band_actions)))
    return {
        free_name("action", model, options): by_rule([rule.action for rule in policy.rules], of_model),
        free_name("action_rule", model, options): by_rule([rule.name for rule in policy.rules], "NULL"),
    }


def _cell(policy: Policy, place: int, options: Options) -> str:
    dialect, column = DIALECTS[options.dialect], policy.columns[place]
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

"""A tree or a rule list as one SELECT, with a WHEN for each rule."""

from whytree.engine.export.options import Options
from whytree.engine.export.sql_policy import action_columns
from whytree.engine.export.sql_query import Query, first_match
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.conditions import merged
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy


def write_sql(model: Model, options: Options) -> bytes:
    query, book = Query.of(model, options), rule_book(model)
    deciders, text = book.deciders(), query.dialect.text
    premises = [query.premise(merged(book.steps(decider))) for decider in deciders[:-1]]
    outputs = book.outputs[deciders]
    if model.formulas:
        predictions = [query.formula(model.formulas[leaf]) for leaf in deciders]
    else:
        predictions = [query.label(label) for label in model.labels(outputs)]
    prediction = query.of_row(first_match(premises, predictions))
    rule = query.of_row(first_match(premises, [text(book.rule_id(decider)) for decider in deciders]))

    def by_band(policy: Policy, actions: list[str]) -> str:
        if model.formulas:
            edges = [query.dialect.number(band.below) for band in policy.bands[:-1]]
            return query.by_steps(prediction, edges, actions)
        return query.of_row(
            first_match(premises, [actions[band] for band in policy.bands_of(outputs, outputs)])
        )

    return query.select({"prediction": prediction, "rule": rule, **action_columns(model, options, by_band)})

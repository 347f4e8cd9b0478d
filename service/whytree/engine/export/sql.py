"""A tree or a rule list as one SELECT, with a WHEN for each rule."""

from whytree.engine.export.options import Options
from whytree.engine.export.sql_policy import add_actions
from whytree.engine.export.sql_query import Query, by_steps, first_match
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.conditions import merged
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy


def write_sql(model: Model, options: Options) -> bytes:
    query, book = Query.of(model, options), rule_book(model)
    select, deciders, number = query.select, book.deciders(), query.dialect.number
    premises = [query.premise(merged(book.steps(decider))) for decider in deciders[:-1]]
    outputs, ids = book.outputs[deciders], [query.dialect.text(book.rule_id(each)) for each in deciders]
    if model.formulas:
        predictions = [query.formula(model.formulas[leaf]) for leaf in deciders]
    else:
        predictions = [query.label(label) for label in model.labels(outputs)]
    prediction = select.one("prediction", first_match(premises, predictions))
    rule = select.one("rule", first_match(premises, ids))
    of_rule = [f"{rule} = {each}" for each in ids[:-1]]

    def by_band(policy: Policy, actions: list[str]) -> str:
        if model.formulas:
            return by_steps(prediction, [number(band.below) for band in policy.bands[:-1]], actions)
        return first_match(of_rule, [actions[band] for band in policy.bands_of(outputs, outputs)])

    select.add("prediction", prediction)
    select.add("rule", rule)
    add_actions(select, by_band)
    if options.probabilities and model.class_keys:
        shares = outputs.T.tolist()
        select.add_probabilities(model, [first_match(of_rule, list(map(number, each))) for each in shares])
    return select.written()

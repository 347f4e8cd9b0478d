"""A scorecard as one SELECT: a CASE for each rule, added up, and the answer from the sum."""

from whytree.engine.export.options import Options
from whytree.engine.export.sql_policy import action_columns
from whytree.engine.export.sql_query import Query, first_match, free_name
from whytree.engine.kinds.table import scorecard
from whytree.engine.model.card_rules import BASE, CardRules
from whytree.engine.model.models import Model
from whytree.engine.model.policy import Policy, band_runs


def write_card_sql(model: Model, options: Options) -> bytes:
    card, query = scorecard(model), Query.of(model, options)
    book, dialect, premises = CardRules(card), query.dialect, list(map(query.premise, card.premises))
    terms = (
        f"CASE WHEN {when} THEN {then} ELSE 0 END" for when, then in zip(premises, card.points, strict=True)
    )
    score = total = "(" + "\n    + ".join([str(card.base), *terms]) + ")"

    def leader(direction: int) -> str:
        rules = card.strongest_first(direction)
        ids = [dialect.text(each) for each in (*map(book.rule_id, rules), BASE)]
        return first_match([premises[rule] for rule in rules], ids)

    if card.is_regression:
        score = prediction = (
            f"{total} {'/' if card.exponent < 0 else '*'} {dialect.number(10 ** abs(card.exponent))}"
        )
        rule = first_match([f"{total} >= {card.base}"], [leader(1), leader(-1)])
    else:
        labels, tests = [card.class_at(0)], []
        if threshold := card.threshold:
            labels = [card.positive_class, 1 - card.positive_class]
            tests = [f"{total} {threshold.op} {threshold.score}"]
        prediction = first_match(tests, [query.label(card.target.categories[each]) for each in labels])
        rule = first_match(tests, [leader(card.direction_of(each)) for each in labels])

    def by_band(policy: Policy, actions: list[str]) -> str:
        starts, bands = zip(*band_runs(card, policy), strict=True)
        return query.by_steps(
            query.of_row(total), list(map(str, starts[1:])), [actions[band] for band in bands]
        )

    own = {"prediction": prediction, "rule": rule, free_name("score", card, options): score}
    columns = {name: query.of_row(value) for name, value in own.items()}
    return query.select(columns | action_columns(card, options, by_band))

"""A scorecard as one SELECT: a CASE for each rule, added up, and the answer from the sum."""

from math import log

from whytree.engine.export.options import Options
from whytree.engine.export.sql_ensemble import softmax
from whytree.engine.export.sql_policy import add_actions
from whytree.engine.export.sql_query import Query, by_steps, first_match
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
    select = query.select
    score = total = select.one("total", "\n    + ".join([str(card.base), *terms]))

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
        return by_steps(total, list(map(str, starts[1:])), [actions[band] for band in bands])

    select.add("prediction", prediction)
    select.add("rule", rule)
    select.add_apart("score", score)
    add_actions(select, by_band)
    if options.probabilities and (scale := card.scale):
        per_point = dialect.number(log(2) / scale.points_to_double_odds)
        scores = [dialect.number(0)] * 2
        scores[card.positive_class] = f"({total} - {dialect.number(scale.even_odds)}) * {per_point}"
        select.add_probabilities(card, softmax(select, scores))
    return select.written()

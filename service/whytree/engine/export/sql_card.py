"""A scorecard as one SELECT: a CASE for each rule, added up, and the answer from the sum."""

from whytree.engine.export.options import Options
from whytree.engine.export.sql import Query, first_match
from whytree.engine.kinds.table import scorecard
from whytree.engine.model.card_rules import BASE, CardRules
from whytree.engine.model.models import Model


def write_card_sql(model: Model, options: Options) -> bytes:
    card, query = scorecard(model), Query(model, options)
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
    # `score` is a likely name for one of the table's own columns.
    taken, name = {dialect.identity(each.name) for each in (*card.features, card.target)}, "score"
    while dialect.identity(name) in taken:
        name += "_"
    return query.select({"prediction": prediction, "rule": rule, name: score})

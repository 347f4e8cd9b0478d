"""A scorecard as a PMML 4.4 Scorecard.

Of a characteristic's attributes only the first that holds counts, so each rule is one characteristic.
"""

from collections.abc import Iterator

from whytree.engine.export.options import Options
from whytree.engine.export.pmml_document import PmmlDocument, constant
from whytree.engine.export.pmml_elements import element, section
from whytree.engine.export.pmml_fields import typed
from whytree.engine.kinds.table import scorecard
from whytree.engine.model.card_rules import BASE, CardRules
from whytree.engine.model.columns import Column, spell
from whytree.engine.model.models import Model
from whytree.engine.model.scorecard import Scorecard

_NUMBER = {"optype": "continuous", "dataType": "double"}


def write_card_pmml(model: Model, options: Options) -> bytes:
    card, document = scorecard(model), PmmlDocument(model, options)
    book, otherwise = CardRules(card), element("Attribute", element("True"), partialScore=0)
    characteristics = [
        element(
            "Characteristic",
            element("Attribute", document.premise(premise), partialScore=card.shown(points)),
            otherwise,
            name=book.rule_id(rule),
        )
        for rule, (premise, points) in enumerate(zip(card.premises, card.points, strict=True))
    ]
    characteristics = characteristics or [element("Characteristic", otherwise, name=BASE)]  # PMML needs one
    return document.written(
        "Scorecard",
        card.target if card.is_regression else Column(document.new_name("total points"), "numeric"),
        list(_outputs(card, document)),
        [section("Characteristics", *characteristics)],
        functionName="regression",
        initialScore=card.shown(card.base),
        useReasonCodes=False,
    )


def _apply(function: str, *arguments: str | float) -> str:
    parts = (each if isinstance(each, str) else constant(float(each)) for each in arguments)
    return element("Apply", *parts, function=function)


def _outputs(card: Scorecard, document: PmmlDocument) -> Iterator[str]:
    def derived(name: str, value: str, types: dict[str, str] = _NUMBER) -> str:
        return element(
            "OutputField", value, name=document.new_name(name), feature="transformedValue", **types
        )

    score = element("FieldRef", field=(name := document.new_name("score")))
    yield element("OutputField", name=name, feature="predictedValue", **_NUMBER)
    if card.scale is None:
        # Adding decimals leaves noise in the last digit. The service adds whole numbers.
        inward, outward = ("*", "/") if card.exponent < 0 else ("/", "*")
        power = 10 ** abs(card.exponent)
        yield derived(
            "prediction",
            _apply(outward, _apply("floor", _apply("+", _apply(inward, score, power), 0.5)), power),
        )
        return
    event, types = card.positive_class, typed(card.target)
    labels = [element("Constant", spell(each), dataType=types["dataType"]) for each in card.target.categories]
    answer = labels[card.class_at(0)]
    if threshold := card.threshold:
        is_event = _apply("greaterOrEqual" if threshold.sign > 0 else "lessOrEqual", score, threshold.score)
        answer = _apply("if", is_event, labels[event], labels[1 - event])
    yield derived("prediction", answer, types)
    doublings = _apply("/", _apply("-", card.scale.even_odds, score), card.scale.points_to_double_odds)
    risk = _apply("/", 1, _apply("+", 1, _apply("pow", 2, doublings)))
    for label, key in enumerate(card.class_keys):
        yield derived(f"probability({key})", risk if label == event else _apply("-", 1, risk))

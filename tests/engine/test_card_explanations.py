"""A card's reason and counterfactuals, against trying every row that there can be."""

from itertools import combinations, product
from math import inf, nan
from random import Random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.conditions import holds
from whytree.engine.explain.answers import Answerer
from whytree.engine.explain.card import counterfactuals, reason
from whytree.engine.explain.part import NO_GOAL, CounterfactualGoal
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import Condition
from whytree.engine.model.decision_rule import DecisionRule
from whytree.engine.model.scorecard import Scale, Scorecard

NUMBERS = [Column(name, "numeric", has_gaps=True, low=0, high=4, step=1, spread=1.5) for name in "abc"]
FEATURES = (*NUMBERS, Column("d", "categorical", tuple("pqrs"), has_gaps=True))
CELLS = [[*range(5)]] * 3 + [[*range(4)]]
EVERY_ROW = np.ascontiguousarray(np.array(list(product(*([*cells, nan] for cells in CELLS)))).T)


def card_with(premises, points, features=FEATURES, **fields):
    fields = {"base": 0, "scale": Scale(0, 20)} | fields
    return Scorecard(
        features=features,
        target=Column("y", "categorical", ("no", "yes")),
        priors=(0.6, 0.4),
        premises=tuple(premises),
        points=tuple(points),
        shares={},
        total_range=(0, 0),
        stats=np.ones((len(points) + 1, 2)),
        **fields,
    )


def random_card(draw):
    def condition(feature):
        if feature == 3:
            return Condition(
                3, draw.random() < 0.4, categories=frozenset(draw.sample(range(4), draw.randint(1, 3)))
            )
        low, high = draw.choice([(-inf, 1), (-inf, 2), (0, inf), (3, inf), (1, 3), (inf, inf)])
        return Condition(feature, low == inf or draw.random() < 0.3, low, high)

    premises = [
        tuple(map(condition, draw.sample(range(4), draw.randint(1, 3)))) for _ in range(draw.randint(0, 12))
    ]
    return card_with(
        premises,
        [draw.choice([-1, 1]) * draw.randint(1, 9) for _ in premises],
        base=draw.randint(-5, 5),
        scale=Scale(draw.choice([0, 1.5]), draw.choice([20, -7])),
        decision_rule=DecisionRule(positive=draw.randrange(2), cutoff=draw.choice([None, 0.5, 0.45, 0])),
    )


def explained(card, cells, part, goal=NO_GOAL):
    (answer,) = (
        Answerer(card)
        .answers(np.array(cells, dtype=float)[:, None], {}, explain=[part], goal=goal)
        .documents()
    )
    return answer["prediction"], answer["explanation"][part], [each["code"] for each in answer["warnings"]]


def plain(cells):
    return {column.name: column.show(cell) for column, cell in zip(FEATURES, cells, strict=True)}


PLAIN_ROWS = list(map(plain, EVERY_ROW.T))


def bounds(conditions):
    for each in conditions:
        ends = zip((">", "<="), each["value"], strict=True) if each["op"] == "between" else None
        yield from (each | {"op": op, "value": value} for op, value in ends) if ends else [each]


@given(st.integers(0, 10**6))
def test_a_reason_forces_the_class_and_has_no_idle_bound(seed):
    card = random_card(draw := Random(seed))
    labels = card.labels(card.predict(EVERY_ROW)[0])
    for place in draw.sample(range(len(labels)), 4):
        prediction, found, _ = explained(card, EVERY_ROW[:, place], "reason")
        met = np.array([[holds(each, row) for row in PLAIN_ROWS] for each in bounds(found)]).reshape(
            -1, len(labels)
        )
        is_other = np.array(labels) != prediction
        assert met[:, place].all()
        assert not is_other[met.all(axis=0)].any()
        assert all(is_other[np.delete(met, each, 0).all(axis=0)].any() for each in range(len(met)))


@given(st.integers(0, 10**6))
def test_counterfactuals_are_the_fewest_and_nearest_changes(seed):
    card = random_card(draw := Random(seed))
    labels = np.array(card.labels(card.predict(EVERY_ROW)[0]))
    for place in draw.sample(range(len(labels)), 4):
        cells, fixed = EVERY_ROW[:, place], draw.sample(range(4), draw.randrange(2))
        goal = CounterfactualGoal(fixed=[FEATURES[each].name for each in fixed])
        prediction, offers, warnings = explained(card, cells, "counterfactuals", goal)
        differs = (cells[:, None] != EVERY_ROW) & ~(np.isnan(EVERY_ROW) & np.isnan(cells)[:, None])
        moves = np.nan_to_num(abs(EVERY_ROW - cells[:, None]) / 1.5, nan=1)
        moves[3] = 1
        distances = (moves * differs).sum(axis=0)
        is_way = (
            (labels != prediction)
            & ~(differs & np.isnan(EVERY_ROW)).any(axis=0)
            & ~differs[fixed].any(axis=0)
        )
        best = []
        for way in sorted(np.flatnonzero(is_way), key=lambda way: (differs[:, way].sum(), distances[way])):
            if not any(differs[differs[:, earlier], way].all() for earlier in best):
                best.append(way)
        offered = [PLAIN_ROWS.index(plain(cells) | offer["changes"]) for offer in offers]
        assert is_way[offered].all()
        costs = [
            [(differs[:, way].sum(), round(distances[way], 9)) for way in ways]
            for ways in (offered, best[:5])
        ]
        assert costs[0] == costs[1]
        assert not any(a["changes"].keys() <= b["changes"].keys() for a, b in combinations(offers, 2))
        assert warnings == ["no_counterfactual"] * (not best)


def test_a_one_hot_group_changes_as_one():
    features = tuple(Column(name, "numeric", high=1, step=1, spread=0.5, one_hot_group=1) for name in "xyz")
    card = card_with(
        [(Condition(0, False, low=0),), (Condition(1, False, low=0),)], [5, 12], features, base=-10
    )
    assert [each["changes"] for each in explained(card, [1, 0, 0], "counterfactuals")[1]] == [
        {"x": 0, "y": 1}
    ]
    assert explained(card, [1, 0, 0], "counterfactuals", CounterfactualGoal(fixed=["x"]))[1] == []
    assert [
        each["changes"] for each in explained(card, [1, 0, 0], "counterfactuals", CounterfactualGoal("no"))[1]
    ] == [{}]


def test_a_search_that_is_cut_short_says_so_and_stays_true(monkeypatch):
    card = card_with([(Condition(feature, False, low=2),) for feature in range(3)], [4, 4, 4], base=-6)
    assert len(explained(card, [0, 0, 0, 0], "reason")[1]) == 2
    for module in (reason, counterfactuals):
        monkeypatch.setattr(module, "MOST_STEPS", 0)
    assert explained(card, [0, 0, 0, 0], "counterfactuals")[1:] == ([], ["search_cut_short"])
    _, found, warnings = explained(card, [0, 0, 0, 0], "reason")
    assert (len(found), warnings) == (3, ["search_cut_short"])

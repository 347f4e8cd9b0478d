"""Reason codes name only what pushed a row toward the event, and counterfactuals keep to the policy."""

from collections import Counter
from itertools import product
from random import Random
from statistics import fmean

import pytest

from tests.api.calls import answers_for, codes, message, predict, refused, rules_of, set_policy, train
from tests.conditions import holds
from tests.loans import BANDS, NOT_FEATURES, RULES, loans, when

ROWS = loans(600, seed=0)
SOUND = {
    "age": 40,
    "income": 20_000,
    "debt": 0.75,
    "job": "driver",
    "sanctioned": False,
    "branch": "Town A",
    "applied": "2024-01-01",
}
DICTIONARY = {
    "debt": {"reason": {"code": "D1", "text": "Too much debt"}},
    "income": {"label": "Yearly income", "unit": "EUR"},
    "age": {"fixed": True},
}


@pytest.mark.parametrize("algorithm", ["auto", "gradient_boosting", "random_forest"])
@pytest.mark.parametrize("event", [0, 1])
def test_the_reasons_are_the_largest_contributions_toward_the_event(client, algorithm, event):
    params = {"n_trees": 10} if algorithm in ("gradient_boosting", "random_forest") else {}
    train(client, rows=ROWS, algorithm=algorithm, params=params, positive_class=event, ignore=NOT_FEATURES)
    n_with_reasons = 0
    for answer in predict(client, rows=ROWS[:100], explain=["reason_codes", "contributions"])["predictions"]:
        credit, reasons = answer["explanation"]["contributions"], answer["explanation"]["reason_codes"]
        sign = 1 if answer["prediction"] == event else -1
        if pushes := {name: sign * share for name, share in credit["values"].items() if sign * share > 1e-9}:
            assert {each["feature"]: each["weight"] for each in reasons} == pytest.approx(pushes)
            assert [each["weight"] for each in reasons] == sorted(
                (each["weight"] for each in reasons), reverse=True
            )
            n_with_reasons += 1
        elif answer["prediction"] != event:
            assert reasons == []
    assert n_with_reasons > 30


def test_on_a_card_a_reason_is_a_feature_with_more_points_against_the_row_than_is_usual(client):
    train(client, rows=ROWS, algorithm="scorecard", ignore=NOT_FEATURES)
    rules, n_with_reasons = rules_of(client), 0
    answers = predict(client, rows=ROWS, explain=["reason_codes"])["predictions"]
    for row, answer in zip(ROWS, answers, strict=True):
        excess = Counter()
        for rule in rules:
            failed = [each for each in rule["conditions"] if not holds(each, row)]
            for each in (deciding := failed or rule["conditions"]):
                usual = rule["support"] / len(ROWS)
                excess[each["feature"]] += rule["points"] * ((not failed) - usual) / len(deciding)
        assert excess.total() == pytest.approx(answer["score"] - fmean(each["score"] for each in answers))
        if pushes := dict((+excess).most_common(4)):
            reasons = answer["explanation"]["reason_codes"]
            assert {each["feature"]: each["weight"] for each in reasons} == pytest.approx(pushes)
            n_with_reasons += 1
    assert n_with_reasons > 200


@pytest.mark.parametrize("sign", [1, -1])
def test_on_a_card_the_lack_of_what_protects_most_rows_is_a_reason(client, sign):
    draw = Random(0).random
    rows = [{"debt": None if draw() < 0.2 else round(draw(), 2), "age": 20 + n % 40} for n in range(1000)]
    for row in rows:
        is_sound = row["debt"] is not None and row["debt"] < 0.9
        row["y"] = draw() < (0.05 if is_sound else 0.6) + 0.2 * (row["age"] < 30)
    train(client, rows=rows, algorithm="scorecard", params={"points_to_double_odds": 20 * sign})
    asked = [{"debt": debt, "age": 22} for debt in (None, 0.97, 0.3)]
    lacking, high, sound = (
        each["explanation"]["reason_codes"]
        for each in predict(client, rows=asked, explain=["reason_codes"])["predictions"]
    )
    assert [each["feature"] for each in lacking] == [each["feature"] for each in high] == ["debt", "age"]
    assert (lacking[0]["text"], high[0]["text"][:9]) == ("debt is missing", "debt > 0.")
    assert [each["feature"] for each in sound] == ["age"]


def test_reasons_have_the_words_of_the_dictionary_and_the_policy_rule_leads(client):
    train(
        client,
        rows=ROWS,
        ignore=NOT_FEATURES,
        algorithm="cart",
        params={"pruning": "none", "max_leaves": 8},
        dictionary=DICTIONARY,
    )
    set_policy(client, rules=RULES, bands=BANDS)

    def reasons(**changes):
        return predict(client, row=SOUND | changes, explain=["reason_codes"])["explanation"]["reason_codes"]

    by_feature = {each["feature"]: each for each in reasons()}
    assert (by_feature["debt"]["code"], by_feature["debt"]["text"]) == ("D1", "Too much debt")
    assert by_feature["income"]["code"] == "income"
    assert by_feature["income"]["text"].startswith("Yearly income <= ")
    assert by_feature["income"]["text"].endswith(" EUR")
    assert reasons(age=17)[0] == {"code": "P1", "text": "Too young"}
    assert reasons(sanctioned=True)[0] == {"code": "listed", "text": "sanctioned = true"}
    set_policy(client, dictionary={"income": DICTIONARY["debt"]})
    (shared,) = (each for each in reasons() if each["code"] == "D1")
    assert shared["weight"] == pytest.approx(by_feature["debt"]["weight"] + by_feature["income"]["weight"])


def test_a_declined_row_that_nothing_pushed_has_its_band_for_a_reason(client):
    train(client, rows=ROWS, ignore=NOT_FEATURES, algorithm="stump")
    set_policy(client, bands=[{"action": "approve", "below": 0.001}, {"action": "decline"}])
    answers = predict(client, rows=ROWS[:40], explain=["reason_codes"])["predictions"]
    firsts = [each["explanation"]["reason_codes"][0] for each in answers]
    assert {"decline"} < {each["code"] for each in firsts}
    assert all(("feature" in each) == (each["code"] != "decline") for each in firsts)


@pytest.mark.parametrize(
    "fields",
    [
        {"algorithm": "cart", "params": {"pruning": "none", "max_leaves": 14, "numeric": "range"}},
        {"algorithm": "scorecard"},
    ],
)
def test_counterfactuals_for_an_action_are_as_few_changes_as_a_search_of_every_row_finds(client, fields):
    rows = [
        row | {"a": row["income"] // 10_000, "b": round(row["debt"] * 10)}
        for row in ROWS
        if None not in row.values()
    ]
    train(client, rows=rows, features=["a", "b", "job"], **fields)
    rules = [
        {"name": "one", "when": [when("a", ">=", 7), when("b", "<", 2)], "action": "refer"},
        {"name": "two", "when": [when("job", "=", "farmer"), when("a", "in", [2, 3])], "action": "approve"},
        {
            "name": "three",
            "when": [when("b", "not between", [0, 6]), when("job", "not in", ["nurse"])],
            "action": "decline",
        },
    ]
    set_policy(client, rules=rules, bands=BANDS)
    grid = [
        {"a": a, "b": b, "job": job}
        for a, b, job in product(range(1, 12), range(9), ["clerk", "nurse", "driver", "farmer"])
    ]
    actions = [each["action"]["name"] for each in answers_for(client, grid)]
    for desired, fixed in product(["approve", "refer", "decline"], [[], ["job"], ["a", "b"]]):
        answers = predict(client, rows=grid[::7], explain=["counterfactuals"], desired=desired, fixed=fixed)[
            "predictions"
        ]
        for row, answer in zip(grid[::7], answers, strict=True):
            ways = [
                {name for name in row if row[name] != other[name]}
                for other, action in zip(grid, actions, strict=True)
                if action == desired
            ]
            ways = [each for each in ways if each.isdisjoint(fixed)]
            least = {frozenset(each) for each in ways if not any(other < each for other in ways)}
            offers = answer["explanation"]["counterfactuals"]
            assert {frozenset(each["changes"]) for each in offers} == least, (row, desired, fixed)
            assert all(actions[grid.index(row | each["changes"])] == desired for each in offers)


def test_no_counterfactual_changes_a_fixed_feature_or_a_column_of_the_policy(client):
    train(client, rows=ROWS, ignore=NOT_FEATURES, dictionary=DICTIONARY)
    set_policy(client, rules=RULES, bands=BANDS)
    for change, rule in [({"age": 17}, "minor"), ({"sanctioned": True}, "listed")]:
        answer = predict(client, row=SOUND | change, explain=["counterfactuals"], desired="approve")
        assert answer["explanation"]["counterfactuals"] == []
        assert rule in message(answer, "no_counterfactual")
    set_policy(client, dictionary={"age": None})
    answer = predict(client, row=SOUND | {"age": 17}, explain=["counterfactuals"], desired="approve")
    assert (answer["explanation"]["counterfactuals"][0]["changes"]["age"] >= 18, codes(answer)) == (True, [])
    asked = {"model": "m", "row": SOUND, "explain": ["counterfactuals"], "desired": "aprove"}
    assert "Did you mean 'approve'" in refused(client.post("/predict", json=asked))["detail"]


def test_a_row_with_an_error_draws_no_warning_that_its_cell_is_missing(client):
    train(client, rows=ROWS, ignore=NOT_FEATURES, algorithm="stump")
    set_policy(client, rules=RULES, bands=BANDS)
    asked = {"model": "m", "rows": [SOUND | {"age": age} for age in ("abc", None)], "on_error": "row"}
    _, bad, gap = client.post("/predict", json=asked, headers={"Accept": "text/csv"}).text.splitlines()
    assert ("missing_for_policy" in bad, "missing_for_policy" in gap) == (False, True)

"""Exported PMML is run by pypmml, an independent evaluator that needs Java."""

import json

import pytest
from pypmml import Model

from tests.api.calls import train
from tests.cards import LOAN_TYPES, loans
from tests.exported import CASES, REAL_CASES, answered, exported, milliseconds, trial

EVERY_CASE = CASES | REAL_CASES


@pytest.fixture(scope="module", autouse=True)
def java():
    yield
    Model.close()


def evaluated(client, tried):
    temporal = {name: kind for name, kind in tried.types.items() if kind in ("date", "time")}
    rows = [
        row | {name: milliseconds(kind, row[name]) for name, kind in temporal.items() if row[name]}
        for row in tried.rows
    ]
    return json.loads(Model.fromString(exported(client, "pmml")).predict(json.dumps(rows)))


@pytest.mark.parametrize("case", EVERY_CASE)
def test_pmml_gives_the_prediction_rule_and_probabilities_of_the_service(client, service, case):
    tried = trial(client, service, EVERY_CASE[case])
    results = evaluated(client, tried)
    expected = [
        (json.dumps(label) if isinstance(label, bool) else label, rule) for label, rule in tried.expected
    ]
    assert [(result["prediction"], result["rule"]) for result in results] == expected
    for result, answer in zip(results, tried.answers, strict=True):
        for key, share in (answer.get("probabilities") or {}).items():
            assert result[f"probability({key})"] == share


def test_outputs_give_way_to_columns_of_the_same_name(client):
    rows = [{"rule": x, "prediction": x} for x in "aabb"]
    train(client, target="prediction", rows=rows, algorithm="id3")
    tried = answered(client, {"rule": "categorical"}, [{"rule": "a"}, {"rule": "b"}])
    assert [(result["prediction_"], result["rule_"]) for result in evaluated(client, tried)] == tried.expected


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"params": {"even_odds": 487.5, "points_to_double_odds": -30}, "cutoff": 0.2},
        {"target": "loss"},
        {"target": "owns", "features": ["age"]},  # no rules
    ],
)
def test_a_card_is_pmmls_own_scorecard(client, fields):
    rows = loans(500)
    train(client, rows=rows, **{"algorithm": "scorecard", "features": list(LOAN_TYPES)} | fields)
    rows = [{name: row[name] for name in LOAN_TYPES} for row in rows]
    tried = answered(client, LOAN_TYPES, [*rows, dict.fromkeys(LOAN_TYPES), rows[0] | {"job": "new"}])
    assert "<Scorecard " in exported(client, "pmml")
    for result, answer in zip(evaluated(client, tried), tried.answers, strict=True):
        label = answer["prediction"]
        assert result["prediction"] == (json.dumps(label) if isinstance(label, bool) else label)
        assert result["score"] == pytest.approx(answer["score"], abs=1e-12)
        for key, share in answer.get("probabilities", {}).items():
            assert result[f"probability({key})"] == pytest.approx(share, abs=1e-15)

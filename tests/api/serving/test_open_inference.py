"""The Open Inference Protocol, as JSON. tests/platforms has another maker's client."""

import json

import pytest

from tests.api.calls import SUNNY, predict, refused, set_policy, train, train_tennis
from tests.exported import mixed

INFER = "/v2/models/tennis/infer"


def tensors(*rows):
    return [
        {"name": name, "datatype": "BYTES", "shape": [len(rows)], "data": [row[name] for row in rows]}
        for name in rows[0]
    ]


def outputs(answer):
    assert answer.status_code == 200, answer.text
    return {each["name"]: each["data"] for each in answer.json()["outputs"]}


def test_an_inference_has_the_answer_policy_and_record_of_predict(client):
    train_tennis(client)
    rule = {
        "name": "gale",
        "action": "stay",
        "when": [{"feature": "Wind", "op": "=", "value": "Strong"}],
    }
    set_policy(client, "tennis", rules=[rule], bands=[{"action": "go", "below": 0.5}, {"action": "ask"}])
    client.patch("/models/tennis", json={"record_decisions": True})
    rows = [SUNNY, SUNNY | {"Wind": "Strong"}, SUNNY | {"Outlook": None}]
    answer = client.post(INFER, json={"id": "7", "inputs": tensors(*rows), "parameters": {"explain": True}})
    found, expected = outputs(answer), predict(client, "tennis", rows=rows)["predictions"]
    assert (answer.json()["id"], answer.json()["model_version"]) == ("7", "2")
    assert found["prediction"] == [each["prediction"] for each in expected]
    assert found["probabilities"] == [share for each in expected for share in each["probabilities"].values()]
    assert found["action"] == [each["action"]["name"] for each in expected]
    assert found["action_rule"] == ["", "gale", ""]
    assert list(map(json.loads, found["explanation"])) == [each["explanation"] for each in expected]
    for decision, prediction in zip(found["decision_id"], found["prediction"], strict=True):
        assert client.get(f"/decisions/{decision}").json()["prediction"] == prediction


def test_a_version_is_described_and_chosen_by_number_or_alias(client):
    train_tennis(client)
    train_tennis(client, params={"max_depth": 1})
    client.put("/models/tennis/aliases/production", json={"version": 1})
    described = client.get("/v2/models/tennis").json()
    assert (described["versions"], [each["name"] for each in described["inputs"]]) == (["1"], list(SUNNY))
    assert described["outputs"][1] == {
        "name": "probabilities",
        "datatype": "FP64",
        "shape": [-1, 2],
        "parameters": {"classes": '["No","Yes"]'},
    }
    for ref, number in (("2", "2"), ("production", "1")):
        answer = client.post(f"/v2/models/tennis/versions/{ref}/infer", json={"inputs": tensors(SUNNY)})
        assert answer.json()["model_version"] == number
    assert "nothing" in refused(client.get("/v2/models/nothing/ready"), 404)["error"]


def test_an_unseen_category_is_not_answered_without_its_warning(client):
    train_tennis(client)
    assert "warnings" not in outputs(client.post(INFER, json={"inputs": tensors(SUNNY)}))
    assert (
        "Foggy"
        in outputs(client.post(INFER, json={"inputs": tensors(SUNNY | {"Outlook": "Foggy"})}))["warnings"][0]
    )


def test_a_regression_gives_numbers(client):
    rows = mixed(0)
    train(client, rows=rows, algorithm="cart")
    answer = client.post("/v2/models/m/infer", json={"inputs": tensors(*rows[:20])})
    assert outputs(answer)["prediction"] == [
        each["prediction"] for each in predict(client, rows=rows[:20])["predictions"]
    ]
    assert answer.json()["outputs"][0]["datatype"] == "FP64"


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"shape": [1, 4]}, "invalid_tensor", "one tensor for each feature"),
        ({"data": ["a", "b"]}, "invalid_tensor", "2 values"),
        ({"name": "Wind"}, "invalid_tensor", "twice"),
        ({"parameters": {"binary_data_size": 9}}, "invalid_tensor", "does not hold"),
        ({"name": "Sky"}, "absent_feature", "Outlook"),
        ({"datatype": "TEXT"}, "invalid_request", "datatype"),
    ],
)
def test_a_faulty_tensor_is_refused_in_the_protocols_form(client, change, code, words):
    train_tennis(client)
    first, *others = tensors(SUNNY)
    problem = refused(client.post(INFER, json={"inputs": [first | change, *others]}))
    assert problem["code"] == code
    assert words in problem["error"]

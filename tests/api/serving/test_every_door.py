"""The same rows and options get the same answers, explanations, warnings and refusals at every door."""

import csv
import io
import json

import pytest

from tests.api.calls import PENGUINS, train, upload

FEATURES = ["island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "sex"]
USUAL = dict(zip(FEATURES, ["Biscoe", 46.5, 14.5, 213, "female"], strict=True))
ROWS = [
    USUAL,
    dict(zip(FEATURES, ["Dream", 50.5, 19.5, 197, "male"], strict=True)),
    USUAL | {"island": "Atlantis"},
    USUAL | {"bill_length_mm": None, "flipper_length_mm": None},
    USUAL | {"flipper_length_mm": 9000},
]
MISSPELT = [{name.replace("flipper", "fliper"): cell for name, cell in row.items()} for row in ROWS]
AS_CSV = {"Accept": "text/csv"}

# For each model: how it is trained, the parts that it offers, and one that it does not.
MODELS = {
    "tree with split rows": (
        {"algorithm": "c45"},
        ["branches", "shap", "reason", "counterfactuals"],
        "votes",
    ),
    "rule list": ({"algorithm": "c45", "params": {"pruning": "rule"}}, ["path"], "shap"),
    "model tree": ({"algorithm": "model_tree", "target": "body_mass_g"}, ["contributions"], "reason"),
    "ensemble": ({"algorithm": "random_forest", "params": {"n_trees": 5}}, ["shap", "paths"], "reason"),
}


def as_file(rows):
    lines = [rows[0], *(["" if cell is None else str(cell) for cell in row.values()] for row in rows)]
    return "\n".join(map(",".join, lines)).encode()


def send_everywhere(client, rows, options):
    """The responses of the doors that answer in JSON, and of those that answer with a table."""
    asked, file = {"model": "m", **options}, as_file(rows)
    dataset = upload(client, file).json()["id"]
    scored = client.post("/score", json=asked | {"dataset": dataset})
    documents = [
        client.post("/predict", json=asked | {"rows": rows}),
        client.post("/predict", params=asked, content=file),
        client.post("/predict", params=asked, files={"file": ("rows.csv", file)}),
    ]
    tables = [
        client.post("/predict", json=asked | {"rows": rows}, headers=AS_CSV),
        client.post("/predict", params=asked, content=file, headers=AS_CSV),
        client.get(scored.json()["result"]["url"]) if scored.is_success else scored,
    ]
    return documents, tables


def check_cells(cells, answer, named):
    """A row of a table says what the JSON answer says."""
    prediction, explanation = answer["prediction"], answer.get("explanation", {})
    assert type(prediction)(cells["prediction"]) == prediction
    for label, probability in answer.get("probabilities", {}).items():
        assert float(cells[f"probability_{label}"]) == probability
    assert cells["warnings"] == " ".join(f"{each['code']}: {each['message']}" for each in answer["warnings"])
    rule = explanation.get("rule", {"id": "", "text": ""})
    assert (cells["rule"], cells["explanation"].replace(" (assumed)", "")) == (
        rule["id"],
        rule["text"].replace(" (assumed)", ""),
    )
    assert cells.get("tree", "") == str(explanation.get("tree", ""))
    parts = list(cells)[list(cells).index("fingerprint") + 1 :]
    assert {part: json.loads(cells[part] or "null") for part in parts} == {
        part: explanation.get(part) for part in named
    }


def check_record(client, decision_id, answer):
    """The decision, and its replay, say what the answer says."""
    recorded = client.get(f"/decisions/{decision_id}").json()
    replayed = client.post(f"/decisions/{decision_id}/replay").json()
    assert recorded.items() >= answer.items()
    assert (replayed | {"warnings": answer["warnings"]}).items() >= (answer | {"same": True}).items()
    assert replayed["explanation"] == recorded["explanation"]


@pytest.mark.parametrize("kind", MODELS)
def test_every_door_gives_the_same_answers_explanations_warnings_and_refusals(client, kind):
    fields, offered, not_offered = MODELS[kind]
    upload(client, PENGUINS, name="penguins")
    train(client, dataset="penguins", features=FEATURES, **{"target": "species"} | fields)
    answered = [
        (ROWS, {}),
        (ROWS, {"explain": False}),
        (ROWS, {"explain": offered}),
        (MISSPELT, {"allow_absent": True}),
    ]
    refused = [
        (MISSPELT, {}, "absent_feature"),
        (ROWS, {"explain": [not_offered]}, "part_not_offered"),
        (ROWS, {"explain": ["shapp"]}, "invalid_request"),
        (ROWS, {"fixed": ["sex"]}, "invalid_request"),
        (ROWS, {"fingerprint": "0123"}, "fingerprint_mismatch"),
    ]
    warned = {"unseen_category", "out_of_range"}
    if "counterfactuals" in offered:
        steered = {"explain": ["counterfactuals"]}
        answered.append((ROWS, steered | {"desired": "Chinstrap", "fixed": ["island", "bill_length_mm"]}))
        answered.append(([{name: USUAL[name] for name in FEATURES if name != "bill_length_mm"}], {}))
        refused.append((ROWS, steered | {"desired": "Emperor"}, "unknown_class"))
        refused.append((ROWS, steered | {"fixed": ["beak"]}, "unknown_feature"))
        warned |= {"no_counterfactual", "counterfactuals_not_offered", "reason_not_offered", "absent_feature"}
    expected = [
        client.post("/predict", json={"model": "m", "rows": rows, **options}).json()["predictions"]
        for rows, options in answered
    ]
    assert {
        each["code"] for answers in expected for answer in answers for each in answer["warnings"]
    } == warned
    assert ("branches" in expected[0][3]["explanation"]) == ("branches" in offered)

    for records in (False, True):
        client.patch("/models/m", json={"record_decisions": records})
        for (rows, options), answers in zip(answered, expected, strict=True):
            documents, tables = send_everywhere(client, rows, options)
            ids = []
            for response in documents:
                found = response.json()["predictions"]
                ids.append([each.pop("decision_id", None) for each in found])
                assert found == answers
            for response in tables:
                found = list(csv.DictReader(io.StringIO(response.text)))
                ids.append([each.get("decision_id") for each in found])
                for cells, answer in zip(found, answers, strict=True):
                    check_cells(cells, answer, options.get("explain") or ())
            for of_door in ids if records else ():
                for decision_id, answer in zip(of_door, answers, strict=True):
                    check_record(client, decision_id, answer)
        for rows, options, code in refused:
            documents, tables = send_everywhere(client, rows, options)
            first, *others = ((each.status_code, each.json()) for each in [*documents, *tables])
            assert first[1]["code"] == code
            assert others == [first] * 5

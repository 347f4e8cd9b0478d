import csv
import io

import pytest

from tests.api.calls import PENGUINS, SUNNY, WEATHER, codes, predict, refused, train, train_tennis, upload


@pytest.fixture
def tennis(client):
    train_tennis(client)
    return client


def test_an_answer_comes_with_its_path_and_rule(tennis):
    answer = predict(tennis, "tennis", row=SUNNY | {"extra": [1]})
    assert (answer["prediction"], answer["probabilities"], answer["warnings"]) == (
        "No",
        {"No": 1, "Yes": 0},
        [],
    )
    assert [(step["text"], step["observed"]) for step in answer["explanation"]["path"]] == [
        ("Outlook = Sunny", "Sunny"),
        ("Humidity = High", "High"),
    ]
    assert answer["explanation"]["rule"] == {
        "id": "R4",
        "text": "IF Outlook = Sunny AND Humidity = High THEN Play = No",
        "support": 3,
        "confidence": 1.0,
    }
    assert "explanation" not in predict(tennis, "tennis", row=SUNNY, explain=False)


@pytest.mark.parametrize(("outlook", "warned"), [(None, []), ("", []), ("Foggy", ["unseen_category"])])
def test_a_missing_or_unseen_value_splits_the_row_by_training_weight(tennis, outlook, warned):
    answer = predict(tennis, "tennis", row=SUNNY | {"Outlook": outlook})
    branches, first_step = answer["explanation"]["branches"], answer["explanation"]["path"][0]
    assert [branch["weight"] for branch in branches] == pytest.approx([4 / 14, 5 / 14, 5 / 14])
    assert answer["probabilities"] == pytest.approx({"No": 5 / 14, "Yes": 9 / 14})
    assert (first_step["value"], first_step["assumed"], first_step["observed"]) == (
        "Rain",
        True,
        outlook or None,
    )
    assert codes(answer) == warned


def test_a_misspelt_key_never_yields_a_decision(tennis):
    row = {"Outlook": "Sunny", "Humdity": "High", "Wind": "Weak"}
    problem = refused(tennis.post("/predict", json={"model": "tennis", "rows": [SUNNY, row]}))
    assert "The nearest key sent is 'Humdity'" in problem["detail"]
    assert (problem["errors"][0]["field"], problem["errors"][0]["row"]) == ("Humidity", 1)
    assert codes(predict(tennis, "tennis", row=row | {"Outlook": "Rain"})) == ["absent_feature"]
    assert len(predict(tennis, "tennis", row=row, allow_absent=True)["explanation"]["branches"]) == 2
    table = WEATHER.replace(b"Humidity", b"Humdity")
    assert "'Humdity'" in refused(tennis.post("/predict?model=tennis", content=table))["detail"]


def test_text_in_a_numeric_column_names_row_and_column(client):
    train(client, rows=[{"x": x, "y": x > 3} for x in range(8)])
    problem = refused(client.post("/predict", json={"model": "m", "rows": [{"x": "7"}, {"x": "seven"}]}))
    assert (problem["errors"][0]["field"], problem["errors"][0]["row"]) == ("x", 1)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"row": SUNNY, "rows": [SUNNY]},
        {"row": [SUNNY]},
        {"rows": [1]},
        {"row": SUNNY, "explain": ["why"]},
    ],
)
def test_a_request_of_the_wrong_shape_is_refused(tennis, fields):
    assert refused(tennis.post("/predict", json={"model": "tennis", **fields}))["errors"]


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_json_rows_a_csv_body_and_a_form_get_the_same_answers(client, target):
    upload(client, PENGUINS, name="penguins")
    train(client, target=target, dataset="penguins", algorithm="cart", params={"missing": "fractional"})
    rows = client.get("/datasets/penguins/rows?limit=1000").json()["items"]
    expected = predict(client, rows=rows)["predictions"]
    assert any("branches" in answer["explanation"] for answer in expected)
    assert client.post("/predict?model=m", content=PENGUINS).json()["predictions"] == expected
    assert (
        client.post("/predict", data={"model": "m"}, files={"file": PENGUINS}).json()["predictions"]
        == expected
    )
    table = client.post("/predict?model=m", content=PENGUINS, headers={"Accept": "text/csv"}).text
    for line, answer in zip(csv.DictReader(io.StringIO(table)), expected, strict=True):
        assert type(answer["prediction"])(line["prediction"]) == answer["prediction"]
        assert (line["rule"], line["explanation"].replace(" (assumed)", "")) == tuple(
            answer["explanation"]["rule"][key] for key in ("id", "text")
        )


def test_a_csv_answer_keeps_input_columns_that_clash(tennis):
    row = SUNNY | {"Wind": "Gale", "rule": "mine", "input_rule": "also mine"}
    answer = tennis.post("/predict", json={"model": "tennis", "row": row}, headers={"Accept": "text/csv"})
    (line,) = csv.DictReader(io.StringIO(answer.text))
    assert list(line)[4:] == [
        *("input_input_rule", "input_rule", "prediction", "probability_No", "probability_Yes"),
        *("rule", "explanation", "version", "warnings", "fingerprint"),
    ]
    assert (line["input_input_rule"], line["rule"]) == ("mine", "R4")
    assert line["warnings"].startswith("unseen_category")


def test_a_reason_and_counterfactuals_come_on_request(tennis):
    asked = {"row": SUNNY, "explain": ["reason", "counterfactuals"], "desired": "Yes"}
    explanation = predict(tennis, "tennis", **asked, fixed=["Outlook"])["explanation"]
    assert [each["text"] for each in explanation["reason"]] == ["Outlook = Sunny", "Humidity = High"]
    assert [each["changes"] for each in explanation["counterfactuals"]] == [{"Humidity": "Normal"}]
    assert codes(predict(tennis, "tennis", **asked, fixed=["Outlook", "Humidity"])) == ["no_counterfactual"]
    for change, named in (
        ({"desired": "yes"}, "'Yes'"),
        ({"fixed": ["wind"]}, "'Wind'"),
        ({"explain": True}, "'explain'"),
    ):
        assert (
            named in refused(tennis.post("/predict", json={"model": "tennis", **asked, **change}))["detail"]
        )
    train_tennis(tennis, algorithm="bagging")
    assert "offers 'path'" in refused(tennis.post("/predict", json={"model": "tennis", **asked}))["detail"]

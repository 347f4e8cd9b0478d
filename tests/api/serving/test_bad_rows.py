"""A batch with bad rows, columns that have a new name, and what a version says that it accepts."""

import csv
import io

import jsonschema_rs
import pytest

from tests.api.calls import answers_for, predict, refused, scores_of, set_policy, store, succeeded, train
from tests.loans import BANDS, NOT_FEATURES, RULES, loans

ROWS = loans(120, seed=1)
BAD = {0: {"debt": "much"}, 5: {"age": "old", "income": "ten"}, 119: {"sanctioned": "maybe"}}
SPOILT = [row | BAD.get(place, {}) for place, row in enumerate(ROWS)]
FAULTS = {(place, name) for place, cells in BAD.items() for name in cells}


@pytest.fixture(autouse=True)
def _model(client):
    train(
        client,
        rows=loans(400, seed=0),
        ignore=NOT_FEATURES,
        algorithm="cart",
        params={"pruning": "none", "max_leaves": 10},
    )
    set_policy(client, rules=RULES, bands=BANDS, dictionary={"income": {"label": "Income", "unit": "EUR"}})


def as_file(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def faults_in(problem):
    return {(each["row"], each["field"]) for each in problem["errors"]}


def test_a_refusal_names_every_bad_cell(client):
    lacking = {name: cell for name, cell in ROWS[0].items() if name != "branch"}
    assert faults_in(
        refused(client.post("/predict", json={"model": "m", "rows": [*SPOILT, lacking]}))
    ) == FAULTS | {(120, "branch")}
    assert faults_in(refused(client.post("/predict?model=m", content=as_file(SPOILT)))) == FAULTS
    assert (
        faults_in(refused(client.post("/score", json={"model": "m", "dataset": store(client, SPOILT)})))
        == FAULTS
    )
    many = refused(client.post("/predict", json={"model": "m", "rows": [SPOILT[5]] * 3000}))
    assert (len(many["errors"]), "the first 1,000" in many["detail"]) == (1000, True)


def test_on_request_the_good_rows_are_answered_and_a_bad_one_keeps_its_place(client):
    clean = answers_for(client, ROWS)
    for found in (
        predict(client, rows=SPOILT, on_error="row"),
        client.post("/predict?model=m&on_error=row", content=as_file(SPOILT)).json(),
    ):
        answers = found["predictions"]
        assert set().union(*(faults_in(answers[place]["error"]) for place in BAD)) == FAULTS
        assert [{"error"} if place in BAD else each for place, each in enumerate(clean)] == [
            set(each) if "error" in each else each for each in answers
        ]
    as_csv = client.post(
        "/predict?model=m&on_error=row", content=as_file(SPOILT), headers={"Accept": "text/csv"}
    ).text
    for table in (
        list(csv.DictReader(io.StringIO(as_csv))),
        scores_of(client, store(client, SPOILT), on_error="row", explain=["reason_codes"]),
    ):
        assert [row["action"] for row in table] == [
            "" if place in BAD else each["action"]["name"] for place, each in enumerate(clean)
        ]
        assert [place for place, row in enumerate(table) if row["error"]] == list(BAD)
        assert (table[5]["prediction"], "'age'" in table[5]["error"], "'income'" in table[5]["error"]) == (
            "",
            True,
            True,
        )
    many = predict(client, rows=[SPOILT[5], ROWS[1]] * 1500, on_error="row")["predictions"]
    assert ["error" in each for each in many] == [True, False] * 1500


def test_a_bad_row_is_no_decision(client):
    client.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    asked, key = {"model": "m", "rows": SPOILT, "on_error": "row"}, {"Idempotency-Key": "once"}
    first, again = (client.post("/predict", json=asked, headers=key).json() for _ in range(2))
    assert first == again
    result = succeeded(
        client.post("/score", json={"model": "m", "dataset": store(client, SPOILT), "on_error": "row"})
    )
    assert result["errors"] == len(BAD)
    listed = client.get("/decisions?limit=1000").json()["items"]
    assert len(listed) == 2 * (len(ROWS) - len(BAD))
    assert client.get(f"/decisions/{result['run']}00000000").status_code == 404
    client.delete(f"/decisions/{first['predictions'][9]['decision_id']}").raise_for_status()
    assert client.post("/predict", json=asked, headers=key).status_code == 409
    assert predict(client, row=SPOILT[0], on_error="row")["error"]["code"] == "invalid_value"


def test_a_column_may_come_under_another_name(client):
    client.patch("/models/m", json={"record_decisions": True}).raise_for_status()
    sent_as = {"age": "debt", "debt": "age", "sanctioned": "on list"}
    rows = [{sent_as.get(name, name): cell for name, cell in row.items()} for row in ROWS]
    rename, expected = {sent: name for name, sent in sent_as.items()}, answers_for(client, ROWS)
    answers, table = (
        predict(client, rows=rows, rename=rename)["predictions"],
        scores_of(client, store(client, rows), rename=rename),
    )
    assert [(each["action"], each["explanation"]) for each in answers] == [
        (each["action"], each["explanation"]) for each in expected
    ]
    assert [row["action"] for row in table] == [each["action"]["name"] for each in expected]
    for each in (answers[3], table[3]):
        assert client.post(f"/decisions/{each['decision_id']}/replay").json()["same"]
    for rename, words in [
        ({"x": "agee"}, "Did you mean 'age'"),
        ({"x": "age", "z": "age"}, "Keep one"),
        ({"debt": "age"}, "of this version too"),
    ]:
        assert (
            words
            in refused(client.post("/predict", json={"model": "m", "row": ROWS[0], "rename": rename}))[
                "detail"
            ]
        )


def test_the_schema_of_a_row_takes_what_the_version_takes(client):
    schema = client.get("/models/m/versions/latest/schema").json()
    assert jsonschema_rs.meta.is_valid(schema)
    validator = jsonschema_rs.Draft202012Validator(schema)
    assert [place for place, row in enumerate(SPOILT) if not validator.is_valid(row)] == list(BAD)
    assert set(NOT_FEATURES) < set(schema["required"])
    assert schema["properties"]["income"] == {
        "type": ["number", "null"],
        "title": "Income",
        "description": "In EUR.",
    }

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from tests.api.calls import (
    PENGUINS,
    SUNNY,
    WEATHER,
    predict,
    refused,
    train,
    train_tennis,
    upload,
)
from tests.servers import eventually
from whytree.store.base import utc_now
from whytree.store.decisions import Decision


def record(client, model="tennis", *, is_on=True):
    assert (
        client.patch(f"/models/{model}", json={"record_decisions": is_on}).json()["record_decisions"] is is_on
    )
    client.delete(f"/models/{model}/aliases/production")


def listed(client, **params):
    return client.get("/decisions", params={"limit": 10_000, **params}).json()["items"]


def replay(client, decision_id):
    return client.post(f"/decisions/{decision_id}/replay").json()


@pytest.fixture
def tennis(client):
    train_tennis(client)
    record(client)


def test_a_decision_holds_what_was_asked_and_answered_and_is_found_again(client, tennis):
    row = SUNNY | {"note": "a\0b"}
    goal = {"explain": ["reason", "counterfactuals"], "desired": "Yes", "fixed": ["Outlook"]}
    answer = predict(client, "tennis", row=row, reference="case 1", **goal)
    terse = predict(
        client, "tennis", rows=[SUNNY, {}], references=["b", None], explain=False, allow_absent=True
    )
    first, second, third = reversed(listed(client, model="tennis"))

    assert first == client.get(f"/decisions/{answer.pop('decision_id')}").json()
    assert first.items() >= (answer | {"input": row, "reference": "case 1"}).items()
    assert first["options"].items() >= goal.items()
    assert [each["decision_id"] for each in terse["predictions"]] == [second["id"], third["id"]]
    assert "explanation" not in terse["predictions"][0]
    assert second["explanation"]["rule"] == answer["explanation"]["rule"]
    assert all(replay(client, each["id"])["same"] for each in (first, second, third))
    assert listed(client, reference="b") == [second]
    assert listed(client, since=second["created_at"]) == [third, second]
    assert listed(client, until=first["created_at"]) == [first]
    assert listed(client, model="other") == []

    for labels in ({"references": ["a", "b"]}, {"references": ["a"], "reference": "a"}):
        refused(client.post("/predict", json={"model": "tennis", "rows": [SUNNY], **labels}))
    record(client, is_on=False)
    assert "decision_id" not in predict(client, "tennis", row=SUNNY)
    assert len(listed(client)) == 3


def test_a_replay_tells_when_the_input_no_longer_leads_to_the_answer(client, service, tennis):
    decision_id = predict(client, "tennis", row=SUNNY)["decision_id"]
    with service.database.write() as session:
        decision = session.get(Decision, decision_id)
        decision.question = decision.question.replace("Sunny", "Overcast")
    assert replay(client, decision_id).items() >= {"same": False, "prediction": "Yes"}.items()


def test_a_row_of_a_file_is_replayed_as_it_was_read_among_the_others(client):
    train(client, rows=[{"x": x, "c": "k", "y": "low" if x < 10 else "high"} for x in range(20)])
    record(client, "m")
    # Alone, 1,234 would be above a thousand.
    table = "x;c\n1,234;new\n12,5;k\nnone;k\n"
    answer = client.post("/predict?model=m&missing=none", content=table, headers={"Accept": "text/csv"})
    rows = list(csv.DictReader(answer.text.splitlines()))
    assert [row["prediction"] for row in rows[:2]] == ["low", "high"]
    assert [replay(client, row["decision_id"])["same"] for row in rows] == [True] * 3
    assert listed(client)[-1]["input"] == {"x": "1,234", "c": "new"}


@pytest.mark.parametrize("algorithm", ["random_forest", "gradient_boosting"])
def test_a_row_replayed_alone_gets_the_figures_that_it_got_in_a_batch(client, algorithm):
    upload(client, PENGUINS, name="penguins")
    train(client, target="species", dataset="penguins", algorithm=algorithm, params={"n_trees": 10})
    record(client, "m")
    answers = client.post('/predict?model=m&explain=["shap"]', content=PENGUINS).json()["predictions"]
    assert [replay(client, each["decision_id"])["differences"] for each in answers[3::20]] == [[]] * 18


def test_erasure_leaves_a_marker_and_frees_the_version(client, service, tennis):
    answer = predict(client, "tennis", row=SUNNY | {"Wind": "secret"}, reference="secret")
    path = f"/decisions/{answer['decision_id']}"
    assert refused(client.delete("/models/tennis/versions/1"), 409)["code"] == "version_in_use"
    assert refused(client.delete("/models/tennis"), 409)["code"] == "model_in_use"

    assert client.delete(path).status_code == 204
    with service.database.read() as session:
        assert "secret" not in str(session.execute(select(Decision.__table__)).all())
    assert refused(client.post(f"{path}/replay"), 409)["code"] == "decision_erased"
    assert client.delete("/models/tennis").status_code == 204
    marker = client.get(path).json()
    assert (marker["version"], marker["prediction"], marker["explanation"]) == (1, "No", None)
    assert marker["erased_at"] is not None


def test_rows_that_cannot_be_stored_fail_nobody_else_in_their_group(service):
    def add(number):
        row = {"id": str(number), "model_name": "m", "version_number": 1, "answer": "{}"}
        with suppress(IntegrityError):
            service.decisions.add([row | {"created_at": utc_now(), "version_id": number % 2 or None}])
            return str(number)

    with ThreadPoolExecutor(8) as pool:
        confirmed = set(pool.map(add, range(64))) - {None}
    with service.database.read() as session:
        assert set(session.scalars(select(Decision.id))) == confirmed == set(map(str, range(0, 64, 2)))


def test_in_an_outage_a_model_that_records_gives_no_answer_and_others_do(postgres, start_server):
    client = start_server(database_url=postgres.new_database(), workers=1, job_workers=1).client
    train_tennis(client)
    train(client, "plain", "Play", dataset="weather")
    record(client)
    for model in ("tennis", "plain"):
        predict(client, model, row=SUNNY)
    postgres.stop()
    refused(client.post("/predict", json={"model": "tennis", "row": SUNNY}), 503)
    refused(client.post("/predict?model=tennis", content=WEATHER), 503)
    assert predict(client, "plain", row=SUNNY)["prediction"] == "No"
    postgres.start()
    eventually(lambda: client.post("/predict", json={"model": "tennis", "row": SUNNY}).is_success)
    assert len(listed(client)) == 2


def rewrite_answer(service, decision_id, change):
    with service.database.write() as session:
        decision = session.get(Decision, decision_id)
        change(answer := json.loads(decision.answer))
        decision.answer = json.dumps(answer)


@pytest.mark.parametrize(
    ("change", "differences"),
    [
        (lambda answer: answer["explanation"]["rule"].pop("support"), []),
        (lambda answer: answer["explanation"]["path"][0].pop("text"), []),
        (lambda answer: answer["explanation"]["rule"].update(support=99), ["explanation"]),
        (lambda answer: answer["explanation"]["rule"].update(lost=None), ["explanation"]),
        (lambda answer: answer["explanation"]["path"].pop(), ["explanation"]),
        (lambda answer: answer["explanation"]["counterfactuals"][0]["changes"].clear(), ["explanation"]),
        (lambda answer: answer["probabilities"].pop("Yes"), ["probabilities"]),
    ],
)
def test_a_replay_compares_what_was_recorded_and_no_field_added_since(
    client, service, tennis, change, differences
):
    decision_id = predict(client, "tennis", row=SUNNY, explain=["counterfactuals"])["decision_id"]
    rewrite_answer(service, decision_id, change)
    assert replay(client, decision_id)["differences"] == differences


def test_a_record_that_shows_the_leading_rule_of_a_blend_replays_the_same(client, service):
    upload(client, PENGUINS, name="penguins")
    train(client, target="body_mass_g", dataset="penguins", algorithm="random_forest", params={"n_trees": 5})
    record(client, "m")
    decision_id = predict(client, row={"species": "Adelie"}, allow_absent=True)["decision_id"]
    rewrite_answer(
        service,
        decision_id,
        lambda answer: answer["explanation"].update(rule=answer["explanation"].pop("leading_rule")),
    )
    assert replay(client, decision_id)["same"]

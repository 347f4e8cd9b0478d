"""Every answer and record says which model gave it, and a caller can insist on one."""

import csv

import pytest
from sqlalchemy import delete, select, update

from tests.api.calls import SUNNY, WEATHER, predict, refused, succeeded, train_tennis
from whytree.store.models import VersionCounter
from whytree.store.versions import Rule, Version

CSV = {"Accept": "text/csv"}
DOORS = {
    "row": lambda client, pin: client.post("/predict", json={"model": "tennis", "row": SUNNY, **pin}),
    "rows": lambda client, pin: client.post("/predict", json={"model": "tennis", "rows": [SUNNY], **pin}),
    "file": lambda client, pin: client.post("/predict", params={"model": "tennis", **pin}, content=WEATHER),
    "score": lambda client, pin: client.post("/score", json={"model": "tennis", "dataset": "weather", **pin}),
}


@pytest.mark.parametrize("ask", DOORS.values(), ids=DOORS)
def test_an_answer_carries_the_fingerprint_and_another_is_refused(client, ask):
    other = train_tennis(client, algorithm="stump")["fingerprint"]
    own = train_tennis(client)["fingerprint"]
    client.patch("/models/tennis", json={"record_decisions": True})
    for wrong in (other, ""):
        assert refused(ask(client, {"fingerprint": wrong}), 409)["code"] == "fingerprint_mismatch"
    assert client.get("/decisions").json()["items"] == []
    for pin in ({}, {"fingerprint": own}):
        answer = ask(client, pin).json()
        assert answer.get("result", answer)["fingerprint"] == own
    decisions = client.get("/decisions").json()["items"]
    assert {each["fingerprint"] for each in decisions} == {own}
    assert client.post(f"/decisions/{decisions[0]['id']}/replay").json()["fingerprint"] == own


def test_tables_of_answers_end_with_the_fingerprint(client):
    own = train_tennis(client)["fingerprint"]
    for answer in (
        client.post("/predict", json={"model": "tennis", "row": SUNNY}, headers=CSV),
        client.post("/predict?model=tennis", content=WEATHER, headers=CSV),
        client.get(succeeded(DOORS["score"](client, {}))["url"]),
    ):
        header, *rows = csv.reader(answer.text.splitlines())
        assert (header[-1], {row[-1] for row in rows}) == ("fingerprint", {own})


def test_an_erased_decision_keeps_its_fingerprint_when_the_model_is_gone(client):
    own = train_tennis(client)["fingerprint"]
    client.patch("/models/tennis", json={"record_decisions": True})
    path = f"/decisions/{predict(client, 'tennis', row=SUNNY)['decision_id']}"
    for each in (path, "/models/tennis/aliases/production", "/models/tennis"):
        client.delete(each)
    assert client.get("/models/tennis").status_code == 404
    assert client.get(path).json()["fingerprint"] == own


def test_a_worker_that_ran_through_a_restore_serves_the_model_that_has_the_id_now(client, service):
    lost = train_tennis(client, algorithm="stump")["fingerprint"]
    assert predict(client, "tennis", row=SUNNY)["fingerprint"] == lost
    with service.database.write() as session:
        lost_id = session.scalar(delete(Version).returning(Version.id))
        session.execute(delete(VersionCounter))
    made = train_tennis(client)
    with service.database.write() as session:  # as the counter of a restored database would have it
        assert session.scalar(select(Version.number)) == 1
        session.execute(delete(Rule))
        session.execute(update(Version).values(id=lost_id))
    service.settle()
    answer = predict(client, "tennis", version=None, row=SUNNY)
    assert (answer["fingerprint"], len(answer["explanation"]["path"])) == (made["fingerprint"], 2)
    refused(DOORS["row"](client, {"fingerprint": lost}), 409)

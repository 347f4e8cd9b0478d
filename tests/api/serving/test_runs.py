"""POST /score on a model that records its decisions."""

import csv
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from tests.api.calls import PENGUINS, predict, refused, succeeded, train, upload
from tests.servers import eventually
from whytree.console.app import create_console
from whytree.store.base import utc_now
from whytree.store.runs import Run
from whytree.store.schema import metadata

ROWS = [{"x": x, "y": "high" if x > 4 else "low"} for x in range(10)] * 5
APPLICANTS = b"id,x,note\nA1,1,first\nA2,8,second\n,9,third\nA1,7,fourth\n"


def score(client, dataset="applicants", **fields):
    return succeeded(client.post("/score", json={"model": "m", "dataset": dataset, **fields}))


def listed(client, **params):
    return client.get("/decisions", params=params).json()["items"]


def replay(client, decision_id):
    return client.post(f"/decisions/{decision_id}/replay").json()


def downloaded(client, result):
    return list(csv.DictReader(client.get(result["url"]).text.splitlines()))


def record(client):
    assert client.patch("/models/m", json={"record_decisions": True}).is_success
    client.delete("/models/m/aliases/production")


@pytest.fixture
def version(client):
    upload(client, APPLICANTS, name="applicants")
    made = train(client, rows=ROWS)
    record(client)
    return made


def test_a_run_is_recorded_and_its_rows_are_found_and_replayed(client, version):
    client.headers["Authorization"] = (
        f"Bearer {client.post('/keys', json={'name': 'ann', 'role': 'admin'}).json()['key']}"
    )
    result = score(client, reference="id")
    (run,) = client.get("/runs", params={"model": "m"}).json()["items"]
    assert run == client.get(f"/runs/{result['run']}").json()
    dataset = client.get("/datasets/applicants").json()["id"]
    facts = {"version": 1, "fingerprint": version["fingerprint"], "caller": "ann"}
    assert run.items() >= (facts | {"dataset": dataset, "rows": 4, "reference": "id"}).items()

    rows = downloaded(client, result)
    fourth, first = listed(client, reference="A1")
    assert [first["id"], fourth["id"]] == [rows[0]["decision_id"], rows[3]["decision_id"]]
    assert fourth == client.get(f"/decisions/{fourth['id']}").json()
    assert fourth.items() >= (facts | {"run": run["id"], "row": 3, "prediction": "high"}).items()
    assert (fourth["reference"], fourth["input"]["note"]) == ("A1", "fourth")
    assert fourth["scored_rule"] == {"id": rows[3]["rule"], "text": rows[3]["explanation"]}
    assert fourth["explanation"] == predict(client, row={"x": 7})["explanation"]
    assert [replay(client, row["decision_id"])["same"] for row in rows] == [True] * 4
    for nothing in ({"reference": "A3"}, {"model": "other"}, {"until": "2000-01-01T00:00:00Z"}):
        assert listed(client, **nothing) == []
    refused(client.get(f"/decisions/{run['id']}00000004"), 404)


def test_the_console_lists_runs_and_finds_their_rows(client, service, version):
    run = score(client, reference="id")["run"]
    page = create_console(service).test_client().get("/console/models/m/decisions?find=A2").text
    assert "second" in page
    assert f'data-call="DELETE /runs/{run}"' in page


def test_a_model_that_does_not_record_has_no_runs_and_a_reference_must_be_a_column(client, version):
    asked = {"model": "m", "dataset": "applicants", "reference": "idd"}
    assert refused(client.post("/score", json=asked))["code"] == "unknown_column"
    client.patch("/models/m", json={"record_decisions": False})
    assert "decision_id" not in downloaded(client, score(client, reference="id"))[0]
    assert client.get("/runs").json()["items"] == []


@pytest.mark.parametrize(("filters", "n_found"), [({}, 10), ({"reference": "A1"}, 6)])
def test_pages_hold_rows_of_runs_and_single_decisions_in_one_order(client, version, filters, n_found):
    for _ in range(2):
        predict(client, row={"x": 1}, reference="A1")
        run = score(client, reference="id")["run"]
    whole, paged, cursor = listed(client, **filters), [], {}
    while cursor.get("cursor", True):
        page = client.get("/decisions", params={"limit": 3, **filters, **cursor}).json()
        paged, cursor = paged + page["items"], {"cursor": page["next"]}
    assert len(whole) == n_found
    assert paged == whole == sorted(whole, key=lambda each: each["id"], reverse=True)
    assert [each["row"] for each in listed(client, run=run)] == [3, 2, 1, 0]


def test_a_long_run_takes_few_rows_of_the_database_and_any_of_its_rows_is_found(client, service, version):
    lines = (f"A{n},{n % 10}" for n in range(45_000))
    upload(client, "\n".join(["id,x", *lines]).encode(), name="many")
    score(client, "many", reference="id")
    with service.database.read() as session:
        counts = [session.scalar(select(func.count()).select_from(each)) for each in metadata.tables.values()]
    assert max(counts) < 10
    for row in (0, 19_999, 20_000, 44_999):
        (found,) = listed(client, reference=f"A{row}")
        assert (found["row"], found["input"]["id"]) == (row, f"A{row}")
        assert found["prediction"] == ("high" if row % 10 > 4 else "low")
        assert replay(client, found["id"])["same"]


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_rows_of_an_ensembles_run_replay_as_recorded(client, target):
    upload(client, PENGUINS, name="penguins")
    train(client, target=target, dataset="penguins", algorithm="random_forest", params={"n_trees": 5})
    record(client)
    score(client, "penguins")
    found = listed(client, limit=1000)
    assert [replay(client, each["id"])["differences"] for each in found[::40]] == [[]] * 9


def test_a_replay_tells_when_the_row_no_longer_leads_to_the_answer(client, service, version):
    score(client, reference="id")
    other = upload(client, APPLICANTS.replace(b"A2,8", b"A2,2")).json()["id"]
    with service.database.write() as session:
        session.execute(update(Run).values(dataset=other))
    (found,) = listed(client, reference="A2")
    again = replay(client, found["id"])
    assert (found["prediction"], again["prediction"]) == ("high", "low")
    assert again["differences"] == ["prediction", "probabilities", "explanation"]


def test_a_run_keeps_what_it_rests_on_until_it_is_erased(client, version):
    first, second = score(client, reference="id"), score(client, reference="id")
    decision_id = downloaded(client, first)[1]["decision_id"]
    assert client.delete(first["url"]).status_code == 204
    assert replay(client, decision_id)["same"]
    assert refused(client.delete(f"/decisions/{decision_id}"), 409)["code"] == "decision_of_run"
    for result in (first, second):
        for path in ("/datasets/applicants", "/models/m/versions/1", "/models/m"):
            assert result["run"] in refused(client.delete(path), 409)["detail"]
        assert client.delete(f"/runs/{result['run']}").status_code == 204

    refused(client.get(second["url"]), 404)
    assert listed(client, reference="A2") == []
    assert refused(client.post(f"/decisions/{decision_id}/replay"), 409)["code"] == "decision_erased"
    assert [client.delete(path).status_code for path in ("/datasets/applicants", "/models/m")] == [204, 204]
    marker = client.get(f"/decisions/{decision_id}").json()
    assert (marker["prediction"], marker["input"], marker["reference"]) == ("high", None, None)
    assert marker["erased_at"] == client.get(f"/runs/{first['run']}").json()["erased_at"] is not None


def test_a_run_expires_with_its_scores(client, service, version, shared_storage, start_server):
    old, new = score(client), score(client)
    with service.database.write() as session:
        session.execute(
            update(Run).where(Run.id == old["run"]).values(created_at=utc_now() - timedelta(days=3))
        )
    start_server(**shared_storage, workers=1, job_workers=0, decision_retention_days=2)
    eventually(lambda: client.get(f"/runs/{old['run']}").status_code == 404)
    assert [client.get(each["url"]).status_code for each in (old, new)] == [404, 200]
    assert {each["run"] for each in listed(client)} == {new["run"]}


def test_a_failed_jobs_error_stops_quoting_a_deleted_dataset(client, version):
    upload(client, b"x\n1\nSmith\n", name="bad", type="x:categorical")
    failed = client.post("/score", json={"model": "m", "dataset": "bad"})
    assert "Smith" in client.get(failed.headers["Location"]).text
    assert client.delete("/datasets/bad").status_code == 204
    job = client.get(failed.headers["Location"])
    assert job.json()["error"]["code"] == failed.json()["code"]
    assert "Smith" not in job.text

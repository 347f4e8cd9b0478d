import io
from dataclasses import replace
from datetime import timedelta

import polars as pl
from sqlalchemy import func, select, update

from tests.api.calls import codes, decide, predict, refused, send_outcomes, store, succeeded, train
from tests.loans import loans
from whytree.operations.serving.decisions import _expire_some
from whytree.store.base import utc_now
from whytree.store.decisions import Decision
from whytree.store.outcomes import Outcome
from whytree.store.runs import Run


def send(client, *outcomes, **fields):
    return client.post("/outcomes", json={"model": "m", "outcomes": outcomes, **fields})


def actuals(client):
    return {each["reference"]: each["actual"] for each in client.get("/decisions").json()["items"]}


def n_stored(service):
    with service.database.read() as session:
        return session.scalar(select(func.count()).select_from(Outcome))


def score_run(client, rows):
    labelled = [row | {"case": f"run-{place}"} for place, row in enumerate(rows)]
    asked = {"model": "m", "dataset": store(client, labelled), "reference": "case"}
    return succeeded(client.post("/score", json=asked))["run"]


def test_outcomes_find_decisions_by_reference_or_id_and_a_later_one_replaces_an_earlier(client, recording):
    made, run = decide(client, loans(3, seed=2)), score_run(client, loans(3, seed=3))
    sent = [
        {"reference": "case-0", "actual": 1},
        {"decision_id": made[1]["decision_id"], "actual": "0"},
        {"reference": "run-2", "actual": 1.0},
        {"decision_id": f"{run}00000000", "actual": 0},
        {"reference": "case-2", "actual": None},
        *({"reference": "nobody", "actual": 1}, {"decision_id": f"{run}00000003", "actual": 1}),
    ]
    first = send(client, *sent).json()
    assert (first["matched"], first["changed"], first["unmatched"]) == (4, 4, ["nobody", f"{run}00000003"])
    assert codes(first) == ["no_outcome"]
    known = {"case-0": 1, "case-1": 0, "case-2": None, "run-0": 0, "run-1": None, "run-2": 1}
    assert actuals(client) == known
    assert send(client, *sent).json() == first | {"changed": 0}
    again = send(client, {"reference": "case-0", "actual": 1}, {"reference": "case-0", "actual": 0}).json()
    assert (again["changed"], codes(again)) == (1, ["repeated_outcome"])
    assert actuals(client) == known | {"case-0": 0}
    assert client.get(f"/decisions/{made[0]['decision_id']}").json()["actual"] == 0


def test_a_misspelt_class_is_refused_with_every_such_row_and_nothing_is_stored(client, service):
    train(client, rows=[{"a": n, "y": "repaid" if n % 3 else "default"} for n in range(30)])
    client.patch("/models/m", json={"record_decisions": True})
    decide(client, [{"a": 1}, {"a": 2}])
    sent = [("case-0", "Repaid"), ("case-1", "defualt"), ("nobody", "paid"), (None, "repaid")]
    problem = refused(send(client, *({"reference": name, "actual": actual} for name, actual in sent)))
    assert (problem["code"], [each["row"] for each in problem["errors"]]) == ("unknown_class", [1, 2, 3])
    assert "'default'" in problem["detail"]
    assert n_stored(service) == 0
    assert refused(send(client, {"case": "case-0", "actual": "repaid"}))["code"] == "missing_column"
    assert refused(send(client, {"reference": "case-0", "actual": "repaid"}, model="n"), 404)


def test_a_file_is_read_as_people_save_it(client):
    train(client, target="loss", rows=[{"a": n, "loss": n * 1.5} for n in range(40)], algorithm="cart")
    client.patch("/models/m", json={"record_decisions": True})
    predict(client, rows=[{"a": 1}] * 3, references=["007", " spaced ", "12"])
    typed = "\ufeffReference;Loss\r\n007;1.234,5\r\n spaced ;0,25\r\n7;3\r\n".encode()
    assert client.post("/outcomes?model=m", content=typed).json()["unmatched"] == ["7"]
    pl.DataFrame({"reference": [12], "actual": [2.5]}).write_parquet(file := io.BytesIO())
    assert (
        client.post("/outcomes", files={"file": file.getvalue()}, data={"model": "m"}).json()["matched"] == 1
    )
    assert actuals(client) == {"007": 1234.5, " spaced ": 0.25, "12": 2.5}
    assert (
        refused(client.post("/outcomes?model=m", content="reference,actual\n12,much"))["errors"][0]["row"]
        == 0
    )


def test_a_reference_names_all_its_decisions_of_that_model_and_period(client, recording):
    rows = loans(1, seed=2)
    decide(client, rows)
    between = utc_now().isoformat()
    decide(client, rows)
    train(client, "other", dataset="loans", algorithm="cart")
    client.patch("/models/other", json={"record_decisions": True})
    decide(client, rows, "other")
    both = send(client, {"reference": "case-0", "actual": 0}).json()
    assert (both["matched"], both["changed"], codes(both)) == (1, 2, ["several_decisions"])
    assert send(client, {"reference": "case-0", "actual": 1}, since=between).json()["changed"] == 1
    assert [each["actual"] for each in client.get("/decisions").json()["items"]] == [None, 1, 0]


def test_erasure_and_expiry_take_outcomes_along(client, service, recording):
    rows = loans(4, seed=2)
    made, runs = decide(client, rows), [score_run(client, rows), score_run(client, rows)]
    assert send_outcomes(client, rows)["changed"] + send_outcomes(client, rows, stem="run")["changed"] == 12
    client.delete(f"/decisions/{made[0]['decision_id']}")
    client.delete(f"/runs/{runs[0]}")
    assert n_stored(service) == 7
    erased = [made[0]["decision_id"], f"{runs[0]}00000001"]
    assert (
        send(client, *({"decision_id": each, "actual": 1} for each in erased)).json()["unmatched"] == erased
    )
    service.settings = replace(service.settings, decision_retention_days=1)
    with service.database.write() as session:
        old = {"created_at": utc_now() - timedelta(days=2)}
        session.execute(update(Decision).where(Decision.id != made[3]["decision_id"]).values(old))
        session.execute(update(Run).values(old))
    while not _expire_some(service):
        pass
    assert (n_stored(service), actuals(client)) == (1, {"case-3": rows[3]["y"]})

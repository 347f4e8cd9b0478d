"""POST /score, and the answers that it stores."""

import json
from dataclasses import replace

import polars as pl
import pytest
from sqlalchemy import func, select

from tests.api.calls import PENGUINS, WEATHER, refused, succeeded, train, train_tennis, upload
from whytree.operations.serving import scoring
from whytree.problems import Conflict
from whytree.store.datasets import DatasetChunk
from whytree.store.runs import Score, ScoreChunk


def score(client, model, dataset, **fields):
    return client.post("/score", json={"model": model, "dataset": dataset, **fields})


def predicted(client, model, content):
    return client.post("/predict", params={"model": model}, content=content, headers={"Accept": "text/csv"})


def n_stored(service):
    with service.database.read() as session:
        return sum(session.scalar(select(func.count()).select_from(each)) for each in (Score, ScoreChunk))


def many_rows(last_x):
    lines = [f"{n},{n % 10},{'ab'[n % 2]}" for n in range(120_000)]
    return "\n".join(["n,x,kind", *lines, f"120000,{last_x},new"]).encode()


def train_on_x(client):
    rows = [{"x": x, "kind": "ab"[x % 2], "y": "high" if x > 4 else "low"} for x in range(10)]
    train(client, rows=rows * 5)


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "species"},
        {"target": "body_mass_g"},
        {"target": "body_mass_g", "algorithm": "model_tree", "params": {"pruning": "none", "max_leaves": 4}},
    ],
)
def test_the_csv_is_that_of_predict(client, settings):
    upload(client, PENGUINS, name="penguins")
    train(client, dataset="penguins", **settings)
    result = succeeded(score(client, "m", "penguins"))
    rows = client.get("/datasets/penguins/rows", params={"format": "csv"}).content
    assert result["rows"] == 344
    assert client.get(result["url"]).text == predicted(client, "m", rows).text


def test_order_and_warnings_hold_across_chunks_in_both_formats(client):
    train_on_x(client)
    upload(client, many_rows(9), name="many")
    url = succeeded(score(client, "m", "many"))["url"]
    text = client.get(url).content
    header, *lines = many_rows(9).splitlines()  # more than /predict takes at once
    first, rest = (
        predicted(client, "m", b"\n".join([header, *part])).content.splitlines()
        for part in (lines[:70_000], lines[70_000:])
    )
    assert text.splitlines() == first + rest[1:]
    table = pl.read_parquet(client.get(url, params={"format": "parquet"}).content)
    assert table.equals(pl.read_csv(text, schema=table.schema))
    assert table["warnings"].is_not_null().arg_true().to_list() == [120_000]


def test_the_rows_come_back_as_they_were_sent_and_are_not_stored_again(client, service):
    train_on_x(client)
    lines = [f"{n % 10}.50,{n * 2654435761:x}z" for n in range(45_000)]
    upload(client, "\n".join(["x,note", *lines]), name="many")
    text = client.get(succeeded(score(client, "m", "many"))["url"]).text
    assert [line.split(",")[:2] for line in text.splitlines()[1:]] == [line.split(",") for line in lines]
    with service.database.read() as session:
        n_bytes = [
            session.scalar(select(func.sum(func.length(each.content)))) for each in (ScoreChunk, DatasetChunk)
        ]
    assert n_bytes[0] < n_bytes[1] / 4


def test_awkward_names_and_formulas_survive(client):
    train_on_x(client)
    upload(client, b"x,*,^a.*$,0,prediction\n7,=1+1,b,c,d\n", name="odd")
    url = succeeded(score(client, "m", "odd"))["url"]
    table = pl.read_parquet(client.get(url, headers={"Accept": "application/vnd.apache.parquet"}).content)
    assert table.columns[:6] == ["x", "*", "^a.*$", "0", "input_prediction", "prediction"]
    assert table.row(0)[:6] == (7, "=1+1", "b", "c", "d", "high")
    assert client.get(url).text.splitlines()[1].startswith("7,'=1+1,b,c,d,high,")


def test_a_lacking_tested_column_is_refused_before_any_job(client):
    train_tennis(client)
    upload(client, b"Outlok,Humidity,Wind\nSunny,High,Weak\n", name="new")
    assert (
        "lacks 'Outlook', which its answer needs. The nearest key sent is 'Outlok'."
        in refused(score(client, "tennis", "new"))["detail"]
    )
    assert client.get("/jobs", params={"kind": "score"}).json()["items"] == []


def test_a_late_bad_cell_is_named_by_its_row_and_leaves_nothing(client, service):
    train_on_x(client)
    upload(client, many_rows("nine"), name="many", type="x:categorical")
    (error,) = refused(score(client, "m", "many"))["errors"]
    assert (error["field"], error["row"]) == ("x", 120_000)
    assert n_stored(service) == 0


def test_a_waiting_job_keeps_its_version_and_stores_nothing_before_its_commit(client, service):
    train_tennis(client)
    with service.database.read() as session:
        payload, _ = scoring.prepare(service, model="tennis", version="latest", dataset="weather")(session)
    train_tennis(client)
    commit = scoring.run(service, payload, lambda _: None)
    assert n_stored(service) == 0
    with service.database.write() as session:
        url = commit(session)["url"]
    assert set(pl.read_csv(client.get(url).content)["version"]) == {1}
    client.delete("/models/tennis")
    with pytest.raises(Conflict, match="deleted while the job waited"):
        scoring.run(service, payload, lambda _: None)


@pytest.mark.parametrize("deleted", ["scores", "dataset"])
def test_answers_outlive_their_model_but_not_their_dataset(client, service, deleted):
    train_on_x(client)
    upload(client, b"x\n1\n", name="one")
    url = succeeded(score(client, "m", "one"))["url"]
    assert client.delete("/models/m").status_code == 204
    assert client.get(url).text.splitlines()[1].startswith("1,low,")
    assert client.delete(url if deleted == "scores" else "/datasets/one").status_code == 204
    assert refused(client.get(url), 404)["code"] == "scores_not_found"
    assert n_stored(service) == 0


def test_a_job_that_was_queued_without_options_runs(client, service):
    train_tennis(client)
    with service.database.read() as session:
        payload, _ = scoring.prepare(service, model="tennis", version=None, dataset="weather")(session)
    released = {name: payload[name] for name in ("model", "version_id", "dataset")}
    commit = scoring.run(service, released, lambda _: None)
    with service.database.write() as session:
        url = commit(session)["url"]
    assert client.get(url).text == predicted(client, "tennis", WEATHER).text


def test_a_part_is_scored_and_read_back_for_more_rows_than_one_call_takes(client, service):
    rows = [{"x": x, "y": x % 2} for x in range(60)]
    service.settings = replace(service.settings, max_work_seconds=1)
    train(client, rows=rows, algorithm="random_forest", params={"n_trees": 200, "max_depth": 1})
    client.patch("/models/m", json={"record_decisions": True})
    refused(client.post("/predict", json={"model": "m", "rows": rows, "explain": ["paths"]}), 413)
    dataset = client.post("/datasets", json=rows).json()["id"]
    table = pl.read_csv(client.get(succeeded(score(client, "m", dataset, explain=["paths"]))["url"]).content)
    decisions = client.get("/decisions", params={"limit": 60}).json()["items"][::-1]
    assert [each["explanation"]["paths"] for each in decisions] == list(map(json.loads, table["paths"]))
    assert decisions[0]["options"] == {"explain": ["paths"]}


def test_a_column_that_only_a_late_row_needs_fails_the_job_at_that_row(client, service):
    train_tennis(client)
    upload(client, b"Outlook,Humidity\n" + b"Sunny,High\n" * 25_000 + b"Rain,High\n", name="new")
    problem = refused(score(client, "tennis", "new"))
    assert (problem["code"], problem["errors"][0]["row"], n_stored(service)) == ("absent_feature", 25_000, 0)

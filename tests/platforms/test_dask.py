"""Jobs on a Dask cluster of separate processes."""

import dask.dataframe as dd
import polars as pl
import pytest
from distributed import get_task_stream

from tests.api.calls import noisy_rows, refused, scores_of, set_policy, store, succeeded, train, upload
from tests.clusters import scheduler, worker
from tests.exported import mixed
from tests.servers import Server, eventually, free_port
from whytree import Client
from whytree.client.errors import WhytreeError

FOREST = {"algorithm": "random_forest", "params": {"n_trees": 12}, "folds": 3}


@pytest.fixture(scope="module")
def cluster():
    with scheduler() as client, worker(client), worker(client):
        yield client


@pytest.fixture(scope="module")
def spread(cluster, tmp_path_factory):
    """The client of a service whose jobs use the cluster."""
    server = Server(tmp_path_factory.mktemp("home"), dask_scheduler=cluster.scheduler.address, workers=1)
    yield server.client
    server.stop()


def tasks_done(cluster):
    return sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())


def without_times(document):
    if isinstance(document, list):
        return list(map(without_times, document))
    if not isinstance(document, dict):
        return document
    own = ("seconds", "created_at", "id", "dataset", "job", "version")
    return {name: without_times(each) for name, each in document.items() if not name.endswith(own)}


@pytest.mark.parametrize(
    ("n_classes", "fields"),
    [
        (2, FOREST),
        (0, {"algorithm": "bagging", "params": {"n_trees": 5}}),
        (3, {"algorithm": "cart", "folds": 4}),
        (2, {"algorithm": "scorecard", "folds": 4}),
        (2, {"algorithm": "gradient_boosting", "params": {"n_trees": 9}, "folds": 3}),
    ],
)
def test_training_gives_the_version_of_one_machine(client, spread, cluster, n_classes, fields):
    before, model = tasks_done(cluster), fields["algorithm"]
    there, here = (train(each, model, rows=mixed(n_classes), **fields) for each in (spread, client))
    assert tasks_done(cluster) > before + 3
    assert (there["fingerprint"], there["metrics"]) == (here["fingerprint"], here["metrics"])


def test_a_comparison_gives_the_scores_of_one_machine(client, spread, cluster):
    before, asked = tasks_done(cluster), {"dataset": "cases", "target": "y", "folds": 3}
    for each in (spread, client):
        store(each, mixed(2), name="cases")
    there, here = (succeeded(each.post("/compare", json=asked)) for each in (spread, client))
    assert tasks_done(cluster) > before + 3
    assert without_times(there) == without_times(here)


def test_scores_records_and_refusals_are_those_of_one_machine(client, spread, cluster):
    table = pl.DataFrame(noisy_rows(140_000, seed=1))
    tables, refusals = [], []
    for each in (spread, client):
        train(each, "risk", rows=noisy_rows(500, seed=0), algorithm="cart")
        set_policy(each, "risk", bands=[{"action": "accept", "below": 0.5}, {"action": "refer"}])
        each.patch("/models/risk", json={"record_decisions": True})
        before = tasks_done(cluster)
        scores = scores_of(each, upload(each, table.write_csv()).json()["id"], "risk")
        assert (tasks_done(cluster) > before + 2) == (each is spread)
        ids = [row.pop("decision_id") for row in scores]
        assert each.get(f"/decisions/{ids[-1]}").json()["prediction"] == scores[-1]["prediction"]
        tables.append(scores)
        faulty = store(each, [{"a": a, "b": "1"} for a in ["0.5"] * 1500 + ["many"]], type=["a:categorical"])
        refusals.append(refused(each.post("/score", json={"model": "risk", "dataset": faulty}))["detail"])
    assert tables[0] == tables[1]
    assert refusals[0] == refusals[1]


def long_job(client, model, n_trees):
    """A forest that has begun to report progress."""
    asked = {"model": model, "target": "y", "rows": noisy_rows(20_000, seed=2), "algorithm": "random_forest"}
    url = client.post("/train?wait=0", json=asked | {"params": {"n_trees": n_trees}}).headers["Location"]
    eventually(lambda: client.get(url).json()["progress"] > 0.05, 60)
    return url


def test_a_killed_worker_loses_nothing(client, spread, cluster):
    known = set(cluster.nthreads())
    with worker(cluster) as doomed:
        (address,) = set(cluster.nthreads()) - known
        url = long_job(spread, "kept", 60)
        eventually(lambda: cluster.processing([address])[address])
        doomed.kill()
    there = spread.get(url, params={"wait": 60}).json()
    here = client.get(long_job(client, "kept", 60), params={"wait": 60}).json()
    assert there["result"]["fingerprint"] == here["result"]["fingerprint"]


def test_cancelling_frees_the_cluster(spread, cluster):
    url = long_job(spread, "cancelled", 400)
    assert spread.post(f"{url}/cancel").json()["state"] == "cancelled"
    eventually(lambda: cluster.run_on_scheduler(lambda dask_scheduler: not dask_scheduler.tasks), 20)
    assert spread.get("/models/cancelled").status_code == 404


def test_a_scheduler_that_is_not_there_is_named(start_server):
    client = start_server(dask_scheduler=(address := f"tcp://127.0.0.1:{free_port()}")).client
    answer = client.post("/train", json={"model": "m", "target": "y", "rows": mixed(2), **FOREST})
    assert f"{address} cannot be reached" in refused(answer, 503)["detail"]


def test_the_client_scores_a_dask_frame_and_a_folder_as_the_service_does(spread, cluster, tmp_path):
    rows = mixed(2)
    train(spread, "local", rows=rows, algorithm="cart")
    set_policy(spread, "local", bands=[{"action": "accept", "below": 0.5}, {"action": "refer"}])
    table = pl.DataFrame(rows).with_row_index("place")
    table.with_columns(half=pl.col("place").cast(pl.Int32) // 100).write_parquet(
        tmp_path / "in", partition_by="half"
    )
    with Client(str(spread.base_url)) as ours:
        ours.save_scores(ours.score("local", dataset=store(spread, rows)), tmp_path / "theirs.parquet")
        theirs = pl.read_parquet(tmp_path / "theirs.parquet").drop(rows[0], "warnings")
        version = ours.models.version("local")

        assert version.score_files(tmp_path / "in", tmp_path / "out") == 200
        from_files = pl.read_parquet(tmp_path / "out").sort("place")
        assert from_files["half"].sum() == 100
        parts = dd.from_pandas(table.to_pandas(), npartitions=3)
        with get_task_stream(cluster) as stream:
            frame = version.score_frame(parts).compute(scheduler=cluster)
        assert sum("scorer" in str(task["key"]) for task in stream.data) == 1  # all parts share the model
        for found in (from_files, pl.from_pandas(frame).sort("place")):
            assert found.select(theirs.columns).rows() == theirs.rows()
        # The workers keep what they have loaded, and must not answer another call from it.
        assert version.score_frame(parts, explain=False).compute(scheduler=cluster)["rule"].isna().all()

        table.with_columns(pl.col(pl.Float64).cast(pl.String) + "x").write_parquet(tmp_path / "in/z.parquet")
        with pytest.raises(WhytreeError, match=r"z\.parquet"):
            version.score_files(tmp_path / "in", tmp_path / "never")
        assert not list(tmp_path.glob("never*"))
        ours.models.change("local", record_decisions=True)
        with pytest.raises(WhytreeError, match="records its decisions"):
            version.score_files(tmp_path / "in", tmp_path / "never")

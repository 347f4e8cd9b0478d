"""Work is estimated before it is done. Past the limit it is refused with what fits; below, done in blocks."""

import gzip
import re
from dataclasses import replace

import pytest
from sqlalchemy import select

from tests.api.calls import (
    codes,
    graded_rows,
    noisy_rows,
    pages_of,
    postcode_rows,
    predict,
    refused,
    store,
    succeeded,
    train,
    upload,
)
from whytree.operations.registry import versions
from whytree.store.versions import Version
from whytree.tables.binding.rows import plain_cells

FULL_TREE = {"algorithm": "c45", "params": {"pruning": "none"}}


def limit_work(service, seconds):
    """Far below what the setting takes, so that small tables reach it."""
    service.settings = replace(service.settings, max_work_seconds=seconds)


def fitting(answer, code="too_much_work"):
    problem = refused(answer, 413)
    assert (problem["code"], "WHYTREE_MAX_WORK_SECONDS" in problem["detail"]) == (code, True)
    found = re.search(r"at most ([\d,]+)", problem["detail"])
    return found and int(found[1].replace(",", ""))


@pytest.mark.parametrize(
    ("learner", "row", "explain"),
    [
        (FULL_TREE, {}, True),
        (FULL_TREE, {}, False),
        (FULL_TREE, dict.fromkeys("abcdef", "p"), ["counterfactuals"]),
        (FULL_TREE, dict.fromkeys("abcdef", "p"), ["reason"]),
        ({"algorithm": "random_forest", "params": {"n_trees": 20}}, {}, ["paths"]),
        ({"algorithm": "random_forest", "params": {"n_trees": 20}}, {}, ["shap"]),
    ],
)
def test_a_refused_prediction_says_how_many_rows_fit(client, service, learner, row, explain):
    train(client, rows=graded_rows(2000, seed=0), **learner)
    limit_work(service, 0.2)
    asked = {"model": "m", "allow_absent": True, "explain": explain}
    n_rows = fitting(client.post("/predict", json=asked | {"rows": [row] * 20_000}), "too_much_to_explain")
    assert len(predict(client, **asked, rows=[row] * n_rows)["predictions"]) == n_rows > 1
    refused(client.post("/predict", json=asked | {"rows": [row] * n_rows * 2}), 413)
    limit_work(service, 1e-9)
    assert "prediction" in predict(client, **asked, row=row)


def test_whole_rows_do_not_pay_for_what_split_rows_would_cost(client, service):
    train(client, rows=(rows := graded_rows(2000, seed=0)), **FULL_TREE)
    limit_work(service, 0.5)
    assert len(predict(client, rows=[*rows, dict.fromkeys("abcdef")])["predictions"]) == 2001
    refused(client.post("/predict", json={"model": "m", "rows": [dict.fromkeys("abcdef")] * 2001}), 413)


def test_rows_are_not_bound_to_more_features_than_the_limit_allows(client, service, monkeypatch):
    train(
        client,
        rows=[{f"x{place}": row for place in range(100)} | {"y": row} for row in range(2)],
        **FULL_TREE,
        task="classification",
    )
    limit_work(service, 0.1)
    sizes, binder = [], "whytree.tables.binding.rows.plain_cells"
    monkeypatch.setattr(binder, lambda rows, *rest: sizes.append(len(rows)) or plain_cells(rows, *rest))
    asked = {"model": "m", "allow_absent": True}
    n_rows = fitting(client.post("/predict", json=asked | {"rows": [{}] * 50_000}), "too_much_to_explain")
    assert sum(sizes) <= 100
    assert len(predict(client, **asked, rows=[{}] * n_rows)["predictions"]) == n_rows


def test_small_bodies_that_unpack_to_much_are_refused_unread(client, service):
    train(client, rows=noisy_rows(50, seed=0), **FULL_TREE)
    limit_work(service, 0.1)
    fitting(client.post("/predict?model=m", content=gzip.compress(b"a,b\n" + b"0.5,0.5\n" * 10**6)))
    fitting(client.post("/predict", content=b'{"model": "m", "rows": [' + b"{}," * 400_000))


def test_every_other_route_has_the_limit(client, service):
    dataset = store(client, postcode_rows(3000, seed=0))
    for depth in (9, 10):
        train(client, dataset=dataset, algorithm="cart", params={"pruning": "none", "max_depth": depth})
    train(client, "forest", dataset=dataset, algorithm="bagging", params={"n_trees": 1})
    exported = client.get("/models/m/versions/1/export").content
    paths = [
        *(f"/models/m/versions/1/tree?format={each}" for each in ("json", "text", "svg", "dot")),
        *(f"/models/m/versions/1/export?format={each}" for each in ("json", "sql", "pmml", "onnx")),
        *(
            f"/datasets/{dataset}/{each}"
            for each in ("rows?limit=3000", "gains?target=y", "contingency?column=postcode")
        ),
        "/models/m/diff?from=1&to=2",
        f"/models/forest/diff?from=1&to=1&dataset={dataset}",
        "/models/forest/rules",
    ]
    assert {client.get(path).status_code for path in paths} == {200}
    limit_work(service, 0.001)
    for answer in (*map(client.get, paths), client.post("/models/copy/import", content=exported)):
        fitting(answer)
    n_rows = fitting(client.get(f"/datasets/{dataset}/rows?limit=3000"))
    assert len(client.get(f"/datasets/{dataset}/rows?limit={n_rows}").json()["items"]) == n_rows
    assert client.get("/models/m/rules").status_code == 200


def test_a_diff_leaves_out_the_search_for_overlap_before_it_refuses(client, service):
    rows = noisy_rows(20_000, seed=0)
    train(client, rows=rows, algorithm="bagging", params={"n_trees": 1, "max_depth": 1})
    path = f"/models/m/diff?from=1&to=1&dataset={store(client, rows[:50])}"
    whole = client.get(path).json()
    limit_work(service, 0.002)
    cut = client.get(path).json()
    assert (codes(whole)[0], codes(cut)[0], cut["rows"]) == ("overlap", "overlap_not_checked", whole["rows"])


def test_a_refused_export_names_the_formats_that_fit(client, service):
    train(client, rows=postcode_rows(3000, seed=0), algorithm="cart", params={"pruning": "none"})
    limit_work(service, 0.3)
    assert "Ask for json" in refused(client.get("/models/m/versions/1/export?format=pmml"), 413)["detail"]
    assert client.get("/models/m/versions/1/export?format=json").status_code == 200


@pytest.mark.parametrize("learner", [FULL_TREE, {"algorithm": "random_forest", "params": {"n_trees": 3}}])
@pytest.mark.parametrize("records", [False, True])
def test_answers_in_blocks_are_those_given_at_once(client, monkeypatch, learner, records):
    rows = [each | {"n": place % 7} for place, each in enumerate(graded_rows(300, seed=0))]
    train(client, rows=rows, **learner)
    client.patch("/models/m", json={"record_decisions": records})
    odd = [{"a": "new"}, {"b": None}, {"n": "50%"}, {"n": 1e9}, {}]
    rows = [row | odd[place % 5] for place, row in enumerate(rows[:40])]
    lines = [
        ",".join(rows[0]),
        *(",".join("" if cell is None else str(cell) for cell in row.values()) for row in rows),
    ]
    file = "\n".join([*lines[:20], "", *lines[20:]])
    asked = [
        {"url": "/predict", "json": {"model": "m", "rows": rows, "explain": ["contributions"]}},
        {"url": "/predict", "json": {"model": "m", "rows": rows, "explain": False}},
        {"url": "/predict?model=m", "content": file},
    ]

    def answers():
        texts = [
            client.post(**each, headers={"Accept": accept}).raise_for_status().text
            for each in asked
            for accept in ("application/json", "text/csv")
        ]
        listed = client.get("/decisions?limit=41").json()["items"]
        kept = [(each["input"], each["warnings"], each["explanation"]) for each in listed]
        return [re.sub(r"\b[0-9a-f]{24}([0-9a-f]{8})\b", r"\1", text) for text in texts], kept

    at_once = answers()
    monkeypatch.setattr("whytree.operations.serving.blocks.BLOCK_SECONDS", 1e-4)
    monkeypatch.setattr("whytree.operations.serving.blocks._OF_COLUMN", 0)
    monkeypatch.setattr("whytree.tables.binding.rows._CELLS_PER_BLOCK", 30)
    assert "Content-Length" not in client.post(**asked[0]).headers
    assert answers() == at_once


def test_a_late_row_is_refused_before_the_first_block_is_sent(client, monkeypatch):
    train(client, rows=(rows := graded_rows(300, seed=0)), **FULL_TREE)
    monkeypatch.setattr("whytree.operations.serving.blocks.BLOCK_SECONDS", 1e-4)
    assert (
        refused(client.post("/predict", json={"model": "m", "rows": [*rows, {}]}))["errors"][0]["row"] == 300
    )


def test_a_page_of_large_items_ends_early_and_the_next_goes_on(client, monkeypatch):
    datasets = [store(client, noisy_rows(300, seed=seed)) for seed in range(3)]
    for dataset in datasets:
        train(client, dataset=dataset, algorithm="cart", params={"pruning": "none"})
    client.patch("/models/m", json={"record_decisions": True})
    predict(client, rows=noisy_rows(40, seed=0))
    succeeded(client.post("/score", json={"model": "m", "dataset": store(client, noisy_rows(9, seed=0))}))
    paths = ["/datasets", "/jobs", "/models/m/versions", "/models/m/rules", "/decisions"]
    whole = [pages_of(client, path) for path in paths]
    monkeypatch.setattr("whytree.store.paging.PAGE_SECONDS", 1e-4)
    for path, (items,) in zip(paths, whole, strict=True):
        pages = pages_of(client, path)
        assert len(pages) > 1
        assert [item for page in pages for item in page] == items


def test_versions_are_listed_without_their_models_unless_another_release_stored_them(
    client, service, monkeypatch
):
    for seed in range(3):
        train(client, rows=noisy_rows(50, seed=seed), algorithm="cart")
    loads, load = [], versions.LoadedVersion.__init__
    monkeypatch.setattr(
        versions.LoadedVersion, "__init__", lambda *given: loads.append(given) or load(*given)
    )
    (listed,) = pages_of(client, "/models/m/versions")
    assert not loads
    with service.database.write() as session:
        for row in session.scalars(select(Version)):
            row.document = row.document | {"capabilities": {"engine": "another", "offered": {}}}
    monkeypatch.setattr(versions, "_OF_LOADING_A_NODE", 10)
    assert pages_of(client, "/models/m/versions") == [[each] for each in listed]
    assert (pages_of(client, "/models/m/versions"), len(loads)) == ([listed], 3)


def test_no_transaction_is_open_while_a_download_waits_for_its_client(client, service, app, monkeypatch):
    dataset = store(client, noisy_rows(2000, seed=0))
    train(client, dataset=dataset, algorithm="cart", params={"pruning": "none"})
    scores = succeeded(client.post("/score", json={"model": "m", "dataset": dataset}))["url"]
    monkeypatch.setattr("whytree.tables.writing._CHARACTERS_PER_PIECE", 1000)
    for path in (
        "/models/m/rules?format=text",
        "/models/m/rules?format=csv",
        scores,
        f"/datasets/{dataset}/rows?format=csv",
    ):
        with app.test_client().get(path, buffered=False) as answer:
            assert {service.database.engine.pool.checkedout() for _ in answer.response} == {0}


def test_a_wide_table_is_read_and_written_as_its_columns_are_one_by_one(client):
    """Past some hundred columns, those of one type are handled as one."""
    kinds = [
        ["1", "", "-3"],
        ["0.5", "1.50", "?"],
        ["2", "7", "12 kg"],
        ["=a", "b", ""],
        ["2024-01-02", "", "2024-01-03"],
    ]

    def seen(n_times):
        names = [f"c{place}" for place in range(len(kinds) * n_times)]
        lines = [names, *([kind[row] for kind in kinds] * n_times for row in [0, 1] * 100 + [2])]
        stored = upload(client, "\n".join(map(",".join, lines))).json()
        rows = f"/datasets/{stored['id']}/rows?limit=1000"
        written = [line.split(",") for line in client.get(f"{rows}&format=csv").text.splitlines()[1:]]
        return [
            [each["type"] for each in stored["columns"]],
            *written,
            *(list(row.values()) for row in client.get(rows).json()["items"]),
        ]

    assert seen(110) == [each * 110 for each in seen(1)]

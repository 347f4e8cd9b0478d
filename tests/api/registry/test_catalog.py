"""A version is loaded once for all who wait for it, and what a worker keeps is bounded in bytes."""

import gc
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.api.calls import noisy_rows, postcode_rows, predict, train
from whytree.engine import memos
from whytree.operations.registry import catalog
from whytree.operations.registry.catalog import Catalog

FULL_TREE = {"algorithm": "cart", "params": {"pruning": "none"}}


def test_callers_who_arrive_together_share_one_load_and_one_answerer(client, service, monkeypatch):
    train(client, rows=noisy_rows(100, seed=0), **FULL_TREE)
    made, together, kept = [], threading.Barrier(8), service.part(Catalog)

    def slowly(make):
        return lambda *given: time.sleep(0.1) or made.append(make) or make(*given)

    def ask(caller):
        together.wait()
        if caller % 2:
            return kept.get("m", "1").answerer
        with service.database.read() as session:
            return kept.within(session, "m", "1").answerer

    monkeypatch.setattr(catalog.stored, "loads", slowly(catalog.stored.loads))
    monkeypatch.setattr(catalog, "Answerer", slowly(catalog.Answerer))
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(ask, range(8)))) == 1
    assert len(made) == 2


def test_the_versions_unused_the_longest_make_room_and_are_freed(client, service, monkeypatch):
    for _ in range(4):
        train(client, rows=postcode_rows(500, seed=0), **FULL_TREE)
    n_bytes = Catalog(service).get("m", "1").n_bytes
    service.settings = replace(service.settings, cache_mb=2.5 * n_bytes / 2**20)
    monkeypatch.setattr(catalog, "_MOST_BYTES_LEFT_TO_COLLECT", 0)
    kept, models = service.part(Catalog), {}
    gc.disable()
    try:
        for number in "12134":
            predict(client, version=int(number), rows=postcode_rows(5, seed=0))
            models[number] = weakref.ref(kept.get("m", number).model)
        assert [number for number, model in models.items() if model()] == ["3", "4"]
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("learner", "parts"),
    [
        (FULL_TREE, ["shap", "reason", "counterfactuals"]),
        ({"algorithm": "bagging", "params": {"n_trees": 10}}, ["paths"]),
    ],
)
def test_what_a_version_is_counted_as_is_near_what_it_holds(client, service, learner, parts):
    rows = postcode_rows(4000, seed=0, n_postcodes=1000)
    for _ in range(2):
        train(client, rows=rows, **learner)
    predict(client, version=1, rows=rows[:2], explain=parts)  # for what any first answer leaves behind

    def counted_in_memos():
        return sum(memo._n_bytes for memo in memos.Memo._all.values())

    gc.collect()
    before = counted_in_memos()
    tracemalloc.start()
    try:
        predict(client, version=2, rows=rows[:100], explain=parts)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    counted = service.part(Catalog).get("m", "2").n_bytes + counted_in_memos() - before
    assert 0.7 < counted / held < 2


def test_remembered_routes_stay_within_their_bytes_and_change_no_answer(client, service, monkeypatch):
    train(client, rows=(rows := noisy_rows(2000, seed=0)), **FULL_TREE)
    expected = predict(client, rows=rows)
    del service._parts[Catalog]
    monkeypatch.setattr(memos, "MOST_BYTES", 200_000)
    assert predict(client, rows=rows) == expected
    assert sum(memo._n_bytes for memo in memos.Memo._all.values()) <= 200_000

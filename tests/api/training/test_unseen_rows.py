"""No version is sized or scored on rows that it was trained on, or that do not fit its training rows."""

from random import Random

import pytest

from tests.api.calls import codes, evaluate, message, noisy_rows, prune, refused, store, succeeded, train

OLD, HELD, NEW = noisy_rows(300, seed=1), noisy_rows(150, seed=2), noisy_rows(300, seed=3)
PRUNED = {"algorithm": "cart", "params": {"pruning": "reduced_error"}}
STUMP = {"algorithm": "stump"}
FOREST = {"algorithm": "bagging", "params": {"n_trees": 3}}


def scaled(rows, factor=1000):
    return [row | {"a": row["a"] * factor} for row in rows]


def numbered(rows, name="id", start=0):
    return [row | {name: at} for at, row in enumerate(rows, start)]


def coarse_rows(n, seed):
    choose = Random(seed).choice
    return [{"a": choose("pqr"), "b": choose("st"), "y": choose(["no", "yes"])} for _ in range(n)]


@pytest.mark.parametrize(
    "rows",
    [
        scaled(NEW),
        scaled(NEW, 1.6),
        OLD + HELD[::-1] + NEW,
        [row | {"b": f"level {row['b'] // 0.5}"} for row in NEW],
    ],
    ids=["units", "miles", "cumulative", "recoded"],
)
def test_like_holds_out_new_rows_where_the_old_validation_set_does_not_fit(client, rows):
    first = train(client, rows=OLD, **PRUNED, validation=store(client, HELD))
    dataset = store(client, rows, type="b:categorical" if isinstance(rows[0]["b"], str) else [])
    second = train(client, dataset=dataset, like=1)
    assert (second["validation_fraction"], "validation_replaced" in codes(second)) == (0.33, True)
    assert second["validation"] != first["validation"]
    assert sum(second["metrics"][part]["rows"] for part in ("train", "validation")) == len(rows)
    assert second["size"]["leaves"] > 1
    assert 0.65 < second["metrics"]["validation"]["accuracy"] < 0.9


def test_like_keeps_a_validation_set_that_fits(client):
    first = train(client, rows=OLD, **STUMP, validation=store(client, HELD))
    second = train(client, rows=OLD + NEW, like=1)
    assert (second["validation"], codes(second)) == (first["validation"], [])


def test_trained_rows_are_left_out_of_a_named_validation_set_whatever_their_ids(client):
    mixed, clean = store(client, numbered(OLD[:100] + HELD, start=5000)), store(client, HELD)
    version = train(client, rows=numbered(OLD), **PRUNED, validation=mixed)
    assert (version["validation_left_out"], version["metrics"]["validation"]["rows"]) == (100, 150)
    assert message(version, "overlap").startswith("100 of the 250 ")
    assert (
        version["fingerprint"] == train(client, "clean", rows=OLD, **PRUNED, validation=clean)["fingerprint"]
    )
    assert prune(client)["metrics"]["validation"]["rows"] == 150
    train(client, "forest", rows=OLD, **FOREST)
    asked = {"model": "forest", "into": "small", "max_leaves": 2, "validation": mixed}
    assert succeeded(client.post("/distill", json=asked))["metrics"]["validation"]["rows"] == 150


@pytest.mark.parametrize(
    ("rows", "code"), [(OLD[::-2], "validation_overlap"), (scaled(HELD), "validation_mismatch")]
)
def test_a_named_set_of_trained_rows_or_in_other_units_is_refused(client, rows, code):
    dataset = train(client, rows=OLD, **STUMP)["dataset"]
    train(client, "forest", rows=OLD, **FOREST)
    for route, asked in {
        "/train": {"model": "m", "target": "y", "dataset": dataset},
        "/compare": {"target": "y", "dataset": dataset},
        "/prune": {"model": "m"},
        "/distill": {"model": "forest", "into": "small"},
    }.items():
        assert refused(client.post(route, json=asked | {"validation": store(client, rows)}))["code"] == code


def test_later_rows_are_not_taken_for_other_units(client):
    rows = [row | {"week": at // 5} for at, row in enumerate(OLD + HELD)]
    version = train(client, rows=rows[:300], **STUMP, validation=store(client, rows[300:]))
    assert (version["metrics"]["validation"]["rows"], codes(version)) == (150, [])


def test_a_marker_does_not_hide_a_trained_row(client):
    rows = [row | {"c": -999} if at % 2 else row | {"c": at % 5} for at, row in enumerate(OLD)]
    train(client, rows=rows, missing=["-999"], **STUMP)
    assert message(evaluate(client, store(client, rows[::-1])), "overlap").startswith("300 of the 300 ")


@pytest.mark.parametrize("prepared", [list, numbered], ids=["plain", "each numbered from 0"])
def test_rows_of_a_coarse_table_that_agree_by_chance_are_no_overlap(client, prepared):
    held = store(client, prepared(coarse_rows(400, seed=2)))
    version = train(client, rows=prepared(coarse_rows(600, seed=1)), **STUMP, validation=held)
    assert (version["metrics"]["validation"]["rows"], "overlap" in codes(version)) == (400, False)
    assert "overlap" not in codes(evaluate(client, held))


def test_ids_or_their_order_give_away_the_trained_rows_of_a_coarse_table(client):
    rows = coarse_rows(800, seed=1)
    train(client, rows=numbered(rows)[:600], **STUMP)
    for scored in (numbered(rows)[:499:-1], rows[500:600]):
        assert message(evaluate(client, store(client, scored)), "overlap").startswith("100 of the ")


def test_evaluations_and_diffs_say_how_many_rows_were_trained_on(client):
    train(client, rows=numbered(OLD, "n"), features=["a", "b", "n"], **STUMP)
    train(client, rows=NEW, **STUMP)
    rows = numbered(OLD[:40] + HELD, "n", start=900)
    assert message(evaluate(client, store(client, rows), version=1), "overlap").startswith("40 of the 190 ")

    def diff(rows):
        return client.get(
            "/models/m/diff", params={"from": 1, "to": 2, "dataset": store(client, rows)}
        ).json()

    for scored in (
        rows,
        [row | {"y": None} for row in rows],
        [{"a": row["a"], "b": row["b"]} for row in rows],
    ):
        assert message(diff(scored), "overlap").startswith("For version 1, 40 of the 190 ")
    assert codes(diff(HELD)) == []

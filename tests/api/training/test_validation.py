"""Training with held-out rows, and how a dataset is bound to a model."""

import pytest

from tests.api.calls import codes, evaluate, message, noisy_rows, refused, store, succeeded, train


def test_a_validation_set_is_scored_and_cannot_be_deleted(client):
    held = store(client, noisy_rows(100, seed=2))
    version = train(client, rows=noisy_rows(300, seed=1), algorithm="id3", validation=held)
    assert (version["validation"], version["pruning"], version["tuned_on"]) == (held, None, [])
    assert version["metrics"]["validation"] == evaluate(client, held)["metrics"]
    assert version["metrics"]["validation"]["accuracy"] < version["metrics"]["train"]["accuracy"] == 1
    assert codes(version) == []
    refused(client.delete(f"/datasets/{held}"), 409)


def test_a_held_out_share_is_stored_and_the_model_is_that_of_the_other_rows(client):
    rows = noisy_rows(200, seed=1)
    whole = store(client, rows)
    version = train(client, dataset=whole, validation_fraction=0.25, seed=3)
    held = client.get(f"/datasets/{version['validation']}/rows").json()["items"]
    assert (version["dataset"], len(held), version["metrics"]["train"]["rows"]) == (whole, 50, 150)
    assert sum(row["y"] == "yes" for row in held) == pytest.approx(
        sum(r["y"] == "yes" for r in rows) / 4, abs=1
    )
    others = train(client, "other", rows=[row for row in rows if row not in held], seed=3)
    assert others["fingerprint"] == version["fingerprint"]
    assert codes(evaluate(client, version["validation"])) == ["few_held_out_rows"]
    assert message(evaluate(client, whole), "overlap").startswith("150 of the 200 ")


def test_folds_give_a_held_out_score(client):
    version = train(client, rows=noisy_rows(200, seed=1), algorithm="id3", folds=4)
    folded = version["metrics"]["cross_validation"]
    assert 0.5 < folded["accuracy"] < 0.85
    assert folded["spread"]["accuracy"] > 0
    assert (version["folds"], codes(version)) == (4, [])


def test_like_takes_a_share_afresh_and_keeps_a_stored_validation_set(client):
    def again(**fields):
        return succeeded(client.post("/train", json={"model": "m", "rows": noisy_rows(80, seed=5), **fields}))

    first = train(client, rows=noisy_rows(100, seed=1), validation_fraction=0.25, folds=2)
    second = again(like=1)
    assert (second["metrics"]["validation"]["rows"], second["folds"]) == (20, 2)
    third = again(like=1, validation=first["validation"])
    assert (third["validation_fraction"], third["metrics"]["train"]["rows"]) == (None, 80)
    assert again(like=3)["validation"] == first["validation"]
    assert codes(again(like=3, validation=None, folds=None, algorithm="c45")) == ["no_held_out_score"]


@pytest.mark.parametrize("params", [{"pruning": "reduced_error"}, {"early_stopping": True}])
def test_a_validation_set_that_steered_training_is_said_to_flatter(client, params):
    version = train(
        client, rows=noisy_rows(400, seed=1), algorithm="id3", params=params, validation_fraction=0.3
    )
    assert codes(version) == codes(evaluate(client, version["validation"])) == ["tuned_on_this_data"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"validation": "renamed"}, "Is 'aa' meant to be 'a'?"),
        ({"validation": "unlabelled"}, "lacks 'y'"),
        ({"validation": "renamed", "validation_fraction": 0.2}, "not both"),
        ({"validation_fraction": 0.001}, "none to validate on"),
        ({"validation_fraction": 0.999}, "none to train on"),
        ({"validation_fraction": 1}, "less than 1"),
        ({"folds": 1}, "greater than or equal to 2"),
        ({"folds": 30, "validation_fraction": 0.5}, "20 training rows"),
        ({"algorithm": "c45", "params": {"pruning": "reduced_error"}}, "pessimistic"),
        ({"algorithm": "c45", "params": {"early_stopping": True}}, "validation"),
    ],
)
def test_a_wrong_request_is_refused_before_any_job(client, fields, named):
    store(client, [{"aa": 1, "b": 1, "y": "no"}], name="renamed")
    store(client, [{"a": 1, "b": 1}], name="unlabelled")
    asked = {"model": "m", "target": "y", "rows": noisy_rows(40, seed=1), **fields}
    assert named in refused(client.post("/train", json=asked))["detail"]
    assert client.get("/jobs").json()["items"] == []
    assert len(client.get("/datasets").json()["items"]) == 2


def test_a_job_that_fails_stores_no_held_out_rows(client):
    rows = [{"a": a, "y": a % 2, "w": int(a == 0)} for a in range(10)]
    asked = {"model": "m", "target": "y", "dataset": store(client, rows), "weight": "w"}
    assert refused(client.post("/train", json={**asked, "validation_fraction": 0.5}))["code"] == "no_rows"
    assert len(client.get("/datasets").json()["items"]) == 1

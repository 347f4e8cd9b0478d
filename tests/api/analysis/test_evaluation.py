"""Scoring a version against a stored dataset."""

from tests.api.calls import codes, evaluate, message, refused, rules_of, store, train

ROWS = [{"kind": kind, "idle": 1, "w": 2, "y": y} for kind, y in (("p", "yes"), ("q", "no")) * 4]


def test_rows_bind_by_name_and_unseen_classes_are_errors(client):
    train(client, rows=ROWS)
    cases = [("yes", "p"), ("yes", "p"), ("no", "p"), ("maybe", "p"), ("no", "q"), (None, "q")]
    result = evaluate(client, store(client, [{"y": y, "idle": "text", "kind": kind} for y, kind in cases]))
    assert (result["metrics"]["rows"], result["metrics"]["accuracy"]) == (5, 3 / 5)
    assert codes(result) == ["missing_target", "unseen_class", "few_held_out_rows"]
    assert message(result, "unseen_class").endswith("('maybe') count as errors: 1.")
    predictions = {rule["id"]: rule["prediction"] for rule in rules_of(client)}
    figures = {predictions[rule["id"]]: (rule["support"], rule["confidence"]) for rule in result["rules"]}
    assert figures == {"yes": (4, 0.5), "no": (1, 1)}


def test_weights_count_where_the_column_is_there(client):
    train(client, rows=ROWS, weight="w")
    rows = [{"kind": "p", "idle": 0, "y": y} for y in ("yes", "no")]
    weighted = evaluate(client, store(client, [{**rows[0], "w": 3}, {**rows[1], "w": 1}]))
    assert (weighted["metrics"]["accuracy"], codes(weighted)) == (0.75, ["few_held_out_rows"])
    plain = evaluate(client, store(client, rows))
    assert (plain["metrics"]["accuracy"], codes(plain)) == (0.5, ["unweighted", "few_held_out_rows"])
    negative = store(client, [{**rows[0], "w": -1}])
    assert (
        refused(client.post("/evaluate", json={"model": "m", "dataset": negative}))["code"]
        == "invalid_weight"
    )


def test_overlap_counts_rows_that_agree_in_every_shared_column(client):
    rows = [{"*": n, "x": n % 2 or None, "y": n % 2} for n in range(10)]
    train(client, rows=rows, ignore=["*"])
    others = [{**rows[0], "*": 77}, {**rows[1], "*": "text"}, {**rows[2], "y": 1}]
    result = evaluate(client, store(client, [*rows[3:6], rows[3], *others]))
    assert message(result, "overlap").startswith("4 of the 7 ")


def test_a_missing_tested_column_or_target_is_refused_before_any_job(client):
    train(client, rows=ROWS)
    for row, named in (({"y": "no"}, "lacks 'kind'"), ({"kind": "p", "y": None}, "a value for 'y'")):
        answer = client.post("/evaluate", json={"model": "m", "dataset": store(client, [row])})
        assert named in refused(answer)["detail"]
    assert client.get("/jobs", params={"kind": "evaluate"}).json()["items"] == []


def test_evaluations_outlive_their_dataset_and_go_with_their_version(client):
    train(client, rows=ROWS)
    dataset = store(client, ROWS[:3])
    first, second = evaluate(client, dataset), evaluate(client, dataset)
    assert client.delete(f"/datasets/{dataset}").status_code == 204
    train(client, rows=ROWS)
    path = "/models/m/versions/1/evaluations"
    page = client.get(path, params={"limit": 1}).json()
    assert page["items"] + client.get(path, params={"cursor": page["next"]}).json()["items"] == [
        second,
        first,
    ]
    assert client.get("/models/m/versions/2/evaluations").json()["items"] == []
    assert client.delete("/models/m/versions/1").status_code == 204
    refused(client.get(path), 404)


def test_an_untested_column_does_not_stand_in_for_a_tested_one_that_differs_in_case(client):
    rows = [{"a": x % 10, "A": 0, "y": x % 10 > 4} for x in range(40)]
    train(client, rows=rows, algorithm="cart")
    dataset = store(client, [{"A": 0, "y": row["y"]} for row in rows])
    assert (
        refused(client.post("/evaluate", json={"model": "m", "dataset": dataset}))["code"] == "missing_column"
    )

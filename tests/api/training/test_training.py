from unittest.mock import Mock

import pytest

from tests.api.calls import (
    PENGUINS,
    WEATHER,
    codes,
    predict,
    refused,
    rules_of,
    succeeded,
    train,
    train_tennis,
    upload,
)
from whytree.engine.explain.routes import Route

ROWS = [{"x": x, "w": 1 + x % 2, "y": "high" if x > 3 else "low"} for x in range(8)]


def test_a_file_a_stored_dataset_and_rows_give_the_same_model(client):
    form = {"model": "tennis", "target": "Play", "params": '{"min_leaf": 2}', "ignore": '["Temperature"]'}
    from_file = succeeded(client.post("/train", data=form | {"algorithm": "c45"}, files={"file": WEATHER}))
    rows = client.get(f"/datasets/{from_file['dataset']}/rows").json()["items"]
    from_rows = train(client, "tennis", "Play", rows=rows, ignore=["Temperature"], algorithm="c45")
    stored = train_tennis(client, features=["Wind", "Humidity", "Outlook"])
    assert from_file["fingerprint"] == from_rows["fingerprint"] == stored["fingerprint"]
    assert [version["version"] for version in (from_file, from_rows, stored)] == [1, 2, 3]


def test_the_version_says_how_it_was_made_and_how_it_scored(client):
    version = train_tennis(client, description="First try")
    assert version == client.get("/models/tennis/versions/1").json()
    assert (version["algorithm"], version["kind"], version["classes"]) == ("c45", "tree", ["No", "Yes"])
    assert version["size"] == {"trees": 1, "nodes": 8, "leaves": 5, "depth": 2, "rules": 5}
    assert [feature["name"] for feature in version["features"] if not feature["used"]] == ["Temperature"]
    assert (version["params"]["confidence"], version["description"]) == (0.25, "First try")
    assert version["importances"]["Outlook"] == pytest.approx(0.2467 / 0.9403, abs=1e-3)
    assert version["metrics"]["train"]["accuracy"] == 1
    assert codes(version) == ["no_held_out_score"]


def test_the_target_settles_the_task_and_labels_keep_their_type(client):
    upload(client, PENGUINS, name="penguins")
    mass = train(client, "mass", "body_mass_g", dataset="penguins")
    assert (mass["task"], mass["algorithm"], mass["classes"]) == ("regression", "auto", None)
    assert "missing_target" in codes(mass)
    assert mass["metrics"]["train"]["rows"] == 342
    assert train(client, "year", target="year", dataset="penguins")["classes"] == [2007, 2008, 2009]
    train(client, rows=[{"x": x, "y": x > 3} for x in range(8)])
    answer = predict(client, row={"x": 7})
    assert answer["prediction"] is True
    assert answer["probabilities"] == {"false": 0, "true": 1}


def test_a_constant_target_gives_one_leaf_and_a_warning(client):
    version = train(client, rows=[{"x": x, "y": "same"} for x in range(5)])
    assert (version["size"]["leaves"], codes(version)[0]) == (1, "constant_target")
    assert predict(client, row={})["explanation"]["rule"]["text"] == "IF TRUE THEN y = same"


def test_ids_are_left_out_unless_named_and_a_leak_is_pointed_out(client):
    rows = [{"id": f"c{n}", "paid": "ab"[n % 2], "x": n % 7, "y": n % 2} for n in range(40)]
    version = train(client, rows=rows)
    assert [feature["name"] for feature in version["features"]] == ["paid", "x"]
    assert [(each["code"], each["column"]) for each in version["warnings"][:2]] == [
        ("id_column", "id"),
        ("target_leak", "paid"),
    ]
    assert train(client, rows=rows, features=["id"], algorithm="id3")["size"]["leaves"] == 40


def test_weights_count_as_rows_whatever_their_scale(client):
    train(client, rows=ROWS, weight="w", algorithm="id3")
    assert [rule["support"] for rule in rules_of(client)] == [6, 6]
    shares = train(client, rows=[row | {"w": row["w"] / 12} for row in ROWS], weight="w")
    assert (shares["size"]["leaves"], codes(shares)[0]) == (2, "weights_scaled")


def test_like_reuses_the_settings_and_the_column_types(client):
    first = [{"code": code, "other": 1, "y": code == "2"} for code in ("1", "2", "3", "4x") * 3]
    train(
        client, rows=first, algorithm="id3", params={"max_depth": 3, "min_leaf": 2}, ignore=["other"], seed=5
    )
    later = [{"code": code, "other": code, "y": code == 2} for code in (1, 2, 3) * 3]
    stored = client.post("/datasets", json={"rows": later}).json()["id"]
    for data in ({"rows": later}, {"dataset": stored}):
        again = succeeded(
            client.post("/train", json={"model": "m", "like": 1, "params": {"min_leaf": 1}, **data})
        )
        assert again["features"] == [{"name": "code", "type": "categorical", "used": True}]
        assert (again["algorithm"], again["seed"], again["like"]) == ("id3", 5, 1)
        assert (again["params"]["max_depth"], again["params"]["min_leaf"]) == (3, 1)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"target": "Y"}, "Did you mean 'y'"),
        ({"params": {"max_dept": 2}}, "Did you mean 'max_depth'"),
        ({"params": {"max_depth": -1}}, "at least 0"),
        ({"params": {"criterion": "variance"}}, "is for regression"),
        ({"algorithm": "cartt"}, "Did you mean 'cart'"),
        ({"algoritm": "cart"}, "Did you mean 'algorithm'"),
        ({"algorithm": "id3", "rows": [{"x": 1, "y": 0.5}]}, "classification only"),
        ({"task": "regression"}, "numeric target"),
        ({"rows": []}, "no rows"),
        ({"rows": [1]}, "object"),
        ({"rows": [{"x": 1, "y": None}]}, "No row has a value"),
        ({"rows": [{"y": 1}]}, "No column is left"),
        ({"rows": [{"x": 1, "y": 1e200}, {"x": 2, "y": 0.5}]}, "Rescale"),
        ({"rows": [{"x": 1, "w": -1, "y": 1}], "weight": "w"}, "Weights are numbers from 0"),
        ({"rows": [{"x": n, "y": f"c{n}"} for n in range(1001)]}, "1,000 classes"),
        ({"features": ["y"]}, "is the target"),
        ({"features": ["x"], "ignore": ["w"]}, "not both"),
        ({"dataset": "other"}, "exactly one"),
        ({"model": "a/b"}, "valid name"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(client, change, named):
    problem = refused(client.post("/train", json={"model": "m", "target": "y", "rows": ROWS, **change}))
    assert named in problem["detail"]
    assert [client.get(path).json()["items"] for path in ("/datasets", "/jobs", "/models")] == [[], [], []]


@pytest.mark.parametrize("body", ['{"model": ', '{"model": "m", "target": "y", "rows": [{"y": NaN}]}', "[]"])
def test_malformed_json_is_a_400(client, body):
    assert refused(client.post("/train", content=body), 400)["code"] == "malformed_json"


def test_every_listed_default_is_one_that_training_takes(client):
    for algorithm in client.get("/algorithms").json()["items"]:
        defaults = {each["name"]: each["default"] for each in algorithm["params"]}
        task = algorithm["tasks"][0]
        target = "y" if task == "classification" else "w"
        version = train(
            client, task, target, rows=ROWS, algorithm=algorithm["name"], task=task, params=defaults
        )
        assert {name for name, value in defaults.items() if version["params"][name] != value} == set(
            version["chosen_params"]
        )


def test_a_chain_of_2000_tests_trains_stores_and_predicts(client, monkeypatch):
    rows = [{"x": x, "y": x % 2} for x in range(2001)]
    assert train(client, rows=rows, algorithm="id3")["size"]["depth"] == 2000
    monkeypatch.setattr(Route, "read", read := Mock(wraps=Route.read))
    answers = predict(client, rows=rows, explain=False)["predictions"]
    assert [answer["prediction"] for answer in answers] == [row["y"] for row in rows]
    assert 0 < read.call_count < 20  # a few paths show what one costs, and no row has asked for its own
    ends = predict(client, rows=[rows[0], rows[-1]])["predictions"]
    assert max(len(end["explanation"]["path"]) for end in ends) == 2000
    assert {len(rule["conditions"]) for rule in rules_of(client)} == {1}
    assert len(client.get("/models/m/versions/1/tree").json()["nodes"]) == 4001


def test_a_vanishing_weight_counts_as_zero(client):
    rows = [{"x": x, "y": x % 2 if x >= 10 else int(x > 4), "w": 1e-200 if x >= 10 else 1} for x in range(40)]
    version = train(client, rows=rows, weight="w", algorithm="id3")
    assert (version["size"]["leaves"], version["metrics"]["train"]["rows"]) == (2, 10)

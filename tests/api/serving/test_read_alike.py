"""A cell means the same in training, in /predict by JSON and by file, and in a stored dataset."""

import csv
import io

import pytest

from tests.api.calls import codes, evaluate, predict, refused, succeeded, train, upload


def table(name, pairs):
    return f"{name},y\n" + "".join(f"{cell},{label}\n" for cell, label in pairs)


def learn(client, name, pairs, **options):
    upload(client, table(name, pairs), name="training", **options)
    return train(client, dataset="training", algorithm="cart")


def scored(client, dataset):
    url = succeeded(client.post("/score", json={"model": "m", "dataset": dataset}))["url"]
    return list(csv.DictReader(io.StringIO(client.get(url).text)))


def assert_answers(client, name, expected):
    """By JSON, by file, by /score and by /evaluate, and again by an imported copy."""
    rows, labels = [{name: cell} for cell in expected], list(expected.values())
    content = table(name, expected.items())
    dataset = upload(client, content).json()["id"]
    exported = client.get("/models/m/versions/latest/export").content
    assert client.post("/models/copy/import", content=exported).status_code == 201
    for answers in (
        predict(client, rows=rows)["predictions"],
        predict(client, "copy", rows=rows)["predictions"],
        client.post("/predict", params={"model": "m"}, content=content).json()["predictions"],
        scored(client, dataset),
    ):
        assert [answer["prediction"] for answer in answers] == labels
        assert not any("unseen" in str(answer["warnings"]) for answer in answers)
    assert evaluate(client, dataset)["metrics"]["accuracy"] == 1


def test_a_numeric_id_is_left_out_until_features_names_it(client):
    rows = [{"customer_id": 500 + 3 * n, "amount": 37 * n % 61, "y": n > 30} for n in range(60)]
    for fields, features in (({}, ["amount"]), ({"features": ["customer_id"]}, ["customer_id"])):
        version = train(client, rows=rows, algorithm="cart", **fields)
        assert [feature["name"] for feature in version["features"]] == features


def test_na_from_r_and_null_get_one_answer(client):
    upload(client, "age,plan,y\n" + "30,gold,stay\nNA,basic,stay\n30,NA,leave\n" * 20, name="r")
    assert "NA" in train(client, dataset="r", features=["plan"], algorithm="cart")["read_as"]["missing"]
    assert predict(client, row={"plan": None})["prediction"] == "leave"
    assert_answers(client, "plan", {"NA": "leave", "gold": "stay"})


def test_a_version_that_knows_na_as_a_category_finds_it_in_a_dataset_that_blanked_it(client):
    learn(client, "plan", [("gold", "stay"), ("", "stay"), ("NA", "leave")] * 20)
    upload(client, "age,plan,y\n1,gold,stay\nNA,NA,leave\n", name="r")
    assert [row["prediction"] for row in scored(client, "r")] == ["stay", "leave"]
    assert evaluate(client, "r")["metrics"]["accuracy"] == 1


def test_spellings_of_a_class_or_a_category_are_one(client):
    pairs = [("Gold", "Yes"), ("Gold", "Yes"), ("gold.", "yes"), ("GOLD", "YES"), *[("Basic", "No")] * 2]
    assert learn(client, "plan", [*pairs, ("basic", "no")] * 10)["classes"] == ["No", "Yes"]
    assert_answers(client, "plan", {"gold.": "Yes", "GOLD": "Yes", "BASIC.": "No"})
    upload(client, table("plan", [("gold", "true"), ("basic", "no.")]), name="later")
    version = train(client, dataset="training", validation="later", algorithm="cart")
    assert version["metrics"]["validation"]["accuracy"] == 1


def test_a_version_with_two_spellings_keeps_them_apart(client):
    learn(client, "plan", [("Yes", "big"), ("yes", "small")] * 20, type="plan:categorical")
    assert_answers(client, "plan", {"Yes": "big", "yes": "small"})


def test_two_digit_years_keep_the_century_of_training(client):
    learn(
        client,
        "day",
        [(f"03/15/{year % 100:02}", "old" if year < 1970 else "young") for year in range(1930, 2004)],
    )
    assert predict(client, row={"day": "03/15/55"})["explanation"]["path"][0]["observed"] == "1955-03-15"
    # By itself, this column would be read as the 2030s.
    assert_answers(client, "day", {"03/15/31": "old", "03/15/33": "old", "03/15/02": "young"})


def test_bounds_are_read_as_beyond_them(client):
    pairs = [(f"{5 + n / 10:.1f}", "normal") for n in range(0, 1951, 50)]
    learn(client, "crp", [*pairs, *[("<5", "low"), (">200", "high")] * 30])
    assert_answers(client, "crp", {"<5": "low", "5": "normal", "≥200": "normal", ">200": "high"})


def test_a_marker_of_one_column_leaves_the_others_alone(client):
    upload(client, "bmi,kids,y\n" + "0,1,unknown\n20,0,none\n20,1,some\n" * 20, name="t", missing="bmi:0")
    train(client, dataset="t", algorithm="cart")
    rows = [{"bmi": 0, "kids": 1}, {"bmi": 20, "kids": 0}]
    by_file = client.post("/predict", params={"model": "m"}, content="bmi,kids\n0.0,1\n20,0\n").json()
    for answer in (predict(client, rows=rows), by_file):
        assert [each["prediction"] for each in answer["predictions"]] == ["unknown", "none"]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("yes", "no"), ("TRUE", "FALSE")])
def test_yes_true_and_1_are_one_value(client, yes, no):
    learn(client, "owner", [(yes, "good"), (no, "bad")] * 20)
    assert_answers(client, "owner", {True: "good", False: "bad", "1": "good", "Yes": "good", "0": "bad"})


def test_yes_is_no_amount(client):
    learn(client, "kids", [(0, "a"), (1, "b"), (2, "c")] * 20)
    assert (
        refused(client.post("/predict", json={"model": "m", "row": {"kids": True}}))["code"]
        == "invalid_value"
    )


def test_a_bare_number_that_must_be_a_percentage_is_refused(client):
    learn(client, "rate", [(f"{n / 2}%", "high" if n > 20 else "low") for n in range(4, 44)])
    assert_answers(client, "rate", {"7.5%": "low", "0.075": "low", "750%": "high"})
    upload(client, "rate,y\n0.1,low\n7.5,low\n", name="bare")
    for answer in (
        client.post("/predict", json={"model": "m", "row": {"Rate": 7.5}}),
        client.post("/predict", params={"model": "m"}, content="rate,k\n5%,a\n7.5,a\n"),
        client.post("/score", json={"model": "m", "dataset": "bare"}),
        client.post("/evaluate", json={"model": "m", "dataset": "bare"}),
    ):
        assert "Write '7.5%', or the fraction 0.075." in answer.text
        assert answer.status_code == 422


def test_a_value_far_outside_training_is_marked_where_the_model_uses_it(client):
    train(client, rows=[{"age": 20 + n, "other": n % 2, "y": n > 30} for n in range(60)], algorithm="cart")
    rows = [{"age": 90, "other": 500}, {"age": 900, "other": 0}]
    content = "age,other\n90,500\n900,0\n"
    by_file = client.post("/predict", params={"model": "m"}, content=content).json()
    for answer in (predict(client, rows=rows), by_file):
        assert [codes(each) for each in answer["predictions"]] == [[], ["out_of_range"]]
    marks = [row["warnings"] for row in scored(client, upload(client, content).json()["id"])]
    assert ["out_of_range" in mark for mark in marks] == [False, True]


def test_parts_of_a_split_keep_their_cells_as_sent(client):
    learn(client, "x", [(1, "a"), (2, "b")] * 20)
    prices = [f"{n}.10" for n in range(10)]
    upload(client, "price,x\n" + "".join(f"{price},1\n" for price in prices), name="t")
    client.post("/datasets/t/split", json={"fractions": {"train": 0.5, "test": 0.5}})
    assert sorted(row["price"] for part in ("t-train", "t-test") for row in scored(client, part)) == prices

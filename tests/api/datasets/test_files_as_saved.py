"""A file as people save it, from the upload through training to a prediction."""

import csv
import io
import json
import os
import re
from pathlib import Path

import pytest

from tests.api.calls import codes, evaluate, predict, rules_of, succeeded, train, upload
from tests.engine.samples import data_folder
from tests.exported import export
from whytree import tables
from whytree.operations.core.keys import create_key
from whytree.operations.core.withholding import QUOTING_CELLS

COUNTS = "shift,line,y,Freq\n" + "".join(
    f"{shift},{line},{y},{(90 if (y == 'no') == (shift == 'day') else 10) + len(line)}\n"
    for shift in ("day", "night")
    for line in ("a", "bb", "ccc")
    for y in ("no", "yes")
)
WEIGHTED = (
    "@relation r\n@attribute x numeric\n@attribute y {no,yes}\n@data\n1,no\n% {9}\n2,yes, {2.5}\n"
    "{0 3,1 yes},{4}\n{0 4}\n"
)
TIMES = (
    "at,y\n"
    + "".join(f"{hour}:{hour * 7 % 60:02},{'late' if hour > 17 else 'fine'}\n" for hour in range(24)) * 3
)


def as_saved():
    if not os.environ.get("WHYTREE_TEST_DATA"):
        return {}
    return json.loads((data_folder() / "as-saved/index.json").read_text())


def by_file(client, content, **params):
    answer = client.post("/predict", params={"model": "m", **params}, content=content)
    assert answer.status_code == 200, answer.text
    return answer.json()


def features(version):
    return [feature["name"] for feature in version["features"]]


@pytest.mark.real_tables
@pytest.mark.parametrize("name", as_saved())
def test_a_file_reads_as_its_index_says_to_store_and_to_predict(client, name):
    facts, content = as_saved()[name], (data_folder() / "as-saved" / name).read_bytes()
    dataset = upload(client, content).json()
    columns = {each["name"]: each for each in dataset["columns"]}
    rows = client.get(f"/datasets/{dataset['id']}/rows").json()["items"]
    found = {
        "rows": dataset["rows"],
        "columns": len(columns),
        "numeric": sum(each["type"] == "numeric" for each in columns.values()),
        "types": {column: columns[column]["type"] for column in facts.get("types", ())},
        "missing": {column: columns[column]["missing"] for column in facts.get("missing", ())},
        "values": {column: sorted({row[column] for row in rows}) for column in facts.get("values", ())},
        "first": {column: rows[0][column] for column in facts.get("first", ())},
    }
    assert {key: found.get(key, facts[key]) for key in facts} == facts
    target = "fate" if "fate" in columns else list(columns)[-1]
    train(client, target=target, dataset=dataset["id"], task="classification", algorithm="id3")
    assert by_file(client, content)["predictions"] == predict(client, rows=rows)["predictions"]


def test_a_count_beside_each_combination_is_the_weight_unless_the_request_says_otherwise(client):
    upload(client, COUNTS, name="counts")
    version = train(client, dataset="counts", algorithm="cart")
    assert (version["weight"], version["weight_is_count"], features(version)) == (
        "Freq",
        True,
        ["shift", "line"],
    )
    assert "weight_column" in codes(version)
    assert predict(client, row={"shift": "night", "line": "a"})["probabilities"]["yes"] > 0.8
    for fields, used in [
        ({"weight": None}, ["shift", "line"]),
        ({"ignore": ["Freq"]}, ["shift", "line"]),
        ({"features": ["shift", "Freq"]}, ["shift", "Freq"]),
        ({"model": "n", "target": "Freq", "task": "regression"}, ["shift", "line", "y"]),
    ]:
        version = train(client, dataset="counts", algorithm="cart", **fields)
        assert (version["weight"], features(version), "weight_column" in codes(version)) == (
            None,
            used,
            False,
        )


@pytest.mark.parametrize(
    "content",
    [
        COUNTS.replace("Freq", "people"),
        COUNTS + "day,a,no,3\n",
        "dose,site,y,n\n" + "".join(f"{d},{s},{'ny'[d > 1]},{5 + d}\n" for d in range(4) for s in "ab"),
    ],
)
def test_a_column_that_only_may_be_a_count_is_offered_as_the_weight(client, content):
    version = train(client, dataset=upload(client, content).json()["id"], algorithm="cart")
    assert (version["weight"], len(features(version)), "possible_weight" in codes(version)) == (None, 3, True)


def test_the_row_weights_of_arff_are_kept_and_used(client):
    dataset = upload(client, WEIGHTED).json()
    rows = client.get(f"/datasets/{dataset['id']}/rows").json()["items"]
    assert [list(row.values()) for row in rows] == [
        [1, "no", 1],
        [2, "yes", 2.5],
        [3, "yes", 4],
        [4, "no", 1],
    ]
    version = train(client, dataset=dataset["id"], algorithm="cart", params={"max_leaves": 1})
    assert (version["weight"], features(version)) == ("row_weight", ["x"])
    answers = by_file(client, WEIGHTED)["predictions"]
    assert [answer["probabilities"]["yes"] for answer in answers] == pytest.approx([6.5 / 8.5] * 4)


@pytest.mark.parametrize("algorithm", ["auto", "c45", "cart", "compact"])
def test_one_test_shown_as_a_time_separates_the_evening(client, algorithm):
    upload(client, TIMES, name="times")
    train(client, dataset="times", algorithm=algorithm)
    (bound,) = {condition["value"] for rule in rules_of(client) for condition in rule["conditions"]}
    assert re.fullmatch(r"1[78]:\d\d", bound)
    answer = predict(client, row={"at": "9:15 PM"}, explain=["path", "counterfactuals"])
    assert (answer["prediction"], answer["explanation"]["path"][0]["observed"]) == ("late", "21:15")
    assert f'"{bound}"' in json.dumps(answer["explanation"]["counterfactuals"])
    client.post("/models/copy/import", content=export(client, "json").content).raise_for_status()
    assert rules_of(client, "copy") == rules_of(client)


def test_a_scorecard_cuts_times_at_round_ones(client):
    train(client, dataset=upload(client, TIMES).json()["id"], algorithm="scorecard", params={"max_rules": 1})
    assert [rule["conditions"][0]["value"] for rule in rules_of(client)] == ["18:00"]


def test_times_can_be_measured_split_scored_and_downloaded(client):
    stored = upload(client, TIMES, name="times").json()
    assert [stored["columns"][0][key] for key in ("type", "min", "max")] == ["time", "00:00", "23:41"]
    gains = client.get("/datasets/times/gains", params={"target": "y", "where": "at:>6 AM"}).json()
    assert (gains["rows"], gains["columns"][0]["threshold"]) == (54, "18:02")
    parts = client.post(
        "/datasets/times/split", json={"fractions": {"train": 0.5, "test": 0.5}, "order_by": "at"}
    )
    assert parts.json()["datasets"]["test"]["columns"][0]["min"] == "12:24"
    assert (
        upload(client, client.get("/datasets/times/rows?format=csv").content).json()["sha256"]
        == stored["sha256"]
    )
    train(client, dataset="times")
    scores = client.get(succeeded(client.post("/score", json={"model": "m", "dataset": "times"}))["url"])
    lines = list(csv.DictReader(io.StringIO(scores.text)))
    assert [f"{line['at']},{line['prediction']}" for line in lines] == TIMES.splitlines()[1:]


@pytest.mark.parametrize(
    "labels",
    [("2021-03", "2021-04"), ("07:05", "7:30 PM"), ("01", "02"), ("1.5*", "2.5"), ("'low'", "'top'")],
)
def test_a_version_that_took_such_cells_as_categories_still_knows_them(client, labels):
    content = "month,y\n" + "".join(f"{label},{y}\n" for label, y in zip(labels, "pq", strict=True)) * 6
    upload(client, content, name="text", type="month:categorical", quote='"')
    train(client, dataset="text", algorithm="id3")
    assert [answer["prediction"] for answer in by_file(client, content)["predictions"]] == [*"pq"] * 6
    assert evaluate(client, upload(client, content).json()["id"])["metrics"]["accuracy"] == 1


def test_an_answer_repeats_the_row_names_that_a_dataset_leaves_out(client):
    content = '"x","y"\n"ann",1,"p"\n"bob",2,"q"\n"cy",1,"p"\n'
    assert features(train(client, dataset=upload(client, content).json()["id"], algorithm="cart")) == ["x"]
    answer = client.post("/predict?model=m", content=content, headers={"Accept": "text/csv"})
    assert [line["row_name"] for line in csv.DictReader(io.StringIO(answer.text))] == ["ann", "bob", "cy"]


def test_a_choice_is_an_option_of_the_upload_and_of_predict_but_is_not_repeated_by_a_version(client):
    content = "y,x\np,1\nq,2\nq,3\nTotal,6\n"
    dataset = upload(client, content).json()
    (choice,) = dataset["warnings"][0]["choices"]
    other = {choice["option"]: choice["value"]}
    assert (dataset["rows"], upload(client, content, **other).json()["rows"]) == (3, 4)
    version = train(client, dataset=dataset["id"], algorithm="cart")
    assert [set(each) for each in version["warnings"] if each["code"] == "totals_row"] == [
        {"code", "message"}
    ]
    assert by_file(client, content)["warnings"] == dataset["warnings"]
    assert len(by_file(client, content, **other)["predictions"]) == 4


def test_a_key_that_only_predicts_reads_no_cell_in_a_versions_warnings(client, service):
    rows = "".join(f"{n}.5*,4.1{'0' * (n % 2)},{n + 30}:25,{45188 + n},{'pq'[n % 2]},,\n" for n in range(12))
    content = f"a,b,c,d,y,,Note: secret\n{rows}\nThe secret block\na,b,c,d,y,,\n{rows}\nsecret,words\nx,y\n"
    version = train(client, dataset=upload(client, content).json()["id"], algorithm="cart")
    assert {"footnote_marks", "codes_as_text", "times", "day_numbers", "side_notes"} <= {*codes(version)}
    key = create_key(service, "reader", "predict")["key"]
    seen = client.get("/models/m/versions/1", headers={"Authorization": f"Bearer {key}"}).json()
    assert codes(seen) == codes(version)
    assert not re.search(r"secret|0\.5\*|4\.10|30:25|45188", json.dumps(seen["warnings"]))


def test_every_warning_of_the_reader_is_known_to_quote_cells_or_not():
    """Add a new one to QUOTING_CELLS, unless it names only columns, lines and options."""
    harmless = """absent_key dashes empty_column empty_rows id_column infinite_values mixed_currencies
        no_header other_sheets out_of_range padded_numbers percentages possible_weight repeated_column
        row_names shared_missing_marker short_rows single_quotes spaces two_digit_years unnamed_column
        weight_column"""
    sources = (path.read_text() for path in Path(tables.__file__).parent.rglob("*.py"))
    given = {code for source in sources for code in re.findall(r'notice\(\s*"(\w+)"', source)}
    assert given - QUOTING_CELLS == {*harmless.split()}

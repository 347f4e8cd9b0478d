import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from whytree import Client, ServiceError, WhytreeError
from whytree.settings import unknown_variables

WEATHER = Path(__file__).parents[2] / "examples" / "weather.csv"
SUNNY = {"Outlook": "Sunny", "Humidity": "High", "Wind": "Weak"}


def test_the_client_and_the_command_load_nothing_heavy():
    script = "import sys, whytree.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "whytree.client.client" in loaded
    assert not {"httpx", "numpy", "pandas", "polars", "flask", "sqlalchemy", "whytree.serve"} & set(loaded)


def test_the_clients_variables_draw_no_warning_from_the_service(whytree):
    assert not {"WHYTREE_URL", "WHYTREE_KEY"} & set(unknown_variables())


def test_every_kind_of_table_is_stored_as_its_csv_would_be(whytree, tmp_path):
    file = tmp_path / "table.csv"
    file.write_text(
        "x,n,day,at,ok,code\n0.1,1,2024-01-31,2024-01-31T10:30:00.25Z,true,007\n"
        ",,,,,a\n2.5,3,2024-02-01,2024-02-01T00:00:00Z,false,é\n"
    )
    moments = [datetime(2024, 1, 31, 10, 30, 0, 250_000, UTC), None, datetime(2024, 2, 1, tzinfo=UTC)]
    columns = {
        "x": [0.1, float("nan"), 2.5],
        "n": [1, None, 3],
        "day": [date(2024, 1, 31), None, date(2024, 2, 1)],
        "at": moments,
        "ok": [True, None, False],
        "code": ["007", "a", "é"],
    }
    frame = pd.DataFrame(columns).assign(day=lambda frame: pd.to_datetime(frame["day"]))
    rows = pl.DataFrame(columns).to_dicts()
    rows[0] |= {
        "x": Decimal("0.1"),
        "n": np.int8(1),
        "day": np.datetime64("2024-01-31", "ns"),
        "ok": np.True_,
    }
    rows[1] |= {"x": np.float32("nan"), "n": pd.NA, "day": np.datetime64("NaT", "ns"), "at": pd.NaT}
    zoned = frame.assign(at=frame["at"].dt.tz_convert("Asia/Tokyo")).convert_dtypes()
    expected = list(whytree.datasets.rows(whytree.datasets.add(file)["id"]))
    assert expected[1] == dict.fromkeys(columns) | {"code": "a"}
    for table in (rows, pl.DataFrame(columns), frame, zoned):
        assert list(whytree.datasets.rows(whytree.datasets.add(table)["id"])) == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns are named 'a'"),
        ([{"a": [1]}], "Column 'a' holds a list"),
        (np.zeros((2, 2)), "one dict for each row"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(whytree, table, message):
    with pytest.raises(WhytreeError, match=message):
        whytree.datasets.add(table)


def test_lists_page_by_themselves(whytree):
    dataset = whytree.datasets.add({"n": n} for n in range(2500))
    assert [row["n"] for row in whytree.datasets.rows(dataset["id"])] == list(range(2500))


def test_files_and_frames_train_and_predict_alike(whytree):
    frame = pd.read_csv(WEATHER)
    options = {"target": "Play", "ignore": ["Temperature"], "params": {"max_depth": np.int64(4)}}
    first = whytree.train("alike", WEATHER, algorithm="c45", positive_class="No", validation=None, **options)
    assert whytree.train("alike", frame, like=1)["fingerprint"] == first["fingerprint"]
    assert (first["params"]["max_depth"], first["ignore"]) == (4, ["Temperature"])
    for table in (WEATHER, frame, pl.read_csv(WEATHER)):
        answers = whytree.predict("alike", table, version=1, explain=["reason"])["predictions"]
        assert [answer["prediction"] for answer in answers] == list(frame["Play"])
        assert answers[0]["explanation"]["reason"]
    assert "branches" in whytree.predict("alike", SUNNY | {"Humidity": np.nan})["explanation"]


def test_a_model_is_taken_through_its_whole_life(whytree, tmp_path):
    models, datasets = whytree.models, whytree.datasets
    datasets.add(WEATHER, "weather")
    assert datasets.gains("weather", "Play")["columns"][0]["name"] == "Outlook"
    assert datasets.gains("weather", "Play", where=["Outlook:Sunny"])["rows"] == 5
    assert len(datasets.contingency("weather", "Wind", "Play")["cells"]) == 4
    datasets.save("weather", tmp_path / "rows.csv")
    assert pl.read_csv(tmp_path / "rows.csv").equals(pl.read_csv(WEATHER))

    version = whytree.train("life", dataset="weather", target="Play")
    assert "<svg" in version._repr_svg_()
    assert models.import_version("life", version.export("json"))["fingerprint"] == version["fingerprint"]
    assert models.diff("life", 1, 2, dataset="weather")["rows"]["changed"] == 0
    models.promote("life", 1, expected=None)
    assert models.version("life").number == models.alias("life", at=datetime.now(UTC))["version"] == 1
    scores = whytree.score("life", dataset="weather")
    whytree.save_scores(scores, tmp_path / "scores.parquet")
    assert pl.read_parquet(tmp_path / "scores.parquet")["prediction"].to_list()[:3] == ["No", "No", "Yes"]

    whytree.delete_scores(scores)
    models.delete_alias("life", "production")
    models.delete_version("life", 2)
    assert [each.number for each in models.versions("life")] == [1]
    models.delete("life")
    assert len(list(models.history("life"))) >= 5
    datasets.delete("weather")
    assert "weather" not in [each["name"] for each in datasets.list()]


def test_learners_are_compared_on_a_table_and_no_model_is_stored(whytree):
    rows = [{"a": n % 2, "b": n // 2 % 2, "y": "yes" if n % 4 == 3 else "no"} for n in range(80)]
    models = list(whytree.models.list())
    candidates = ["stump", {"algorithm": "cart", "params": {"max_depth": 2}}]
    found = whytree.compare(rows, target="y", candidates=candidates, folds=4, type=["a:categorical"])
    best, other = found["candidates"]
    assert (found["metric"], best["algorithm"], best["params"]["max_depth"]) == ("auc", "cart", 2)
    assert best["folds"] == [1, 1, 1, 1]
    assert other["difference"]["mean"] == pytest.approx(other["score"] - 1)
    assert whytree.datasets.get(found["dataset"])["columns"][0]["type"] == "categorical"
    assert list(whytree.models.list()) == models
    with pytest.raises(WhytreeError, match="Upload it again with 'decimal'"):
        whytree.compare(dataset=found["dataset"], target="y", decimal=",")
    with pytest.raises(WhytreeError, match="exactly one"):
        whytree.compare(target="y")


def test_a_split_keeps_each_group_in_one_part(whytree):
    whytree.datasets.add(({"who": f"c{n % 10}", "n": n} for n in range(100)), "visits")
    parts = whytree.datasets.split("visits", {"a": 0.5, "b": 0.5}, group="who")
    a, b = ({row["who"] for row in whytree.datasets.rows(part["id"])} for part in parts.values())
    assert (len(a), len(b), a & b) == (5, 5, set())


def test_decisions_are_found_replayed_and_erased(whytree):
    whytree.train("recorded", WEATHER, target="Play")
    whytree.models.change("recorded", record_decisions=True)
    made = whytree.predict("recorded", SUNNY, reference="a&b")["decision_id"]
    found = whytree.decisions.list(reference="a&b", until=datetime.now(UTC))
    assert [decision["id"] for decision in found] == [made]
    assert whytree.decisions.replay(made)["same"]
    whytree.decisions.erase(made)
    assert whytree.decisions.get(made)["input"] is None


def test_errors_carry_the_services_message(whytree):
    with pytest.raises(ServiceError, match="Did you mean 'Play'") as refusal:
        whytree.train("wrong", WEATHER, target="play ball")
    assert (refusal.value.status, refusal.value.errors[0]["field"]) == (422, "target")
    with Client(key=whytree.keys.create("reader", "predict")["key"]) as reader:
        assert reader.algorithms()["items"]
        with pytest.raises(ServiceError) as refusal:
            reader.datasets.add(WEATHER)
    assert refusal.value.status == 403
    whytree.keys.revoke("reader")
    assert [key["name"] for key in whytree.keys.list()] == ["admin"]


@pytest.mark.parametrize("name", ["..", "", "a/b"])
def test_a_name_cannot_lead_to_another_route(whytree, name):
    with pytest.raises(WhytreeError, match="cannot be a name"):
        whytree.models.delete_version("any", name)

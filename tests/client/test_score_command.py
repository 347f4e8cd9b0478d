"""`whytree score`, and through it `client.score`."""

import json

import polars as pl

from tests.client.test_commands import WEATHER, run


def test_scores_are_saved_with_the_parts_asked_for_and_an_absent_column_needs_the_flag(whytree, tmp_path):
    whytree.train("court", WEATHER, target="Play", algorithm="c45")
    dataset = whytree.datasets.add([{"Outlook": "Sunny", "Humidity": "High"}, {"Outlook": "Rain"}])["id"]
    words = ["score", "court", dataset, tmp_path / "scores.parquet"]
    assert "Row 1 lacks 'Wind'" in run(*words, exit_code=1).stderr
    run(*words, "--allow-absent", "--explain", "reason")
    table = pl.read_parquet(tmp_path / "scores.parquet")
    assert {step["feature"] for step in json.loads(table["reason"][0])} == {"Outlook", "Humidity"}

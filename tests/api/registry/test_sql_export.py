"""Exported SQL is run: on SQLite or, with --postgres, on PostgreSQL."""

import math
import sqlite3
import struct
from random import Random

import numpy as np
import psycopg
import pytest

from tests.api.calls import refused, store, train
from tests.exported import (
    CASES,
    ENSEMBLES,
    MODEL_TREE,
    REAL_CASES,
    answered,
    boosted_on_gaps,
    check_sql,
    export,
    exported,
    mixed,
    timed,
    trial,
)
from tests.respelt import MARKERS, TYPES, marked_rows, respelt_rows
from whytree.engine.export.dialects.table import DIALECTS
from whytree.engine.export.formats import export as export_model
from whytree.engine.export.options import Options
from whytree.engine.model.columns import Column
from whytree.engine.model.conditions import Condition
from whytree.engine.model.rule_list import RuleModel

EVERY_CASE = (
    CASES
    | REAL_CASES
    | {"model tree": MODEL_TREE, "timed model tree": (timed, MODEL_TREE[1], "days(took - ")}
)


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.real_tables] * (case in REAL_CASES)) for case in EVERY_CASE],
)
def test_sql_gives_the_prediction_and_rule_of_the_service(client, service, database, case):
    tried, table = trial(client, service, EVERY_CASE[case]), 'new "rows"; --'
    query = exported(client, "sql", dialect=database.dialect, table=table)
    assert "Approximate" not in query
    assert database.run(query, tried.types, tried.rows, table) == tried.expected


def test_a_fractional_tree_is_refused_unless_it_may_take_the_heaviest_branch(client, database):
    rows = [
        {"x": x, "y": y} for x, y, n in [("a", "no", 5), ("b", "yes", 6), ("c", "no", 4)] for _ in range(n)
    ]
    train(client, rows=rows, algorithm="c45")
    for format in ("sql", "pmml"):
        problem = refused(export(client, format))
        assert problem["code"] == "fractional_missing"
        assert "missing: learned" in problem["detail"]
        assert "approximate=true" in problem["detail"]
        assert "heaviest branch" in exported(client, format, approximate=True)
    query, types = exported(client, "sql", dialect=database.dialect, approximate=True), {"x": "categorical"}
    expected = answered(client, types, [{"x": x} for x in "abcbb"]).expected
    assert database.run(query, types, [{"x": x} for x in ["a", "b", "c", None, "new"]]) == expected


def test_sql_reads_markers_and_spellings_as_the_service_does(client, database):
    rows = marked_rows(0, 0)
    dataset = store(client, rows, missing=MARKERS, type=["code:categorical"])
    train(client, dataset=dataset, algorithm="cart", params={"pruning": "none"})
    tried, query = (
        answered(client, TYPES, respelt_rows(0, rows)),
        exported(client, "sql", dialect=database.dialect),
    )
    assert database.run(query, TYPES, tried.rows) == tried.expected


def test_numbers_held_as_text_are_read_or_stop_the_query(client, database):
    rows = [{"x": x, "y": "gap" if x == -999 else "high" if x > 0 else "low"} for x in [-999, -1, 0, 5] * 3]
    train(client, dataset=store(client, rows, missing=MARKERS), algorithm="cart", params={"pruning": "none"})
    query, as_text = exported(client, "sql", dialect=database.dialect), {"x": "categorical"}
    cells = {
        "gap": ["", "?", " NA", "#N/A", "unknown", "-999.0", "inf"],
        "high": [" 5", "+.5e1"],
        "low": ["0"],
    }
    sent = [{"x": cell} for group in cells.values() for cell in group]
    labels = [label for label, group in cells.items() for _ in group]
    assert [label for label, _ in answered(client, as_text, sent).expected] == labels
    assert [label for label, _ in database.run(query, as_text, sent)] == labels
    with pytest.raises((sqlite3.OperationalError, psycopg.errors.InvalidTextRepresentation), match="5,5"):
        database.run(query, as_text, [{"x": "5,5"}])


def test_text_that_is_no_plain_time_is_read_as_the_service_does_or_stops_the_query(client, database):
    train(client, rows=[{"at": f"{hour}:00", "y": "pq"[hour > 17]} for hour in range(24)], algorithm="cart")
    query, as_text = exported(client, "sql", dialect=database.dialect), {"at": "categorical"}
    rows = [{"at": cell} for cell in ("9:05", " 17:30:00 ", "17:30:00.001", "-20:00", "100:00", "NA")]
    assert database.run(query, as_text, rows) == answered(client, as_text, rows).expected
    with pytest.raises((sqlite3.OperationalError, psycopg.errors.InvalidDatetimeFormat), match="noon"):
        database.run(query, as_text, [{"at": "noon:00"}])


def test_every_float_is_read_to_the_last_bit(database):
    draw = Random(0)
    numbers = [0.0, 5e-324, 1.7976931348623157e308, 2.0**53, -(2.0**63)]
    numbers += [round(draw.uniform(-1e4, 1e4), draw.randrange(14)) for _ in range(2000)]
    numbers += filter(math.isfinite, struct.unpack("2000d", draw.randbytes(16_000)))
    for number in numbers:
        literal = DIALECTS[database.dialect].number(number)
        assert database.connection.execute(f"SELECT {literal}").fetchone() == (number,), literal


def test_a_rule_may_have_over_a_thousand_conditions(database):
    features = tuple(Column(f"x{place}", "numeric") for place in range(1200))
    premise = tuple(Condition(place, False, low=0.0) for place in range(1200))
    target = Column("y", "categorical", ("all", "some"))
    model = RuleModel(
        features=features,
        target=target,
        priors=(0.5, 0.5),
        premises=(premise, ()),
        stats=np.eye(2),
        output=np.eye(2),
    )
    query = export_model(model, "sql", Options(model_name="m", version=1, dialect=database.dialect)).decode()
    # PostgreSQL has no room for a row of that many numbers, so they are constants in a view.
    cells = ", ".join(f"1 AS {column.name}" for column in features[:-1])
    database.connection.execute(f"CREATE VIEW data AS SELECT {cells}, 1 AS x1199 UNION ALL SELECT {cells}, 0")
    answers = sorted(row[-3:] for row in database.connection.execute(query))
    assert answers == [(0, "some", "R2"), (1, "all", "R1")]


def test_a_table_without_a_tested_column_is_an_error(client, database):
    train(client, rows=[{"x": x, "y": x} for x in "aabb"], algorithm="id3")
    with pytest.raises((sqlite3.OperationalError, psycopg.errors.UndefinedColumn), match=r"t\.x"):
        database.run(exported(client, "sql", dialect=database.dialect), {"z": "categorical"}, [{"z": "a"}])


@pytest.mark.parametrize(("dialect", "names"), [("sqlite", "aA"), ("postgresql", ["é" * 32, "é" * 33])])
def test_names_that_the_database_would_confuse_are_refused(client, dialect, names):
    train(client, rows=[{names[0]: "k", names[1]: x, "y": x} for x in "aabb"], algorithm="id3")
    assert "for one column" in refused(export(client, "sql", dialect=dialect))["detail"]


def test_what_a_format_cannot_hold_is_refused_with_the_way_out(client):
    rows = [{"x": x, "y": f"bell\a{x}"} for x in "aabb"]
    train(client, rows=rows, algorithm="id3")
    assert "control character" in refused(export(client, "pmml"))["detail"]
    assert "NUL" in refused(export(client, "sql", table="a\0b"))["detail"]
    assert export(client, "sql").headers["Content-Disposition"] == "attachment; filename=m-1.sql"
    client.delete("/models/m").raise_for_status()
    train(client, rows=MODEL_TREE[0](), **MODEL_TREE[1])
    assert "Ask for sql" in refused(export(client, "pmml"))["detail"]


def test_a_stored_rule_on_a_missing_number_holds_for_gaps_alone(client, database):
    rows = [{"x": None if n % 3 == 0 else n % 7, "y": "gap" if n % 3 == 0 else "known"} for n in range(60)]
    train(client, rows=rows, algorithm="c45", params={"missing": "learned", "pruning": "rule"})
    assert "x is missing" in client.get("/models/m/rules?format=text").text
    query = client.get("/models/m/versions/1/export", params={"format": "sql", "dialect": database.dialect})
    assert [row[0] for row in database.run(query.text, {"x": "numeric"}, rows)] == [row["y"] for row in rows]


@pytest.mark.parametrize(("n_classes", "algorithm", "fields"), ENSEMBLES)
def test_an_ensemble_in_sql_gives_the_prediction_and_probabilities_of_the_service(
    client, database, n_classes, algorithm, fields
):
    rows = mixed(n_classes)
    check_sql(client, database, train(client, rows=rows, algorithm=algorithm, **fields), rows)


@pytest.mark.parametrize("algorithm", ["cart", "scorecard"])
def test_a_readable_model_gives_its_probabilities_when_asked(client, database, algorithm):
    rows = mixed(2)
    check_sql(client, database, train(client, rows=rows, algorithm=algorithm), rows, probabilities=True)


def test_a_probability_does_not_take_the_name_of_a_feature(client, database):
    rows = [{"probability_p": n, "y": "pq"[n > 9]} for n in range(20)]
    train(client, rows=rows, algorithm="bagging", params={"n_trees": 2})
    query = exported(client, "sql", dialect=database.dialect)
    names, _ = database.answers(query, {"probability_p": "numeric"}, rows)
    assert names == ["prediction", "probability_p_", "probability_q"]


def test_a_hundred_boosted_trees_agree_on_a_real_table_with_gaps(client, database):
    check_sql(client, database, *boosted_on_gaps(client))

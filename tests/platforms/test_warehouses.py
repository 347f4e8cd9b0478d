"""Exported SQL is run on DuckDB and Spark. That of the other warehouses is parsed by SQLGlot."""

import math
import struct
import sys
from random import Random

import duckdb
import pytest
import sqlglot
from pyspark.sql import SparkSession
from sqlglot import exp

from tests.api.calls import refused, set_policy, store, train
from tests.databases import Database, Spark
from tests.exported import (
    CASES,
    ENSEMBLES,
    MODEL_TREE,
    NAMES,
    answered,
    awkward,
    boosted_on_gaps,
    check_sql,
    export,
    exported,
    mixed,
    trial,
)
from tests.respelt import MARKERS, TYPES, marked_rows, respelt_rows
from whytree.engine.export.dialects.table import DIALECTS

PARSED = {"snowflake": "snowflake", "bigquery": "bigquery", "sqlserver": "tsql"}
SLOW_IN_SPARK = ("classes", "regression")  # full trees, with no kind of test that the others lack
ZONE = "Asia/Kolkata"  # a session's own must change no answer


@pytest.fixture(scope="module")
def warehouses(tmp_path_factory):
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
        "spark.sql.session.timeZone": ZONE,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    with session, duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(f"SET TimeZone = '{ZONE}'; SET default_collation = 'nocase'")
        yield [Database(connection, "duckdb"), Spark(session, "spark")]


def parsed(client, **params):
    """For each warehouse that is not run. Each query is one statement, within SQL Server's ten CASEs."""
    for dialect, theirs in PARSED.items():
        (query,) = sqlglot.parse(exported(client, "sql", dialect=dialect, **params), read=theirs)
        assert isinstance(query, exp.Select)
        assert max(map(nesting, query.find_all(exp.Case)), default=0) <= 10
        yield dialect, query


def nesting(case):
    return 0 if case is None else 1 + nesting(case.find_ancestor(exp.Case))


@pytest.mark.parametrize("case", [*CASES, "model tree"])
def test_sql_gives_the_prediction_and_rule_of_the_service(client, service, warehouses, case):
    tried, table = trial(client, service, CASES.get(case, MODEL_TREE)), 'new "rows"; `--'
    for database in warehouses[:1] if case in SLOW_IN_SPARK else warehouses:
        query = exported(client, "sql", dialect=database.dialect, table=table)
        assert database.run(query, tried.types, tried.rows, table) == tried.expected, database.dialect
    for _, query in parsed(client, table=table):
        assert [name.lower() for name in query.named_selects[-2:]] == ["prediction", "rule"]
        assert table in {each.name for each in query.find_all(exp.Table)}


@pytest.mark.parametrize(("n_classes", "algorithm", "fields"), [*ENSEMBLES[1:], (2, "scorecard", {})])
def test_sums_give_the_services_probabilities(client, warehouses, n_classes, algorithm, fields):
    rows = mixed(n_classes)
    version = train(client, rows=rows, algorithm=algorithm, **fields)
    params = {"probabilities": True} if n_classes else {}
    for database in warehouses:
        check_sql(client, database, version, rows, **params)
    for _, query in parsed(client, **params):
        assert sum(name.lower().startswith("probability_") for name in query.named_selects) == n_classes


def test_a_hundred_boosted_trees_agree_on_a_real_table_with_gaps(client, warehouses):
    version, rows = boosted_on_gaps(client)
    for database in warehouses:
        check_sql(client, database, version, rows)
    assert [export(client, "sql", dialect=dialect).status_code for dialect in PARSED] == [200] * 3


def test_markers_spellings_and_a_policy_are_read_as_the_service_does(client, warehouses):
    rows = marked_rows(0, 2)
    dataset = store(client, rows, missing=MARKERS, type=["code:categorical"])
    train(client, dataset=dataset, algorithm="cart", params={"pruning": "none"})
    set_policy(client, bands=[{"action": "accept", "below": 0.5}, {"action": "it's ${no}"}])
    tried = answered(client, TYPES, respelt_rows(0, rows))
    expected = [
        (*each, answer["action"]["name"]) for each, answer in zip(tried.expected, tried.answers, strict=True)
    ]
    for database in warehouses:
        _, found = database.answers(exported(client, "sql", dialect=database.dialect), TYPES, tried.rows)
        assert [row[:3] for row in found] == expected, database.dialect
    assert all("action" in map(str.lower, query.named_selects) for _, query in parsed(client))


def test_text_that_is_no_number_stops_the_query(client, warehouses):
    train(client, rows=[{"x": x, "y": "pq"[x > 4]} for x in range(10)] * 3, algorithm="cart")
    for database in warehouses:
        query, as_text = exported(client, "sql", dialect=database.dialect), {"x": "categorical"}
        rows = [{"x": x} for x in (" 5", "+.3e1", "NA", "inf", "")]
        assert database.run(query, as_text, rows) == answered(client, as_text, rows).expected
        with pytest.raises(Exception, match="5,5"):
            database.run(query, as_text, [{"x": "5,5"}])


def test_every_float_is_read_to_the_last_bit(warehouses):
    numbers = [0.1, 5e-324, 1.7976931348623157e308, 2.0**53, -(2.0**63)]
    numbers += filter(math.isfinite, struct.unpack("300d", Random(0).randbytes(2400)))
    for database in warehouses:
        literals = ", ".join(map(DIALECTS[database.dialect].number, numbers))
        assert list(database.fetch(f"SELECT {literals}")[1][0]) == numbers


def test_another_parser_finds_the_very_names_and_words(client):
    train(client, rows=awkward(), algorithm="cart", params={"pruning": "none"})
    for dialect, query in parsed(client):
        words = {each.name for each in query.find_all(exp.Literal, exp.National)}
        assert {row["y"] for row in awkward()} <= words, dialect
        assert set(NAMES[:4]) <= {each.name for each in query.find_all(exp.Column)}, dialect


def test_a_query_past_bigquerys_length_is_refused(client):
    train(client, rows=mixed(3), algorithm="random_forest", params={"n_trees": 300, "voting": "soft"})
    assert "BigQuery takes 1,024,000" in refused(export(client, "sql", dialect="bigquery"))["detail"]

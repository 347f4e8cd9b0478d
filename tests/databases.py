"""Databases to run exported SQL on."""

import sqlite3
from contextlib import closing, contextmanager

import psycopg

SQL_TYPES = {
    "numeric": "DOUBLE PRECISION",
    "categorical": "TEXT",
    "boolean": "BOOLEAN",
    "date": "TIMESTAMP",
    "time": "INTERVAL",
}


def identifier(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark


class Database:
    """SQLite, PostgreSQL or DuckDB."""

    def __init__(self, connection, dialect):
        self.connection, self.dialect = connection, dialect

    def run(self, query, types, rows, table="data", added=("prediction", "rule")):
        """Each row's cells in the `added` columns, which must be all that the query adds."""
        names, found = self.answers(query, types, rows, table)
        assert names == list(added)
        return found

    def answers(self, query, types, rows, table="data"):
        """The names of the columns that the query adds, and each row's cells in them."""
        self._load(table, types, [[place, *(row[name] for name in types)] for place, row in enumerate(rows)])
        names, found = self.fetch(query)
        assert names[: len(types) + 1] == ["place", *types]
        return names[len(types) + 1 :], [tuple(row[len(types) + 1 :]) for row in sorted(found)]

    def fetch(self, query):
        cursor = self.connection.execute(query)
        if cursor.description is None:  # a setting came first
            cursor.nextset()
        return [column[0] for column in cursor.description], cursor.fetchall()

    def _load(self, table, types, cells):
        columns = ", ".join(f"{identifier(name)} {SQL_TYPES[kind]}" for name, kind in types.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {identifier(table)}")
        self.connection.execute(f"CREATE TABLE {identifier(table)} (place INTEGER, {columns})")
        marks = ["?" if self.dialect == "sqlite" else f"${place + 1}" for place in range(len(types) + 1)]
        insert = f"INSERT INTO {identifier(table)} VALUES ({', '.join(marks)})"
        self.connection.cursor().executemany(insert, cells)


class Spark(Database):
    """`connection` is its session. It has no type for a time of day, so that stays text."""

    def fetch(self, query):
        found = self.connection.sql(query)
        return found.columns, found.collect()

    def _load(self, table, types, cells):
        own = {"numeric": "double", "boolean": "boolean", "date": "timestamp"}
        columns = [(identifier(name, "`"), own.get(kind, "string")) for name, kind in types.items()]
        texts = [[place, *(None if cell is None else str(cell) for cell in row)] for place, *row in cells]
        frame = self.connection.createDataFrame(
            texts, ", ".join(["place int", *(f"{name} string" for name, _ in columns)])
        )
        typed = frame.selectExpr("place", *(f"CAST({name} AS {kind}) AS {name}" for name, kind in columns))
        typed.localCheckpoint().createOrReplaceTempView(identifier(table, "`"))


@contextmanager
def database_at(url):
    connection = (
        psycopg.connect(url, cursor_factory=psycopg.RawCursor) if url else sqlite3.connect(":memory:")
    )
    with closing(connection):
        yield Database(connection, "postgresql" if url else "sqlite")

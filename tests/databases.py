"""A database to run exported SQL on: SQLite or, with --postgres, PostgreSQL."""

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


def identifier(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, connection, dialect):
        self.connection, self.dialect = connection, dialect

    def run(self, query, types, rows, table="data", added=("prediction", "rule")):
        """Each row's cells in the `added` columns."""
        columns = ", ".join(f"{identifier(name)} {SQL_TYPES[kind]}" for name, kind in types.items())
        self.connection.execute(f"CREATE TABLE {identifier(table)} (place INTEGER, {columns})")
        marks = ["?" if self.dialect == "sqlite" else f"${place + 1}" for place in range(len(types) + 1)]
        cells = [[place, *(row[name] for name in types)] for place, row in enumerate(rows)]
        insert = f"INSERT INTO {identifier(table)} VALUES ({', '.join(marks)})"
        self.connection.cursor().executemany(insert, cells)
        cursor = self.connection.execute(query)
        if cursor.description is None:  # a setting came first
            cursor.nextset()
        assert [column[0] for column in cursor.description] == ["place", *types, *added]
        return [row[-len(added) :] for row in sorted(cursor.fetchall())]


@contextmanager
def database_at(url):
    connection = (
        psycopg.connect(url, cursor_factory=psycopg.RawCursor) if url else sqlite3.connect(":memory:")
    )
    with closing(connection):
        yield Database(connection, "postgresql" if url else "sqlite")

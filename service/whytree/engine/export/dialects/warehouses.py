"""Spark SQL, Snowflake, BigQuery and SQL Server."""

import re
import sys
from itertools import groupby

from whytree.engine.export.dialects.dialect import (
    Dialect,
    escaped,
    plain_word,
    quoted,
    unexportable,
    with_exponent,
)
from whytree.engine.model.columns import HOUR, MINUTE, SECOND

_LONGEST_BIGQUERY_QUERY = 1_024_000
_MOST_SQL_SERVER_TERMS = 65_535  # names and constants in one expression
_SMALLER = "Export a smaller model, such as a distilled one."


class Spark(Dialect):
    title = "Spark SQL"
    text_type = "STRING"
    all_but = ""  # EXCEPT came only with release 4

    def number(self, number: float) -> str:
        return f"{float(number)!r}D"

    def name(self, name: str) -> str:
        if "${" in name:
            raise unexportable(f"Spark would take part of {name!r} for a variable. Rename it.")
        return quoted(name, "`")

    def new_name(self, name: str) -> str:
        return name.replace("${", "_")

    def text(self, text: str) -> str:
        return escaped(text, "'", also="$")  # Spark fills in ${name} even inside quotes

    def trimmed(self, cell: str, padding: str) -> str:
        # Bytes have no collation.
        return f"btrim(CAST(CAST(CAST({cell} AS STRING) AS BINARY) AS STRING), {self.text(padding)})"

    def float_of(self, cell: str) -> str:
        # Outside its ANSI mode, a cast that fails gives NULL.
        return f"coalesce(try_cast({cell} AS DOUBLE), {self._stop('number', cell)})"

    def date_of(self, date: str) -> str:
        # A cast would put a date, or a time with no zone, in the session's zone.
        in_utc = f"concat(CAST(try_cast({date} AS TIMESTAMP_NTZ) AS STRING), 'Z')"
        return (
            f"CAST(CASE WHEN typeof({date}) = 'timestamp' THEN unix_millis(try_cast({date} AS TIMESTAMP)) "
            f"WHEN typeof({date}) IN ('date', 'timestamp_ntz') THEN unix_millis(CAST({in_utc} AS TIMESTAMP)) "
            f"ELSE {self._stop('date', date)} END AS DOUBLE)"
        )

    def time_of(self, time: str) -> str:
        text = f"trim(CAST({time} AS STRING))"
        pattern = "'^-?([0-9]{1,9}):([0-5][0-9])(?::([0-5][0-9])(?:[.]([0-9]{1,3})[0-9]*)?)?$'"
        hours, minutes, seconds, rest = (f"regexp_extract({text}, {pattern}, {at})" for at in (1, 2, 3, 4))
        parts = {hours: HOUR, minutes: MINUTE, f"concat('0', {seconds})": SECOND, f"rpad({rest}, 3, '0')": 1}
        size = " + ".join(f"CAST({part} AS DOUBLE) * {unit}" for part, unit in parts.items())
        return (
            f"CASE WHEN {text} RLIKE {pattern} THEN ({size}) * if({text} LIKE '-%', -1, 1) "
            f"ELSE {self._stop('time', time)} END"
        )

    def _stop(self, kind: str, cell: str) -> str:
        return f"raise_error(concat('not a {kind}: ', CAST({cell} AS STRING)))"


class Snowflake(Dialect):
    title = "Snowflake"

    def number(self, number: float) -> str:
        return f"'{float(number)!r}'::DOUBLE"  # a bare one is a decimal, even with an exponent

    def name(self, name: str) -> str:
        """A name that needs no quotes was most likely created without them, and so in upper case."""
        return quoted(name.upper() if re.fullmatch("[A-Za-z_][A-Za-z0-9_$]*", name) else name, '"')

    def identity(self, name: str) -> bytes:
        return self.name(name).encode()

    def text(self, text: str) -> str:
        return escaped(text, "'")

    def trimmed(self, cell: str, padding: str) -> str:
        return f"trim(collate(CAST({cell} AS VARCHAR), ''), {self.text(padding)})"

    def date_of(self, date: str) -> str:
        # Adding no time makes a date a timestamp with no zone, and leaves the others as they are.
        return self.float_of(f"date_part(epoch_millisecond, dateadd(millisecond, 0, {date}))")

    def time_of(self, time: str) -> str:
        return self.float_of(f"datediff(millisecond, CAST('00:00' AS TIME), CAST({time} AS TIME))")


class BigQuery(Dialect):
    title = "BigQuery"
    text_type, float_type = "STRING", "FLOAT64"
    all_but = "* EXCEPT ({})"
    stops_at_overflow = True

    def number(self, number: float) -> str:
        return repr(float(number))

    def name(self, name: str) -> str:
        return escaped(name, "`")

    def new_name(self, name: str) -> str:
        return plain_word(name)[:300]

    def text(self, text: str) -> str:
        return escaped(text, "'")

    def trimmed(self, cell: str, padding: str) -> str:
        return f"trim(COLLATE(CAST({cell} AS STRING), ''), {self.text(padding)})"

    def date_of(self, date: str) -> str:
        return self.float_of(f"unix_millis(CAST({date} AS TIMESTAMP))")

    def time_of(self, time: str) -> str:
        return self.float_of(f"time_diff(CAST({time} AS TIME), TIME '00:00:00', MILLISECOND)")

    def check(self, query: str, expressions: list[str]) -> None:
        if (length := len(query.encode())) > _LONGEST_BIGQUERY_QUERY:
            most = _LONGEST_BIGQUERY_QUERY
            raise unexportable(f"The query has {length:,} bytes, and BigQuery takes {most:,}. {_SMALLER}")


class SQLServer(Dialect):
    title = "SQL Server"
    staging = "lateral"
    booleans = ("CAST(0 AS BIT)", "CAST(1 AS BIT)")
    text_type, float_type = "NVARCHAR(MAX)", "FLOAT"
    lateral = "CROSS APPLY ({})"
    stops_at_overflow = True

    def number(self, number: float) -> str:
        if 0 < abs(number) < sys.float_info.min:
            raise unexportable(f"SQL Server has no number as small as {number!r}. Rescale the column.")
        return with_exponent(number)

    def name(self, name: str) -> str:
        return f"[{quoted(name, ']')[1:]}"

    def new_name(self, name: str) -> str:
        return name[:60]  # 128 units of UTF-16 at most, with room to tell two apart

    def text(self, text: str) -> str:
        """A backslash before a line break would join the lines, so what cannot be seen goes by number."""
        if text.isprintable():
            return "N" + quoted(text, "'")
        quoted(text, "'")
        parts: list[str] = []
        for is_plain, run in groupby(text, lambda each: each.isprintable() or each > "\uffff"):
            piece = "".join(run)
            parts += ["N" + quoted(piece, "'")] if is_plain else [f"NCHAR({ord(each)})" for each in piece]
        return f"({' + '.join(parts)})"

    def trimmed(self, cell: str, padding: str) -> str:
        return (
            f"TRIM({self.text(padding)} FROM CAST({cell} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2)"
        )

    def date_of(self, date: str) -> str:
        start = "CAST('1970-01-01' AS DATETIMEOFFSET)"
        return self.float_of(f"DATEDIFF_BIG(millisecond, {start}, CAST({date} AS DATETIMEOFFSET))")

    def time_of(self, time: str) -> str:
        return self.float_of(f"DATEDIFF(millisecond, CAST('00:00' AS TIME), CAST({time} AS TIME))")

    def check(self, query: str, expressions: list[str]) -> None:
        terms = re.compile(r"N'(?:[^']|'')*+'|\bwt\w++|\b[0-9][0-9.e+-]*+")
        if (count := max(len(terms.findall(each)) for each in expressions)) > _MOST_SQL_SERVER_TERMS:
            most = _MOST_SQL_SERVER_TERMS
            raise unexportable(
                f"An expression has {count:,} terms, and SQL Server takes {most:,}. {_SMALLER}"
            )

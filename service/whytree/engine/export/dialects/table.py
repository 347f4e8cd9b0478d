"""The dialects, by the names that an export takes."""

from whytree.engine.export.dialects.databases import DuckDB, PostgreSQL, SQLite
from whytree.engine.export.dialects.dialect import Dialect
from whytree.engine.export.dialects.warehouses import BigQuery, Snowflake, Spark, SQLServer

DIALECTS: dict[str, Dialect] = {
    "sqlite": SQLite(),
    "postgresql": PostgreSQL(),
    "duckdb": DuckDB(),
    "spark": Spark(),
    "snowflake": Snowflake(),
    "bigquery": BigQuery(),
    "sqlserver": SQLServer(),
}

"""How large a table may be. Readers ask before they spend the memory."""

from dataclasses import dataclass
from math import inf
from typing import Self

from whytree.problems import Invalid, TooLarge
from whytree.settings import Settings
from whytree.workload import MS, NS, US, admit, expect

_BYTES_PER_CELL = 8


@dataclass(frozen=True)
class Limits:
    body_mb: int = Settings.max_body_mb
    json_mb: int = Settings.max_json_mb
    n_rows: int = Settings.max_rows
    n_columns: int = Settings.max_columns
    work_seconds: float = inf  # a table that is stored has only the limits on its size

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.max_body_mb, settings.max_json_mb, settings.max_rows, settings.max_columns)

    def check_unpacked(self, *, n_bytes: int = 0, n_cells: int = 0) -> None:
        """`n_cells` counts cells that need not take room in the file, but will in memory."""
        if n_bytes + n_cells * _BYTES_PER_CELL > self.body_mb * 2**20:
            detail = (
                f"Unpacked, the table is larger than {self.body_mb} MiB. "
                "Send less, or raise WHYTREE_MAX_BODY_MB."
            )
            raise TooLarge("table_too_large", detail)
        seconds = n_bytes * 40 * NS + n_cells * 0.15 * US
        cure = "Send it in parts, store it and use POST /score"
        admit(seconds, self.work_seconds, "Reading this table", cure)
        expect((n_bytes + n_cells) * 0.25 * US)  # at worst every byte is a cell, or begins an object

    def check_json(self, n_bytes: int) -> None:
        if n_bytes > self.json_mb * 2**20:
            detail = (
                f"The JSON is larger than {self.json_mb} MiB. "
                "Send JSON Lines, CSV or Parquet, or raise WHYTREE_MAX_JSON_MB."
            )
            raise TooLarge("table_too_large", detail)

    def check_rows(self, n_rows: int) -> None:
        if n_rows > self.n_rows:
            detail = f"The table has more than {self.n_rows:,} rows. Send fewer, or raise WHYTREE_MAX_ROWS."
            raise Invalid("too_many_rows", detail)

    def check_columns(self, n_columns: int) -> None:
        if n_columns > self.n_columns:
            detail = (
                f"The table has more than {self.n_columns:,} columns. "
                "Send fewer, or raise WHYTREE_MAX_COLUMNS."
            )
            raise Invalid("too_many_columns", detail)
        expect(n_columns * 2 * MS)

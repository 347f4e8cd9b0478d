"""Scoring a Dask data frame or a folder of Parquet files, a few rows at a time."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import orjson
import polars as pl

from whytree.api.common.schemas import load
from whytree.api.serving.prediction_schemas import AnswerOptionsSchema
from whytree.client.errors import WhytreeError
from whytree.local.answering import answer_columns
from whytree.operations.registry.catalog import LoadedVersion, unstored_version
from whytree.operations.serving.answer_table import answer_table, beside_inputs, input_names
from whytree.operations.serving.answering import Options, check_options
from whytree.operations.serving.scored_rows import rows_at_once
from whytree.problems import Problem
from whytree.tables.names import match_names
from whytree.tables.parsing import column_of
from whytree.tables.spelling import tidy

_ROWS_PER_FILE = 200_000
_BLOCK_SECONDS = 2
_MOST_VERSIONS_KEPT = 4  # by a Dask worker, since one frame may be scored with several


class Scorer:
    """`export` is the version's JSON file."""

    def __init__(self, document: Mapping[str, Any], export: bytes, asked: Mapping[str, Any]) -> None:
        self._given = document, export, asked
        self._version: LoadedVersion = unstored_version(document, export)
        try:
            fields = orjson.loads(orjson.dumps({"model": document["model"], **asked}))
            self._options = Options.of(load(AnswerOptionsSchema(), fields))
            check_options(self._version, self._options)
        except Problem as problem:
            raise WhytreeError(problem.detail) from None

    def of_folder(self, source: Path, target: Path) -> int:
        """Returns the number of rows. `target` appears only once it is whole."""
        files = sorted(source.rglob("*.parquet")) if source.is_dir() else [source]
        if not files:
            raise WhytreeError(f"'{source}' has no file that ends in .parquet.")
        if target.exists():
            raise WhytreeError(f"'{target}' exists already. Choose another folder.")
        n_rows = 0
        with TemporaryDirectory(dir=target.parent, prefix=f"{target.name}.") as scratch:
            (partial := Path(scratch, "part")).mkdir()
            for number, (file, first_row, frame) in enumerate(_batches(files, source.is_dir())):
                try:
                    table = self._answers(frame.columns, frame.height, frame.to_series, first_row)
                except WhytreeError as error:
                    raise WhytreeError(f"In '{file}': {error}") from None
                beside_inputs(frame, table).write_parquet(partial / f"part-{number:06}.parquet")
                n_rows += frame.height
            partial.rename(target)
        return n_rows

    def of_dask(self, frame: Any) -> Any:
        """Lazy, as Dask's own operations are."""
        from dask import delayed

        # A task of its own, so that a worker gets the model once. It is only bytes, and so is done at once:
        # for as long as it ran, the other workers would fill up with partitions that wait for it.
        shared = delayed(pickle.dumps(self._given), name=f"scorer-{uuid4().hex}")
        return frame.map_partitions(_score_partition, shared, meta=self.of_pandas(frame._meta))

    def of_pandas(self, part: Any) -> Any:
        from whytree.local.columns import typed  # which needs pandas

        names = list(map(str, part.columns))
        table = self._answers(names, len(part), lambda at: typed(part.iloc[:, at], names[at]))
        answers = table.to_pandas(use_pyarrow_extension_array=True)
        inputs = part.set_axis(input_names(names, table.columns), axis=1)
        return inputs.assign(**{name: answers[name].array for name in answers.columns})

    def _answers(
        self, names: Sequence[str], n_rows: int, column_at: Callable[[int], pl.Series], first_row: int = 0
    ) -> pl.DataFrame:
        """Only the columns that the version needs are read, so the others may be of any type."""
        version, options = self._version, self._options
        inputs, places = version.inputs_as(options.rename), {tidy(name): at for at, name in enumerate(names)}
        sent_as = match_names((each.name for each in inputs.columns), places)
        read = [sent_as[each.name] for each in inputs.needed if each.name in sent_as]
        # An empty table is answered as one row of gaps, for the types of its columns.
        gaps = pl.Series(dtype=pl.String).extend_constant(None, max(n_rows, 1))
        frame = pl.DataFrame(
            {name: column_at(places[name]) if n_rows else gaps for name in read} or {"?": gaps}
        )
        size = rows_at_once(version)
        if not isinstance(options.explain, bool):
            size = min(size, int(_BLOCK_SECONDS / (version.answerer.seconds_a_row(options.explain) or 1)) + 1)
        tables = []
        for start in range(0, frame.height, size):
            block = {name: column_of(frame, name).slice(start, size) for name in frame.columns}
            try:
                answers, of_table = answer_columns(version, block, options, first_row + start)
            except Problem as problem:
                raise WhytreeError(problem.detail) from None
            tables.append(
                answer_table(version, answers, None, of_table, has_errors=options.on_error == "row")
            )
        return pl.concat(tables).head(n_rows)


def _score_partition(part: Any, given: bytes) -> Any:
    return _loaded(given).of_pandas(part)


@lru_cache(_MOST_VERSIONS_KEPT)
def _loaded(given: bytes) -> Scorer:
    return Scorer(*pickle.loads(given))


def _batches(files: list[Path], has_folders: bool) -> Iterator[tuple[Path, int, pl.DataFrame]]:
    """A folder such as `year=2024` gives its files a column."""
    for file in files:
        try:
            scan = pl.scan_parquet(file, glob=False, hive_partitioning=has_folders)
            for start in range(0, scan.select(pl.len()).collect().item(), _ROWS_PER_FILE):
                yield file, start, scan.slice(start, _ROWS_PER_FILE).collect()
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise WhytreeError(f"'{file}' cannot be read as Parquet ({cause}).") from None

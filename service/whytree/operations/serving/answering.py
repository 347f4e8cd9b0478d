"""The one way to an answer. Parsers make `BoundRows`; recording and the renderers read the `Answers`."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import polars as pl

from whytree.engine.explain.answers import Answers, Explain, RowWarnings
from whytree.engine.explain.part import NO_GOAL, CounterfactualGoal
from whytree.operations.registry.catalog import LoadedVersion
from whytree.problems import FieldError, Invalid, nearest, notice
from whytree.tables.binding.rows import Bound

MOST_CHARACTERS_QUOTED = 100
_STALE = notice("database_unavailable", "The database is out of reach, so this is the last known version.")
_EMPTY = notice("empty_row", "This row is empty. It is answered with every value missing, to keep its place.")

_Sent = TypeVar("_Sent", list[dict[str, Any]], pl.DataFrame)


class Options(NamedTuple):
    explain: Explain = True
    allow_absent: bool = False
    desired: str | None = None
    fixed: Sequence[str] | None = None

    @classmethod
    def of(cls, asked: Mapping[str, Any]) -> "Options":
        """From a request, a job's payload or a record."""
        get = asked.get
        return cls(get("explain", True), get("allow_absent", False), get("desired"), get("fixed"))

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}


class BoundRows(NamedTuple, Generic[_Sent]):
    """Rows as a version reads them, and as they were `sent`. `warnings` are the parser's own, by row."""

    bound: Bound
    sent: _Sent
    warnings: RowWarnings = ()
    empty_rows: Collection[int] = ()
    first_row: int = 0  # of a dataset or a request, which a refusal counts from

    @property
    def span(self) -> range:
        return range(self.first_row, self.first_row + len(self.sent))


def answer(
    version: LoadedVersion, rows: BoundRows[Any], options: Options, *, is_stale: bool = False
) -> Answers:
    """`is_stale` says that the database was out of reach to confirm the version."""
    check_rows(version, rows, options)
    return answer_checked(version, rows, options, is_stale=is_stale)


def answer_checked(
    version: LoadedVersion, rows: BoundRows[Any], options: Options, *, is_stale: bool
) -> Answers:
    """For rows that have passed `check_rows`."""
    bound, goal = rows.bound, check_options(version, options)
    warnings = _warnings(version, rows, options, is_stale)
    return version.answerer.answers(
        bound.values, bound.unseen, explain=options.explain, goal=goal, warnings=warnings
    )


def check_rows(version: LoadedVersion, rows: BoundRows[Any], options: Options) -> None:
    """Refuses an answer that would rest on a feature that was not sent."""
    for row, used in absent_features(version, rows, options):
        if needed := version.model.consulted(rows.bound.values, row).intersection(used):
            keys = rows.sent.columns if isinstance(rows.sent, pl.DataFrame) else rows.sent[row]
            raise _refusal(version, sorted(needed), rows.first_row + row, keys)


def absent_features(
    version: LoadedVersion, rows: BoundRows[Any], options: Options
) -> Iterator[tuple[int, list[int]]]:
    """Each row that lacks features which the model uses, with those. None does under `allow_absent`."""
    bound = rows.bound
    if options.allow_absent or not (bound.absent or bound.absent_columns):
        return
    of_all = sorted(version.used_features.intersection(bound.absent_columns))
    for row in range(len(rows.sent)) if of_all else bound.absent:
        used = of_all or sorted(version.used_features.intersection(bound.absent[row]))
        if used and row not in rows.empty_rows:
            yield row, used


def check_options(version: LoadedVersion, options: Options) -> CounterfactualGoal:
    """Refuses what the version cannot give or what would have no effect, and returns the goal."""
    if not isinstance(options.explain, bool):
        version.answerer.parts(options.explain)
    if options.desired is None and options.fixed is None:
        return NO_GOAL
    if isinstance(options.explain, bool) or "counterfactuals" not in options.explain:
        name = "fixed" if options.desired is None else "desired"
        raise Invalid(
            "invalid_request", f"'{name}' steers counterfactuals. Add those to 'explain'.", field=name
        )
    goal = CounterfactualGoal(options.desired, options.fixed or ())
    goal.positions(version.model)
    return goal


def _warnings(version: LoadedVersion, rows: BoundRows[Any], options: Options, is_stale: bool) -> RowWarnings:
    """A generator, so that a caller who reads no warnings, as a diff does, pays for none."""
    bound = rows.bound
    if is_stale:
        yield from ((row, _STALE) for row in range(len(rows.sent)))
    yield from rows.warnings
    for row in rows.empty_rows:
        yield row, _EMPTY
    for (row, feature), value in bound.unseen.items():
        name = version.model.features[feature].name
        message = (
            f"Training never saw '{str(value)[:MOST_CHARACTERS_QUOTED]}' in '{name}'; it counts as missing."
        )
        yield row, notice("unseen_category", message, name)
    yield from bound.cell_warnings
    yield from version.ranges.warnings(bound.values)
    for row, used in absent_features(version, rows, options):
        for name in (version.model.features[feature].name for feature in used):
            message = f"'{name}' was not sent. This answer did not need it, but others will."
            yield row, notice("absent_feature", message, name)


def _refusal(version: LoadedVersion, needed: list[int], row: int, keys: Iterable[str]) -> Invalid:
    names = [feature.name for feature in version.model.features]
    strays = set(keys).difference(names)
    errors: list[FieldError] = []
    for name in (names[feature] for feature in needed):
        match = nearest(name, sorted(strays), likeness=0)
        hint = "" if match is None else f" The nearest key sent is '{match}'."
        errors.append(
            {"field": name, "row": row, "message": f"Row {row} lacks '{name}', which its answer needs.{hint}"}
        )
    cure = "Send null for a value that is missing, or set 'allow_absent' to true."
    return Invalid("absent_feature", f"{errors[0]['message']} {cure}", errors=errors)

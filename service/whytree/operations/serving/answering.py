"""The one way to an answer. Parsers make `BoundRows`; recording and the renderers read the `Answers`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import polars as pl

from whytree.engine.explain.answers import Answers, Explain, RowWarnings
from whytree.engine.explain.part import NO_GOAL, CounterfactualGoal
from whytree.operations.registry.catalog import LoadedVersion
from whytree.problems import Invalid, nearest, notice
from whytree.tables.binding.faults import Faults, together
from whytree.tables.binding.rows import Bound
from whytree.tables.spelling import unreadable

MOST_CHARACTERS_QUOTED = 100
_N_HINTED = 3
_STALE = notice("database_unavailable", "The database is out of reach, so this is the last known version.")
_EMPTY = notice("empty_row", "This row is empty. It is answered with every value missing, to keep its place.")

_Sent = TypeVar("_Sent", list[dict[str, Any]], pl.DataFrame)


class Options(NamedTuple):
    explain: Explain = True
    allow_absent: bool = False
    desired: str | None = None
    fixed: Sequence[str] | None = None
    rename: Mapping[str, str] | None = None
    on_error: str = "fail"

    @classmethod
    def of(cls, asked: Mapping[str, Any]) -> "Options":
        """From a request, a job's payload or a record."""
        return cls(**{name: asked[name] for name in cls._fields if name in asked})

    def faults(self) -> Faults:
        """For a binder to put bad cells in. `check_rows` deals with them."""
        return Faults(is_by_row=self.on_error == "row")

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
    return answer_checked(version, check_rows(version, rows, options), options, is_stale=is_stale)


def answer_checked(
    version: LoadedVersion, rows: BoundRows[Any], options: Options, *, is_stale: bool
) -> Answers:
    """For rows that `check_rows` has returned."""
    bound, goal = rows.bound, check_options(version, options)
    return version.answerer.answers(
        bound.values[: len(version.model.features)],
        bound.unseen,
        explain=options.explain,
        goal=goal,
        warnings=_warnings(version, rows, options, is_stale),
        cells=version.policy_cells.of(bound) if version.policy else None,
        errors={row: together(faults).document() for row, faults in bound.faults.items()},
    )


def check_rows(version: LoadedVersion, rows: BoundRows[_Sent], options: Options) -> BoundRows[_Sent]:
    """Refuses the rows if any is at fault, or under `on_error: row` returns them with all their faults."""
    bound = rows.bound
    if not (bound.faults or bound.absent or bound.absent_columns or (version.policy and bound.unseen)):
        return rows
    faults = faults_of(version, rows, options)
    if options.on_error != "row":
        faults.check()
    return rows._replace(bound=replace(bound, faults=faults.by_row))


def faults_of(version: LoadedVersion, rows: BoundRows[Any], options: Options) -> Faults:
    """Cells that cannot be read, and columns that an answer or an action would rest on and were not sent."""
    bound, faults, columns = rows.bound, options.faults(), version.inputs_as(options.rename).columns
    for row, own in bound.faults.items():
        for fault in own:
            faults.add(row, fault)
    of_policy = set(version.policy.tested if version.policy else ())
    for row, place in bound.unseen if any(columns[each].type == "boolean" for each in of_policy) else ():
        if place in of_policy and columns[place].type == "boolean" and faults.wants(row):
            text = str(bound.unseen[row, place])
            faults.add(row, unreadable(text, "boolean", column=columns[place].name, row=rows.first_row + row))
    names = [column.name for column in columns]
    for row, needed in _lacking(version, rows, options, of_policy):
        keys = rows.sent.columns if isinstance(rows.sent, pl.DataFrame) else rows.sent[row]
        for place in needed:
            if faults.wants(row):
                # Finding the nearest key is slow, so only the first rows get that hint.
                strays = sorted(set(keys).difference(names)) if len(faults.by_row) < _N_HINTED else []
                match = nearest(names[place], strays, likeness=0)
                faults.add(
                    row, _absence(names[place], rows.first_row + row, match, is_of_policy=place in of_policy)
                )
        if faults.is_full:
            break
    return faults


def _lacking(
    version: LoadedVersion, rows: BoundRows[Any], options: Options, of_policy: set[int]
) -> Iterator[tuple[int, list[int]]]:
    """Each row that was sent without columns which it needs, with those. A policy needs all of its own."""
    bound, of_model = rows.bound, dict(absent_features(version, rows, options))
    of_all = of_policy.intersection(bound.absent_columns)
    for row in range(len(rows.sent)) if of_all else sorted({*of_model, *bound.absent}):
        needed = of_all or of_policy.intersection(bound.absent.get(row, ()))
        if row in of_model:
            needed = needed | version.model.consulted(bound.values, row).intersection(of_model[row])
        if needed:
            yield row, sorted(needed)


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
    if options.rename:
        version.inputs_as(options.rename)
    if options.desired is None and options.fixed is None:
        return NO_GOAL
    if isinstance(options.explain, bool) or "counterfactuals" not in options.explain:
        name = "fixed" if options.desired is None else "desired"
        raise Invalid(
            "invalid_request", f"'{name}' steers counterfactuals. Add those to 'explain'.", field=name
        )
    goal = CounterfactualGoal(options.desired, options.fixed or ())
    goal.settled(version.answerer.subject)
    return goal


def _warnings(version: LoadedVersion, rows: BoundRows[Any], options: Options, is_stale: bool) -> RowWarnings:
    """A generator, so that a caller who reads no warnings, as a diff does, pays for none."""
    bound = rows.bound
    if is_stale:
        yield from ((row, _STALE) for row in range(len(rows.sent)))
    yield from rows.warnings
    for row in rows.empty_rows:
        yield row, _EMPTY
    yield from _unseen_warnings(version, bound) if bound.unseen else ()
    yield from bound.cell_warnings
    yield from version.ranges.warnings(bound.values[: len(version.model.features)])
    for row, used in absent_features(version, rows, options):
        for name in (version.model.features[feature].name for feature in used):
            message = f"'{name}' was not sent. This answer did not need it, but others will."
            yield row, notice("absent_feature", message, name)


def _unseen_warnings(version: LoadedVersion, bound: Bound) -> RowWarnings:
    """A policy's own column draws one only if training saw all its values, as a list of ids never does."""
    n_features, others = len(version.model.features), version.document["policy_columns"]
    for row, place in bound.unseen:
        if place < n_features or others[place - n_features]["is_closed"]:
            name, text = version.inputs.columns[place].name, str(bound.unseen[row, place])
            reading = "it counts as missing" if place < n_features else "no policy rule names it"
            if place < n_features and version.policy and place in version.policy.tested:
                reading = "the model counts it as missing, and the policy as a value"
            message = f"Training never saw '{text[:MOST_CHARACTERS_QUOTED]}' in '{name}'; {reading}."
            yield row, notice("unseen_category", message, name)


def _absence(name: str, row: int, match: str | None, *, is_of_policy: bool) -> Invalid:
    message = f"Row {row} lacks '{name}', which {'the policy' if is_of_policy else 'its answer'} needs."
    if match is not None:
        message += f" The nearest key sent is '{match}'."
    cure = "Send null for a value that is missing" + (
        "." if is_of_policy else ", or set 'allow_absent' to true."
    )
    return Invalid(
        "absent_feature", f"{message} {cure}", errors=[{"field": name, "row": row, "message": message}]
    )

"""One SELECT, built in *stages*: named values for each row of the table `t`, which later stages may use.

A dialect hands them on in one of three ways:

    lateral   each stage is joined to the table, row by row
    chained   each stage is a query on the one before, and the last one drops the values again
    repeated  each column of the result is a subquery of its own, with the stages that it needs
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from whytree.engine.export.dialects.dialect import plain_word
from whytree.engine.export.dialects.table import DIALECTS
from whytree.engine.export.options import Options
from whytree.engine.model.models import Model
from whytree.problems import TooLarge

_MOST_COLUMNS = 1600  # PostgreSQL takes 1,664 in one SELECT
_MOST_ARGUMENTS = 100
_MOST_BYTES = 2**27
_MENTION = re.compile(r"\bwt([0-9]{1,9})_")


class Select:
    def __init__(self, model: Model, options: Options) -> None:
        self.dialect, self.options = DIALECTS[options.dialect], options
        self._stages: list[dict[str, str]] = []
        self._added: dict[str, str] = {}
        columns = (*(options.policy.columns if options.policy else model.features), model.target)
        self._taken = {self.dialect.identity(each.name) for each in columns}

    def let(self, values: Iterable[tuple[str, str]]) -> list[str]:
        """Adds a stage of (label, expression) pairs, and returns the names to use them by."""
        names: list[str] = []
        for place, (label, value) in enumerate(values):
            if place % _MOST_COLUMNS == 0:
                self._stages.append({})
            name = f"wt{len(self._stages) - 1}_{plain_word(label)[:30].lower()}"
            while name in self._stages[-1]:
                name += f"_{place}"
            self._stages[-1][name] = value
            names.append(name)
        return names

    def one(self, label: str, value: str) -> str:
        return self.let([(label, value)])[0]

    def greatest(self, values: Sequence[str]) -> str:
        if len(values) <= _MOST_ARGUMENTS:
            return f"{self.dialect.greatest}({', '.join(values)})" if len(values) > 1 else values[0]
        starts = range(0, len(values), _MOST_ARGUMENTS)
        return self.greatest([self.greatest(values[start : start + _MOST_ARGUMENTS]) for start in starts])

    def add(self, name: str, value: str) -> None:
        """A column of the result, under its very name."""
        self._added[name] = value
        self._taken.add(self.dialect.identity(name))

    def add_apart(self, name: str, value: str) -> None:
        """One whose name may be taken, by one of the model's columns or by an earlier one of these."""
        identity, name = self.dialect.identity, self.dialect.new_name(name)
        while identity(name) in self._taken:
            is_cut_short = identity(f"{name}_") == identity(name)
            name = f"{name.partition('_')[0]}_{len(self._added)}" if is_cut_short else f"{name}_"
        self.add(name, value)

    def add_probabilities(self, model: Model, values: Sequence[str]) -> None:
        for key, value in zip(model.class_keys, values, strict=True):
            self.add_apart(f"probability_{key}", value)

    def written(self, *, is_long: bool = False) -> bytes:
        dialect = self.dialect
        query = {"lateral": self._lateral, "chained": self._chained, "repeated": self._repeated}[
            dialect.staging
        ]()
        setting = dialect.before_long if is_long else ""
        query = f"-- For {dialect.title}. {self.options.description}\n{setting}{query}\n"
        dialect.check(query, [value for each in (*self._stages, self._added) for value in each.values()])
        return query.encode()

    @property
    def _table(self) -> str:
        return self.dialect.table(self.options.table)

    def _result(self, own: str, added: Mapping[str, str], source: str) -> str:
        named = {self.dialect.name(name): value for name, value in added.items()}
        return f"SELECT\n  {own},\n{_listed(named)}\nFROM {source} AS t"

    def _lateral(self) -> str:
        joins = (
            f"\n{self.dialect.lateral.format(_select(stage))} AS wt{at}"
            for at, stage in enumerate(self._stages)
        )
        return self._result("t.*", self._added, self._table) + self.dialect.before_lateral + "".join(joins)

    def _chained(self) -> str:
        if not self._stages:
            return self._result("t.*", self._added, self._table)
        own = self.dialect.all_but.format(", ".join(name for stage in self._stages for name in stage))
        first = "t.*" if own else "t.*, struct(t.*) AS wt_row"
        sources = [self._table, *(f"wt{at}" for at in range(len(self._stages)))]
        parts = ",\n".join(
            f"wt{at} AS ({_select(stage, 't.*' if at else first)}\nFROM {sources[at]} AS t)"
            for at, stage in enumerate(self._stages)
        )
        return f"WITH {parts}\n{self._result(own or 'wt_row.*', self._added, sources[-1])}"

    def _repeated(self) -> str:
        needs: list[set[int]] = []

        def needed(values: Iterable[str]) -> set[int]:
            named = {int(at) for value in values for at in _MENTION.findall(value) if int(at) < len(needs)}
            return named.union(*map(needs.__getitem__, named))

        for stage in self._stages:
            needs.append(needed(stage.values()))
        stages = {name: sorted(needed([value])) for name, value in self._added.items()}
        sizes = [sum(map(len, stage.values())) for stage in self._stages]
        if sum(sizes[at] for own in stages.values() for at in own) > _MOST_BYTES:
            detail = (
                f"{self.dialect.title} needs the whole model again for each column, which would take over "
                f"{_MOST_BYTES // 2**20} MiB. Send probabilities=false, or ask for another dialect."
            )
            raise TooLarge("model_too_large", detail)
        added = {name: self._subquery(value, stages[name]) for name, value in self._added.items()}
        return self._result("t.*", added, self._table)

    def _subquery(self, value: str, stages: list[int]) -> str:
        # The offset keeps SQLite from merging stages, and so working a value out wherever it is named.
        parts = [
            f"wt{at} AS ({_select(self._stages[at], '*' * bool(place))}"
            f"{f' FROM wt{stages[place - 1]}' * bool(place)} LIMIT 1 OFFSET 0)"
            for place, at in enumerate(stages)
        ]
        return f"(WITH {', '.join(parts)}\n  SELECT {value} FROM wt{stages[-1]})" if stages else value


def _listed(values: Mapping[str, str]) -> str:
    return ",\n".join(f"  {value} AS {name}" for name, value in values.items())


def _select(values: Mapping[str, str], carried: str = "") -> str:
    return f"SELECT{f' {carried},' * bool(carried)}\n{_listed(values)}"

"""A model's conditions and values as SQL.

Nothing is negated, so a comparison with NULL simply fails to match, as a condition on a missing value does.
The rules test the first stage, which holds a row's cells as the service would read them.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf, nextafter

from whytree.engine.export.dialects.dialect import Dialect
from whytree.engine.export.options import Options
from whytree.engine.export.sql_cells import read_cell
from whytree.engine.export.sql_select import Select
from whytree.engine.model.codes import all_but
from whytree.engine.model.columns import DAY, Column, Label, spell
from whytree.engine.model.conditions import Condition
from whytree.engine.model.formulas import Formula, Term
from whytree.engine.model.models import Model
from whytree.problems import Invalid

# In SQLite, a column named `true` would take the place of the keyword.
_ALWAYS, _NEVER = "1 = 1", "1 = 0"
# SQLite counts each AND of a chain as one of at most 1,000 levels.
_LONGEST_CHAIN = 100


def _refuse_twin_names(columns: Sequence[Column], places: Iterable[int], dialect: Dialect) -> None:
    names: dict[bytes, str] = {}
    used = {columns[place].name for place in places}
    for name in (column.name for column in columns):
        twin = names.setdefault(dialect.identity(name), name)
        if twin != name and used & {twin, name}:
            detail = (
                f"{dialect.title} takes '{twin}' and '{name}' for one column. Rename one and train again."
            )
            raise Invalid("not_exportable", detail, field="dialect")


def first_match(premises: Sequence[str], results: Sequence[str]) -> str:
    """The last result has no premise."""
    whens = [f"    WHEN {when} THEN {then}\n" for when, then in zip(premises, results[:-1], strict=True)]
    return f"CASE\n{''.join(whens)}    ELSE {results[-1]}\n  END" if whens else results[-1]


def by_steps(measure: str, edges: Sequence[str], results: Sequence[str]) -> str:
    """The result before the first of the ascending `edges` that `measure` is below, or else the last."""
    return first_match([f"{measure} < {edge}" for edge in edges], results)


def _all_of(tests: Sequence[str]) -> str:
    if len(tests) <= _LONGEST_CHAIN:
        return " AND ".join(tests) or _ALWAYS
    starts = range(0, len(tests), _LONGEST_CHAIN)
    return _all_of([f"({_all_of(tests[start : start + _LONGEST_CHAIN])})" for start in starts])


class Query:
    """Writes conditions on a model's features, or on a policy's columns."""

    def __init__(self, select: Select, columns: Sequence[Column], cells: Mapping[int, str]) -> None:
        """`cells` has the expression that reads each column in use."""
        self.select, self.dialect, self._features = select, select.dialect, columns
        _refuse_twin_names(columns, cells, self.dialect)
        names = select.let((columns[place].name, cell) for place, cell in cells.items())
        self._cells = dict(zip(cells, names, strict=True))
        self._tests: dict[Condition, str] = {}

    @classmethod
    def of(cls, model: Model, options: Options) -> "Query":
        select, readings = Select(model, options), options.readings(model)
        cells = {at: read_cell(select.dialect, model.features[at], each) for at, each in readings.items()}
        return cls(select, model.features, cells)

    def premise(self, conditions: Sequence[Condition]) -> str:
        for each in conditions:
            if each not in self._tests:
                self._tests[each] = self._in_range(each) if each.categories is None else self._in_set(each)
        return _all_of([self._tests[each] for each in conditions])

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self.dialect.booleans[label]
        if isinstance(label, str):
            return self.dialect.text(label)
        return str(label) if isinstance(label, int) else self.dialect.number(label)

    def formula(self, formula: Formula) -> str:
        number = self.dialect.number
        products = (f"{number(term.coefficient)} * {self._input(term)}" for term in formula.terms)
        return " + ".join([number(formula.intercept), *products])

    def _input(self, term: Term) -> str:
        feature, origin, categories = term.input
        cell, number = self._cells[feature], self.dialect.number
        if categories is not None:
            return f"CASE WHEN {cell} IN ({self._listed(feature, categories)}) THEN 1 ELSE 0 END"
        value = cell if origin is None else f"({cell} - {number(origin)}) / {DAY}"
        return f"COALESCE({value}, {number(term.if_missing)})"

    def _in_set(self, condition: Condition) -> str:
        feature, chosen = condition.feature, condition.categories or frozenset()
        cell = self._cells[feature]
        if not condition.or_missing:
            return f"{cell} IN ({self._listed(feature, chosen)})" if chosen else _NEVER
        # An unseen category counts as missing, so name those that fail.
        others = all_but(chosen, len(self._features[feature].categories))
        return f"({cell} IS NULL OR {cell} NOT IN ({self._listed(feature, others)}))" if others else _ALWAYS

    def _in_range(self, condition: Condition) -> str:
        value, number = self._cells[condition.feature], self.dialect.number
        if condition.terms:
            products = (f"{number(weight)} * {self._cells[feature]}" for feature, weight in condition.terms)
            value = self.dialect.finite(f"({' + '.join(products)})")
        if condition.admits_no_value:
            return f"{value} IS NULL" if condition.or_missing else _NEVER
        bounds = ((">", condition.low), ("<=", condition.high))
        test = " AND ".join(self._bound(value, op, bound) for op, bound in bounds if abs(bound) != inf)
        if condition.holes:
            test = self._with_holes(value, condition)
        if condition.or_missing:
            return f"({value} IS NULL OR {test})" if test else _ALWAYS
        return test or f"{value} IS NOT NULL"

    def _bound(self, value: str, op: str, bound: float) -> str:
        """`x < 18` is held as `x <= 17.999999999999996`, and is written the first way again."""
        if len(repr(above := nextafter(bound, inf))) < len(repr(bound)) / 2:
            op, bound = {">": ">=", "<=": "<"}[op], above
        return f"{value} {op} {self.dialect.number(bound)}"

    def _with_holes(self, value: str, condition: Condition) -> str:
        for op, spans in (("IN", condition.spans), ("NOT IN", condition.negated(0).spans)):
            if all(nextafter(low, inf) == high for low, high in spans):
                return f"{value} {op} ({', '.join(self.dialect.number(high) for _, high in spans)})"
        ((low, high),) = condition.holes
        return f"({self._bound(value, '<=', low)} OR {self._bound(value, '>', high)})"

    def _listed(self, feature: int, codes: Iterable[int]) -> str:
        categories = self._features[feature].categories
        return ", ".join(self.dialect.text(spell(categories[code])) for code in sorted(codes))

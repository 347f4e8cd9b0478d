"""A tree or a rule list as one SELECT, with a WHEN for each rule.

Nothing is negated, so a comparison with NULL simply fails to match, as a condition on a missing value does.
The rules test `r`, which holds the cells of a row of the table `t` as the service would read them.
"""

from collections.abc import Iterable, Sequence
from math import inf

from whytree.engine.export.options import Options
from whytree.engine.export.sql_cells import read_cell
from whytree.engine.export.sql_dialects import DIALECTS, Dialect, quoted
from whytree.engine.kinds.table import rule_book
from whytree.engine.model.codes import all_but
from whytree.engine.model.columns import DAY, Label, spell
from whytree.engine.model.conditions import Condition, merged
from whytree.engine.model.formulas import Formula, Term
from whytree.engine.model.models import Model
from whytree.problems import Invalid

# In SQLite, a column named `true` would take the place of the keyword.
_ALWAYS, _NEVER = "1 = 1", "1 = 0"
# SQLite counts each AND of a chain as one of at most 1,000 levels.
_LONGEST_CHAIN = 100


def write_sql(model: Model, options: Options) -> bytes:
    query, book = Query(model, options), rule_book(model)
    deciders = book.deciders()
    premises = [query.premise(merged(book.steps(decider))) for decider in deciders[:-1]]
    if model.formulas:
        predictions = [query.formula(model.formulas[leaf]) for leaf in deciders]
    else:
        predictions = [query.label(label) for label in model.labels(book.outputs[deciders])]
    rules = [query.dialect.text(book.rule_id(decider)) for decider in deciders]
    return query.select(
        {"prediction": first_match(premises, predictions), "rule": first_match(premises, rules)}
    )


def _refuse_twin_names(model: Model, dialect: Dialect) -> None:
    names: dict[bytes, str] = {}
    used = {model.features[feature].name for feature in model.used_features()}
    for name in (column.name for column in model.features):
        twin = names.setdefault(dialect.identity(name), name)
        if twin != name and used & {twin, name}:
            detail = (
                f"{dialect.title} takes '{twin}' and '{name}' for one column. Rename one and train again."
            )
            raise Invalid("not_exportable", detail, field="dialect")


def _alias(name: str) -> str:
    """SQLite renames a subquery's column that is called `true` or `false`."""
    return quoted(name + " " * (name.lower() in ("true", "false")), '"')


def first_match(premises: Sequence[str], results: Sequence[str]) -> str:
    """The last result has no premise."""
    whens = [f"    WHEN {when} THEN {then}\n" for when, then in zip(premises, results[:-1], strict=True)]
    return f"CASE\n{''.join(whens)}    ELSE {results[-1]}\n  END" if whens else results[-1]


def _all_of(tests: Sequence[str]) -> str:
    if len(tests) <= _LONGEST_CHAIN:
        return " AND ".join(tests) or _ALWAYS
    starts = range(0, len(tests), _LONGEST_CHAIN)
    return _all_of([f"({_all_of(tests[start : start + _LONGEST_CHAIN])})" for start in starts])


class Query:
    """Writes the parts of a model's SELECT."""

    def __init__(self, model: Model, options: Options) -> None:
        self.dialect = dialect = DIALECTS[options.dialect]
        _refuse_twin_names(model, dialect)
        self._features, self._options = model.features, options
        names = {feature: _alias(model.features[feature].name) for feature in model.used_features()}
        self._cells = {feature: f"r.{name}" for feature, name in names.items()}
        self._read = ",\n".join(
            f"    {read_cell(dialect, model.features[feature], reading)} AS {names[feature]}"
            for feature, reading in options.readings(model).items()
        )
        self._tests: dict[Condition, str] = {}

    def select(self, columns: dict[str, str]) -> bytes:
        def of_row(value: str) -> str:
            row = f"(SELECT\n{self._read}{self.dialect.once}\n  ) AS r"
            return f"(SELECT {value} FROM {row})" if self._read else value

        added = ",\n".join(f"  {of_row(value)} AS {name}" for name, value in columns.items())
        table = quoted(self._options.table, '"')
        heading = f"-- For {self.dialect.title}. {self._options.description}"
        return f"{heading}\nSELECT\n  t.*,\n{added}\nFROM {table} AS t\n".encode()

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
        test = " AND ".join(f"{value} {op} {number(bound)}" for op, bound in bounds if abs(bound) != inf)
        if condition.or_missing:
            return f"({value} IS NULL OR {test})" if test else _ALWAYS
        return test or f"{value} IS NOT NULL"

    def _listed(self, feature: int, codes: Iterable[int]) -> str:
        categories = self._features[feature].categories
        return ", ".join(self.dialect.text(spell(categories[code])) for code in sorted(codes))

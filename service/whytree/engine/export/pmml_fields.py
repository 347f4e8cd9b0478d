"""A PMML file's fields, which read markers and spellings as the service does."""

import sys
from collections.abc import Callable, Iterator, Set

from whytree.engine.export.pmml_elements import compound, element
from whytree.engine.export.readings import WHITE_SPACE, Reading, literal_pattern
from whytree.engine.model.columns import Column


def typed(column: Column) -> dict[str, str]:
    # A boolean is declared as text: pypmml, for one, reads a null in a boolean field as false.
    data_type = "string" if column.type in ("categorical", "boolean") else "double"
    return {"optype": "continuous" if column.is_ordered else "categorical", "dataType": data_type}


def target_field(column: Column) -> str:
    values = (element("Value", value=label) for label in column.categories)
    return element("DataField", *values, name=column.name, **typed(column))


def input_field(column: Column, reading: Reading) -> str:
    """A number outside the interval, as infinity is, counts as invalid and so as missing."""
    most = sys.float_info.max
    finite = [
        element("Interval", closure="closedClosed", leftMargin=-most, rightMargin=most)
    ] * column.is_ordered
    markers = (element("Value", value=number, property="missing") for number in reading.marker_numbers)
    return element("DataField", *finite, *markers, name=column.name, **typed(column))


class Spellings:
    """A categorical column's text, trimmed and folded in two derived fields, and the tests on those.

    Users' text stands only in attributes, and no pattern has a `]`: pypmml cuts an element's text at those
    and at entities. A spelling is put in parentheses, since an evaluator may take empty text for none.
    """

    def __init__(self, column: Column, reading: Reading, new_name: Callable[[str], str]) -> None:
        self._name, self._reading = column.name, reading
        self._trimmed, self._folded = (new_name(f"{column.name} {how}") for how in ("trimmed", "folded"))

    def derived_fields(self) -> Iterator[str]:
        padding, sent = _any_of(self._reading.padding), element("FieldRef", field=self._name)
        yield _derived(self._trimmed, _replaced(sent, rf"(?s)\A{padding}*(.*?){padding}*\z", "($1)"))
        value = element("Apply", element("FieldRef", field=self._trimmed), function="lowercase")
        value = _replaced(value, f"(?s)(.){_any_of(WHITE_SPACE)}+", "$1")
        for old, new in self._reading.foldings().items():
            value = _replaced(value, literal_pattern(old), new) if old == old.lower() else value
        yield _derived(self._folded, value)

    def predicate(self, codes: Set[int], *, or_missing: bool) -> str:
        """An unseen category counts as missing, so a test that admits it names those that fail."""
        if not or_missing:
            return self._among(set(codes), is_negated=False)
        not_among = self._among(set(self._reading.codes).difference(codes), is_negated=True)
        return compound("or", [element("SimplePredicate", field=self._name, operator="isMissing"), not_among])

    def _among(self, codes: Set[int], *, is_negated: bool) -> str:
        """PMML has no `not`, so each operator is turned round instead."""
        any_of, all_of = ("and", "or") if is_negated else ("or", "and")
        equal, unequal = ("notEqual", "equal") if is_negated else ("equal", "notEqual")

        # An Array would be shorter, but it has no way to write a value that ends in a backslash.
        def test(field: str, operator: str, spelling: str) -> str:
            return element("SimplePredicate", field=field, operator=operator, value=f"({spelling})")

        strict, loose = self._reading.strict.items(), self._reading.loose.items()
        ways = [test(self._trimmed, equal, text) for text, code in strict if code in codes]
        if loosely := [test(self._folded, equal, text) for text, code in loose if code in codes]:
            unless = [test(self._trimmed, unequal, text) for text, code in strict if code not in codes]
            ways.append(compound(all_of, [compound(any_of, loosely), *unless]))
        return compound(any_of, ways)


def _any_of(characters: str) -> str:
    return f"(?:{'|'.join(map(literal_pattern, characters))})"


def _replaced(value: str, pattern: str, new: str) -> str:
    texts = (element("Constant", each, dataType="string") for each in (pattern, new))
    return element("Apply", value, *texts, function="replace")


def _derived(name: str, value: str) -> str:
    return element("DerivedField", value, name=name, optype="categorical", dataType="string")

"""PMML's elements, written as text."""

import re
from collections.abc import Sequence
from xml.sax.saxutils import quoteattr

from whytree.engine.model.columns import Label, spell
from whytree.problems import Invalid

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _checked(value: Label) -> str:
    if _NOT_XML.search(text := spell(value)):
        detail = f"{text!r} holds a control character, which XML cannot. Remove it, or ask for sql or json."
        raise Invalid("not_exportable", detail, field="format")
    return text


def opening(tag: str, /, **attributes: Label) -> str:
    return (
        "<"
        + " ".join([tag, *(f"{name}={quoteattr(_checked(value))}" for name, value in attributes.items())])
        + ">"
    )


def element(tag: str, /, *children: str, **attributes: Label) -> str:
    start = opening(tag, **attributes)
    return f"{start}{''.join(children)}</{tag}>" if children else f"{start[:-1]}/>"


def section(tag: str, /, *lines: str, **attributes: Label) -> str:
    return "\n".join([opening(tag, **attributes), *lines, f"</{tag}>"])


def compound(operator: str, predicates: Sequence[str]) -> str:
    if len(predicates) > 1:
        return element("CompoundPredicate", *predicates, booleanOperator=operator)
    return predicates[0] if predicates else element("True" if operator == "and" else "False")

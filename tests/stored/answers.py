"""Finds what an answer has lost or changed since a release gave it. Additions and rewordings pass."""

import csv
import io
import json

import pytest

# Only under these is a `message` or a `detail` the service's own prose. Elsewhere it may be a user's column.
_NOTICES = ("warnings", "error", "errors")
_PROSE = ("message", "detail")


def answer_breaks(old, new, where, key=""):
    """`key` is the name under which both were found."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in (_without_contradiction(old) if key == "predictions" else old).items():
            if name not in new:
                yield f"{where} > {name}: removed"
            elif not (key in _NOTICES and name in _PROSE and _is_reworded(value, new[name])):
                yield from answer_breaks(value, new[name], f"{where} > {name}", name)
    elif isinstance(old, list) and isinstance(new, list) and where.endswith(f"capabilities > {key}"):
        yield from (f"{where} > {each}: removed" for each in old if each not in new)
    elif isinstance(old, list) and isinstance(new, list):
        yield from (_warning_breaks if key == "warnings" else _list_breaks)(old, new, where, key)
    elif key.startswith("/scores/"):
        yield from _csv_breaks(old, new, where)
    elif not _is_same(old, new):
        yield f"{where}: {old!r} became {new!r}"


def _without_contradiction(answer):
    """The one thing that may change in a stored version's answer: a rule that named another answer."""
    explanation, label = answer.get("explanation", {}), answer.get("prediction")
    rule = explanation.get("rule", {})
    conclusion = rule.get("text", "").rpartition(" THEN ")[2]
    agrees = conclusion.endswith(f" = {json.dumps(label) if isinstance(label, bool) else label}")
    if not rule or agrees or conclusion.startswith("change in ") or "formula" in rule:
        return answer
    if "tree" in explanation:
        kept = {"leading_rule" if name == "rule" else name: part for name, part in explanation.items()}
    else:
        kept = {name: part for name, part in explanation.items() if name not in ("rule", "path")}
    return answer | {"explanation": kept}


def _is_reworded(old, new):
    return isinstance(old, str) and isinstance(new, str) and (bool(new) or not old)


def _is_same(old, new):
    if isinstance(old, bool) or isinstance(new, bool):  # to Python, True equals 1
        return old is new
    return new == (pytest.approx(old, rel=1e-12) if isinstance(old, float) else old)


def _list_breaks(old, new, where, key):
    if len(old) != len(new):
        yield f"{where}: {len(old)} items became {len(new)}"
        return
    for place, pair in enumerate(zip(old, new, strict=True)):
        yield from answer_breaks(*pair, f"{where} > {place}", key)


def _warning_breaks(old, new, where, key):
    """Each old warning needs one of its own among the new, in any place."""
    unmatched = list(new)
    for warning in old:
        if same := [each for each in unmatched if not any(answer_breaks(warning, each, where, key))]:
            unmatched.remove(same[0])
        else:
            yield f"{where} > {warning['code']}: removed"


def _csv_breaks(old, new, where):
    """Programs may read columns by place, so new ones come last."""
    before, after = (csv.DictReader(io.StringIO(text, newline="")) for text in (old, new))
    if (after.fieldnames or [])[: len(before.fieldnames)] != before.fieldnames:
        yield f"{where}: columns moved or removed"
        return
    before, after = list(before), list(after)
    for then, now in zip(before, after, strict=False):
        if _is_reworded(then["warnings"], now["warnings"]):  # the cell holds messages, and no codes
            del then["warnings"]
    yield from _list_breaks(before, after, where, "")

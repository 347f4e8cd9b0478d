"""The parser for all JSON that users send: requests, form fields and tables.

orjson does the parsing, since Python's parser is slower and accepts NaN and broken Unicode. But orjson has no
option to refuse a repeated key, of which it keeps the last, or to keep an integer of over 64 bits exact.
So Python's parser reads the text again where either may matter.
"""

import codecs
import json
from collections import Counter
from typing import Any

import orjson

from whytree.problems import Malformed

# Levels of orjson's nesting limit that are kept for the documents in which a request's values end up.
_SPARE_LEVELS = 32
_NAN_ADVICE = "JSON has no NaN or Infinity; write null for a missing value."


def parse_json(raw: bytes, what: str = "The body", *, exact_integers: bool = False, advice: str = "") -> Any:
    """Refuses NaN, infinities, broken Unicode, deep nesting and repeated keys. `advice` is for bad syntax."""
    raw = raw.removeprefix(codecs.BOM_UTF8)
    try:
        value = orjson.loads(raw)
        if exact_integers or _may_repeat_a_key(value, raw):
            exact = _DECODER.decode(raw.decode())
        return exact if exact_integers else value
    except orjson.JSONDecodeError as error:
        is_nan = error.doc[error.pos : error.pos + 4].lstrip("-").lower().startswith(("nan", "inf"))
        detail = f"{what} is not valid JSON: {error}. {_NAN_ADVICE if is_nan else advice}"
        raise Malformed("malformed_json", detail.rstrip()) from None
    except (orjson.JSONEncodeError, RecursionError):
        raise Malformed("malformed_json", f"{what} is nested too deeply. Send flatter JSON.") from None
    except KeyError as error:
        detail = f"{what} has the key '{error.args[0]}' twice in one object. Keep one."
        raise Malformed("repeated_key", detail) from None


def _may_repeat_a_key(value: Any, raw: bytes) -> bool:
    """Every key takes a colon, so no key was dropped if `value` accounts for all the colons in `raw`.

    Raises JSONEncodeError if `value` is nested too deeply to be written.
    """
    n_colons = raw.count(b":")
    if type(value) is dict and raw.find(b"[") == raw.rfind(b"[") and _count_top_keys(value) == n_colons:
        return False  # the usual request, an object with flat rows, need not be written out
    for _ in range(_SPARE_LEVELS):
        value = [value]
    # An escaped colon is written back as a plain one, and could make up for one that was dropped.
    return orjson.dumps(value).count(b":") != n_colons or b"\\u003a" in raw or b"\\u003A" in raw


def _count_top_keys(body: dict[str, Any]) -> int:
    n_keys = len(body)
    for inner in body.values():
        if type(inner) is dict:
            n_keys += len(inner)
        elif type(inner) is list:
            n_keys += sum([len(row) for row in inner if type(row) is dict])
    return n_keys


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)

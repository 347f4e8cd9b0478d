"""Spellings of one category, such as `Yes`, `yes` and `YES.`, and which of them to show."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import polars as pl

from whytree.tables.parsing import narrowed
from whytree.tables.spelling import category_key, narrow, to_truth

_SHORT_WORDS = ("no", "ok", "on", "up", "ja", "si", "sí", "da")
# A code in another case is a typo if the usual one is this many times as common.
_TYPO_RATIO = 10
_MOST_TRUTH_SPELLINGS = 50


def merged_spellings(cells: pl.Series) -> dict[str, str]:
    """Maps each rarer spelling of a category to its commonest one."""
    distinct = cells.unique().drop_nulls()
    truths = [to_truth(text) for text in distinct] if len(distinct) <= _MOST_TRUTH_SPELLINGS else []
    is_yes_or_no = len(truths) > 2 and set(truths) == {False, True}
    if not is_yes_or_no:
        distinct = distinct.filter(
            narrowed(distinct).str.to_lowercase().str.strip_suffix(".").is_duplicated()
        )
    if distinct.is_empty():
        return {}
    counts = Counter(dict(cells.filter(cells.is_in(distinct.implode())).value_counts().iter_rows()))
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text.endswith("."), text)):
        groups[to_truth(text) if is_yes_or_no else category_key(text)].append(text)
    codes = [] if is_yes_or_no else [key for key, texts in groups.items() if not _is_word(texts)]
    # One pair of codes that are both in use shows that case has a meaning throughout the column.
    if not all(_are_typos(groups[key], counts) for key in codes):
        for text in [text for key in codes for text in groups.pop(key)]:
            groups[_cased(text)].append(text)
    return {text: usual for usual, *others in groups.values() for text in others}


def _cased(text: str) -> str:
    """Text with all that `category_key` ignores left out, but for its case."""
    return narrow(text).removesuffix(".")


def _is_word(spellings: list[str]) -> bool:
    """Unlike the codes `a`, `Aa`, `AaBb` and `x7Kq2`, a word means the same in any case."""
    key = category_key(spellings[0])
    letters = [character for character in key if character.isalpha()]
    if all(text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in spellings):
        return key in _SHORT_WORDS or (len(letters) >= 3 and len(set(letters)) > 1)
    return len(set(letters)) >= 4 and (" " in key or not any(map(str.isdigit, key)))


def _are_typos(spellings: Iterable[str], counts: Counter[str]) -> bool:
    by_case: Counter[str] = Counter()
    for text in spellings:
        by_case[_cased(text)] += counts[text]
    usual, *others = sorted(by_case.values(), reverse=True)
    return all(count * _TYPO_RATIO <= usual for count in others)

"""A table with markers and awkward categories, and rows in which those are spelt as people send them."""

import unicodedata
from random import Random

TYPES = {
    "income": "numeric",
    "debt": "numeric",
    "town": "categorical",
    "code": "categorical",
    "is_new": "boolean",
}
MARKERS = ["-999", "unknown"]
_LEVELS = {
    "town": ["New York", "Zürich", "Straße", "Αθήνας", "Москва", "a", "A", "St. Gall.", "UNKNOWN"],
    "code": ["12", "7", "1.5", "x9"],
    "is_new": [True, False],
}


def marked_rows(seed, n_classes, n_rows=400):
    """Every column and its gaps matter to `y`, which is a number if `n_classes` is 0."""
    draw = Random(seed)
    effects = {(name, level): draw.gauss(0, 1) for name, levels in _LEVELS.items() for level in levels}
    rows = []
    for _ in range(n_rows):
        row = {"income": round(draw.uniform(0, 3), 2), "debt": draw.randrange(4)}
        row |= {name: draw.choice(levels) for name, levels in _LEVELS.items()}
        score = row["income"] - row["debt"] + sum(effects[name, row[name]] for name in _LEVELS)
        for name in ("income", "debt", "town"):
            if draw.random() < 0.08:
                row[name], score = draw.choice([None, "unknown" if name == "town" else -999]), score + 2
        rows.append(row | {"y": round(score + draw.gauss(0, 0.5), 3)})
    ranks = {score: place for place, score in enumerate(sorted(row["y"] for row in rows))}
    return [row | {"y": "pqr"[ranks[row["y"]] * n_classes // n_rows]} for row in rows] if n_classes else rows


def respelt_rows(seed, rows):
    draw = Random(seed)
    changes = [
        *(str, str.upper, str.lower, str.swapcase, " {}\t".format, "\u00a0{}".format, "{}.".format),
        lambda text: text.replace(" ", ""),
        lambda text: "\u2003".join(text),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: unicodedata.normalize("NFD", text).upper(),
        lambda text: f"{float(text):.2f}" if text[0].isdigit() else text,
        lambda text: draw.choice(["unknown", " unknown ", "-999", "?", "", "never seen", None]),
    ]
    found = []
    for row in rows:
        texts = {name: row[name] and draw.choice(changes)(row[name]) for name in ("town", "code")}
        numbers = {name: draw.choice([row[name]] * 4 + [-999, None]) for name in ("income", "debt")}
        found.append({name: row[name] for name in TYPES} | texts | numbers)
    return found

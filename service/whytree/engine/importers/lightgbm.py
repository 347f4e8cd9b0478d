"""LightGBM's text model. Tests follow `NumericalDecision` and `CategoricalDecision` in its tree.h."""

import codecs
import json
import re
from collections.abc import Sequence

import numpy as np

from whytree.engine.importers.foreign import (
    ForeignFeature,
    ForeignModel,
    ForeignTree,
    admit_categories,
    feature_names,
    floats,
    need,
    quoted,
    unsupported,
    whole_numbers,
)
from whytree.engine.model.arrays import Floats, Positions
from whytree.engine.model.columns import Label
from whytree.problems import listing

_FOR_NUMBERS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_OBJECTIVES = ("binary", "cross_entropy", "multiclass", *_FOR_NUMBERS)
_OFFERED = f"The objectives that import are {listing(_OBJECTIVES, most=20)}."
# The low bits of `decision_type`. The next two say what counts as missing.
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING, _ZERO, _NAN = range(3)
# LightGBM reads any value up to this size as 0.
_TINY = float(np.float32(1e-35))
_MOST_PAIRINGS = 2_000_000

Fields = dict[str, str]


def read_lightgbm(content: bytes) -> ForeignModel:
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    body, end, tail = b"\n".join(map(bytes.rstrip, lines)).decode().partition("\nend of trees")
    need(end and ("\nparameters:" in tail) == ("\nend of parameters" in tail), "it breaks off before its end")
    header, *blocks = map(_fields, body.split("\nTree="))
    settings = dict(re.findall(r"^\[(boosting|categorical_feature): (.*)\]$", tail, re.MULTILINE))
    if settings.get("boosting") == "dart":
        raise unsupported("the boosting 'dart'", "Train it with 'gbdt'.")
    if any(block.get("is_linear", "0") != "0" for block in blocks):
        raise unsupported("linear trees", "Train it without 'linear_tree'.")
    objective, n_classes, factor = _objective(header)
    per_round = int(header["num_tree_per_iteration"])
    need(per_round == (n_classes if objective == "multiclass" else 1), "its rounds do not suit its objective")
    need(len(blocks) == len(header["tree_sizes"].split()) >= per_round, "some of its trees are missing")
    if "average_output" in header:
        factor /= len(blocks) // per_round
    sets = (whole_numbers(block.get("cat_threshold", "").split()).astype(np.uint32) for block in blocks)
    n_tested = sum(int(np.bitwise_count(words).sum()) for words in sets)
    admit_categories(n_distinct=header["feature_infos"].count(":"), n_tested=n_tested)
    features = _features(header, settings.get("categorical_feature", ""))
    trees, kinds = zip(*(_tree(block, factor) for block in blocks), strict=True)
    _note_gaps(features, trees, kinds)
    return ForeignModel(
        objective=objective,
        n_classes=n_classes,
        features=features,
        trees=list(trees),
        base=np.zeros(per_round),  # the first trees' leaves hold the starting score
        trees_per_round=per_round,
        lost_names=_name_categories(features, tail),
    )


def _fields(block: str) -> Fields:
    return {name: value for name, _, value in (line.partition("=") for line in block.split("\n"))}


def _objective(header: Fields) -> tuple[str, int, float]:
    """Its name, the number of classes, and the factor that makes a raw score into log-odds."""
    name, *options = header.get("objective", "custom").split(" ")
    if name not in _OBJECTIVES:
        raise unsupported(f"the objective {quoted(name)}", _OFFERED)
    if "sqrt" in options:
        raise unsupported("'reg_sqrt'", "Train it without that.")
    if name == "multiclass":
        need(int(header["num_class"]) > 1, "it has too few classes")
        return name, int(header["num_class"]), 1.0
    factor = float(dict(each.partition(":")[::2] for each in options)["sigmoid"]) if name == "binary" else 1.0
    return name, 0 if name in _FOR_NUMBERS else 2, factor


def _features(header: Fields, declared: str) -> list[ForeignFeature]:
    """`feature_infos` has a number's range, a category's codes, or `none` for what training dropped."""
    count = int(header["max_feature_idx"]) + 1
    names, infos = feature_names(header["feature_names"].split(" "), count, ""), header["feature_infos"]
    features, categorical = [], set(declared.split(","))
    for place, (name, info) in enumerate(zip(names, infos.split(" "), strict=True)):
        features.append(feature := ForeignFeature(name=name))
        if info.startswith("["):
            low, high = map(float, info.strip("[]").split(":"))
            feature.range = (low, high)
        elif info != "none":
            feature.codes = {code for code in whole_numbers(info.split(":")).tolist() if code >= 0}
        elif str(place) in categorical:
            feature.codes = set()
    return features


def _tree(block: Fields, factor: float) -> tuple[ForeignTree, Positions]:
    """The file lists tests and leaves apart. Also returns what counts as missing at each test."""
    leaves = floats(block["leaf_value"].split()) * factor
    n_tests = len(leaves) - 1
    need(int(block["num_leaves"]) == len(leaves) > 0, "a tree lacks some of its leaves")

    def of_tests(name: str) -> Floats:
        values = floats(block[name].split() if n_tests else [])
        need(len(values) == n_tests, f"a tree's '{name}' has the wrong length")
        return np.pad(values, (0, len(leaves)))

    def children(name: str) -> Positions:
        found = whole_numbers(of_tests(name))
        found = np.where(found < 0, n_tests + ~found, found)
        found[n_tests:] = -1
        return found

    decision, threshold = whole_numbers(of_tests("decision_type")), of_tests("threshold")
    is_subset, kinds = decision & _IS_CATEGORICAL > 0, decision >> 2 & 3
    subsets = _subsets(block, np.flatnonzero(is_subset), threshold[is_subset])
    missing_left = np.where(kinds == _NOTHING, threshold >= 0, decision & _DEFAULT_LEFT > 0) & ~is_subset
    # The values that are read as 0 all go the way of 0.
    zero_left = np.where(kinds == _ZERO, missing_left, threshold >= 0)
    around_zero = np.where(zero_left, _TINY, np.nextafter(-_TINY, -1))
    cover = of_tests("internal_count")
    cover[n_tests:] = floats(block["leaf_count"].split()) if n_tests else 1
    tree = ForeignTree(
        left=children("left_child"),
        right=children("right_child"),
        feature=whole_numbers(of_tests("split_feature")),
        threshold=np.where(abs(threshold) <= _TINY, around_zero, threshold),
        missing_left=missing_left,
        cover=cover,
        value=np.pad(leaves, (n_tests, 0))[:, None],
        error=of_tests("split_gain"),
        subsets=subsets,
    )
    return tree, np.where(is_subset, _NAN, kinds)[:n_tests]


def _subsets(block: Fields, nodes: Positions, numbers: Floats) -> dict[int, Positions]:
    """Such a node's threshold is the number of its set, which is a run of 32-bit words."""
    if not len(nodes):
        return {}
    edges, words = (whole_numbers(block[name].split()) for name in ("cat_boundaries", "cat_threshold"))
    are_sound = edges[0] == 0 and (np.diff(edges) >= 0).all() and edges[-1] == len(words)
    need(are_sound and np.array_equal(np.sort(numbers), np.arange(len(edges) - 1)), "its sets are muddled")
    sets = (words[edges[at] : edges[at + 1]].astype("<u4") for at in whole_numbers(numbers))
    codes = (np.flatnonzero(np.unpackbits(each.view(np.uint8), bitorder="little")) for each in sets)
    return dict(zip(nodes.tolist(), codes, strict=True))


def _note_gaps(
    features: list[ForeignFeature], trees: Sequence[ForeignTree], kinds: Sequence[Positions]
) -> None:
    tested, of_tests = np.concatenate([tree.feature[tree.left >= 0] for tree in trees]), np.concatenate(kinds)
    by_zero, by_nan = (set(tested[of_tests == kind].tolist()) for kind in (_ZERO, _NAN))
    if by_zero & by_nan:
        raise unsupported("'zero_as_missing' in only some of its trees", "Train them all alike.")
    for place, feature in enumerate(features):
        feature.is_zero_missing, feature.has_gaps = place in by_zero, place in by_zero or place in by_nan


def _name_categories(features: list[ForeignFeature], tail: str) -> dict[int | None, str]:
    """The file lists the categories of each pandas column that had some, but not which columns those were.

    An ordered one was learnt as a number, and a column of plain codes has no list.
    """
    lists: list[list[Label]] = json.loads(tail.partition("\npandas_categorical:")[2].strip() or "null") or []
    need(type(lists) is list and all(type(each) is list for each in lists), "its categories are no lists")
    for is_strict in (True, False):
        if (owners := _only_pairing(features, [len(each) for each in lists], is_strict)) is not None:
            for place, names in zip(owners, lists, strict=True):
                features[place].categories = names
            return {}
    return {None: f"LightGBM's file has {len(lists)} lists of categories, and does not say whose they are"}


def _only_pairing(features: list[ForeignFeature], sizes: list[int], is_strict: bool) -> list[int] | None:
    """Each list's feature, if only one choice in their order fits.

    Strictly, every categorical feature takes a list, and a number only one whose codes are its very range.
    """
    coded = [place for place, each in enumerate(features) if each.codes is not None]
    highest = [max(each.codes or (), default=-1) for each in features]

    def fits(place: int, size: int) -> bool:
        if (ends := features[place].range) is None:
            return highest[place] < size and (features[place].codes is not None or not is_strict)
        are_codes = all(end.is_integer() and 0 <= end < size for end in ends)
        return ends == (0, size - 1) if is_strict else are_codes

    if len(coded) == len(sizes) and all(map(fits, coded, sizes)):
        return coded
    if len(features) * len(sizes) > _MOST_PAIRINGS:
        return None
    # By the number of lists placed: up to two ways to do that, each as its last feature and the way before.
    ways: list[list[tuple[object, ...]]] = [[()], *([] for _ in sizes)]
    for place, feature in enumerate(features):
        for n_placed in range(len(sizes), -1, -1):
            passing = [] if is_strict and feature.codes is not None else ways[n_placed]
            takes = n_placed and ways[n_placed - 1] and fits(place, sizes[n_placed - 1])
            ways[n_placed] = [*passing, *((place, way) for way in ways[n_placed - 1] if takes)][:2]
    if len(ways[-1]) != 1:
        return None
    owners, way = list[int](), ways[-1][0]
    while way:
        place, way = way  # type: ignore[assignment]
        owners.append(place)
    return owners[::-1]

"""What cannot be imported is refused with its cause, and no damage gets further than that."""

import gzip
import json
import pickle
import re
from functools import cache
from random import Random

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from tests import makers
from tests.api.calls import refused
from tests.makers import fit_lightgbm, fit_xgboost, saved
from whytree.client.fitted import file_of
from whytree.engine.explain.answers import Answerer
from whytree.engine.importers.foreign import Damaged, last_rounding_to
from whytree.engine.importers.ubjson import parse_ubjson
from whytree.operations.registry.foreign_models import read_foreign
from whytree.operations.registry.versions import facts_of
from whytree.problems import Problem
from whytree.settings import Settings

TABLE = makers.table()
X = makers.numbers(TABLE)


def problem_with(client, content, status=422, **params):
    problem = refused(client.post("/models/m/import", content=content, params=params), status)
    assert client.get("/models").json()["items"] == []
    return problem


@pytest.mark.parametrize(
    ("fit", "target", "params", "named"),
    [
        (fit_lightgbm, "loss", {"objective": "poisson"}, "'poisson'"),
        (fit_lightgbm, "loss", {"reg_sqrt": True}, "'reg_sqrt'"),
        (fit_lightgbm, "loss", {"linear_tree": True}, "linear trees"),
        (fit_lightgbm, "loss", {"objective": lambda y, p: (p - y, np.ones(len(y)))}, "'custom'"),
        (fit_lightgbm, "y", {"boosting_type": "dart"}, "'dart'"),
        (fit_lightgbm, "grade", {"objective": "multiclassova"}, "'multiclassova'"),
        (fit_xgboost, "loss", {"objective": "reg:tweedie"}, "'reg:tweedie'"),
        (
            fit_xgboost,
            "loss",
            {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]},
            "several outputs",
        ),
        (fit_xgboost, "y", {"booster": "dart"}, "'dart'"),
        (fit_xgboost, "y", {"booster": "gblinear", "max_depth": None}, "'gblinear'"),
        (fit_xgboost, "grade", {"multi_strategy": "multi_output_tree"}, "several outputs"),
    ],
)
def test_what_cannot_be_reproduced_is_named(client, fit, target, params, named):
    model = fit(X, TABLE[target], is_number=target == "loss", n_estimators=2, **params)
    problem = problem_with(client, saved(model))
    assert problem["code"] == "unsupported_model"
    assert named in problem["detail"]


def test_the_wrong_kind_of_file_is_named(client):
    light, extreme = fit_lightgbm(X, TABLE["y"]), fit_xgboost(X, TABLE["y"])
    for content, cause in [
        (pickle.dumps(light), "a pickle"),
        (gzip.compress(saved(light)), "compressed"),
        (json.dumps(light.booster_.dump_model()), "LightGBM's dump_model()"),
        (f"[{','.join(extreme.get_booster().get_dump(dump_format='json'))}]", "XGBoost's dump_model()"),
        (saved(extreme), "Set 'format' to 'xgboost'"),
        (saved(light)[:-300], "breaks off"),
        (b"a,b\n1,2\n", "no sound LightGBM model"),
    ]:
        assert cause in problem_with(client, content, format="lightgbm")["detail"]
    assert "neither JSON nor" in problem_with(client, b"<PMML/>", 400)["detail"]


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ({"classes": ["a", "b", "c"]}, "classes"),
        ({"classes": ["a", "a"]}, "classes"),
        ({"features": ["a"]}, "features"),
        ({"features": list("aabcd")}, "features"),
        ({"target": "debt"}, "target"),
        ({"categories": '{"dept": ["a"]}'}, "categories"),
        ({"positive_class": "bad"}, "positive_class"),
    ],
)
def test_names_that_do_not_fit_the_model_are_refused(client, params, field):
    problem = problem_with(client, saved(fit_lightgbm(X, TABLE["y"], n_estimators=1)), **params)
    assert problem["errors"][0]["field"] == field


def test_an_enormous_file_is_refused_before_it_is_read(client):
    assert problem_with(client, b"tree\n" + b"\nTree=0" * 100_000, 413)["code"] == "too_much_work"
    full = b"cat_threshold=" + b"4294967295 " * 200_000
    dense = saved(fit_lightgbm(makers.features(TABLE), TABLE["y"])).replace(b"cat_threshold=", full, 1)
    assert problem_with(client, dense, 413)["code"] == "model_too_large"
    endless = b"{i\x07learner[$Z#L" + (2**62).to_bytes(8)
    assert problem_with(client, endless, 413)["code"] == "model_too_large"
    claimed = saved(fit_xgboost(X.to_numpy(float), TABLE["y"]), "json").replace(
        b'ure":"5"', b'ure":"999999999999"'
    )
    assert "999,999,999,999 features" in problem_with(client, claimed)["detail"]


def test_ubjson_is_read_as_its_specification_says():
    document = parse_ubjson(
        b"{i\x01a[ZTFCxSU\x02\xc3\xa9i\xffU\xffI\x01\x00d\x3f\xc0\x00\x00]"
        b"i\x01b[$l#i\x02\x00\x00\x00\x01\xff\xff\xff\xfei\x01c{$T#i\x01i\x01k}"
    )
    assert document["a"] == [None, True, False, "x", "é", -1, 255, 256, 1.5]
    assert (document["b"].tolist(), document["c"]) == ([1, -2], {"k": True})
    for damaged in (b"[" * 100, b"[$i]", b"[#i\xff", b"Si\x05ab", b"{}{}", b"[$D#L" + (2**60).to_bytes(8)):
        with pytest.raises(Damaged):
            parse_ubjson(damaged)


def test_a_float32_threshold_becomes_the_last_float64_that_passes_it():
    limits = np.random.default_rng(0).integers(2**32, size=100_000, dtype=np.uint32).view(np.float32)
    limits = np.append(limits[np.abs(limits) < 1e38], np.float32([0, 1, -1, 1e-45]))
    last = last_rounding_to(limits)
    assert (last.astype(np.float32) == limits).all()
    assert (np.nextafter(last, np.inf).astype(np.float32) > limits).all()


@cache
def sound_file(name):
    frame, y = makers.features(TABLE), TABLE["grade"]
    if name == "sklearn":
        return file_of(HistGradientBoostingClassifier(max_iter=1, max_leaf_nodes=5).fit(frame, y))[0]
    if name == "lightgbm":
        return re.sub(rb"\[(?!boosting|categ).*: .*\]\n", b"", saved(fit_lightgbm(frame, y, n_estimators=1)))
    return saved(fit_xgboost(frame, y, n_estimators=1, max_depth=3), name)


ODD = [
    b"",
    b"0",
    b"1",
    b"2",
    b"-1",
    b"-7",
    b"99",
    b"4294967295",
    b"1e99",
    b"-1e308",
    b"1e999",
    b"nan",
    b"NaN",
]
ODD += [b"null", b"[]", b"{}", b'"x"', b"0.5", b"true", b'"\\ud800"']


def damage(content, draw):
    at = draw.randrange(len(content))
    word = draw.choice(list(re.finditer(rb'-?[0-9][0-9.eE+-]*|"\w*"|\[[^][]*\]', content)) or [None])
    ways = [
        content[:at] or b" ",
        content[:at] + content[at + draw.randrange(1, 40) :] or b" ",
        content[:at] + content[max(at - draw.randrange(40), 0) :],
        *[content[:at] + draw.randbytes(1) + content[at + 1 :]] * 3,
    ]
    if word and not content.startswith(b"{L"):
        ways += [content[: word.start()] + draw.choice(ODD) + content[word.end() :]] * 12
    return draw.choice(ways)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["lightgbm", "json", "ubj", "sklearn"])
@pytest.mark.parametrize("n_cases", [300, pytest.param(2000, marks=pytest.mark.real_tables)])
def test_a_damaged_file_is_refused_or_gives_a_model_that_works(name, n_cases):
    draw, n_refused = Random(n_cases), 0
    for _ in range(n_cases):
        content = damage(sound_file(name), draw)
        content = damage(content, draw) if draw.random() < 0.2 else content
        try:
            model, making = read_foreign(
                Settings(), "xgboost" if name in ("json", "ubj") else name, content, {}
            )
        except Problem as problem:
            n_refused += bool(problem.detail.encode())
            continue
        cells = np.array(
            [[np.nan, 0 if each.categories or each.is_ordered else np.nan] for each in model.features]
        )
        answers = Answerer(model).answers(cells, {}, explain=["shap", "paths"]).documents()
        json.dumps([answers, facts_of(model, None), making], allow_nan=False, ensure_ascii=False).encode()
    assert 0.3 * n_cases < n_refused < n_cases

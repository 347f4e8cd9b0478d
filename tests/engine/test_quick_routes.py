"""Each quick way through trees gives, to the last bit, what the plain way gives."""

import platform
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from Cython.Build import cythonize

from tests.engine.samples import PROJECT, fit, from_frame, random_sample
from whytree.engine.kinds.stored import fingerprint
from whytree.engine.learn import _rows
from whytree.engine.model._small_trees import MOST_NODES
from whytree.engine.model.thresholds import midpoint

ONE_TREE = """
import importlib.util, sys
import whytree.engine.learn
spec = importlib.util.spec_from_file_location("whytree.engine.learn._rows", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
from tests.engine.test_quick_routes import _rows, grown
assert _rows.__file__ == sys.argv[1]
print(*grown())
"""


def awkward_sample(n_classes):
    """More thresholds on one column, and more categories in another, than a byte can tell apart."""
    random = np.random.default_rng(n_classes)
    x, postcode, kind = (
        random.normal(size=6000),
        random.integers(400, size=6000),
        random.integers(5, size=6000),
    )
    is_gap = random.random(6000) < 0.2
    signal = np.sin(9 * x) + postcode % 3 + (kind == 2) + 2 * is_gap + random.normal(size=6000) / 3
    frame = pl.DataFrame(
        {
            "x": x,
            "postcode": postcode.astype(str),
            "kind": pl.Series(kind.astype(str)).scatter(np.arange(0, 6000, 9), None),
            "told_by_gap": pl.Series(np.ones(6000)).scatter(np.flatnonzero(is_gap), None),
            "y": signal.argsort().argsort() * n_classes // 6000 if n_classes else signal,
        }
    )
    return from_frame(frame, "y", regression=not n_classes)


def probes(sample, model):
    """Training rows, with each threshold, its neighbours, gaps and extremes put into the first column."""
    thresholds = np.concatenate([tree.nodes["threshold"][tree.nodes["feature"] == 0] for tree in model.trees])
    thresholds = np.unique(thresholds[np.isfinite(thresholds)])
    neighbours = (np.nextafter(thresholds, towards) for towards in (-np.inf, np.inf))
    cells = np.concatenate([thresholds, *neighbours, [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e308]])
    values = np.ascontiguousarray(sample.values[:, np.arange(len(cells)) % sample.n_rows])
    values[0] = cells
    return values, len(thresholds)


def one_by_one(values):
    return (np.ascontiguousarray(values[:, [row]]) for row in range(values.shape[1]))


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("gradient_boosting", {"n_trees": 40, "max_leaves": 31, "early_stopping": False}),
        ("random_forest", {"n_trees": 25, "max_depth": 6}),
        ("adaboost", {"n_trees": 25, "max_depth": 6}),
    ],
)
def test_a_block_of_rows_gets_what_each_gets_alone(algorithm, params, n_classes):
    sample = awkward_sample(n_classes)
    model = fit(sample, algorithm, **params)
    values, n_thresholds = probes(sample, model)
    assert max(tree.n_nodes for tree in model.trees) <= MOST_NODES
    assert n_thresholds > 255 or algorithm != "random_forest"
    assert model.scores(values).tobytes() == b"".join(
        model.scores(row).tobytes() for row in one_by_one(values)
    )
    by_tree = [tree.router.predict(values)[1] for tree in model.trees]
    assert (model.leaves(values) == np.column_stack(by_tree)).all()


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
@pytest.mark.parametrize("seed", range(3))
def test_one_tree_routes_many_rows_as_it_routes_one(algorithm, seed):
    sample = random_sample(seed, n_rows=700, n_classes=3, kinds="nnnccbd", gaps=0.2)
    model = fit(sample, algorithm)
    outputs, leaves = model.predict(sample.values)
    alone = [model.predict(row) for row in one_by_one(sample.values)]
    assert outputs.tobytes() == b"".join(output.tobytes() for output, _ in alone)
    assert leaves.tolist() == [leaf.item() for _, leaf in alone]


def test_a_threshold_is_the_midpoint_to_15_digits():
    random = np.random.default_rng(0)
    for decimals in range(10):
        numbers = np.unique(
            (random.normal(size=2000) * 10.0 ** random.integers(-3, 11, 2000)).round(decimals)
        )
        for low, high in zip(numbers.tolist(), numbers[1:].tolist(), strict=False):
            assert midpoint(low, high) == float(f"{low / 2 + high / 2:.15g}")


def grown():
    sample = random_sample(0, n_rows=3000, n_classes=3, kinds="nnnnccd", gaps=0.1, weighted=True)
    return [fingerprint(fit(sample, "cart")), fingerprint(fit(sample, "random_forest", n_trees=3))]


def test_the_kernel_for_other_processors_grows_the_same_trees(tmp_path, monkeypatch):
    monkeypatch.chdir(PROJECT)
    with patch("Cython.Build.cythonize"), patch("setuptools.setup"):
        build = runpy.run_path("setup.py")
    (kernel,) = cythonize(
        [each for each in build["kernels"] if each.name == _rows.__name__],
        build_dir=str(tmp_path),
        include_path=["service"],
        compiler_directives=build["DIRECTIVES"],
        quiet=True,
    )
    portable, headers = tmp_path / "_rows.so", sysconfig.get_path("include")
    link = [*sysconfig.get_config_var("LDSHARED").split(), "-fPIC", *build["COMPILER_FLAGS"]]
    subprocess.run([*link, "-DWHYTREE_PORTABLE", "-I", headers, *kernel.sources, "-o", portable], check=True)
    assert b"partition_avx2" not in portable.read_bytes()
    assert b"partition_avx2" in Path(_rows.__file__).read_bytes() or platform.machine() != "x86_64"
    assert subprocess.check_output([sys.executable, "-c", ONE_TREE, portable], text=True).split() == grown()

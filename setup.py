"""Compiles the kernels. Everything else is in pyproject.toml."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add rounds differently, which would give one table two fingerprints on two machines.
COMPILER_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

kernels = [
    Extension(".".join(path.with_suffix("").parts[1:]), [str(path)], extra_compile_args=COMPILER_FLAGS)
    for path in sorted(Path("service/whytree").rglob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        kernels, build_dir="build", include_path=["service"], compiler_directives=DIRECTIVES
    ),
    options={"build_ext": {"parallel": 2}},
)

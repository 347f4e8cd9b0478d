"""What can be told of the image without building it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_stage_that_compiles_is_given_every_kernel():
    stage = (ROOT / "Dockerfile").read_text().partition("AS kernels")[2].partition("RUN")[0]
    copied = {ROOT / source for source in re.findall(r"^COPY (\S+)", stage, flags=re.M)}
    kernels = list((ROOT / "service").rglob("*.pyx"))
    assert kernels
    assert [path for path in kernels if copied.isdisjoint(path.parents)] == []

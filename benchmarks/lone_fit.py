"""One fit in a new process that imports the engine alone, so that the peak of memory is the fit's own."""

import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import peak_memory
from whytree.engine.train import LearnerConfig, train


def fit_alone(pickled_sample: Path, config: LearnerConfig) -> tuple[float, int]:
    """Seconds, and the most bytes held, the table and the interpreter included."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_fit, pickled_sample, config).result()


def _fit(pickled_sample: Path, config: LearnerConfig) -> tuple[float, int]:
    with pickled_sample.open("rb") as file:
        sample = pickle.load(file)
    start = time.perf_counter()
    train(sample, config, needs_score=True)
    return time.perf_counter() - start, peak_memory()

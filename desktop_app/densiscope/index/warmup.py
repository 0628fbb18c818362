"""Compiling the kernels ahead of their use, in another process.

Compiling holds the GIL and cannot be interrupted, so the window never does it itself. It runs
this module, which fills the cache on disk. Python callers just compile what they use.
"""

import atexit
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from densiscope.api import NormSpace, checkpoint, stage
from densiscope.api.compiling import cache_folder

_process: subprocess.Popen[bytes] | None = None


def _marker(level: str) -> Path:
    return cache_folder() / f"{level}.ready"


def is_ready(level: str = "dbscan") -> bool:
    return _marker(level).exists()


def start() -> None:
    global _process
    if _process is None and not is_ready("all"):
        # -P keeps the working folder off the import path.
        command = [sys.executable, "-P", "-m", __name__]
        _process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        atexit.register(stop)


def stop() -> None:
    """What it has compiled so far is kept for the next start."""
    if _process:
        _process.terminate()
        _process.wait()


def is_compiling(level: str = "dbscan") -> bool:
    return _process is not None and _process.poll() is None and not is_ready(level)


def wait(level: str = "dbscan") -> None:
    """Wait for the other process, if there is one. `level` is "dbscan" or "all"."""
    if is_compiling(level):
        stage("Preparing the fast engine (first use only)")
    while _process and is_compiling(level):
        checkpoint()
        with suppress(subprocess.TimeoutExpired):
            _process.wait(0.03)


def load() -> None:
    """Load numba and the compiled code, which takes most of a second, before they are needed."""
    if is_ready():
        from densiscope.index.tree.index import TreeIndex

        points = np.zeros((1, 1))
        points.flags.writeable = False
        TreeIndex(NormSpace(points))


def compile_everything() -> None:
    from densiscope.analysis.exercise import exercise
    from densiscope.pipeline import Dataset, cluster_dataset
    from densiscope.registry import Registry
    from densiscope.settings import Settings

    registry, points = (
        Registry(third_party=False),
        np.random.default_rng(0).random((5000, 2)).round(3),
    )
    cluster_dataset(Dataset(points, None, Settings(), registry), Settings(), registry)
    _marker("dbscan").touch()

    for metric in ("euclidean", "cityblock"):  # The second stands for every other norm.
        dataset = Dataset(points, None, Settings(metric=metric), registry)
        for algorithm in registry.algorithms:
            cluster_dataset(
                dataset, Settings(algorithm.name, metric, parameters={"eps": 0.02}), registry
            )
        exercise(dataset)
        dataset.index.count_within(0.02, 5, np.ones(len(points)))
        dataset.index.pool(0.02).take(0)
        list(dataset.index.pairs_within(0.02))
    _marker("all").touch()


if __name__ == "__main__":
    compile_everything()

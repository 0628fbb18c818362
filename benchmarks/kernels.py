"""Kernels that are built ahead: python -m benchmarks.kernels levels [NAME ...] | first_use [FOLDER]

`levels` compares processors as LLVM names them, by default this one's level with its exact model.
`first_use` installs the package, or takes it from FOLDER, and runs each built-in in a new process.
Both count processor time, which other work on the machine disturbs least.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from llvmlite import binding

import densiscope
from benchmarks import built_in_runs, processes
from benchmarks.problems import DATA
from benchmarks.timing import print_header, print_row
from benchmarks.workloads import make
from densiscope.compile.kernels import Kernel
from densiscope.compile.targets import host_target

ROOT = Path(__file__).parents[1]
TIMED_RUNS = [
    ("blobs2d", "dbscan", 1),
    ("surfaces3d", "dbscan", 0.5),
    ("blobs5d", "dbscan", 0.5),
    ("blobs16d", "dbscan", 0.5),
    ("cityblock2d", "dbscan", 0.5),
    ("embeddings384d", "dbscan", 0.3),
    ("blobs2d", "hdbscan", 0.3),
    ("blobs16d", "hdbscan", 0.2),
    ("blobs2d", "optics", 0.1),
    ("blobs5d", "umap", 0.05),
]


def _timed_run(name, method, scale):
    workload = make(name, scale=scale)
    options = {"min_samples": workload.min_samples, "metric": workload.metric}
    options |= {
        "dbscan": {"eps": workload.eps},
        "umap": {"eps": 0.1, "reduce": "umap"},
        "hdbscan": {"algorithm": "hdbscan", "min_cluster_size": 50, "reduce": "none"},
        "optics": {"algorithm": "optics", "min_cluster_size": 50, "max_eps": 4 * workload.eps},
    }[method]
    return partial(densiscope.cluster, workload.points, **options)


def _use_processor(name):
    """From now on, load the kernels that are compiled for this processor."""
    is_exact = name == binding.get_host_cpu_name()
    os.environ["NUMBA_CPU_NAME"] = name
    os.environ["NUMBA_CPU_FEATURES"] = binding.get_host_cpu_features().flatten() if is_exact else ""
    host_target.cache_clear()
    for each in gc.get_objects():
        if type(each) in (Kernel, *Kernel.__subclasses__()):
            each._entries.clear()


def levels(*names):
    names = names or (host_target().processor, binding.get_host_cpu_name())
    print_header(["Run", *(f"{name}, s" for name in names), "First over last"])
    ratios = []
    for name, method, scale in TIMED_RUNS:
        run, best = _timed_run(name, method, scale), dict.fromkeys(names, np.inf)
        for processor in names * 4:
            _use_processor(processor)
            for _ in range(2):  # The first loads the kernels, and so is never the best.
                began = time.process_time()
                run()
                best[processor] = min(best[processor], time.process_time() - began)
        ratios.append(best[names[0]] / best[names[-1]])
        print_row(f"{name}, {method}", *best.values(), ratios[-1])
    print_row("Geometric mean", *[""] * len(names), float(np.exp(np.log(ratios).mean())))


def _process_seconds(arguments, installed, cache):
    before = os.times()
    environment = os.environ | {"PYTHONPATH": str(installed), "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, env=environment, cwd=ROOT, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def first_use(installed=None):
    example = "densiscope.cluster(points, eps=0.05, min_samples=10)"
    runs = {
        "The README's example": ["-c", processes.EXAMPLE.format(module="densiscope", call=example)],
        "Houston": ["-m", "densiscope", "cluster", DATA / "houston_crime.csv.gz"],
        **{name: ["-m", "benchmarks.built_in_runs", name] for name in built_in_runs.RUNS},
    }
    with tempfile.TemporaryDirectory() as scratch:
        if not installed:
            installed = Path(scratch, "installed")
            processes.python("-m", "pip", "install", "--no-deps", "--target", installed, ROOT)
        print_header(["Run", "Empty cache, s", "Again, s", "Ratio", "Files cached"])
        for name, arguments in runs.items():
            cache = Path(scratch, name)
            cold = _process_seconds(arguments, installed, cache)
            cached = sum(path.is_file() for path in cache.rglob("*"))
            warm = _process_seconds(arguments, installed, cache)
            print_row(name, cold, warm, cold / warm, cached)


if __name__ == "__main__":
    {"levels": levels, "first_use": first_use}[sys.argv[1]](*sys.argv[2:])

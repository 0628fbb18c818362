"""Whole processes with no window: python -m benchmarks.processes [command example embedding]"""

import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import densiscope
import densiscope_plugins
from benchmarks.timing import print_header, print_row, race
from benchmarks.window import write_sample

PEER = """
import sys, dbscan, polars as pl
rows = pl.read_csv(sys.argv[1])
labels, core = dbscan.DBSCAN(rows.select("x", "y").to_numpy(order="c"), float(sys.argv[2]), 10)
rows.with_columns(cluster=labels, core=core).write_csv(sys.argv[3])
"""
UMAP_PEER = """
import sys, numpy as np, sklearn.cluster, umap
rows = np.loadtxt(sys.argv[1], delimiter=",")
places = umap.UMAP(25, min_dist=0, compatibility_layout=False).fit_transform(rows)
np.savetxt(sys.argv[1] + ".out", sklearn.cluster.HDBSCAN(25).fit_predict(places))
"""
# The package imports scikit-learn if that is installed, though the script does not use it.
WITHOUT_SCIKIT_LEARN = "import sys; sys.modules['sklearn'] = None"
EXAMPLE = """
import numpy as np, {module}
points = np.random.default_rng(0).normal(size=(100_000, 2))
{call}
"""


def python(*arguments: object, **environment: str) -> None:
    words = [sys.executable, *map(str, arguments)]
    subprocess.run(words, env=os.environ | environment, capture_output=True, check=True)


def cluster(data: Path, *options: object) -> None:
    python("-m", "densiscope", "cluster", data, "-o", data.with_name("ours.csv"), *options)


def command(folder: Path) -> None:
    eps = write_sample(data := folder / "data.csv", 1_000_000)
    arguments = data, eps, folder / "theirs.csv"
    ours, *peers = race(
        partial(cluster, data, "--eps", eps, "--min-samples", 10),
        partial(python, "-c", PEER, *arguments),
        partial(python, "-c", WITHOUT_SCIKIT_LEARN + PEER, *arguments),
        rounds=4,
    )
    print_header(["1M rows, read, clustered and written by", "Seconds", "Times ours"])
    print_row("densiscope cluster", ours, "")
    for name, time in zip(("installed", "hidden"), peers, strict=True):
        print_row(f"polars and dbscan, with scikit-learn {name}", time, time / ours)


def example(folder: Path) -> None:
    ours = EXAMPLE.format(
        module="densiscope", call="densiscope.cluster(points, eps=0.05, min_samples=10)"
    )
    peer = EXAMPLE.format(
        module="sklearn.cluster", call="sklearn.cluster.dbscan(points, 0.05, min_samples=10)"
    )
    times = race(
        partial(python, "-c", ours),
        partial(python, "-c", peer),
        rounds=3,
    )
    print_header(["The README's example", "Seconds"])
    for name, time in zip(("Densiscope", "scikit-learn"), times, strict=True):
        print_row(name, time)


def embedding(folder: Path) -> None:
    random = np.random.default_rng(0)
    points = random.normal(size=(8, 60))[random.integers(8, size=2000)] * 0.6
    np.savetxt(data := folder / "wide.csv", points + random.normal(size=points.shape), "%.4f", ",")
    times = race(
        partial(cluster, data), partial(python, "-c", UMAP_PEER, data), rounds=3, budget=30
    )
    print_header(["2,000 rows by 60 columns", "Seconds"])
    for name, time in zip(("With no settings", "umap-learn and scikit-learn"), times, strict=True):
        print_row(name, time)


if __name__ == "__main__":
    for package in (densiscope, densiscope_plugins):
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DENSISCOPE_HOME"] = scratch
        for part in (command, example, embedding):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))

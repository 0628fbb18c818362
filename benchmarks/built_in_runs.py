"""A run of every built-in algorithm, metric, transform and goal, and every query of the indexes.

python -m benchmarks.built_in_runs [NAME]

With no name, it lists the kernels that all the runs use, and those are built with the package. So a
new kernel, or a new form of its arguments, must be reached from here.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import densiscope
import densiscope_plugins
from densiscope.api import NONE, NormSpace, SparseRows
from densiscope.compile import forms
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.volumes import hull_volumes
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Matrix
from densiscope.host.registry import Registry
from densiscope.index.choosing import build_index
from densiscope.index.separation import Separation
from densiscope.landscape.eps_landscape import Landscape
from densiscope.landscape.k_distances import curve

REGISTRY = Registry(third_party=False)
ROWS = 3600  # Up to 3,000 rows, some loops run as plain Python.
GROUPS = np.arange(ROWS) % 2
SECONDS = np.arange(ROWS) * 60.0


def blobs(columns=2, rows=ROWS):
    """Six round groups within ±10, each of whose rows come in one stretch, with a few copies."""
    rng = np.random.default_rng(0)
    centres = rng.uniform(-8, 8, (6, columns))[np.arange(rows) * 6 // rows]
    points = centres + rng.normal(0, 0.3, (rows, columns))
    points[1:40] = points[0]
    return points


def names():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 7)) for _ in range(2 * ROWS)]
    return [f"{words[row // 2]} {words[ROWS + row // 2]}{'s' * (row % 2)}" for row in range(ROWS)]


def word_counts():
    rng = np.random.default_rng(0)
    return csr_array(rng.poisson(3 / np.arange(1, 200), (ROWS, 199)).astype(float))


def places():
    latitudes, longitudes = (blobs() / [300, 300] + [48, 11]).T
    moments = np.datetime64("2024-01-01", "ms") + SECONDS.astype("timedelta64[s]")
    return pl.DataFrame({"latitude": latitudes, "longitude": longitudes, "time": moments})


def customers():
    numbers = pl.DataFrame(blobs(3), ["age", "income", "visits"])
    return numbers.with_columns(region=pl.Series(["north", "south", "east"] * (ROWS // 3)))


def contacts():
    return pl.DataFrame({"name": names(), "city": ["Bonn", "Bonn", "Oslo", "Oslo"] * (ROWS // 4)})


def scan():
    """Level ground, with six trees on it."""
    rng = np.random.default_rng(0)
    ground = np.c_[rng.uniform(-30, 30, (2 * ROWS, 2)), rng.normal(0, 0.02, 2 * ROWS)]
    trees = np.c_[blobs(2, 2 * ROWS) * 3, rng.uniform(2, 12, 2 * ROWS)]
    return pl.DataFrame(np.vstack([ground, trees]), ["x", "y", "z"])


def _distances():
    line = blobs()[:, 0]
    return np.abs(line[:, None] - line)


_DATA_OF_KIND = {
    "numbers": blobs,
    "mixed": customers,
    "sequences": names,
    "text": names,
    "records": contacts,
    "distances": _distances,
}
_DATA_OF_METRIC = {
    "correlation": partial(blobs, 5),
    "jaccard": word_counts,
    "sky": lambda: blobs() + 20,
}
_DATA_OF_GOAL = {
    "groups": customers,
    "segments": customers,
    "hotspots": places,
    "stays": places,
    "objects": scan,
    "duplicates": contacts,
    "topics": lambda: pl.DataFrame(blobs(40)),
}


def _cluster(data, *method, **options):
    """Cluster, and work out what the window then shows."""
    result = densiscope.cluster(data(), *method, **options)
    return result.clusters, result.scores


def _algorithm(algorithm):
    columns = {"communities": 40, "height-peaks": 3}.get(algorithm.name, 2)
    needs = {"time": SECONDS, "time_eps": 3600, "eps": 0.5} if algorithm.needs_times else {}
    result = densiscope.cluster(points := blobs(columns), algorithm.name, **needs)
    if not needs:
        result.predict(points[:400] + 0.01), result.outlier_scores()
    for parameter in algorithm.parameters:
        for choice in parameter.choices:
            densiscope.cluster(points, **result.settings | {parameter.name: choice})
    densiscope.cluster(points, algorithm.name, by=GROUPS, **needs)


def _metric(metric):
    data = _DATA_OF_METRIC.get(metric.name) or _DATA_OF_KIND[metric.takes]
    _cluster(data, "dbscan", metric.name)


def _transform(transform):
    setting = "reduce" if transform.reduces else "scale"
    _cluster(partial(blobs, 8), **{setting: transform.name})


def _goal(goal):
    _cluster(_DATA_OF_GOAL[goal.name], find=goal.name)


def _over_all_eps():
    dataset = Matrix(blobs(), REGISTRY).dataset(Settings())
    Landscape(dataset, 5), curve(dataset, 5)
    hull_volumes(Groups(np.arange(ROWS), np.array([ROWS]), None), list(blobs(3).T))


def _every_query(space, radius, separation):
    index = build_index(space, separation=separation)
    count = len(index)
    weights, some = np.ones(count), np.arange(count) % 3 == 0
    for each in (None, weights):
        index.count_within(radius, 5, each)
        index.core_distances(5, each, np.flatnonzero(some))
        for min_samples in (5, 40):
            index.core_distances(min_samples, each)
    for kind in (bool, np.int16, np.int32, float):
        index.in_row_order(some.astype(kind))
    labels = index.components(radius, some)
    index.lowest_within(radius, labels, labels == NONE)
    index.nearest(5), index.nearest(2, asking=some, among=~some, radius=radius)
    index.first_reachers(index.density_tree(5).cores), index.walk(5), index.neighbour_graph(10)
    index.pool(radius).take(0), index.pool(radius).cover(np.arange(10))
    list(index.pairs_within(radius)), index.distances(np.arange(5), np.arange(0, 50, 5))


def _indexes():
    """The tree has kernels of its own for each kind of norm, with and without groups or times."""
    rows = 400
    spaces = [NormSpace(blobs(columns, rows), p) for columns in (2, 6) for p in (2, 1, np.inf, 3)]
    spaces += [NormSpace(blobs(3, rows), 2.5), NormSpace(blobs(50, rows))]
    spaces += [NormSpace(np.repeat(blobs(50, rows // 2), 2, axis=0))]  # Copies are merged first.
    spaces += [NormSpace(SparseRows.of(word_counts()[:rows].toarray()))]
    separations = None, Separation(GROUPS[:rows], SECONDS[:rows], 6000)
    for space, separation in product(spaces, separations):
        _every_query(space, 1.0, separation)
    overlapping = np.random.default_rng(0).random((ROWS, 16))
    for p, separation in product((2, 1), (None, Separation(GROUPS))):
        build_index(NormSpace(overlapping, p), separation=separation).walk(40)  # In batches.
    build_index(NormSpace(blobs(50))).nearest(5)  # With several blocks of rows.


# A metric with an encoder would download its model. Its vectors go the way of "embeddings".
_METRICS = [each for each in REGISTRY.metrics if not each.encoder]
RUNS: dict[str, Callable[[], object]] = {
    **{f"algorithm {each.name}": partial(_algorithm, each) for each in REGISTRY.algorithms},
    **{f"metric {each.name}": partial(_metric, each) for each in _METRICS},
    **{f"transform {each.name}": partial(_transform, each) for each in REGISTRY.transforms},
    **{f"goal {each.name}": partial(_goal, each) for each in REGISTRY.goals},
    "sparse rows": partial(_cluster, word_counts, "hdbscan", "cosine", reduce="none"),
    "sparse sets": partial(_cluster, word_counts, "hdbscan", "jaccard"),
    "embeddings": partial(_cluster, partial(blobs, 384), "communities", "cosine"),
    "many wide rows": partial(_cluster, partial(blobs, 60, 12_000), reduce="umap", eps=1),
    "stability": lambda: densiscope.cluster(blobs(), "hdbscan").stability(),
    "many peaks": partial(_cluster, scan, "height-peaks", eps=0.3),
    "every eps": _over_all_eps,
    "every query": _indexes,
}


def write_lists():
    """Record the kernels of all the runs afresh. If a run fails, the lists stay as they were."""
    folders = [Path(package.__path__[0]) for package in (densiscope, densiscope_plugins)]
    lines = {folder: forms.listed(folder) for folder in folders}
    os.environ["DENSISCOPE_RECORD_KERNELS"] = "1"
    try:
        for folder in folders:
            (folder / forms.LIST_NAME).write_text("")
        for run in RUNS.values():
            run()
        lines = {folder: forms.listed(folder) for folder in folders}
    finally:
        for folder in folders:
            text = "\n".join(["# Written by make kernel-lists.", *sorted(set(lines[folder])), ""])
            (folder / forms.LIST_NAME).write_text(text, newline="\n")


if __name__ == "__main__":
    if sys.argv[1:]:
        RUNS[sys.argv[1]]()
    else:
        write_lists()

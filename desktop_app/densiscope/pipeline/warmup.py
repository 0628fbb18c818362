"""Getting the compiled code ready before the first run needs it.

Run as a program, this uses every kernel once, which fills the cache on disk.
"""

import numpy as np

from densiscope.analysis.density.kdistance import curve
from densiscope.analysis.density.landscape import Landscape
from densiscope.analysis.grouping import Groups
from densiscope.analysis.hulls import hull_sizes
from densiscope.api import NormSpace
from densiscope.engine.run import run_algorithm
from densiscope.engine.settings import Settings
from densiscope.host.registry import Registry
from densiscope.index.choosing import build_index
from densiscope.index.separation import Separation
from densiscope.index.tree import precompiling
from densiscope.pipeline.sources import Matrix
from densiscope.pipeline.suggesting import Suggester


def start() -> None:
    """Compile in a second process, unless that has been done."""
    precompiling.start(__name__)


def load() -> None:
    """Load numba and the compiled code, which takes most of a second."""
    if precompiling.is_ready():
        from densiscope.index.tree.index import TreeIndex

        points = np.zeros((1, 1))
        points.flags.writeable = False
        TreeIndex(NormSpace(points))


def compile_everything() -> None:
    registry = Registry(third_party=False)
    points = np.random.default_rng(0).random((5000, 2)).round(3)
    source = Matrix(points, registry)
    Suggester(source, Settings()).run()
    curve(source.dataset(Settings()), 5)  # The suggestion for more points asks the same.
    precompiling.mark_ready("basic")
    hull_sizes(Groups(np.arange(len(points)), np.array([len(points)]), None), list(points.T))

    for metric in ("euclidean", "cityblock"):  # The second stands for every other norm.
        dataset = source.dataset(Settings(metric=metric))
        for algorithm in registry.algorithms:
            Suggester(source, Settings(algorithm.name, metric)).run()
        Landscape(dataset, 5)
        curve(dataset, 5)
        dataset.index.count_within(0.02, 5, np.ones(len(points)))
        dataset.index.pool(0.02).take(0)
        list(dataset.index.pairs_within(0.02))
    precompiling.mark_ready("all")

    rows = np.arange(len(points))
    for p in (2, 1):
        index = build_index(NormSpace(points, p), separation=Separation(rows % 2, rows / 2, 1000))
        weights = np.ones(len(index))
        for name in ("dbscan", "java-dbscan", "gauss-dbscan"):
            run_algorithm(registry.algorithms[name], index, {"eps": 0.02})
        index.first_reachers(index.density_tree(5).cores)
        index.core_distances(5, weights)
        index.walk(5)
        index.count_within(0.02, 5, weights)
        index.pool(0.02).take(0)
        list(index.pairs_within(0.02))
    precompiling.mark_ready("separated")


if __name__ == "__main__":
    compile_everything()

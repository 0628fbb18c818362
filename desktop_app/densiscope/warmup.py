"""Getting the compiled code ready before the first run needs it.

Run as a program, this uses every kernel once, which fills the cache on disk. Given the number of
a share, it uses only those of that share.
"""

import gc
import sys

import numpy as np

from densiscope.api import Index, NormSpace
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.volumes import hull_volumes
from densiscope.engine.run import run_algorithm
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Matrix
from densiscope.host.registry import Registry
from densiscope.index.choosing import build_index
from densiscope.index.separation import Separation
from densiscope.index.tree import precompiling
from densiscope.landscape.eps_landscape import Landscape
from densiscope.landscape.k_distances import curve
from densiscope.suggest.suggester import Suggester


def start() -> None:
    """Compile in other processes, unless that has been done."""
    precompiling.start(__name__)


def load() -> None:
    """Load what reading a table, building a tree and colouring the clusters need."""
    import polars  # noqa: F401
    import scipy.spatial  # noqa: F401

    if precompiling.is_ready():
        from densiscope.index.tree.tree_index import TreeIndex

        points = np.zeros((1, 1))
        points.flags.writeable = False
        TreeIndex(NormSpace(points))


def compile_everything() -> None:
    for share in range(precompiling.SHARES):
        _compile_share(share)


def _compile_share(share: int) -> None:
    """Compile one share of the kernels, by running everything that uses them.

    After the basic kernels, share 0 compiles those for the Euclidean norm, and share 1 those for
    all other norms.
    """
    metric, p = ("cityblock", 1) if share else ("euclidean", 2)
    registry = Registry(third_party=False)
    points = np.random.default_rng(0).random((5000, 2)).round(3)
    source = Matrix(points, registry)
    if share == 0:
        Suggester(source, Settings()).run()
    else:  # Share 0 reaches these kernels last, and then finds them compiled.
        Suggester(source, Settings(parameters={"eps": 0.02, "min_samples": 5})).run()
        curve(source.dataset(Settings()), 5)  # The suggestion uses these kernels on larger data.
    precompiling.mark_ready("basic", share)

    if share == 0:
        hull_volumes(Groups(np.arange(4), np.array([4]), None), list(np.eye(3, 4)))
    dataset = source.dataset(Settings(metric=metric))
    for algorithm in registry.algorithms:
        if not algorithm.needs_coordinates:  # Only a search of the index has kernels.
            Suggester(source, Settings(algorithm.name, metric)).run()
    Landscape(dataset, 5)
    curve(dataset, 5)
    _use_lists(dataset.index)
    precompiling.mark_ready("all", share)

    rows = np.arange(len(points))
    index = build_index(NormSpace(points, p), separation=Separation(rows % 2, rows / 2, 1000))
    for name in ("dbscan", "java-dbscan", "gauss-dbscan"):
        run_algorithm(registry.algorithms[name], index, {"eps": 0.02})
    index.first_reachers(index.density_tree(5).cores)
    index.core_distances(5, np.ones(len(index)))
    index.walk(5)
    _use_lists(index)
    if share == 1:  # An index of many names tries its sieve at once.
        names = Matrix([f"name {row}" for row in rows], registry)
        for text_metric in ("names", "records"):
            len(names.dataset(Settings(metric=text_metric)).index)
    else:
        for algorithm in registry.algorithms:
            if algorithm.needs_times:
                run_algorithm(algorithm, index, {"eps": 0.02})
    precompiling.mark_ready("separated", share)


def _use_lists(index: Index) -> None:
    index.count_within(0.02, 5, np.ones(len(index)))
    index.pool(0.02).take(0)
    list(index.pairs_within(0.02))


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Compiling makes many objects that last.
    if sys.argv[1:]:
        _compile_share(int(sys.argv[1]))
    else:
        compile_everything()

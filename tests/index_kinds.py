"""The indexes that serve only one form of data, each built on random data of that form.

A builder takes a number of rows, a separation and a random generator. It returns the index, and the
true distances between the rows before the separation is applied.
"""

from unittest import mock

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from densiscope.api import BlockSpace, Distances, NormSpace, SparseRows
from densiscope.index import choosing
from densiscope.index.separation import in_effect
from densiscope_plugins.metrics import jaccard, names, precomputed
from support import SHAPES


def _chosen(space, separation):
    """The index that the product would choose for this space if it had many distinct rows."""
    with (
        mock.patch.multiple(choosing, _MOST_SCANNED=0, _WORTH_MERGING=0),
        mock.patch.object(choosing, "_tree_pays", return_value=True),
    ):
        return choosing.build_index(space, separation=in_effect(separation, len(space.points)))


def _points(count, rng):
    return SHAPES[rng.choice(["blobs", "lattice", "copies"])](rng, count, 3)


def _coded(count, separation, rng):
    def distances(a, b):
        return cdist(a[:, :3], b[:, :3], "cityblock") + (a[:, None, 3:] != b[:, 3:]).sum(axis=2)

    def split(rows):
        return NormSpace(rows[:, :3], 1), rows[:, 3:].astype(int)

    rows = np.c_[_points(count, rng) / 4, rng.integers(3, size=(count, 2))]
    space = BlockSpace(rows, distances, lower_bound=NormSpace(rows[:, :3], 1), split=split)
    return _chosen(space, separation), distances(rows, rows)


def _sieved(count, separation, rng):
    texts = np.array(["".join(rng.choice(list("abcdefgh"), 9)) for _ in range(1 + count // 6)])
    cuts = rng.integers(3, 10, count)
    texts = [
        t[:cut] + "x" + t[cut + cut % 2 :]
        for t, cut in zip(rng.choice(texts, count), cuts, strict=True)
    ]
    distances = np.array([[Levenshtein.normalized_distance(a, b) for b in texts] for a in texts])
    return _chosen(names.space(np.array(texts), False, False), separation), distances


def _sparse_counts(count, rng):
    return rng.poisson(2 / np.arange(1, 25), (count, 24)).astype(float)


def _sparse(count, separation, rng):
    rows = _sparse_counts(count, rng) * rng.choice([1, 0.1])
    return _chosen(NormSpace(SparseRows.of(rows)), separation), cdist(rows, rows)


def _sets(count, separation, rng):
    rows = (_sparse_counts(count, rng) > 0) & (rng.random((count, 1)) < 0.95)
    return _chosen(jaccard.space(rows.astype(float)), separation), cdist(rows, rows, "jaccard")


def _matrix(count, separation, rng):
    points = _points(count, rng)
    distances = cdist(points, points)
    given = Distances(distances, np.arange(count, dtype=np.int32))
    return _chosen(precomputed.space(given), separation), distances


def _graph(count, separation, rng):
    points = _points(count, rng)
    distances = cdist(points, points)
    distances[distances > np.quantile(distances, rng.choice([0.1, 0.5, 1]))] = np.inf
    cells = np.nonzero(distances < np.inf)
    graph = SparseRows(csr_array((distances[cells], cells), distances.shape))
    given = Distances(graph, np.arange(count, dtype=np.int32))
    return _chosen(precomputed.space(given), separation), distances


SPECIAL_INDEXES = {
    "coded": _coded,
    "sieved": _sieved,
    "sparse": _sparse,
    "sets": _sets,
    "matrix": _matrix,
    "graph": _graph,
}

"""The neighbour graph, exact and approximate, and the ranks that free it from the rows' order."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from densiscope.api import NormSpace, SparseRows
from densiscope.index import cell_search
from densiscope.index.choosing import build_index
from densiscope.index.value_order import rows_by_value


def graph_by_rows(points, k):
    """Each row's node, each node's point, and the lists."""
    index = build_index(NormSpace(points))
    nodes, near = index.neighbour_graph(k)
    nodes = index.in_row_order(nodes.copy())
    return nodes, points[np.unique(nodes, return_index=True)[1]], near


def blobs(count, width):
    random = np.random.default_rng(0)
    flat = random.normal(size=(count, 8)) + 3 * random.normal(size=(20, 8))[np.arange(count) % 20]
    return flat @ random.normal(size=(8, width)) + 0.1 * random.normal(size=(count, width))


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(cell_search, "_FEWEST_POINTS", 0)


@pytest.mark.parametrize(("count", "copies"), [(5, 0), (20, 60), (200, 0), (200, 3), (400, 200)])
def test_the_graph_lists_the_nearest_different_rows(count, copies):
    points = np.random.default_rng(0).random((count, 3))
    points = np.vstack([points, points[np.arange(copies) % 2]])
    nodes, distinct, near = graph_by_rows(points, 12)
    assert len(distinct) == count
    assert (distinct[nodes] == points).all()
    assert (near.points == cdist(distinct, distinct).argsort()[:, :12]).all()


def test_tied_neighbours_do_not_follow_the_order_of_the_rows():
    points = np.random.default_rng(0).integers(0, 4, (500, 5)).astype(float)
    (nodes, _, near), (again, _, other) = graph_by_rows(points, 9), graph_by_rows(points[::-1], 9)
    assert (nodes == again[::-1]).all()
    assert (near.points == other.points).all()


@pytest.mark.parametrize(("width", "unit"), [(20, 1), (200, 1), (20, 1e100), (20, 1e-100)])
def test_the_approximate_graph_finds_nearly_all_of_the_nearest(approximate, width, unit):
    points = (blobs(5000, width) + 1e6) * unit
    points[:50], points[100] = points[50:100], points[100] * 1000
    nodes, distinct, near = graph_by_rows(points, 15)
    assert len(distinct) == 4950
    assert (distinct[nodes] == points).all()
    assert (near.points[:, 0] == np.arange(4950)).all()
    asked = nodes[200:400]
    distances = cdist(distinct[asked], distinct)
    found = np.take_along_axis(distances, near.points[asked], axis=1)
    assert (found <= np.sort(distances)[:, 14:15]).mean() > 0.97
    np.testing.assert_allclose(near.distances[asked], found, rtol=0.01)
    assert (graph_by_rows(points[::-1], 15)[2].points == near.points).all()


@pytest.mark.parametrize(("distinct", "k"), [(1, 10), (7, 10), (3000, 400)])
def test_the_approximate_graph_fills_every_list(approximate, distinct, k):
    near = graph_by_rows(np.resize(blobs(distinct, 12), (3000, 12)), k)[2]
    assert near.points.shape == (distinct, min(distinct, k))
    assert (np.diff(np.sort(near.points), axis=1) > 0).all()
    assert np.isfinite(near.distances).all()


@pytest.mark.parametrize(
    "made",
    [
        lambda numbers: numbers,
        lambda numbers: np.where(numbers < 0.1, np.nan, numbers),
        lambda numbers: SparseRows.of(csr_array(numbers)),
        lambda numbers: numbers[:, 0].astype(str).astype(object),
    ],
)
def test_ranks_follow_the_values(made):
    numbers = np.random.default_rng(0).random((50, 4))
    backwards = len(numbers) - 1 - rows_by_value(made(numbers[::-1]))
    assert (backwards == rows_by_value(made(numbers))).all()


@pytest.mark.parametrize("extreme", [0, -0.0, -1e300, 1e308, np.inf, -np.inf])
def test_rows_by_value_tells_apart_values_that_differ_in_their_last_bits(extreme):
    values = np.random.default_rng(0).integers(3000, size=5000) * 2.0**-48 + [1, -1] * 2500
    values[[7, 70]] = extreme
    assert (rows_by_value(values[:, None]) == np.argsort(values, stable=True)).all()

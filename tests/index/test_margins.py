"""The tree's float32 sieve must leave every close call to float64."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from densiscope.api import SLACK, NormSpace, ranked
from densiscope.index.pair_chunks import joined
from densiscope.index.tree.tree_index import TreeIndex


def close_calls(rng, dimensions, p, spread):
    """Pairs whose distance misses a radius of 1 by 1e-11 to 1e-4, either way."""
    centres = rng.uniform(-spread, spread, (300, dimensions))
    directions = rng.normal(size=centres.shape)
    directions /= np.linalg.norm(directions, p, axis=1, keepdims=True)
    misses = rng.choice([-1, 1], (300, 1)) * 10 ** rng.uniform(-11, -4, (300, 1))
    return np.vstack([centres, centres + directions * SLACK * (1 + misses)])


def assert_exact(points, p, radius, unit=1.0):
    """`unit` is a power of two, so that the truth can be worked out without it."""
    index = TreeIndex(NormSpace(points * unit, p))
    ordered = points[index.rows]
    near = cdist(ordered, ordered, "minkowski", p=p) <= radius * SLACK
    assert (index.count_within(radius * unit, len(points)) == near.sum(axis=1)).all()
    pairs = joined(list(index.pairs_within(radius * unit)))
    assert len(pairs.source) == near.sum()
    assert near[pairs.source, pairs.target].all()
    labels = index.components(radius * unit, np.ones(len(points), bool))
    truth = connected_components(near)[1]
    assert len({*zip(labels, truth, strict=True)}) == labels.max() + 1 == truth.max() + 1


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, np.inf])
@pytest.mark.parametrize("dimensions", [1, 2, 3, 16, 40])
@pytest.mark.parametrize("spread", [3, 100, 3000])
def test_pairs_that_barely_reach_or_barely_miss(dimensions, p, spread):
    assert_exact(close_calls(np.random.default_rng(spread), dimensions, p, spread), p, 1)


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize("power", [-400, -140, -70, -50, 55, 62, 120, 130, 400])
def test_units_at_and_beyond_the_range_of_float32(p, power):
    assert_exact(close_calls(np.random.default_rng(0), 2, p, 20), p, 1, 2.0**power)


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize("away", [1e6, 1e9, 1e15, 1e30, 1e100])
def test_a_group_far_from_the_rest(p, away):
    points = np.random.default_rng(0).integers(30, size=(500, 2)) / 2
    points[:150, 0] += away
    assert_exact(points, p, 1)


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize("k", [1, 9, 70])
@pytest.mark.parametrize("away", [0, 1e3, 1e7, 1e25])
def test_nearest_that_float32_cannot_tell_apart(p, k, away):
    rng = np.random.default_rng(k)
    points = rng.integers(12, size=(700, 2)) + rng.choice([0, 1e-7, 3e-7], (700, 2))
    points[:300, 0] += away
    index = TreeIndex(NormSpace(points, p))
    distances = cdist(points[index.rows], points[index.rows], "minkowski", p=p)
    rows = np.broadcast_to(index.rows, distances.shape)
    assert (index.nearest(k).points == np.lexsort((rows, ranked(distances)))[:, :k]).all()


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize("k", [2, 9, 70, 400])
@pytest.mark.parametrize("away", [0, 1e3, 1e7, 1e25])
@pytest.mark.parametrize("copies", [0, 600])
def test_core_distances_that_float32_cannot_tell_apart(p, k, away, copies):
    rng = np.random.default_rng(k)
    points = rng.integers(9, size=(1200, 6)) + rng.choice([0, 1e-6, 3e-6], (1200, 6))
    points[1200 - copies :] = 4
    points[:450, 0] += away
    index = TreeIndex(NormSpace(points, p))
    distances = cdist(points[index.rows], points[index.rows], "minkowski", p=p)
    np.testing.assert_allclose(index.core_distances(k), np.sort(distances)[:, k - 1], rtol=2e-9)


@pytest.mark.parametrize("least", [3, 40, 400])
def test_core_distances_under_uneven_weights_in_many_columns(least):
    """The light points need longer lists of neighbours than the tree is willing to make."""
    rng = np.random.default_rng(least)
    points = rng.normal(size=(900, 8))
    weights = np.where(points[:, 0] > 0, rng.choice([1, 60], 900), rng.choice([0, 0.125], 900))
    index = TreeIndex(NormSpace(points))
    distances, weights = cdist(points[index.rows], points[index.rows]), weights[index.rows]
    gathered = weights[np.argsort(distances)].cumsum(axis=1)
    expected = np.where(gathered >= least, np.sort(distances), np.inf).min(axis=1)
    np.testing.assert_allclose(index.core_distances(least, weights), expected)


def test_a_point_just_out_of_reach_does_not_hide_one_that_it_ties_with():
    points = np.array([[1 + 1.2e-9], [-1 - 0.98e-9], [0]])
    index = TreeIndex(NormSpace(points))
    found = index.nearest(1, asking=index.rows == 2, among=index.rows != 2, radius=1)
    assert found.points.tolist() == [[index.points_by_row[1]]]

"""Every index against brute force."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from densiscope.api import NONE, SLACK, NormSpace, ranked
from densiscope.index.pair_chunks import joined
from densiscope.index.product_index import ProductIndex
from densiscope.index.separation import Separation
from densiscope.index.tree import optics_order
from index_kinds import SPECIAL_INDEXES
from reference import _ranked, optics
from support import (
    INDEXES,
    SHAPES,
    clouds,
    distance_matrix,
    forced,
    parted,
    randoms,
    some_radius,
    some_separation,
)

NORMS = {"euclidean": 2, "cityblock": 1, "chebyshev": np.inf, "minkowski": 3}
cases = given(points=clouds(300), metric=st.sampled_from(list(NORMS)), rng=randoms)


# The tree has other kernels for separated rows, so it gets a full set of cases each way.
SHARES_SEPARATED = [("tree", 0), ("tree", 1)] + [(kind, 0.5) for kind in INDEXES if kind != "tree"]
# The indexes for special forms of data share two sets of cases, which keeps the tests quick.
SHARES_SEPARATED += [("special", 0), ("special", 0.7)]


@pytest.fixture(params=SHARES_SEPARATED, ids="{0[0]}-{0[1]}".format)
def prepare(request):
    """Gives the index, the true distances in its order, a radius, and who is within it."""
    kind, share_separated = request.param

    def prepare(points, metric, rng):
        is_separated = rng.random() < share_separated
        separation = some_separation(len(points), rng) if is_separated else Separation()
        if kind == "special":
            build_special = SPECIAL_INDEXES[rng.choice(list(SPECIAL_INDEXES))]
            index, distances = build_special(len(points), separation, rng)
        else:
            index = build(NormSpace(points, NORMS[metric]), separation)
            distances = distance_matrix(points, metric)
        distances = parted(distances, separation)[np.ix_(index.rows, index.rows)]
        radius = some_radius(distances, rng)
        return index, distances, radius, distances <= radius * SLACK

    with forced(kind) as build:
        yield prepare


@cases
def test_counts(prepare, points, metric, rng):
    index, _, radius, near = prepare(points, metric, rng)
    cap, weights = int(rng.choice([1, 3, 20, 1000])), rng.integers(0, 9, len(points)) / 4
    assert (index.count_within(radius, cap) == near.sum(axis=1).clip(0, cap)).all()
    assert (index.count_within(radius, cap, weights) == (near @ weights).clip(0, cap)).all()


@cases
def test_components_are_numbered_by_first_row(prepare, points, metric, rng):
    index, _, radius, near = prepare(points, metric, rng)
    marked = rng.random(len(points)) < rng.choice([0, 0.3, 0.9, 1])
    by_row = index.points_by_row[index.in_row_order(marked)]
    expected = np.full(len(points), NONE)
    expected[by_row] = connected_components(near[np.ix_(by_row, by_row)])[1]
    assert (index.components(radius, marked) == expected).all()


@cases
def test_lowest_within(prepare, points, metric, rng):
    index, _, radius, near = prepare(points, metric, rng)
    values = np.where(rng.random(len(points)) < 0.4, rng.integers(50, size=len(points)), NONE)
    asking = rng.random(len(points)) < 0.7
    lowest = np.where(near & (values != NONE), values, 99).min(axis=1)
    expected = np.where(asking, np.where(lowest == 99, NONE, lowest), values)
    assert (index.lowest_within(radius, values.astype(np.int32), asking) == expected).all()


@cases
def test_nearest_breaks_ties_by_row(prepare, points, metric, rng):
    index, distances, radius, near = prepare(points, metric, rng)
    k, limited = int(rng.choice([1, 2, 9, 70])), rng.random() < 0.5
    asking, among = rng.random((2, len(points))) < rng.choice([0.5, 1], (2, 1))
    found = index.nearest(k, asking=asking, among=among, radius=radius if limited else np.inf)
    assert len(found.points) == asking.sum()
    expected = np.full(found.distances.shape, np.inf)
    for line, point in enumerate(np.flatnonzero(asking)):
        allowed = np.flatnonzero(among & (near[point] if limited else distances[point] < np.inf))
        best = allowed[np.lexsort((index.rows[allowed], _ranked(distances[point, allowed])))][:k]
        assert found.points[line].tolist() == [*best, *[NONE] * (k - len(best))]
        expected[line, : len(best)] = distances[point, best]
    is_found = found.points != NONE
    np.testing.assert_allclose(found.distances[is_found], expected[is_found])


@cases
def test_spanning_tree(prepare, points, metric, rng):
    index, distances, radius, _ = prepare(points, metric, rng)
    floors = rng.choice([0, radius / 2, radius, np.inf], len(points), p=[0.33] * 3 + [0.01])
    lengths = np.maximum(distances, np.maximum.outer(floors, floors))
    tree = index.spanning_tree(floors)
    values, ranks = np.unique(lengths, return_inverse=True)  # SciPy drops links of length zero.
    expected = values[np.sort(minimum_spanning_tree(ranks + 1).data).astype(int) - 1]
    np.testing.assert_allclose(tree.distance, expected)
    np.testing.assert_allclose(tree.distance, lengths[tree.source, tree.target])
    linked = np.zeros_like(lengths)
    linked[tree.source, tree.target] = 1
    assert connected_components(linked)[0] == 1


@cases
def test_core_distances(prepare, points, metric, rng):
    index, distances, _, _ = prepare(points, metric, rng)
    k, asked = int(rng.choice([1, 2, 10, 16, 17, 50, 140])), rng.integers(len(points), size=40)
    for weights in (None, rng.choice([0, 0.25, 1, 7], len(points))):
        order = np.argsort(distances, axis=1)
        gathered = (np.ones(len(points)) if weights is None else weights)[order].cumsum(axis=1)
        expected = np.where(gathered >= k, np.sort(distances, axis=1), np.inf).min(axis=1)
        np.testing.assert_allclose(index.core_distances(k, weights), expected)
        np.testing.assert_allclose(index.core_distances(k, weights, asked), expected[asked])


@cases
def test_first_reachers(prepare, points, metric, rng):
    index, distances, radius, _ = prepare(points, metric, rng)
    cores = rng.choice([0, radius / 2, radius, 3 * radius, np.inf], len(points))
    costs = np.maximum(distances, cores)
    reachers, found = index.first_reachers(cores)
    np.testing.assert_allclose(found, costs.min(axis=1))
    np.testing.assert_allclose(found, costs[np.arange(len(points)), reachers])


@cases
def test_each_group_is_a_stretch_of_the_density_trees_line(prepare, points, metric, rng):
    index, distances, radius, near = prepare(points, metric, rng)
    k = int(rng.choice([1, 3, 20]))
    tree, core = index.density_tree(k), near.sum(axis=1) >= k
    groups = connected_components(near & core & core[:, None])[1][tree.line]
    assert sorted(tree.line) == list(range(len(distances)))
    assert ((groups[1:] != groups[:-1]) == (tree.gaps[1:] > radius * SLACK)).all()
    assert np.count_nonzero(tree.gaps > radius * SLACK) == groups.max() + 1


@cases
def test_walk(prepare, points, metric, rng):
    index, distances, radius, _ = prepare(points, metric, rng)
    assert_walk_is_exact(index, distances, radius, rng)


@pytest.mark.parametrize("prepare", [("tree", 0), ("tree", 1)], indirect=True)
@cases
def test_walk_with_offers_in_batches(prepare, points, metric, rng):
    """The tally claims that searches are slow, so that all batches are worthwhile, or the large."""
    index, distances, radius, _ = prepare(points, metric, rng)
    tally, start = np.array([10**6, rng.choice([10**10, 10**12]), 0]), optics_order.start
    with mock.patch.object(optics_order, "start", lambda *a: start(*a)._replace(tally=tally)):
        assert_walk_is_exact(index, distances, radius, rng)


def assert_walk_is_exact(index, distances, radius, rng):
    k, radius = min(int(rng.choice([2, 5, 30])), len(index)), rng.choice([radius, np.inf])
    by_row = index.points_by_row
    order, reachability, predecessor = optics(distances[np.ix_(by_row, by_row)], k, radius)
    if index.separation and index.separation.groups is not None:
        order = order[np.argsort(index.separation.groups[order], kind="stable")]
    walk = index.walk(k, radius)
    assert index.rows[walk.order].tolist() == order.tolist()
    np.testing.assert_allclose(index.in_row_order(walk.reachability), reachability)
    found = np.where(walk.predecessor == NONE, NONE, index.rows[walk.predecessor])
    assert index.in_row_order(found).tolist() == predecessor.tolist()


@cases
def test_pairs_and_distances(prepare, points, metric, rng):
    index, distances, radius, near = prepare(points, metric, rng)
    sources = np.flatnonzero(rng.random(len(points)) < 0.6)
    if rng.random() < 0.2:
        radius, near = np.inf, distances < np.inf
    pairs = joined(index.pairs_within(radius, sources))
    line, column = np.nonzero(near[sources])
    listed = sorted(zip(pairs.source, pairs.target, strict=True))
    assert listed == list(zip(sources[line], column, strict=True))
    np.testing.assert_allclose(pairs.distance, distances[pairs.source, pairs.target])
    np.testing.assert_allclose(
        index.distances(sources[:9], sources), distances[sources[:9]][:, sources]
    )


@cases
def test_pool(prepare, points, metric, rng):
    index, _, radius, near = prepare(points, metric, rng)
    candidates = rng.permutation(len(points))[: len(points) // 2 + 1]
    pool, takers = index.pool(radius), np.full(len(points), NONE)
    for turn, point in enumerate(candidates):
        if takers[point] == NONE:
            taken = np.flatnonzero(near[point] & (takers == NONE))
            takers[taken] = turn
            assert pool.take(point) == sorted(taken, key=index.rows.__getitem__)
    assert (index.pool(radius).cover(candidates) == takers).all()


def test_ranking_rounds_as_the_oracle_does():
    halves = 2.0**31 + np.arange(16)
    values = np.append(np.random.default_rng(0).lognormal(0, 30, 1000), [0, np.inf, *halves])
    assert (ranked(values) == _ranked(values)).all()


def test_a_list_that_overflows_the_buffer_is_split():
    with forced("tree") as build:
        index = build(NormSpace(np.zeros((20_000, 1))))
    sizes = [len(pairs.source) for pairs in index.pairs_within(1, np.arange(200))]
    assert sum(sizes) == 200 * 20_000
    assert max(sizes) <= 1 << 20


@pytest.mark.parametrize(("count", "dimensions"), [(150, 200), (700, 60), (4200, 70)])
@pytest.mark.parametrize("shape", ["blobs", "lattice", "offset", "outlier", "copies"])
def test_the_product_is_exact_at_falling_radii(count, dimensions, shape):
    rng = np.random.default_rng(count)
    points = SHAPES[shape](rng, count, dimensions)
    index = ProductIndex(NormSpace(points), "", None)
    distances, some = distance_matrix(points, "euclidean"), np.arange(100)
    for share in (0.5, 0.05, 0.002) if count < 1000 else (0.01, 0.002):
        radius = np.quantile(distances[:200], share, method="lower") or 1.0
        expected = (distances <= radius * SLACK).sum(axis=1)
        assert (index.count_within(radius, count) == expected).all()
    found = index.distances(some[::-1], some)
    np.testing.assert_allclose(found, distances[99::-1, :100], rtol=1e-12)


def shells(rng, count):
    """Points round a few centres, at distances of 1 that differ by less than float32 can tell."""
    ways = rng.normal(size=(count, 6)) @ np.linalg.qr(rng.normal(size=(60, 6)))[0].T
    lengths = 1 + rng.choice([0, 3e-8, -3e-8, 1e-7, -1e-7, 1e-6, -1e-6], count)
    lengths[:100] = 0
    ways *= (lengths / np.linalg.norm(ways, axis=1))[:, None]
    return rng.normal(0, 30, (100, 60))[np.arange(count) % 100] + ways


def test_the_product_is_exact_at_the_margin():
    points = shells(np.random.default_rng(0), 4100)
    index, distances = (
        ProductIndex(NormSpace(points), "", None),
        distance_matrix(points, "euclidean"),
    )
    assert index._filtering_axes(1 / index._scale) is not None
    assert (index.count_within(1, 99) == (distances <= SLACK).sum(axis=1)).all()
    expected = np.argsort(_ranked(distances), stable=True)
    for k in (5, 38):  # A centre's shortlist ends among the near ties, or beyond them.
        assert (index.nearest(k).points == expected[:, :k]).all()


@pytest.mark.parametrize("shape", ["blobs", "lattice", "offset", "outlier", "copies"])
def test_the_product_finds_the_nearest(shape):
    points = SHAPES[shape](np.random.default_rng(0), 1300, 50)
    expected = np.argsort(_ranked(distance_matrix(points, "euclidean")), stable=True)[:, :15]
    assert (ProductIndex(NormSpace(points), "", None).nearest(15).points == expected).all()


def test_the_product_of_sparse_rows():
    points = np.random.default_rng(0).poisson(0.005, (1100, 800)).astype(float)
    expected = (distance_matrix(points, "euclidean") <= 2).sum(axis=1)
    assert (ProductIndex(NormSpace(points), "", None).count_within(2, 1100) == expected).all()

"""OPTICS against scikit-learn, and against the oracle where distances tie."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import OPTICS, cluster_optics_xi

import densiscope
import reference
from algorithms.test_algorithms import METRICS, points_for
from benchmarks import workloads
from support import INDEXES, clouds, distance_matrix, forced, randoms, some_radius, thorough

pytestmark = pytest.mark.filterwarnings("ignore:divide by zero", "ignore:All reachability")


def check(points, metric, rng):
    distances = distance_matrix(points, metric)
    min_samples, size = (min(int(rng.choice([2, 3, 5, 30])), len(points)) for _ in range(2))
    max_eps = some_radius(distances, rng) if rng.random() < 0.5 else None
    settings = {"min_samples": min_samples, "min_cluster_size": size}
    settings["xi"] = rng.choice([0, 0.01, 0.05, 0.3])
    order, reachability, predecessor = reference.optics(distances, min_samples, max_eps or np.inf)
    labels, _ = cluster_optics_xi(
        reachability=reachability, predecessor=predecessor, ordering=order, **settings
    )
    trace = densiscope.trace(points, "optics", metric, max_eps=max_eps, **settings)
    result, end = trace.run.result, trace.state_at(len(trace))
    assert np.argsort(result.extras["order"]).tolist() == order.tolist()
    np.testing.assert_allclose(result.extras["reachability"], reachability, atol=1e-12)
    assert result.labels.tolist() == labels.tolist()
    assert (end.core == result.core).all()
    assert (end.noise == (labels == -1)).all()


@pytest.mark.parametrize("kind", ["tree", "scan", "product", "piles"])
@given(
    points=clouds().filter(lambda x: len(x) > 1), metric=st.sampled_from(METRICS[:4]), rng=randoms
)
def test_awkward_shapes(kind, points, metric, rng):
    with forced(kind):
        check(points, metric, rng)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", INDEXES)
def test_every_metric(metric, kind):
    rng = np.random.default_rng([METRICS.index(metric), INDEXES.index(kind)])
    with forced(kind):
        check(points_for(metric, rng), metric, rng)


def assert_equals_scikit_learn(points, **settings):
    # Above 15 columns its default search has rounding errors that break true ties.
    peer = OPTICS(**settings, algorithm="kd_tree").fit(points)
    result = densiscope.cluster(points, "optics", **settings)
    assert np.argsort(result.extras["order"]).tolist() == peer.ordering_.tolist()
    np.testing.assert_allclose(result.extras["reachability"], peer.reachability_, atol=1e-12)
    assert result.labels.tolist() == peer.labels_.tolist()
    assert (result.core == np.isfinite(peer.core_distances_) & (peer.labels_ >= 0)).all()
    assert result.cluster_count > 1


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize("limit", [{}, {"max_eps": 3.0}])
def test_scikit_learn_on_every_index(kind, limit):
    rng = np.random.default_rng(INDEXES.index(kind))
    with forced(kind):
        assert_equals_scikit_learn(rng.normal(0, 5, (150, 2)), min_samples=4, **limit)
        assert_equals_scikit_learn(rng.integers(20, size=(150, 2)) * 1.0, min_samples=4, **limit)


@pytest.mark.parametrize(
    ("name", "scale", "limit"),
    [
        ("blobs2d", 0.0031, {"max_eps": 0.6}),
        pytest.param("blobs2d", 0.0031, {}, marks=thorough),
        ("blobs16d", 0.032, {}),
    ],
)
def test_compiled_loops_equal_scikit_learn(name, scale, limit):
    points = workloads.make(name, scale=scale).points
    assert_equals_scikit_learn(points, min_samples=10, xi=0.02, min_cluster_size=15, **limit)


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize("points", [[1.0], [1, 2], [3, 3, 3, 3]])
def test_fewer_points_than_min_samples_are_noise(kind, points):
    with forced(kind):
        result = densiscope.trace(points, "optics", min_samples=5).run.result
    assert (result.labels == -1).all()
    assert result.extras["order"].tolist() == list(range(len(points)))
    assert np.isinf(result.extras["reachability"]).all()


def test_piles_take_linear_time():
    sides = np.arange(400_000) % 2
    for points, metric in (
        (np.outer(sides, [1, 1]), "euclidean"),
        (np.array(["a", "b"])[sides[:100_000]], "edit"),
    ):
        result = densiscope.cluster(points, "optics", metric, min_samples=5)
        assert (result.labels == sides[: len(points)]).all()


def test_two_far_clusters_take_no_quadratic_time():
    sides = np.arange(400_000) % 2
    points = np.random.default_rng(0).random((len(sides), 2)) + 1000 * sides[:, None]
    result = densiscope.cluster(points, "optics", min_samples=10, xi=0.95)
    assert (result.labels == sides).all()

"""Every algorithm against its oracle, under every metric and on every index."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import densiscope
import reference
from support import INDEXES, clouds, distance_matrix, forced, randoms, some_radius

METRICS = [
    *["euclidean", "cityblock", "chebyshev", "minkowski", "mahalanobis"],
    *["cosine", "sine", "haversine", "edit"],
]
ORACLES = {
    "dbscan": reference.dbscan,
    "java-dbscan": reference.java_dbscan,
    "gauss-dbscan": reference.gauss_dbscan,
}
JAVA_CASES = (Path(__file__).parents[1] / "java_cases.jsonl").read_text("utf-8").splitlines()


def some_parameters(algorithm, distances, rng):
    chosen = {"eps": some_radius(distances, rng), "min_samples": int(rng.choice([1, 2, 4, 9, 70]))}
    if algorithm == "dbscan":
        weights = rng.choice([0, 0, 0.25, 1, 3], len(distances)) if rng.random() < 0.3 else None
        chosen |= {"border": rng.choice(["first", "nearest", "noise"]), "weights": weights}
    if algorithm == "gauss-dbscan":
        chosen |= {"k": int(rng.choice([1, 4, 8, 20])), "ratio": rng.choice([0.2, 0.7, 1])}
        chosen |= {"border": rng.choice(["nearest", "noise"])}
        chosen |= {"sigma": chosen["eps"] if rng.random() < 0.3 else None}
    return chosen


def points_for(metric, rng):
    """Blobs, with some exact copies."""
    if metric == "edit":
        if rng.random() < 0.3:
            return rng.integers(-2, 2, (90, 5)).astype(float)
        return ["".join(rng.choice(list("abcé雪"), rng.integers(7))) for _ in range(90)]
    dimensions = 2 if metric == "haversine" else rng.choice([2, 3, 5, 12])
    points = rng.normal(0, 4, (6, dimensions))[rng.integers(6, size=150)]
    points += rng.normal(size=points.shape)
    if metric == "haversine":
        points = (points * (3, 9) + (20, 175)).clip((-89, -180), (89, 360))
    return points[rng.integers(150, size=180)]


def check(algorithm, metric, points, rng):
    distances = distance_matrix(points, metric)
    parameters = some_parameters(algorithm, distances, rng)
    expected = ORACLES[algorithm](distances, **parameters)
    trace = densiscope.trace(points, algorithm, metric, **parameters)
    assert trace.run.result.labels.tolist() == expected.tolist()
    end = trace.state_at(len(trace))
    assert end.labels.tolist() == expected.tolist()
    assert (end.core == trace.run.result.core).all()
    assert (end.noise == (expected == -1)).all()
    assert not len(end.queue)


@pytest.mark.parametrize("algorithm", ORACLES)
@pytest.mark.parametrize("kind", ["tree", "scan", "product", "piles"])
@settings(max_examples=2 * settings().max_examples)
@given(points=clouds(), metric=st.sampled_from(METRICS[:4]), rng=randoms)
def test_awkward_shapes(algorithm, kind, points, metric, rng):
    with forced(kind):
        check(algorithm, metric, points, rng)


@pytest.mark.parametrize("algorithm", ORACLES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", INDEXES)
def test_every_metric(algorithm, metric, kind):
    with forced(kind):
        for seed in range(6 if kind == "tree" else 1):
            rng = np.random.default_rng([seed, METRICS.index(metric), INDEXES.index(kind)])
            check(algorithm, metric, points_for(metric, rng), rng)


def test_compiled_gauss_loops():
    rng = np.random.default_rng(1)
    points = np.round(rng.normal(size=(3100, 2)), 2)
    expected = reference.gauss_dbscan(distance_matrix(points, "euclidean"), 0.2, 5)
    result = densiscope.cluster(points, "gauss-dbscan", eps=0.2, min_samples=5)
    assert (result.labels == expected).all()


@pytest.mark.parametrize("kind", ["tree", "scan"])
def test_the_java_listings_own_results(kind):
    assert len(JAVA_CASES) == 123
    with forced(kind):
        for case in map(json.loads, JAVA_CASES):
            given = {key: case[key] for key in ("points", "metric", "eps", "min_samples")}
            trace = densiscope.trace(algorithm="java-dbscan", **given)
            assert trace.run.result.labels.tolist() == case["labels"], case["name"]


SMALL_CASES = [
    (1.7e9 + np.array([0, 1, 2, 10, 11, 12]), 1.5, 2, {}, [0, 0, 0, 1, 1, 1]),
    ([0.1, 0.2, 0.3, 0.4], 0.1, 2, {}, [0, 0, 0, 0]),
    ([(0, 0), (1e7, 0), (2e7, 0), (3e7, 0)], 0.001, 2, {}, [-1] * 4),
    ([0, 1, 2], 1, 3, {}, [0, 0, 0]),
    ([0, 1, 2, 3, 12, 21, 22, 23, 24], 9, 4, {}, [0] * 5 + [1] * 4),
    ([5, 0, 1], 1, 3, {"weights": [1, 2, 1]}, [-1, 0, 0]),
    ([0, 1, 2], 1, 3, {"weights": [0, 0, 3]}, [0, 0, 0]),
    ([0] * 10, 1, 1, {"weights": [0.1] * 10}, [0] * 10),
    ([(0, 0), (0, 1), (np.nan, 0)], 1, 2, {}, [0, 0, -2]),
    ([(0, 0), (0, 0), (1, 0), (2, 0)], 0.1, 2, {"metric": "cosine"}, [-2, -2, 0, 0]),
    ([(1, 1), (-2, -2), (1, 0)], 0.1, 2, {"metric": "sine"}, [0, 0, -1]),
    ([(60, 10), (60, 10.015), (60, 16.2832)], 1000, 2, {"metric": "haversine"}, [0, 0, -1]),
    ([(0, 190), (0, -170), (90, 5), (90, 77)], 1e-6, 2, {"metric": "haversine"}, [0, 0, 1, 1]),
    ([(10, 20), (-10, -160)], 3e7, 2, {"metric": "haversine"}, [0, 0]),
    (["smith", "smyth", "smithe", "jones"], 1, 2, {"metric": "edit"}, [0, 0, 0, -1]),
    ([5550101, 5550102, 9876543], 1, 2, {"metric": "edit"}, [0, 0, -1]),
    ([(-1, -1), (-2, -2)], 1, 2, {"metric": "edit"}, [-1, -1]),
    ([(0, 7), (1, 7), (9, 7)], 0.5, 2, {"metric": "mahalanobis"}, [0, 0, -1]),
    ([(0, 0), (9e9, 9e9), (9e9, 0)], 9.01e9, 3, {"metric": "minkowski", "p": 100}, [0, 0, 0]),
    ([0, 1e-140, 3e-140], 1.5e-140, 2, {}, [0, 0, -1]),
    ([0, 1e140, 3e140], 1e300, 2, {}, [0, 0, 0]),
]


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize(("points", "eps", "min_samples", "more", "labels"), SMALL_CASES)
def test_small_cases(kind, points, eps, min_samples, more, labels):
    with forced(kind):
        result = densiscope.cluster(points, eps=eps, min_samples=min_samples, **more)
    assert result.labels.tolist() == labels


@pytest.mark.parametrize("algorithm", ORACLES)
def test_a_million_copies_are_one_cluster(algorithm):
    result = densiscope.cluster(np.zeros((1_000_000, 2)), algorithm, eps=1, min_samples=5)
    assert not result.labels.any()
    assert result.core.all()


def test_piles_take_linear_time_under_every_kind_of_metric():
    """In quadratic time, each of these would take hours."""
    sides = np.arange(400_000) % 2
    names = np.array(["Lima", "Oslo"])[sides]
    for points, metric in (
        (names, "edit"),
        (np.outer(sides, [1, 1]), "minkowski"),
        (np.outer(sides, np.ones(41)), "euclidean"),
    ):
        assert (densiscope.cluster(points, metric=metric, eps=1.1).labels == sides).all()


def test_mahalanobis_keeps_a_narrow_direction_and_drops_a_repeated_one():
    rng = np.random.default_rng(0)
    start, sides = 1.7e9 + rng.random(400) * 3e7, np.arange(400) % 2
    times = np.c_[start, start + 1 + 9 * sides]
    for points in (times, np.c_[times, times.sum(axis=1) / 3]):
        assert (densiscope.cluster(points, metric="mahalanobis", eps=0.5).labels == sides).all()


def test_gauss_with_a_huge_eps_counts_each_neighbour_of_a_small_group_in_full():
    points, groups = np.arange(16.0).reshape(8, 2), [0] * 4 + [1] * 4
    result = densiscope.cluster(points, "gauss-dbscan", eps=1e300, min_samples=2, by=groups)
    assert result.extras["density"].tolist() == [3] * 8
    assert result.labels.tolist() == groups

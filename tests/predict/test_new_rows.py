"""Labelling new rows with a finished run."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from densiscope.api import EXCLUDED, NOISE, NONE, SLACK, InputError, ranked
from densiscope.engine.dataset import dataset_of
from densiscope.engine.run import run_settings
from densiscope.engine.settings import Settings
from densiscope.host.registry import Registry
from densiscope.index.separation import Separation
from densiscope.predict.label_rule import label_new, nearest_own
from densiscope.predict.space_extension import embedded
from densiscope.prepare.points import Rows
from support import (
    INDEXES,
    SHAPES,
    clouds,
    distance_matrix,
    forced,
    parted,
    randoms,
    separated_dataset,
    some_radius,
    some_separation,
)

REGISTRY = Registry(third_party=False)


def fitted(values, algorithm="dbscan", metric="euclidean", separation=None, weights=None, **given):
    """A run's labels and core flags, and a function that labels new rows with it."""
    settings = Settings(algorithm, metric, parameters=given)
    dataset = separated_dataset(values, separation, settings, REGISTRY, weights)
    run = run_settings(dataset, settings, {}, REGISTRY)
    return run.result, lambda new, apart=None: label_new(dataset, run, new, apart, REGISTRY).labels


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize("kind", INDEXES)
@given(points=clouds(300).filter(lambda points: len(points) > 1), rng=randoms)
def test_dbscan_against_brute_force(kind, points, rng):
    count = int(rng.integers(1, len(points)))
    separation = some_separation(len(points), rng) if rng.random() < 0.5 else Separation()
    distances = parted(distance_matrix(points, "euclidean"), separation)[:, :count]
    eps, min_samples = some_radius(distances, rng), int(rng.choice([1, 3, 6]))
    border = str(rng.choice(["first", "nearest", "noise"]))
    weights = rng.choice([0, 0.5, 1, 3], count) if rng.random() < 0.3 else None
    own = separation.take(np.arange(count))
    with forced(kind):
        given = {"eps": eps, "min_samples": min_samples, "border": border}
        result, predict = fitted(points[:count], separation=own, weights=weights, **given)
        labels = predict(points, separation)
    near = distances <= eps * SLACK
    reaching = near & result.core
    costs = ranked(distances) if border == "nearest" else result.labels
    expected = result.labels[np.where(reaching, costs, np.inf).argmin(axis=1)]
    expected[~reaching.any(axis=1)] = NOISE
    if border == "noise":
        expected[near @ (np.ones(count) if weights is None else weights) < min_samples] = NOISE
    assert labels.tolist() == expected.tolist()
    assert labels[:count].tolist() == result.labels.tolist()


@pytest.mark.parametrize("name", ["java-dbscan", "gauss-dbscan", "hdbscan", "optics"])
@given(points=clouds(200), grouped=st.booleans(), rng=randoms)
def test_a_runs_own_rows_get_their_own_labels(name, points, grouped, rng):
    eps = some_radius(distance_matrix(points, "euclidean"), rng)
    if name == "optics":  # The edge of a valley can fall between copies.
        points = np.unique(points, axis=0)
    given = {
        "gauss-dbscan": {"eps": eps, "border": str(rng.choice(["nearest", "noise"]))},
        "java-dbscan": {"eps": eps},
    }.get(name, {"min_cluster_size": 4})
    separation = Separation(rng.integers(3, size=len(points))) if grouped else None
    result, predict = fitted(points, name, separation=separation, min_samples=3, **given)
    assert predict(points, separation).tolist() == result.labels.tolist()


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("dbscan", {"eps": 1.5}, [0, 0, -1, -1, 1, -1]),
        ("dbscan", {"eps": 1.5, "border": "noise"}, [0, -1, -1, -1, 1, -1]),
        ("java-dbscan", {"eps": 1.5}, [0, 0, -1, -1, 1, -1]),
        ("gauss-dbscan", {"eps": 1.5, "ratio": 0.4}, [0, 0, -1, -1, 1, -1]),
        ("gauss-dbscan", {"eps": 1.5, "ratio": 0.4, "border": "noise"}, [0, -1, -1, -1, 1, -1]),
        ("hdbscan", {"min_cluster_size": 3}, [0, 0, 0, -1, 1, -1]),
        ("optics", {}, [0, -1, -1, -1, 1, -1]),
    ],
)
def test_each_rule(name, given, expected):
    result, predict = fitted(column(0, 1, 2, 10, 11, 12), name, min_samples=2, **given)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1]
    assert predict(column(0.5, -1.4, -7.9, -8, 11.5, 1e9)).tolist() == expected


@pytest.mark.parametrize(
    ("metric", "width"),
    [
        ("cityblock", 3),
        ("cosine", 3),
        ("sine", 3),
        ("sine", 9),
        ("haversine", 2),
        ("euclidean", 50),
    ],
)
def test_the_nearest_row_under_each_metric(metric, width):
    points = SHAPES["blobs"](np.random.default_rng(0), 500, width)
    dataset = dataset_of(Rows(points[:400]), Settings(metric=metric), REGISTRY)
    places, distances = nearest_own(dataset, points[400:], {}, 2)
    truth = distance_matrix(points, metric)[400:, :400]
    assert (places == truth.argsort(axis=1)[:, :2]).all()
    np.testing.assert_allclose(distances, np.sort(truth)[:, :2])


def test_mahalanobis_keeps_its_covariance():
    random = np.random.default_rng(0)
    own, new = random.normal(size=(50, 2)) @ [[1, 2], [0, 1]], random.normal(9, 30, (20, 2))
    dataset = dataset_of(Rows(own), Settings(metric="mahalanobis"), REGISTRY)
    truth = cdist(new, own, "mahalanobis", VI=np.linalg.inv(np.cov(own.T)))
    np.testing.assert_allclose(cdist(embedded(dataset, new, {}), dataset.space.points), truth)
    assert (embedded(dataset, own, {}) == dataset.space.points).all()


@pytest.mark.parametrize("categories", [3, 150])
def test_gower_keeps_its_ranges(categories):
    random = np.random.default_rng(0)
    sizes = np.append(random.random(400), random.normal(0.5, 2, 60))
    kinds = np.append(np.arange(400) % categories, random.integers(2 * categories, size=60))
    rows = np.array([(size, f"k{kind}") for size, kind in zip(sizes, kinds, strict=True)], object)
    gaps = abs(sizes[400:, None] - sizes[:400]) / np.ptp(sizes[:400])
    truth = (gaps + (kinds[400:, None] != kinds[:400])) / 2
    with forced("tree"):
        dataset = dataset_of(Rows(rows[:400]), Settings(metric="gower"), REGISTRY)
        np.testing.assert_allclose(nearest_own(dataset, rows[400:], {})[1][:, 0], truth.min(axis=1))
        _, predict = fitted(rows[:400], metric="gower", eps=0.3, min_samples=1)
        assert ((predict(rows[400:]) != NOISE) == (truth.min(axis=1) <= 0.3)).all()


@pytest.mark.parametrize(("metric", "eps"), [("edit", 1), ("names", 0.2)])
def test_names(metric, eps):
    def names(text):
        return np.array(text.split(), object)[:, None]

    _, predict = fitted(names("smith smyth jones jonas lee"), metric=metric, eps=eps, min_samples=2)
    new = names("jonis smithe leo Ω")
    assert predict(new if metric == "edit" else new[:, 0]).tolist() == [1, 0, -1, -1]


def test_a_row_with_no_angle_is_excluded():
    own, groups = np.array([[1, 0], [2, 0], [1, 0], [2, 0.0]]), Separation(np.array([0, 0, 1, 1]))
    _, predict = fitted(own, metric="cosine", separation=groups, eps=0.1, min_samples=2)
    new = np.array([[0, 0], [3, 0], [0, 1], [3, 0.0]])
    assert predict(new, Separation(np.array([0, 1, 0, 2]))).tolist() == [EXCLUDED, 1, NOISE, NOISE]
    assert predict(new[:1], groups.take([0])).tolist() == [EXCLUDED]
    assert predict(new[:0], groups.take([])).tolist() == []
    dataset = dataset_of(Rows(own), Settings(metric="cosine"), REGISTRY)
    assert nearest_own(dataset, new[:2], {})[0].tolist() == [[NONE], [0]]


def test_a_second_group_is_noise_after_a_run_on_one():
    _, predict = fitted(column(0, 1), separation=Separation(np.zeros(2, int)), eps=1, min_samples=2)
    assert predict(column(0, 0), Separation(np.array([1, 0]))).tolist() == [NOISE, 0]
    with pytest.raises(InputError, match="needs a group"):
        predict(column(0))
    with pytest.raises(InputError, match="same columns"):
        predict(np.zeros((1, 2)), Separation(np.array([0])))

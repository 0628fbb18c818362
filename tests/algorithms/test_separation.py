"""The algorithms on rows that groups or times keep apart."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
from densiscope.api import NOISE, InputError, NormSpace
from densiscope.engine.run import algorithm_arguments, run_algorithm
from densiscope.host.registry import default_registry
from densiscope.index.choosing import build_index
from densiscope.index.separation import Separation
from support import (
    INDEXES,
    clouds,
    distance_matrix,
    forced,
    parted,
    randoms,
    some_groups,
    some_radius,
    some_separation,
)


def run(name, index, weights=None, **parameters):
    """The labels, core flags and extras, in row order."""
    weights = None if weights is None else weights[index.rows]
    result = run_algorithm(default_registry().algorithms[name], index, parameters, weights)
    arrays = {"labels": result.labels, "core": result.core, **result.extras}
    return {name: index.in_row_order(values) for name, values in arrays.items()}


def by_first_row(labels):
    numbers = {NOISE: NOISE}
    return [numbers.setdefault(label, len(numbers) - 1) for label in labels.tolist()]


@pytest.mark.parametrize("name", ["dbscan", "java-dbscan", "gauss-dbscan", "hdbscan", "optics"])
@given(points=clouds(200), kind=st.sampled_from(INDEXES), rng=randoms)
def test_each_group_is_clustered_as_if_alone(name, points, kind, rng):
    groups = some_groups(len(points), rng)
    eps = some_radius(distance_matrix(points, "euclidean"), rng)
    settings = {"min_samples": int(rng.choice([2, 3, 6]))} | {
        "dbscan": {"eps": eps, "border": str(rng.choice(["first", "nearest"]))},
        "hdbscan": {
            "min_cluster_size": int(rng.choice([2, 5])),
            "selection": str(rng.choice(["eom", "leaf"])),
        },
        "optics": {"max_eps": eps if rng.random() < 0.5 else None},
    }.get(name, {"eps": eps})
    is_weighted = name in ("dbscan", "hdbscan") and rng.random() < 0.4
    weights = rng.choice([0, 0.5, 1, 7], len(points)) if is_weighted else None
    with forced(kind) as build:
        together = run(name, build(NormSpace(points), Separation(groups)), weights, **settings)
    clusters = earlier = 0
    for group in np.unique(groups):
        rows = groups == group
        with forced("scan") as build:
            own_weights = weights[rows] if is_weighted else None
            alone = run(name, build(NormSpace(points[rows])), own_weights, **settings)
        labels = alone.pop("labels")
        assert by_first_row(together["labels"][rows]) == by_first_row(labels)
        for key, values in alone.items():
            expected = values + earlier if key == "order" else values
            np.testing.assert_allclose(together[key][rows], expected, atol=1e-8, err_msg=key)
        clusters, earlier = clusters + labels.max() + 1, earlier + rows.sum()
    assert set(together["labels"]) - {NOISE} == set(range(clusters))


@pytest.mark.parametrize("kind", INDEXES)
@given(points=clouds(200), rng=randoms)
def test_space_and_time_against_the_reference(kind, points, rng):
    separation = some_separation(len(points), rng)
    distances = parted(distance_matrix(points, "euclidean"), separation)
    density = {"eps": some_radius(distances, rng), "min_samples": int(rng.choice([1, 3, 6]))}
    border = str(rng.choice(["first", "nearest", "noise"]))
    weights = rng.choice([0, 0.5, 1, 3], len(points)) if rng.random() < 0.4 else None
    with forced(kind) as build:
        index = build(NormSpace(points), separation)
        expected = reference.dbscan(distances, **density, border=border, weights=weights)
        assert (run("dbscan", index, weights, **density, border=border)["labels"] == expected).all()
        expected = reference.java_dbscan(distances, **density)
        assert (run("java-dbscan", index, **density)["labels"] == expected).all()
        expected = reference.gauss_dbscan(distances, **density)
        assert (run("gauss-dbscan", index, **density)["labels"] == expected).all()


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize(
    ("times", "reach", "expected"),
    [
        ([0.1, 0.2, 0.3, 0.4], 0.1, [0, 0, 0, 0]),
        (1.7e9 + np.array([0, 1, 2.000001, 3]), 1, [0, 0, 1, 1]),
        ([5, 5, 6, np.nextafter(6, 7)], 0, [0, 0, -1, -1]),
        ([0, 1e150, 1e150, 1e-300], 1e-300, [0, 1, 1, 0]),
        ([0, 1e9, 2e9, 3e9], np.inf, [0, 0, 0, 0]),
    ],
)
def test_times_at_the_margin(kind, times, reach, expected):
    with forced(kind) as build:
        index = build(NormSpace(np.zeros((4, 2))), Separation(None, np.array(times), reach))
        assert run("dbscan", index, eps=1, min_samples=2)["labels"].tolist() == expected


@pytest.mark.parametrize(
    ("separation", "complaint"),
    [
        (Separation(np.array([0, 1])), "each of the 3 rows"),
        (Separation(np.array([0, -1, 1])), "numbered from 0"),
        (Separation(None, np.array([0, np.nan, 1]), 1), "finite"),
        (Separation(None, np.zeros(3), -1), "at least 0"),
    ],
)
def test_a_bad_separation_is_refused(separation, complaint):
    with pytest.raises(InputError, match=complaint):
        build_index(NormSpace(np.eye(3)), separation=separation)


def test_the_root_of_a_group_cannot_be_kept():
    points = np.tile([0, 1, 2, 10, 11, 12.0], 2)[:, None]
    index = build_index(NormSpace(points), separation=Separation(np.arange(12) // 6))
    settings = {"min_cluster_size": 3, "min_samples": 2, "selection": "eom", "weights": None}
    hdbscan = default_registry().algorithms["hdbscan"]
    settings = algorithm_arguments(hdbscan, settings | {"branches": "none"}, None)
    tree = hdbscan.hierarchy(index, **settings)
    assert tree.is_root.tolist() == [True, True, False, False, True, False, False]
    assert tree.toggled(0) == {"branches": "2,3,5,6"}
    assert tree.toggled(4) == {"branches": "5,6"}
    with pytest.raises(InputError, match="root of a group"):
        tree.named_in("2,4")

"""Labelling a run's own rows as new rows gives them their labels back."""

import numpy as np
import pytest
from hypothesis import given

import densiscope
from densiscope.host.registry import Registry
from support import CASES, PUBLIC_DATA, SHAPES, distance_matrix, randoms, some_radius

# For each algorithm, settings to choose from, given an eps.
SETTINGS = {
    "dbscan": lambda eps: [{"eps": eps, "border": b} for b in ("first", "nearest", "noise")],
    "java-dbscan": lambda eps: [{"eps": eps}],
    "gauss-dbscan": lambda eps: [{"eps": eps, "border": b} for b in ("nearest", "noise")],
    "hdbscan": lambda eps: [
        {"min_cluster_size": 4, "selection": "leaf"},
        {"min_cluster_size": 4, "max_cluster_size": 20},
        {"min_cluster_size": 40, "allow_single_cluster": True},
        {"min_cluster_size": 4, "allow_single_cluster": True, "cluster_selection_epsilon": eps},
    ],
    "optics": lambda eps: [{}, {"max_eps": eps}, {"cut_eps": eps}],
    "kmeans": lambda _: [{"n_clusters": 1}, {"n_clusters": 4}],
    "mixture": lambda _: [{"n_clusters": 1}, {"n_clusters": 4}],
    "communities": lambda _: [{"n_communities": 1}, {"n_communities": 4}],
}


@pytest.mark.parametrize(
    "name",
    [
        each.name
        for each in Registry(third_party=False).algorithms
        if not (each.needs_times or each.needs_heights)
    ],
)
@given(rng=randoms)
def test_own_rows_get_their_labels_back(name, rng):
    is_wide = name == "communities"  # It refuses few columns, and so a reduction too.
    shape = SHAPES[rng.choice(["uniform", "blobs", "lattice", "copies"])]
    points = shape(rng, 90, 10 if is_wide else 3) + 1
    # Nine distinct rows of ten columns have no inverse covariance.
    metrics = ["euclidean", "cosine"] if is_wide else ["euclidean", "cosine", "mahalanobis"]
    # They need straight lines, and have no MinPts.
    has_centres = name in ("kmeans", "mixture", "communities")
    if not has_centres:
        metrics.insert(1, "chebyshev")
    density = {} if has_centres else {"min_samples": 4}
    metric = str(rng.choice(metrics))
    eps = max(some_radius(distance_matrix(points, metric), rng), 1e-6)
    by = rng.integers(2, size=len(points)) if rng.random() < 0.3 else None
    commons = [{}, {"least_size": 6}, {"scale": "standard"}, {"reduce": "pca"}]
    common = commons[rng.integers(3 if is_wide else 4)]
    rows = points if by is None else np.c_[points, by]
    _, firsts, kinds = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    for settings in SETTINGS[name](eps):
        result = densiscope.cluster(points, name, metric, by=by, **density, **common, **settings)
        # OPTICS can give copies different labels. They all get that of the first.
        expected = result.labels[firsts[kinds]] if name == "optics" else result.labels
        assert result.predict(points, by=by).tolist() == expected.tolist(), settings


def test_a_lone_pile_keeps_its_cluster():
    table = densiscope.read_table(CASES / "pile.csv")
    result = densiscope.cluster(table, "hdbscan", min_cluster_size=3, allow_single_cluster=True)
    assert result.labels.tolist() == result.predict(table).tolist() == [0] * 8


def test_a_border_row_that_optics_visits_too_early_stays_noise():
    points = [[0.0], [1], [2], [2.5], [3]]
    result = densiscope.cluster(points, "optics", min_samples=3, cut_eps=1)
    assert result.labels.tolist() == result.predict(points).tolist() == [-1, 0, 0, 0, 0]
    assert result.predict([[0.1]]).tolist() == [0]


@pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="The public files are absent.")
def test_a_cut_of_the_mall_customers():
    table = densiscope.read_table(next(PUBLIC_DATA.rglob("Mall_Customers.csv")))
    result = densiscope.cluster(table, "optics", min_samples=5, cut_eps=12)
    assert result.predict(table).tolist() == result.labels.tolist()

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import densiscope
from densiscope.estimators import DBSCAN, HDBSCAN, OPTICS, GaussDBSCAN, JavaDBSCAN

ALL = DBSCAN, HDBSCAN, OPTICS, JavaDBSCAN, GaussDBSCAN
X = make_blobs(160, 3, centers=6, cluster_std=[0.3, 0.3, 0.5, 0.8, 1, 1.5], random_state=1)[0]
NEW = X[::3] + 0.1


def same_clusters(ours, theirs):
    return adjusted_rand_score(ours, theirs) == 1 and ((ours < 0) == (theirs < 0)).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ALL)
def test_passes_the_estimator_checks(kind):
    check_estimator(kind())


def test_knows_every_argument_of_scikit_learn():
    """The classes inherit their arguments, so a new one would be ignored unless it is seen here."""
    search = {"algorithm", "leaf_size", "metric", "metric_params", "min_samples", "n_jobs"}
    assert DBSCAN().get_params().keys() - search == {"eps", "p"}
    assert HDBSCAN().get_params().keys() - search == {
        *("min_cluster_size", "max_cluster_size", "alpha", "allow_single_cluster", "copy"),
        *("cluster_selection_epsilon", "cluster_selection_method", "store_centers"),
    }
    assert OPTICS().get_params().keys() - search == {
        *("max_eps", "p", "cluster_method", "eps", "xi", "predecessor_correction"),
        *("min_cluster_size", "memory"),
    }


def weighted_gap(a, b, factor=1.0):
    return factor * np.abs(a - b).sum()


@pytest.mark.parametrize(
    ("metric", "given"),
    [
        *((name, {}) for name in ("l1", "l2", "manhattan", "chebyshev", "sqeuclidean", "cosine")),
        *((name, {}) for name in ("correlation", "canberra", "braycurtis", "nan_euclidean")),
        *(("minkowski", {"p": p}) for p in (0.5, 1, 2, 3.5, np.inf)),
        ("minkowski", {"p": 3, "w": np.array([1, 0, 5.0])}),
        ("seuclidean", {"V": np.array([1, 4, 0.3])}),
        ("mahalanobis", {"VI": np.array([[2, 1, 0], [1, 2, 0], [0, 0, 0.1]])}),
        ("haversine", {}),
        ("hamming", {}),
        ("dice", {}),
        (weighted_gap, {"factor": 3.0}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_metric_means_what_it_does_in_scikit_learn(metric, given):
    noise = np.random.default_rng(0).random((160, 9))
    special = {"haversine": X[:, :2] / 2, "hamming": (noise * 3).round(), "dice": noise > 0.3}
    rows = special.get(metric, X)
    distances = pairwise_distances(rows, metric=metric, **given)
    eps = np.quantile(distances, 0.03) * 1.0001
    theirs = cluster.DBSCAN(eps, metric="precomputed").fit(distances)
    ours = DBSCAN(eps, metric=metric, metric_params=given).fit(rows)
    assert 0 < len(theirs.core_sample_indices_) < len(rows)
    assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(rows), theirs.labels_)


@pytest.mark.parametrize("form", [np.asarray, np.float32, pd.DataFrame, pl.DataFrame, list])
def test_dbscan_has_the_same_attributes(form):
    weights = np.arange(len(X)) % 3
    ours, theirs = (
        kind(1, metric="minkowski", p=1).fit(form(X), sample_weight=weights)
        for kind in (DBSCAN, cluster.DBSCAN)
    )
    for name in ("labels_", "core_sample_indices_", "components_", "n_features_in_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 20},
        {"allow_single_cluster": True},
        {"allow_single_cluster": True, "min_cluster_size": 80, "cluster_selection_method": "leaf"},
        {"allow_single_cluster": True, "min_cluster_size": 80, "cluster_selection_epsilon": 0.3},
    ],
)
def test_hdbscan_equals_scikit_learn_where_no_links_tie(seed, given):
    rows = make_blobs(150, centers=1 + 2 * seed, random_state=seed)[0]
    given = given | {"min_samples": 1, "store_centers": "both", "copy": True}
    ours, theirs = HDBSCAN(**given).fit(rows), cluster.HDBSCAN(**given).fit(rows)
    assert same_clusters(ours.labels_, theirs.labels_)
    assert_allclose(ours.probabilities_, theirs.probabilities_)
    assert_array_equal(ours.predict(rows), ours.labels_)
    their_numbers = theirs.labels_[np.unique(ours.labels_, return_index=True)[1]]
    their_numbers = their_numbers[their_numbers >= 0]
    assert_allclose(ours.centroids_, theirs.centroids_[their_numbers])
    assert_allclose(ours.medoids_, theirs.medoids_[their_numbers])


@pytest.mark.parametrize(
    ("epsilon", "single", "sizes"),
    [
        (2, False, [3, 3, 3]),
        (4, False, [6, 3]),
        (50, False, [6, 3]),
        (50, True, [9]),
        (99, True, [10]),
    ],
)
def test_hdbscan_merges_what_parts_below_epsilon(epsilon, single, sizes):
    """scikit-learn 1.9 fails on this argument under NumPy 2.4, so the answers are worked out."""
    rows = np.array([0, 0.1, 0.2, 3, 3.1, 3.2, 20, 20.1, 20.2, 100])[:, None]
    labels = HDBSCAN(3, 1, epsilon, allow_single_cluster=single).fit_predict(rows)
    assert labels.tolist() == [*np.arange(len(sizes)).repeat(sizes), -1][:10]


def test_hdbscan_marks_gaps_and_cuts_its_tree():
    rows = X.copy()
    rows[3, 0], rows[7, 1] = np.nan, np.inf
    ours, theirs = HDBSCAN().fit(rows), cluster.HDBSCAN(copy=True).fit(rows)
    assert ours.labels_[[3, 7]].tolist() == ours.predict(rows[[3, 7]]).tolist() == [-3, -2]
    assert_array_equal(ours.probabilities_[[3, 7]], [np.nan, 0])
    theirs, ours = cluster.HDBSCAN(copy=True).fit(X), HDBSCAN().fit(X)
    for cut in (0.01, 0.5, 1.2, np.inf):
        assert same_clusters(ours.dbscan_clustering(cut, 4), theirs.dbscan_clustering(cut, 4))


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"min_samples": 0.05, "min_cluster_size": 0.08, "xi": 0.02},
        {"predecessor_correction": False, "min_samples": 3, "p": 1},
        {"cluster_method": "dbscan", "eps": 0.9},
        {"cluster_method": "dbscan", "max_eps": 1.1},
    ],
)
def test_optics_has_the_same_attributes(given):
    ours, theirs = OPTICS(**given).fit(X), cluster.OPTICS(**given).fit(X)
    for name in ("labels_", "ordering_", "predecessor_", "cluster_hierarchy_"):
        assert_array_equal(getattr(ours, name, None), getattr(theirs, name, None), strict=True)
    for name in ("reachability_", "core_distances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("kind", ALL)
def test_a_row_with_no_angle_is_noise(kind):
    fitted = kind(metric="cosine").fit(np.insert(X, 5, 0, axis=0))
    assert fitted.labels_[5] == -1
    assert_array_equal(np.delete(fitted.labels_, 5), kind(metric="cosine").fit(X).labels_)
    if kind is OPTICS:
        assert fitted.ordering_[-1] == 5 and sorted(fitted.ordering_) == list(range(len(X) + 1))


@pytest.mark.parametrize(
    ("estimator", "settings"),
    [
        (DBSCAN(0.3), {"eps": 0.3}),
        (HDBSCAN(8), {"algorithm": "hdbscan", "min_cluster_size": 8}),
        (OPTICS(min_samples=8), {"algorithm": "optics", "min_samples": 8}),
        (JavaDBSCAN(0.3), {"algorithm": "java-dbscan", "eps": 0.3}),
        (GaussDBSCAN(0.3, k=6), {"algorithm": "gauss-dbscan", "eps": 0.3, "k": 6}),
    ],
)
def test_predicts_in_a_pipeline_after_saving(estimator, settings, tmp_path):
    scaler = StandardScaler().fit(X)
    result = densiscope.cluster(scaler.transform(X), **settings)
    pipeline = make_pipeline(StandardScaler(), clone(estimator))
    assert_array_equal(pipeline.fit_predict(X), result.labels)
    joblib.dump(pipeline, tmp_path / "model")
    labels = joblib.load(tmp_path / "model", mmap_mode="r").predict(NEW)
    assert labels.max() > 0
    assert_array_equal(labels, result.predict(scaler.transform(NEW)))


@pytest.mark.parametrize("kind", ALL)
def test_precomputed_distances_fit_and_predict(kind):
    rows, new = X / 3, NEW / 3
    fitted = kind(metric="precomputed").fit(pairwise_distances(rows))
    labels = pickle.loads(pickle.dumps(fitted)).predict(pairwise_distances(new, rows))
    assert_array_equal(labels, kind().fit(rows).predict(new))


def test_a_diagonal_may_have_float32_rounding():
    distances = (1 - cosine_similarity(np.float32(X))).clip(0)
    assert distances.diagonal().any()
    ours, theirs = (kind(0.002, metric="precomputed") for kind in (DBSCAN, cluster.DBSCAN))
    assert_array_equal(ours.fit_predict(distances), theirs.fit_predict(distances))


def test_predict_outlives_changes_to_the_rows_and_the_arguments():
    rows = X.copy()
    fitted = DBSCAN(1).fit(rows)
    wanted = fitted.predict(NEW)
    rows[:] = 0
    fitted.set_params(eps=9, metric="cosine")
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(NEW), wanted)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (HDBSCAN(alpha=2.0), "alpha must be 1"),
        (DBSCAN(metric="taxi"), "no metric named 'taxi'"),
        (DBSCAN(metric_params={"q": 1}), "no parameter 'q'"),
        (DBSCAN(metric_params={"eps": 1}), "cannot set eps"),
        (DBSCAN(metric_params={"border": "noise"}), "cannot set border"),
        (DBSCAN(metric="seuclidean", metric_params={"V": [1, 1]}), "for 2 columns"),
        (DBSCAN(metric="seuclidean", metric_params={"V": [1, 1, 0]}), "V in metric_params"),
        (JavaDBSCAN(None), "eps must be a number"),
        (OPTICS(cluster_method="dbscan", eps=2, max_eps=1), "at most max_eps"),
    ],
)
def test_refuses_what_it_cannot_honour(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X)

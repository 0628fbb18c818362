"""The Gaussian mixture, through the public functions."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.mixture import GaussianMixture

import densiscope
from densiscope.api import InputError
from densiscope.engine.agreement import adjusted_rand


def cigars(rows=600):
    """Three long clusters side by side, which k-means cuts across."""
    classes = np.arange(rows) % 3
    points = np.random.default_rng(0).normal(size=(rows, 2)) * (6, 0.5)
    return points + np.outer(classes, (0, 4)), classes


def mixture(points, count=3, **settings):
    return densiscope.cluster(points, "mixture", n_clusters=count, **settings)


def test_it_finds_long_clusters_that_kmeans_cuts_across():
    points, classes = cigars()
    assert adjusted_rand(classes, densiscope.cluster(points, "kmeans", n_clusters=3).labels) < 0.2
    assert adjusted_rand(classes, mixture(points).labels) > 0.98


def test_its_probabilities_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(0, 1, (1200, 2)), random.normal(3, (0.5, 1.5), (600, 2))])
    theirs, result = GaussianMixture(2, tol=1e-6, random_state=0).fit(points), mixture(points, 2)
    assert adjusted_rand(result.labels, theirs.predict(points)) > 0.97
    errors = result.extras["probability"] - theirs.predict_proba(points).max(axis=1)
    assert np.abs(errors).mean() < 0.01
    assert np.bincount(result.labels).argmax() == 0


@pytest.mark.parametrize("rows", [300, 4500])
def test_the_order_of_the_rows_changes_no_label(rows):
    random = np.random.default_rng(1)
    points, order = random.random((rows, 3)), random.permutation(rows)
    assert np.array_equal(mixture(points).labels[order], mixture(points[order]).labels)


def test_a_weight_counts_as_so_many_copies():
    points = np.random.default_rng(0).normal(size=(200, 2))
    weights = np.where(points[:, 0] > 0.5, 4, 1)
    copied = mixture(points.repeat(weights, axis=0), 2).labels[weights.cumsum() - 1]
    assert adjusted_rand(mixture(points, 2, weights=weights).labels, copied) > 0.9


@pytest.mark.parametrize(("unit", "origin"), [(1e-100, 0), (1e100, 0), (1, 1e9)])
def test_the_unit_and_the_origin_do_not_matter(unit, origin):
    points, classes = cigars()
    assert adjusted_rand(classes, mixture(points * unit + origin).labels) > 0.98


@pytest.mark.parametrize("distinct", [1, 2, 3])
def test_there_are_no_more_clusters_than_different_rows(distinct):
    assert mixture(np.eye(3)[:distinct].repeat(5, axis=0)).cluster_count == distinct


def test_more_columns_than_rows_are_taken():
    classes = np.arange(60) % 3
    points = np.random.default_rng(0).normal(3 * np.eye(3).repeat(100, axis=1)[classes])
    assert adjusted_rand(classes, mixture(points).labels) == 1


def test_each_group_gets_its_own_clusters():
    points, classes = cigars()
    by = np.arange(len(points)) % 2
    assert adjusted_rand(2 * classes + by, mixture(points, by=by).labels) > 0.95


def test_sparse_rows_and_other_metrics_are_refused():
    with pytest.raises(InputError, match="averages coordinates"):
        mixture(cigars()[0], metric="manhattan")
    with pytest.raises(InputError, match="cannot use a sparse matrix"):
        mixture(sparse.random(60, 5000, 0.002, "csr", rng=0), metric="cosine")

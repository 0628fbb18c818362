"""k-means, through the public functions."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import densiscope
from densiscope.api import InputError
from densiscope.describe.point_explanations import explain_row
from densiscope.engine.agreement import adjusted_rand


def blobs(rows=600, centres=4, spread=0.5):
    corners = 10 * np.array([[0, 0], [1, 0], [0, 1], [1, 1], [2, 2]])[:centres]
    return make_blobs(rows, centers=corners, cluster_std=spread, random_state=0)


def test_it_agrees_with_scikit_learn_and_leaves_no_noise():
    points, _ = blobs(spread=2.5)
    result = densiscope.cluster(points, "kmeans", n_clusters=4)
    theirs = KMeans(4, n_init=10, random_state=0).fit(points)
    assert adjusted_rand(result.labels, theirs.labels_) > 0.99
    assert np.sum(result.extras["centre_distance"] ** 2) == pytest.approx(theirs.inertia_, 1e-3)
    assert result.labels.min() == 0
    assert not result.core.any()


@pytest.mark.parametrize("rows", [500, 9000])
def test_the_order_of_the_rows_changes_no_label(rows):
    rng = np.random.default_rng(1)
    points, order = rng.random((rows, 3)), rng.permutation(rows)
    first, second = (densiscope.cluster(p, "kmeans", n_clusters=7) for p in (points, points[order]))
    assert np.array_equal(first.labels[order], second.labels)


def test_the_number_of_clusters_is_suggested():
    points, classes = blobs(centres=5)
    assert densiscope.suggest(points, "kmeans") == {"n_clusters": 5}
    assert adjusted_rand(densiscope.cluster(points, "kmeans").labels, classes) == 1


def test_weights_pull_the_centres():
    points = np.array([[0.0], [4.0], [10.0]])
    result = densiscope.cluster(points, "kmeans", n_clusters=2, weights=[3, 1, 1])
    assert result.extras["centre_distance"] == pytest.approx([1, 3, 0])


def test_each_group_gets_its_own_centres():
    points, _ = blobs()
    groups = np.arange(len(points)) % 3
    result = densiscope.cluster(points, "kmeans", n_clusters=4, by=groups)
    assert result.cluster_count == 12
    assert len(set(zip(result.labels, groups, strict=True))) == 12
    assert np.array_equal(result.predict(points, by=groups), result.labels)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "mahalanobis"])
def test_its_own_rows_are_predicted_as_they_were_labelled(metric):
    points = np.random.default_rng(0).random((300, 3))
    result = densiscope.cluster(points, "kmeans", metric, n_clusters=5)
    assert np.array_equal(result.predict(points[:50]), result.labels[:50])


def test_sparse_rows_stay_sparse():
    rows = sparse.random_array((200, 5000), density=0.004, rng=0, format="csr")
    result = densiscope.cluster(rows, "kmeans", "cosine", n_clusters=3)
    assert result.cluster_count == 3
    assert np.array_equal(result.predict(rows[:20]), result.labels[:20])


@pytest.mark.parametrize("copies", [5, 3000])
def test_there_are_no_more_clusters_than_distinct_points(copies):
    points = np.vstack([np.repeat([[0.0, 0], [1, 1]], copies, axis=0), [[0.5, 0.6]]])
    assert densiscope.cluster(points, "kmeans", n_clusters=8).cluster_count == 3


def test_a_point_is_explained_by_its_nearest_centres():
    found = densiscope.cluster([[0.0], [2.0], [10.0]], "kmeans", n_clusters=2).findings
    algorithm = found.source.registry.algorithms["kmeans"]
    assert explain_row(found.run, algorithm, 0, None, "row {}".format, found.dataset)[:3] == [
        "Row 0 is a member of cluster 0.",
        "It joins the nearest centre, which is 1 away.",
        "The next nearest centre is 10 away.",
    ]


def test_its_steps_end_in_its_result():
    points = np.random.default_rng(0).random((200, 2))
    trace = densiscope.trace(points, "kmeans", n_clusters=5)
    sentences = [step.sentence for step in trace]
    assert sentences[0].startswith("Of the starting centres")
    assert "Round 2: each centre moves to the mean of its points." in sentences
    result = densiscope.cluster(points, "kmeans", n_clusters=5)
    assert np.array_equal(trace.labels_at(len(trace)), result.labels)


@pytest.mark.parametrize(
    ("points", "metric"), [(["ab", "abc", "xyz"], "edit"), (np.eye(3), "cityblock")]
)
def test_a_metric_without_straight_lines_is_refused(points, metric):
    with pytest.raises(InputError, match="averages coordinates"):
        densiscope.cluster(points, "kmeans", metric, n_clusters=2)


def test_loading_the_plugin_does_not_import_scikit_learn():
    code = "import sys, densiscope_plugins.algorithms.kmeans; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

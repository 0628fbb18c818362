"""How well clusters come back when the rows are resampled."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import densiscope
from densiscope.describe.stability import best_jaccard, describe_stability

BLOBS, _ = make_blobs(450, centers=[[0, 0], [20, 0], [0, 20]], cluster_std=0.5, random_state=0)
UNIFORM = np.random.default_rng(0).random((2000, 2))


def test_the_best_match_is_never_the_noise():
    labels, others = np.array([0, 0, 0, 1, 1, -1]), np.array([5, 5, 2, -1, -1, 5])
    best, has_rows = best_jaccard(labels, others, 3)
    assert best.tolist() == [2 / 4, 0, 0]
    assert has_rows.tolist() == [True, True, False]


@pytest.mark.parametrize(
    "settings",
    [
        {"eps": 2},
        {"algorithm": "hdbscan", "min_cluster_size": 50},
        {"algorithm": "optics", "min_samples": 5, "cut_eps": 2},
        {"algorithm": "java-dbscan", "eps": 4},
        {"algorithm": "kmeans", "n_clusters": 3},
        {"eps": 2, "weights": np.linspace(1, 2, len(BLOBS))},
    ],
)
def test_clear_blobs_always_come_back(settings):
    assert densiscope.cluster(BLOBS, **settings).stability().tolist() == [1, 1, 1]


def test_clusters_cut_from_uniform_noise_are_weak():
    result = densiscope.cluster(UNIFORM, eps=0.025, min_samples=5)
    assert 0.45 < result.stability().mean() < 0.65
    assert "weak" in result.clusters["stability note"].to_list()
    by_number = result.clusters.sort("cluster")["stability"].to_numpy()
    assert by_number == pytest.approx(result.stability())


def test_a_result_with_no_clusters_has_no_values():
    assert densiscope.cluster(UNIFORM, eps=1e-6).stability().shape == (0,)


def test_assigned_and_excluded_rows_do_not_count_against_a_cluster():
    far = np.random.default_rng(0).uniform(100, 5000, (100, 2))
    points = np.vstack([[[np.nan, 0]], BLOBS, far])
    assert densiscope.cluster(points, eps=2, noise="assign").stability().tolist() == [1, 1, 1]


def test_an_edited_cluster_is_judged_as_it_stands():
    merged = densiscope.cluster(BLOBS, eps=2).merge(0, 1)
    assert sorted(merged.stability()) == pytest.approx([0.5, 1], abs=0.05)


def test_only_the_clusters_that_are_kept_have_values():
    result = densiscope.cluster(np.vstack([BLOBS[:30] + 100, BLOBS]), eps=2, keep="size > 100")
    assert result.stability().tolist() == [1, 1, 1]


def test_the_weakest_cluster_is_named_first():
    said = describe_stability(np.array([0.7, 1, 0.4]))
    assert said == "The mean stability is 0.70, with 2 weak clusters: 2 (0.40), 0 (0.70)."

"""The setting `count`."""

from unittest import mock

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles

import densiscope
from densiscope.api import Algorithm, InputError, Parameter
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Matrix
from densiscope.host.registry import Registry
from densiscope.refine.chain import finished_run
from densiscope.suggest import suggester

ALGORITHMS = ["dbscan", "hdbscan", "optics", "gauss-dbscan", "java-dbscan", "kmeans"]


def two_pairs():
    """Four blobs, in two pairs that lie far apart."""
    centres = [[0, 0], [6, 0], [60, 0], [66, 0]]
    return make_blobs(400, centers=centres, cluster_std=0.6, random_state=0)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("count", [1, 2, 4])
def test_each_level_of_groups_is_found_and_repeated(algorithm, count):
    points, classes = two_pairs()
    result = densiscope.cluster(points, algorithm, count=count)
    assert result.cluster_count == count
    assert count == 1 or adjusted_rand(result.labels, classes // (4 // count)) > 0.85
    assert result.settings["count"] == count
    assert np.array_equal(densiscope.cluster(points, **result.settings).labels, result.labels)


def test_four_groups_beat_one_giant_and_three_crumbs():
    centres = [[0, 0], [5, 0], [0, 5], [5, 5]]
    points, classes = make_blobs(800, centers=centres, cluster_std=0.8, random_state=0)
    crumbs = np.repeat([[40, 40], [-40, 40], [40, -40]], 4, axis=0)
    crumbs = crumbs + np.random.default_rng(0).normal(0, 0.3, crumbs.shape)
    result = densiscope.cluster(np.vstack([points, crumbs]), count=4)
    assert adjusted_rand(result.labels[:800], classes) > 0.85


def test_a_small_distant_group_beats_a_cut_through_a_large_one():
    points, classes = make_blobs([2000, 15], centers=[[0, 0], [20, 0]], random_state=0)
    assert adjusted_rand(densiscope.cluster(points, count=2).labels, classes) > 0.7


def test_a_third_party_algorithm_is_tuned_by_its_first_parameter():
    def run(index, width):
        across = index.coordinates().points[:, 0]
        labels = np.unique(across // width, return_inverse=True)[1]
        return densiscope.Result(labels, np.ones(len(index), bool))

    bands = Algorithm("bands", run, parameters=(Parameter("width", float, 1.0, above=0),))
    points = np.random.default_rng(0).random((200, 2))
    registry = Registry()
    registry.algorithms.add([bands], registry.plugins[0])
    run = finished_run(Matrix(points, registry), Settings("bands", count=5))
    assert run.result.cluster_count == 5


def test_rings_are_not_cut_into_round_pieces():
    points, classes = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    assert adjusted_rand(densiscope.cluster(points, count=2).labels, classes) > 0.98


def test_clusters_are_counted_after_the_least_size():
    points, _ = make_blobs([200, 200, 12], centers=[[0, 0], [20, 0], [90, 0]], random_state=0)
    result = densiscope.cluster(points, count=2, least_size=50, min_samples=4)
    assert result.cluster_count == 2
    assert np.bincount(result.labels[result.labels >= 0]).min() > 190


def test_a_count_that_does_not_exist_names_the_nearest():
    corners = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], 20, axis=0)
    with pytest.raises(InputError, match=r"give 3 clusters\. The nearest counts are 1 and 4\."):
        densiscope.cluster(corners, count=3)
    with pytest.raises(InputError, match=r"The nearest count is 4\."):
        densiscope.cluster(corners, "kmeans", count=6)


def test_a_given_eps_is_kept_or_refused():
    points, _ = two_pairs()
    assert densiscope.cluster(points, count=4, eps=1).settings["eps"] == 1
    with pytest.raises(InputError, match=r"with the given eps .* nearest count is 2"):
        densiscope.cluster(points, count=4, eps=20)
    with pytest.raises(InputError, match="make 2 clusters, but `count` is 4"):
        densiscope.cluster(points, count=4, eps=20, min_samples=5)


def test_the_scaling_is_chosen_too():
    points, classes = make_blobs(300, centers=[[0, 0], [0, 9], [0, 18]], random_state=0)
    result = densiscope.cluster(points * [1000, 1], "kmeans", count=3)
    assert result.settings["scale"] == "standard"
    assert adjusted_rand(result.labels, classes) > adjusted_rand(
        densiscope.cluster(points * [1000, 1], "kmeans", count=3, scale="none").labels, classes
    )


def test_many_overlapping_rows_are_counted_in_their_embedding_alone(monkeypatch):
    points, classes = make_blobs(1500, 16, centers=4, center_box=(-2, 2), random_state=0)
    monkeypatch.setattr(suggester, "_MOST_ROWS_TO_COUNT_UNREDUCED", 1000)
    with mock.patch.object(suggester, "CountSearch", wraps=suggester.CountSearch) as searches:
        result = densiscope.cluster(points, count=4, noise="assign")
    assert adjusted_rand(result.labels, classes) > 0.9
    assert {call.args[0].dataset.points.values.shape[1] for call in searches.mock_calls} == {2}


def test_suggest_gives_the_values_for_a_count():
    points, _ = two_pairs()
    assert densiscope.cluster(points, **densiscope.suggest(points, count=2)).cluster_count == 2


@pytest.mark.parametrize("count", [0, -1, 2.5, "many"])
def test_a_bad_count_is_refused(count):
    with pytest.raises(InputError, match="count must be"):
        densiscope.cluster(np.eye(3), count=count)


def test_every_alternative_to_a_count_can_be_run():
    points, _ = two_pairs()
    found = densiscope.alternatives(points, count=2)
    counts = [densiscope.cluster(points, **each).cluster_count for each in found]
    assert counts[0] == 2
    assert 4 in counts

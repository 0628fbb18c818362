"""Communities, on generated vectors whose groups are known."""

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score, silhouette_score

import densiscope
from densiscope.api import NOISE, InputError
from densiscope.engine.reasons import Verdict
from densiscope_plugins.algorithms import communities
from densiscope_plugins.algorithms._community_search import CommunitySearch, silhouette, unit
from densiscope_plugins.algorithms._louvain import louvain, modularity
from prepared import prepared


def embeddings(sizes, spread=1.3, seed=0, width=96):
    random = np.random.default_rng(seed)
    classes = np.arange(len(sizes)).repeat(sizes)
    centres = random.normal(size=(len(sizes), width))
    return centres[classes] + random.normal(1, spread, (len(classes), width)), classes


def cluster(vectors, **settings):
    return densiscope.cluster(vectors, "communities", metric="cosine", **settings)


def test_louvain_finds_a_ring_of_cliques_and_joins_them_at_a_low_resolution():
    cliques = np.arange(8).repeat(5)
    links = (cliques[:, None] == cliques) - np.eye(40)
    last, first = np.arange(4, 40, 5), np.arange(5, 41, 5) % 40
    links[last, first] = links[first, last] = 1
    graph, random = csr_array(links), np.random.default_rng(0)
    assert adjusted_rand_score(cliques, louvain(graph, 1, random)) == 1
    assert modularity(graph, cliques) == pytest.approx(10 / 11 - 1 / 8)
    assert louvain(graph, 0.01, random).max() == 0


def test_the_silhouette_is_that_of_scikit_learn():
    vectors, classes = embeddings([30, 12, 1, 2])
    expected = silhouette_score(vectors, classes, metric="cosine")
    assert silhouette(unit(vectors), classes) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "sizes",
    [[200, 200], [300, 40], [150] * 4, [15] * 40, [300, 150, 80, 40, 20, 20, 12, 12], [12] * 4],
    ids=["two", "two-skewed", "broad", "fine", "skewed", "few-rows"],
)
def test_it_finds_the_level_and_places_every_row(sizes):
    vectors, classes = embeddings(sizes)
    result = cluster(vectors)
    assert adjusted_rand_score(classes, result.labels) > 0.95
    assert result.labels.min() == 0
    assert (np.diff(np.bincount(result.labels)) <= 0).all()


def test_broad_groups_come_before_the_tighter_groups_inside_them():
    random = np.random.default_rng(0)
    stories = np.arange(120).repeat(8)
    sections = stories // 30
    vectors = 0.9 * random.normal(size=(4, 200))[sections] + random.normal(size=(120, 200))[stories]
    vectors += random.normal(0, 2, vectors.shape)
    assert adjusted_rand_score(sections, cluster(vectors).labels) > 0.8


def test_a_few_odd_rows_do_not_hide_the_groups_among_the_rest():
    vectors, classes = embeddings([80] * 7, spread=2.8)
    vectors[classes == 0] = -3 * vectors.mean(axis=0) + 0.1 * vectors[classes == 0]
    assert cluster(vectors).cluster_count == 7


def test_loose_handfuls_are_too_fine_for_a_first_answer():
    vectors, _ = embeddings([5] * 160, spread=1.8)
    assert CommunitySearch(vectors, 1).best_count <= 1.5 * 800**0.5


@pytest.mark.parametrize("count", [5, 100, 200, 1200])
@pytest.mark.parametrize("decay", [0, 0.7, 1, 2])
def test_random_vectors_have_no_groups(count, decay):
    vectors = np.random.default_rng(count).normal(size=(count, 128)) / np.arange(1, 129) ** decay
    run = prepared(vectors, metric="cosine").run("communities")
    assert (run.result.cluster_count, run.reason.verdict) == (1, Verdict.NO_GROUPS)


@pytest.mark.parametrize("count", [1, 2, 7, 150, 240])
def test_any_count_is_met_exactly(count):
    vectors, _ = embeddings([60] * 4)
    assert cluster(vectors, n_communities=count).cluster_count == count
    assert cluster(vectors, count=count).cluster_count == count


@pytest.mark.parametrize("distinct", [1, 2, 3])
def test_there_are_no_more_communities_than_distinct_rows(distinct):
    vectors = embeddings([distinct])[0].repeat(4, axis=0)
    assert cluster(vectors, n_communities=5).cluster_count == distinct


@pytest.mark.parametrize("most_searched", [150, 5000])
def test_neither_the_order_of_rows_nor_copies_change_a_label(most_searched, monkeypatch):
    monkeypatch.setattr(communities, "_MOST_SEARCHED", most_searched)
    vectors, _ = embeddings([60] * 6, spread=3)
    rows = np.random.default_rng(1).permutation(np.append(np.arange(360), [7] * 50 + [8, 9]))
    labels = cluster(vectors, n_communities=9).labels
    assert (cluster(vectors[rows], n_communities=9).labels == labels[rows]).all()


def test_rows_beyond_the_sample_and_new_rows_are_placed(monkeypatch):
    monkeypatch.setattr(communities, "_MOST_SEARCHED", 150)
    vectors, classes = embeddings([120] * 5)
    result = cluster(vectors[::2])
    predicted = result.predict(vectors)
    assert (predicted[::2] == result.labels).all()
    assert adjusted_rand_score(classes, predicted) > 0.95


def test_group_by_divides_the_communities():
    vectors, classes = embeddings([40] * 3)
    shops = np.where((np.arange(120) % 2 == 1) & (classes > 0), "north", "south")
    frame = pl.DataFrame(vectors).with_columns(shop=shops)
    result = cluster(frame, by="shop")
    assert adjusted_rand_score(2 * classes + (shops == "north"), result.labels) == 1
    assert (result.predict(frame) == result.labels).all()
    assert result.predict(frame[:1].with_columns(shop=pl.lit("north")))[0] == NOISE


def test_points_in_a_plane_are_refused():
    with pytest.raises(InputError, match="at least 8 columns of numbers"):
        cluster(np.random.default_rng(0).normal(size=(50, 2)))

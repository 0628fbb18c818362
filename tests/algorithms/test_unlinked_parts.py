"""HDBSCAN where some distances are infinite or absent, so that the rows fall into parts."""

import numpy as np
import pytest
from hypothesis import given
from scipy.sparse import csr_array

import densiscope
import reference
from densiscope.estimators import HDBSCAN
from support import CASES, SHAPES, distance_matrix, randoms

ISLANDS = CASES / "islands.csv"
TWO_FOURS = [0] * 4 + [1] * 4


def island_matrix():
    return np.loadtxt(ISLANDS, delimiter=",", skiprows=1, usecols=range(1, 9))


def as_graph(matrix):
    cells = np.nonzero(np.isfinite(matrix))
    return csr_array((matrix[cells], cells), matrix.shape)


def broken_distances(rng, count=70):
    """Distances with the long ones removed, and those between a few random parts."""
    matrix = distance_matrix(SHAPES[rng.choice(["blobs", "copies"])](rng, count, 2), "euclidean")
    parts = rng.zipf(1.6, count) % 5
    matrix[
        (matrix > np.quantile(matrix, rng.choice([0.1, 0.3, 1]))) | (parts != parts[:, None])
    ] = np.inf
    return matrix


def test_each_island_of_a_file_is_a_cluster():
    result = densiscope.cluster(densiscope.read_table(ISLANDS), "hdbscan", min_cluster_size=3)
    assert result.labels.tolist() == TWO_FOURS


@pytest.mark.parametrize("form", [np.asarray, as_graph])
def test_islands_through_the_estimator(form):
    matrix = form(island_matrix())
    model = HDBSCAN(min_cluster_size=3, metric="precomputed").fit(matrix)
    assert model.labels_.tolist() == model.predict(matrix).tolist() == TWO_FOURS
    new = np.full((2, 8), np.inf)
    new[0, 5] = 1e9
    assert model.predict(form(new)).tolist() == [1, -1]


def test_a_row_with_no_link_is_an_outlier():
    matrix = np.pad(island_matrix(), (0, 1), constant_values=np.inf)
    matrix[8, 8] = 0
    result = densiscope.cluster(matrix, "hdbscan", "precomputed", min_cluster_size=3)
    assert result.labels.tolist() == [*TWO_FOURS, -1]
    assert result.extras["outlier"][8] == 1


@pytest.mark.parametrize(("branches", "labels"), [("1,2", TWO_FOURS), ("2", [-1] * 4 + [0] * 4)])
def test_an_island_can_be_kept_by_hand(branches, labels):
    given = {"min_cluster_size": 3, "branches": branches}
    result = densiscope.cluster(island_matrix(), "hdbscan", "precomputed", **given)
    assert result.labels.tolist() == labels


@pytest.mark.parametrize("form", [np.asarray, as_graph])
@given(rng=randoms)
def test_parts_against_the_reference_in_each_group(form, rng):
    matrix = broken_distances(rng)
    groups = rng.integers(rng.choice([1, 3]), size=len(matrix))
    given = {
        "min_cluster_size": int(rng.choice([2, 3, 6])),
        "min_samples": int(rng.choice([1, 2, 4])),
        "selection": str(rng.choice(["eom", "leaf"])),
    }
    trace = densiscope.trace(form(matrix), "hdbscan", "precomputed", by=groups, **given)
    labels = trace.run.result.labels
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        expected = reference.hdbscan(matrix[np.ix_(rows, rows)], **given)
        own = np.searchsorted(np.unique(np.append(labels[rows], -1)), labels[rows]) - 1
        assert own.tolist() == expected.tolist()


@pytest.mark.parametrize("algorithm", ["hdbscan", "optics"])
def test_suggested_settings_find_the_islands(algorithm):
    parts = np.arange(150) // 50
    matrix = distance_matrix(np.random.default_rng(0).normal(size=(150, 2)), "euclidean")
    matrix[parts != parts[:, None]] = np.inf
    labels = densiscope.cluster(as_graph(matrix), algorithm, "precomputed").labels
    assert (labels == parts)[labels >= 0].all()
    assert labels.max() == 2

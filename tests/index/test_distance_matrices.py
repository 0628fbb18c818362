"""Distances that are given, in each form, cluster as the points behind them do."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import densiscope
from densiscope.api import InputError
from densiscope.engine.agreement import adjusted_rand
from densiscope.picture.layout.plane_projection import distance_layout

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.normal(size=(300, 2)) + RANDOM.integers(3, size=(300, 1)) * 7
POINTS[5] = POINTS[6]
NEW = RANDOM.normal(size=(40, 2)) * 4
SQUARE = cdist(POINTS, POINTS)
OPTIONS = {
    "dbscan": {"eps": 0.5, "min_samples": 5, "border": "nearest"},
    "java-dbscan": {"eps": 0.5, "min_samples": 5},
    "gauss-dbscan": {"eps": 0.9, "min_samples": 5},
    "hdbscan": {"min_cluster_size": 8},
    "optics": {"min_samples": 6, "xi": 0.05},
}


def graph(matrix, radius=np.inf):
    cells = np.nonzero(matrix <= radius)
    return sparse.coo_array((matrix[cells], cells), matrix.shape)


def labels(matrix, **options):
    options = options or OPTIONS["dbscan"]
    return densiscope.cluster(matrix, metric="precomputed", **options).labels.tolist()


FORMS = {
    "square": SQUARE,
    "condensed": pdist(POINTS),
    "upper": np.triu(SQUARE),
    "lower": np.tril(SQUARE),
    "lower with gaps": np.where(np.tri(300, k=-1), SQUARE, np.nan),
    "short rows": [row[: at + 1].tolist() for at, row in enumerate(SQUARE)],
    "short rows, no diagonal": [row[:at].tolist() for at, row in enumerate(SQUARE)],
    "shrinking rows": [row[at:].tolist() for at, row in enumerate(SQUARE)],
    "rounded": SQUARE * (1 + 1e-15 * np.tri(300)) - 1e-16 * np.eye(300),
    "float32": SQUARE.astype(np.float32),
    "infinite": np.where(SQUARE > 1, np.inf, SQUARE),
    "graph": graph(SQUARE, 1),
    "half a graph": sparse.triu(graph(SQUARE, 1), 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form(form):
    assert labels(FORMS[form]) == densiscope.cluster(POINTS, **OPTIONS["dbscan"]).labels.tolist()


@pytest.mark.parametrize("by", [None, np.arange(300) % 2], ids=["whole", "groups"])
@pytest.mark.parametrize("form", [np.asarray, graph])
@pytest.mark.parametrize("algorithm", OPTIONS)
def test_every_algorithm_and_new_rows(algorithm, form, by):
    options = OPTIONS[algorithm] | {"by": by}
    if algorithm == "dbscan":
        options["weights"] = np.where(np.arange(300) % 9, np.arange(300) % 3, np.nan)
    wanted = densiscope.cluster(POINTS, algorithm, **options)
    found = densiscope.cluster(form(SQUARE), algorithm, "precomputed", **options)
    assert np.array_equal(found.labels, wanted.labels)
    by = None if by is None else by[:40]
    for new in (cdist(NEW, POINTS), graph(cdist(NEW, POINTS))):
        assert np.array_equal(found.predict(new, by=by), wanted.predict(NEW, by=by))


@pytest.mark.parametrize("algorithm", OPTIONS)
def test_an_absent_pair_is_infinitely_far(algorithm):
    options = {"algorithm": algorithm, **OPTIONS[algorithm]}
    assert labels(graph(SQUARE, 1), **options) == labels(FORMS["infinite"], **options)


def test_a_stored_zero_is_near():
    stored = sparse.csr_array(([0.0], ([0], [2])), (3, 3))
    assert labels(stored, eps=1, min_samples=2) == [0, -1, 0]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("matrix", "said"),
    [
        ([[0, 1, 2], [1, 0, 3], [2, 4, 0]], "row 2, column 3 has 3, and row 3, column 2 has 4"),
        ([[0, 1, 2], [1, 0, 3], [-2, 3, 0]], "negative, and row 3, column 1 has -2"),
        ([[0, 0, 0], [1, 0, 0], [2, -3, 0]], "negative, and row 3, column 2 has -3"),
        ([[0, np.nan, 2], [np.nan, 0, 3], [2, 3, 0]], "row 1, column 2 is missing"),
        ([[1, 0.5], [0.5, 1]], "row 1, column 1 has 1. If these are similarities"),
        ([[0, 1, 2], [1, 0, 3]], r"the shape \(2, 3\)"),
    ],
)
def test_a_fault_is_named_with_its_cell(matrix, said, form):
    with pytest.raises(InputError, match=said):
        labels(form(np.array(matrix)))


def test_faults_of_new_rows():
    found = densiscope.cluster(SQUARE, metric="precomputed", eps=0.5)
    with pytest.raises(InputError, match="distances to the 300 rows"):
        found.predict(NEW)
    with pytest.raises(InputError, match="row 1, column 2 has -"):
        found.predict(-SQUARE[:1])
    new = SQUARE[:2].copy()
    new[1, 7] = np.nan
    assert found.predict(new).tolist() == [found.labels[0], -2]


@pytest.mark.parametrize("matrix", [SQUARE / 100, graph(SQUARE / 100, 0.03)], ids=["all", "graph"])
def test_the_suggestion_and_the_layout_show_the_groups(matrix):
    found = densiscope.cluster(matrix, metric="precomputed")
    assert adjusted_rand(found.labels, np.round(POINTS.mean(axis=1) / 7).astype(int)) > 0.95
    assert (found.scores["Silhouette"] is None) == sparse.issparse(matrix)
    plane = distance_layout(found.findings.dataset.index)
    nearest = np.argsort(cdist(plane, plane), axis=1)[:, 1]
    assert np.mean(found.labels[nearest] == found.labels) > 0.95

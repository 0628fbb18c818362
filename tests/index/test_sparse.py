"""Sparse rows give the labels of the same rows with their zeros, and never fill the zeros in."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import densiscope
from densiscope.api import InputError, SparseRows
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.sparse_axes import sparse_components
from tests import reference

EPS = {"cosine": 0.4, "euclidean": 5.0, "jaccard": 0.7}


def documents(count=150, words=300, topics=3, seed=0, length=25):
    """Word counts: a few words that all use, and some for each topic."""
    random = np.random.default_rng(seed)
    topic = random.integers(topics, size=count)
    ranks = np.minimum(random.zipf(1.4, (count, length)) - 1, words // (topics + 1) - 1)
    is_own = random.random(ranks.shape) < 0.7
    columns = ranks + is_own * (topic[:, None] + 1) * (words // (topics + 1))
    cells = np.arange(count).repeat(length), columns.ravel()
    return sparse.csr_array((np.ones(columns.size), cells), (count, words)), topic


def distances(a, b, metric):
    a, b = (each.toarray() for each in (a, b))
    return cdist(a != 0, b != 0, metric) if metric == "jaccard" else cdist(a, b, metric)


@pytest.mark.parametrize("metric", EPS)
def test_dbscan_equals_scikit_learn_on_scipys_distances(metric):
    from sklearn.cluster import DBSCAN

    matrix = documents()[0]
    matrix = sparse.vstack([matrix, matrix[:40], matrix[:40], matrix[:80]])  # Over 300, with piles.
    for rows in (matrix[:150], matrix):
        weights = np.arange(rows.shape[0]) % 3
        peer = DBSCAN(EPS[metric] * (1 + 1e-9), min_samples=6, metric="precomputed")
        wanted = peer.fit_predict(distances(rows, rows, metric), sample_weight=weights)
        assert wanted.max() > 0
        for form in (rows, rows.toarray()):
            found = densiscope.cluster(
                form, metric=metric, eps=EPS[metric], min_samples=6, weights=weights
            )
            assert np.array_equal(found.labels, wanted)


@pytest.mark.parametrize("by", [None, np.arange(150) % 2], ids=["whole", "groups"])
@pytest.mark.parametrize("metric", EPS)
@pytest.mark.parametrize(
    "algorithm", ["dbscan", "java-dbscan", "gauss-dbscan", "hdbscan", "optics"]
)
def test_every_algorithm_agrees_with_given_distances(algorithm, metric, by):
    matrix, new = documents()[0], documents(30, seed=1)[0]
    options = {"hdbscan": {"min_cluster_size": 8}, "optics": {"min_samples": 5, "xi": 0.05}}.get(
        algorithm, {"eps": EPS[metric], "min_samples": 4}
    )
    found = densiscope.cluster(matrix, algorithm, metric, by=by, **options)
    given = distances(matrix, matrix, metric)
    wanted = densiscope.cluster(given, algorithm, "precomputed", by=by, **options)
    assert isinstance(found.findings.dataset.space.points, SparseRows)
    assert np.array_equal(found.labels, wanted.labels)
    by = None if by is None else by[:30]
    labels = wanted.predict(distances(new, matrix, metric), by=by)
    assert np.array_equal(found.predict(new, by=by), labels)
    assert np.array_equal(found.predict(new.toarray(), by=by), labels)


@pytest.mark.parametrize(
    "form", ["csc_array", "coo_matrix", "lil_matrix", "dok_array", "bsr_array"]
)
def test_any_format_and_type(form):
    matrix = documents()[0]
    wanted = densiscope.cluster(matrix.toarray(), metric="cosine", eps=0.4).labels
    found = densiscope.cluster(getattr(sparse, form)(matrix.astype("u1")), metric="cosine", eps=0.4)
    assert np.array_equal(found.labels, wanted)


def test_repeated_cells_add_up_and_the_callers_matrix_is_left_alone():
    matrix = sparse.csr_array(([1.0, 2, 2, 4, 1], [50, 3, 3, 3, 50], [0, 3, 5]), (2, 60))
    assert densiscope.cluster(matrix, eps=1e-9, min_samples=2).labels.tolist() == [0, 0]
    assert matrix.indices.tolist() == [50, 3, 3, 3, 50]


def wide(*rows):
    return sparse.csr_array(np.pad(np.array(rows, float), [(0, 0), (0, 60)]))


def test_large_offsets_lose_no_digits():
    rows = wide(*([1.7e9 + step] for step in (0, 1, 2, 10, 11, 12)))
    assert densiscope.cluster(rows, eps=1.5, min_samples=2).labels.tolist() == [0, 0, 0, 1, 1, 1]
    rows = wide([0.1], [0.2], [0.3], [0.4])
    assert densiscope.cluster(rows, eps=0.1, min_samples=2).labels.tolist() == [0] * 4


def test_empty_rows_and_gaps():
    rows = wide([7, 0], [0, 0], [1, 0], [2, 0], [np.nan, 1])
    rows.data[0] = 0  # A stored zero.
    for metric, wanted in {
        "cosine": [-2, -2, 0, 0, -2],
        "jaccard": [0, 0, 1, 1, -2],
        "euclidean": [0, 0, -1, -1, -2],
    }.items():
        found = densiscope.cluster(rows, metric=metric, eps=0.1, min_samples=2)
        assert found.labels.tolist() == wanted
    assert densiscope.cluster(sparse.csr_array((6, 99)), eps=1).labels.tolist() == [0] * 6


def hashed(matrix):
    """The same rows in more columns than any machine could hold."""
    parts = matrix.data, matrix.indices.astype(np.int64) * 2**24, matrix.indptr
    return sparse.csr_array(parts, (matrix.shape[0], 2**24 * matrix.shape[1]))


def test_what_needs_the_zeros_gets_them_if_they_fit():
    matrix = documents()[0]
    for options in ({"metric": "cityblock", "eps": 20}, {"scale": "minmax", "eps": 1.5}):
        found, wanted = (densiscope.cluster(m, **options) for m in (matrix, matrix.toarray()))
        assert np.array_equal(found.labels, wanted.labels)
        assert np.array_equal(found.predict(matrix), wanted.labels)
        with pytest.raises(
            InputError, match=r"Filling in the zeros.*To save memory, use the cosine"
        ):
            densiscope.cluster(hashed(matrix), **options)


@pytest.mark.parametrize("metric", [None, "jaccard"])
def test_the_suggestion_and_all_that_is_said_of_it_need_no_zeros(metric, tmp_path):
    matrix, topic = documents(300)
    found = densiscope.cluster(hashed(matrix), metric=metric, reduce="none")
    assert found.settings["metric"] == (metric or "cosine")
    assert adjusted_rand(found.labels, topic) > 0.95
    for cluster, term in found.profiles["cluster", "term 1"].rows():
        column = (int(term.removeprefix("column ")) - 1) // 2**24
        assert column // 75 == 1 + topic[found.labels == cluster][0]
    found.report(tmp_path / "report.html")
    assert term in (tmp_path / "report.html").read_text("utf-8")


def test_components_equal_those_of_the_dense_rows():
    matrix = documents()[0]
    points, shares = sparse_components(SparseRows.of(matrix), 2)
    directions, lengths, _ = np.linalg.svd(matrix.toarray() - matrix.mean(axis=0))
    assert np.allclose(np.abs(points), np.abs(directions[:, :2] * lengths[:2]), atol=1e-4)
    assert np.allclose(shares, lengths[:2] ** 2 / (lengths**2).sum())


@pytest.mark.parametrize("metric", EPS)
def test_against_the_reference(metric):
    matrix, eps = documents(80)[0], EPS[metric]
    given = distances(matrix, matrix, metric)
    np.fill_diagonal(given, 0)
    index = densiscope.cluster(matrix, metric=metric, eps=eps).findings.dataset.index
    some = np.array([7, 3, 3, 60])
    assert np.allclose(index.distances(some, some[::-1]), given[np.ix_(some, some[::-1])], 1e-12)
    for algorithm, options, wanted in (
        ("dbscan", {"eps": eps, "border": "nearest"}, reference.dbscan(given, eps, 4, "nearest")),
        ("java-dbscan", {"eps": eps}, reference.java_dbscan(given, eps, 4)),
        ("gauss-dbscan", {"eps": eps}, reference.gauss_dbscan(given, eps, 4)),
        ("hdbscan", {"min_cluster_size": 6}, reference.hdbscan(given, 6, 4)),
    ):
        found = densiscope.cluster(matrix, algorithm, metric, min_samples=4, **options)
        assert np.array_equal(found.labels, wanted[0] if isinstance(wanted, tuple) else wanted)

import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_iris

import densiscope
from benchmarks import workloads
from densiscope.api import SLACK, threads

EUCLIDEAN = ["blobs2d", "uniform2d", "hotspots2d", "surfaces3d", "blobs5d", "blobs16d"]


@pytest.mark.parametrize(
    ("name", "scale"),
    [("small2d", 1), *[(name, 0.06) for name in EUCLIDEAN], ("cityblock2d", 0.1)]
    + [("embeddings384d", 0.15)],
)
def test_workloads(name, scale):
    work = workloads.make(name, seed=3, scale=scale)
    points = work.points.astype(float)
    peer = DBSCAN(work.eps * SLACK, min_samples=work.min_samples, metric=work.metric).fit(points)
    result = densiscope.cluster(
        work.points, metric=work.metric, eps=work.eps, min_samples=work.min_samples
    )
    assert (result.labels == peer.labels_).all()
    assert (np.flatnonzero(result.core) == peer.core_sample_indices_).all()


@pytest.mark.parametrize(
    ("eps", "min_samples", "sizes"), [(0.4, 4, [25, 47, 38, 36, 4]), (0.42, 5, [29, 48, 37, 36])]
)
def test_published_iris_results(eps, min_samples, sizes):
    result = densiscope.cluster(load_iris().data, eps=eps, min_samples=min_samples)
    assert np.bincount(result.labels + 1).tolist() == sizes


@pytest.mark.parametrize("algorithm", ["dbscan", "java-dbscan", "gauss-dbscan", "hdbscan"])
def test_the_number_of_threads_makes_no_difference(algorithm, monkeypatch):
    work = workloads.make("uniform2d", scale=0.3)
    settings = {"min_cluster_size": 8} if algorithm == "hdbscan" else {"eps": work.eps}
    results = []
    for count in (1, 7):
        monkeypatch.setattr(threads, "THREADS", count)
        with threads.ThreadPoolExecutor(count) as pool:
            monkeypatch.setattr(threads, "_pool", pool)
            results.append(densiscope.cluster(work.points, algorithm, **settings).labels)
    assert (results[0] == results[1]).all()

"""Sparse rows and distance matrices, beside scikit-learn: python -m benchmarks.sparse"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.neighbors import radius_neighbors_graph
from sklearn.preprocessing import normalize

import densiscope
from benchmarks.timing import peak_memory, print_header, print_row, race, seconds


def documents(count: int, words: int, topics: int = 30) -> sparse.csr_array:
    """Word counts with Zipf's frequencies. Half of a document's words are from its topic."""
    random = np.random.default_rng(0)
    lengths = random.lognormal(np.log(130), 0.5, count).astype(int) + 1
    rows = np.arange(count).repeat(lengths)
    frequencies = 1 / np.arange(1, words + 1)
    ranks = random.choice(words, len(rows), p=frequencies / frequencies.sum())
    vocabularies = np.array([random.permutation(words) for _ in range(topics)])
    own = vocabularies[random.integers(topics, size=count)[rows], ranks]
    columns = np.where(random.random(len(rows)) < 0.5, own, ranks)
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), cells), (count, words))


def write_cluto(matrix: sparse.csr_array, path: Path) -> None:
    with path.open("w") as file:
        print(*matrix.shape, matrix.nnz, file=file)
        for start, stop in zip(matrix.indptr, matrix.indptr[1:], strict=False):
            pairs = zip(matrix.indices[start:stop] + 1, matrix.data[start:stop], strict=True)
            print(*(f"{column} {value:g}" for column, value in pairs), file=file)


def compare(title: str, points: object, metric: str, eps: float, theirs: object = None) -> None:
    labels = {}

    def own() -> None:
        labels["own"] = densiscope.cluster(points, metric=metric, eps=eps, min_samples=5).labels

    def peer() -> None:
        # The slack is part of Densiscope's radius, and word counts tie often.
        estimator = DBSCAN(eps * (1 + 1e-9), metric=metric, n_jobs=-1)
        labels["peer"] = estimator.fit_predict(points if theirs is None else theirs)

    ours, peers = race(own, peer, rounds=3)
    is_same = np.array_equal(labels["own"], labels["peer"])
    print_row(title, labels["own"].max() + 1, ours, peers, peers / ours, is_same)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=30_000)
    count = parser.parse_args().documents
    densiscope.cluster(documents(4000, 5000), metric="cosine", eps=0.2)  # Loads the kernels.

    print_header(["CLUTO file", "Open and cluster (s)", "Memory (MB)"])
    with tempfile.TemporaryDirectory() as folder:
        write_cluto(documents(20_000, 5000), path := Path(folder, "words.mat"))
        taken = []

        def from_file() -> None:
            densiscope.cluster(densiscope.read_table(path), metric="cosine", eps=0.2)

        memory = peak_memory(lambda: taken.append(seconds(from_file)))
        print_row("20,000 by 5,000", taken[0], memory // 10**6)

    print_header(["Input", "Clusters", "Densiscope (s)", "scikit-learn (s)", "Ratio", "Same"])
    matrix = documents(count, 50_000)
    compare(f"{count:,} documents, cosine", matrix, "cosine", 0.25)
    compare(f"{count:,} documents of unit length, euclidean", normalize(matrix), "euclidean", 0.7)
    few = documents(1000, 2000)  # scikit-learn takes only dense rows under Jaccard.
    compare("1,000 documents, jaccard", few, "jaccard", 0.85, few.toarray() > 0)
    points = np.random.default_rng(0).random((200_000, 2))
    compare("10,000 square, precomputed", cdist(*[points[:10_000]] * 2), "precomputed", 0.012)
    graph = radius_neighbors_graph(points, 0.004, mode="distance")
    compare("200,000 in a graph, precomputed", graph, "precomputed", 0.003)

    print_header(["With no settings", "Seconds"])
    densiscope.cluster(documents(4000, 5000))
    print_row(f"{count:,} documents", seconds(lambda: densiscope.cluster(matrix)))


if __name__ == "__main__":
    main()

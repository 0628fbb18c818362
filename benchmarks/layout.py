"""UMAP beside umap-learn, and large sets of vectors beside EVoC.

`python -m benchmarks.layout [umap | large]` needs `pip install umap-learn evoc`. Times are of the
processor, over all threads, after a first run that compiles. Scores are adjusted Rand indices, with
noise as one group.
"""

import sys
import time
from functools import cache

import numpy as np

import densiscope
from benchmarks.grown_vectors import drawn, grow, spliced, turned
from benchmarks.problems import DATA, read_labelled_table
from benchmarks.timing import print_header, print_row
from densiscope.api import NormSpace
from densiscope.engine.agreement import adjusted_rand
from densiscope.index.choosing import build_index
from densiscope_plugins.transforms.reduction import embed

LARGE = [
    ("stackoverflow", spliced),
    ("banking", spliced),
    ("agnews", spliced),
    ("stackoverflow", drawn),
    ("banking", drawn),
    ("agnews", drawn),
    ("stackoverflow", turned),
]


@cache
def real_vectors(name):
    table = densiscope.read_table(DATA / "texts" / f"{name}.csv")
    findings = densiscope.cluster(table, find="topics", columns=["text"]).findings
    vectors = findings.source.dataset(findings.run.settings).space.points
    return vectors, table.cells["label"].rank("dense").to_numpy().astype(int) - 1


def timed(work, *arguments):
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def purity(points, classes):
    """The share of the ten nearest rows that are of a row's own class, for 500 rows."""
    probes = np.random.default_rng(0).choice(len(points), 500, replace=False)
    closeness = points[probes] @ points.T - np.square(points).sum(axis=1) / 2
    closeness[np.arange(len(probes)), probes] = -np.inf
    nearest = np.argpartition(-closeness, 10, axis=1)[:, :10]
    return float(np.mean(classes[nearest] == classes[probes, None]))


def umap():
    from umap import UMAP

    def ours(points):
        index = build_index(NormSpace(points))
        return embed(index, 25, 0.0, 2)[index.points_by_row]

    def theirs(points):
        return UMAP(25, min_dist=0.0, compatibility_layout=False).fit_transform(points)

    print_header(["rows", "ours, s", "umap-learn, s", "our purity", "its purity"])
    sets = {name: read_labelled_table(name) for name in ("digits", "optdigits")}
    sets |= {name: real_vectors(name) for name in ("banking", "stackoverflow")}
    for name, (points, classes) in sets.items():
        runs = [[timed(each, points) for _ in range(2)][-1] for each in (ours, theirs)]
        layouts, seconds = zip(*runs, strict=True)
        print_row(name, *seconds, *(purity(each, classes) for each in layouts))


def large():
    from evoc import EVoC

    contenders = lambda rows: densiscope.cluster(rows).labels, lambda rows: EVoC().fit_predict(rows)
    for each in contenders:
        each(grow(spliced, *real_vectors("banking"), 13_000)[0])
    titles = ["purity", "real purity", "ours, s", "EVoC, s", "our score", "its score"]
    print_header(["100,000 by 384", *titles])
    for name, way in LARGE:
        vectors, topics = grow(way, *real_vectors(name), 100_000)
        labels, seconds = zip(*(timed(each, vectors) for each in contenders), strict=True)
        purities = purity(vectors, topics), purity(*real_vectors(name))
        scores = (adjusted_rand(topics, each) for each in labels)
        print_row(f"{name}, {way.__name__}", *purities, *seconds, *scores)


if __name__ == "__main__":
    for task in (umap, large):
        if task.__name__ in sys.argv[1:] or not sys.argv[1:]:
            task()

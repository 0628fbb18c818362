"""Third parties' metrics against the built-in one and scikit-learn.

python -m benchmarks.plugins [transform] [compiled] [triangle] [python]

Every run of a row function compiles it afresh, and that time is counted. Importing numba is not.
"""

import math
import sys
from functools import partial

import numpy as np
from sklearn.cluster import DBSCAN

import densiscope
from benchmarks.timing import print_header, print_row, race
from benchmarks.workloads import make
from densiscope.api import Metric, NormSpace, RowSpace, hookimpl
from densiscope.host.discovery import Plugin
from densiscope.host.registry import default_registry


def loop(a, b):
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) ** 2
    return math.sqrt(total)


def arrays(a, b):
    return np.sqrt(np.sum((a - b) ** 2))


def uncompilable(a, b):
    return math.dist(a.tolist(), b.tolist())


@hookimpl
def densiscope_metrics():
    metrics = [Metric("transform", lambda points: NormSpace(points * 1.0))]
    for function in (loop, arrays, uncompilable):
        for suffix in ("", ", triangle"):
            space = partial(RowSpace, distance=function, triangle_inequality=bool(suffix))
            metrics.append(Metric(function.__name__ + suffix, space))
    return metrics


CASES = {
    "transform": [("transform", 1_000_000, None)],
    "compiled": [("loop", 20_000, {"metric": loop}), ("arrays", 20_000, {"metric": arrays})],
    "triangle": [("loop, triangle", 200_000, {}), ("arrays, triangle", 200_000, {})],
    "python": [
        ("uncompilable, triangle", 3_000, {"metric": uncompilable}),
        # scikit-learn's default tree assumes the triangle inequality, and its brute force does not.
        ("uncompilable", 3_000, {"metric": uncompilable, "algorithm": "brute"}),
        ("uncompilable", 3_000, {"metric": uncompilable}),
    ],
}


def compare(metric: str, count: int, peer_options: dict | None) -> None:
    """The peer is scikit-learn with those options, or without any the built-in Euclidean."""
    work = make("blobs2d", scale=count / 1_000_000)
    settings, labels = {"eps": work.eps, "min_samples": work.min_samples}, {}

    def ours(name: str = metric) -> None:
        labels[name] = densiscope.cluster(work.points, metric=name, **settings).labels

    def theirs() -> None:
        labels["euclidean"] = DBSCAN(**settings, **peer_options).fit_predict(work.points)

    if peer_options is None:
        peer, times = "built-in", race(ours, partial(ours, "euclidean"), rounds=9)
    else:
        words = [getattr(option, "__name__", option) for option in peer_options.values()]
        peer, times = ", ".join(["scikit-learn", *words]), race(ours, theirs, rounds=3, budget=4)
    same = np.array_equal(labels[metric], labels["euclidean"])
    print_row(metric, f"{count:,}", peer, *times, times[1] / times[0], same)


if __name__ == "__main__":
    default_registry().add(Plugin("benchmark", __file__, "", lambda: sys.modules[__name__]))
    warm_up = make("blobs2d", scale=0.005)  # The app's own kernels compile once an installation.
    densiscope.cluster(warm_up.points, eps=warm_up.eps)
    densiscope.cluster(warm_up.points, metric="loop, triangle", eps=warm_up.eps)
    print_header(["Metric", "Points", "Peer", "Seconds", "Peer's", "Speed-up", "Same labels"])
    for group in sys.argv[1:] or CASES:
        for case in CASES[group]:
            compare(*case)

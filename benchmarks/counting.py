"""The setting `count`, k-means and stability: `python -m benchmarks.counting [TASK...]`.

The tasks are quality, segments and speed.
Quality is the adjusted Rand index when told the true count, with noise as one group. Noise is
assigned, except in the sets whose own classes include noise.
"""

import sys
import time

import numpy as np
import polars as pl

import densiscope
from benchmarks import families, suggestion
from benchmarks.timing import print_header, print_row
from densiscope.api import InputError
from densiscope.engine.agreement import adjusted_rand

ALGORITHMS = ("dbscan", "hdbscan", "optics", "kmeans", "mixture")


def quality_of(points, classes, algorithm):
    """The index under the true count, or 0 if that count is not found."""
    count, noise = len(np.unique(classes[classes >= 0])), "keep" if classes.min() < 0 else "assign"
    try:
        return adjusted_rand(
            classes, densiscope.cluster(points, algorithm, count=count, noise=noise).labels
        )
    except InputError:
        return 0.0


def quality():
    every_family = (*families.FITTED, *families.OTHER)
    kinds = {
        "tables": suggestion.labelled_tables(),
        "families": suggestion.generated(every_family, suggestion.MEASURED_SEEDS[:2]),
        "files": suggestion.public([*suggestion.FITTED_FILES, *suggestion.OTHER_FILES]),
    }
    print_header(["sets", "number", *ALGORITHMS, "counts not found"])
    for kind, sets in kinds.items():
        found = np.array([[quality_of(x, y, each) for each in ALGORITHMS] for _, x, y in sets])
        print_row(kind, len(found), *found.mean(axis=0), int(np.sum(found == 0)))


def segments():
    """The goal `segments` when told the count, beside natural groups when not told."""

    def measure(points, classes):
        told = densiscope.cluster(pl.DataFrame(points), find="segments", count=len(set(classes)))
        return [adjusted_rand(classes, each.labels) for each in (told, densiscope.cluster(points))]

    print_header(["table", "segments, told", "groups, not told"])
    found = {name: measure(*labelled) for name, *labelled in suggestion.labelled_tables()}
    for name, row in found.items():
        print_row(name, *row)
    print_row("mean", *np.mean(list(found.values()), axis=0))
    shapes = suggestion.generated(
        (*families.FITTED, *families.OTHER), suggestion.MEASURED_SEEDS[:1]
    )
    rows = [measure(x, y) for _, x, y in shapes if y.min() >= 0 and y.max() < 20]
    print_row(f"mean of {len(rows)} generated shapes", *np.mean(rows, axis=0))


def blobs(rows):
    rng = np.random.default_rng(0)
    return rng.normal(0, 1, (rows, 2)) + 12 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]]).take(
        rng.integers(0, 4, rows), axis=0
    )


def seconds(work):
    """Processor time, in all the threads together."""
    began = time.process_time()
    work()
    return time.process_time() - began


def speed():
    print_header(["algorithm", "count=4 at 1M, s", "given that, s", "stability at 100,000, s"])
    many, some = blobs(1_000_000), blobs(100_000)
    for algorithm in ALGORITHMS:
        densiscope.cluster(some[:20_000], algorithm, count=4).stability()  # Loads the kernels.
        result, found = densiscope.cluster(some, algorithm, count=4), {}

        def search(algorithm=algorithm, found=found):
            found.update(densiscope.cluster(many, algorithm, count=4).settings)

        searching = seconds(search)
        given = seconds(lambda found=found: densiscope.cluster(many, **found))
        print_row(algorithm, searching, given, seconds(result.stability))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["quality", "speed"]:
        {"quality": quality, "segments": segments, "speed": speed}[name]()

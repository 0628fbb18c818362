"""Labelling a million new 2-D rows, beside the run that labels them, end to end in Python."""

from functools import partial

import numpy as np
import polars as pl

import densiscope
from benchmarks.timing import print_header, print_row, race

ROWS = 1_000_000
CASES = {
    "array": {},
    "array, border nearest": {"border": "nearest"},
    "array, border noise": {"border": "noise"},
    "array, least size": {"least_size": 100},
    "frame, scaled": {"columns": ["x", "y"], "scale": "standard", "eps": 0.01},
    "frame, by a category": {"columns": ["x", "y"], "by": "kind"},
}


def made_frame(seed):
    """Twenty-five blobs on a grid, and 5% noise."""
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 0.08, (ROWS, 2)) + rng.integers(0, 5, (ROWS, 2))
    points[: ROWS // 20] = rng.uniform(0, 5, (ROWS // 20, 2))
    kinds = pl.Series(list("abcd")).gather(rng.integers(0, 4, ROWS))
    return pl.DataFrame(points, ["x", "y"], orient="row").with_columns(kind=kinds)


def main():
    frames = made_frame(0), made_frame(1)
    arrays = [frame["x", "y"].to_numpy(order="c") for frame in frames]
    print_header(["case", "cluster, s", "predict, s", "ratio"])
    for name, options in CASES.items():
        own, new = frames if "columns" in options else arrays
        cluster = partial(densiscope.cluster, own, **{"eps": 0.015, "min_samples": 10} | options)
        run, labelling = race(cluster, partial(cluster().predict, new), budget=4)
        print_row(name, run, labelling, labelling / run)


if __name__ == "__main__":
    main()

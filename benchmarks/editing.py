"""Assigning the noise and editing the clusters of a million 2-D rows, end to end in Python."""

import numpy as np

import densiscope
from benchmarks.predicting import made_frame
from benchmarks.timing import print_header, print_row, race
from densiscope.refine.chain import finish


def main():
    points = made_frame(0)["x", "y"].to_numpy(order="c")
    result = densiscope.cluster(points, eps=0.015, min_samples=10)
    whole = densiscope.cluster(points, eps=0.1, min_samples=10)
    source, run = result.findings.source, result.findings.run
    first, second = np.argsort(-result.findings.sizes)[:2].tolist()
    scattered = np.random.default_rng(0).random(len(points)) < 0.1
    cases = {
        "assign the noise": lambda: finish(source, run, run.settings.changed({"noise": "assign"})),
        "merge": lambda: result.merge(first, second),
        "split a cluster of 4% of the rows": lambda: result.split(first),
        "split a cluster of all the rows": lambda: whole.split(0),
        "move 100,000 scattered rows": lambda: result.move(scattered, to=first),
    }
    print_header(["step", "s"])
    for name, step in cases.items():
        print_row(name, *race(step, budget=2))


if __name__ == "__main__":
    main()

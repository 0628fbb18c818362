"""Groups, times and new rows against plain DBSCAN: `python -m benchmarks.separation`."""

from functools import partial

import numpy as np

from benchmarks.timing import print_header, print_row, race
from densiscope.api import Floats, NormSpace, Result, Value
from densiscope.engine.dataset import Dataset, dataset_of
from densiscope.engine.run import Run, run_algorithm, run_settings
from densiscope.engine.settings import Settings
from densiscope.host.registry import default_registry
from densiscope.index.choosing import build_index
from densiscope.index.separation import Separation
from densiscope.predict.label_rule import label_new
from densiscope.prepare.points import Rows

COUNT = 1_000_000
MIN_SAMPLES = 10
YEAR = 365 * 86400


def blobs(random: np.random.Generator) -> Floats:
    """The same 30 blobs each time, with a tenth of the points spread evenly."""
    centres = np.random.default_rng(0).random((30, 2))
    points: Floats = centres[random.integers(30, size=COUNT)] + random.normal(0, 0.02, (COUNT, 2))
    points[::10] = random.random((COUNT // 10, 2))
    return points


def dbscan(points: Floats, eps: float, separation: Separation | None = None) -> Result:
    index = build_index(NormSpace(points), separation=separation)
    parameters = {"eps": eps, "min_samples": MIN_SAMPLES}
    return run_algorithm(default_registry().algorithms["dbscan"], index, parameters)


def separations() -> None:
    random = np.random.default_rng(1)
    points, times = blobs(random), 1.7e9 + YEAR * random.random(COUNT)
    cases = {f"{n:,} groups": Separation(random.integers(n, size=COUNT)) for n in (7, 100_000)}
    for share in (1e-8, 1e-4, 0.01, 0.3):
        cases[f"time reach {share:g} of the span"] = Separation(None, times, share * YEAR)
    cases["7 groups, reach 0.01"] = Separation(cases["7 groups"].groups, times, 0.01 * YEAR)
    print_header(["Separation", "eps", "Clusters", "Seconds", "Plain", "Ratio"])
    for name, separation in cases.items():
        for eps in (0.001, 0.01):
            work = partial(dbscan, points, eps, separation)
            clusters = work().cluster_count
            ours, plain = race(work, partial(dbscan, points, eps))
            print_row(name, eps, clusters, ours, plain, ours / plain)


def new_rows() -> None:
    random, registry = np.random.default_rng(1), default_registry()
    points, new = blobs(random), blobs(random)

    def cluster(settings: Settings) -> tuple[Dataset, Run]:
        dataset = dataset_of(Rows(points), settings, registry)
        return dataset, run_settings(dataset, settings, {}, registry)

    print_header(["Algorithm", "Settings", "Run", "A million new rows", "Ratio", "One new row"])
    density: dict[str, Value] = {"eps": 0.001, "min_samples": MIN_SAMPLES}
    for settings in (
        Settings(parameters=density),
        Settings(parameters=density | {"eps": 0.01}),
        Settings(parameters=density | {"border": "nearest"}),
        Settings(parameters=density | {"border": "noise"}),
        Settings("java-dbscan", parameters=density),
        Settings("gauss-dbscan", parameters=density),
        Settings("hdbscan", parameters={"min_cluster_size": 500, "min_samples": MIN_SAMPLES}),
    ):
        label = partial(label_new, *cluster(settings), separation=None, registry=registry)
        run, many, one = race(
            partial(cluster, settings), partial(label, new), partial(label, new[:1]), budget=3
        )
        given = ", ".join(f"{name} {value}" for name, value in settings.parameters.items())
        print_row(settings.algorithm, given, run, many, many / run, one)


if __name__ == "__main__":
    separations()
    new_rows()

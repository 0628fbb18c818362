"""The Gauss-DBSCAN paper's experiment on Iris: python -m benchmarks.paper

It prints the tables of docs/paper-experiment.md and redraws that page's two pictures.
"""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QGuiApplication
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import densiscope
from benchmarks.timing import print_header, print_row, race
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.widgets.plot.figure_saving import save_figures
from densiscope.host.registry import Registry
from densiscope.picture.drawing.view import Canvas, View
from densiscope.picture.layout.layout_building import make_layout
from densiscope.picture.render.figure import Figure
from densiscope.picture.scenes import scene
from densiscope.refine.chain import finished_record
from densiscope.storage.sample_data import SAMPLES

ALGORITHMS = ("dbscan", "gauss-dbscan")
TRIALS = 2000
IRIS = next(sample for sample in SAMPLES if sample.name == "Iris").load()
POINTS, SPECIES = IRIS.numbers.to_numpy(), IRIS.cells["species"].to_numpy()


def accuracy(labels: np.ndarray) -> float:
    """Under the best pairing of clusters with species. Noise counts as wrong."""
    if labels.max() < 0:
        return 0.0
    counts = contingency_matrix(SPECIES[labels >= 0], labels[labels >= 0])
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels)


def tune(algorithm: str, every_parameter: bool) -> dict:
    """Both algorithms get the same number of trials, with the same values of eps and MinPts."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(TRIALS):
        trial = {"eps": round(0.2 * 10 ** rng.random(), 2), "min_samples": int(rng.integers(2, 31))}
        more = {"k": int(rng.integers(3, 31)), "ratio": round(rng.uniform(0.1, 1), 2)}
        trials.append(trial | (more if every_parameter and algorithm == "gauss-dbscan" else {}))
    labels = (densiscope.cluster(POINTS, algorithm, **trial).labels for trial in trials)
    return trials[np.argmax([adjusted_rand_score(SPECIES, found) for found in labels])]


def draw(algorithm: str, parameters: dict) -> None:
    pipeline = Pipeline(IRIS, Registry(third_party=False))
    settings = pipeline.settle(Settings(algorithm, parameters=parameters))
    record, layout = (
        finished_record(pipeline, settings, None),
        make_layout(pipeline, settings, View()),
    )
    shown = scene.clustered(layout, record.colouring, marked=["peak"])
    shown = scene.with_cluster_legend(shown, record.sizes, record.colours)
    figure = Figure(replace(shown, title=algorithm), Canvas(layout.bounds, 640, 270))
    save_figures([figure], Path(__file__).parents[1] / "docs" / "images" / f"iris-{algorithm}.png")


def time_against_size() -> None:
    """Iris resampled with jitter. eps shrinks so that a point keeps as many neighbours."""
    print_header(["Points", "dbscan, ms", "gauss-dbscan, ms", "Gauss over DBSCAN"])
    rng = np.random.default_rng(0)
    for count in (150, 1_500, 15_000, 150_000, 1_500_000):
        points = POINTS[np.arange(count) % 150] + rng.normal(0, 0.1, (count, 4)) * (count > 150)
        run = partial(densiscope.cluster, points, eps=0.45 * (150 / count) ** 0.25, min_samples=5)
        plain, gauss = race(*(partial(run, algorithm) for algorithm in ALGORITHMS))
        print_row(f"{count:,}", f"{plain * 1000:,.1f}", f"{gauss * 1000:,.1f}", gauss / plain)


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QGuiApplication([])
    print_header(["Algorithm", "Best settings", "Clusters", "Noise", "Accuracy", "ARI"])
    for name, every in (("dbscan", True), ("gauss-dbscan", False), ("gauss-dbscan", True)):
        best = tune(name, every)
        found = densiscope.cluster(POINTS, name, **best).labels
        counts = found.max() + 1, (found < 0).sum()
        described = ", ".join(f"{key} {value}" for key, value in best.items())
        print_row(name, described, *counts, accuracy(found), adjusted_rand_score(SPECIES, found))
        draw(name, best)
    time_against_size()

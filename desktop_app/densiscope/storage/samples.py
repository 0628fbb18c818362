"""The data sets that the empty window offers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files

import numpy as np

from densiscope.api import Floats, Ints, Table
from densiscope.engine.settings import Settings


@dataclass(frozen=True)
class Sample:
    name: str
    description: str
    load: Callable[[], Table]
    settings: Settings = field(default_factory=Settings)


def _shipped(name: str, first_row: int = 0) -> Table:
    import polars as pl

    frame = pl.read_csv((files("densiscope_resources") / "samples" / name).read_bytes())
    return Table.from_frame(frame[[first_row, *(r for r in range(len(frame)) if r != first_row)]])


def _generated(points: Floats, classes: Ints) -> Table:
    import polars as pl

    order = np.random.default_rng(0).permutation(len(points))
    x, y = points[order].round(4).T
    return Table.from_frame(pl.DataFrame({"x": x, "y": y, "class": classes[order]}))


def _moons() -> Table:
    random = np.random.default_rng(1)
    lower, angle = random.integers(2, size=1000), random.uniform(0, np.pi, 1000)
    arcs = np.column_stack([np.cos(angle), np.sin(angle)])
    points = np.where(lower[:, None], (1, 0.5) - arcs, arcs)
    return _generated(points + random.normal(0, 0.06, points.shape), lower)


def _rings() -> Table:
    random = np.random.default_rng(2)
    ring = random.choice(3, 1500, p=[1 / 6, 2 / 6, 3 / 6])
    angle, radius = random.uniform(0, 2 * np.pi, 1500), random.normal(1 + ring, 0.07)
    return _generated(radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), ring)


def _blobs(centres: Floats, spreads: Floats, count: int, stray_share: float) -> Table:
    random = np.random.default_rng(3)
    blob = random.integers(len(centres), size=count)
    points = centres[blob] + random.standard_normal((count, 2)) * spreads[blob, None]
    stray = random.random(count) < stray_share
    points[stray] = random.uniform(points.min(axis=0), points.max(axis=0), (stray.sum(), 2))
    return _generated(points, np.where(stray, -1, blob))


def _varied() -> Table:
    centres = np.array([(0, 0), (3.2, 0.6), (10, 1), (1.5, 6.5), (9, 8)])
    return _blobs(centres, np.array([0.25, 0.35, 1.0, 0.7, 0.5]), 1500, 0.05)


def _million() -> Table:
    """Blobs in the pattern of a sunflower's seeds, which keeps them evenly apart."""
    turn = np.arange(1, 121)
    angle = turn * np.pi * (3 - np.sqrt(5))
    centres = 8 * np.sqrt(turn)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return _blobs(centres, np.random.default_rng(4).uniform(1, 2, 120), 1_000_000, 0.05)


_TEXTBOOK = {"eps": 3.0, "min_samples": 4}
SAMPLES = (
    Sample(
        "19 points",
        "A teaching example, small enough to follow step by step",
        partial(_shipped, "example.csv"),
        Settings(parameters=_TEXTBOOK),
    ),
    Sample(
        "Iris",
        "150 flowers measured by Anderson (Fisher, 1936), from scikit-learn",
        partial(_shipped, "iris.csv"),
    ),
    Sample("Moons", "Two shapes that no straight line can part", _moons),
    Sample("Rings", "Clusters inside clusters", _rings),
    Sample("Varied densities", "Tight and loose blobs among stray points", _varied),
    Sample("A million points", "120 blobs, with every point drawn", _million),
    Sample(
        "One-point cluster",
        "The Java listing leaves (8,3) in a cluster of its own",
        partial(_shipped, "example.csv", first_row=13),
        Settings("java-dbscan", "cityblock", parameters=_TEXTBOOK),
    ),
)

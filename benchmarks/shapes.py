"""Inputs beyond the standard workloads: more shapes, more dimensions, and awkward cases."""

from collections.abc import Callable

import numpy as np

from benchmarks.workloads import WORKLOADS, Workload, _blobs

Build = Callable[[np.random.Generator, float], Workload]


def _tracks2d(rng: np.random.Generator, scale: float) -> Workload:
    """Vehicle tracks: long smooth curves, in the order that they were driven."""
    tracks, length = round(500 * scale), 2000
    heading = np.cumsum(rng.normal(0, 0.08, (tracks, length)), axis=1)
    heading += rng.uniform(0, 2 * np.pi, (tracks, 1))
    moves = np.stack([np.cos(heading), np.sin(heading)], axis=2) * rng.uniform(1, 9, (tracks, 1, 1))
    points = np.cumsum(moves, axis=1) + rng.uniform(0, 60_000 * scale**0.5, (tracks, 1, 2))
    return Workload(points.reshape(-1, 2) + rng.normal(0, 3, (tracks * length, 2)), 20.0, 8)


def _galaxies3d(rng: np.random.Generator, scale: float) -> Workload:
    """Clumps within clumps, over six orders of density."""
    points = rng.uniform(0, 100 * scale ** (1 / 3), (round(100 * scale), 3))
    for spread in (5, 1.5, 0.4, 0.1):
        points = points[rng.integers(len(points), size=10 * len(points))]
        points += rng.normal(size=points.shape) * rng.lognormal(0, 0.6, (len(points), 1)) * spread
    return Workload(points, 0.2, 10)


def _awkward(points: Callable[[np.random.Generator, int], np.ndarray], eps: float) -> Build:
    return lambda rng, scale: Workload(points(rng, int(1_000_000 * scale)), eps, 10)


def _blob_points(rng: np.random.Generator, count: int) -> np.ndarray:
    return WORKLOADS["blobs2d"](rng, count / 1_000_000).points


def _diagonals(rng: np.random.Generator, count: int) -> np.ndarray:
    along, side = rng.uniform(0, 100, count), rng.integers(2, size=count) * 1.001
    return np.c_[along - side, along + side] / np.sqrt(2)


OWN: dict[str, Build] = {"tracks2d": _tracks2d, "galaxies3d": _galaxies3d}
DIMENSIONS: dict[str, Build] = {
    "blobs4d": _blobs(500_000, 4, 100, 80, 0.6, 10),
    "blobs7d": _blobs(200_000, 7, 50, 50, 1.7, 14),
    "blobs30d": _blobs(60_000, 30, 30, 40, 6.5, 20),
}
AWKWARD: dict[str, Build] = {
    "identical": _awkward(lambda rng, count: np.ones((count, 2)), 1),
    "wide eps": _awkward(_blob_points, 1e6),
    "two diagonals": _awkward(_diagonals, 1),
    "sorted rows": _awkward(lambda rng, n: (p := _blob_points(rng, n))[p[:, 0].argsort()], 0.15),
    "outlier": _awkward(lambda rng, n: np.vstack([(1e15, 1e15), _blob_points(rng, n)]), 0.15),
    "doubling gaps": _awkward(
        lambda rng, n: 2.0 ** rng.integers(400, size=(n, 1)) * (1 + rng.random((n, 2)) / 100), 1
    ),
}


def make(name: str, seed: int = 0, scale: float = 1.0) -> Workload:
    return (WORKLOADS | OWN | DIMENSIONS | AWKWARD)[name](np.random.default_rng(seed), scale)

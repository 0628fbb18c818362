"""Inputs, plain distance formulas, and a way to force each index."""

from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from densiscope.api import SLACK, BlockSpace, NormSpace, RowSpace
from densiscope.engine import dataset
from densiscope.index import choosing, product_index, scan_index
from densiscope.index.distance_measures import NormMeasure
from densiscope.index.product_index import ProductIndex
from densiscope.index.separation import Separation, in_effect
from densiscope.predict import label_rule
from densiscope.prepare.points import Rows

# Public files that are not part of the project. Their tests are skipped where they are absent.
CASES = Path(__file__).with_name("cases")
STORED = Path(__file__).with_name("stored")  # Files that released versions saved.
PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
thorough = pytest.mark.skipif(
    hypothesis_settings().max_examples < 40, reason="It is slow. DENSISCOPE_EXAMPLES=40 runs it."
)
INDEXES = [
    "tree",
    "scan",
    "forgetful scan",
    "product",
    "blocks",
    "bounded",
    "rows",
    "pivots",
    "piles",
]
EXAMPLE = np.array(
    [
        [2, 3, 3, 3, 5, 8, 8, 9, 10, 10, 10, 10, 11, 12, 12, 14, 14, 14, 15],
        [2, 1, 4, 14, 3, 3, 6, 8, 4, 7, 10, 14, 13, 8, 15, 7, 9, 15, 8],
    ],
    float,
).T


def _as_blocks(space, bounded):
    def distances(a, b):
        both = NormSpace(np.vstack([a, b]), space.p, from_norm=space.from_norm)
        return NormMeasure(both, "").matrix(np.arange(len(a)), len(a) + np.arange(len(b)))

    bound = NormSpace(space.points[:, :2], np.inf, to_norm=space.to_norm) if bounded else None
    return BlockSpace(space.points, distances, lower_bound=bound)


def _build(kind, space, culprit="The metric", separation=None):
    from densiscope.index.bounded_index import BoundedIndex, pivot_bound
    from densiscope.index.distance_measures import BlockMeasure

    separation = in_effect(separation, len(space.points))
    if kind == "piles":
        with mock.patch.multiple(choosing, _FEW=0, _WORTH_MERGING=2, _tree_pays=lambda *_: False):
            return choosing.build_index(space, culprit, separation)
    if isinstance(space, NormSpace):
        if kind == "product" and space.p == 2:
            return ProductIndex(space, culprit, separation)
        if kind in ("blocks", "bounded"):
            space = _as_blocks(space, kind == "bounded")
        elif kind in ("rows", "pivots"):
            # The test's own matrix stands in for a function of two rows, which keeps this quick.
            everyone = np.arange(len(space.points))
            matrix = NormMeasure(space, "").matrix(everyone, everyone)
            is_metric = space.from_norm(np.float64(0.5)) != 0.125
            lookup = RowSpace(everyone, lambda a, b: matrix[a, b])
            if kind == "pivots" and is_metric:
                from densiscope.index.distance_measures import RowMeasure

                measure = RowMeasure(lookup, culprit)
                return BoundedIndex(measure, pivot_bound(measure), separation)
            space = lookup
    elif isinstance(space, BlockSpace) and kind == "blocks":
        return scan_index.ScanIndex(BlockMeasure(space, culprit), separation)
    with (
        mock.patch.object(choosing, "_tree_pays", return_value="scan" not in kind),
        mock.patch.object(choosing, "MANY_DIMENSIONS", 1000),
    ):
        return choosing.build_index(space, culprit, separation)


@contextmanager
def forced(kind):
    """Within this, the pipeline uses one kind of index wherever the metric allows it."""
    with (
        mock.patch.object(dataset, "build_index", lambda *given: _build(kind, *given)),
        mock.patch.object(label_rule, "build_index", lambda *given: _build(kind, *given)),
        mock.patch.object(
            scan_index, "_KEPT_PAIRS", 10 if "forgetful" in kind else scan_index._KEPT_PAIRS
        ),
        mock.patch.object(product_index, "_TILE", 70),
    ):
        yield lambda space, separation=None: _build(kind, space, separation=separation)


def _levenshtein(a, b):
    above = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        line = [i]
        for j, y in enumerate(b, 1):
            line.append(min(above[j] + 1, line[-1] + 1, above[j - 1] + (x != y)))
        above = line
    return above[-1]


def distance_matrix(points, metric, p=3):
    if metric == "edit":
        return np.array([[_levenshtein(a, b) for b in points] for a in points], float)
    if metric in ("cosine", "sine"):
        units = points / np.abs(points).max(axis=1, keepdims=True)
        units /= np.linalg.norm(units, axis=1, keepdims=True)
        apart = cdist(units, units)
        return apart**2 / 2 if metric == "cosine" else apart * cdist(units, -units) / 2
    if metric == "haversine":
        lat, lon = np.radians(points).T
        north, east = np.sin((lat[:, None] - lat) / 2), np.sin((lon[:, None] - lon) / 2)
        chord = np.sqrt(north**2 + np.outer(np.cos(lat), np.cos(lat)) * east**2)
        return 2 * 6_371_008.8 * np.arcsin(chord.clip(0, 1))
    if metric == "mahalanobis":
        return cdist(points, points, metric, VI=np.linalg.inv(np.cov(points.T)))
    if metric != "minkowski":
        return cdist(points, points, metric)
    distances = cdist(points, points, metric, p=p)
    if np.isinf(distances).any():  # SciPy's powers overflow long before the distances do.
        shrunk = points * 2.0**-300
        distances = np.where(
            np.isinf(distances), cdist(shrunk, shrunk, metric, p=p) * 2.0**300, distances
        )
    return distances


SHAPES = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "blobs": lambda rng, n, d: (
        rng.random((5, d))[rng.integers(5, size=n)] * 9 + rng.normal(size=(n, d))
    ),
    "lattice": lambda rng, n, d: rng.integers(0, 2 + 24 // d, (n, d)) * 0.1,
    "copies": lambda rng, n, d: rng.random((9, d))[rng.zipf(1.6, n) % 9],
    "offset": lambda rng, n, d: 1.7e9 + rng.integers(0, 40, (n, d)),
    "skewed": lambda rng, n, d: rng.lognormal(0, 6, (n, d)),
    "outlier": lambda rng, n, d: np.vstack([rng.random((n - 1, d)), np.full((1, d), 1e15)]),
    "doubling": lambda rng, n, d: 2.0 ** rng.permutation(n)[:, None].clip(0, 400) * np.ones(d),
}
randoms = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def clouds(draw, most=400):
    rng = draw(randoms)
    count = draw(st.sampled_from([most, most // 2, 130, 65, 64, 7, 2, 1]))
    dimensions = draw(st.sampled_from([2, 1, 3, 4, 7, 13, 20]))
    return SHAPES[draw(st.sampled_from(sorted(SHAPES)))](rng, count, dimensions)


def some_groups(count, rng):
    """A few large groups, many tiny ones, or both."""
    kinds = rng.integers(3, size=count), rng.integers(1 + count // 4, size=count)
    return [*kinds, rng.zipf(1.5, count) % 1000][rng.integers(3)]


def some_separation(count, rng):
    """Groups, times or both. Many pairs are just the reach apart in time."""
    origin, unit = [(0, 0.1), (1.7e9, 60), (-5e15, 1)][rng.integers(3)]
    times = origin + unit * rng.integers(rng.choice([4, 40, 4000]), size=count).astype(float)
    times[0] += rng.choice([0, 0, 1e18])
    reach, groups = unit * rng.choice([0, 1, 3, 25]), some_groups(count, rng)
    kinds = Separation(groups), Separation(None, times, reach), Separation(groups, times, reach)
    return kinds[rng.choice([0, 1, 1, 2])]


def parted(distances, separation):
    """The matrix with infinity between rows of different groups, or too far apart in time."""
    distances, groups, times = distances.copy(), separation.groups, separation.times
    if groups is not None:
        distances[groups[:, None] != groups] = np.inf
    if times is not None:
        distances[abs(times[:, None] - times) > separation.time_reach * SLACK] = np.inf
    return distances


def separated_dataset(values, separation, settings, registry, weights=None):
    """The dataset of rows that are all usable, under any separation."""
    metric = registry.metrics[settings.metric]
    points = dataset.scaled_points(Rows(values, weights), metric, settings, registry)
    points = replace(points, **vars(separation or Separation()))
    made = dataset.make_space(points, metric, settings.parameters, "The metric")
    return dataset.Dataset(*made, metric, "The metric")


def some_radius(distances, rng):
    """Often exactly a distance that occurs, since that is where the faults are."""
    positive = np.sort(distances[(distances > 0) & (distances < np.inf)])
    if not len(positive):
        return 1.0
    return float(positive[int(rng.random() ** 3 * len(positive))] * rng.choice([1, 1, 1.01]))

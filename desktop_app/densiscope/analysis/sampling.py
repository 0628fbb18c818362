"""Seeded samples that bound the work of an analysis, whatever the size and the metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from densiscope.api import BlockSpace, Floats, Index, Ints, NormSpace, checkpoint, ranked
from densiscope.index import build_index
from densiscope.index.scan import ScanIndex
from densiscope.pipeline import Dataset


class Sample(NamedTuple):
    """Some of a dataset's points, with an index of their own. Arrays are in that index's order."""

    index: Index
    weights: Floats | None
    points: Ints  # The same points in the dataset's index.
    share: float


def seeded_points(index: Index, most: int) -> Ints:
    """Up to `most` points, in row order. The choice depends on the number of rows alone."""
    if len(index) <= most:
        return index.points_by_row
    rows = np.random.default_rng(0).choice(len(index), most, replace=False)
    return index.points_by_row[np.sort(rows)]


def take_sample(dataset: Dataset, most: int) -> Sample:
    """Points from all over the data: its shapes, at a lower density."""
    return _indexed(dataset, seeded_points(dataset.index, most))


def take_regions(dataset: Dataset, most: int, regions: int = 4) -> Sample:
    """The points nearest to a few seeded ones: parts of the data, at its true density."""
    everyone = dataset.index.points_by_row
    if len(dataset) <= most:
        return _indexed(dataset, everyone)
    chosen, size = np.zeros(len(dataset), bool), most // regions
    for centre in seeded_points(dataset.index, regions):
        checkpoint()
        apart = ranked(dataset.index.distances(np.array([centre]), everyone)[0])
        apart[chosen] = np.inf
        near = np.flatnonzero(apart <= np.partition(apart, size)[size])
        chosen[near[np.argsort(apart[near], kind="stable")[:size]]] = True
    return _indexed(dataset, everyone[chosen])


def _indexed(dataset: Dataset, points: Ints) -> Sample:
    if len(points) == len(dataset):
        return Sample(dataset.index, dataset.weights, np.arange(len(dataset)), 1.0)
    space = replace(dataset.space, points=dataset.space.points[dataset.index.rows[points]])
    if isinstance(space, BlockSpace):
        space = replace(space, lower_bound=None)  # It does not pay on so few.
    index = build_index(space, dataset.culprit)
    points = points[index.rows]
    weights = None if dataset.weights is None else dataset.weights[points]
    return Sample(index, weights, points, len(points) / len(dataset))


def is_quick(dataset: Dataset) -> bool:
    """Whether a query looks at only a small part of the data. Trees do, in few dimensions."""
    return not isinstance(dataset.index, ScanIndex) and dataset.space.points[0].size <= 8


def affordable_side(dataset: Dataset) -> int:
    """How many points can all be measured against each other in about a tenth of a second."""
    if dataset.index.remark:
        return 300
    if not isinstance(dataset.space, NormSpace):
        return 1500
    return 3000 if dataset.space.points[0].size <= 500 else 1000


def affordable_queries(dataset: Dataset, k: int) -> int:
    """For how many points the `k` nearest can be found in about a second."""
    if is_quick(dataset):
        return 10_000_000 // k
    return 10 * affordable_side(dataset) ** 2 // len(dataset)

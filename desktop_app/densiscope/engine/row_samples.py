"""Seeded samples that bound the work of an analysis, whatever the size and the metric."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from densiscope.api import Distances, Floats, Index, Ints, NormSpace, checkpoint, ranked
from densiscope.engine.dataset import Dataset
from densiscope.index.choosing import build_index, subset
from densiscope.index.precomputed_indexes import GraphIndex

LARGEST_K = 89


class District(NamedTuple):
    """All the points of the part of the data that a sample was drawn from."""

    neighbours: Index
    weights: Floats | None
    drawn: Ints  # The numbers of the sample's points in `neighbours`.


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a dataset's points, with an index of their own. Arrays are in that index's order."""

    index: Index
    weights: Floats | None
    points: Ints  # The same points in the dataset's index.
    share: float  # The sample's density divided by the density of the data.
    is_text: bool = False
    groups: Ints | None = None  # Each point's group, numbered from 0 without gaps.
    district: District | None = None


def seeded_points(index: Index, most: int) -> Ints:
    """Up to `most` points, chosen and ordered by their values, whatever the order of the rows."""
    rows = index.rows_by_value
    if len(rows) > most:
        rows = rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]
    return index.points_by_row[rows]


def take_sample(dataset: Dataset, most: int) -> Sample:
    """Return a random sample of up to `most` points. It is less dense than the data."""
    return _indexed(dataset, seeded_points(dataset.index, most))


def take_regions(dataset: Dataset, most: int, regions: int = 4) -> Sample:
    """Return up to `most` points around a few random centres. They keep the data's density."""
    everyone = seeded_points(dataset.index, len(dataset))
    if len(dataset) <= most:
        return _indexed(dataset, everyone)
    chosen, size = np.zeros(len(dataset), bool), most // regions
    for centre in seeded_points(dataset.index, regions):
        checkpoint()
        apart = ranked(dataset.index.distances(np.array([centre]), everyone)[0])
        apart[chosen] = np.inf
        near = np.flatnonzero(apart <= np.partition(apart, size)[size])
        chosen[near[np.argsort(apart[near], kind="stable")[:size]]] = True
    return replace(_indexed(dataset, everyone[chosen]), share=1.0)


def take_district(dataset: Dataset, sample: Sample, share: float) -> Sample:
    """Return a sample as large as `sample`, drawn from the `share` of the data nearest a centre."""
    index, centre = dataset.index, seeded_points(dataset.index, 1)
    radius = float(np.quantile(index.distances(centre, sample.points), share, method="lower"))
    inside = np.concatenate([pairs.target for pairs in index.pairs_within(radius, centre)])
    whole = _indexed(dataset, index.points_by_row[np.sort(index.rows[inside])])
    places = seeded_points(whole.index, len(sample.index))
    drawn = _indexed(dataset, whole.points[places])
    district = District(whole.index, whole.weights, places[drawn.index.rows])
    return replace(drawn, share=len(places) / len(inside), district=district)


def _indexed(dataset: Dataset, points: Ints) -> Sample:
    """Return these points of the dataset as a sample with its own neighbour index."""
    if len(points) == len(dataset):
        index, points = dataset.index, np.arange(len(dataset))
    else:
        rows = dataset.index.rows[points]
        separation = dataset.separation.take(rows)
        index = build_index(subset(dataset.space, rows), dataset.culprit, separation)
        points = points[index.rows]
    weights = None if dataset.weights is None else dataset.weights[points]
    if (groups := dataset.separation.groups) is not None:
        groups = np.unique(groups[dataset.index.rows[points]], return_inverse=True)[1]
    return Sample(index, weights, points, len(points) / len(dataset), is_text(dataset), groups)


def has_small_groups(dataset: Dataset) -> bool:
    """Whether most points have a few close neighbours and then a void, which a sample hides."""
    if not is_quick(dataset):
        return False
    probes, weight = seeded_points(dataset.index, 200), mean_weight(dataset)
    near, far = (dataset.index.core_distances(k * weight, dataset.weights, probes) for k in (4, 40))
    return bool(np.mean((near > 0) & (far > 8 * near) & np.isfinite(far)) > 0.5)


def is_text(dataset: Dataset) -> bool:
    return dataset.metric.takes in ("text", "sequences", "records")


def is_quick(dataset: Dataset) -> bool:
    """Whether neighbour queries are cheap, as in a graph, or a norm in at most 8 dimensions."""
    if isinstance(dataset.index, GraphIndex):
        return True
    return isinstance(dataset.space, NormSpace) and dataset.space.points[0].size <= 8


def affordable_side(dataset: Dataset) -> int:
    """How many points can all be measured against each other in about a tenth of a second."""
    if dataset.index.is_slow:
        return 300
    if not isinstance(dataset.points.values, np.ndarray):
        return 3000 if isinstance(dataset.points.values, Distances) else 1500
    if not isinstance(dataset.space, NormSpace):
        # An edit distance costs the product of two lengths.
        some = dataset.points.values[:: 1 + len(dataset) // 100].ravel()
        length = sum(len(each) for each in some if isinstance(each, str)) / min(len(dataset), 100)
        return int(np.clip(600_000 / (length + 1), 100, 1500))
    return 3000 if dataset.space.points[0].size <= 500 else 1000


def affordable_queries(dataset: Dataset, min_samples: int) -> int:
    """For how many points the k-distance can be found in a second or less."""
    if is_quick(dataset):
        return int(4_000_000 / max(min_samples / mean_weight(dataset), 1))
    return 10 * affordable_side(dataset) ** 2 // len(dataset)


def sample_size(dataset: Dataset) -> int:
    """Return how many points to sample for a search over many settings."""
    return 12_000 if is_quick(dataset) else affordable_side(dataset)


def thinned_size(dataset: Dataset, min_samples: int) -> int:
    """The largest sample size at which `min_samples`, scaled to it, is at most `LARGEST_K`."""
    return max(1, int(len(dataset) * LARGEST_K * mean_weight(dataset) / min_samples))


def probe_points(dataset: Dataset, index: Index, min_samples: int) -> Ints:
    """Return enough points of `index` to estimate the distribution of the dataset's k-distances."""
    affordable = affordable_queries(dataset, min_samples) // 5
    return seeded_points(index, int(np.clip(affordable, 50, 3000)))


def some_distances(dataset: Dataset) -> Floats:
    points = seeded_points(dataset.index, 100)
    return dataset.index.distances(points, points)


def has_whole_distances(dataset: Dataset) -> bool:
    """Whether all distances are whole numbers, judged on a sample.

    For a graph all links are checked, because the sampled points may have no link between them.
    """
    distances = some_distances(dataset)
    if isinstance(dataset.index, GraphIndex):
        distances = dataset.points.values.links[2]
    return not (distances[np.isfinite(distances)] % 1).any()


def mean_weight(dataset: Dataset) -> float:
    return 1.0 if dataset.weights is None else float(dataset.weights.mean()) or 1.0

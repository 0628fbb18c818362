"""An index that needs no compiled kernels, for the first few runs on data of moderate size."""

from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from densiscope.api import SLACK, Cancelled, Flags, NormSpace, Pairs
from densiscope.index.distance_measures import NormMeasure
from densiscope.index.scan_index import ScanIndex
from densiscope.index.tree import precompiling

_MOST_PAIRS = 8_000_000
_MOST_WORK = 2_000_000
_SAMPLE = 5000


class Outgrown(Cancelled):
    """The stand-in cannot answer a query, so the run must start again with the real index."""


def can_stand_in(space: NormSpace) -> bool:
    """Whether SciPy's tree suits a space. It is slow in many dimensions, and may overflow in Lp."""
    count, dimensions = space.points.shape
    return space.p in (1, 2, np.inf) and count * dimensions**2 <= _MOST_WORK


class StandInIndex(ScanIndex):
    """Answers DBSCAN's three queries from a list of all neighbouring pairs, made by SciPy's tree.

    Any other query raises `Outgrown`, as does a radius that gives too many pairs.
    """

    def __init__(self, space: NormSpace, culprit: str) -> None:
        super().__init__(NormMeasure(space, culprit))
        self.space = space

    def _neighbour_pairs(self, radius: float) -> Iterator[Pairs]:
        if radius != self._kept[0]:
            self._kept = radius, [self._list_pairs(float(self.space.to_norm(radius * SLACK)))]
        return iter(self._kept[1])

    def _list_pairs(self, reach: float) -> Pairs:
        from scipy.spatial import KDTree

        points, p = self.space.points, self.space.p
        sample = KDTree(np.random.default_rng(0).choice(points, min(_SAMPLE, len(self)), False))
        sampled_pairs = (sample.count_neighbors(sample, reach, p) - sample.n) / 2
        if sampled_pairs * (len(self) / sample.n) ** 2 > _MOST_PAIRS:
            raise Outgrown
        precompiling.count_run_without()
        pairs = KDTree(points, balanced_tree=False).query_pairs(reach, p, output_type="ndarray")
        source, target = pairs.T
        return Pairs(source, target, np.empty(0))  # The three questions ask for no distance.

    def _are_few_asking(self, asking: Flags, radius: float) -> bool:
        return False

    def _give_up(self, *_: object, **__: object) -> NoReturn:
        raise Outgrown

    nearest = spanning_tree = first_reachers = core_distances = _give_up
    density_tree = walk = pairs_within = distances = pool = _give_up

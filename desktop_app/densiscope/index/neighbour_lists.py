"""Core distances and the OPTICS order for the scans, from short lists of nearest neighbours."""

from math import ceil, isqrt

import numpy as np

from densiscope.api import NONE, SLACK, Floats, Index, Ints, Neighbours, checkpoint, ranked, stage
from densiscope.api.progress import with_progress

_CELLS_AT_ONCE = 1 << 22
_DISTANCES_AT_ONCE = 1 << 20
_LONGEST_LIST = 48
_UNREACHED = np.finfo(np.float64).max
"""The key of a point that nothing reaches yet. A visited point's is infinite."""


def kth_distance(near: Neighbours, weights: Floats | None, min_samples: float) -> Floats:
    """Return for each list the distance at which its count or weight reaches `min_samples`."""
    if weights is None:
        return near.distances[:, ceil(min_samples) - 1]
    gathered = np.where(near.points == NONE, 0, weights[near.points]).cumsum(axis=1)
    reach: Floats = np.where(gathered >= min_samples / SLACK, near.distances, np.inf).min(axis=1)
    return reach


def cores_from_lists(
    index: Index, min_samples: float, weights: Floats | None, points: Ints, longest: float = np.inf
) -> Floats:
    """Return the core distances of the sorted `points`, from lists of their nearest neighbours.

    A point whose list holds too little weight gets a list twice as long, until it is enough. If
    that would take over `longest` neighbours, its core distance is left infinite.
    """
    total = len(index) if weights is None else weights.sum()
    k = min(ceil(min_samples * (len(index) / total)), len(index))
    cores, has_more, pending = np.full(len(index), np.inf), np.ones(len(index), bool), points
    while len(pending) and k <= longest:
        for some in with_progress(np.array_split(pending, 1 + len(pending) * k // _CELLS_AT_ONCE)):
            asking = np.zeros(len(index), bool)
            asking[some] = True
            near = index.nearest(k, asking=asking)
            cores[some] = kth_distance(near, weights, min_samples)
            has_more[some] = near.points[:, -1] != NONE
        pending = pending[np.isinf(cores[pending]) & has_more[pending] & (k < len(index))]
        k = min(2 * k, len(index))
    return cores[points]


def walk_from_lists(
    index: Index, cores: Floats, min_samples: int, radius: float, piles: Ints
) -> tuple[Ints, Floats, Ints]:
    """Return the OPTICS order, and each point's reachability and predecessor.

    Points with the same number in `piles` are copies. A visited point offers a reachability only to
    its listed neighbours at first. Its offers to the rest are put off until one of them could be
    the smallest in the queue. Then those of all the waiting points are made from one block of
    distances.
    """
    stage("Finding nearest neighbours")
    near = index.nearest(min(2 * min_samples + 8, _LONGEST_LIST, len(index)), radius=radius)
    is_whole = near.points.shape[1] == len(index)
    unlisted = ranked(np.maximum(np.inf if is_whole else near.distances[:, -1], cores))
    stage("Ordering the points")
    queue, has_offered = _Queue(index), np.isinf(cores).tolist()
    first_copies = np.unique(piles, return_index=True)[1][piles].tolist()
    waiting: list[int] = []
    due = np.inf
    for place in range(len(index)):
        checkpoint(1 - (1 - place / len(index)) ** 2)  # Only the unvisited points are measured.
        if queue.least() >= due:
            _offer_to_all(index, queue, np.array(waiting), cores, radius)
            waiting, due = [], np.inf
        point = queue.pop(place)
        if has_offered[first_copies[point]]:
            continue
        has_offered[first_copies[point]] = True
        listed = near.points[point] != NONE
        offers = np.maximum(near.distances[point, listed], cores[point])
        queue.offer(np.full(len(offers), place), near.points[point, listed], offers)
        if unlisted[point] < np.inf:
            waiting.append(place)
            due = min(due, unlisted[point])
    reached = queue.offered_at < len(index)
    predecessor = np.full(len(index), NONE, np.int32)
    predecessor[reached] = queue.order[queue.offered_at[reached]]
    return queue.order, queue.reachability, predecessor


class _Queue:
    """A priority queue of points, by their smallest offer and then by row.

    The keys lie in about √n blocks, each with its minimum stored, so a pop reads only two short
    arrays.
    """

    def __init__(self, index: Index) -> None:
        count, self._rows, self._points = len(index), index.rows, index.points_by_row
        self._side = isqrt(count) + 1
        self._keys = np.full(self._side**2, np.inf)
        self._keys[:count] = _UNREACHED
        self._blocks = self._keys.reshape(self._side, self._side)
        self._least = self._blocks.min(axis=1)
        self.order = np.empty(count, np.int32)
        self.reachability = np.full(count, np.inf)
        self.offered_at = np.full(count, count)  # The place in the order of each predecessor.

    def least(self) -> float:
        return float(self._least.min())

    def unvisited(self) -> Ints:
        return self._points[np.flatnonzero(self._keys < np.inf)]

    def pop(self, place: int) -> int:
        block = self._least.argmin()
        row = block * self._side + self._blocks[block].argmin()
        self._keys[row] = np.inf
        self._least[block] = self._blocks[block].min()
        self.order[place] = self._points[row]
        return int(self.order[place])

    def offer(self, places: Ints, targets: Ints, offers: Floats) -> None:
        """Offer each target a reachability, from the visited point at its entry of `places`."""
        rows, ranks = self._rows[targets], ranked(offers)
        keys = self._keys[rows]
        wins = (ranks < keys) | (ranks == keys) & (places < self.offered_at[targets])
        wins &= keys < np.inf
        rows, targets, ranks = rows[wins], targets[wins], ranks[wins]
        self._keys[rows], self.reachability[targets] = ranks, offers[wins]
        self.offered_at[targets] = places[wins]
        np.minimum.at(self._least, rows // self._side, ranks)


def _offer_to_all(index: Index, queue: _Queue, places: Ints, cores: Floats, radius: float) -> None:
    """Make the offers from the points at `places` in the order to every unvisited point."""
    targets = queue.unvisited()
    at_once = max(1, _DISTANCES_AT_ONCE // len(targets))
    for start in range(0, len(places), at_once):
        checkpoint()
        some = places[start : start + at_once]
        distances = index.distances(queue.order[some], targets)
        offers = np.maximum(distances, cores[queue.order[some], None])
        offers[distances > radius * SLACK] = np.inf
        best = ranked(offers).reshape(offers.shape).argmin(axis=0)
        queue.offer(some[best], targets, offers[best, np.arange(len(targets))])

"""Fitting the centres of k-means with scikit-learn, whatever the order of the rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import Floats, Ints, checkpoint

_STARTS = 10  # A single start often leaves two centres in one group.
_MOST_SAMPLED = 4000  # The starts are compared on so many points, and the best is refined on all.
_SAMPLED_FOR_EACH_CENTRE = 20
_MOST_START_WORK = 4e7  # The cells times the centres, in all the starts together.
_ROUNDS_AT_ONCE, _MOST_ROUNDS = 15, 45  # On all the points. A job can be cancelled between calls.
_CELLS_AT_ONCE = 1 << 18


class Fit(NamedTuple):
    """The `centres`, largest cluster first, and how they were found.

    Lloyd's algorithm reached them in `rounds` rounds from the centres in `start`.
    """

    centres: Floats
    start: Floats
    rounds: int

    def assign(self, points: Any) -> tuple[Ints, Floats]:
        return nearest_centres(points, self.centres)


@cache
def _thread_pools() -> Any:
    import sklearn.cluster  # noqa: F401  (The controller sees only the libraries that are loaded.)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep scikit-learn to one thread, since the order in which threads add up changes the sums."""
    from sklearn.exceptions import ConvergenceWarning

    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        # It warns of fewer distinct points than centres. The empty clusters are dropped here.
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def lloyd(points: Any, weights: Floats | None, start: Floats, most_rounds: int) -> Any:
    """Run Lloyd's algorithm from some centres, and return scikit-learn's fitted estimator."""
    from sklearn.cluster import KMeans

    checkpoint()
    with _one_thread():
        return KMeans(len(start), init=start, max_iter=most_rounds).fit(points, None, weights)


def in_fixed_order(points: Any, weights: Floats | None) -> tuple[Any, Floats | None]:
    """Sort the points along a fixed, oblique direction, and leave out those that weigh nothing."""
    direction = np.random.default_rng(0).uniform(0.5, 1.5, points.shape[1])
    is_dense = isinstance(points, np.ndarray)
    # A matrix product may round a row differently by its place, and einsum does not.
    along = np.einsum("ij,j->i", points, direction) if is_dense else points @ direction
    if weights is None or not weights.any():
        return points[np.argsort(along)], None
    order = np.argsort(along)
    if (np.diff(along[order]) == 0).any():
        order = np.lexsort((weights, along))
    order = order[weights[order] > 0]
    return points[order], weights[order]


def sampled(points: Any, weights: Floats | None, most: int) -> tuple[Any, Floats | None]:
    """Take up to `most` of the sorted points, at even steps of their total weight."""
    count = points.shape[0]
    if count <= most:
        return points, weights
    totals = np.cumsum(np.ones(count) if weights is None else weights)
    return points[np.searchsorted(totals, (np.arange(most) + 0.5) * totals[-1] / most)], None


def fit_centres(
    points: Any, weights: Floats | None, count: int, seed: int, starts: int = _STARTS
) -> Fit:
    """Fit `count` centres to a dense or sparse matrix, or fewer if it has fewer distinct points."""
    from sklearn.cluster import kmeans_plusplus

    points, weights = in_fixed_order(points, weights)
    count = min(count, points.shape[0])
    some, some_weights = sampled(
        points, weights, max(_MOST_SAMPLED, _SAMPLED_FOR_EACH_CENTRE * count)
    )
    random = np.random.RandomState(seed)

    def best_start(chosen: Any, chosen_weights: Floats | None) -> tuple[Floats, Any]:
        affordable = 1 if count == 1 else int(_MOST_START_WORK / (max(chosen.size, 1) * count))
        # Distances are found from dot products, which lose their digits far from the origin.
        middle = chosen.mean(axis=0) if isinstance(chosen, np.ndarray) else None
        centred = chosen if middle is None else chosen - middle
        tried = []
        for _ in range(min(max(affordable, 1), starts)):
            start, _ = kmeans_plusplus(
                centred, count, sample_weight=chosen_weights, random_state=random
            )
            start = start if middle is None else start + middle
            tried.append((start, lloyd(chosen, chosen_weights, start, 300)))
        # Rounded, so that rounding error cannot choose between equal fits.
        return min(tried, key=lambda each: float(f"{each[1].inertia_:.8g}"))

    start, model = best_start(some, some_weights)
    rounds = model.n_iter_
    if some is not points:
        if len(np.unique(model.labels_)) < count:  # The sample has too few distinct points.
            start = best_start(points, weights)[0]
        else:
            start = model.cluster_centers_
        model = lloyd(points, weights, start, _ROUNDS_AT_ONCE)
        rounds = model.n_iter_
        while model.n_iter_ == _ROUNDS_AT_ONCE and rounds < _MOST_ROUNDS:
            model = lloyd(points, weights, model.cluster_centers_, _ROUNDS_AT_ONCE)
            rounds += model.n_iter_
    sizes = np.bincount(model.labels_, weights, count)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return Fit(model.cluster_centers_[order], start[order], int(rounds))


def squared_distances(points: Any, centres: Floats) -> Floats:
    """The matrix of squared distances from the points to the centres."""
    if isinstance(points, np.ndarray):
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(points, centres, "sqeuclidean"))
    own = np.asarray(points.multiply(points).sum(axis=1)).reshape(-1, 1)
    return np.asarray(np.maximum(own - 2 * (points @ centres.T) + (centres**2).sum(axis=1), 0))


def nearest_centres(points: Any, centres: Floats) -> tuple[Ints, Floats]:
    """Return each point's nearest centre, the lowest on a tie, and its distance from it."""
    count, at_once = points.shape[0], max(1, _CELLS_AT_ONCE // len(centres))
    labels, squares = np.empty(count, np.int32), np.empty(count)
    for first in range(0, count, at_once):
        checkpoint()
        some = slice(first, first + at_once)
        to_each = squared_distances(points[some], centres)
        labels[some] = to_each.argmin(axis=1)
        squares[some] = to_each[np.arange(len(to_each)), labels[some]]
    return labels, np.sqrt(squares)

"""Random data that resembles the user's but has no groups, and a test against such data."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, checkpoint
from densiscope.api.threads import serial_blas
from densiscope.suggest.trials import are_mostly_least

_MOST_LEVELS = 20  # A rating or a small count has fewer values.
_MOST_AXES = 100  # Wider data is tested on this many principal axes, to bound the time.
_CENTRES = (2, 4, 10)  # For k-means: a coarse, a middling and a fine split.
_DRAWS = 16  # Enough random sets to estimate a standard deviation to about a fifth.
_DEVIATIONS = 3.5  # Chance exceeds this in about 1 set of 200, over the three splits.
_CLOSE_CALL, _REPEATS = 1.0, 3  # So near that limit, luck would decide, and the test is repeated.
_LEAST_GAIN = 0.005  # In a close call, a smaller share of the variance is too slight for groups.
_CLIPPED_SHARE = 0.01  # At each end of a column. A centre for one outlier would pass for a group.
_RESTARTS, _ITERATIONS = 3, 10  # Of k-means. Its error is the same on the data and the random sets.
_LEAST_SEPARATION = 2.4  # In the sum of two sides' deviations. Halves of an even spread have 1.7.
_FEWEST_ON_A_SIDE = 8  # Fewer outliers lie together by chance.
_AXES_TO_SPLIT, _TURNS = 3, 2  # The lines to start from, and how often each is turned to the sides.


class Groupless:
    """Draws sets whose columns are correlated as the points' are, and have one peak each.

    The correlations are those of ranks (a Gaussian copula), so skewed columns stay skewed.
    """

    def __init__(self, points: Floats) -> None:
        from statistics import NormalDist

        self._sorted = np.column_stack([_with_one_peak(column) for column in points.T])
        normal = np.array(
            [*map(NormalDist().inv_cdf, (np.arange(len(points)) + 0.5) / len(points))]
        )
        scores = np.column_stack([_by_rank(column, normal) for column in points.T])
        scores -= scores.mean(axis=0)
        self._mixing = np.linalg.qr(scores / np.maximum(scores.std(axis=0), 1e-9), mode="r")
        self._originals = _originals_of_copied_rows(points)

    def draw(self, random: np.random.Generator) -> Floats:
        scores = random.normal(size=(len(self._sorted), len(self._mixing))) @ self._mixing
        drawn = np.empty_like(self._sorted)
        np.put_along_axis(drawn, np.argsort(scores, axis=0), self._sorted, axis=0)
        return drawn[self._originals]


def _originals_of_copied_rows(points: Floats) -> Ints:
    """For each row, the first row equal to it if rows were copied, and otherwise the row itself.

    Rows count as copied if they repeat although their columns have many values. Rows of a few
    levels repeat by chance, and so do the drawn ones.
    """
    _, firsts, kinds = np.unique(points, axis=0, return_index=True, return_inverse=True)
    levels = np.median([len(np.unique(column)) for column in points.T])
    are_copied = len(points) ** 0.5 < len(firsts) < 2 * levels and points.shape[1] > 1
    return firsts[kinds] if are_copied else np.arange(len(points))


def groupless_sets(points: Floats, count: int) -> Iterator[Floats]:
    """Yield sets like `points`, drawn by turns along the columns and along the principal axes.

    The second kind stays as thin as the points are, where they lie close to a line or a plane.
    """
    random, points = np.random.default_rng(0), _narrowed(points)
    with serial_blas:
        kinds = [Groupless(points), Groupless(_on_principal_axes(points))]
    for kind in islice(cycle(kinds), count):
        checkpoint()
        yield kind.draw(random)


def lumpiness(points: Floats) -> float:
    """How much more variance k-means explains here than in data with no groups, or 0 if in doubt.

    This finds groups that overlap too much to have a dip in density between them.
    """
    random, points = np.random.default_rng(0), _narrowed(points)
    low, high = _usual_range(points)

    def variances_left(rows: Floats) -> list[float]:
        return [_log_variance_left(rows.clip(low, high), count, random) for count in _CENTRES]

    with serial_blas:
        groupless = Groupless(points)
        own = [variances_left(points)]
        by_chance = [variances_left(groupless.draw(random)) for _ in range(_DRAWS)]
        gains, deviations = _gains(own, by_chance)
        if abs(deviations.max() - _DEVIATIONS) < _CLOSE_CALL:
            own += [variances_left(points) for _ in range(_REPEATS)]
            by_chance += [variances_left(groupless.draw(random)) for _ in range(_REPEATS * _DRAWS)]
            gains, deviations = _gains(own, by_chance)
            gains[gains < _LEAST_GAIN] = 0
    return float(gains.max(where=deviations > _DEVIATIONS, initial=0))


def _gains(own: list[list[float]], by_chance: list[list[float]]) -> tuple[Floats, Floats]:
    """How much less variance each split leaves than by chance, and that in standard deviations."""
    gains = np.mean(by_chance, axis=0) - np.mean(own, axis=0)
    return gains, gains / np.maximum(np.std(by_chance, axis=0, ddof=1), 1e-12)


def two_sides(points: Floats) -> Flags | None:
    """Flags for one of two groups that lie far apart along some line, or None if there are none.

    Unlike the other tests, this does not weaken where one group is much the smaller.
    """
    points = _narrowed(points)
    points = points.clip(*_usual_range(points))
    points -= points.mean(axis=0)
    # In many columns, some line parts a few rows well by chance.
    needed = _LEAST_SEPARATION + np.sqrt(points.shape[1] / len(points))
    with serial_blas:
        for along in _on_principal_axes(points).T[:_AXES_TO_SPLIT]:
            side = _upper_part(along)
            for _ in range(_TURNS):
                if not _FEWEST_ON_A_SIDE <= side.sum() <= len(side) - _FEWEST_ON_A_SIDE:
                    break
                along = points @ (points[side].mean(axis=0) - points[~side].mean(axis=0))
                side = _upper_part(along)
            upper, lower = along[side], along[~side]
            if min(len(upper), len(lower)) >= _FEWEST_ON_A_SIDE and (
                upper.mean() - lower.mean() > needed * (upper.std() + lower.std())
            ):
                return side
    return None


def _upper_part(values: Floats) -> Flags:
    """Flags for the values above the cut that leaves the least variance on its two sides."""
    ordered, below = np.sort(values), np.arange(1, len(values))
    explained = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    is_above: Flags = values > ordered[explained.argmax()]
    return is_above


def _usual_range(points: Floats) -> tuple[Floats, Floats]:
    """Each column's limits without its extremes, of which even a few rows lose one at each end."""
    ordered, clipped = np.sort(points, axis=0), int(np.ceil(_CLIPPED_SHARE * (len(points) - 1)))
    return ordered[clipped], ordered[-1 - clipped]


def _narrowed(points: Floats) -> Floats:
    """The points centred, scaled to at most 1, and on their principal axes if very wide."""
    narrow: Floats = points - points.mean(axis=0)
    narrow /= np.abs(narrow).max() or 1
    with serial_blas:
        if _MOST_AXES < narrow.shape[1] <= len(narrow):  # Several times as quick as an SVD.
            narrow = narrow @ np.linalg.eigh(narrow.T @ narrow)[1][:, : -_MOST_AXES - 1 : -1]
        elif narrow.shape[1] > _MOST_AXES:
            narrow = _on_principal_axes(narrow)[:, :_MOST_AXES]
    return narrow


def _on_principal_axes(points: Floats) -> Floats:
    directions, lengths, _ = np.linalg.svd(points, full_matrices=False)
    turned: Floats = directions * lengths
    return turned


def _by_rank(column: Floats, normal: Floats) -> Floats:
    """The normal score of each value's rank. Equal values share the mean of theirs."""
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    scores: Floats = (np.add.reduceat(normal, np.cumsum(counts) - counts) / counts)[places]
    return scores


def _with_one_peak(column: Floats) -> Floats:
    """The sorted values, with their stretches reordered so that density falls away from the peak.

    Values with no clear dip in density, or on a few even levels as of a rating, are only sorted.
    """
    values = np.sort(column)
    steps = np.diff(np.unique(values))
    if not len(steps) or (len(steps) < _MOST_LEVELS and are_mostly_least(steps)):
        return values
    if not _has_dip(values, steps.min()):
        return values
    # Each stretch needs enough values for its density to be more than luck.
    stretches = int(np.clip(len(values) ** 0.5 / 2, 4, 16))
    edges = np.unique(np.linspace(0, len(values) - 1, stretches + 1).round().astype(int))
    gaps = np.split(np.diff(values), edges[1:-1])
    means = np.array([each.mean() for each in gaps]).round(12)
    peak = int(means.argmin())
    order = np.append(
        np.argsort(-means[:peak], stable=True), peak + np.argsort(means[peak:], stable=True)
    )
    moved = (np.full(len(gaps[old]), means[old]) for old in order)
    return np.cumsum(np.concatenate([values[:1], *moved]))


def _has_dip(values: Floats, resolution: float) -> bool:
    """Whether some run of the sorted values is spread far wider than one on each side of it."""
    for length in np.unique(np.geomspace(4, max(4, len(values) / 5), 5).astype(int)):
        widths = np.log(values[length:] - values[:-length] + resolution)
        sides = np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1]
        # The log of a width has the variance 1 / length, and there are many runs to choose from.
        by_chance = (1.5 + 2 * np.sqrt(2 * np.log(len(values) / length))) / np.sqrt(length - 2)
        if (widths - np.maximum(*sides)).max() > by_chance:
            return True
    return False


def _log_variance_left(points: Floats, count: int, random: np.random.Generator) -> float:
    """Log of the share of the variance that is left around the best centres that k-means finds."""
    checkpoint()
    centred = (points - points.mean(axis=0)).astype(np.float32)
    numbers, explained = np.arange(count)[:, None], 0.0
    for _ in range(_RESTARTS):
        centres: Array = centred[random.choice(len(centred), count, replace=False)]
        for _ in range(_ITERATIONS):
            nearest = (centres @ centred.T - np.square(centres).sum(axis=1)[:, None] / 2).argmax(0)
            members = (nearest == numbers).astype(np.float32)
            sizes = np.maximum(members.sum(axis=1), 1)
            centres = members @ centred / sizes[:, None]
        explained = max(explained, float(sizes @ np.square(centres).sum(axis=1)))
    return float(np.log(max(1 - explained / (float(np.square(centred).sum()) or 1), 1e-4)))

"""Fitting a mixture of Gaussians by expectation-maximisation, whatever the order of the rows.

scikit-learn's mixture takes no weights, and cannot draw a small cluster's shape toward the others'.
"""

from typing import NamedTuple

import numpy as np

from densiscope.api import Floats, Ints, checkpoint, serial_blas
from densiscope_plugins.algorithms._centres import fit_centres, in_fixed_order, sampled
from densiscope_plugins.algorithms._neighbour_graph import (
    merged_by_links,
    nearest_others,
    umap_layout,
)

_MOST_SAMPLED, _MOST_AXES = 4000, 40
_MOST_ROUNDS, _LEAST_GAIN = 40, 1e-3  # The gain is in the mean log-likelihood.
_BORROWED_POINTS_AN_AXIS = 2  # Each cluster's shape is mixed with so many points of the mean shape.
_BLUR = 0.003  # Of the mean variance. Without it, a cluster would shrink onto one repeated value.
_LEAST_SPREAD = 1e-6  # Of the widest axis. A narrower axis holds only rounding error.
_FEWEST_POINTS = 3  # A smaller cluster is a crumb: only an outlier or two.
_PIECES_A_CLUSTER = 4
_POINTS_AT_ONCE = 1 << 14


class Gaussians(NamedTuple):
    """`whitenings` map offsets from `centres` to standard normal ones.

    `log_peaks` are the logarithms of each cluster's density at its centre, times its share.
    """

    centres: Floats
    whitenings: Floats
    log_peaks: Floats

    def log_densities(self, points: Floats) -> Floats:
        """A matrix with a row for each point, and a column for each cluster."""
        checkpoint()
        squares = [
            np.square((points - centre) @ whitening).sum(axis=1)
            for centre, whitening in zip(self.centres, self.whitenings, strict=True)
        ]
        logs: Floats = self.log_peaks - np.column_stack(squares) / 2
        return logs

    def assign(self, points: Floats) -> tuple[Ints, Floats]:
        """Return each point's likeliest cluster, and the probability that the point is of it."""
        labels, chances = np.empty(len(points), np.int32), np.empty(len(points))
        with serial_blas:
            for first in range(0, len(points), _POINTS_AT_ONCE):
                some = slice(first, first + _POINTS_AT_ONCE)
                memberships = _memberships(self.log_densities(points[some]))[0]
                labels[some], chances[some] = memberships.argmax(axis=1), memberships.max(axis=1)
        return labels, chances


def _memberships(log_densities: Floats) -> tuple[Floats, Floats]:
    """Each point's probability of being of each cluster, and its log-likelihood."""
    highest = log_densities.max(axis=1, keepdims=True)
    densities = np.exp(log_densities - highest)
    totals = densities.sum(axis=1, keepdims=True)
    return densities / totals, (highest + np.log(totals))[:, 0]


def _estimated(points: Floats, masses: Floats) -> Gaussians:
    """The Gaussians for a matrix that has the weight of each point in each cluster."""
    sizes, axes = masses.sum(axis=0), points.shape[1]
    centres = masses.T @ points / sizes[:, None]
    scatters = np.array(
        [
            ((points - centre).T * mass) @ (points - centre)
            for centre, mass in zip(centres, masses.T, strict=True)
        ]
    )
    usual, borrowed = scatters.sum(axis=0) / sizes.sum(), _BORROWED_POINTS_AN_AXIS * axes
    shapes = (scatters + borrowed * usual) / (sizes + borrowed)[:, None, None]
    blur = max(_BLUR * np.trace(usual) / axes, 1e-12)
    whitenings = np.linalg.inv(np.linalg.cholesky(shapes + blur * np.eye(axes))).transpose(0, 2, 1)
    log_heights = np.log(whitenings.diagonal(axis1=1, axis2=2)).sum(axis=1)
    return Gaussians(centres, whitenings, log_heights + np.log(sizes))


def _sound_count(labels: Ints) -> tuple[int, int]:
    """The number of clusters, and the number of those that are more than crumbs."""
    sizes = np.bincount(labels)
    return int(np.count_nonzero(sizes)), int(np.sum(sizes >= _FEWEST_POINTS))


class _Fit(NamedTuple):
    gaussians: Gaussians
    labels: Ints
    likelihood: float


def _refined(points: Floats, weights: Floats, labels: Ints) -> _Fit:
    """Improve on some labels. It stops before a round that would leave a cluster only a crumb."""
    sound_count, memberships = _sound_count(labels), np.eye(labels.max() + 1)[labels]
    last: _Fit | None = None
    for _ in range(_MOST_ROUNDS):
        gaussians = _estimated(points, memberships * weights[:, None])
        memberships, likelihoods = _memberships(gaussians.log_densities(points))
        fit = _Fit(gaussians, memberships.argmax(axis=1), np.average(likelihoods, weights=weights))
        if _sound_count(fit.labels) < sound_count:
            return last or fit
        if last and abs(fit.likelihood - last.likelihood) < _LEAST_GAIN:
            break
        last = fit
    return fit


def fit_gaussians(points: Floats, weights: Floats | None, count: int, seed: int) -> Gaussians:
    """Fit up to `count` Gaussians to a sample of the points. The largest cluster comes first.

    It starts from k-means in three ways: on the whitened points, in which no wide axis hides a
    narrow one; on a UMAP layout, which follows the thin places between clusters; and from many
    pieces of that layout, merged, since clusters may be long or differ in size. Of the results with
    the fewest crumbs, the likeliest is kept.
    """
    points, weights = sampled(*in_fixed_order(points, weights), _MOST_SAMPLED)
    points, copies = np.unique(points, axis=0, return_inverse=True)
    totals = np.bincount(copies, weights)
    weights = totals / totals.mean()
    middle, count = points.mean(axis=0), min(count, len(points))
    size = np.abs(points - middle).max() or 1
    with serial_blas:
        whitened, spreads, axes = np.linalg.svd((points - middle) / size, full_matrices=False)
        width = int(np.clip(np.sum(spreads > _LEAST_SPREAD * spreads[0]), 1, _MOST_AXES))
        whitened, axes = whitened[:, :width], axes[:width].T
        turned = whitened * spreads[:width]

        def cut(layout: Floats, parts: int) -> Ints:
            return fit_centres(layout, weights, parts, seed).assign(layout)[0]

        layout = umap_layout(turned, seed)
        pieces = cut(layout, min(_PIECES_A_CLUSTER * count, len(points)))
        merged = merged_by_links(pieces, nearest_others(turned), count)
        starts = cut(whitened, count), cut(layout, count), merged
        fits = [_refined(turned, weights, labels) for labels in starts]
    best, labels, _ = max(fits, key=lambda fit: (_sound_count(fit.labels), fit.likelihood))
    sizes = np.bincount(labels, weights)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    centres = best.centres[order] @ axes.T * size + middle
    return Gaussians(centres, axes / size @ best.whitenings[order], best.log_peaks[order])

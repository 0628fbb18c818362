"""Fitting a mixture of Gaussians by expectation-maximisation, whatever the order of the rows.

scikit-learn's mixture takes no weights, and cannot draw a small cluster's shape toward the others'.
"""

from typing import NamedTuple

import numpy as np

from densiscope.api import Floats, Ints, checkpoint, serial_blas
from densiscope_plugins.algorithms._centres import fit_centres, in_fixed_order, sampled
from densiscope_plugins.algorithms._neighbour_graph import cohesion, nearest_others, spectral_layout

_MOST_SAMPLED, _MOST_AXES = 4000, 40
_MOST_ROUNDS, _LEAST_GAIN = 40, 1e-3  # The gain is in the mean log-likelihood.
_BORROWED_POINTS_AN_AXIS = 2  # Each cluster's shape is mixed with so many points of the mean shape.
_BLUR = 0.01  # Of the mean variance. Without it, a cluster would shrink onto one repeated value.
_LEAST_SPREAD = 1e-6  # Of the widest axis. A narrower axis holds only rounding error.
_FEWEST_POINTS = 3  # A smaller cluster is a crumb: only an outlier or two.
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


def _refined(points: Floats, weights: Floats, labels: Ints) -> tuple[Gaussians, Ints]:
    """Improve on some labels. It stops before a round that would leave a cluster only a crumb."""
    sound_count, likelihood = _sound_count(labels), -np.inf
    memberships, kept = np.eye(labels.max() + 1)[labels], None
    for _ in range(_MOST_ROUNDS):
        gaussians = _estimated(points, memberships * weights[:, None])
        memberships, likelihoods = _memberships(gaussians.log_densities(points))
        labels = memberships.argmax(axis=1)
        if _sound_count(labels) < sound_count:
            return kept or (gaussians, labels)
        kept, before, likelihood = (gaussians, labels), likelihood, float(likelihoods @ weights)
        if abs(likelihood - before) < _LEAST_GAIN * weights.sum():
            break
    return gaussians, labels


def fit_gaussians(points: Floats, weights: Floats | None, count: int, seed: int) -> Gaussians:
    """Fit up to `count` Gaussians to a sample of the points. The largest cluster comes first.

    It starts from k-means on a spectral layout, which follows the thin places between clusters.
    Two more starts use the whitened points, in which no wide axis hides a narrow one. Of the
    results with the fewest crumbs, the most cohesive is kept.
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
        near = nearest_others(turned)
        layouts = [spectral_layout(each, count, seed) for each in (near, nearest_others(whitened))]
        fits = [
            _refined(turned, weights, fit_centres(layout, weights, count, seed).assign(layout)[0])
            for layout in (*layouts, whitened)
        ]
    best, labels = max(fits, key=lambda fit: (_sound_count(fit[1]), cohesion(fit[1], near)))
    sizes = np.bincount(labels, weights)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    centres = best.centres[order] @ axes.T * size + middle
    return Gaussians(centres, axes / size @ best.whitenings[order], best.log_peaks[order])

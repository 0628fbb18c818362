"""Fitting a mixture of Gaussians by expectation-maximisation, whatever the order of the rows.

scikit-learn's mixture takes no weights, and cannot draw a small cluster's shape toward the others'.
"""

from typing import NamedTuple

import numpy as np

from densiscope.api import Floats, Ints, checkpoint, serial_blas
from densiscope_plugins.algorithms._centres import in_fixed_order, sampled
from densiscope_plugins.algorithms._neighbour_cuts import (
    cohesion,
    nearest_neighbours,
    neighbour_cuts,
)

_MOST_SAMPLED, _MOST_AXES = 4000, 40
_MOST_ROUNDS, _LEAST_GAIN = 40, 1e-3  # The gain is in the mean log-likelihood.
_BORROWED_POINTS_AN_AXIS = 2  # Each cluster's shape is mixed with so many points of the mean shape.
_BLUR = 0.01  # Of the mean variance. Without it, a cluster would shrink onto one repeated value.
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


def _refined(points: Floats, weights: Floats, labels: Ints) -> tuple[Gaussians, Ints]:
    """Improve on some labels. It stops before a round that would leave a cluster with no point."""
    count, likelihood = labels.max() + 1, -np.inf
    memberships, kept = np.eye(count)[labels], None
    for _ in range(_MOST_ROUNDS):
        gaussians = _estimated(points, memberships * weights[:, None])
        memberships, likelihoods = _memberships(gaussians.log_densities(points))
        labels = memberships.argmax(axis=1)
        if len(np.unique(labels)) < count:
            return kept or (gaussians, labels)
        kept, before, likelihood = (gaussians, labels), likelihood, likelihoods @ weights
        if abs(likelihood - before) < _LEAST_GAIN * weights.sum():
            break
    return gaussians, labels


def fit_gaussians(points: Floats, weights: Floats | None, count: int, seed: int) -> Gaussians:
    """Fit up to `count` Gaussians to a sample of the points. The largest cluster comes first."""
    points, weights = sampled(*in_fixed_order(points, weights), _MOST_SAMPLED)
    points, copies = np.unique(points, axis=0, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(points))
    points, weights = points[order], np.bincount(copies, weights)[order]
    weights = weights * (len(copies) / weights.sum())
    middle = points.mean(axis=0)
    size = np.abs(points - middle).max() or 1
    with serial_blas:
        axes = np.linalg.svd((points - middle) / size, full_matrices=False)[2][:_MOST_AXES].T
        turned = (points - middle) / size @ axes
        near = nearest_neighbours(turned)
        fits = [
            _refined(turned, weights, labels)
            for labels in neighbour_cuts(turned, near, min(count, len(points)), seed)
        ]
    best, labels = max(fits, key=lambda fit: (len(np.unique(fit[1])), cohesion(fit[1], near)))
    sizes = np.bincount(labels, weights)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    centres = best.centres[order] @ axes.T * size + middle
    return Gaussians(centres, axes / size @ best.whitenings[order], best.log_peaks[order])

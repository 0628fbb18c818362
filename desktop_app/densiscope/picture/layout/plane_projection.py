"""Projecting data onto a plane, by principal components or from its distances alone."""

import numpy as np

from densiscope.api import Floats, Index, Ints, checkpoint, stage
from densiscope.index.precomputed_indexes import GraphIndex

_SAMPLE_VALUES = 4_000_000
_LANDMARKS = 200
_ROUNDS = 60
_PLACED_AT_ONCE = 512


def principal_components(values: Floats, count: int = 2) -> tuple[Floats, Floats]:
    """Return the points' first `count` principal components, and each one's share of variance."""
    if values.shape[1] < count:  # A transform may leave too few.
        values = np.column_stack([values, np.zeros((len(values), count - values.shape[1]))])
    centre = values.mean(axis=0)
    sample = values[:: max(1, values.size // _SAMPLE_VALUES)] - centre
    sample /= np.abs(sample).max() or 1
    # Power iteration on a few directions serves thousands of columns as well as three.
    basis = np.random.default_rng(0).standard_normal((values.shape[1], min(12, values.shape[1])))
    for _ in range(8 if values.shape[1] > 12 else 1):
        checkpoint()
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    reduced = sample @ basis
    variances, turn = np.linalg.eigh(reduced.T @ reduced)
    axes = (basis @ turn)[:, ::-1][:, :count]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(count)])
    return values @ axes - centre @ axes, variances[::-1][:count] / ((sample**2).sum() or 1)


def distance_layout(index: Index) -> Floats:
    """Return 2-D positions, in the index's order, whose distances approximate the metric's.

    Randomly chosen landmarks are laid out first. Every point is then fitted to its distances from
    the landmarks, with the nearest landmarks counting most.
    """
    stage("Laying out the points")
    everyone = np.arange(len(index))
    chosen = np.random.default_rng(0).permutation(len(index))[:_LANDMARKS]
    landmarks = index.points_by_row[chosen]
    # A graph has no distance for most pairs, so its shortest paths are used instead.
    paths = index.path_lengths(landmarks).T if isinstance(index, GraphIndex) else None

    def to_landmarks(points: Ints) -> Floats:
        return _finite(index.distances(points, landmarks) if paths is None else paths[points])

    between = to_landmarks(landmarks)
    centring = np.eye(len(landmarks)) - 1 / len(landmarks)
    strengths, directions = np.linalg.eigh(-centring @ between**2 @ centring / 2)
    anchors = np.zeros(len(landmarks), complex)
    for unit, strength, direction in zip(
        (1, 1j), strengths[::-1], directions.T[::-1], strict=False
    ):
        anchors += unit * np.sqrt(max(strength, 0)) * direction
    for _ in range(_ROUNDS):
        anchors = (anchors + _refitted(anchors, anchors, between)) / 2

    positions = np.empty(len(index), complex)
    for start in range(0, len(index), _PLACED_AT_ONCE):
        checkpoint(start / len(index))
        some = everyone[start : start + _PLACED_AT_ONCE]
        wanted = to_landmarks(some)
        near = np.argsort(wanted, axis=1, kind="stable")[:, :12]
        wanted, their_anchors = np.take_along_axis(wanted, near, axis=1), anchors[near]
        placed = their_anchors[:, 0]
        for _ in range(10):
            placed = _refitted(placed, their_anchors, wanted)
        positions[some] = np.where(wanted[:, 0] == 0, their_anchors[:, 0], placed)
    return np.column_stack([positions.real, positions.imag])


def _finite(distances: Floats) -> Floats:
    return np.minimum(distances, 2 * distances[np.isfinite(distances)].max(initial=0) or 1)


def _refitted(positions: np.ndarray, anchors: np.ndarray, wanted: Floats) -> np.ndarray:
    """Return the positions, which are complex numbers, after one step of stress majorisation."""
    offsets = positions[:, None] - anchors
    directions = offsets / np.where(offsets == 0, 1, np.abs(offsets))
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0) + 1e-300
    refitted: np.ndarray = np.average(anchors + wanted * directions, axis=1, weights=weights)
    return refitted

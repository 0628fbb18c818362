"""The Mahalanobis distance, as the Euclidean distance between whitened points."""

import numpy as np

from densiscope.api import Floats, Metric, NormSpace, hookimpl, unit_ball

_ROUNDING = 1e-14


def space(points: Floats) -> NormSpace:
    # Each column is scaled to the same size first, so that its unit cannot make it look flat.
    median = np.median(points[:: 1 + len(points) // 1000], axis=0)
    centred = points - median
    centred -= (mean := centred.mean(axis=0))
    sizes = np.maximum(centred.max(axis=0), -centred.min(axis=0))
    divisors = np.where(sizes, sizes, np.inf)
    centred /= divisors
    # The covariance matrix would square the spreads, and lose the narrow directions' digits.
    _, spreads, turn = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
    axes, deviations = turn.T, spreads / np.sqrt(max(1, len(points) - 1))
    # Along a direction whose spread is mere rounding error, all the points agree.
    deviations[deviations < _ROUNDING * (1 + np.abs(points[0] / divisors).max())] = 0
    whitening = axes / np.where(deviations, deviations, np.inf)

    def outline(centre: Floats, eps: float) -> Floats:
        ellipse: Floats = (
            centre + eps * (unit_ball()[:, : len(deviations)] * deviations) @ axes.T * sizes
        )
        return ellipse

    def whitened(rows: Floats) -> Floats:
        # Unlike a BLAS product, einsum gives equal rows exactly equal results.
        return np.asarray(np.einsum("ij,jk->ik", rows, whitening))

    def place(rows: Floats) -> Floats:
        return whitened((np.ascontiguousarray(rows) - median - mean) / divisors)

    return NormSpace(whitened(centred), outline=outline, place=place)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "mahalanobis",
            space,
            label="Mahalanobis",
            description="Straight-line distance, adjusted so that columns with a wide spread, or "
            "that rise and fall together, do not count extra.",
            unit="std. dev.",
        )
    ]

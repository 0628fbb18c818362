"""The Mahalanobis distance, as the Euclidean distance between whitened points."""

import numpy as np

from densiscope.api import Floats, Metric, NormSpace, hookimpl, unit_ball

_FLAT = 1e-12


def space(points: Floats) -> NormSpace:
    # Each column is brought to one size first, so that its unit cannot make it look flat.
    centred = points - points[0]
    centred -= centred.mean(axis=0)
    sizes = np.maximum(centred.max(axis=0), -centred.min(axis=0))
    centred /= np.where(sizes, sizes, 1)
    variances, axes = np.linalg.eigh(centred.T @ centred / max(1, len(points) - 1))
    # Along a direction with no spread, all the points agree, so it adds no distance.
    deviations = np.sqrt(np.where(variances > _FLAT * variances.max(), variances, 0))
    whitening = axes / np.where(deviations, deviations, np.inf)

    def outline(centre: Floats, eps: float) -> Floats:
        ellipse: Floats = centre + eps * (unit_ball() * deviations) @ axes.T * sizes
        return ellipse

    # Unlike a BLAS product, einsum gives equal rows exactly equal results.
    return NormSpace(np.einsum("ij,jk->ik", centred, whitening), outline=outline)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "mahalanobis",
            space,
            label="Mahalanobis",
            description="Distance after allowing for the columns' own spread and correlation.",
            unit="std. dev.",
        )
    ]

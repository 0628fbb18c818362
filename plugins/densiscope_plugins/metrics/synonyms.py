"""scikit-learn's and SciPy's names for the Lp distances, and two variants of the Euclidean."""

from dataclasses import replace

import numpy as np

from densiscope.api import Floats, Metric, NormSpace, hookimpl
from densiscope_plugins.metrics import norms

_SYNONYMS = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}


def _squared(points: Floats) -> NormSpace:
    return replace(norms.space(points, 2), to_norm=np.sqrt, from_norm=np.square, outline=None)


def _standardised(points: Floats) -> NormSpace:
    origin = points[0].copy()
    deviations = (points - origin).std(axis=0, ddof=min(1, len(points) - 1))
    deviations[deviations == 0] = np.inf  # A constant column adds nothing.

    def place(rows: Floats) -> Floats:
        return np.asarray((rows - origin) / deviations)

    return NormSpace(place(points), place=place)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    known = {metric.name: metric for metric in norms.densiscope_metrics()}
    return [
        *(replace(known[same], name=name, is_listed=False) for name, same in _SYNONYMS.items()),
        Metric(
            "sqeuclidean",
            _squared,
            label="Squared Euclidean",
            description="The sum of the squared differences in each column.",
            unit="",
            takes_sparse=True,
            is_listed=False,
        ),
        Metric(
            "seuclidean",
            _standardised,
            label="Standardised Euclidean",
            description="Euclidean, with each column divided by its standard deviation.",
            unit="std. dev.",
            is_listed=False,
        ),
    ]

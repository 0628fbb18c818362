"""Jaccard's distance between rows that are taken as sets."""

import numpy as np

from densiscope.api import Floats, Metric, SetSpace, SparseRows, hookimpl


def _distance(overlap: Floats, size: Floats, other_size: Floats) -> Floats:
    union = size + other_size - overlap
    return (union - overlap) / np.maximum(union, 1)  # Two empty sets are equal.


def space(points: Floats | SparseRows) -> SetSpace:
    return SetSpace.of(points, _distance)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "jaccard",
            space,
            label="Jaccard",
            description="Of the columns that are not zero in either row, the share that are in "
            "only one. It suits tags, baskets and presence or absence.",
            unit="share",
            takes_sparse=True,
        )
    ]

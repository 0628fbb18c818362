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
            description="It suits tags, shopping baskets and other yes-or-no data. Of the items "
            "that either row has, it is the share that only one of them has, from 0 to 1.",
            unit="share",
            takes_sparse=True,
        )
    ]

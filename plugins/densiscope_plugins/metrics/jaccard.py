"""Jaccard's distance between rows that are taken as sets."""

import numpy as np

from densiscope.api import Floats, Metric, SetSpace, SparseRows, hookimpl


def _sets(points: Floats | SparseRows) -> SparseRows:
    rows = SparseRows.of(points)
    present = rows.with_values(1.0 * (rows.values != 0)).csr.copy()
    present.eliminate_zeros()
    return SparseRows(present, rows.names)


def _distances(first: SparseRows, second: SparseRows) -> Floats:
    shared = (first.csr @ second.csr.T).toarray()
    either = first.csr.sum(axis=1)[:, None] + second.csr.sum(axis=1) - shared
    distances: Floats = (either - shared) / np.maximum(either, 1)
    return distances


def space(points: Floats | SparseRows) -> SetSpace:
    return SetSpace(_sets(points), _distances, place=_sets)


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

"""Deciding whether rows are held with their zeros or without."""

import sys
from typing import Any

import numpy as np

from densiscope.api import Metric, SparseRows

_FEWEST_COLUMNS = 41  # In fewer, the KD-tree is far quicker than any scan.
_FULLEST = 0.3


def is_sparse(points: object) -> bool:
    """Whether it is `SparseRows` or one of SciPy's formats. Asking does not load SciPy."""
    scipy = sys.modules.get("scipy.sparse")
    return isinstance(points, SparseRows) or bool(scipy and scipy.issparse(points))


def stays_sparse(rows: SparseRows, metric: Metric) -> bool:
    """Whether the metric takes sparse rows, and the zeros would cost much more than the rest."""
    is_worth = rows.shape[1] >= _FEWEST_COLUMNS and len(rows.values) <= _FULLEST * rows.size
    return metric.takes_sparse and is_worth


def in_form_of(own: Any, values: Any) -> Any:
    """New rows as sparse or as dense as those that were clustered."""
    return SparseRows.of(values) if isinstance(own, SparseRows) else np.asarray(values)

"""Deciding whether rows are stored as a sparse or a dense matrix."""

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
    """Return new rows as sparse or dense, to match the rows that were clustered."""
    return SparseRows.of(values) if isinstance(own, SparseRows) else np.asarray(values)

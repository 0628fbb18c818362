"""Choosing the index that suits a space."""

from dataclasses import replace
from functools import partial

import numpy as np

from densiscope.api import (
    Array,
    BlockSpace,
    Distances,
    InputError,
    Ints,
    NeighbourGraph,
    NormSpace,
    PluginError,
    RowSpace,
    SetSpace,
    Space,
    SparseRows,
    readable,
    require_memory,
)
from densiscope.host.guards import read_only
from densiscope.index.base_index import BaseIndex
from densiscope.index.cell_search import approximate_graph, suits_cells
from densiscope.index.distance_measures import (
    MANY_DIMENSIONS,
    BlockMeasure,
    Measure,
    NormMeasure,
    RowMeasure,
)
from densiscope.index.distinct_index import DistinctIndex, first_copies
from densiscope.index.neighbour_graph import exact_graph
from densiscope.index.precomputed_indexes import GraphIndex, MatrixIndex, PrecomputedMeasure
from densiscope.index.product_index import ProductIndex
from densiscope.index.scan_index import ScanIndex
from densiscope.index.separation import Separation, in_effect
from densiscope.index.sieved_index import SievedIndex
from densiscope.index.sparse_index import SetMeasure, SparseIndex, SparseNormMeasure

LARGEST_VALUE = 1e150
"""Beyond this, squared distances could overflow."""

_FEW = 300  # Up to this many rows, a plain scan is quicker than any preparation.
_WORTH_MERGING = 0.9  # Copies are merged if fewer than this share of the rows are distinct.
_MOST_SCANNED = 3000


def build_index(
    space: Space, culprit: str = "The metric", separation: Separation | None = None
) -> BaseIndex:
    """The fastest index for a space. `culprit` names its metric in error messages."""
    norm_space = None
    if isinstance(space, NormSpace) and not isinstance(space.points, Distances):
        space = norm_space = _checked(space, culprit)
    index = _fastest_index(space, culprit, in_effect(separation, len(space.points)))
    index.norm_space, index.given_separation = norm_space, separation or Separation()
    index.given_space = space
    index.graph_of_rows = partial(_graph_of_rows, space, culprit, index.given_separation)
    return index


def _graph_of_rows(
    space: Space, culprit: str, separation: Separation, rows: Ints, k: int
) -> NeighbourGraph:
    """The neighbour graph, with a node for each of the shuffled `rows`."""
    if isinstance(space, NormSpace) and suits_cells(space) and not in_effect(separation, len(rows)):
        return approximate_graph(space, rows, k)
    # Ties go to the lowest row, so the shuffled rows need an index of their own.
    return exact_graph(build_index(subset(space, rows), culprit, separation.take(rows)), k)


def _fastest_index(space: Space, culprit: str, separation: Separation | None) -> BaseIndex:
    if isinstance(space.points, Distances):
        return _precomputed_index(space.points, culprit, separation)
    suits_tree = isinstance(space, NormSpace) and not (_is_sparse(space) or _is_wide(space))
    if suits_tree and _tree_pays(space.points):
        from densiscope.index.tree.tree_index import TreeIndex

        assert isinstance(space, NormSpace)
        return TreeIndex(space, separation)
    if len(space.points) > _FEW:
        distinct, places = np.unique(first_copies(space.points, separation), return_inverse=True)
        if len(distinct) < _WORTH_MERGING * len(places):
            inner = _scan(
                subset(space, distinct), culprit, separation and separation.take(distinct)
            )
            return DistinctIndex(inner, places, separation)
    return _scan(space, culprit, separation)


def subset(space: Space, rows: Ints) -> Space:
    """Return the same space with only some of its rows."""
    part = replace(space, points=space.points[rows])
    if isinstance(part, BlockSpace) and (bound := part.lower_bound):
        return replace(part, lower_bound=replace(bound, points=np.asarray(bound.points)[rows]))
    return part


def _is_wide(space: NormSpace) -> bool:
    """Whether the space is Euclidean, with so many columns that a matrix product beats the tree."""
    return bool(space.p == 2 and space.points.shape[1] > MANY_DIMENSIONS)


def _is_sparse(space: Space) -> bool:
    return isinstance(space.points, SparseRows) and isinstance(space, NormSpace) and space.p == 2


def _precomputed_index(given: Distances, culprit: str, separation: Separation | None) -> BaseIndex:
    """Choose the index for precomputed distances."""
    measure = PrecomputedMeasure(given, culprit)
    if isinstance(given.matrix, SparseRows):
        return GraphIndex(measure, separation)
    if not separation and np.array_equal(given.rows, np.arange(len(given.matrix))):
        return MatrixIndex(measure)
    return ScanIndex(measure, separation)


def _scan(space: Space, culprit: str, separation: Separation | None) -> BaseIndex:
    """Choose the index for a space that the KD-tree cannot serve directly."""
    measure: Measure
    match space:
        case NormSpace() if isinstance(space.points, SparseRows):
            return SparseIndex(SparseNormMeasure(space, culprit), separation)
        case SetSpace() if space.from_overlap and isinstance(space.points, SparseRows):
            return SparseIndex(SetMeasure(space, culprit), separation)
        case NormSpace() if _is_wide(space):
            return ProductIndex(space, culprit, separation)
        case NormSpace():
            return ScanIndex(NormMeasure(space, culprit), separation)
        case BlockSpace() if space.sieve and len(space.points) > _MOST_SCANNED:
            return SievedIndex(space, culprit, separation)
        case BlockSpace():
            measure = BlockMeasure(space, culprit)
            if space.lower_bound is None or not _tree_pays(space.points):
                return ScanIndex(measure, separation)
            from densiscope.index.bounded_index import BoundedIndex
            from densiscope.index.coded_index import CodedIndex

            bound = _checked(space.lower_bound, culprit)
            if not space.split:
                return BoundedIndex(measure, bound, separation)
            norm, codes = space.split(space.points)
            return CodedIndex(measure, bound, _checked(norm, culprit), codes, separation)
        case RowSpace():
            measure = RowMeasure(space, culprit)
            if not space.triangle_inequality or len(space.points) <= _FEW:
                return ScanIndex(measure, separation)
            from densiscope.index.bounded_index import BoundedIndex, pivot_bound

            return BoundedIndex(measure, pivot_bound(measure), separation)


def _tree_pays(points: Array) -> bool:
    return len(points) > _FEW


def _checked(space: NormSpace, culprit: str) -> NormSpace:
    """Check the space's points, and return it with them as a read-only C-ordered float64 matrix."""
    if _is_sparse(space):
        _require_measurable(space.points.values, culprit)
        return space
    points = np.require(space.points, np.float64, ["C", "A"])
    points = read_only(points[:, None] if points.ndim == 1 else points)
    if points.ndim != 2 or not points.size or not space.p >= 1:
        raise PluginError(
            f"{culprit} must give a matrix of points and a norm with p of at least 1."
        )
    _require_measurable(points, culprit)
    require_memory(1.5 * points.nbytes + 50 * len(points), f"Clustering {len(points):,} points")
    return replace(space, points=points)


def _require_measurable(values: Array, culprit: str) -> None:
    largest = max(-values.min(initial=0), values.max(initial=0))
    if not np.isfinite(largest):
        raise PluginError(f"{culprit} turned some points into NaN or infinity.")
    if largest > LARGEST_VALUE:
        raise InputError(
            f"The value {readable(largest, 6)} is too large to measure distances with. "
            f"Scale the data to below {readable(LARGEST_VALUE, 6)}."
        )

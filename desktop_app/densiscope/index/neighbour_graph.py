"""Linking each distinct point to its nearest, in a way that the order of the rows cannot change."""

import numpy as np

from densiscope.api import NONE, Index, Ints, NeighbourGraph, Neighbours


def shuffled_points(index: Index) -> Ints:
    """All the points, in an order that has no pattern and depends only on their values."""
    points = np.empty(len(index), np.int32)
    places = np.random.default_rng(0).permutation(len(index))
    points[places] = index.points_by_row[index.rows_by_value]
    return points


def exact_graph(shuffled: Index, k: int) -> NeighbourGraph:
    """The graph of an index whose rows are shuffled. `nodes` has an entry for each of its rows."""
    listed = shuffled.nearest(min(k, len(shuffled)))
    originals = listed.points[:, 0]
    is_original = originals == np.arange(len(shuffled))
    width = min(k, count := int(is_original.sum()))
    near = Neighbours(listed.points[is_original, :width], listed.distances[is_original, :width])
    # Each search may scan every pair, so only the lists that hold a copy are made again.
    has_copy = (~is_original[listed.points] & (listed.points != NONE))[:, :width].any(axis=1)
    if (asking := is_original & has_copy).any():
        again = shuffled.nearest(width, asking=asking, among=is_original)
        near.points[asking[is_original]], near.distances[asking[is_original]] = again
    order = np.argsort(shuffled.rows[is_original])
    nodes = np.full(len(shuffled) + 1, NONE, np.int32)  # The last entry is read for NONE.
    nodes[np.flatnonzero(is_original)[order]] = np.arange(count)
    lists = Neighbours(nodes[near.points[order]], near.distances[order])
    return NeighbourGraph(shuffled.in_row_order(nodes[originals]), lists)

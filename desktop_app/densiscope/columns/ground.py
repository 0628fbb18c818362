"""The ground of a point cloud, and the height of each point above it."""

import numpy as np

from densiscope.api import Flags, Floats, InputError, Ints, Table, checkpoint
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.units import length_ratio

_GROUND_POINTS_A_CELL = 2  # With fewer, most cells are empty. With more, banks are smoothed away.
_POINTS_A_CELL = 4  # When the ground is still to be found.
_MOST_CELLS = 4_000_000
_LEAST_CELL_METRES, _WIDEST_OBJECT_METRES, _GROUND_WITHIN_METRES = 1, 60, 0.3
_GROUND_SLOPE = 0.15
_SMOOTHING_ROUNDS = 20


def heights_above(table: Table, is_ground: Flags) -> Floats:
    """Return each row's height above the surface through the flagged rows, in the unit of x and y.

    The surface is a grid of the ground's mean heights, read by linear interpolation. Cells with no
    ground point, as under a roof, are filled smoothly from those around them.
    """
    points, rows = _placed_points(table)
    if not is_ground[rows].any():
        raise InputError(
            "No row is marked as ground, so heights above the ground cannot be measured."
        )
    heights = np.full(len(table), np.nan)
    heights[rows] = _heights(points, points[:, is_ground[rows]])
    return heights


def find_ground(table: Table) -> Flags:
    """Flag the rows that lie on the ground. Lengths without a unit are taken for metres.

    It is the simple morphological filter of Pingel, Clarke and McBride (2013), with square windows.
    """
    from scipy import ndimage

    points, rows = _placed_points(table)
    is_ground = np.zeros(len(table), bool)
    if not (len(rows) and table.position):
        return is_ground
    metre = length_ratio("m", table.columns[table.position.x].unit)
    grid = _Grid(points, _POINTS_A_CELL, _LEAST_CELL_METRES * metre)
    cells, lowest = grid.cells(points), np.full(grid.size, np.inf)
    np.minimum.at(lowest, cells, points[2])
    reach = int(np.ceil(_WIDEST_OBJECT_METRES * metre / grid.width / 2))
    # Without the margin, the upper edge of a slope would be cut off like an object.
    surface = np.pad(grid.filled(lowest, np.isinf(lowest)), reach, "edge")
    is_object = np.zeros(surface.shape, bool)
    for radius in range(1, reach + 1):
        checkpoint()
        opened = ndimage.grey_opening(surface, 2 * radius + 1)
        is_object |= surface - opened > _GROUND_SLOPE * radius * grid.width
        surface = opened
    is_seed = ~is_object[reach:-reach, reach:-reach].ravel()[cells] & (points[2] == lowest[cells])
    heights = _heights(points, points[:, is_seed])
    is_ground[rows] = is_seed | (np.abs(heights) <= _GROUND_WITHIN_METRES * metre)
    return is_ground


def _placed_points(table: Table) -> tuple[Floats, Ints]:
    """Return x, y and z in one unit as the lines of a matrix, and the rows that have all three."""
    position = table.position
    if not (position and position.z):
        raise InputError("Finding the ground needs a table with x, y and z.")
    names = position.x, position.y, table.scaled_z or position.z
    points = np.stack([numbers_of(table, name).to_numpy() for name in names])
    rows = np.flatnonzero(np.isfinite(points).all(axis=0))
    return points.take(rows, axis=1), rows


def _heights(points: Floats, ground: Floats) -> Floats:
    from scipy import ndimage

    grid = _Grid(ground, _GROUND_POINTS_A_CELL)
    cells = grid.cells(ground)
    counts, sums = (np.bincount(cells, each, grid.size) for each in (None, ground[2]))
    surface = grid.filled(sums / np.maximum(counts, 1), counts == 0)
    is_empty = (counts == 0).reshape(surface.shape)
    for _ in range(_SMOOTHING_ROUNDS):  # On a slope, copies of the nearest cell would form steps.
        checkpoint()
        np.copyto(surface, ndimage.uniform_filter(surface, 3, mode="nearest"), where=is_empty)
    under: Floats = ndimage.map_coordinates(surface, grid.places(points), order=1, mode="nearest")
    heights: Floats = points[2] - under
    return heights


class _Grid:
    """Square cells over some points, as seen from above."""

    def __init__(self, points: Floats, points_a_cell: int, least_width: float = 0) -> None:
        self._corner = points[:2].min(axis=1, keepdims=True)
        spans = np.ptp(points[:2], axis=1)
        count = min(points.shape[1] / points_a_cell, _MOST_CELLS)
        self.width = max(np.sqrt(spans.prod() / count), spans.max() / count, least_width) or 1.0
        self._shape = tuple(np.rint(spans / self.width).astype(int) + 1)
        self.size = int(np.prod(self._shape))

    def places(self, points: Floats) -> Floats:
        """Return the points' positions in units of a cell."""
        places: Floats = (points[:2] - self._corner) / self.width
        return places

    def cells(self, points: Floats) -> Ints:
        """Return the number of each point's cell."""
        nearest = np.rint(self.places(points)).astype(int)
        return np.asarray(np.ravel_multi_index(tuple(nearest), self._shape, "clip"))

    def filled(self, values: Floats, is_empty: Flags) -> Floats:
        """Return the cells' values as a matrix, in which an empty cell copies its nearest."""
        from scipy import ndimage

        nearest = ndimage.distance_transform_edt(
            is_empty.reshape(self._shape), return_distances=False, return_indices=True
        )
        return np.asarray(values.reshape(self._shape)[tuple(nearest)])

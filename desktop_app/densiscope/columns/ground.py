"""The height of each point of a cloud above the ground under it."""

import numpy as np

from densiscope.api import Flags, Floats, InputError, Table, checkpoint
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.coordinate_systems import scaled_height

_GROUND_POINTS_A_CELL = 2  # With fewer, most cells are empty. With more, banks are smoothed away.
_MOST_CELLS = 4_000_000


def heights_above(table: Table, is_ground: Flags) -> Floats:
    """Return each row's height above the surface through the flagged rows, in the unit of x and y.

    The surface is a grid of the ground's mean heights, read by linear interpolation. A cell with no
    ground point, as under a roof, takes the height of the nearest cell that has one.
    """
    from scipy import ndimage

    position = table.position
    if not (position and position.z):
        raise InputError("A height above the ground needs a table with x, y and z.")
    names = position.x, position.y, scaled_height(table) or position.z
    x, y, z = (numbers_of(table, name).to_numpy() for name in names)
    is_placed = np.isfinite(x) & np.isfinite(y) & np.isfinite(z)
    ground = np.flatnonzero(is_ground & is_placed)
    if not len(ground):
        raise InputError("A height above the ground needs some rows that are ground, and none is.")
    low = np.array([x[ground].min(), y[ground].min()])
    spans = np.array([x[ground].max(), y[ground].max()]) - low
    cells = min(len(ground) / _GROUND_POINTS_A_CELL, _MOST_CELLS)
    width = max(np.sqrt(spans.prod() / cells), spans.max() / cells) or 1.0
    places = np.nan_to_num(np.stack([x - low[0], y - low[1]]) / width, posinf=0, neginf=0)
    shape = tuple(np.rint(spans / width).astype(int) + 1)
    checkpoint()
    cell = np.ravel_multi_index(tuple(np.rint(places[:, ground]).astype(int)), shape, "clip")
    counts, sums = (
        np.bincount(cell, each, np.prod(shape)).reshape(shape) for each in (None, z[ground])
    )
    nearest = tuple(
        ndimage.distance_transform_edt(counts == 0, return_distances=False, return_indices=True)
    )
    checkpoint()
    surface = ndimage.map_coordinates(
        sums[nearest] / counts[nearest], places, order=1, mode="nearest"
    )
    return np.where(is_placed, z - surface, np.nan)

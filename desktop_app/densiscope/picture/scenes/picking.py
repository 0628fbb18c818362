"""Finding the rows of a scene at a position, or within a polygon. Hidden rows are never found."""

import numpy as np

from densiscope.api import Flags, Floats, Ints
from densiscope.picture.drawing.camera import Camera
from densiscope.picture.drawing.style import Mark
from densiscope.picture.drawing.view import Bounds
from densiscope.picture.scenes.scene import Scene

_ON_A_POINT = 0.25  # A probe is on a point within this squared fraction of its reach.


def rows_inside(scene: Scene, corners: Floats, camera: Camera | None = None) -> Flags:
    """Return a mask of the visible rows inside the polygon with these corners."""
    (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
    edges = [(a, b) for a, b in zip(corners, np.roll(corners, 1, 0), strict=True) if a[1] != b[1]]

    def test(x: Floats, y: Floats) -> Flags:
        flags: Flags = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
        x, y, odd = x[flags], y[flags], np.zeros(np.count_nonzero(flags), bool)
        for (x0, y0), (x1, y1) in edges if len(x) else ():
            odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
        flags[flags] = odd
        return flags

    return scene.layout.select(test, camera) & (scene.codes > 0)


def nearest_row(
    scene: Scene, probe: Floats, camera: Camera | None = None, among: Flags | None = None
) -> int | None:
    """Return the row nearest to a `probe`, or None if no row is within its reach.

    The probe is x, y, and the reach along each axis. A normal point is preferred to a faint point,
    and in 3-D the point in front is preferred.
    """
    x, y, across, up = probe.tolist()
    near = scene.layout.select(lambda xs, ys: (abs(xs - x) <= across) & (abs(ys - y) <= up), camera)
    rows = np.flatnonzero(near if among is None else near & among)
    if not len(rows := rows[scene.codes[rows] > 0]):
        return None
    xs, ys, *nearness = scene.layout.seen(rows, camera)
    gaps = ((xs - x) / across) ** 2 + ((ys - y) / up) ** 2
    gaps += 2 * _ON_A_POINT * (scene.codes[rows] >> 8 < Mark.PLAIN)
    if nearness and (under := gaps <= _ON_A_POINT).any():
        return int(rows[under][nearness[0][under].argmax()])
    return int(rows[gaps.argmin()])


def cluster_frame(
    scene: Scene, labels: Ints, probe: Floats, camera: Camera | None
) -> Bounds | None:
    """Return bounds around the cluster near a probe (see `nearest_row`), or else None."""
    # The reach is tripled, so that a click on the cluster's label finds it too.
    row = nearest_row(scene, probe * (1, 1, 3, 3), camera, labels >= 0)
    return (
        None
        if row is None
        else scene.layout.frame_rows(np.flatnonzero(labels == labels[row]), camera)
    )

"""The plot layer that draws an outline around each cluster."""

from dataclasses import dataclass, replace

import numpy as np

from densiscope.api import Flags, Floats, Ints, Table
from densiscope.columns.column_choice import numbers_of
from densiscope.describe.outlines import outlines_in_plane, outlines_on_globe, wrapped
from densiscope.picture.drawing.shapes import Lines, Shape
from densiscope.picture.drawing.style import cluster_colour
from densiscope.picture.drawing.view import Canvas
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.maps.basemap import each_run, rings_of

_MOST_DRAWN = 400


@dataclass(frozen=True, eq=False)
class Hulls:
    """The clusters' outlines, as closed rings.

    `clusters` and `boxes` have an entry for each ring; a box is left, bottom, right and top.
    `colours` and `shown` have an entry for each cluster.
    """

    rings: list[Floats]
    clusters: Ints
    boxes: Floats
    colours: Ints
    shown: Flags

    def only(self, labels: Ints) -> "Hulls":
        """Return a copy that shows only the clusters that occur in `labels`."""
        return replace(self, shown=np.bincount(labels[labels >= 0], minlength=len(self.shown)) > 0)

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        left, right, bottom, top = canvas.bounds
        low, high = self.boxes[:, :2], self.boxes[:, 2:]
        sizes = ((high - low) / (right - left, top - bottom) * (canvas.width, canvas.height)).max(
            axis=1
        )
        in_view = (low < (right, top)).all(axis=1) & (high > (left, bottom)).all(axis=1)
        drawn = np.flatnonzero(in_view & self.shown[self.clusters] & (sizes > max(3, marker_size)))
        drawn = drawn[np.argsort(-sizes[drawn])[:_MOST_DRAWN]]
        by_cluster: dict[int, list[Floats]] = {}
        rings = each_run(canvas.drawable, [self.rings[at] for at in drawn])
        for cluster, ring in zip(self.clusters[drawn].tolist(), rings, strict=True):
            by_cluster.setdefault(cluster, []).append(ring)
        shapes: list[Shape] = []
        for cluster, own in by_cluster.items():
            rim, tint = (cluster_colour(self.colours, cluster, canvas.dark, n) for n in (255, 45))
            shapes.append(Lines(own, rim, 1, tint, closed=True))
        return shapes


def cluster_hulls(table: Table, layout: Layout, labels: Ints, colours: Ints) -> Hulls:
    """Return the clusters' outlines on a 2-D layout. On a map they match the exported outlines."""
    import shapely

    if (projection := layout.projection) and not projection.is_own:
        x, y = (numbers_of(table, str(name)).to_numpy() for name in (layout.view.x, layout.view.y))
        hulls = outlines_on_globe(np.where(np.isinf(layout.x), np.nan, x), y, labels)
        rings, clusters = rings_of(shapely.segmentize(wrapped(hulls, projection.middle), 1))
        rings = each_run(projection.forward, rings)
    else:
        # Concavity is judged as it looks, so axes in different units are scaled to one length.
        left, right, bottom, top = layout.bounds
        unit = np.ones(2) if layout.shares_unit else np.array([right - left, top - bottom])
        x, y = (
            np.where(np.abs(a) < 1e100, a, np.nan) for a in (layout.x / unit[0], layout.y / unit[1])
        )
        rings, clusters = rings_of(outlines_in_plane(x, y, labels))
        rings = each_run(lambda corners: corners * unit, rings)
    starts = np.cumsum([0, *map(len, rings)])[:-1]
    corners = np.concatenate([np.empty((0, 2)), *rings])
    boxes = np.hstack([each.reduceat(corners, starts) for each in (np.minimum, np.maximum)])
    return Hulls(rings, clusters, boxes, colours, np.ones(len(colours), bool))

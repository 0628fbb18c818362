"""A polygon round each cluster: a concave hull that leaves none of its points outside."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from densiscope.api import Array, Flags, Floats, Ints, Position, Table, in_parallel
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.coordinate_systems import geocentric_degrees, is_geocentric

_MOST_CONVEX = 24  # Fewer points than this cannot show a hollow.
_MOST_UNTHINNED, _MOST_ON_THE_RIM, _MOST_CELLS = 120, 400, 48
_NEAR_CORNERS = np.array([(0.1, 0.1), (0.1, 0.9), (0.9, 0.1), (0.9, 0.9)])
_LEAST_DEGREES = 5e-5  # About 5 m.
_FLAT = 1e-10  # An area below this share of the bounding box is rounding error.
_LARGEST = 1e50  # Triangulating takes the fourth power of a coordinate, which must not overflow.


class Outlines(NamedTuple):
    """A shapely Polygon or MultiPolygon for each cluster, by its number, with x first.

    `crs` is text that pyproj knows, or None. A cluster none of whose rows has a position is empty.
    """

    geometries: Array
    crs: str | None


def cluster_outlines(table: Table, position: Position, labels: Ints) -> Outlines:
    """The clusters' outlines in the position's coordinates, or in degrees if it is geocentric."""
    x, y = outlined_axes(table, position)
    if is_geocentric(position):
        return Outlines(outlines_on_globe(x, y, labels), Position.WGS84)
    find = outlines_on_globe if position.is_geographic else outlines_in_plane
    return Outlines(find(x, y, labels), position.crs)


def outlined_axes(table: Table, position: Position) -> list[Floats]:
    """Each row's x and y, or its longitude and latitude if the position is geocentric."""
    x, y = (numbers_of(table, name).to_numpy() for name in (position.x, position.y))
    if position.z and is_geocentric(position):
        return geocentric_degrees(position, x, y, numbers_of(table, position.z).to_numpy())
    return [x, y]


def areas_in_plane(x: Floats, y: Floats, labels: Ints) -> Floats:
    """The area of each cluster's outline. It is 0 for a cluster at one place or on one line."""
    import shapely

    reach = np.fmax.reduce(np.abs(x) + np.abs(y), initial=0, where=labels >= 0)
    scale = reach if _LARGEST < reach < np.inf else 1.0
    hulls = outlines_in_plane(x / scale, y / scale, labels, least=0)
    return np.where(_is_flat(hulls), 0, shapely.area(hulls)) * scale**2


def areas_on_globe(longitudes: Floats, latitudes: Floats, labels: Ints) -> Floats:
    """The area of each cluster's outline on a sphere of radius 1."""
    import shapely

    hulls = _uncut_outlines(longitudes, latitudes, labels, least=0)
    # Nearly every outline is a single ring, and taking those apart would be most of the work.
    is_polygon = shapely.get_type_id(hulls) == shapely.GeometryType.POLYGON
    is_one_ring = is_polygon & (shapely.get_num_interior_rings(hulls) == 0)
    areas = np.zeros(len(hulls))
    areas[is_one_ring] = _ring_areas(hulls[is_one_ring])
    for at in np.flatnonzero(~is_one_ring & (shapely.get_dimensions(hulls) == 2)):
        for part in shapely.get_parts(hulls[at]):
            outer, *holes = _ring_areas(shapely.get_rings(part))
            areas[at] += outer - sum(holes)
    return np.where(_is_flat(hulls), 0, areas)


def _ring_areas(rings: Array) -> Floats:
    """The areas on a sphere of radius 1 inside rings whose edges are straight in degrees."""
    import shapely

    corners, owners = shapely.get_coordinates(rings, return_index=True)
    east, north = np.radians(corners).T
    # By Green's theorem, each edge adds or takes away the strip between itself and the equator.
    mean_sines = np.sin((north[:-1] + north[1:]) / 2) * np.sinc(np.diff(north) / (2 * np.pi))
    strips = np.where(np.diff(owners) == 0, np.diff(east) * mean_sines, 0)
    return np.abs(np.bincount(owners[1:], strips, len(rings)), dtype=np.float64)


def _is_flat(hulls: Array) -> Flags:
    import shapely

    west, south, east, north = shapely.bounds(hulls).reshape(-1, 4).T
    return np.asarray(~(shapely.area(hulls) > _FLAT * (east - west) * (north - south)))


def outlines_in_plane(x: Floats, y: Floats, labels: Ints, least: float | None = None) -> Array:
    """Return a polygon for each cluster. A cluster with no area is widened by `least` on all sides.

    By default `least` is a thousandth of the range of the middle 80% of the points. If it is 0,
    such a cluster stays a point or a line.
    """
    import shapely

    x, y, starts = _grouped(x, y, labels)
    if least is None:
        spans = [
            np.subtract(*np.quantile(a[:: 1 + len(a) // 9999], [0.9, 0.1]))
            for a in (x, y)
            if len(a)
        ]
        least = max(spans, default=0) / 1000 or max(1e-3, 1e-9 * np.abs(np.r_[x, y]).max(initial=0))
    hulls = np.full(len(starts) - 1, shapely.Polygon())
    points = np.column_stack([x, y])
    in_parallel(_outline_some, len(hulls), points, starts, least, hulls, grain=2, report=least > 0)
    return hulls


def outlines_on_globe(longitudes: Floats, latitudes: Floats, labels: Ints) -> Array:
    """Outlines in degrees from -180 to 180. One that crosses the antimeridian is cut in two."""
    return wrapped(_uncut_outlines(longitudes, latitudes, labels, _LEAST_DEGREES))


def _uncut_outlines(longitudes: Floats, latitudes: Floats, labels: Ints, least: float) -> Array:
    """Outlines in degrees that may pass 180. `least` is as for `outlines_in_plane`."""
    import shapely

    count = int(labels.max(initial=-1)) + 1
    rows = np.flatnonzero((labels >= 0) & np.isfinite(longitudes + latitudes))
    x, y, labels = longitudes[rows], latitudes[rows], labels[rows]
    sizes = np.bincount(labels, minlength=count)
    # Project each cluster about its own centre, as a degree of longitude is shorter than a degree
    # of latitude.
    turns = np.radians(x, dtype=np.float32)
    middles = np.degrees(
        np.arctan2(*(np.bincount(labels, f(turns), count) for f in (np.sin, np.cos)))
    )
    widths = np.cos(np.radians(np.bincount(labels, y, count) / sizes.clip(1))).clip(0.02)
    x = x - middles[labels]
    x -= 360 * np.rint(x / 360)
    hulls = np.full(count, shapely.Polygon())
    found = outlines_in_plane(x * widths[labels], y, labels, least)
    # Going back to degrees rounds each corner, which must not leave its point outside.
    with np.errstate(divide="ignore", invalid="ignore"):  # GEOS sets these at a straight corner.
        hulls[: len(found)] = shapely.buffer(found, 1e-9, join_style="mitre") if least else found
    corners, owners = shapely.get_coordinates(hulls, return_index=True)
    corners[:, 0] = corners[:, 0] / widths[owners] + middles[owners]
    hulls = shapely.set_coordinates(hulls, corners)
    west, south, east, north = shapely.bounds(hulls).reshape(-1, 4).T
    for at in np.flatnonzero((east - west > 60) & ((south > 45) | (north < -45))):
        hulls[at] = _polar_hull(x[labels == at] + middles[at], y[labels == at])
    return np.asarray(hulls)


def _polar_hull(longitudes: Floats, latitudes: Floats) -> Any:
    """The outline of a cluster near a pole, found as it looks from above that pole."""
    import shapely

    side, turns = np.sign(latitudes[0]), np.radians(longitudes)
    x, y = (90 - np.abs(latitudes)) * (np.cos(turns), np.sin(turns))
    (hull,) = outlines_in_plane(x, y, np.zeros(len(x), np.int32), _LEAST_DEGREES)
    step = max(np.ptp(x), np.ptp(y), _LEAST_DEGREES) / 400
    # The pole is a line in degrees, so a small disc stands in for it.
    hull = shapely.buffer(hull, step, quad_segs=2) - shapely.buffer(shapely.Point(0, 0), step / 9)
    pieces = []
    for across, up in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        piece = shapely.segmentize(hull & shapely.box(0, 0, 90 * across, 90 * up), step)
        x, y = np.abs(shapely.get_coordinates(piece)).T
        turn, far = np.degrees(np.arctan2(y, x)), np.hypot(x, y)
        corners = up * (turn if across > 0 else 180 - turn), side * (90 - far * (far > step / 8))
        pieces.append(shapely.make_valid(shapely.set_coordinates(piece, np.column_stack(corners))))
    parts = shapely.get_parts(shapely.get_parts(pieces))
    return shapely.union_all(parts[shapely.area(parts) > 0])


def wrapped(geometries: Array, middle: float = 0.0) -> Array:
    """Polygons in degrees, moved to within 180 of a meridian, and cut where they pass that."""
    import shapely

    west, south, east, north = shapely.bounds(geometries).reshape(-1, 4).T
    globe, moved = shapely.box(middle - 180, -90, middle + 180, 90), geometries.copy()
    beyond = (west < middle - 180) | (east > middle + 180) | (south < -90) | (north > 90)
    for at in np.flatnonzero(beyond):
        copies = [_shifted(geometries[at], turn) for turn in (-360, 0, 360)]
        parts = shapely.get_parts(shapely.intersection(shapely.make_valid(copies), globe))
        moved[at] = shapely.union_all(parts[shapely.area(parts) > 0])
    return moved


def _shifted(geometry: Any, across: float) -> Any:
    import shapely

    return shapely.transform(geometry, lambda corners: corners + (across, 0))


def _grouped(x: Floats, y: Floats, labels: Ints) -> tuple[Floats, Floats, Ints]:
    """Return x and y sorted by cluster, and the offset of each cluster followed by the total.

    Noise and rows with no position are left out.
    """
    count = int(labels.max(initial=-1)) + 1
    rows = np.flatnonzero((labels >= 0) & np.isfinite(x) & np.isfinite(y))
    ours = labels[rows].astype(np.min_scalar_type(count))  # NumPy sorts short numbers by radix.
    rows = rows[np.argsort(ours, kind="stable")]
    return x[rows], y[rows], np.append(0, np.bincount(ours, minlength=count).cumsum())


def _outline_some(
    first: int, last: int, points: Floats, starts: Ints, least: float, hulls: Array
) -> None:
    """Set `hulls` for the clusters from `first` to `last`."""
    import shapely

    sizes, ours = np.diff(starts[first : last + 1]), hulls[first:last]
    if not (placed := sizes > 0).any():
        return
    # One LineString is cheaper than many Points. It needs two vertices, so the first is doubled.
    copies = np.ones(sizes.sum(), np.intp)
    copies[starts[first:last][placed] - starts[first]] = 2
    corners = points[starts[first] : starts[last]].repeat(copies, axis=0)
    owners = np.arange(placed.sum()).repeat(sizes[placed] + 1)
    ours[placed] = shapely.convex_hull(shapely.linestrings(corners, indices=owners))
    for at in np.flatnonzero((sizes > _MOST_CONVEX) & (shapely.get_dimensions(ours) == 2)):
        own = points[starts[first + at] : starts[first + at + 1]]
        # GEOS can fail to triangulate points that are nearly in line. The convex hull then stays.
        with suppress(shapely.errors.GEOSException):
            ours[at] = _concave_hull(own, ours[at])
    if least:
        flat = shapely.get_dimensions(ours) < 2
        ours[flat] = shapely.buffer(ours[flat], least, quad_segs=3)


def _concave_hull(points: Floats, convex: Any) -> Any:
    """Return a concave hull that holds all the points, or `convex` if they show no hollow."""
    import shapely

    west, south, east, north = shapely.bounds(convex)
    x, y, extent = points[:, 0] - west, points[:, 1] - south, max(east - west, north - south)
    if not _has_hollow(x, y, extent, convex):
        return convex
    kept = _thinned(x, y, extent) if len(x) > _MOST_UNTHINNED else np.ones(len(x), bool)
    # Duplicate points do not make a cluster denser, so the edge limit counts distinct positions.
    places = np.unique(np.vstack([points[kept], shapely.get_coordinates(convex)]).view(complex))
    longest_wanted = extent * max(0.1, 3.5 / np.sqrt(len(places)))
    sites = shapely.linestrings(places.real, places.imag)
    # shapely takes that length as a share of the longest edge among the points' triangles.
    edges = shapely.get_coordinates(shapely.delaunay_triangles(sites, only_edges=True)).view(
        complex
    )
    longest = np.abs(edges[::2] - edges[1::2]).max(initial=0)
    if longest <= longest_wanted:
        return convex
    hull = shapely.concave_hull(sites, longest_wanted / longest, allow_holes=True)
    if not shapely.is_valid(hull) or shapely.get_dimensions(hull) < 2 or shapely.is_empty(hull):
        return convex
    if kept.all():
        return hull
    strays, wider, gap = points.compress(~kept & _may_be_outside(points, hull), axis=0), hull, 0.0
    while True:  # The hull grows until it holds the points that were thinned out.
        shapely.prepare(wider)
        strays = strays[~shapely.intersects_xy(wider, *strays.T)]
        if not len(strays):
            return shapely.intersection(wider, convex) if gap else hull
        some = shapely.points(strays[:: 1 + len(strays) // 200])
        gap = 1.1 * max(gap, shapely.distance(hull, some).max(), 1e-4 * extent)
        wider = shapely.buffer(hull, gap, join_style="mitre", mitre_limit=1.5)


def _may_be_outside(points: Floats, hull: Any) -> Flags:
    """Flag the points that may lie outside the hull: those not in a grid cell inside it."""
    import shapely

    side, (west, south, east, north) = int(np.sqrt(len(points)) / 3), shapely.bounds(hull)
    cell = max(east - west, north - south) / side

    def cells(spots: Floats) -> Ints:
        across, up = (spots[:, 0] - west) / cell + 1, (spots[:, 1] - south) / cell + 1
        places: Ints = np.clip([across, up], 1, side + 1).astype(np.intp)
        return np.asarray(places[0] * (side + 3) + places[1])

    rim = cells(shapely.get_coordinates(shapely.segmentize(shapely.boundary(hull), cell)))
    ours, witnesses = cells(points), np.full((side + 3) ** 2, -1)
    witnesses[ours] = np.arange(len(points))
    witnesses[rim[:, None] + np.add.outer([-side - 3, 0, side + 3], [-1, 0, 1]).ravel()] = -1
    # The boundary crosses none of the remaining cells, so testing one point settles a whole cell.
    is_inside = witnesses >= 0
    shapely.prepare(hull)
    is_inside[is_inside] = shapely.intersects_xy(hull, *points[witnesses[is_inside]].T)
    return ~is_inside[ours]


def _has_hollow(x: Floats, y: Floats, extent: float, convex: Any) -> bool:
    """Whether an empty cell of a coarse grid lies within the convex hull. x and y start at 0."""
    import shapely

    side = int(min(np.sqrt(len(x) / 6), 15)) + 1
    scale, empty = side / extent * (1 - 1e-9), np.ones((side, side), bool)
    empty[(x * scale).astype(np.intp), (y * scale).astype(np.intp)] = False
    spots = (np.argwhere(empty)[:, None] + _NEAR_CORNERS) / scale + shapely.bounds(convex)[:2]
    return bool(shapely.contains_xy(convex, spots[..., 0], spots[..., 1]).all(axis=1).any())


def _thinned(x: Floats, y: Floats, extent: float) -> Flags:
    """Flag one point in each cell of a grid, and more in the cells on the cluster's rim."""
    side = int(min(np.sqrt(len(x) / 8), _MOST_CELLS)) + 1
    scale = 4 * side / extent * (1 - 1e-9)
    across, up = (x * scale).astype(np.intp), (y * scale).astype(np.intp)
    cells = (up // 4 + 1) * (side + 2) + across // 4 + 1
    filled = np.zeros((side + 2, side + 2), bool)
    filled.ravel()[cells] = True
    inner = np.zeros_like(filled)
    inner[1:-1, 1:-1] = np.lib.stride_tricks.sliding_window_view(filled, (3, 3)).all(axis=(2, 3))
    on_rim = ~inner.ravel()[cells]
    chosen = np.full(16 * filled.size, -1)
    chosen[16 * cells + on_rim * (up % 4 * 4 + across % 4)] = np.arange(len(x))
    kept: Flags = on_rim & (np.count_nonzero(on_rim) <= _MOST_ON_THE_RIM)
    kept[chosen[chosen >= 0]] = True
    return kept

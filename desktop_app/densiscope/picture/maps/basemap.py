"""The layers of a map: land and sea, meridians and parallels, and a scale bar."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from densiscope.api import Array, Floats
from densiscope.columns.units import EARTH_RADIUS
from densiscope.picture.drawing.scale_bar import scale_bar
from densiscope.picture.drawing.shapes import Lines, Shape, text_width
from densiscope.picture.drawing.style import axis_colour
from densiscope.picture.drawing.view import Bounds, Canvas, Ticks
from densiscope.picture.maps.map_projections import Projection, window_of, within

# The colours of the sea, the land and the coast.
_ON_LIGHT = 0xFFE3EEF6, 0xFFFDFCF9, 0xFF9DB4C6
_ON_DARK = 0xFF141B24, 0xFF282B30, 0xFF52637A
_FINE_BELOW_DEGREES = 12
_NO_COAST_BELOW_DEGREES = 0.12  # The coast is only right to a kilometre or two.
_STEPS = (*(lead * 10.0**power for power in range(-8, 1) for lead in (1, 2, 5)), 10, 15, 30, 60)


@cache
def land(scale: str) -> tuple[Array, Floats]:
    """Return Natural Earth's land polygons at the scale "50m" or "10m", and the bounds of each."""
    import shapely

    with (files("densiscope_resources") / "maps" / f"land-{scale}.npz").open("rb") as file:
        stored = dict(np.load(file))
    corners = np.ascontiguousarray(stored["moves"].cumsum(axis=1).T / stored["steps"])
    offsets = stored["rings"], stored["polygons"]
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, offsets)
    return polygons, shapely.bounds(polygons)


def rings_of(polygons: Array) -> tuple[list[Floats], Array]:
    """Return the vertices of every ring of the polygons, and the index of each ring's polygon."""
    import shapely

    parts, owners = shapely.get_parts(polygons, return_index=True)
    rings, parents = shapely.get_rings(parts, return_index=True)
    ends = shapely.get_num_coordinates(rings).cumsum()
    return np.split(shapely.get_coordinates(rings), ends)[:-1], owners[parents]


def each_run(change: Callable[[Floats], Floats], runs: list[Floats]) -> list[Floats]:
    """Apply `change` to many arrays of positions in one call, and return an array for each."""
    ends = np.cumsum([len(run) for run in runs], dtype=np.intp)
    return np.split(change(np.concatenate(runs)), ends)[:-1] if runs else []


class _Ground(NamedTuple):
    sea: Floats
    land: list[Floats]
    coasts: list[Floats]


@lru_cache(maxsize=12)
def _ground(projection: Projection, window: Bounds, cell: float) -> _Ground:
    """Return the projected sea, land and coasts within a window of longitudes and latitudes.

    The level of detail suits a grid whose cells are `cell` degrees wide.
    """
    import shapely

    west, east, south, north = window
    polygons, boxes = land("10m" if 4 * cell < _FINE_BELOW_DEGREES else "50m")
    grain, rings, coasts = cell / 250, list[Floats](), list[Floats]()
    is_large = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) > 3 * grain
    for turn in (-360, 0, 360):
        box = west - turn, south, east - turn, north
        is_near = (boxes[:, :2] < box[2:]).all(axis=1) & (boxes[:, 2:] > box[:2]).all(axis=1)
        clipped = shapely.clip_by_rect(polygons[is_near & is_large], *box)
        simple = shapely.simplify(clipped, grain, preserve_topology=False)
        for ring in rings_of(shapely.segmentize(simple, min(cell / 4, 3)))[0]:
            # An edge made by cutting at the window or at the antimeridian is not a coast.
            is_cut = np.isin(ring[:, 0], (box[0], box[2], -180, 180)) | np.isin(
                ring[:, 1], box[1::2]
            )
            rings.append(moved := ring + (turn, 0))
            runs = np.split(moved, np.flatnonzero(is_cut[:-1] & is_cut[1:]) + 1)
            coasts += [run for run in runs if len(run) > 1]
    edge = shapely.segmentize(shapely.box(west, south, east, north), min(cell / 4, 3))
    sea = projection.forward(shapely.get_coordinates(edge))
    return _Ground(sea, each_run(projection.forward, rings), each_run(projection.forward, coasts))


@dataclass(frozen=True)
class Land:
    """The layer that draws the sea, the land and the coastlines."""

    projection: Projection

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        window = window_of(self.projection, canvas.bounds)
        span = max(
            (window[1] - window[0]) * np.cos(np.radians(sum(window[2:]) / 2)), window[3] - window[2]
        )
        if span < _NO_COAST_BELOW_DEGREES:
            return []
        # Round the window out to whole cells, so that most frames of a pan hit the cache.
        cell = float(2 ** np.ceil(np.log2(span / 5)))
        west, east, south, north = (np.floor(np.divide(window, cell)) + (0, 1, 0, 1)) * cell
        ground = _ground(
            self.projection, within((west, east, south, north), self.projection.domain), cell
        )
        sea_colour, land_colour, coast_colour = _ON_DARK if canvas.dark else _ON_LIGHT
        return [
            Lines([canvas.drawable(ground.sea)], fill=sea_colour, closed=True),
            Lines(each_run(canvas.drawable, ground.land), fill=land_colour, closed=True),
            Lines(each_run(canvas.drawable, ground.coasts), coast_colour),
        ]


@dataclass(frozen=True)
class Graticule:
    """The layer that draws meridians and parallels."""

    projection: Projection

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        lines = [canvas.drawable(each[1]) for each in self._lines(canvas)]
        return [Lines([*lines[0], *lines[1]], axis_colour(canvas.dark, 28))]

    def ticks(self, canvas: Canvas) -> tuple[Ticks, Ticks]:
        """Return the ticks where meridians cross the bottom edge, and parallels the left edge."""
        meridians, parallels = self._lines(canvas)
        return _ticks(*meridians, canvas, 0), _ticks(*parallels, canvas, 1)

    def _lines(self, canvas: Canvas) -> list[tuple[Floats, Floats]]:
        return _graticule(self.projection, canvas.bounds, canvas.width, canvas.height)


@lru_cache(maxsize=4)
def _graticule(
    projection: Projection, bounds: Bounds, width: int, height: int
) -> list[tuple[Floats, Floats]]:
    """Return (degrees, projected lines) for the meridians, and the same for the parallels."""
    window, found = window_of(projection, bounds), []
    spans = window[:2], window[2:]
    for axis, most in enumerate((max(3, width / 58), max(3, height / 42))):
        low, high = spans[axis]
        step = next((each for each in _STEPS if (high - low) / each <= most), 90)
        values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
        degrees = np.empty((len(values), 73, 2))
        degrees[..., axis] = values[:, None]
        degrees[..., 1 - axis] = np.linspace(*spans[1 - axis], 73)
        found.append((values, projection.forward(degrees)))
    return found


def _ticks(values: Floats, lines: Floats, canvas: Canvas, axis: int) -> Ticks:
    """Return ticks where the lines cross the bottom (`axis` 0) or the left edge (`axis` 1)."""
    (low, high), (edge, far) = np.roll(np.reshape(canvas.bounds, (2, 2)), axis, axis=0)
    pixel, ticks = (high - low) / (canvas.height if axis else canvas.width), Ticks()
    for value, line in zip(values.tolist(), lines, strict=True):
        along, inward = line[:, axis], line[:, 1 - axis] - edge
        if len(crossings := np.flatnonzero(inward[:-1] * inward[1:] <= 0)):
            before, after = crossings[0], crossings[0] + 1
            share = inward[before] / (inward[before] - inward[after] or 1)
            at = along[before] + share * (along[after] - along[before])
        elif inward[0] > 0 and (
            np.ptp(along) < pixel < np.ptp(inward)
            if axis
            else inward[0] == inward.min() < far - edge
        ):
            at = along[0]  # The line ends at the rim of the globe.
        else:
            continue
        text = _degrees_label(value, axis)
        room = pixel * (20 if axis else text_width(text) + 6)
        if low <= at <= high and all(abs(at - other) > room for other, _ in ticks):
            ticks.append((float(at), text))
    return ticks


def _degrees_label(value: float, axis: int) -> str:
    value = round(value if axis else (value + 180) % 360 - 180, 8)
    positive, negative = ("N", "S") if axis else ("E", "W")
    side = negative if value < 0 else positive
    if abs(value) in (0, 180):
        side = ""
    return f"{abs(value):.8f}".rstrip("0").rstrip(".") + f"°{side}"


@dataclass(frozen=True)
class ScaleBar:
    """The layer with a bar of a round length on the ground, true at the centre of the view."""

    projection: Projection

    def shapes(self, canvas: Canvas, marker_size: int) -> list[Shape]:
        left, right, bottom, top = canvas.bounds
        x, y, pixel = (left + right) / 2, (bottom + top) / 2, (right - left) / canvas.width
        ends = self.projection.inverse(np.array([(x - pixel / 2, y), (x + pixel / 2, y)]))
        (across, up), level = ends[1] - ends[0], np.radians(ends[:, 1].mean())
        turn = ((across + 180) % 360 - 180) * np.cos(level)
        metres = EARTH_RADIUS * np.radians(np.hypot(turn, up))
        is_wide = metres * canvas.width > 3e6
        remark = f" at the centre ({self.projection.name})" if is_wide else ""
        return scale_bar(canvas, metres, "m", remark)

"""The `Layout` class: each row's position on the plot, and the geometry that follows from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from densiscope.api import Flags, Floats, Ints, checkpoint
from densiscope.engine.dataset import Dataset
from densiscope.engine.settings import UNREDUCED, Settings
from densiscope.host.guards import guarding
from densiscope.picture.drawing.axis_ranges import Span, padded, whole_span
from densiscope.picture.drawing.camera import Camera
from densiscope.picture.drawing.shapes import Layer
from densiscope.picture.drawing.view import Bounds, View
from densiscope.picture.maps.map_projections import Projection, within

CHUNK = 1 << 15
_CORNERS = np.array(list(product((0, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class Layout:
    """The plot position of each row, with the axes' titles and the layers that go with them.

    `axes` has two arrays, or three that are scaled so that `bulk` runs from -1 to 1. A row that has
    no position is put at infinity, so that it is never in view. On each axis, `whole` is the range
    of the rows that are clustered, and `bulk` is that range without far outliers.
    """

    view: View
    axes: tuple[Floats, ...]
    titles: tuple[str, ...]
    bulk: tuple[Span, ...]
    whole: tuple[Span, ...]
    shares_unit: bool
    are_dates: tuple[bool, ...]  # For each axis. Dates are seconds since 1970.
    proportions: tuple[float, ...] = ()  # In three dimensions, the true lengths of the axes.
    projection: Projection | None = None
    backdrop: tuple[Layer, ...] = ()
    notes: tuple[Layer, ...] = ()

    @property
    def x(self) -> Floats:
        return self.axes[0]

    @property
    def y(self) -> Floats:
        return self.axes[1]

    @property
    def bounds(self) -> Bounds:
        """The bounds that the plot starts with."""
        return self.frame(self.camera(None))

    @property
    def is_in_degrees(self) -> bool:
        """Whether it is a map whose columns are longitude and latitude."""
        return bool(self.projection and not self.projection.is_own)

    @property
    def has_ticks(self) -> bool:
        """Whether a position on an axis means anything. In an embedding only nearness does."""
        return self.view.kind not in ("embedding", "distances")

    @cached_property
    def unplaced(self) -> Ints:
        return np.flatnonzero(np.isinf(self.x))

    def shares_axes(self, other: "Layout") -> bool:
        """Return whether both layouts show the same two columns, so that they can share bounds."""
        is_alike = (self.view, self.projection) == (other.view, other.projection)
        return is_alike and self.view.kind == "columns"

    def keeps_aspect(self, chosen: bool | None) -> bool:
        """Return whether all axes have the same scale. `chosen` is the user's choice, if any."""
        return self.shares_unit if chosen is None else chosen

    def camera(self, equal_aspect: bool | None) -> Camera | None:
        """Return the camera that the plot starts with, or None for a 2-D layout."""
        if len(self.axes) == 2:
            return None
        lengths = np.array(self.proportions if self.keeps_aspect(equal_aspect) else (1, 1, 1))
        lengths = lengths / lengths.max()
        elevation = 30.0 if lengths[2] > 0.2 else 50.0  # A flat cloud is seen best from above.
        return Camera(
            elevation=elevation, stretch=tuple((lengths / np.linalg.norm(lengths)).tolist())
        )

    def frame(self, camera: Camera | None, spans: tuple[Span, ...] | None = None) -> Bounds:
        """Return bounds that contain a span of each axis, by default its `bulk`."""
        spans = spans or self.bulk
        if not camera:
            return *padded(spans[0]), *padded(spans[1])
        across, up, _ = camera.project(np.array(spans)[range(3), _CORNERS]).T
        room = 0.1 * max(np.ptp(across), np.ptp(up))  # For the ticks and titles.
        return (
            across.min() - room,
            across.max() + room * 0.7,
            up.min() - room / 2,
            up.max() + room / 4,
        )

    def stored_frame(self, view: View) -> tuple[float, ...]:
        """Return the bounds that a project stored, or () if they do not apply to this layout."""
        projection = self.projection
        if (
            len(view.bounds) != 4
            or not projection
            or projection.is_own
            or view.projection == projection.crs
        ):
            return view.bounds if len(view.bounds) == 4 else ()
        if view.projection:
            return ()
        # Before maps had a projection, their bounds were in degrees.
        west, east, south, north = view.bounds
        turn = projection.nearest_turn(np.array([(west + east) / 2]))[0] - (west + east) / 2
        west, east, south, north = within(
            (west + turn, east + turn, south, north), projection.domain
        )
        grid = np.meshgrid(np.linspace(west, east, 9), np.linspace(south, north, 9))
        x, y = projection.forward(np.stack(grid, axis=-1)).T
        return (*whole_span(x), *whole_span(y)) if south < north else ()

    def frame_rows(self, rows: Ints, camera: Camera | None) -> Bounds | None:
        """Return bounds around the rows, with a margin, or None if no row has a position."""
        seen = self.seen(rows[np.isfinite(self.x[rows])], camera)
        if not len(seen[0]):
            return None
        all_in, spans = self.frame(camera), []
        for values, width in zip(
            seen, (all_in[1] - all_in[0], all_in[3] - all_in[2]), strict=False
        ):
            low, high = whole_span(values)
            room = 0.3 * (high - low) or width / 200
            spans += [low - room, high + room]
        return spans[0], spans[1], spans[2], spans[3]

    def middle_of(self, bounds: Bounds, camera: Camera) -> Floats:
        """Return the 3-D position at the centre of `bounds`, at their points' median depth."""
        left, right, bottom, top = bounds
        x, y, nearness = self.seen(slice(None, None, 1 + len(self.x) // 20_000), camera)
        depths = nearness[(x > left) & (x < right) & (y > bottom) & (y < top)]
        seen = (left + right) / 2, (bottom + top) / 2, np.median(depths) if len(depths) else 0
        return np.linalg.solve(camera.matrix, np.array(seen)).astype(np.float64)

    def position(self, rows: object) -> Floats:
        return np.column_stack([axis[rows] for axis in self.axes])  # type: ignore[call-overload]

    def seen(self, rows: Ints | slice, camera: Camera | None) -> tuple[Floats, ...]:
        """Return the rows' x and y as the plot shows them. With a camera, also their nearness."""
        if not camera:
            return self.x[rows], self.y[rows]
        x, y, z = (axis[rows] for axis in self.axes)
        with np.errstate(invalid="ignore"):
            return tuple(a * x + b * y + c * z for a, b, c in camera.matrix.tolist())

    def select(
        self, test: Callable[[Floats, Floats], Flags], camera: Camera | None = None
    ) -> Flags:
        """Return `test(x, y)` for all the rows, computed in chunks that fit the CPU's cache."""
        flags = np.empty(len(self.x), bool)
        for start in range(0, len(flags), CHUNK):
            checkpoint()
            some = slice(start, start + CHUNK)
            flags[some] = test(*self.seen(some, camera)[:2])
        return flags

    def has_outlines(self, dataset: Dataset, settings: Settings) -> bool:
        """Whether a neighbourhood can be drawn as an outline.

        The axes must be the two clustered columns, the metric must give an outline, and any
        transform must have an inverse.
        """
        shown = sorted(name for name in (self.view.x, self.view.y) if name is not None)
        whole = (
            self.view.kind == "columns" and len(shown) == 2 and shown == sorted(settings.columns)
        )
        transform = dataset.points.transform
        whole = whole and settings.reduce == UNREDUCED
        return whole and bool(dataset.space.outline) and bool(not transform or transform.invert)

    def outline(self, dataset: Dataset, settings: Settings, row: int, eps: float) -> Floats | None:
        """Return the polygon around a row's eps-neighbourhood, or None if it cannot be drawn."""
        if not (self.has_outlines(dataset, settings) and dataset.space.outline):
            return None
        points = dataset.points
        with guarding(dataset.culprit):
            corners = np.asarray(dataset.space.outline(points.values[points.places_of(row)], eps))
            if points.transform and points.transform.invert:
                corners = points.transform.invert(corners)
            corners = corners[
                :, [settings.columns.index(str(n)) for n in (self.view.x, self.view.y)]
            ]
        if not self.projection or self.projection.is_own:
            return corners
        turn = self.projection.nearest_turn(corners[:1, 0]) - corners[0, 0]
        return self.projection.forward(corners + (turn[0], 0))

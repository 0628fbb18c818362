"""Map projections: choosing one for the data's extent, and converting to and from degrees."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from densiscope.api import Floats, Position, in_parallel
from densiscope.columns.units import EARTH_RADIUS
from densiscope.picture.drawing.axis_ranges import WORTH_TRIMMING_A_MAP, bulk_span, whole_span
from densiscope.picture.drawing.view import Bounds

_SAMPLE = 50_000
_PROBES = 13


@dataclass(frozen=True)
class Projection:
    """A projection from longitude and latitude to the plane of `crs`.

    It is valid within `reach` degrees of the meridian `middle`, from `south` to `north`. `is_own`
    means that the table's columns are already coordinates in that plane.
    """

    name: str
    crs: str
    middle: float
    reach: float = 180.0
    south: float = -90.0
    north: float = 90.0
    is_own: bool = False

    @cached_property
    def _transformer(self) -> Any:
        from pyproj import Transformer

        if self.is_own:
            return Transformer.from_crs(Position.WGS84, self.crs, always_xy=True)
        return Transformer.from_pipeline(self.crs)

    @property
    def domain(self) -> Bounds:
        return self.middle - self.reach, self.middle + self.reach, self.south, self.north

    def nearest_turn(self, longitudes: Floats) -> Floats:
        """Return the longitudes, shifted by whole turns to within 180 degrees of `middle`."""
        turned: Floats = longitudes - 360 * np.rint((longitudes - self.middle) / 360)
        return turned

    def forward(self, degrees: Floats) -> Floats:
        """Project (longitude, latitude) pairs. A longitude beyond the map's edge is not wrapped."""
        latitudes = degrees[..., 1].clip(self.south, self.north)
        return np.stack(self._transformer.transform(degrees[..., 0], latitudes), axis=-1)

    def place(self, longitudes: Floats, latitudes: Floats) -> tuple[Floats, Floats]:
        """Project whole columns in parallel, wrapping the longitudes onto the map."""
        x, y = np.empty(len(longitudes)), np.empty(len(longitudes))

        def work(first: int, last: int) -> None:
            some = slice(first, last)
            degrees = np.column_stack([self.nearest_turn(longitudes[some]), latitudes[some]])
            x[some], y[some] = self.forward(degrees).T

        in_parallel(work, len(x), grain=512, report=False)
        return x, y

    def inverse(self, positions: Floats) -> Floats:
        """Convert projected positions to degrees. A position that is off the map gives NaN."""
        x, y = self._transformer.transform(
            positions[..., 0], positions[..., 1], direction="INVERSE"
        )
        with np.errstate(invalid="ignore"):
            degrees = np.stack([self.nearest_turn(np.asarray(x)), y], axis=-1)
            # Off the map, the inverse can give a wrong place, so check it by projecting back.
            missed = np.abs(self.forward(degrees) - positions).max(axis=-1)
            is_good = (missed < 100) & (np.abs(degrees[..., 0] - self.middle) <= self.reach)
        return np.where(is_good[..., None], degrees, np.nan)


@lru_cache(maxsize=8)
def window_of(projection: Projection, bounds: Bounds) -> Bounds:
    """Return the ranges of longitude and latitude that cover the map within projected `bounds`."""
    across, up = np.linspace(*bounds[:2], _PROBES), np.linspace(*bounds[2:], _PROBES)
    degrees = projection.inverse(np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2))
    degrees, domain = degrees[~np.isnan(degrees[:, 0])], projection.domain
    if len(degrees) < 2 * _PROBES:
        return domain
    (west, south), (east, north) = degrees.min(axis=0), degrees.max(axis=0)
    share = 0.1 if len(degrees) == _PROBES**2 else 0.3
    wide, high = (east - west) * share + 1e-9, (north - south) * share + 1e-9
    return within((west - wide, east + wide, south - high, north + high), domain)


def within(bounds: Bounds, limits: Bounds) -> Bounds:
    """Return the bounds clipped to the limits."""
    left, right = np.clip(bounds[:2], *limits[:2]).tolist()
    bottom, top = np.clip(bounds[2:], *limits[2:]).tolist()
    return left, right, bottom, top


def projection_for(longitudes: Floats, latitudes: Floats) -> Projection:
    """Return a projection that suits most of the positions, which must be finite.

    A small region gets a projection that preserves shapes. Anything larger gets an equal-area
    projection, so that densities can be compared.
    """
    step = 1 + len(longitudes) // _SAMPLE
    longitudes, latitudes = longitudes[::step], latitudes[::step]
    turns = np.radians(longitudes)
    mean = np.degrees(np.arctan2(np.sin(turns).sum(), np.cos(turns).sum()))
    west, east = bulk_span((longitudes - mean + 180) % 360 - 180 + mean, WORTH_TRIMMING_A_MAP)
    south, north = bulk_span(latitudes, WORTH_TRIMMING_A_MAP)
    wide, high, level = east - west, north - south, round((south + north) / 2)
    middle = round(((west + east) / 2 + 180) % 360 - 180)

    def made(name: str, formula: str, **limits: Any) -> Projection:
        crs = f"+proj={formula} +lon_0={middle} +R={EARTH_RADIUS} +over"
        return Projection(name, crs, middle, **limits)

    is_polar = max(north, -south) > 84 or (wide > 150 and max(south, -north) > 45)
    if is_polar and south * north > 0:
        middle = 0 if wide > 150 else middle
        limits = {"south": -60} if north > 0 else {"north": 60}
        return made("Polar equal-area", f"laea +lat_0={90 if north > 0 else -90}", **limits)
    if wide <= 20 and high <= 12:
        return made("Mercator", f"merc +lat_ts={level}", south=-89, north=89)
    if wide <= 140 and high <= 70 and abs(level) >= 15:
        first, second = (round(level + high * share) for share in (-1 / 3, 1 / 3))
        return made("Albers equal-area", f"aea +lat_0={level} +lat_1={first} +lat_2={second}")
    if wide > 200:
        middle = _middle_of_the_world(longitudes)
    return made("Equal Earth", "eqearth")


def _middle_of_the_world(longitudes: Floats) -> int:
    """Return a world map's central meridian: the nearest to 0 with few points at the map's edge."""
    middles = np.arange(-180, 180, 10)
    at_edge = np.array([np.mean(np.abs((longitudes - each) % 360 - 180) < 10) for each in middles])
    is_good = at_edge <= 1.5 * at_edge.min() + 0.002
    return int(min(middles[is_good], key=abs))


def own_projection(crs: str, x: Floats, y: Floats) -> Projection | None:
    """Return the projection for finite positions that are already projected in `crs`.

    Returns None if `crs` is unknown or is not a map projection, or if no position is on the Earth.
    """
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        system = CRS.from_user_input(crs)
        back = Transformer.from_crs(system, Position.WGS84, always_xy=True)
    except ProjError:
        return None
    step = 1 + len(x) // 2000
    longitudes, latitudes = back.transform(x[::step], y[::step])
    placed = np.isfinite(longitudes + latitudes)
    if not (system.is_projected and placed.any()):
        return None
    # Limit the domain, since a projection folds over itself far from its intended area.
    centre = float(np.sort(longitudes[placed])[placed.sum() // 2])
    west, east = whole_span((longitudes[placed] - centre + 180) % 360 - 180)
    south, north = whole_span(latitudes[placed])
    reach = max(-west, east) + 25
    middle, reach = (0.0, 180.0) if reach > 120 else (centre, reach)
    return Projection(
        system.name, crs, middle, reach, max(south - 25, -89.9), min(north + 25, 89.9), True
    )

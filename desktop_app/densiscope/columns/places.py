"""Reading places that are written as text, and finding the rows that have no real place."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import SHAPE_TEXT, Flags, Floats, Position, parse_shapes, points_on_shapes
from densiscope.columns import name_hints
from densiscope.columns.cell_samples import filled_texts, mostly, sample_of

if TYPE_CHECKING:
    import polars as pl

_PART = r"\d+(?:[.,]\d+)?"
_HEMISPHERE = r"[NSEW]|(?i:north|south|east|west)"
_SOUTH_OR_WEST = r"^([SW南西]|south|west)"
_DEGREES = (
    rf"^(?<before>{_HEMISPHERE}|[北南]纬?|[东西]经?)? *(?<minus>[-−])?\+? *"
    rf"(?<degrees>{_PART}) *[°º˚度dh:]?"
    rf"(?: *(?<minutes>{_PART}) *['′’分m:]?(?: *(?<seconds>{_PART}) *(?:[\"″”秒s]|''|′′|’’)?)?)?"
    rf" *(?<after>{_HEMISPHERE})?$"
)
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WKT_POINT = (
    rf"(?i)^\s*(?:SRID=\d+;\s*)?POINT\s*(?:ZM?|(?<measured>M))?\s*"
    rf"\(\s*(?<x>{_NUMBER})\s+(?<y>{_NUMBER})(?:\s+(?<z>{_NUMBER}))?(?:\s+{_NUMBER})?\s*\)\s*$"
)
_DECIMAL_PAIR = rf"(?:^|[(\[])\s*(?<first>{_NUMBER})\s*[,; ]\s*(?<second>{_NUMBER})\s*[)\]]?\s*$"
_LETTERED_PAIR = r"^\(?(?<first>[^NSEW]+[NS])[,; ]+(?<second>[^NSEW]+[EW])\)?$"
_FAR_DEGREES = 1.0
_WIDEST_GRID_DEGREES = 30.0


class Places:
    """The x, y and perhaps z that one column holds, and their coordinate system.

    They are read on first use, as shapes are slow to parse and a table may have another position.
    """

    def __init__(self, read: Callable[[], tuple[list[pl.Series], str | None]]) -> None:
        self._read = cache(read)

    @property
    def axes(self) -> list[pl.Series]:
        return self._read()[0]

    @property
    def crs(self) -> str | None:
        return self._read()[1]


def holds_degrees(sample: pl.Series, *, is_named_as_axis: bool) -> bool:
    """Whether the texts are angles, such as 48.1 S or 48°06'00"N, and not 60 W for watts."""
    if not mostly(sample.str.contains(_DEGREES)):
        return False
    has_sign = mostly(sample.str.contains("[°º˚度纬经]"))
    letters = set(sample.str.extract("([NSEW])").drop_nulls())
    return is_named_as_axis or has_sign or letters in ({"N", "S"}, {"E", "W"})


def parse_degrees(texts: pl.Series) -> pl.Series:
    """Decimal degrees, negative to the south and west, with null for what is no angle."""
    import polars as pl

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64)

    minutes, seconds = part("minutes").fill_null(0), part("seconds").fill_null(0)
    size = pl.when(minutes <= 60, seconds <= 60).then(
        part("degrees") + minutes / 60 + seconds / 3600
    )
    letter = pl.coalesce("before", "after", pl.lit(""))
    is_negative = pl.col("minus").is_not_null() | letter.str.contains(_SOUTH_OR_WEST)
    parts = texts.cast(pl.String).str.strip_chars().str.extract_groups(_DEGREES).struct.unnest()
    return parts.select(pl.when(is_negative).then(-size).otherwise(size).alias(texts.name))[:, 0]


def axis_of_letters(sample: pl.Series) -> str | None:
    """Return "latitude" or "longitude" according to the texts' hemisphere letters, or None."""
    if mostly(sample.str.contains("[NS北南]|north|south")):
        return "latitude"
    return "longitude" if mostly(sample.str.contains("[EW东西]|east|west")) else None


def hemisphere_signs(column: pl.Series) -> pl.Series | None:
    """1 or -1 for each cell of a column that holds only hemispheres, such as N and S."""
    if not mostly(filled_texts(column).str.contains(f"^(?:{_HEMISPHERE})$")):
        return None
    return 1 - 2 * column.cast(str).str.strip_chars().str.contains(_SOUTH_OR_WEST).cast(int)


def parse_places(sample: pl.Series, column: pl.Series) -> Places | None:
    """The coordinates in a column of geometries, such as WKT, or of "(lat, lon)" cells."""
    import polars as pl

    def parts_of(pattern: str) -> pl.DataFrame:
        return column.cast(pl.String).str.strip_chars().str.extract_groups(pattern).struct.unnest()

    if _holds_geometries(sample):
        return Places(lambda: _read_geometries(column.cast(pl.String)))
    if mostly(sample.str.contains(_LETTERED_PAIR)):
        y, x = map(parse_degrees, parts_of(_LETTERED_PAIR))
        return Places(lambda: ([x, y], Position.WGS84)) if could_be_degrees(x, y) else None
    pairs = sample.str.contains(_DECIMAL_PAIR) & sample.str.contains(r"\.\d\d")
    if not (name_hints.is_like(column.name, name_hints.PLACE) and mostly(pairs)):
        return None
    first, second = parts_of(_DECIMAL_PAIR).cast(pl.Float64)
    orders = [(x, y) for x, y in ((second, first), (first, second)) if could_be_degrees(x, y)]
    is_from_r = sample[0].startswith("c(")  # R writes a geometry as c(x, y).
    if len(orders) == 2 and (
        is_from_r or name_hints.is_like(column.name, name_hints.LONGITUDE_FIRST)
    ):
        del orders[0]
    elif len(orders) == 2 and "lat" not in column.name.lower() and sample[0].startswith("["):
        return None  # GeoJSON puts longitude first in square brackets, and people put it second.
    return Places(lambda: (list(orders[0]), Position.WGS84)) if orders else None


def _holds_geometries(sample: pl.Series) -> bool:
    """Whether at least half of the texts are WKT, GeoJSON geometries or hexadecimal WKB."""
    if sample.str.contains(_WKT_POINT).sum() * 2 >= len(sample) > 0:
        return True
    likely = sample.filter(sample.str.contains(SHAPE_TEXT))
    if not len(likely) * 2 >= len(sample) > 0:
        return False
    # Other JSON may have "coordinates" too, so a few cells are tried.
    return any(shape is not None for shape in parse_shapes(sample_of(likely, 10)))


def _read_geometries(texts: pl.Series) -> tuple[list[pl.Series], str | None]:
    """The axes of each point, or of a point on each shape, and their coordinate system."""
    import polars as pl

    # Points in WKT are by far the most common, and a pattern reads them faster than shapely.
    parts = texts.str.extract_groups(_WKT_POINT).struct.unnest()
    height = pl.when(pl.col("measured").is_null()).then("z")
    axes = parts.select("x", "y", z=height).cast(pl.Float64).get_columns()
    srid = texts.str.extract(r"(?i)^\s*SRID=([1-9]\d*);").drop_nulls().first()
    rows = (axes[0].is_null() & texts.str.contains(SHAPE_TEXT)).arg_true()
    if len(rows):
        import shapely

        shapes = parse_shapes(texts[rows])
        srid = srid or max(shapely.get_srid(shapes).max(), 0)
        may_be_degrees = not srid or Position("", "", crs=f"EPSG:{srid!s}").is_geographic
        points = points_on_shapes(shapes, may_be_degrees=may_be_degrees)
        axes = [
            axis.scatter(rows, values).fill_nan(None)
            for axis, values in zip(axes, points.T, strict=True)
        ]
    x, y, z = axes
    crs = f"EPSG:{srid!s}" if srid else Position.WGS84 if could_be_degrees(x, y) else None
    return ([x, y, z] if z.count() else [x, y]), crs


def could_be_degrees(longitudes: pl.Series, latitudes: pl.Series) -> bool:
    """Whether most of the filled rows lie on the globe."""
    x, y = (sample_of(axis.drop_nulls().drop_nans()) for axis in (longitudes, latitudes))
    return mostly(x.is_between(-180, 360)) and mostly(y.is_between(-90, 90))


def unplaced_rows(longitudes: Floats, latitudes: Floats) -> dict[str, Flags]:
    """Return flags for the rows whose degrees are placeholders for no position, keyed by reason."""
    reasons = {}
    off_the_globe = (np.abs(latitudes) > 90) | (longitudes < -180) | (longitudes > 360)
    if 0 < off_the_globe.sum() <= len(latitudes) / 5:  # More would mean that the columns are wrong.
        reasons["the position is not on the globe"] = off_the_globe
    at_zero = (longitudes == 0) & (latitudes == 0)
    if at_zero.any() and (others := ~at_zero & np.isfinite(longitudes + latitudes)).any():
        x, y = np.abs((longitudes[others] + 180) % 360 - 180), np.abs(latitudes[others])
        # In a grid, the points beside (0, 0) are on the equator or the meridian.
        reach = np.where(x * y == 0, _WIDEST_GRID_DEGREES, _FAR_DEGREES)
        if not (np.maximum(x, y) <= reach).any():
            reasons["the position is (0, 0), which usually means that it is missing"] = at_zero
    return reasons

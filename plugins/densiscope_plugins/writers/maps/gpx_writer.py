"""Writing GPX: tracks or routes for rows that came as those, and else waypoints.

pyogrio cannot fill GPX's own fields, so the text is made here. Other columns are written as GDAL
writes them, as extensions.
"""

import re
from datetime import datetime
from decimal import Decimal
from typing import BinaryIO

import polars as pl

from densiscope.api import Array, Export, InputError, Table
from densiscope_plugins.writers.maps.export_geometry import (
    attributes_of,
    coordinates_of,
    in_degrees,
    shapes_of,
)
from densiscope_plugins.writers.maps.xml_text import (
    DECLARATION,
    element,
    holds_xml_times,
    iso_times,
    refuse_unwritable,
)
from densiscope_plugins.writers.shared.column_conversion import flat, slices, with_dates

_OWN_FIELDS = {
    "ele": float, "time": datetime, "magvar": float, "geoidheight": float, "name": str, "cmt": str,
    "desc": str, "src": str, "sym": str, "type": str, "fix": str, "sat": int, "hdop": float,
    "vdop": float, "pdop": float, "ageofdgpsdata": float, "dgpsid": int,
}  # fmt: skip
"""In the order that GPX requires."""
_ALLOWED = {
    "magvar": pl.first().is_between(0, 360, closed="left"),
    "fix": pl.first().is_in(["none", "2d", "3d", "dgps", "pps"]),
    "sat": pl.first() >= 0,
    "dgpsid": pl.first().is_between(0, 1023),
}
"""The schema's limits on those fields. A column that breaks them is written as an extension."""
_NOT_IN_A_NAME = re.compile(r"^[^a-zA-Z]|[^a-zA-Z0-9_]|_(?=x[0-9A-F]{4})")
_ROOT = (
    '<gpx version="1.1" creator="Densiscope" xmlns="http://www.topografix.com/GPX/1/1" '
    'xmlns:ogr="http://osgeo.org/gdal">\n'
)


def write(export: Export, file: BinaryIO) -> None:
    is_from_a_map = export.position and export.position.is_geometry
    export = in_degrees(export, "GPX")
    frame, coordinates = with_dates(attributes_of(export), export), coordinates_of(export)
    assert coordinates is not None
    if lacking := coordinates["x"].null_count():
        raise InputError(
            f"GPX needs a position for each row, and {lacking:,} of the rows have none. "
            "Export a selection, or to GeoPackage."
        )
    if (shapes := shapes_of(export)) is not None:
        export.notes.append("GPX holds only points, so each shape is a waypoint with its text.")
        if is_from_a_map:  # A table has that text in a column already.
            frame = pl.DataFrame([*frame, _as_wkt(shapes, frame)])
    # GPX has no longitude of 180, only -180.
    coordinates = coordinates.with_columns(pl.col("x").replace(180, -180))
    if "z" in coordinates and "ele" not in frame:
        frame = pl.DataFrame([*frame, coordinates["z"].alias("ele")])
    frame = frame.fill_nan(None)
    own = [name for name in _OWN_FIELDS if name in frame and _fits_the_schema(frame[name])]
    if "time" in own:
        frame = frame.with_columns(iso_times(frame["time"]))
    frame = flat(frame)
    frame = frame.with_columns(
        _decimals(frame[name]) for name in own if frame[name].dtype.is_float()
    )
    refuse_unwritable(frame, "GPX")
    tag, openings, closing, of_lines = _lines(frame)
    others = [column for column in frame if column.name not in (*own, *of_lines)]
    fields = [element(name, frame[name]) for name in own]
    if others:
        extensions = (element(f"ogr:{_escaped(column.name)}", column) for column in others)
        fields += [pl.lit("<extensions>"), *extensions, pl.lit("</extensions>")]
    file.write((DECLARATION + _ROOT).encode())
    done = 0
    for rows in slices(frame):
        some = slice(done, done := done + rows.height)
        x, y = (pl.lit(_decimals(coordinates[axis][some])) for axis in "xy")
        start = f'<{tag} lat="' + y + '" lon="' + x + '">'
        parts = pl.lit(openings[some]), start, *fields, pl.lit(f"</{tag}>\n")
        file.write(rows.select(pl.concat_str(parts, ignore_nulls=True).str.join()).item().encode())
    file.write(f"{closing if done else ''}</gpx>\n".encode())


def _fits_the_schema(column: pl.Series) -> bool:
    """Whether GPX's own field of this column's name can hold each of its values."""
    wanted, held = _OWN_FIELDS[column.name], column.dtype.to_python()
    if wanted is datetime:
        return holds_xml_times(column)
    if held is not wanted and (held, wanted) != (int, float):
        return False
    if held is float and not column.is_finite().all():
        return False
    allowed = _ALLOWED.get(column.name)
    return allowed is None or bool(column.to_frame().select(allowed.all()).item())


def _as_wkt(shapes: Array, frame: pl.DataFrame) -> pl.Series:
    """The shapes as a column of text, under a name that the frame does not have."""
    import shapely

    name = Table.unique_names([*frame.columns, "geometry"])[-1]
    return pl.Series(name, shapely.to_wkt(shapes, rounding_precision=-1).tolist(), pl.String)


def _escaped(name: str) -> str:
    return _NOT_IN_A_NAME.sub(lambda found: f"_x{ord(found[0]):04X}_", name)


def _decimals(numbers: pl.Series) -> pl.Series:
    """Numbers as text with no exponent, which GPX does not allow."""
    texts = numbers.cast(pl.String)
    rows = texts.str.contains("e", literal=True).arg_true()
    if rows.is_empty():
        return texts
    return texts.scatter(rows, [format(Decimal(text), "f") for text in texts[rows]])


def _lines(frame: pl.DataFrame) -> tuple[str, pl.Series, str, tuple[str, ...]]:
    """Group the rows into the tracks or routes that they came from.

    Returns the tag of a point, the text before each point, the text after the last point, and the
    names of the columns that those texts stand for.
    """
    for kind, tag, segments in ("track", "trk", ["track_seg_id"]), ("route", "rte", []):
        ids, title = [f"{kind}_fid", *segments], f"{kind}_name"
        if not all(name in frame and frame[name].is_not_null().all() for name in ids):
            continue
        inner_start, inner_end = ("<trkseg>", "</trkseg>") if segments else ("", "")
        closing = f"{inner_end}</{tag}>\n"
        start = pl.concat_str(
            pl.when(pl.int_range(pl.len()) > 0).then(pl.lit(closing)),
            pl.lit(f"<{tag}>"),
            *([element("name", frame[title])] if title in frame else []),
            pl.lit(inner_start),
            ignore_nulls=True,
        )
        is_new = [pl.col(name).ne_missing(pl.col(name).shift()) for name in ids]
        opening = (
            pl.when(is_new[0]).then(start).when(is_new[-1]).then(pl.lit(inner_end + inner_start))
        )
        return f"{tag}pt", frame.select(opening).to_series(), closing, (*ids, title)
    return "wpt", pl.repeat(None, frame.height, dtype=pl.String, eager=True), "", ()

"""Writing GPX: tracks or routes for rows that came as those, and else waypoints.

pyogrio cannot fill GPX's own fields, so the text is made here. Other columns are written as GDAL
writes them, as extensions.
"""

import re
from datetime import datetime
from typing import BinaryIO

import numpy as np
import polars as pl

from densiscope.api import Export, InputError
from densiscope_plugins.writers._frames import flat, slices, with_dates
from densiscope_plugins.writers._geometry import attributes_of, coordinates_of, in_degrees
from densiscope_plugins.writers._xml import DECLARATION, element, iso_times, refuse_unwritable

_OWN_FIELDS = {
    "ele": float, "time": datetime, "magvar": float, "geoidheight": float, "name": str, "cmt": str,
    "desc": str, "src": str, "sym": str, "type": str, "fix": str, "sat": int, "hdop": float,
    "vdop": float, "pdop": float, "ageofdgpsdata": float, "dgpsid": int,
}  # fmt: skip
"""In the order that GPX requires."""
_NOT_IN_A_NAME = re.compile(r"^[^a-zA-Z]|[^a-zA-Z0-9_]|_(?=x[0-9A-F]{4})")
_ROOT = (
    '<gpx version="1.1" creator="Densiscope" xmlns="http://www.topografix.com/GPX/1/1" '
    'xmlns:ogr="http://osgeo.org/gdal">\n'
)


def write(export: Export, file: BinaryIO) -> None:
    export = in_degrees(export, "GPX")
    frame, coordinates = with_dates(attributes_of(export), export), coordinates_of(export)
    assert coordinates is not None
    if lacking := coordinates["x"].null_count():
        raise InputError(
            f"GPX holds only points, and {lacking:,} of the rows have no position or are shapes. "
            "Export a selection, or to GeoPackage."
        )
    if "z" in coordinates and "ele" not in frame:
        frame = pl.DataFrame([*frame, coordinates["z"].alias("ele")])
    own = [n for n, kind in _OWN_FIELDS.items() if n in frame and _holds(frame[n], kind)]
    if "time" in own:
        frame = frame.with_columns(iso_times(frame["time"]))
    frame = flat(frame).fill_nan(None)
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
    file.write(f"{closing * bool(done)}</gpx>\n".encode())


def _holds(column: pl.Series, kind: type) -> bool:
    held = column.dtype.to_python()
    return held is kind or (held, kind) == (int, float)


def _escaped(name: str) -> str:
    return _NOT_IN_A_NAME.sub(lambda found: f"_x{ord(found[0]):04X}_", name)


def _decimals(degrees: pl.Series) -> pl.Series:
    """GPX allows no exponent."""
    texts = degrees.cast(pl.String)
    tiny = texts.str.contains("e", literal=True).arg_true()
    return (
        texts.scatter(tiny, [np.format_float_positional(each) for each in degrees[tiny]])
        if len(tiny)
        else texts
    )


def _lines(frame: pl.DataFrame) -> tuple[str, pl.Series, str, tuple[str, ...]]:
    """The points' tag, the text before each, that after the last, and the columns this covers."""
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

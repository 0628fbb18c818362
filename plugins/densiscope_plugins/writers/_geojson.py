"""Writing GeoJSON, with each feature's id, shape, height and nested properties as they came."""

import json
from collections.abc import Mapping
from itertools import groupby
from typing import BinaryIO

import polars as pl

from densiscope.api import Column, Export, Position
from densiscope_plugins.writers._frames import CELLS_AT_A_TIME, flat, slices, typed

# With no coordinate system at all, a map program would take plain x and y for degrees.
_NO_CRS = 'LOCAL_CS["Unknown",UNIT["unknown",1]]'


def write_geojson(export: Export, file: BinaryIO) -> None:
    position, coordinates = export.position, export.coordinates
    assert position and coordinates is not None
    frame, columns = typed(export), export.source.columns if export.source else {}
    raw = {c.name for c in frame if c.dtype.is_nested() or columns.get(c.name, Column()).is_json}
    apart = {position.x, position.y, position.z, position.shape, position.id}
    properties = [name for name in frame.columns if not (position.is_geometry and name in apart)]
    titles = _titles(properties, columns if position.is_geometry else {})
    file.write(f'{{"type":"FeatureCollection",{_crs_member(position)}"features":['.encode())
    done = 0
    for rows in map(flat, slices(frame, CELLS_AT_A_TIME // 2)):
        geometry = _points(coordinates.slice(done, rows.height), position)
        if position.shape:
            geometry = rows[position.shape].fill_null(geometry)
        members = [pl.lit('"type":"Feature"')]
        if position.id:
            id = _members({position.id: "id"}, raw)
            members.append(pl.when(pl.col(position.id).is_not_null()).then(id))
        members.append('"geometry":' + pl.lit(geometry.fill_null("null")))
        members.append('"properties":{' + _members(titles, raw) + "}")
        features = "\n{" + pl.concat_str(members, separator=",", ignore_nulls=True) + "}"
        file.write(b"," * bool(done) + rows.select(features.str.join(",")).item().encode())
        done += rows.height
    file.write(b"\n]}\n")


def _titles(names: list[str], columns: Mapping[str, Column]) -> dict[str, str]:
    """Each property's name in the output: the source file's own, if nothing else has that."""
    own = {name: columns.get(name, Column()).name_in_file for name in names}
    return {name: title if title and title not in own else name for name, title in own.items()}


def _crs_member(position: Position) -> str:
    """The member by which GeoJSON named a coordinate system before RFC 7946. GDAL reads it."""
    if position.crs == Position.WGS84:
        return ""
    crs = {"type": "name", "properties": {"name": position.crs or _NO_CRS}}
    return f'"crs":{json.dumps(crs)},'


def _points(coordinates: pl.DataFrame, position: Position) -> pl.Series:
    """A Point for each row, or null where it has no x or no y."""
    x, y, *z = (pl.nth(axis).cast(pl.Float64) for axis in range(coordinates.width))
    if position.is_geographic and not position.is_geometry:
        x = pl.when(x > 180).then((x - 360).round(10)).otherwise(x)
    heights = [pl.when(height.is_finite()).then(height) for height in z]
    numbers = pl.concat_str([x, y, *heights], separator=",", ignore_nulls=True)
    point = '{"type":"Point","coordinates":[' + numbers + "]}"
    return coordinates.select(pl.when(x.is_finite() & y.is_finite()).then(point)).to_series()


def _members(titles: Mapping[str, str], raw: set[str]) -> pl.Expr:
    """The text `"title":value,...` for some columns. A `raw` column's cells may be JSON already."""

    def encoded(*names: str) -> pl.Expr:
        record = pl.struct(pl.col(name).alias(titles[name]) for name in names)
        return record.struct.json_encode().str.slice(1).str.head(-1)

    parts = []
    for is_raw, names in groupby(titles, raw.__contains__):
        if not is_raw:
            parts.append(encoded(*names))
            continue
        for name in names:
            text = pl.col(name)
            is_json = text.str.json_path_match("$").is_not_null() & ~text.str.starts_with('"')
            parts.append(
                pl.when(is_json)
                .then(json.dumps(titles[name]) + ":" + text)
                .otherwise(encoded(name))
            )
    return pl.concat_str(parts, separator=",")

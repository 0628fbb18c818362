"""Writing GeoJSON, as RFC 7946 asks, with each feature's id, shape and nested properties."""

import json
from collections.abc import Mapping
from itertools import groupby
from typing import BinaryIO

import polars as pl

from densiscope.api import Array, Column, Export, InputError, Position, checkpoint
from densiscope_plugins.writers.maps.export_geometry import (
    anticlockwise,
    attribute_titles,
    coordinates_of,
    crs_of,
    in_degrees,
    known_crs,
    parsed_without_measures,
    point_texts,
    shape_texts,
    shapes_of,
)
from densiscope_plugins.writers.shared.column_conversion import CELLS_AT_A_TIME, flat, slices, typed

_SHAPES_AT_A_TIME = 2000
_POINT = '{"type":"Point","coordinates":[', "]}"
# With no coordinate system at all, a map program would take plain x and y for degrees.
_NO_CRS = 'LOCAL_CS["Unknown",UNIT["unknown",1]]'


def write(export: Export, file: BinaryIO) -> None:
    placed = _in_wgs84(export)
    coordinates, shapes = coordinates_of(placed), _shapes(placed)
    frame, columns = typed(export), export.source.columns if export.source else {}
    raw = {c.name for c in frame if c.dtype.is_nested() or columns.get(c.name, Column()).is_json}
    # Coordinates that were converted stay among the properties.
    titles = attribute_titles(export, keep_axes=placed.position != export.position)
    id_name = export.position and export.position.id
    if id_name:
        del titles[id_name]
    file.write(f'{{"type":"FeatureCollection",{_crs_member(crs_of(placed))}"features":['.encode())
    done = 0
    for rows in map(flat, slices(frame, CELLS_AT_A_TIME // 2)):
        geometry = shapes.slice(done, rows.height)
        if coordinates is not None:
            geometry = geometry.fill_null(
                point_texts(coordinates.slice(done, rows.height), *_POINT)
            )
        members = [pl.lit('"type":"Feature"')]
        if id_name:
            id = _members({id_name: "id"}, raw)
            members.append(pl.when(pl.col(id_name).is_not_null()).then(id))
        members.append('"geometry":' + pl.lit(geometry.fill_null("null")))
        members.append('"properties":{' + _members(titles, raw) + "}")
        features = "\n{" + pl.concat_str(members, separator=",", ignore_nulls=True) + "}"
        if done:
            file.write(b",")
        file.write(rows.select(features.str.join(",")).item().encode())
        done += rows.height
    file.write(b"\n]}\n")


def _in_wgs84(export: Export) -> Export:
    """The export in WGS 84, or as it is if its coordinates cannot be converted."""
    if not known_crs(export):
        return export
    try:
        return in_degrees(export, "GeoJSON")
    except InputError as error:
        export.notes.append(f"The coordinates were written as they are. {error}")
        return export


def _crs_member(crs: str | None) -> str:
    """The member by which GeoJSON named a coordinate system before RFC 7946. GDAL reads it."""
    if crs == Position.WGS84:
        return ""
    return f'"crs":{json.dumps({"type": "name", "properties": {"name": crs or _NO_CRS}})},'


def _shapes(export: Export) -> pl.Series:
    """Return each row's shape as GeoJSON, or null for a row that is a plain point."""
    is_geojson = export.shapes is None and export.position and export.position.shape
    if is_geojson and (texts := shape_texts(export)) is not None:
        # Only polygons may need their rings turned. Other shapes stay as they came, valid or not.
        rows = texts.str.contains("Polygon", literal=True).arg_true()
        polygons = _as_geojson(parsed_without_measures(export, texts[rows]))
        return texts.clone().scatter(rows, polygons.fill_null(texts[rows]))
    if (shapes := shapes_of(export)) is None:
        return pl.repeat(None, export.frame.height, dtype=pl.String, eager=True)
    return _as_geojson(shapes)


def _as_geojson(shapes: Array) -> pl.Series:
    import shapely

    texts = []
    for start in range(0, len(shapes), _SHAPES_AT_A_TIME):
        checkpoint(start / len(shapes))
        texts += list(shapely.to_geojson(anticlockwise(shapes[start : start + _SHAPES_AT_A_TIME])))
    return pl.Series(texts, dtype=pl.String)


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

"""Parsing a JSON file, which may hold GeoJSON or plain records."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from densiscope.api import InputError, Position, Table, checkpoint, stage
from densiscope_plugins.readers.maps.geometry_table import GeoJsonGeometries, map_table
from densiscope_plugins.readers.shared.json_records import (
    Fields,
    is_geometry,
    json_columns,
    table_of_records,
    with_quoted_numbers,
)
from densiscope_plugins.readers.shared.text_blocks import Text

_BETWEEN_DOCUMENTS = re.compile(r"[\s\x1e]*")
_PART_TYPES = {
    "MultiPoint": "Point",
    "LineString": "Point",
    "MultiLineString": "LineString",
    "MultiPolygon": "Polygon",
}
"""What each row is, in a file that holds a single geometry of this type."""


def read_json(path: Path, encoding: str | None) -> Table:
    text = Text(path, encoding)
    source = "".join(text.blocks())
    stage("Reading records")
    features = _Features(source.count('"Feature"'))
    decoder = json.JSONDecoder(object_hook=features.take, strict=False)
    documents, end = [], 0
    try:
        while (gap := _BETWEEN_DOCUMENTS.match(source, end)) and gap.end() < len(source):
            document, end = decoder.raw_decode(source, gap.end())
            documents.append(document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None
    checkpoint()
    whole = documents[0] if len(documents) == 1 else documents
    if features.count:
        _require_only_features(whole, path.name)
    else:
        for geometry in _bare_geometries(whole):
            features.take({"type": "Feature", "geometry": geometry})
    table = features.table(whole) if features.count else table_of_records(whole, path.name)
    return text.described(table)


class _Features:
    """Takes each feature apart as the parser finishes it, which keeps memory low."""

    def __init__(self, expected: int) -> None:
        self._properties = Fields(expected)
        self._geometries = GeoJsonGeometries()
        self._ids: list[Any] = []

    @property
    def count(self) -> int:
        return self._properties.count

    def take(self, item: dict[str, Any]) -> object:
        """Keep a feature and return None, or return any other object as it is."""
        if item.get("type") != "Feature" and not ("geometry" in item and "properties" in item):
            return item
        properties = item.get("properties")
        self._geometries.add(item.get("geometry"))
        self._ids.append(item.get("id"))
        self._properties.add(properties.items() if isinstance(properties, dict) else ())
        return None

    def table(self, document: Any) -> Table:
        """The features as a table. `document` is what the parser returned."""
        crs = _named_crs(document)
        may_be_degrees = not crs or Position("", "", crs=crs).is_geographic
        geometries = self._geometries.finished(may_be_degrees=may_be_degrees)
        if not (crs or _are_beyond_the_poles(geometries.points["y"])):
            crs = Position.WGS84
        ids = [("id", self._ids)] if self._ids.count(None) < self.count else []
        attributes, json_places = json_columns([*ids, *self._properties.values.items()], self.count)
        table = map_table(
            attributes,
            geometries,
            crs,
            id_name="id" if ids else None,
            json_attributes=json_places,
            keep_repeats=True,
        )
        return with_quoted_numbers(table)


def _require_only_features(document: Any, file_name: str) -> None:
    """Raise `InputError` if the list of features holds anything else.

    The parser has replaced each feature by None, so any item that is left is not a feature.
    """
    listed = document.get("features") if isinstance(document, dict) else document
    if isinstance(listed, list) and any(listed):
        at = next(at for at, item in enumerate(listed, 1) if item)
        raise InputError(f"Item {at:,} among the features of {file_name} is not a Feature.")


def _bare_geometries(document: Any) -> list[Any]:
    """A geometry for each row, if the document is a list of geometries or a single geometry."""
    if isinstance(document, list):
        members = {"type", "coordinates", "geometries", "bbox", "crs"}
        is_bare = all(is_geometry(item) and item.keys() <= members for item in document)
        return document if is_bare else []
    if not is_geometry(document):
        return []
    if document["type"] == "GeometryCollection":
        return list(document["geometries"])
    if part_type := _PART_TYPES.get(document["type"]):
        return [{"type": part_type, "coordinates": part} for part in document["coordinates"]]
    return [document]


def _named_crs(document: Any) -> str | None:
    """The coordinate system that the file names, as it could before RFC 7946."""
    crs = document.get("crs") if isinstance(document, dict) else None
    named = crs.get("properties") if isinstance(crs, dict) else None
    if not isinstance(named, dict):
        return None
    name = str(named.get("name") or f"EPSG:{named.get('code')}")
    return Position.WGS84 if name.endswith(("CRS84", ":4326")) else name


def _are_beyond_the_poles(latitudes: pl.Series) -> bool:
    """Whether at least half of the y values exceed 90, so that the file cannot be in degrees."""
    values = latitudes.drop_nulls().drop_nans()
    return (values.abs() > 90).sum() * 2 >= len(values) > 0

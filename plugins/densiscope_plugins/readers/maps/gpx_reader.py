"""GPX.

GDAL is not used: it turns an extension's 00501 into 501, caps a number at 2,147,483,647, and leaves
a watch's heart rate inside a piece of XML. The layers and columns have its names.
"""

import re
from collections import Counter
from functools import cache
from pathlib import Path

import polars as pl

from densiscope.api import Position, Table
from densiscope_plugins.readers.maps.geometry_table import Geometries, as_times, map_table
from densiscope_plugins.readers.maps.layer_choice import read_chosen
from densiscope_plugins.readers.shared.json_records import Fields
from densiscope_plugins.readers.shared.xml_parsing import parse_xml

_LAYERS = {"wpt": "waypoints", "trkpt": "track_points", "rtept": "route_points"}
_LINES = {"trk": "track", "rte": "route"}
_TEXTS = ("name", "cmt", "desc", "src", "sym", "type", "fix", "track_name", "route_name")
_NUMBER = r"^[-+]?(0|[1-9][0-9]{0,17})?(\.[0-9]+)?([eE][-+]?[0-9]+)?$"
_ESCAPE = re.compile(r"_x((?:10|[0-9A-F])?[0-9A-F]{4})_")
_LATITUDE, _LONGITUDE = " lat", " lon"  # No element has such a name.


class _Points:
    """Collects the points as the parser goes. Each element with text in a point is a field."""

    def __init__(self) -> None:
        self.layers = {name: Fields(1) for name in _LAYERS.values()}
        self._point: dict[str, str] | None = None
        self._line: dict[str, str] = {}  # The fields that the current track or route gives.
        self._open: list[str] = [""]
        self._text, self._counts = "", Counter[str]()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(name := _local_name(tag))
        self._text = ""
        if self._point is not None:
            if name == "link" and "href" in attributes:
                self._add("link", attributes["href"])
        elif name in _LAYERS:
            place = {_LATITUDE: attributes.get("lat", ""), _LONGITUDE: attributes.get("lon", "")}
            self._point = place if name == "wpt" else place | self._line
        elif name in _LINES:
            self._line = {f"{_LINES[name]}_fid": str(self._counts[name])}
            self._counts[name] += 1
            self._counts["trkseg"] = 0
        elif name == "trkseg":
            self._line["track_seg_id"] = str(self._counts[name])
            self._counts[name] += 1

    def characters(self, text: str) -> None:
        self._text += text

    def end(self, _: str) -> None:
        name, text, self._text = self._open.pop(), self._text.strip(), ""
        if self._point is None:
            if name == "name" and self._open[-1] in _LINES:
                self._line[f"{_LINES[self._open[-1]]}_name"] = text
        elif name in _LAYERS and self._open[-1] != "extensions":
            self.layers[_LAYERS[name]].add(self._point.items())
            self._point = None
        elif text:
            self._add(f"link_{name}" if self._open[-1] == "link" else name, text)

    def _add(self, name: str, text: str) -> None:
        assert self._point is not None
        if name in self._point:
            name = Table.unique_names([*self._point, name])[-1]
        self._point[name] = text


def read(path: Path, layer: str | None) -> Table:
    points = _Points()
    parse_xml(path, "gpx", points.start, points.end, points.characters)
    kinds = {name: "Point" for name, fields in points.layers.items() if fields.count}
    return read_chosen(path, kinds, layer, lambda name: _table(points.layers[name]))


@cache
def _local_name(tag: str) -> str:
    """The name without its prefix, and with the characters that XML had to escape."""
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), tag.rpartition(":")[2])


def _table(fields: Fields) -> Table:
    columns = {
        name: pl.Series(name, cells + [None] * (fields.count - len(cells)), pl.String)
        for name, cells in fields.values.items()
    }
    axes = pl.DataFrame({"x": columns.pop(_LONGITUDE), "y": columns.pop(_LATITUDE)})
    axes = axes.select(pl.all().str.strip_chars().cast(pl.Float64, strict=False))
    attributes = [_typed(column) for column in columns.values()]
    return map_table(attributes, Geometries(axes), Position.WGS84)


def _typed(texts: pl.Series) -> pl.Series:
    if texts.name == "time":
        return as_times(texts)
    if texts.name not in _TEXTS and texts.str.contains(_NUMBER).all():
        for dtype in pl.Int64, pl.Float64:
            if (numbers := texts.cast(dtype, strict=False)).count() == texts.count():
                return numbers
    return texts

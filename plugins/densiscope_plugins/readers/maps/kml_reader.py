"""KML and KMZ.

GDAL is not used: it lets a data field overwrite a placemark's own name, changes the characters of
field names, and parses the whole file again for each layer. The columns have its names.
"""

import re
import shutil
import zipfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any
from xml.etree.ElementTree import Element, TreeBuilder

import msgspec
import polars as pl

from densiscope.api import InputError, Position, Table, require_memory, temporary_folder
from densiscope_plugins.readers.maps.geometry_table import GeoJsonGeometries, as_times, map_table
from densiscope_plugins.readers.maps.layer_choice import read_chosen
from densiscope_plugins.readers.shared.json_records import Fields
from densiscope_plugins.readers.shared.read_faults import ZIP_FAULTS, unreadable_on
from densiscope_plugins.readers.shared.xml_parsing import parse_xml

_OWN_FIELDS = {
    "id": "string", "name": "string", "description": "string",
    "timestamp": "time", "begin": "time", "end": "time",
    "altitudeMode": "string", "tessellate": "flag", "extrude": "flag", "visibility": "flag",
    "drawOrder": "int", "snippet": "string",
}  # fmt: skip
"""The columns that a placemark's own elements give, in their order, each with its type."""
_OWN = "\0"
"""A prefix that keeps those names apart from data fields while parsing. XML cannot contain it."""
_NUMBER_TYPES: dict[str, tuple[type[pl.DataType], ...]] = {
    **dict.fromkeys(("int", "uint", "short", "ushort"), (pl.Int32, pl.Int64, pl.Float64)),
    **dict.fromkeys(("float", "double"), (pl.Float64,)),
}
"""The types to try for a declared one, narrowest first."""
_SHORT_DATES = {r"^\d{4}$": "-01", r"^\d{4}-\d\d$": "-01", r"^\d{4}-\d\d-\d\d$": "T00:00:00"}
"""A time may be only a year, a month or a day. These endings complete it, one after another."""
_TRUTH = {"1": True, "true": True, "0": False, "false": False}
_SETTINGS = {"altitudeMode", "tessellate", "extrude", "drawOrder"}
_CONTAINERS = ("Document", "Folder")
_COLLECTIONS = ("MultiGeometry", "MultiTrack", "MultiPoint", "MultiLineString", "MultiPolygon")
_GEOMETRIES = {"Point", "LineString", "LinearRing", "Polygon", "Track", "Model", *_COLLECTIONS}
_TIDY_PLACES = msgspec.json.Decoder(
    list[Annotated[list[float], msgspec.Meta(min_length=2, max_length=3)]]
)
_SPACED_COMMA = re.compile(r"\s+,\s*|,\s+")


def read(path: Path, layer: str | None) -> Table:
    document = _Document()
    with temporary_folder() as folder:
        source = _unpacked(path, Path(folder)) if path.suffix.lower() == ".kmz" else path
        tree = document.builder
        parse_xml(source, "kml", tree.start, tree.end, tree.data, document.take_finished)
    document.take_finished(is_whole=True)
    folders = document.layers(path.stem)
    if document.has_links and not folders:
        raise InputError(f"{path.name} only links to other files, which are not fetched.")
    kinds = dict.fromkeys(folders, "Unknown")
    table = read_chosen(path, kinds, layer, lambda name: folders[name].table(document.schemas))
    if document.has_links:
        return replace(table, notes=(*table.notes, "Its links to other files were not followed."))
    return table


@dataclass
class _Folder:
    """The placemarks that lie directly in one folder or document."""

    name: str = ""
    fields: Fields = field(default_factory=lambda: Fields(1))
    geometries: GeoJsonGeometries = field(default_factory=GeoJsonGeometries)
    schema_ids: dict[str, None] = field(default_factory=dict)  # In the order of first use.

    def add(self, placemark: Element) -> None:
        shapes = [child for child in placemark if child.tag in _GEOMETRIES]
        shape = shapes[-1] if shapes else None
        try:
            self.geometries.add(None if shape is None else _geometry(shape))
        except (ValueError, RecursionError):  # Such as coordinates that are no numbers.
            self.geometries.add(None)
        cells = {_OWN + name: text for name, text in _own_fields(placemark, shape).items()}
        for data in placemark.iter("SchemaData"):
            self.schema_ids[data.get("schemaUrl", "").rpartition("#")[2]] = None
        for data in placemark.iter("SimpleData"):
            cells[data.get("name", "")] = data.text or ""
        for data in placemark.iter("Data"):
            cells[data.get("name", "")] = data.findtext("value", "")
        self.fields.add(cells.items())

    def table(self, schemas: dict[str, dict[str, str]]) -> Table:
        values, count = self.fields.values, self.fields.count
        types = {_OWN + name: kind for name, kind in _OWN_FIELDS.items() if _OWN + name in values}
        for schema_id in self.schema_ids:
            types |= schemas.get(schema_id, {})
        columns = []
        for name in dict.fromkeys([*types, *values]):
            cells = values.get(name, [])
            texts = pl.Series(name.lstrip(_OWN), cells + [None] * (count - len(cells)), pl.String)
            columns.append(_typed(texts, types.get(name, "string")))
        return map_table(columns, self.geometries.finished(may_be_degrees=True), Position.WGS84)


class _Document:
    """Takes the placemarks out of the tree after each piece of text, which keeps memory low.

    The parser calls the builder directly, since a call to Python for each element is slow.
    """

    def __init__(self) -> None:
        self.builder = TreeBuilder()
        self.schemas: dict[str, dict[str, str]] = {}  # The type of each field, by the schema's id.
        self.has_links = False
        self._top = self.builder.start("", {})
        self._folders: dict[Element, _Folder] = {}

    def take_finished(self, *, is_whole: bool = False) -> None:
        for root in self._top:
            self._take_children(root, may_be_open=not is_whole)

    def _take_children(self, container: Element, *, may_be_open: bool) -> None:
        """Take and remove a container's children, apart from a last child that may be open."""
        folder = self._folders.setdefault(container, _Folder())
        finished = max(len(container) - 1, 0) if may_be_open else len(container)
        for at, child in enumerate(container):
            if _local_name(child.tag) in _CONTAINERS:
                self._take_children(child, may_be_open=at == finished)
            elif at < finished:
                self._take(child, folder)
        del container[:finished]

    def _take(self, element: Element, folder: _Folder) -> None:
        for part in element.iter():
            if ":" in part.tag:
                part.tag = _local_name(part.tag)
        for placemark in element.iter("Placemark"):
            folder.add(placemark)
        if element.tag == "name":
            folder.name = folder.name or (element.text or "").strip()
        elif element.tag == "Schema":
            fields = element.findall("SimpleField")
            types = {each.get("name", ""): _local_name(each.get("type", "")) for each in fields}
            self.schemas |= dict.fromkeys((element.get("name", ""), element.get("id", "")), types)
        elif element.tag == "NetworkLink":
            self.has_links = True

    def layers(self, file_stem: str) -> dict[str, _Folder]:
        """The folders that have placemarks of their own, by name."""
        is_single = len(self._folders) <= 2  # The root, and one document in it.
        layers, counts = {}, Counter[str]()
        for folder in self._folders.values():
            if folder.fields.count:
                name = file_stem if is_single else folder.name or file_stem
                counts[name] += 1
                layers[name if counts[name] == 1 else f"{name} (#{counts[name]})"] = folder
        return layers


def _local_name(tag: str) -> str:
    return tag.rpartition(":")[2]


def _own_fields(placemark: Element, shape: Element | None) -> dict[str, str]:
    """Return the text of each field in `_OWN_FIELDS` that the placemark or its geometry has."""
    texts = {"id": own_id} if (own_id := placemark.get("id")) else {}
    for part in shape.iter() if shape is not None else ():
        if part.tag in _SETTINGS and part.text:
            texts[part.tag] = part.text.strip()
        elif part.tag == "when" and part.text:  # A track has a time for each place.
            texts.setdefault("begin", part.text)
            texts["end"] = part.text
    for child in placemark:
        if child.tag in ("name", "description", "visibility", "snippet", "Snippet"):
            texts[child.tag.lower()] = "".join(child.itertext())
        elif child.tag in ("TimeStamp", "TimeSpan"):
            for moment in child:
                if moment.text:
                    texts["timestamp" if moment.tag == "when" else moment.tag] = moment.text
    return texts


def _geometry(element: Element) -> dict[str, Any] | None:
    """A KML geometry as GeoJSON, or None if it has no coordinates."""
    tag, coordinates = element.tag, list[Any]()
    if tag in _COLLECTIONS:
        found = (_geometry(child) for child in element if child.tag in _GEOMETRIES)
        parts = [part for part in found if part]
        types = {part["type"] for part in parts}
        if len(types) == 1 and types <= {"Point", "LineString", "Polygon"}:
            coordinates = [part["coordinates"] for part in parts]
            return {"type": f"Multi{types.pop()}", "coordinates": coordinates}
        return {"type": "GeometryCollection", "geometries": parts} if parts else None
    if tag == "Polygon":
        sides = [*element.findall("outerBoundaryIs"), *element.findall("innerBoundaryIs")]
        rings = (_places(ring) for side in sides for ring in side.iter("LinearRing"))
        closed = [ring if ring[0] == ring[-1] else [*ring, ring[0]] for ring in rings if ring]
        return {"type": tag, "coordinates": closed} if closed else None
    if tag == "Track":
        texts = (coord.text for coord in element.findall("coord"))
        coordinates = [list(map(float, text.split()[:3])) for text in texts if text]
    elif tag == "Model":
        axes = (
            element.findtext(f"Location/{axis}") for axis in ("longitude", "latitude", "altitude")
        )
        coordinates = [[float(text) for text in axes if text]]
    else:
        coordinates = _places(element)
    if not (coordinates and coordinates[0]):
        return None
    if tag == "Point" or len(coordinates) == 1:
        return {"type": "Point", "coordinates": coordinates[0]}
    return {"type": "LineString", "coordinates": coordinates}


def _places(element: Element) -> list[list[float]]:
    """The numbers of each place in a geometry's coordinates."""
    text = element.findtext("coordinates", "")
    try:  # Tidy coordinates are nearly JSON, which is read several times faster.
        return _TIDY_PLACES.decode(f"[[{'],['.join(text.split())}]]")
    except msgspec.DecodeError:
        places = _SPACED_COMMA.sub(",", text).split()
        return [list(map(float, place.rstrip(",").split(",")[:3])) for place in places]


def _typed(texts: pl.Series, kind: str) -> pl.Series:
    """The texts in the type that the file declares. They stay text if any would be lost."""
    if kind not in ("time", "bool", "flag", *_NUMBER_TYPES):
        return texts
    cells = texts.str.strip_chars().replace("", None)
    if kind == "time":
        for short, ending in _SHORT_DATES.items():
            cells = cells.str.replace(short, "${0}" + ending)
        times = as_times(cells)
        return texts if times.dtype == pl.String else times
    if kind in _NUMBER_TYPES:
        numbers = (cells.cast(dtype, strict=False) for dtype in _NUMBER_TYPES[kind])
        return next((each for each in numbers if each.count() == cells.count()), texts)
    truths = cells.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Boolean)
    if truths.count() < cells.count():
        return texts
    return truths.cast(pl.Int32) if kind == "flag" else truths


def _unpacked(path: Path, folder: Path) -> Path:
    """The main document of a KMZ archive, which is the first at its top."""
    with unreadable_on(path, "KML file", OSError, *ZIP_FAULTS), zipfile.ZipFile(path) as archive:
        found = [item for item in archive.infolist() if item.filename.lower().endswith(".kml")]
        if not found:
            raise InputError(f"{path.name} holds no KML document.")
        main = min(found, key=lambda item: "/" in item.filename)
        require_memory(main.file_size, path.name)
        with archive.open(main) as source, (folder / path.name).open("wb") as target:
            shutil.copyfileobj(source, target)
    return folder / path.name

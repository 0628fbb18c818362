"""KML and KMZ."""

import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pyogrio

from densiscope.api import InputError, Table, require_memory
from densiscope_plugins.readers._gdal import layer_kinds, read_layer, reading
from densiscope_plugins.readers._layers import read_chosen
from densiscope_plugins.readers._shapefile import ZIP_FAULTS
from densiscope_plugins.readers._xml import parsed_blocks

_SNIFFED_BYTES = 16_384
_OWN_FIELDS = (
    "id|name|description|timestamp|begin|end|altitudeMode|tessellate|extrude|visibility|drawOrder"
    "|icon|snippet|heading|tilt|roll|altitude"
)
"""Those that GDAL makes of a placemark's own elements. A data field would overwrite them."""
_CLASHING_FIELD = re.compile(
    rf"""(<(?:\w+:)?(?:SimpleField|SimpleData|Data)\s[^>]*?\bname=["'])((?i:{_OWN_FIELDS})["'])"""
)
_APART = "data__"
_UNSET = {"tessellate": -1, "extrude": 0, "visibility": -1}


def read(path: Path, layer: str | None) -> Table:
    with TemporaryDirectory(prefix="densiscope-") as folder, reading(path, "KML file", *ZIP_FAULTS):
        document = _unpacked(path, Path(folder)) if path.suffix.lower() == ".kmz" else path
        source = str(copy := Path(folder, "layer.kml"))
        tags, fields = _write_copy(document, copy)
        is_linked = "NetworkLink" in tags
        names = layer_kinds(source) if "Placemark" in tags else {}
        kinds = dict.fromkeys(names, "Unknown")
        if len(kinds) > 1:
            kinds = {n: kinds[n] for n in kinds if pyogrio.read_info(source, n)["features"]}
        if is_linked and not kinds:
            raise InputError(f"{path.name} only links to other files, which are not fetched.")
        table = read_chosen(path, kinds, layer, lambda name: _placemarks(source, name, fields))
    notes = ["Its links to other files were not followed."] * is_linked
    return replace(table, notes=(*table.notes, *notes))


def _placemarks(source: str, name: str, fields: set[str]) -> Table:
    """`fields` are the names of the file's data, in which GDAL may have changed characters."""
    layer = read_layer(source, name)
    own_names = {re.sub(rb"\W", b"_", name.encode()).decode(): name for name in fields}
    own_names |= {prefix + name: name for name in fields for prefix in ("", _APART)}
    own_names["Name"] = "name"
    columns = filter(_is_set, layer.attributes)
    named = [column.alias(own_names.get(column.name, column.name)) for column in columns]
    return replace(layer, attributes=named).table()


def _is_set(column: pl.Series) -> bool:
    """GDAL lists each of a placemark's own fields, whether the file has it or not."""
    if column.name in _UNSET:
        return bool((column != _UNSET[column.name]).any())
    return bool(column.count()) or not re.fullmatch(_OWN_FIELDS, column.name, re.IGNORECASE)


def _unpacked(path: Path, folder: Path) -> Path:
    """The main document of a KMZ archive, which is the first at its top."""
    with zipfile.ZipFile(path) as archive:
        found = [item for item in archive.infolist() if item.filename.lower().endswith(".kml")]
        if not found:
            raise InputError(f"{path.name} holds no KML document.")
        main = min(found, key=lambda item: "/" in item.filename)
        require_memory(main.file_size, path.name)
        with archive.open(main) as source, (folder / path.name).open("wb") as target:
            shutil.copyfileobj(source, target)
    return folder / path.name


def _write_copy(document: Path, copy: Path) -> tuple[set[str], set[str]]:
    """Make a copy that only the KML driver claims. Returns its tags and its data fields' names.

    A comment of ours fills the part in which GDAL's drivers look for their marks.
    """
    tags, fields = set[str](), set[str]()

    def note(tag: str, attributes: dict[str, str]) -> None:
        tags.add(tag)
        if "name" in attributes:
            fields.add(attributes["name"])

    with copy.open("w", encoding="utf-8") as file:
        file.write(f'<?xml version="1.0"?><!-- <kml> {" " * _SNIFFED_BYTES}-->')
        for block in parsed_blocks(document, "kml", note):
            may_clash = any(re.fullmatch(_OWN_FIELDS, name, re.IGNORECASE) for name in fields)
            file.write(_CLASHING_FIELD.sub(rf"\1{_APART}\2", block) if may_clash else block)
    return {tag.rpartition(":")[2] for tag in tags}, fields

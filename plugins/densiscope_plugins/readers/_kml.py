"""KML and KMZ."""

import re
import shutil
import zipfile
from collections import Counter
from dataclasses import replace
from html import unescape
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pyogrio

from densiscope.api import InputError, Table, require_memory
from densiscope_plugins.readers._faults import ZIP_FAULTS
from densiscope_plugins.readers._gdal import layer_kinds, read_layer, reading
from densiscope_plugins.readers._layers import read_chosen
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
_TAGS = [
    re.compile(rf"{tag}(?<=[<:]{tag})\b")
    for tag in ("Document", "Folder", "NetworkLink", "Placemark")
]
_FIELD_NAMES = [
    re.compile(rf"""{tag}(?<=[<:]{tag})\s[^>]*?\bname=("[^"]*"|'[^']*')""")
    for tag in ("Data", "SimpleField")
]
"""These patterns begin with a plain word, which makes the search several times faster."""
_LAYERS_A_QUERY = 100
_APART = "data__"
_UNSET = {"tessellate": -1, "extrude": 0, "visibility": -1}


def read(path: Path, layer: str | None) -> Table:
    with TemporaryDirectory(prefix="densiscope-") as folder, reading(path, "KML file", *ZIP_FAULTS):
        document = _unpacked(path, Path(folder)) if path.suffix.lower() == ".kmz" else path
        source = str(copy := Path(folder, "layer.kml"))
        counts, fields = _write_copy(document, copy)
        is_linked = bool(counts["NetworkLink"])
        is_single = counts["Document"] + counts["Folder"] < 2
        # GDAL parses the whole file for each question, so it is asked as few as may be.
        names = [] if not counts["Placemark"] else [path.stem] if is_single else _layers(source)
        kinds = dict.fromkeys(names, "Unknown")
        if is_linked and not kinds:
            raise InputError(f"{path.name} only links to other files, which are not fetched.")
        table = read_chosen(
            path,
            kinds,
            layer,
            lambda name: _placemarks(source, None if is_single else name, fields),
        )
    notes = ["Its links to other files were not followed."] * is_linked
    return replace(table, notes=(*table.notes, *notes))


def _layers(source: str) -> list[str]:
    """The folders that have placemarks of their own."""
    names = list(layer_kinds(source))
    if len(names) < 2:
        return names
    quoted = (name.replace("\\", "\\\\").replace('"', '\\"') for name in names)
    counts = []
    while some := list(islice(quoted, _LAYERS_A_QUERY)):
        query = " UNION ALL ".join(f'SELECT COUNT(*) FROM "{name}"' for name in some)
        counts += list(pyogrio.raw.read(source, sql=query, sql_dialect="OGRSQL")[3][0])
    return [name for name, count in zip(names, counts, strict=True) if count]


def _placemarks(source: str, name: str | None, fields: set[str]) -> Table:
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


def _write_copy(document: Path, copy: Path) -> tuple[Counter[str], set[str]]:
    """Make a copy that only the KML driver claims. Returns tag counts, and the data's names.

    A comment of ours fills the part in which GDAL's drivers look for their marks.
    """
    counts, fields = Counter[str](), set[str]()
    with copy.open("w", encoding="utf-8") as file:
        file.write(f'<?xml version="1.0"?><!-- <kml> {" " * _SNIFFED_BYTES}-->')
        for block in parsed_blocks(document, "kml"):
            counts.update(tag for pattern in _TAGS for tag in pattern.findall(block))
            quoted = {name for pattern in _FIELD_NAMES for name in pattern.findall(block)}
            fields.update(unescape(name[1:-1]) for name in quoted)
            may_clash = any(re.fullmatch(_OWN_FIELDS, name, re.IGNORECASE) for name in fields)
            file.write(_CLASHING_FIELD.sub(rf"\1{_APART}\2", block) if may_clash else block)
    return counts, fields

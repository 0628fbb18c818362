"""Shapefiles, loose or in a zip archive."""

import csv
import shutil
import struct
import zipfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyogrio

from densiscope.api import InputError, Table, checkpoint, require_memory, temporary_folder
from densiscope_plugins.readers.maps.gdal_reading import read_layer, reading
from densiscope_plugins.readers.maps.layer_choice import read_chosen
from densiscope_plugins.readers.shared.read_faults import ZIP_FAULTS
from densiscope_plugins.readers.shared.text_blocks import Text

NAMES_FILE = ".names.csv"
"""Our own side file. Each row has a field's name of up to 10 bytes, and its full name."""

_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg", NAMES_FILE)
_MAGIC = struct.pack(">i", 9994)
_POINT_TYPES = (1, 8, 11, 18, 21, 28)
_SAMPLE = 4_000_000
Opener = Callable[[], IO[Any]]


def read(path: Path, layer: str | None, encoding: str | None) -> Table:
    with ExitStack() as stack:
        stack.enter_context(reading(path, "shapefile", struct.error, csv.Error, *ZIP_FAULTS))
        files: dict[str, Opener]
        if path.suffix.lower() == ".shp":
            beside = (
                each
                for each in path.parent.iterdir()
                if each.name.lower().startswith(path.stem.lower())
            )
            files = {each.name: partial(each.open, "rb") for each in beside if each.is_file()}
            stems = [path.stem]
        else:
            archive = stack.enter_context(zipfile.ZipFile(path))
            require_memory(sum(item.file_size for item in archive.infolist()), path.name)
            files = {name: partial(archive.open, name) for name in archive.namelist()}
            stems = [name[:-4] for name in files if _is_shapefile(name)]
        if not stems:
            raise InputError(f"{path.name} is an archive with no shapefile, so unpack it first.")
        layers = {stem: _parts_of(stem, files) for stem in stems}
        kinds = {stem: _kind(stem, parts[".shp"]) for stem, parts in layers.items()}
        return read_chosen(path, kinds, layer, lambda stem: _read(stem, layers[stem], encoding))


def _is_shapefile(name: str) -> bool:
    """Whether a name is a .shp file, and not one of macOS's companions such as ._roads.shp."""
    return name.lower().endswith(".shp") and not PurePosixPath(name).name.startswith("._")


def _parts_of(stem: str, files: Mapping[str, Opener]) -> dict[str, Opener]:
    """Return a shapefile's parts by extension. Case is ignored, but an exact match wins."""
    alike = (name for name in files if name[: len(stem)].lower() == stem.lower())
    best_last = sorted(alike, key=lambda name: name.startswith(stem))
    found = {name[len(stem) :].lower(): files[name] for name in best_last}
    return {extension: found[extension] for extension in _PARTS if extension in found}


def _kind(stem: str, open_shapes: Opener) -> str:
    with open_shapes() as file:
        header = file.read(36)
    # It begins with a zero byte, so no driver that looks for some text in it finds any.
    if not header.startswith(_MAGIC) or len(header) < 36:
        raise InputError(f"{stem}.shp is not a shapefile.")
    return "Point" if header[32] in _POINT_TYPES else "Shape"


def _read(stem: str, parts: Mapping[str, Opener], encoding: str | None) -> Table:
    if ".shx" not in parts:
        raise InputError(f"{stem}.shp needs its index, {stem}.shx, which is not beside it.")
    lacking = {".dbf": "there are no attributes", ".prj": "there is no coordinate system"}
    notes = [
        f"{stem}{part} is missing, so {lacking[part]}." for part in lacking if part not in parts
    ]
    # Under a plain name, since pyogrio and GDAL read meanings into a path.
    with temporary_folder() as folder:
        copies = {extension: Path(folder, f"layer{extension}") for extension in parts}
        for extension, copy in copies.items():
            checkpoint()
            with parts[extension]() as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target, 1 << 20)
        _require_whole(stem, copies)
        if ".prj" in copies and not _has_known_crs(copies):
            copies[".prj"].unlink()
            notes.append(f"{stem}.prj names a coordinate system that Densiscope does not know.")
        text = _text_of(copies[".dbf"], encoding, ".cpg" in parts) if ".dbf" in parts else None
        layer = read_layer(str(copies[".shp"]), None, encoding=text and text.encoding)
        if NAMES_FILE in parts:
            with copies[NAMES_FILE].open(encoding="utf-8", newline="") as file:
                full = {
                    row[0]: row[1].removeprefix("'")
                    for row in list(csv.reader(file))[1:]
                    if row[1:]
                }
            named = [
                column.alias(full.get(column.name, column.name)) for column in layer.attributes
            ]
            layer = replace(layer, attributes=named)
        table = layer.table()
    table = replace(table, notes=(*notes, *table.notes))
    return text.described(table) if text else table


def _require_whole(stem: str, files: Mapping[str, Path]) -> None:
    """Raise `InputError` if a part is truncated. GDAL would silently read what is left."""
    counts = set()
    for extension in sorted(files.keys() & {".shp", ".shx", ".dbf"}):
        with files[extension].open("rb") as file:
            header = file.read(32).ljust(32, b"\x7f")
        if extension == ".dbf":
            count, start, width = struct.unpack_from("<IHH", header, 4)
            size = start + count * width
            counts.add(count)
        else:
            size = 2 * struct.unpack_from(">I", header, 24)[0]
            counts.update([(size - 100) // 8] if extension == ".shx" else [])
        if files[extension].stat().st_size < size:
            raise InputError(f"{stem}{extension} is cut short. Copy or download it again.")
    if len(counts) > 1:
        raise InputError(f"{stem}.dbf and {stem}.shp do not have the same number of rows.")


def _has_known_crs(copies: Mapping[str, Path]) -> bool:
    # pyogrio fails on a name that is not in UTF-8.
    text = copies[".prj"].read_text("utf-8-sig", errors="replace")
    copies[".prj"].write_text(text, "utf-8")
    try:
        return bool(pyogrio.read_info(str(copies[".shp"]), encoding="latin-1")["crs"])
    except pyogrio.errors.CRSError:
        return False


def _text_of(attributes: Path, encoding: str | None, is_declared: bool) -> Text | None:
    """Return a sample of the attributes for detecting their encoding, or None if it is declared."""
    with attributes.open("rb") as file:
        header = file.read(32)
        # The code 87 only says "the code page of that computer".
        if encoding is None and (is_declared or header[29] not in (0, 87)):
            return None
        fields = file.read(max(0, struct.unpack_from("<H", header, 8)[0] - 32))
        names = [fields[at : at + 11].partition(b"\0")[0] for at in range(0, len(fields) - 1, 32)]
        words = [name for name in names if not name.isascii()]
        while len(words) < 5000 and (block := file.read(_SAMPLE)):
            words += [] if block.isascii() else [w for w in block.split(b"  ") if not w.isascii()]
    sample = attributes.with_name("attributes")
    sample.write_bytes(b"\n".join(words[:5000]).replace(b"\0", b""))
    text = Text(sample, encoding)
    next(text.blocks(), None)  # It raises on an unknown encoding.
    return text

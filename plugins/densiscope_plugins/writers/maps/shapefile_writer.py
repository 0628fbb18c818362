"""Writing shapefiles into a zip archive, so that a set of files is never left half written.

GDAL writes the shapes. The attributes are written here, because GDAL rounds a number to 15
decimals, which makes 0 of a small one, and cuts a text or a name that is too long.
"""

import csv
import io
import re
import struct
import zipfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import BinaryIO, NamedTuple

import polars as pl

from densiscope.api import Export, InputError, checkpoint, temporary_folder
from densiscope_plugins.readers.maps.shapefile_reader import NAMES_FILE
from densiscope_plugins.writers.maps.export_geometry import (
    attributes_of,
    geometries_of,
    known_crs,
    shape_texts,
)
from densiscope_plugins.writers.maps.gdal_writing import write_layer
from densiscope_plugins.writers.shared.column_conversion import (
    endings,
    flat,
    in_plain_numbers,
    refuse_characters,
    slices,
)

# A shapefile holds one kind of geometry. These are by WKB type, with GDAL's name for each.
_KINDS = {
    "polygons": ((3, 6), "Polygon"),
    "points": ((1,), "Point"),
    "lines": ((2, 5), "LineString"),
    "multipoints": ((4,), "MultiPoint"),
}
_COLLECTION = 7
_NAME_BYTES, _TEXT_BYTES, _INTEGER_DIGITS = 10, 254, 18
_MOST_FIELDS, _RECORD_BYTES, _FILE_BYTES = 2046, 65_535, 2**31
_INSTEAD = "Export to GeoPackage."


class _Field(NamedTuple):
    letter: bytes
    width: int
    decimals: int
    texts: pl.Series


def write(export: Export, file: BinaryIO) -> None:
    frame, (geometries, types) = in_plain_numbers(attributes_of(export)), geometries_of(export)
    is_from_a_map = export.position and export.position.is_geometry
    if not is_from_a_map and (texts := shape_texts(export)) is not None:
        # A table's cell of WKT is often too long for a field, and the geometry holds its shape.
        too_long = (texts.str.len_bytes() > _TEXT_BYTES).arg_true()
        frame = frame.with_columns(frame[texts.name].cast(pl.String).scatter(too_long, None))
    if (types % 1000 == _COLLECTION).any():
        raise InputError(f"A shapefile cannot hold a collection of geometries. {_INSTEAD}")
    fields, names = [_field(column) for column in frame], _short_names(frame.columns)
    record = 1 + sum(field.width for field in fields)
    if len(fields) > _MOST_FIELDS or record > _RECORD_BYTES or record * len(types) > _FILE_BYTES:
        raise InputError(f"The table is too large for a shapefile. {_INSTEAD}")
    parts = {name: (types % 1000).is_in(codes) for name, (codes, _) in _KINDS.items()}
    parts = {name: rows for name, rows in parts.items() if rows.any()} or {
        "points": parts["points"]
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for place, (kind, rows) in enumerate(parts.items()):
            rows = rows.fill_null(not place)  # Rows with no geometry go with the first kind.
            stem = export.stem if len(parts) == 1 else f"{export.stem}-{kind}"
            geometry_type = _KINDS[kind][1] + (" Z" if (types.filter(rows) > 1000).any() else "")
            _add_shapes(archive, stem, geometries.filter(rows), geometry_type, known_crs(export))
            some = [field._replace(texts=field.texts.filter(rows)) for field in fields]
            with archive.open(f"{stem}.dbf", "w") as member:
                member.writelines(_dbase(names, some, int(rows.sum())))
            archive.writestr(f"{stem}.cpg", "UTF-8")
            if names != frame.columns:
                archive.writestr(f"{stem}{NAMES_FILE}", _names_file(names, frame.columns))
    if changed := [pair for pair in zip(frame.columns, names, strict=True) if pair[0] != pair[1]]:
        others = f", and {len(changed) - 1:,} more changed too" if len(changed) > 1 else ""
        export.notes.append(
            f"A shapefile's column names have at most {_NAME_BYTES} letters, so “{changed[0][0]}” "
            f"became “{changed[0][1]}”{others}. The archive lists the full names."
        )


def _add_shapes(
    archive: zipfile.ZipFile, stem: str, geometries: pl.Series, geometry_type: str, crs: str | None
) -> None:
    with temporary_folder() as folder:
        path, driver = Path(folder, "layer.shp"), "ESRI Shapefile"
        write_layer(
            path, pl.DataFrame(), geometries, crs, driver=driver, geometry_type=geometry_type
        )
        for part in map(path.with_suffix, (".shp", ".shx", ".prj")):
            checkpoint()
            if part.exists():
                archive.write(part, stem + part.suffix)


def _short_names(names: list[str]) -> list[str]:
    """Field names of up to 10 bytes, unique in any case. Names that fit are assigned first."""
    plain = [re.sub(r"\W", "_", name) for name in names]
    chosen, taken = {}, set()
    for at in sorted(range(len(names)), key=lambda at: len(plain[at].encode()) > _NAME_BYTES):
        for ending in endings():
            name = plain[at].encode()[: _NAME_BYTES - len(ending)].decode(errors="ignore") + ending
            if name.lower() not in taken:
                break
        chosen[at] = name
        taken.add(name.lower())
    return [chosen[at] for at in range(len(names))]


def _names_file(short: list[str], full: list[str]) -> str:
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    safe = [name if name[0].isalnum() else f"'{name}" for name in full]
    csv.writer(text := io.StringIO()).writerows([("field", "name"), *zip(short, safe, strict=True)])
    return text.getvalue()


def _field(column: pl.Series) -> _Field:
    checkpoint()
    if column.dtype == pl.Boolean:
        return _Field(b"L", 1, 0, column.replace_strict({True: "T", False: "F"}).fill_null("?"))
    if column.dtype == pl.Date and column.dt.year().is_between(1, 9999).all():
        return _Field(b"D", 8, 0, column.dt.to_string("%Y%m%d"))
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if column.is_finite().all():
            return _Field(b"N", 24, 15, column.cast(pl.String))
    texts = flat(column.to_frame()).to_series().cast(pl.String)
    width = max(1, texts.str.len_bytes().to_frame().max().item() or 0)
    if column.dtype.is_integer() and width <= _INTEGER_DIGITS:
        return _Field(b"N", max(width, 9), 0, texts)
    if width > _TEXT_BYTES:
        raise InputError(
            f"A shapefile holds {_TEXT_BYTES} bytes of text in a cell, and {column.name!r} has a "
            f"cell of {width:,}. {_INSTEAD}"
        )
    refuse_characters(texts.to_frame(), r"\x00", "A shapefile")
    return _Field(b"C", width, 0, texts)


def _dbase(names: list[str], fields: list[_Field], height: int) -> Iterator[bytes]:
    """A dBASE III table: a header, a description of each field, and records of fixed width."""
    if not fields:  # The format needs one.
        names, fields = ["FID"], [_field(pl.int_range(height, eager=True))]
    today, width = date.today(), 1 + sum(field.width for field in fields)
    stamp = today.year - 1900, today.month, today.day
    yield struct.pack("<4BIHH20x", 3, *stamp, height, 33 + 32 * len(fields), width)
    cells = [pl.lit(" ")]
    for at, (name, field) in enumerate(zip(names, fields, strict=True)):
        yield struct.pack("<11sc4xBB14x", name.encode(), *field[:3])
        text = pl.nth(at).fill_null("")
        if field.letter == b"C":  # Its width is in bytes, and padding counts characters.
            cells.append(
                text.str.pad_end(field.width + text.str.len_chars() - text.str.len_bytes())
            )
        else:
            cells.append(text.str.pad_start(field.width))
    yield b"\r"
    for rows in slices(pl.DataFrame(dict(zip(names, (f.texts for f in fields), strict=True)))):
        yield rows.select(pl.concat_str(cells).str.join()).item().encode()
    yield b"\x1a"

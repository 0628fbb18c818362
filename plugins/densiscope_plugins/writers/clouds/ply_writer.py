"""Writing PLY. A PLY source keeps its encoding and comments, and its faces if all rows remain."""

import io
import re
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from densiscope.api import Array, Export, checkpoint
from densiscope_plugins.readers.clouds import ply_reader
from densiscope_plugins.readers.clouds.cloud_table import RECORD_BYTES_AT_A_TIME
from densiscope_plugins.writers.clouds.cloud_fields import (
    as_fields,
    cloud_crs,
    legend_text,
    other_columns,
)
from densiscope_plugins.writers.maps.export_geometry import coordinates_of
from densiscope_plugins.writers.shared.column_conversion import slices

_TYPE_NAMES = {code: name for name, code in reversed(ply_reader.TYPES.items())}
_LONGEST_NAME, _LONGEST_COMMENT = 200, 900  # Many readers take no line of over 1,024 bytes.


def write(export: Export, file: BinaryIO) -> None:
    source = export.source.metadata if export.source else {}
    header = ply_reader.Header("binary_little_endian", [], [ply_reader.Element("vertex", -1, [])])
    if ply_reader.HEADER in source:
        header = ply_reader.parse_header(io.BytesIO(source[ply_reader.HEADER]))
    axes = _axes(export)
    fields, legend = as_fields(other_columns(export), "xyz", _LONGEST_NAME)
    fields = axes | fields
    height = export.frame.height
    vertices = next(element for element in header.elements if element.name == "vertex")
    is_whole = vertices.count == height  # Faces refer to vertices by their numbers.
    vertices.lines = [
        f"element vertex {height}".encode(),
        *(f"property {_TYPE_NAMES[v.dtype.str[1:]]} {name}".encode() for name, v in fields.items()),
    ]
    ours = {
        ply_reader.CRS_COMMENT: _crs_text(export),
        ply_reader.LEGEND_COMMENT: legend_text(legend),
    }
    lines = [b"ply", f"format {header.encoding} 1.0".encode()]
    lines += [line for line in header.comments if not line.startswith(tuple(ours))]
    for start, text in ours.items():
        lines += [start + piece for piece in _pieces(text)]
    for element in header.elements if is_whole else [vertices]:
        lines += element.lines
    file.write(b"\n".join([*lines, b"end_header\n"]))
    file.write(source.get(ply_reader.BEFORE, b"") if is_whole else b"")
    _write_vertices(fields, height, header.encoding, file)
    file.write(source.get(ply_reader.AFTER, b"") if is_whole else b"")


def _axes(export: Export) -> dict[str, Array]:
    """x, y and z, in single precision if that is what the source had."""
    coordinates, position = coordinates_of(export), export.position
    assert coordinates is not None and position
    axes: dict[str, Array] = dict.fromkeys("xyz", np.zeros(coordinates.height, np.float32))
    for axis, name in zip(coordinates, (position.x, position.y, position.z), strict=False):
        own = export.frame.get_column(name or "", default=axis)
        axes[axis.name] = (own if own.dtype == pl.Float32 else axis).to_numpy()
    return axes


def _crs_text(export: Export) -> bytes:
    return " ".join((cloud_crs(export) or "").split()).encode()


def _pieces(text: bytes) -> list[bytes]:
    """Split text into comment lines. None starts or ends with a space, which readers would drop."""
    return re.findall(rb"\S(?:.{0,%d}\S(?=\S|$))?" % _LONGEST_COMMENT, text)


def _write_vertices(fields: dict[str, Array], height: int, encoding: str, file: BinaryIO) -> None:
    if encoding == "ascii":
        for rows in slices(pl.DataFrame(list(fields.values()), orient="col")):
            file.write(rows.write_csv(include_header=False, separator=" ").encode())
        return
    order: Any = ply_reader.BYTE_ORDERS[encoding]
    kind = np.dtype([(name, values.dtype.newbyteorder(order)) for name, values in fields.items()])
    step = RECORD_BYTES_AT_A_TIME // kind.itemsize + 1
    for start in range(0, height, step):
        checkpoint(start / height)
        records = np.empty(min(step, height - start), kind)
        for name, values in fields.items():
            records[name] = values[start : start + step]
        file.write(records.data)

"""PLY, as text or binary. The vertices are the rows, and the rest is kept to be written back."""

import io
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from densiscope.api import Table, checkpoint, require_memory
from densiscope_plugins.readers.clouds.cloud_table import (
    RECORD_BYTES_AT_A_TIME,
    cloud_table,
    parse_legend,
)
from densiscope_plugins.readers.shared.read_faults import unreadable_on

HEADER, BEFORE, AFTER = "ply header", "ply before", "ply after"
"""In a table's metadata: the header, and the elements before and after the vertices."""
CRS_COMMENT, LEGEND_COMMENT = b"comment crs ", b"comment legend "
TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "float": "f4", "double": "f8", "int8": "i1", "uint8": "u1", "int16": "i2", "uint16": "u2",
    "int32": "i4", "uint32": "u4", "float32": "f4", "float64": "f8", "int64": "i8", "uint64": "u8",
}  # fmt: skip
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}

_LINES_AT_A_TIME = 100_000


@dataclass
class Element:
    name: str
    count: int
    lines: list[bytes]  # Its own line of the header, and then those of its properties.


@dataclass
class Header:
    encoding: str = ""
    comments: list[bytes] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)

    def commented(self, start: bytes) -> bytes:
        """The text of the comments that begin so."""
        return b"".join(line[len(start) :] for line in self.comments if line.startswith(start))


def parse_header(file: BinaryIO) -> Header:
    """Read up to the first byte of the data. It raises `ValueError` for a header that is wrong."""
    if file.readline(10).removeprefix(b"\xef\xbb\xbf").strip() != b"ply":
        raise ValueError("it does not begin with the word ply")
    header = Header()
    for line in map(bytes.strip, file):
        match line.decode(errors="replace").split():
            case ["end_header"] if header.encoding:
                return header
            case ["format", encoding, _] if encoding in BYTE_ORDERS:
                header.encoding = encoding
            case ["comment" | "obj_info", *_]:
                header.comments.append(line)
            case ["element", name, count] if count.isdecimal():
                header.elements.append(Element(name, int(count), [line]))
            case ["property", _, _, *_] if header.elements:
                header.elements[-1].lines.append(line)
            case [_, *_]:
                raise ValueError(f"its header has the line {line[:60].decode(errors='replace')!r}")
    raise ValueError("it is cut short")


def read(path: Path) -> Table:
    size = path.stat().st_size
    with unreadable_on(path, "PLY file", ValueError, OverflowError), path.open("rb") as file:
        header = parse_header(file)
        names = [element.name for element in header.elements]
        if "vertex" not in names:
            raise ValueError("it has no vertices")
        vertices, ends = header.elements[names.index("vertex")], [0, file.tell()]
        for element in header.elements[: names.index("vertex")]:
            _skip(file, element, header.encoding)
        ends.append(file.tell())
        kind = _record_type(vertices, header.encoding)
        if vertices.count > size:
            raise ValueError("it is cut short")
        if not {"x", "y"} <= set(kind.names or ()):
            raise ValueError("it has no x and y")
        require_memory(2 * size + vertices.count * len(vertices.lines) * 16, f"Reading {path.name}")
        fields = _read_fields(file, vertices.count, kind, header.encoding)
        metadata = {AFTER: file.read()}
        file.seek(0)
        metadata |= {HEADER: file.read(ends[1]), BEFORE: file.read(ends[2] - ends[1])}
    crs = header.commented(CRS_COMMENT).decode(errors="replace") or None
    table = cloud_table(fields, parse_legend(header.commented(LEGEND_COMMENT)), crs)
    return replace(table, metadata=metadata)


def _record_type(element: Element, encoding: str) -> np.dtype[np.void]:
    names, types = [], []
    for line in element.lines[1:]:
        _, kind, name = line.decode(errors="replace").split(maxsplit=2)
        if kind not in TYPES:
            raise ValueError(f"its {element.name} has a property of the type {kind}")
        names.append(name)
        types.append(BYTE_ORDERS[encoding] + TYPES[kind])
    return np.dtype(list(zip(Table.unique_names(names), types, strict=True)))


def _skip(file: BinaryIO, element: Element, encoding: str) -> None:
    if encoding == "ascii":
        for _ in islice(filter(bytes.strip, file), element.count):
            pass
    elif element.count:
        file.seek(element.count * _record_type(element, encoding).itemsize, io.SEEK_CUR)


def _read_fields(
    file: BinaryIO, count: int, kind: np.dtype[np.void], encoding: str
) -> list[pl.Series]:
    arrays = {name: np.empty(count, kind[name].newbyteorder("=")) for name in kind.names or ()}
    step = _LINES_AT_A_TIME if encoding == "ascii" else RECORD_BYTES_AT_A_TIME // kind.itemsize
    for start in range(0, count, step):
        checkpoint(start / count)
        wanted = min(step, count - start)
        records: Any
        if encoding == "ascii":
            lines = list(islice(filter(bytes.strip, file), wanted))
            records = np.loadtxt(lines, kind, ndmin=1) if len(lines) == wanted else np.empty(0)
        else:
            records = np.fromfile(file, kind, wanted)
        if len(records) < wanted:
            raise ValueError(f"it is cut short, and should have {count:,} vertices")
        for name, array in arrays.items():
            array[start : start + wanted] = records[name]
    return [pl.Series(name, array) for name, array in arrays.items()]

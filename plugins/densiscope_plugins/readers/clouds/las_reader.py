"""LAS and LAZ."""

import io
import struct
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import laspy
import lazrs
import numpy as np
import polars as pl

from densiscope.api import (
    Array,
    Column,
    InputError,
    Kind,
    Position,
    Table,
    checkpoint,
    in_parallel,
    require_memory,
)
from densiscope_plugins.readers.clouds.cloud_table import (
    RECORD_BYTES_AT_A_TIME,
    cloud_table,
    parse_legend,
)
from densiscope_plugins.readers.clouds.las_crs_reading import axis_units, crs_of

HEADER = "las header"
"""In a table's metadata: a LAS file with the source's header and records, and no points."""
LEGEND_OWNER = "Densiscope"

_POINTS_AT_A_TIME = 1_000_000
_FAULTS = (laspy.LaspyException, lazrs.LazrsError, ValueError, struct.error, OverflowError, OSError)


def read(path: Path, withheld: str | None) -> Table:
    try:
        _require_sane_counts(path)
        with laspy.open(path) as reader:
            header = reader.header
            # In LAS 1.0, the withheld bit is still a part of the class.
            can_withhold = header.version.minor > 0
            fields = _read_fields(reader, path)
        legend = b"".join(each.record_data for each in header.vlrs.get_by_id(LEGEND_OWNER))
        bare = _without_points(header)
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(
            f"{path.name} is cut short, or is not a LAS file that can be read: {error}."
        ) from None
    crs = crs_of(header)
    table = replace(cloud_table(fields, parse_legend(legend), crs), metadata={HEADER: bare})
    if not crs:
        units = {axis: Column(Kind.NUMBER, unit=unit) for axis, unit in axis_units(header).items()}
        table = replace(table, columns={**table.columns, **units}, notes=(Table.NO_CRS,))
    if can_withhold and withheld != "keep" and table.cells["withheld"].sum():
        table = replace(table, metadata={**table.metadata, Table.WITHHELD: b"withheld"})
    return replace(table, options={"withheld": withheld} if withheld else {})


def declared_position(metadata: Mapping[str, bytes]) -> Position | None:
    """The position that the LAS header in a table's metadata declares, if there is a header."""
    if HEADER not in metadata:
        return None
    with laspy.open(io.BytesIO(metadata[HEADER])) as reader:
        return Position("x", "y", "z", crs=crs_of(reader.header))


def no_data_values(header: Any) -> dict[str, Any]:
    """For each column of extra bytes that declares it, the value that stands for no data."""
    values: dict[str, Any] = {}
    for record in header.vlrs.get("ExtraBytesVlr"):
        for field in record.extra_bytes_structs:
            # For bytes of no stated type, the options hold their count and are no flags.
            if field.data_type and field.no_data is not None:
                dimension = header.point_format.dimension_by_name(field.format_name())
                stored = field.no_data
                if dimension.scales is not None:
                    stored = stored * dimension.scales + dimension.offsets
                values |= dict(zip(column_names(dimension), stored.tolist(), strict=True))
    return values


def column_names(dimension: Any) -> list[str]:
    """The column names for a dimension of a point format: one for each of its elements."""
    if dimension.num_elements > 1:
        return [f"{dimension.name}_{at}" for at in range(1, dimension.num_elements + 1)]
    return [dimension.name.lower() if dimension.is_standard else dimension.name]


def _require_sane_counts(path: Path) -> None:
    """Raise if the header counts more records than the file can hold.

    laspy trusts those counts, and would loop or allocate as they say.
    """
    with path.open("rb") as file:
        header = file.read(247)
    if not header.startswith(b"LASF"):
        raise InputError(f"{path.name} is not a LAS or LAZ file.")
    start, records = struct.unpack_from("<II", header, 96)
    end, further = struct.unpack_from("<QI", header, 235) if header[25] >= 4 else (0, 0)
    if max(start, 54 * records, further and end + 60 * further) > path.stat().st_size:
        raise ValueError("its header lists more than it holds")


def _read_fields(reader: Any, path: Path) -> list[pl.Series]:
    header = reader.header
    count, dimensions = header.point_count, header.point_format.dimensions
    needed = header.offset_to_point_data + count * header.point_format.size
    if not header.are_points_compressed and path.stat().st_size < needed:
        raise InputError(f"{path.name} is cut short: it should have {count:,} points.")
    require_memory(
        count * (header.point_format.size + 10 * len(dimensions)), f"Reading {path.name}"
    )
    keys = [each.name.lower() if each.name in ("X", "Y", "Z") else each.name for each in dimensions]
    sample = laspy.ScaleAwarePointRecord.zeros(2, header=header)
    shapes = [np.asarray(sample[key]) for key in keys]
    arrays = [np.empty((*like.shape[1:], count), like.dtype) for like in shapes]
    step = RECORD_BYTES_AT_A_TIME // header.point_format.size

    def copy(first: int, last: int, points: Any, rooms: list[Array]) -> None:
        for start in range(first * step, last * step, step):
            some = points[start : start + step]
            for key, room in zip(keys, rooms, strict=True):
                room[..., start : start + len(some)] = np.asarray(some[key]).T

    for done in range(0, count, _POINTS_AT_A_TIME):
        checkpoint(done / count)
        points = reader.read_points(_POINTS_AT_A_TIME)
        rooms = [array[..., done:] for array in arrays]
        in_parallel(copy, -(-len(points) // step), points, rooms, grain=1, report=False)
    fields = [
        pl.Series(name, values)
        for dimension, array in zip(dimensions, arrays, strict=True)
        for name, values in zip(column_names(dimension), np.atleast_2d(array), strict=True)
    ]
    no_data = no_data_values(header)
    return [
        field.set(field == no_data[field.name], None) if field.name in no_data else field
        for field in fields
    ]


def _without_points(header: Any) -> bytes:
    """Return the bytes of a LAS file with this header and its records, and no points."""
    # COPC's records index the points in their old order, and the legend is written afresh.
    for records in filter(None, (header.vlrs, header.evlrs)):
        records[:] = [each for each in records if each.user_id not in ("copc", LEGEND_OWNER)]
    if not header.version.minor:  # laspy writes no LAS 1.0, and 1.1 has the same layout.
        header.version = laspy.header.Version(1, 1)
    file = io.BytesIO()
    with laspy.LasWriter(file, header, closefd=False, encoding_errors="ignore") as writer:
        if header.evlrs:
            writer.write_evlrs(header.evlrs)
    return file.getvalue()

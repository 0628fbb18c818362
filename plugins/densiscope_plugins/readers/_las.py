"""LAS and LAZ."""

import io
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import laspy
import lazrs
import numpy as np
import polars as pl
from pyproj.exceptions import CRSError

from densiscope.api import (
    Array,
    Column,
    InputError,
    Kind,
    Role,
    Table,
    checkpoint,
    in_parallel,
    require_memory,
)
from densiscope_plugins.readers._cloud import RECORD_BYTES_AT_A_TIME, cloud_table, parse_legend
from densiscope_plugins.readers._crs import crs_in_table

HEADER = "las header"
"""In a table's metadata: a LAS file with the source's header and records, and no points."""
LEGEND_OWNER = "Densiscope"

_POINTS_AT_A_TIME = 1_000_000
_MODEL_KEY, _VERTICAL_UNIT_KEY = 1024, 4099  # Of GeoTIFF. The model 1 is a projection.
_METRES_BY_CODE = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
_FAULTS = (laspy.LaspyException, lazrs.LazrsError, ValueError, struct.error, OverflowError, OSError)


def read(path: Path) -> Table:
    try:
        _require_sane_counts(path)
        with laspy.open(path) as reader:
            header = reader.header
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
        return replace(table, notes=(Table.NO_CRS,))
    return _with_heights_to_scale(table, header, crs)


def column_names(dimension: Any) -> list[str]:
    """The columns for one of a point format's dimensions: one for each of its elements."""
    if dimension.num_elements > 1:
        return [f"{dimension.name}_{at}" for at in range(1, dimension.num_elements + 1)]
    return [dimension.name.lower() if dimension.is_standard else dimension.name]


def crs_of(header: Any) -> str | None:
    try:
        crs = header.parse_crs()
    except CRSError:
        return None
    # For a projection that has no code, laspy gives the geographic system beneath it.
    if crs is None or (crs.is_geographic and _geo_keys(header).get(_MODEL_KEY) == 1):
        return None
    code = crs.to_json_dict().get("id")
    return crs_in_table(f"{code['authority']}:{code['code']}" if code else str(crs.to_wkt()))


def _require_sane_counts(path: Path) -> None:
    """laspy trusts the header's counts of records, and would loop or allocate as they say."""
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
    return [
        pl.Series(name, values)
        for dimension, array in zip(dimensions, arrays, strict=True)
        for name, values in zip(column_names(dimension), np.atleast_2d(array), strict=True)
    ]


def _without_points(header: Any) -> bytes:
    # COPC's records index the points in their old order, and the legend is written afresh.
    for records in filter(None, (header.vlrs, header.evlrs)):
        records[:] = [each for each in records if each.user_id not in ("copc", LEGEND_OWNER)]
    file = io.BytesIO()
    with laspy.LasWriter(file, header, closefd=False, encoding_errors="ignore") as writer:
        if header.evlrs:
            writer.write_evlrs(header.evlrs)
    return file.getvalue()


def _geo_keys(header: Any) -> dict[int, int]:
    directories = header.vlrs.get("GeoKeyDirectoryVlr")
    return {key.id: key.value_offset for each in directories for key in each.geo_keys}


def _with_heights_to_scale(table: Table, header: Any, crs: str) -> Table:
    """If z has another unit than x and y, cluster on a copy of it in theirs."""
    from pyproj import CRS

    axes = CRS(crs).axis_info
    keys = _geo_keys(header)
    metres = _METRES_BY_CODE.get(keys.get(_VERTICAL_UNIT_KEY, 0))
    if len(axes) > 2:
        metres = axes[2].unit_conversion_factor
    if "z" not in table.features or not metres:
        return table
    ratio = metres / axes[0].unit_conversion_factor
    if abs(ratio - 1) < 1e-5:  # The two kinds of foot differ by less.
        return table
    name = Table.unique_names([*table.cells.columns, f"z in {axes[0].unit_name}"])[-1]
    heights = (table.numbers["z"] * ratio).alias(name)
    return replace(
        table,
        cells=table.cells.with_columns(heights),
        numbers=table.numbers.with_columns(heights),
        columns={**table.columns, name: Column(Kind.NUMBER, Role.FEATURE, made_from="z")},
        features=("x", "y", name),
        notes=(f"z has another unit than x and y, so {name!r} is clustered in its place.",),
    )

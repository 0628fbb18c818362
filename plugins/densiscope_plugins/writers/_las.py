"""Writing LAS and LAZ. A LAS source keeps its header, point format and every field."""

import io
from collections.abc import Collection
from typing import Any, BinaryIO

import laspy
import numpy as np
import polars as pl
from laspy.point.dims import OLD_LASPY_NAMES

from densiscope.api import Array, Export, InputError, checkpoint, in_parallel
from densiscope_plugins.readers._cloud import RECORD_BYTES_AT_A_TIME, Entry
from densiscope_plugins.readers._crs import crs_in_file
from densiscope_plugins.readers._las import HEADER, LEGEND_OWNER, column_names, crs_of
from densiscope_plugins.writers._cloud import as_fields, as_numbers, legend_text, other_columns
from densiscope_plugins.writers._geometry import coordinates_of, known_crs

_POINTS_AT_A_TIME = 1_000_000
_NAME_BYTES, _RECORD_BYTES, _MOST_EXTRA_FIELDS = 32, 65_535, 341
_LARGEST_STEP_COUNT = 2**31 - 1
_HAS_MINIMUM_AND_MAXIMUM = 0b110


def write(export: Export, file: BinaryIO) -> None:
    coordinates, position = coordinates_of(export), export.position
    assert coordinates is not None and position
    if lacking := max(coordinates.null_count().row(0)):
        raise InputError(
            f"LAS holds only points, and {lacking:,} of the rows lack a coordinate. "
            "Export a selection, or to PLY."
        )
    axes, columns = [axis.to_numpy() for axis in coordinates], other_columns(export)
    source = export.source
    if source and HEADER in source.metadata and (position.x, position.y) == ("x", "y"):
        header = laspy.LasHeader.read_from(io.BytesIO(source.metadata[HEADER]), read_evlrs=True)
        rounded = []
    else:
        header, is_exact = _new_header(axes, columns.columns)
        names = position.x, position.y, position.z
        # LAS has a fixed grid. Coordinates that are finer than it are kept as fields too.
        rounded = [
            axis.alias(name or axis.name)
            for axis, name, exact in zip(coordinates, names, is_exact, strict=False)
            if not exact
        ]
    _set_crs(header, known_crs(export))
    fields, legend, left = _own_fields(header, columns)
    kept = [
        each for each in header.point_format.dimensions if each.is_standard or each.name in fields
    ]
    taken = [*"xyz", *laspy.PointFormat(header.point_format.id).dtype().names, *OLD_LASPY_NAMES]
    taken += [name for each in kept for name in (each.name, *column_names(each))]
    extras, entries = as_fields([*left, *rounded], taken, _NAME_BYTES)
    _set_extras(header, fields.keys(), extras, legend | entries)
    for name in "return_number", "number_of_returns":  # 0 is not allowed.
        fields.setdefault(name, np.ones(coordinates.height, np.uint8))
    steps = {
        name: (axis, scale, offset)
        for name, axis, scale, offset in zip(
            "XYZ", axes, header.scales, header.offsets, strict=False
        )
    }
    _write_points(header, steps, fields | extras, export.extension == ".laz", file)


def _new_header(axes: list[Array], names: list[str]) -> tuple[Any, list[bool]]:
    """A header with the coarsest grid that holds the coordinates, and whether it does, by axis."""
    header = laspy.LasHeader(version="1.4", point_format=7 if "red" in names else 6)
    header.generating_software = "Densiscope"
    scales, offsets, is_exact = np.full(3, 0.001), np.zeros(3), []
    for at, axis in enumerate(axes):
        low, high = (axis.min(), axis.max()) if len(axis) else (0, 0)
        offsets[at] = round((low + high) / 2)
        reach = max(high - offsets[at], offsets[at] - low, 1e-9)
        finest = int(np.log10(_LARGEST_STEP_COUNT / reach) // 1)
        for digits in range(min(3, finest), finest + 1):
            checkpoint()
            if fits := all(
                np.allclose(part.round(digits), part, 1e-15, 0) for part in (axis[:100], axis)
            ):
                break
        scales[at] = 10.0**-digits
        is_exact.append(fits)
    header.scales, header.offsets = scales, offsets
    return header, is_exact


def _set_crs(header: Any, crs: str | None) -> None:
    if not crs or crs == crs_of(header):
        return
    from pyproj import CRS

    try:
        header.add_crs(CRS(crs_in_file(crs)), keep_compatibility=False)
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"LAS {header.version} cannot hold this coordinate system: {error}"
        ) from None
    if header.evlrs:
        header.evlrs[:] = [each for each in header.evlrs if each.user_id != "LASF_Projection"]


def _own_fields(
    header: Any, columns: pl.DataFrame
) -> tuple[dict[str, Array], dict[str, Entry], list[pl.Series]]:
    """The values for the point format's dimensions, their legend, and the columns that are left."""
    fields, legend, left = {}, {}, {column.name: column for column in columns}
    for dimension in header.point_format.dimensions[3:]:
        names = column_names(dimension)
        if not all(name in left for name in names):
            continue
        first = left[names[0]]
        if dimension.is_standard:
            if _fits(first, dimension):
                fields[dimension.name] = left.pop(first.name).to_numpy()
        elif len(names) > 1:
            fields[dimension.name] = np.column_stack([left.pop(name).to_numpy() for name in names])
        elif first.dtype.is_numeric() and not first.null_count():
            fields[dimension.name] = left.pop(first.name).to_numpy()
        else:  # An earlier export made this field, and its legend was applied on reading.
            fields[dimension.name], legend[dimension.name] = as_numbers(left.pop(first.name))
    return fields, legend, list(left.values())


def _fits(column: pl.Series, dimension: Any) -> bool:
    if column.null_count() or not column.dtype.is_numeric():
        return False
    if dimension.kind == laspy.DimensionKind.FloatingPoint:
        return column.dtype == pl.Float32 or (
            column.dtype == pl.Float64 and dimension.num_bits == 64
        )
    values = column.to_numpy()
    is_within = dimension.min <= values.min(initial=0) and values.max(initial=0) <= dimension.max
    return column.dtype.is_integer() and bool(is_within)


def _set_extras(
    header: Any, kept: Collection[str], extras: dict[str, Array], legend: dict[str, Entry]
) -> None:
    """Add the fields to the point format, and the legend to the header's records.

    An old field that is not `kept` has a column under its full name, and so is among the new.
    """
    if len({*extras, *header.point_format.extra_dimension_names}) > _MOST_EXTRA_FIELDS:
        raise InputError(f"LAS holds {_MOST_EXTRA_FIELDS} further columns. Export to PLY.")
    described = header.vlrs.get("ExtraBytesVlr")
    old = {each.format_name(): each for record in described for each in record.extra_bytes_structs}
    old = {name: each for name, each in old.items() if name in kept}
    parameters = []
    for name, values in extras.items():
        entry = legend.get(name, Entry())
        meanings = ",".join(f"{at} {text}" for at, text in enumerate((entry.texts or [])[:9]))
        parameters.append(
            laspy.ExtraBytesParams(
                name,
                values.dtype,
                description=meanings.encode()[:31].decode(errors="ignore"),
                no_data=None if entry.missing is None else [entry.missing],
            )
        )
    header.remove_extra_dims(
        [name for name in header.point_format.extra_dimension_names if name not in kept]
    )
    header.add_extra_dims(parameters)
    for record in header.vlrs.get("ExtraBytesVlr"):
        # laspy forgets an old field's value for no data, and takes its range from one point.
        record.extra_bytes_structs = [
            old.get(s.format_name(), s) for s in record.extra_bytes_structs
        ]
        for each in record.extra_bytes_structs:
            if each.data_type:
                each.options &= ~_HAS_MINIMUM_AND_MAXIMUM
    text = legend_text(legend)
    for start in range(0, len(text), _RECORD_BYTES):
        header.vlrs.append(
            laspy.VLR(LEGEND_OWNER, 1, "Legend", text[start : start + _RECORD_BYTES])
        )


def _write_points(
    header: Any,
    axes: dict[str, tuple[Array, float, float]],
    fields: dict[str, Array],
    is_compressed: bool,
    file: BinaryIO,
) -> None:
    count, step = len(axes["X"][0]), RECORD_BYTES_AT_A_TIME // header.point_format.size

    def fill(first: int, last: int, points: Any, done: int) -> None:
        for start in range(first * step, last * step, step):
            some = points[start : start + step]
            rows = slice(done + start, done + start + len(some))
            for name, (values, scale, offset) in axes.items():
                some.array[name] = np.rint((values[rows] - offset) / scale)
            for name, values in fields.items():
                some[name] = values[rows]

    options = {"do_compress": is_compressed, "closefd": False, "encoding_errors": "ignore"}
    with laspy.LasWriter(file, header, **options) as writer:
        for done in range(0, count, _POINTS_AT_A_TIME):
            checkpoint(done / count)
            size = min(_POINTS_AT_A_TIME, count - done)
            points = laspy.ScaleAwarePointRecord.zeros(size, header=header)
            in_parallel(fill, -(-size // step), points, done, grain=1, report=False)
            writer.write_points(points)
        if header.evlrs:
            writer.write_evlrs(header.evlrs)

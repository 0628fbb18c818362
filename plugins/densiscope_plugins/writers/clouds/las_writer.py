"""Writing LAS and LAZ. A LAS source keeps its header, point format and every field."""

import io
from collections.abc import Collection
from typing import Any, BinaryIO

import laspy
import numpy as np
import polars as pl
from laspy.point.dims import OLD_LASPY_NAMES

from densiscope.api import Array, Export, InputError, checkpoint, in_parallel
from densiscope_plugins.readers.clouds.cloud_table import RECORD_BYTES_AT_A_TIME, Entry
from densiscope_plugins.readers.clouds.las_crs_reading import crs_of
from densiscope_plugins.readers.clouds.las_reader import (
    HEADER,
    LEGEND_OWNER,
    column_names,
    no_data_values,
)
from densiscope_plugins.writers.clouds.cloud_fields import (
    as_fields,
    as_numbers,
    cloud_crs,
    legend_text,
    other_columns,
)
from densiscope_plugins.writers.clouds.las_crs_writing import declare_crs, is_declared_wrongly
from densiscope_plugins.writers.maps.export_geometry import coordinates_of

_POINTS_AT_A_TIME = 1_000_000
_NAME_BYTES, _RECORD_BYTES, _MOST_EXTRA_FIELDS = 32, 65_535, 341
_LARGEST_STEP_COUNT = 2**31 - 1
_HAS_MINIMUM_AND_MAXIMUM = 0b110
_COLOUR_NAMES = (
    ("red", "green", "blue"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("r", "g", "b"),
)
_BRIGHTEST = 65_535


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
        _update_crs(header, export)
        colours, rounded = dict[str, Array](), []
    else:
        colours, columns = _take_colours(columns)
        header, is_exact = _new_header(axes, has_colours=bool(colours))
        declare_crs(header, cloud_crs(export), export.notes)
        names = position.x, position.y, position.z
        # LAS has a fixed grid. Coordinates that are finer than it are kept as fields too.
        rounded = [
            axis.alias(name or axis.name)
            for axis, name, exact in zip(coordinates, names, is_exact, strict=False)
            if not exact
        ]
    fields, legend, left = _own_fields(header, columns, without=colours)
    fields |= colours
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


def _new_header(axes: list[Array], *, has_colours: bool) -> tuple[Any, list[bool]]:
    """A header with the coarsest grid that fits, and for each axis whether that grid is exact."""
    header = laspy.LasHeader(version="1.4", point_format=7 if has_colours else 6)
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


def _update_crs(header: Any, export: Export) -> None:
    """Keep the source's records, unless its system was replaced, set aside or ill-formed."""
    declared, crs = crs_of(header), cloud_crs(export)
    is_given = bool(export.source and export.source.options.get("crs"))
    if declared and crs and not is_given:
        crs = declared
    if crs != declared or (is_declared_wrongly(header) and (crs or not _has_crs_records(header))):
        declare_crs(header, crs, export.notes)


def _has_crs_records(header: Any) -> bool:
    return any(each.user_id == "LASF_Projection" for each in (*header.vlrs, *(header.evlrs or ())))


def _take_colours(columns: pl.DataFrame) -> tuple[dict[str, Array], pl.DataFrame]:
    """Red, green and blue in the 16 bits that LAS requires, and the columns that are left.

    Fractions, and colours under other names, stay among the columns too.
    """
    by_name = {name.lower(): name for name in reversed(columns.columns)}
    spelling = next((each for each in _COLOUR_NAMES if by_name.keys() >= set(each)), ())
    found = columns.select(by_name[name] for name in spelling)
    if found.is_empty() or not all(dtype.is_numeric() for dtype in found.dtypes):
        return {}, columns
    values = found.to_numpy()
    highest, is_whole = values.max(), all(dtype.is_integer() for dtype in found.dtypes)
    if not (values.min() >= 0 and highest <= _BRIGHTEST):  # Missing values fail this test too.
        return {}, columns
    if highest <= 1 and not is_whole:
        values = np.rint(values * _BRIGHTEST)
    elif highest < 256:
        values = values * 256.0
    if is_whole and tuple(found.columns) == _COLOUR_NAMES[0]:
        columns = columns.drop(found.columns)
    return dict(zip(_COLOUR_NAMES[0], values.astype(np.uint16).T, strict=True)), columns


def _own_fields(
    header: Any, columns: pl.DataFrame, without: Collection[str]
) -> tuple[dict[str, Array], dict[str, Entry], list[pl.Series]]:
    """The values for the point format's dimensions, their legend, and the columns that are left."""
    fields, legend, left = {}, {}, {column.name: column for column in columns}
    no_data = no_data_values(header)
    for dimension in header.point_format.dimensions[3:]:
        names = column_names(dimension)
        if dimension.name in without or not all(name in left for name in names):
            continue
        for name in no_data.keys() & names:
            if left[name].dtype.is_numeric():
                left[name] = left[name].fill_null(
                    pl.Series([no_data[name]], dtype=left[name].dtype)
                )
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
    """Add extra fields to the point format, and the legend to the header's records.

    An old extra field that is not in `kept` is removed. Its column was read under its full name,
    and so is among `extras`.
    """
    if len({*extras, *header.point_format.extra_dimension_names}) > _MOST_EXTRA_FIELDS:
        raise InputError(f"LAS can hold at most {_MOST_EXTRA_FIELDS} extra columns. Export to PLY.")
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

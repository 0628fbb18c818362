"""Fitting a table's columns into the fields of a point cloud, which hold only numbers."""

import json
import re
from collections.abc import Iterable

import msgspec
import polars as pl

from densiscope.api import EXCLUDED, Array, Export, checkpoint
from densiscope_plugins.readers.clouds.cloud_table import Entry
from densiscope_plugins.writers.maps.export_geometry import attributes_of, known_crs
from densiscope_plugins.writers.shared.column_conversion import (
    endings,
    flat,
    in_plain_numbers,
    is_exact_as_floats,
)

_ROLES = ["border", "core", "noise", "excluded", "assigned", "member"]
"""The roles always have these codes, whichever of them occur in a file."""


def cloud_crs(export: Export) -> str | None:
    """The coordinate system, with the unit of z. A cloud's z cannot carry that in its name."""
    crs = known_crs(export)
    if not (crs and export.position and export.position.z):
        return crs
    from densiscope_plugins.readers.clouds.las_crs_reading import with_height_unit

    return with_height_unit(crs, abs(export.metres_per_z))


def other_columns(export: Export) -> pl.DataFrame:
    """The columns beside the coordinates, and any shapes as their GeoJSON."""
    position = export.position
    assert position
    frame = attributes_of(export, keep_axes=True)
    if position.shape:
        frame = frame.with_columns(export.frame[position.shape])
    return frame.drop(filter(None, (position.x, position.y, position.z)), strict=False)


def as_fields(
    columns: Iterable[pl.Series], taken: Iterable[str], longest_name: int
) -> tuple[dict[str, Array], dict[str, Entry]]:
    """The columns as numeric fields with unique ASCII names, and a legend to restore them."""
    fields, legend, used = {}, {}, set(taken)
    for column in columns:
        checkpoint()
        plain = re.sub(r"[^!-~]", "_", column.name)
        for ending in endings():
            if (name := plain[: longest_name - len(ending)] + ending) not in used:
                break
        used.add(name)
        fields[name], entry = as_numbers(column)
        entry.name = None if name == column.name else column.name
        if entry != Entry():
            legend[name] = entry
    return fields, legend


def as_numbers(column: pl.Series) -> tuple[Array, Entry]:
    """The column as floats, or integers of up to 32 bits, and how to read them."""
    column = flat(in_plain_numbers(column.to_frame())).to_series()
    if column.dtype == pl.Boolean:
        column = column.cast(pl.Int8)
    if column.dtype == pl.Int64:
        narrow = column.cast(pl.Int32, strict=False)
        wide = column.cast(pl.Float64 if is_exact_as_floats(column) else pl.String)
        column = narrow if narrow.count() == column.count() else wide
    entry = Entry()
    if column.dtype == pl.String:
        codes = column.cast(pl.Enum(_ROLES), strict=False)
        entry.texts = _ROLES
        if codes.null_count() > column.null_count():
            entry.texts = column.drop_nulls().unique().sort().to_list()
            codes = column.cast(pl.Enum(entry.texts))
        column = codes.to_physical().cast(pl.Int8 if len(entry.texts) < 128 else pl.Int32)
    if column.dtype.is_signed_integer() and column.null_count() and not (column == EXCLUDED).any():
        column, entry.missing = column.fill_null(EXCLUDED), EXCLUDED
    return column.to_numpy(), entry


def legend_text(legend: dict[str, Entry]) -> bytes:
    """The legend as JSON in ASCII with no spaces, so that it can be cut into lines anywhere."""
    text = json.dumps(msgspec.to_builtins(legend), separators=(",", ":"))
    return text.replace(" ", r"\u0020").encode() if legend else b""

"""What the point cloud formats share: fields of plain numbers, and a legend for the rest."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
import polars as pl

from densiscope.api import Column, Kind, Position, Table
from densiscope_plugins.readers.shared.crs_names import crs_in_table
from densiscope_plugins.readers.shared.typed_table import typed_table

RECORD_BYTES_AT_A_TIME = 2_000_000
"""Fields are copied out of records a block at a time, so that the block stays in the cache."""


class Entry(msgspec.Struct, omit_defaults=True):
    """How a table column is stored in a point cloud field, which holds only numbers.

    `name` is the column's full name, as a field's name is short. With `texts`, each number is an
    index into that list. The number `missing` stands for no value.
    """

    name: str | None = None
    texts: list[str] | None = None
    missing: int | None = None


def parse_legend(text: bytes) -> dict[str, Entry]:
    """Each field's entry. A legend that another program has damaged is ignored."""
    try:
        return msgspec.json.decode(text, type=dict[str, Entry])
    except (msgspec.DecodeError, UnicodeError):
        return {}


def cloud_table(fields: list[pl.Series], legend: Mapping[str, Entry], crs: str | None) -> Table:
    """A table of fields among which are x, y and perhaps z."""
    columns = [_decoded(field, legend.get(field.name, Entry())) for field in fields]
    table = typed_table(columns)
    axes = tuple(axis for axis in "xyz" if axis in table.numbers)
    position = Position(*axes, crs=crs_in_table(crs))
    return replace(
        table,
        position=position,
        features=axes[:2] if position.is_geographic else axes,
        columns=dict.fromkeys(table.numbers.columns, Column(Kind.NUMBER)),
    )


def _decoded(field: pl.Series, entry: Entry) -> pl.Series:
    if entry.missing is not None:
        field = field.set(field == entry.missing, None)
    texts = entry.texts
    if texts and field.dtype.is_integer() and field.is_between(0, len(texts) - 1).all():
        field = pl.Series(field.name, texts, pl.String).gather(field)
    return field if entry.name is None else field.alias(entry.name)

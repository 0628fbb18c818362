"""Apache Parquet, and GeoParquet."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from densiscope.api import (
    Column,
    Reader,
    Role,
    Table,
    checkpoint,
    hookimpl,
    require_memory,
)
from densiscope_plugins.readers.shared.read_faults import unreadable_on

if TYPE_CHECKING:
    import polars as pl

_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def read(path: Path) -> Table:
    import polars as pl

    from densiscope_plugins.readers.shared.typed_table import typed_table

    faults = pl.exceptions.PolarsError, pl.exceptions.PanicException
    with unreadable_on(path, "Parquet file", *faults), path.open("rb") as file, _any_time_zone():
        try:
            metadata = pl.read_parquet_metadata(file)
        except pl.exceptions.ComputeError:  # polars fails on Parquet's own geometry types.
            metadata = None
        if metadata is None or "geo" in metadata:
            from densiscope_plugins.readers.maps.geoparquet_reader import read_geoparquet

            return read_geoparquet(path, _in_a_plain_type)
        index = _index_columns(metadata.get("pandas"))
        file.seek(0)
        scan = pl.scan_parquet(file)
        height = scan.select(pl.len()).collect().item()
        parts = [scan.head(0).collect()]
        require_memory(height * parts[0].width * 16, f"Reading {path.name}")
        done = 0
        for part in scan.collect_batches():
            parts.append(part)
            done += part.height
            checkpoint(done / height)
            left = part.estimated_size() * (height - done) / max(part.height, 1)
            require_memory(left, f"Reading {path.name}")
        stored = pl.concat(parts)
        table = typed_table([_in_a_plain_type(column) for column in stored])
        offsets = zip(table.cells.columns, map(_utc_offset, stored.dtypes), strict=True)
        zoned = {name: Column(utc_offset=offset) for name, offset in offsets if offset}
    counters = [c.name for c in table.cells if c.name in index and c.dtype.is_integer()]
    return replace(table, columns=zoned | dict.fromkeys(counters, Column(role=Role.ID)))


def _utc_offset(dtype: pl.DataType) -> int:
    """The seconds in a time zone such as +05:30, which polars cannot hold, or else 0."""
    zone = re.fullmatch(r"([-+])(\d\d):?(\d\d)?", getattr(dtype, "time_zone", None) or "")
    return int(f"{zone[1]}1") * (int(zone[2]) * 3600 + int(zone[3] or 0) * 60) if zone else 0


@contextmanager
def _any_time_zone() -> Iterator[None]:
    """Let polars read a time zone that is an offset, such as +05:30, on which it would panic."""
    was_set = _ANY_ZONE in os.environ
    os.environ.setdefault(_ANY_ZONE, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_ANY_ZONE, None)


def _index_columns(pandas_metadata: str | None) -> list[object]:
    """The columns in which pandas stored a frame's index."""
    try:
        return list(json.loads(pandas_metadata or "")["index_columns"])
    except (ValueError, LookupError, TypeError):
        return []


def _in_a_plain_type(column: pl.Series) -> pl.Series:
    """The column in a type that polars can compute with and write."""
    import polars as pl

    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
        return column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    if not isinstance(dtype, pl.Extension):
        return column
    stored = column.ext.storage()
    step = re.search(r'"freq": *"([a-zA-Z]+)', dtype.ext_metadata() or "")
    if not (step and stored.dtype.is_integer()):
        return stored
    # A period is stored as its number since 1970, which would mean nothing in an export.
    numbers = stored.fill_null(0).to_numpy()
    if step[1] == "Q":
        texts = [f"{1970 + number // 4}Q{number % 4 + 1}" for number in numbers]
    elif step[1] in _PERIOD_UNITS:
        texts = numbers.astype(f"M8[{_PERIOD_UNITS[step[1]]}]").astype(str).tolist()
    else:
        return stored
    return pl.Series(column.name, texts, pl.String).scatter(stored.is_null().arg_true(), None)


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("parquet", read, (".parquet", ".pq", ".geoparquet"), label="Parquet")]

"""CSV, Parquet and GeoJSON, written a slice at a time so that they can be cancelled.

polars writes to a buffer and Python to the file, so a full disk is an ordinary OSError.
"""

import io
import json
import time
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from densiscope.api import Table, checkpoint

_CELLS_AT_A_TIME = 500_000
_FORMULA = r"^[\t\r]|^\s*[-=+@＝＋－＠]"
# With a decimal comma, thousands or a unit too. A lone dash stands for a missing number.
_SIGNED_NUMBER = (
    r"^\s*([-+][$€£¥]?[.,]?[0-9][0-9.,' \xa0\x{202f}]*([eE][-+]?[0-9]+)? ?[%€°]?|-+|-(?i:inf|nan))$"
)
_PLAIN_INTEGER = r"^-?(0|[1-9][0-9]{0,14})$"
_PLAIN_FRACTION = (
    r"^[-+]?((0|[1-9][0-9]{0,14})?\.[0-9]+([eE][-+]?[0-9]{1,2})?|[0-9][eE][-+][0-9]{1,2})$"
)
# Nineteen digits are the most that programs print of a double.
_TOO_PRECISE = r"[1-9](\.?[0-9]){18}[0-9]*[1-9]"


def slices(frame: pl.DataFrame, cells: int = _CELLS_AT_A_TIME) -> Iterator[pl.DataFrame]:
    """At least one, even of a frame with no rows."""
    rows = max(cells // max(frame.width, 1), 500)
    for start in range(0, max(frame.height, 1), rows):
        checkpoint(start / max(frame.height, 1))
        yield frame.slice(start, rows)


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Only numbers, truth values and text: lists become JSON, and dates ISO 8601."""
    other = frame.select(~(cs.numeric() | cs.boolean() | cs.string()))
    return frame.with_columns(_as_text(column) for column in other)


def typed(frame: pl.DataFrame, table: Table | None) -> pl.DataFrame:
    """Numbers in place of each column of text that would lose nothing by it."""
    texts = frame.select(cs.string())
    if table is not None:
        texts = texts.select(cs.by_name(table.numbers.columns, require_all=False))
    comma = table is not None and table.options.get("decimal") == ","
    return frame.with_columns(_as_numbers(column, comma) for column in texts)


def write_delimited(frame: pl.DataFrame, file: BinaryIO, separator: str, *, guard: bool) -> None:
    """With `guard`, it is for a spreadsheet: no text can run as a formula, and UTF-8 is marked."""
    header = pl.DataFrame([frame.columns], orient="row")
    if guard and any(map(_has_other_scripts, chain([header], slices(frame)))):
        file.write("\ufeff".encode())
    for part in (header, frame):
        for rows in map(flat, slices(part)):
            buffer = io.BytesIO()
            rows = _guarded(rows) if guard else rows
            rows.write_csv(buffer, include_header=False, separator=separator)
            file.write(buffer.getbuffer())


def write_parquet(frame: pl.DataFrame, file: BinaryIO) -> None:
    buffer = io.BytesIO()
    query = frame.lazy().sink_parquet(buffer, lazy=True).collect(background=True)
    try:
        while query.fetch() is None:
            checkpoint()
            time.sleep(0.01)
    finally:
        query.cancel()
    file.write(buffer.getbuffer())


def write_geojson(frame: pl.DataFrame, file: BinaryIO, coordinates: pl.DataFrame) -> None:
    x, y = pl.nth(0).cast(pl.Float64), pl.nth(1).cast(pl.Float64)
    point = pl.format('{{"type":"Point","coordinates":[{},{}]}}', x, y)
    geometry = pl.when(x.is_finite() & y.is_finite()).then(point).otherwise(pl.lit("null"))
    file.write(b'{"type":"FeatureCollection","features":[')
    done = 0
    for rows in map(flat, slices(frame, _CELLS_AT_A_TIME // 2)):
        places = coordinates.slice(done, rows.height).select(geometry).to_series()
        properties = rows.to_struct().struct.json_encode()
        features = '\n{"type":"Feature","geometry":' + places + ',"properties":' + properties + "}"
        file.write(b"," * bool(done) + features.str.join(",").item().encode())
        done += rows.height
    file.write(b"\n]}\n")


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype.is_nested() or column.dtype == pl.Object:
        texts = [v if v is None else json.dumps(v, default=str) for v in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def _as_numbers(column: pl.Series, comma: bool) -> pl.Series:
    checkpoint()
    text = column.str.replace_many({",": ".", ".": ","}) if comma else column
    plain = text.str.contains(f"{_PLAIN_INTEGER}|{_PLAIN_FRACTION}")
    if not plain.any() or not column.filter(~plain).str.contains(Table.MISSING).all():
        return column
    if text.filter(text.str.len_bytes() > 19).str.contains(_TOO_PRECISE).any():
        return column
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.count() == plain.sum() else text.cast(pl.Float64, strict=False)


def _has_other_scripts(rows: pl.DataFrame) -> bool:
    texts = rows.select(cs.string(), cs.categorical(), cs.enum()).cast(pl.String)
    return any(texts.select(pl.all().str.contains(r"[^\x00-\x7f]").any()).to_numpy().flat)


def _guarded(rows: pl.DataFrame) -> pl.DataFrame:
    text = cs.string().as_expr()
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return rows.with_columns(
        ("'" + rows[flags.name]).zip_with(flags, rows[flags.name]).alias(flags.name)
        for flags in rows.select(risky)
        if flags.any()
    )

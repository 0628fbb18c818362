"""Writing CSV. polars writes to a buffer and Python to the file, so a full disk is an OSError."""

import io
from itertools import chain
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from densiscope.api import Export
from densiscope_plugins.writers._frames import flat, slices

_FORMULA = r"^[\t\r]|^\s*[-=+@＝＋－＠]"
# With a decimal comma, thousands or a unit too. A lone dash stands for a missing number.
_SIGNED_NUMBER = (
    r"^\s*([-+][$€£¥]?[.,]?[0-9][0-9.,' \xa0\x{202f}]*([eE][-+]?[0-9]+)? ?[%€°]?|-+|-(?i:inf|nan))$"
)


def write_delimited(export: Export, file: BinaryIO, separator: str) -> None:
    """Unless the export is plain, no text can run as a formula, and UTF-8 is marked."""
    header = pl.DataFrame([export.frame.columns], orient="row")
    if not export.plain and any(map(_has_other_scripts, chain([header], slices(export.frame)))):
        file.write("\ufeff".encode())
    for part in (header, export.frame):
        for rows in map(flat, slices(part)):
            buffer = io.BytesIO()
            rows = rows if export.plain else _with_formulas_quoted(rows)
            rows.write_csv(buffer, include_header=False, separator=separator)
            file.write(buffer.getbuffer())


def _has_other_scripts(rows: pl.DataFrame) -> bool:
    texts = rows.select(cs.string(), cs.categorical(), cs.enum()).cast(pl.String)
    return any(texts.select(pl.all().str.contains(r"[^\x00-\x7f]").any()).to_numpy().flat)


def _with_formulas_quoted(rows: pl.DataFrame) -> pl.DataFrame:
    text = cs.string().as_expr()
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    return rows.with_columns(
        ("'" + rows[flags.name]).zip_with(flags, rows[flags.name]).alias(flags.name)
        for flags in rows.select(risky)
        if flags.any()
    )

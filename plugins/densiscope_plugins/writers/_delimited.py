"""Writing CSV. polars writes to a buffer and Python to the file, so a full disk is an OSError."""

import codecs
import io
from itertools import chain
from typing import BinaryIO, NamedTuple

import polars as pl
import polars.selectors as cs

from densiscope.api import Export
from densiscope_plugins.writers._frames import flat, slices

_FORMULA = r"^[\t\r]|^\s*[-=+@＝＋－＠]"
# Also with commas or a unit, or as an angle or a duration.
# A lone dash stands for a missing number.
_SIGNED_NUMBER = (
    r"^\s*([-+][$€£¥]?[.,]?[0-9][0-9.,:'\"°º′″’” \xa0\x{202f}]*([eE][-+]?[0-9]+)? ?[%€°]?"
    r"|-+|-(?i:inf|nan))$"
)


_SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "pipe": "|",
    "space": " ",
    "spaces": "\t",
}


class _Dialect(NamedTuple):
    separator: str
    decimal: str = "."
    encoding: str = "utf-8"


def write_delimited(export: Export, file: BinaryIO) -> None:
    """Write in the source's dialect, with no text that could run as a formula.

    A plain export has commas, decimal points and UTF-8, and its text is left alone.
    """
    dialect = _Dialect(",") if export.plain else _dialect_for(export)
    header = pl.DataFrame([export.frame.columns], orient="row")
    encoder = (
        None
        if dialect.encoding == "utf-8"
        else codecs.getincrementalencoder(dialect.encoding)("replace")
    )
    is_marked = not (export.plain or encoder)
    if is_marked and any(map(_has_other_scripts, chain([header], slices(export.frame)))):
        file.write(codecs.BOM_UTF8)  # Without it, Excel would take the text for a code page.
    # The last digits of a computed number are rounding error.
    computed = (
        cs.float() - cs.by_name(export.source.cells.columns, require_all=False)
        if export.source
        else cs.empty()
    )
    for part in (header, export.frame):
        for rows in map(flat, slices(part)):
            rows = rows.with_columns(rows.select(computed).select(pl.all().round_sig_figs(12)))
            rows = rows if export.plain else _with_formulas_quoted(rows)
            text = _as_csv(rows, dialect)
            file.write(encoder.encode(text.decode()) if encoder else text)


def _dialect_for(export: Export) -> _Dialect:
    """That of a delimited source, but for a separator that the new extension rules out."""
    source, usual = export.source, "," if export.extension == ".csv" else "\t"
    if not (source and "separator" in source.options):
        return _Dialect(usual)
    name, decimal = str(source.options["separator"]), str(source.options.get("decimal", "."))
    separator = _SEPARATORS.get(name, name if len(name) == 1 else usual)
    if not source.file_name.lower().removesuffix(".gz").endswith(export.extension):
        if export.extension == ".tsv":
            separator = "\t"
        elif export.extension == ".csv" and separator.isspace():
            separator = ";" if decimal == "," else ","
    encoding = codecs.lookup(str(source.options.get("encoding") or "utf-8")).name
    return _Dialect(separator, decimal, encoding)


def _as_csv(rows: pl.DataFrame, dialect: _Dialect) -> bytes:
    """The rows in UTF-8. polars takes only an ASCII separator, so another has a stand-in."""
    separator, buffer = dialect.separator if dialect.separator.isascii() else "\x1f", io.BytesIO()
    rows.write_csv(
        buffer,
        include_header=False,
        separator=separator,
        decimal_comma=dialect.decimal == ",",
        null_value='""' if separator == " " else "",  # Else the next cell would take its place.
        quote_style="necessary" if separator == dialect.separator else "non_numeric",
    )
    text = buffer.getvalue()
    return (
        text
        if separator == dialect.separator
        else text.replace(b"\x1f", dialect.separator.encode())
    )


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

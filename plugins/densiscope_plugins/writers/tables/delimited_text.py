"""Writing CSV. polars writes to a buffer and Python to the file, so a full disk is an OSError."""

import codecs
import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import BinaryIO, NamedTuple

import polars as pl
import polars.selectors as cs

from densiscope.api import Export, checkpoint
from densiscope_plugins.readers.shared.reader_options import SEPARATORS
from densiscope_plugins.writers.shared.column_conversion import CELLS_AT_A_TIME, flat, slices

_FORMULA = r"^[\t\r]|^\s*[-=+@＝＋－＠]"
# Also with commas or a unit, or as an angle or a duration.
# A lone dash stands for a missing number.
_SIGNED_NUMBER = (
    r"^\s*([-+][$€£¥]?[.,]?[0-9][0-9.,:'\"°º′″’” \xa0\x{202f}]*([eE][-+]?[0-9]+)? ?[%€°]?"
    r"|-+|-(?i:inf|nan))$"
)
_SLICES_AHEAD = 2
_TEXTS = cs.string() | cs.categorical() | cs.enum()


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
    parts = [header, *slices(export.frame, 10 * CELLS_AT_A_TIME)]
    if not all(_fits(part, dialect.encoding) for part in parts):
        export.notes.append(f"It is in UTF-8, because {dialect.encoding} lacks some characters.")
        dialect = dialect._replace(encoding="utf-8")
    encoder = (
        None
        if dialect.encoding == "utf-8"
        else codecs.getincrementalencoder(dialect.encoding)("replace")
    )
    is_marked = not (export.plain or encoder)
    if is_marked and any(map(_has_non_ascii, parts)):
        file.write(codecs.BOM_UTF8)  # Without it, Excel would take the text for a code page.
    # The last digits of a computed number are rounding error.
    computed = (
        cs.float() - cs.by_name(export.source.cells.columns, require_all=False)
        if export.source
        else cs.empty()
    )

    def as_text(rows: pl.DataFrame) -> bytes:
        rows = flat(rows)
        rows = rows.with_columns(rows.select(computed).select(pl.all().round_sig_figs(12)))
        text = _as_csv(rows, dialect)
        if export.plain or _is_surely_inert(text, dialect.separator):
            return text
        quoted = _quoted_formulas(rows)
        return _as_csv(rows.with_columns(quoted), dialect) if quoted else text

    for text in _ahead(as_text, chain([header], slices(export.frame, CELLS_AT_A_TIME // 2))):
        file.write(encoder.encode(text.decode()) if encoder else text)


def _ahead(work: Callable[[pl.DataFrame], bytes], parts: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Yield `work(part)` for each part in order, computing the next few on other threads."""
    pending: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor(_SLICES_AHEAD) as pool:
        for part in parts:
            pending.append(pool.submit(work, part))
            if len(pending) > _SLICES_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _dialect_for(export: Export) -> _Dialect:
    """Return the source's dialect, changing the separator if the new extension requires it."""
    source, usual = export.source, "," if export.extension == ".csv" else "\t"
    if not (source and "separator" in source.options):
        return _Dialect(usual)
    name, decimal = str(source.options["separator"]), str(source.options.get("decimal", "."))
    separator = "\t" if name == "spaces" else SEPARATORS.get(name, name)
    separator = separator if len(separator) == 1 else usual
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


def _fits(rows: pl.DataFrame, encoding: str) -> bool:
    """Whether the encoding can represent all the text, ignoring replacement characters (U+FFFD)."""
    if encoding.startswith("utf"):
        return True
    for texts in rows.select(_TEXTS).cast(pl.String):
        checkpoint()
        others = texts.filter(texts.str.len_bytes() > texts.str.len_chars())
        try:
            others.str.join().item().replace("\ufffd", "").encode(encoding)
        except UnicodeError:
            return False
    return True


def _has_non_ascii(rows: pl.DataFrame) -> bool:
    checkpoint()
    texts = rows.lazy().select(_TEXTS).cast(pl.String)
    is_wider = pl.all().str.len_bytes().sum() > pl.all().str.len_chars().sum()
    return any(texts.select(is_wider).collect().to_numpy().flat)


def _is_surely_inert(text: bytes, separator: str) -> bool:
    """Whether a quick scan of the whole CSV text shows that no cell can run as a formula.

    This is far quicker than checking each cell. The only sign that it allows is the minus of a
    plain number, or a hyphen inside a word.
    """
    if separator not in (",", ";", "\t", "|") or not text.isascii():
        return False
    if any(mark in text for mark in b'"=+@\t\r' if mark != ord(separator)):
        return False
    if b"-" not in text:
        return True
    other_minus = rf"[\n{separator} \v\f]-(?:[^0-9]|[0-9][0-9.]*[^0-9.\n{separator}])"
    return not pl.Series(["\n" + text.decode()]).str.contains(other_minus).item()


def _quoted_formulas(rows: pl.DataFrame) -> list[pl.Series]:
    """Return the columns that have formula-like text, with an apostrophe put before such text."""
    quoted = []
    for flags in rows.select(cs.string().as_expr().str.contains(_FORMULA)):
        texts = rows[flags.name]
        if flags.any() and (risky := flags & ~texts.str.contains(_SIGNED_NUMBER)).any():
            quoted.append(("'" + texts).zip_with(risky, texts).alias(flags.name))
    return quoted

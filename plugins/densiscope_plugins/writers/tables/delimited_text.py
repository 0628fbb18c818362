"""Writing CSV. polars writes to a buffer and Python to the file, so a full disk is an OSError."""

import codecs
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import BinaryIO, NamedTuple, cast

import polars as pl
import polars.selectors as cs

from densiscope.api import Export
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


class _Dialect(NamedTuple):
    separator: str
    decimal: str = "."
    encoding: str = "utf-8"


class _Pieces(list[bytes]):
    """A file that keeps each write apart. A growing buffer would double the time of writing."""

    def write(self, piece: bytes) -> int:
        self.append(piece)
        return len(piece)


def write_delimited(export: Export, file: BinaryIO) -> None:
    """Write in the source's dialect, with no text that could run as a formula.

    A plain export has commas, decimal points and UTF-8, and its text is left alone.
    """
    if export.plain:
        file.writelines(_pieces(export, _Dialect(",")))
        return
    dialect, start = _dialect_for(export), file.tell()
    try:
        file.writelines(_encoded(_pieces(export, dialect), dialect.encoding))
    except UnicodeError:
        if dialect.encoding != "utf-8":
            export.notes.append(
                f"It is in UTF-8, because {dialect.encoding} lacks some characters."
            )
        file.seek(start)
        file.truncate()
        file.write(codecs.BOM_UTF8)  # Without it, Excel would take the text for a code page.
        file.writelines(_pieces(export, dialect))


def _encoded(pieces: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Convert pieces of UTF-8 to the encoding, or raise `UnicodeError` if it lacks a character."""
    if encoding == "utf-8":  # With no byte order mark, only ASCII is safe.
        for piece in pieces:
            if not piece.isascii():
                raise UnicodeError
            yield piece
        return
    texts = codecs.iterdecode(pieces, "utf-8")
    if not encoding.startswith("utf"):  # No code page has the mark for an unreadable character.
        texts = (text.replace("\ufffd", "?") for text in texts)
    yield from codecs.iterencode(texts, encoding)


def _pieces(export: Export, dialect: _Dialect) -> Iterator[bytes]:
    """Yield the header and the rows in UTF-8, computing the next few slices on other threads."""
    # The last digits of a computed number are rounding error.
    computed = (
        cs.float() - cs.by_name(export.source.cells.columns, require_all=False)
        if export.source
        else cs.empty()
    )

    def as_pieces(rows: pl.DataFrame) -> list[bytes]:
        rows = flat(rows)
        rows = rows.with_columns(rows.select(computed).select(pl.all().round_sig_figs(12)))
        pieces = _as_csv(rows, dialect)
        if export.plain or all(_is_surely_inert(piece, dialect.separator) for piece in pieces):
            return pieces
        quoted = _quoted_formulas(rows)
        return _as_csv(rows.with_columns(quoted), dialect) if quoted else pieces

    header = pl.DataFrame([export.frame.columns], orient="row")
    pending: deque[Future[list[bytes]]] = deque()
    with ThreadPoolExecutor(_SLICES_AHEAD) as pool:
        for rows in chain([header], slices(export.frame, 2 * CELLS_AT_A_TIME)):
            pending.append(pool.submit(as_pieces, rows))
            if len(pending) > _SLICES_AHEAD:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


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


def _as_csv(rows: pl.DataFrame, dialect: _Dialect) -> list[bytes]:
    """The rows in UTF-8. polars takes only an ASCII separator, so another has a stand-in."""
    separator, pieces = dialect.separator if dialect.separator.isascii() else "\x1f", _Pieces()
    rows.write_csv(
        cast(BinaryIO, pieces),
        include_header=False,
        separator=separator,
        decimal_comma=dialect.decimal == ",",
        null_value='""' if separator == " " else "",  # Else the next cell would take its place.
        quote_style="necessary" if separator == dialect.separator else "non_numeric",
    )
    if separator == dialect.separator:
        return pieces
    return [piece.replace(b"\x1f", dialect.separator.encode()) for piece in pieces]


def _is_surely_inert(text: bytes, separator: str) -> bool:
    """Whether a quick scan of some lines of CSV shows that no cell can run as a formula.

    This is far quicker than checking each cell. The only sign that it allows is the minus of a
    plain number, or a hyphen inside a word.
    """
    if separator not in (",", ";", "\t", "|") or not (text.isascii() and text.endswith(b"\n")):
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

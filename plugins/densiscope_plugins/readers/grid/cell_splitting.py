"""Cutting delimited text into cells, and finding the separator that does it best.

Quotes count only around a whole cell, so a stray one is a plain character and swallows no rows.
"""

import codecs
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import IO

import numpy as np
import polars as pl

from densiscope.api import InputError, checkpoint, in_parallel, require_memory
from densiscope_plugins.readers.grid.number_texts import is_number

LINE = "line"
MAX_COLUMNS = 100_000
_QUOTED = r'"(?:[^"]|"")*"'
# The second form keeps a name and its unit together, as in: x [nm]
_WORD = r"[^\s\d#]\S* [\[(][^\s\d\])][^\s\])]*[\])]|[^ \t\n]+"
# The separators that are runs of blanks, with the pattern of a cell between them.
BLANKS = {" ": _WORD, "  ": r"[^ \t\n]+(?: [^ \t\n]+)*"}
_VECTOR = r"^[\[(][-+0-9.eE,; ]+[\])]$"
_WIDE = 50  # With no more columns any text fits in memory, and counting its lines takes time.
_CHECKED_BYTES = 1_000_000
_SAMPLE_LINES = 400
_MOST_LINES_SKIPPED = 6000
_SAMPLE_CHARACTERS = 200_000
FEWEST_IN_A_TRIANGLE = 6
# The weight of each separator when it yields no numbers. The earlier one wins a tie.
_TRUST = {
    "\t": 1.0,
    ";": 1.0,
    "|": 0.9,
    ",": 1.0,
    "，": 1.0,
    "；": 1.0,
    " ": 0.5,
    "  ": 0.5,
    "": 0.6,
}
_cell = pl.col("cells")


def require_room(rows: int, columns: int, cell_bytes: int = 24) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The file has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    require_memory(rows * columns * cell_bytes, f"A table of {rows:,} by {columns:,}")


def split(blocks: Iterable[str], separator: str, width: int) -> pl.DataFrame:
    """`LINE` and `width` columns of text. One more column holds the rest of any longer row.

    A separator of " " is any run of spaces and tabs, "  " is the same but for a single space,
    and "" leaves each line whole.
    """
    numbered, taking = enumerate(blocks), Lock()
    done: dict[int, tuple[pl.DataFrame, int]] = {}

    def split_next(_start: int, _stop: int) -> None:
        while True:
            with taking:
                at, block = next(numbered, (0, None))
            if block is None:
                return
            rows = _split_regular(block, separator, width)
            rows = _split_any(block, separator, width) if rows is None else rows
            done[at] = rows.rechunk(), block.count("\n") if '"' in block else rows.height

    # Two at once, since decoding and a pattern each run on one core.
    in_parallel(split_next, 2, grain=1, report=False)
    parts, line = [], 1
    for rows, line_count in map(done.pop, range(len(done))):
        parts.append(rows.with_columns(pl.col(LINE) + line))
        line += line_count
    return pl.concat(parts, how="diagonal", rechunk=False)


def split_plain_file(path: Path, separator: str, width: int) -> pl.DataFrame | None:
    """Like `split` and twice as quick, for a UTF-8 file with no quotes. None if it needs more care.

    polars splits it on other threads, while this one looks for what polars would get wrong.
    """
    with path.open("rb") as file, path.open("rb") as again, ThreadPoolExecutor(1) as pool:
        blocks = iter(lambda: file.read(_CHECKED_BYTES) + file.readline(), b"")
        first, size = next(blocks, b"").removeprefix(codecs.BOM_UTF8), path.stat().st_size
        is_suited = width <= _WIDE and _suits_polars(first[:2].decode("latin-1"), separator)
        if not (is_suited and _is_plain(first, separator)):
            return None
        reading = pool.submit(_read_csv, again, separator, width, None)
        for block in blocks:
            checkpoint(file.tell() / size)
            if not _is_plain(block, separator):
                return None
        rows = reading.result()
    return None if rows is None else rows.with_row_index(LINE, 1)


def _is_plain(block: bytes, separator: str) -> bool:
    """Whether some lines have no padding, no sign of damage and no lone carriage return."""
    block += b"" if block.endswith(b"\n") else b"\n"
    if not block.isascii() and "\ufffd".encode() in block:
        return False
    if b"\r" in block and _bytes_around(ord("\r"), block)[1].strip(b"\n"):
        return False
    return not _has_padding(block, separator)


def sample_of(block: str, first_line: int = 1, last_line: int | None = None) -> tuple[str, int]:
    """Some of the first lines, past a long comment, and the number of the line it starts on."""
    lines = block.split("\n", last_line or first_line - 1 + _MOST_LINES_SKIPPED)[:-1]
    start = first_line - 1 if first_line <= len(lines) else 0
    while start + 2 < len(lines) and lines[start][:1] == lines[start + 1][:1] == "#":
        start += 1
    lines = lines[start : start + _SAMPLE_LINES]
    kept = max(len(lines) * _SAMPLE_CHARACTERS // (sum(map(len, lines)) + 1), 10)
    return "\n".join(lines[:kept]) + "\n", start + 1


def width_of(sample: str, separator: str) -> int:
    """Return how many columns to split into, with two spare so that long comments stand out."""
    widest: int = _telling_rows(sample, separator).select(_cell.list.len().max()).item() or 1
    return widest + 2 if separator and re.search(r"^\s*#", sample, re.MULTILINE) else widest


def is_widening(sample: str, separator: str) -> bool:
    """Whether each row has one cell more than the last, as in the lower half of a matrix."""
    steps = _telling_rows(sample, separator).select(_cell.list.len().cast(int).diff()).to_series()
    return len(steps) >= FEWEST_IN_A_TRIANGLE and bool((steps[2:] == 1).all())


def lengths_of(sample: str, separator: str, first_line: int) -> dict[int, int]:
    """The number of cells in each row of a sample, by line."""
    return dict(
        _cells(sample, separator).select(pl.col(LINE) + first_line, _cell.list.len()).rows()
    )


def with_wrapped_rows_split(grid: pl.DataFrame, separator: str) -> pl.DataFrame:
    """Split the rows that are one quoted cell with a whole row inside.

    A spreadsheet writes such a row when it has opened the file as one column and saved it.
    """
    if grid.width < 3 or separator in ("", *BLANKS) or not grid[:, 2].has_nulls():
        return grid
    first, others = pl.nth(1), pl.all_horizontal(pl.nth(range(2, grid.width)).is_null())
    is_wrapped = others & first.str.contains(
        f'^[^\n]*(?:"{_escaped(separator)}|{_escaped(separator)}")[^\n]*$'
    )
    places = grid.select(is_wrapped).to_series().arg_true()
    if places.is_empty():
        return grid
    rows = _split_any("\n".join(grid[places, 1]) + "\n", separator, grid.width - 1)
    if rows.shape != (len(places), grid.width):
        return grid
    return grid.with_columns(grid[name].scatter(places, rows[name]) for name in grid.columns[1:])


def find_separator(sample: str) -> str:
    """The separator that gives rows of equal length, many numbers and no separators left over."""
    scores = {}
    for separator, trust in _TRUST.items():
        if separator in sample or separator == " ":
            rows = _telling_rows(sample, separator)
            length = _cell.list.len()
            fits = length == (length.filter(length > 1).mode().max() if separator else 1)
            if separator and rows.height >= FEWEST_IN_A_TRIANGLE:
                # Each row of a triangular matrix has one cell more, or one fewer, than the last.
                steps = length.cast(int).diff().slice(2)
                fits |= (steps == 1).all() | (steps == -1).all()
            text = _unquoted(pl.element())
            number = is_number(text) | text.str.contains(_VECTOR)
            foreign = pl.element().str.contains(r'^[^"]*[,;\t|]') & ~number
            score = (
                trust
                + (2 - trust) * _cell.list.eval(number.fill_null(False)).list.mean()
                - 0.5 * _cell.list.eval(foreign).list.any()
            )
            scores[separator] = round(rows.select((fits * score).mean()).item() or 0, 9)
    return max(scores, key=scores.__getitem__)


def _telling_rows(sample: str, separator: str) -> pl.DataFrame:
    """Return a sample's rows without blank lines, and without comments if enough rows remain."""
    rows = _cells(sample, separator).filter(_cell.list.join("").str.contains(r"\S"))
    plain = rows.filter(~_cell.list.first().str.contains(r"^\s*#"))
    return plain if plain.height > 1 else rows


def _escaped(separator: str) -> str:
    return f"\\x{{{ord(separator[0]):x}}}" if separator else r"\n"


def _split_regular(block: str, separator: str, width: int) -> pl.DataFrame | None:
    """Split with polars' own CSV parser, which is quick. None if it could make a mistake."""
    if not _suits_polars(block, separator):
        return None
    quoted = '"' in block
    if quoted:
        plain = rf'[^"\s{_escaped(separator)}]'
        cell = rf'(?:"(?:[^"\n]|"")+"|{plain}(?: *{plain})*|)'
        if not pl.Series([block]).str.contains(rf"^(?:{cell}[\n{_escaped(separator)}])*$").item():
            return None
    if width > _WIDE:
        require_room(block.count("\n"), width)
    encoded = block.encode()
    if (rows := _read_csv(encoded, separator, width, '"' if quoted else None)) is None:
        return None
    if not quoted and _has_padding(encoded, separator):
        rows = rows.select(_or_null(pl.all().str.strip_chars(" \t")))
    return rows.with_row_index(LINE)


def _suits_polars(start: str, separator: str) -> bool:
    # polars would take these first bytes for zlib or gzip.
    is_packed = start[:2] in ("x^", "\x1f\x8b")
    return separator not in ("", *BLANKS) and separator.isascii() and not is_packed


def _read_csv(
    source: bytes | IO[bytes], separator: str, width: int, quote: str | None
) -> pl.DataFrame | None:
    with suppress(pl.exceptions.PolarsError):  # A row is too long, or is not UTF-8.
        return pl.read_csv(
            source,
            has_header=False,
            separator=separator,
            quote_char=quote,
            schema={str(at): pl.String for at in range(width)},
            missing_columns="insert",
        )
    return None


def _has_padding(block: bytes, separator: str) -> bool:
    """Whether any cell in some whole lines with no quotes begins or ends with a space or a tab."""
    edges = f"{separator}\r\n".encode()
    for blank in b" \t":
        if blank not in edges and blank in block:
            beside = b"".join(_bytes_around(blank, block))
            if any(edge in beside for edge in edges):
                return True
    return False


def _bytes_around(code: int, block: bytes) -> tuple[bytes, bytes]:
    """The bytes before and after each `code` in whole lines. A line feed is before the first."""
    codes = np.frombuffer(block, np.uint8)
    places = np.flatnonzero(codes == code)
    return codes.take(places - 1).tobytes(), codes[1:].take(places).tobytes()


def _split_any(block: str, separator: str, width: int) -> pl.DataFrame:
    rows = _cells(block, separator)
    require_room(rows.height, width)
    columns = [_cell.list.get(at, null_on_oob=True).alias(str(at)) for at in range(width)]
    if rows.select(_cell.list.len().max() > width).item():
        rest = _cell.list.slice(width).list.join(separator).str.strip_chars_end(f"{separator} ")
        columns.append(rest.alias(str(width)))
    cells = pl.exclude(LINE)
    clean = _unquoted(cells) if '"' in block else cells.str.strip_chars(" \t")
    return rows.select(LINE, *columns).with_columns(clean).with_columns(_or_null(cells))


def _cells(block: str, separator: str) -> pl.DataFrame:
    """For each row, `LINE` from 0 and a list of its cells, with their quotes and padding."""
    mark = _escaped(separator)
    if separator in BLANKS:
        cell, end = f"{_QUOTED}|{BLANKS[separator]}", r"[ \t\n]"
        row = _row_pattern(_QUOTED, r"[^ \t\n]*", r"[ \t]+")
    else:
        pad = " *" if separator == "\t" else r"[ \t]*"
        quoted, plain = f"{pad}{_QUOTED}{pad}", rf"[^\n{mark}]*"
        cell, end = f"{quoted}|{plain}", rf"[\n{mark}]"
        row = _row_pattern(quoted, plain, mark) if separator else rf"(?:{cell})\n"
    whole = pl.DataFrame({"cells": [block]})
    if '"' not in block:
        rows = whole.select(_cell.str.head(-1).str.split("\n")).explode("cells")
        if separator in BLANKS:
            cells = _cell.str.extract_all(BLANKS[separator])
        else:
            cells = _cell.str.split(separator or "\n")
        return rows.select(cells).with_row_index(LINE)
    lines = _cell.str.count_matches("\n", literal=True)
    cells = _cell.str.extract_all(f"(?:{cell}){end}").list.eval(pl.element().str.head(-1))
    rows = whole.select(_cell.str.extract_all(row)).explode("cells")
    rows = rows.select((lines.cum_sum() - lines).alias(LINE), cells, _cell.alias("text"))
    return _with_swallowed_rows_restored(rows, cells).drop("text")


def _row_pattern(quoted: str, plain: str, mark: str) -> str:
    """A row in which each cell is read as quoted if it can be, whether or not it is the last."""
    quoted_run = f"(?:{quoted}{mark})*"
    return rf"{quoted_run}(?:{plain}{mark}{quoted_run})*?(?:{quoted}|{plain})\n"


def _with_swallowed_rows_restored(rows: pl.DataFrame, cells: pl.Expr) -> pl.DataFrame:
    """Split a multi-line quoted cell back into rows, if each of its lines is a full row of numbers.

    The quotes are then stray characters in two rows, as in a list of words.
    """
    text = pl.col("text")
    merged = rows.filter(text.str.count_matches("\n", literal=True) > 1)
    if merged.is_empty():
        return rows
    numbers = _cell.list.eval(is_number(pl.element().str.strip_chars())).list.sum()
    lines = (
        merged.select(
            LINE,
            text.str.extract_all(r"[^\n]*\n").alias("cells"),
            length=_cell.list.len(),
            numbers=numbers,
        )
        .explode("cells")
        .with_columns(cells, _cell.alias("text"))
    )
    is_row = (_cell.list.len() == pl.col("length")) & (numbers >= pl.col("numbers").clip(1))
    lines = lines.filter(is_row.all().over(LINE))
    restored = lines.select(
        pl.col(LINE) + pl.int_range(pl.len(), dtype=pl.UInt32).over(LINE), "cells", "text"
    )
    return pl.concat([rows.filter(~pl.col(LINE).is_in(lines[LINE].implode())), restored]).sort(LINE)


def _unquoted(cells: pl.Expr) -> pl.Expr:
    cells = cells.str.strip_chars(" \t")
    inside = cells.str.strip_prefix('"').str.strip_suffix('"')
    inside = inside.str.replace_all('""', '"', literal=True)
    return pl.when(cells.str.contains(f"^{_QUOTED}$")).then(inside).otherwise(cells)


def _or_null(cells: pl.Expr) -> pl.Expr:
    return pl.when(cells != "").then(cells)

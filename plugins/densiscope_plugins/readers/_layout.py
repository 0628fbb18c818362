"""From a grid of text, as a file or a sheet has it, to a table."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from densiscope.api import InputError, Table, checkpoint, stage
from densiscope_plugins.readers._header import Top
from densiscope_plugins.readers._numerals import is_number, read_numbers, sample_rows
from densiscope_plugins.readers._splitting import BLANKS

_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|合計|mean|average)\s*:?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"(notes?|sources?) ?:|\*+ |©|```|\x1a|\(?\d+ rows", re.IGNORECASE)
_FOOT_ROWS = 20
_COMMENT_ROWS = 5000


def table_from_grid(
    grid: pl.DataFrame,
    *,
    header_row: int | None,
    decimal: str | None,
    separator: str | None = None,
    check_lengths: bool = False,
    default_names: Sequence[str] = (),
) -> Table:
    """`grid` has a column of line numbers, then columns of text with null for an empty cell.

    `separator` is None for a spreadsheet. With `check_lengths`, a row that does not match the
    header is a doubt, and otherwise a note.
    """
    rows = _Rows(grid)
    top = rows.top(header_row)
    header, unsure = top.find_header() if header_row is None else (_at(top, header_row), None)
    if unsure is not None:
        rows.doubts.append(
            f"{rows.quote(unsure)} may or may not be the header. Set header_row to the header's "
            "line number, or to 0 if there is none."
        )
    names = list(default_names) if header is None else top.names(header)
    rows.drop_top(top, header)
    rows.drop_comments(top)
    rows.drop_foot(top)
    if rows.cells.is_empty():
        raise InputError("The file has no rows of data.")
    if separator is not None:
        named = top.width if header is None else max(at for at, n in enumerate(names, 1) if n)
        rows.check_lengths(named, separator, header is not None, doubt=check_lengths)
    rows.name_columns(names)
    stage("Reading numbers")
    numbers = read_numbers(rows.cells, decimal, separator)
    if numbers.unsure:
        row, text = numbers.unsure
        rows.doubts.append(
            f"Line {rows.lines[row]:,} has {text!r}, where the mark may be a decimal mark or may "
            "separate thousands. Set decimal to '.' or ','."
        )
    rows.drop_unnamed_total(numbers.frame)
    return Table(
        rows.cells,
        numbers.frame.head(rows.cells.height),
        options={
            "decimal": numbers.decimal,
            "header_row": 0 if header is None else top.lines[header],
        },
        notes=(*rows.notes, *numbers.notes),
        doubts=tuple(rows.doubts),
    )


def _at(top: Top, line: int) -> int | None:
    if line and line not in top.lines:
        raise InputError(f"header_row is {line}, and no row of the file begins on that line.")
    return top.lines.index(line) if line else None


class _Rows:
    """The rows that are left, with their line numbers and what was said about the others."""

    def __init__(self, grid: pl.DataFrame) -> None:
        self.lines, *columns = grid
        self.cells = pl.DataFrame(columns)
        self.notes: list[str] = []
        self.doubts: list[str] = []
        if all(column.has_nulls() for column in self.cells):
            self._keep(self.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
        if self.cells.is_empty():
            raise InputError("The file has no rows of data.")

    def top(self, header_row: int | None) -> Top:
        size = sample_rows(self.cells)
        comments = self.cells.to_series().head(_COMMENT_ROWS).str.starts_with("#").cum_min().sum()
        size += int(max((self.lines <= (header_row or 0)).sum(), comments))
        return Top(self.cells.head(size), self.lines.head(size).to_list())

    def quote(self, row: int) -> str:
        text = " ".join(cell for cell in self.cells.row(row) if cell)
        return f"Line {self.lines[row]:,} ({text[:50] + '...' * (len(text) > 50)!r})"

    def drop_top(self, top: Top, header: int | None) -> None:
        first = top.first_row(header)
        self._note(range(first if header is None else header), "above the table")
        if header is not None:
            self._note(range(header + 1, first), "as units or types")
        elif not top.numeric.any():
            self.notes.append("The first row was read as data. Set header_row if it is a header.")
        self.lines, self.cells = self.lines[first:], self.cells[first:]

    def drop_comments(self, top: Top) -> None:
        """A row that begins with # is a comment, unless it has numbers where numbers belong."""
        first = self.cells.to_series()
        marked = first.str.starts_with("#").arg_true()
        if marked.is_empty():
            return
        numeric = pl.nth(top.numeric.nonzero()[0].tolist())
        if top.numeric.any():
            word = ~is_number(numeric) & ~numeric.str.contains(Table.MISSING)
            comment = pl.any_horizontal(word) | pl.all_horizontal(numeric.is_null())
        elif top.width > 1:
            comment = pl.nth(top.width - 1).is_null()
        else:
            comment = pl.first().str.contains("^#+( |$)")
        comments = marked.filter(self.cells[marked].select(comment).to_series())
        self._note(comments, "as a comment")
        self._keep(pl.repeat(True, len(first), eager=True).scatter(comments, False))

    def drop_foot(self, top: Top) -> None:
        """Totals and remarks. A last row that only lacks its numbers is still data."""
        height = end = self.cells.height
        start = max(height - _FOOT_ROWS, 0)
        if height < 2:
            return
        foot = Top(self.cells[start:], self.lines[start:].to_list())
        gaps = np.diff(foot.lines)
        for at in range(len(foot.rows) - 1, 0, -1):
            cells, words = foot.rows[at], foot.word[at]
            label = next(cell for cell in cells if cell)
            lone = foot.filled[at] == 1 < top.width
            if not top.numeric.any():
                if not (lone and _REMARK.match(label)):
                    break
            elif _TOTAL.fullmatch(label) and words.sum() == 1:
                if (self.cells[:, cells.index(label)] == label).sum() > 1:
                    break
            elif words.sum() == foot.filled[at]:
                apart = gaps[at - 1] > gaps.min()
                if not (_REMARK.match(label) or apart or (top.numeric[0] and " " in label)):
                    continue  # It goes only if a row above it does.
            elif not (_REMARK.match(label) and words[0]):
                break
            end = start + at
        self._note(range(end, height), "below the table")
        self.lines, self.cells = self.lines[:end], self.cells[:end]

    def drop_unnamed_total(self, numbers: pl.DataFrame) -> None:
        if numbers.height < 6:
            return
        filled = [column for column in numbers if column[-1]]
        if len(filled) > 1 and all(math.isclose(c[-1], c[:-1].sum(), rel_tol=1e-6) for c in filled):
            self._note([numbers.height - 1], "as the total of the rows above")
            self.lines, self.cells = self.lines[:-1], self.cells[:-1]

    def check_lengths(self, width: int, separator: str, header: bool, *, doubt: bool) -> None:
        """An extra cell, or a missing one where spaces separate them, moves the others."""
        odd = [pl.nth(at).is_not_null() for at in range(width, self.cells.width)]
        if separator in BLANKS:
            odd.append(pl.nth(width - 1).is_null())
        elif not header:
            odd = [pl.nth(at).is_not_null() for at in self._rare_columns(width)]
        if not odd:
            return
        rows = self.cells.select(pl.any_horizontal(odd)).to_series().arg_true()
        if len(rows):
            said = f"{self.quote(rows[0])} does not have the {width} cells of the table's columns"
            said += f", nor do {len(rows) - 1:,} more." if len(rows) > 1 else "."
            if doubt:
                self.doubts.append(f"{said} Mend the file, or set separator to read it as it is.")
            else:
                self.notes.append(said)

    def name_columns(self, names: list[str | None] | list[str]) -> None:
        named = dict(enumerate(names))
        kept = [(at, c) for at, c in enumerate(self.cells) if named.get(at) or c.count()]
        unique = Table.unique_names(named.get(at) for at, _ in kept)
        self.cells = pl.DataFrame(dict(zip(unique, (column for _, column in kept), strict=True)))

    def _rare_columns(self, start: int) -> list[int]:
        columns = range(start, self.cells.width)
        return [at for at in columns if self.cells[:, at].count() * 4 <= self.cells.height]

    def _keep(self, wanted: pl.Series) -> None:
        checkpoint()
        self.lines, self.cells = self.lines.filter(wanted), self.cells.filter(wanted)

    def _note(self, rows: Sequence[int] | pl.Series, why: str) -> None:
        if len(rows):
            more = f", with {len(rows) - 1:,} more" if len(rows) > 1 else ""
            self.notes.append(f"{self.quote(rows[0])} was left out {why}{more}.")

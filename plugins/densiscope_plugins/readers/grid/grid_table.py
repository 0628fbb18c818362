"""From a grid of text, as a file or a sheet has it, to a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from densiscope.api import Column, InputError, Table, checkpoint, stage
from densiscope_plugins.readers.grid.cell_splitting import BLANKS, FEWEST_IN_A_TRIANGLE
from densiscope_plugins.readers.grid.header_search import Excerpt
from densiscope_plugins.readers.grid.non_data_rows import comment_rows, foot_start, stray_rows
from densiscope_plugins.readers.grid.number_texts import read_numbers, sample_rows
from densiscope_plugins.readers.grid.total_rows import total_rows
from densiscope_plugins.readers.shared.reader_options import GridOptions

_MOST_COMMENT_ROWS = 5000


class Splitting(NamedTuple):
    """How a text file was cut into cells. `lengths` has the count of cells on its first lines."""

    separator: str
    is_given: bool
    lengths: Mapping[int, int]


def table_from_grid(
    grid: pl.DataFrame,
    options: GridOptions,
    splitting: Splitting | None = None,
    *,
    default_names: Sequence[str] = (),
    typed: Callable[[int, pl.Series], pl.Series | None] = lambda place, lines: None,
) -> Table:
    """Build a table from a grid of text: find the header, drop non-data rows and read numbers.

    `grid` has a column of line numbers, then columns of text with null for an empty cell.
    `splitting` is None for a spreadsheet. `typed(place, lines)` may return the cells on some lines
    of a column in their own type, such as dates.
    """
    rows = _Rows(grid, options)
    top = rows.top(options.header_row, splitting.lengths if splitting else {})
    header = rows.find_header(top, options)
    unnamed = [None] * int(top.numeric_columns.argmax()) if default_names else []
    names: list[str | None] = [*unnamed, *default_names] if header is None else top.names(header)
    rows.drop_top(top, header, keep_titles=bool(options.first_line))
    rows.drop(comment_rows(rows.cells, top), "as a comment")
    if not options.last_line:
        foot = foot_start(rows.cells, rows.lines, top)
        rows.drop(range(foot, rows.cells.height), "below the table")
    rows.drop(stray_rows(rows.cells, top, header), "as a rule or a repeated header")
    if rows.cells.is_empty():
        raise InputError("The file has no rows of data.")
    if splitting:
        rows.check_lengths(top, header, names, splitting)
    places = rows.name_columns(names)
    stage("Reading numbers")
    numbers = read_numbers(rows.cells, options.decimal, splitting.separator if splitting else None)
    if numbers.unsure:
        row, text = numbers.unsure
        rows.doubts.append(
            f"Line {rows.lines[row]:,} has {text!r}, which could have a decimal mark or a "
            "thousands separator. Set `decimal` to `.` or `,`."
        )
    totals = [] if options.last_line else total_rows(rows.cells, numbers.frame)
    kept = rows.drop(totals, "as the total of other rows")
    own_types = {name: typed(place, rows.lines) for name, place in places.items()}
    roles = {} if header is None else top.flagged_roles(header)
    header_row = 0 if header is None else top.lines[header]
    settled = options._replace(decimal=numbers.decimal, header_row=header_row)._asdict()
    return Table(
        rows.cells.with_columns(c.alias(name) for name, c in own_types.items() if c is not None),
        numbers.frame if kept is None else numbers.frame.filter(kept),
        options={name: value for name, value in settled.items() if value is not None},
        notes=(*rows.notes, *numbers.notes),
        doubts=tuple(rows.doubts),
        columns={
            name: Column(role=roles.get(at), unit_in_cells=numbers.units.get(name, ""))
            for name, at in places.items()
            if at in roles or name in numbers.units
        },
    )


class _Rows:
    """The rows still in the table, with their line numbers and the notes on dropped rows."""

    def __init__(self, grid: pl.DataFrame, options: GridOptions) -> None:
        self.lines, *columns = grid
        self.cells = pl.DataFrame(columns)
        self.notes: list[str] = []
        self.doubts: list[str] = []
        if all(column.has_nulls() for column in self.cells):
            self._keep(self.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
        if options.first_line:
            self._keep(
                (self.lines >= options.first_line) | (self.lines == (options.header_row or 0))
            )
        if options.last_line:
            self._keep(self.lines <= options.last_line)
        if self.cells.is_empty():
            is_limited = options.first_line or options.last_line
            limited = " from `first_line` to `last_line`" if is_limited else ""
            raise InputError(f"The file has no rows of data{limited}.")

    def top(self, header_row: int | None, lengths: Mapping[int, int]) -> Excerpt:
        """The first rows, to well below any comments and the header."""
        comments = self.cells[:, 0].head(_MOST_COMMENT_ROWS).str.starts_with("#").cum_min().sum()
        size = sample_rows(self.cells) + int(max((self.lines <= (header_row or 0)).sum(), comments))
        return Excerpt(self.cells.head(size), self.lines.head(size).to_list(), lengths)

    def find_header(self, top: Excerpt, options: GridOptions) -> int | None:
        """The header's place in `top`, or None."""
        if (line := options.header_row) is not None:
            if line and line not in top.lines:
                raise InputError(
                    f"`header_row` is {line}, but no row of the file begins on that line."
                )
            return top.lines.index(line) if line else None
        header, unsure = top.find_header()
        if options.first_line and header:  # The table begins with its header, if it has one.
            return 0 if top.word_counts[0] else None
        if unsure is not None:
            self.doubts.append(
                f"{self._quote(unsure)} may or may not be the header. Set `header_row` to the "
                "header's line number, or to 0 if there is none."
            )
        return header

    def drop_top(self, top: Excerpt, header: int | None, *, keep_titles: bool) -> None:
        first = 0 if keep_titles and header is None else top.first_row(header)
        self._note(range(first if header is None else header), "above the table")
        if header is not None:
            self._note(range(header + 1, first), "as units or types")
        elif not top.data_columns.any():
            self.notes.append(
                "The first row was read as data. If it names the columns, set `header_row`."
            )
        self.lines, self.cells = self.lines[first:], self.cells[first:]

    def drop(self, rows: Sequence[int] | pl.Series, why: str) -> pl.Series | None:
        """Leave rows out, with a note. Returns flags for those that stay, or None if all do."""
        if not len(rows):
            return None
        self._note(rows, why)
        kept = pl.repeat(True, self.cells.height, eager=True).scatter(list(rows), False)
        self._keep(kept)
        return kept

    def check_lengths(
        self, top: Excerpt, header: int | None, names: Sequence[str | None], splitting: Splitting
    ) -> None:
        """Record a doubt or a note about rows whose number of cells would shift their columns.

        That is a row with an extra cell, or with a missing cell if blanks are the separator.
        """
        width = top.width if header is None else max(at for at, name in enumerate(names, 1) if name)
        if splitting.separator in BLANKS:
            odd = [pl.nth(at).is_not_null() for at in range(width, self.cells.width)]
            odd.append(pl.nth(width - 1).is_null())
        elif header is None:
            rare = [c.name for c in self.cells[:, width:] if c.count() * 4 <= self.cells.height]
            odd = [pl.col(name).is_not_null() for name in rare]
        else:
            # Where every line has as many separators as the header, no cell can have moved.
            lengths = set(top.lengths[header:]) - {None}
            width = max(width, lengths.pop() or 0) if len(lengths) == 1 else width
            odd = [pl.nth(at).is_not_null() for at in range(width, self.cells.width)]
        if (
            not odd
            or (rows := self.cells.select(pl.any_horizontal(odd))[:, 0].arg_true()).is_empty()
        ):
            return
        if FEWEST_IN_A_TRIANGLE <= self.cells.height <= self.cells.width + 1:
            filled = self.cells.select(pl.sum_horizontal(pl.all().is_not_null()).cast(int))[:, 0]
            if set(filled.diff()[1:]) in ({1}, {-1}):  # Half of a matrix.
                return
        said = f"{self._quote(rows[0])} does not have the {width} cells of the table's columns"
        said += f", nor do {len(rows) - 1:,} more." if len(rows) > 1 else "."
        if splitting.is_given:
            self.notes.append(said)
        else:
            self.doubts.append(
                f"{said} Correct the file, skip lines with `first_line` or `last_line`, or set "
                "`separator` to read it as it is."
            )

    def name_columns(self, names: Sequence[str | None]) -> dict[str, int]:
        """Name the columns, and drop those with no name and no cells. Returns their old places."""
        named = dict(enumerate(names))
        kept = [at for at, column in enumerate(self.cells) if named.get(at) or column.count()]
        places = dict(zip(Table.unique_names(map(named.get, kept)), kept, strict=True))
        columns = self.cells.get_columns()
        self.cells = pl.DataFrame({name: columns[at] for name, at in places.items()})
        return places

    def _quote(self, row: int) -> str:
        text = " ".join(cell for cell in self.cells.row(row) if cell)
        shown = f"{text[:50]}..." if len(text) > 50 else text
        return f"Line {self.lines[row]:,} ({shown!r})"

    def _keep(self, wanted: pl.Series) -> None:
        checkpoint()
        self.lines, self.cells = self.lines.filter(wanted), self.cells.filter(wanted)

    def _note(self, rows: Sequence[int] | pl.Series, why: str) -> None:
        if len(rows):
            more = f", with {len(rows) - 1:,} more" if len(rows) > 1 else ""
            self.notes.append(f"{self._quote(rows[0])} was left out {why}{more}.")

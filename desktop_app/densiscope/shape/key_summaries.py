"""Summarising a table as one row for each value of a key column."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from densiscope.api import NONE, Column, Flags, InputError, Ints, Kind, Position, Role, Table
from densiscope.columns.kinds import with_kinds
from densiscope.columns.roles import with_roles
from densiscope.columns.values import comparable, texts_of
from densiscope.expressions.formulas import NamedFormulas, blaming
from densiscope.expressions.syntax_tree import Form, Node, column_named
from densiscope.prepare.groups_and_times import group_keys
from densiscope.shape.derived_columns import with_cells
from densiscope.shape.formula_compilers import Baseline, KeyCompiler, parse_repeatable

_KEEPING_UNITS = {"sum", "total", "mean", "avg", "average", "median", "min", "max"}


class Keys:
    """The keys of a table's rows, numbered from 0 in the order in which they first appear.

    `of_rows` has each row's key, or `NONE` for a row that has no key or is not `wanted`.
    """

    def __init__(self, table: Table, name: str, wanted: Flags | None = None) -> None:
        self.table, self.name = table, name
        values = group_keys(table, name)
        self.is_missing: Flags = values.is_null().to_numpy()
        used = np.flatnonzero(~self.is_missing if wanted is None else wanted & ~self.is_missing)
        frame = pl.DataFrame({"key": values.gather(used), "row": used})
        firsts = frame.select(pl.col("row").min().over("key")).to_series().to_numpy()
        self.first_rows: Ints = used[firsts == used]
        self.of_rows: Ints = np.full(len(table), NONE, np.int32)
        self.of_rows[self.first_rows] = np.arange(len(self.first_rows))
        self.of_rows[used] = self.of_rows[firsts]
        self._used = used

    def __len__(self) -> int:
        return len(self.first_rows)

    @cached_property
    def rows_by_key(self) -> Ints:
        """The rows that have a key, sorted by key and then by their order in the table."""
        frame = pl.DataFrame({"key": self.of_rows[self._used], "row": self._used})
        return frame.sort("key", maintain_order=True)["row"].to_numpy()

    def commonest_rows(self, names: list[str]) -> pl.Series:
        """For each key, the first row that has its commonest combination of the columns' values.

        Rows with a gap do not count, and a key that has no other rows gets null.
        """
        values = {str(place): values_in(self.table, name) for place, name in enumerate(names)}
        rows = pl.DataFrame({"key": self.of_rows, **values}).with_row_index("row")
        tally = (
            rows.filter(pl.col("key") != NONE)
            .drop_nulls()
            .group_by("key", *values)
            .agg(pl.len(), pl.col("row").min())
        )
        keys, counts, firsts = (tally[name].to_numpy() for name in ("key", "len", "row"))
        # One number holds the count and the row, so that the greatest is the commonest and first.
        height, best = len(self.table), np.zeros(len(self), np.int64)
        np.maximum.at(best, keys, counts.astype(np.int64) * height + (height - 1 - firsts))
        return pl.Series(height - 1 - best % height).set(pl.Series(best == 0), None)


def values_in(table: Table, name: str) -> pl.Series:
    """Return a column in a form in which equal values are equal, with null for a gap."""
    is_number = table.columns[name].kind is Kind.NUMBER
    return comparable(table, name) if is_number else texts_of(table, name)


def summarised(keys: Keys, formulas: NamedFormulas, baseline: Baseline) -> Table:
    """Return a table with a row for each key: the key itself, then a column for each formula."""
    source, rows = keys.table, keys.rows_by_key
    table = _with_key_column(keys)
    if not len(keys):
        return table
    compiler = KeyCompiler(source, rows, keys.of_rows[rows], baseline)
    for name, formula in formulas:
        with blaming("summary", name):
            if taken := column_named(table, name):
                raise InputError(f"There is already a column {taken!r}. Choose another name.")
            tree = parse_repeatable(source, formula)
            read = _plain_columns(source, tree)
            if read and tree.word == "mode":
                table = _with_copy(table, name, source, read[0], keys.commonest_rows(read))
            else:
                cells, column = compiler.column_of(name, tree)
                if cells.dtype.is_numeric():
                    is_alike = read and tree.word in _KEEPING_UNITS
                    unit = source.columns[read[0]].unit if is_alike else ""
                    column = Column(Kind.NUMBER, Role.FEATURE, unit=column.unit or unit)
                table = with_cells(table, [(cells.head(len(keys)), column)])
        compiler.earlier[name] = replace(tree, parts=tree.parts[:1]) if read else tree
    return with_roles(with_kinds(replace(table, position=_position_in(table, source.position))))


def _plain_columns(table: Table, call: Node) -> list[str]:
    """The columns that are a call's arguments, or none if it has any other argument or clause."""
    if call.form is not Form.CALL or call.clauses:
        return []
    names = [part.form is Form.NAME and column_named(table, part.word) for part in call.parts]
    return [str(name) for name in names] if all(names) else []


def _with_key_column(keys: Keys) -> Table:
    source, name = keys.table, keys.name
    empty = Table(
        pl.DataFrame(),
        pl.DataFrame(),
        options=source.options,
        notes=source.notes,
        is_typed=source.is_typed,
        file_name=source.file_name,
    )
    column = source.columns[name]
    if column.kind is Kind.DATETIME:
        days = group_keys(source, name).gather(keys.first_rows).alias(name)
        return with_cells(empty, [(days, Column(Kind.DATETIME, Role.TIMESTAMP))])
    table = _with_copy(empty, name, source, name, pl.Series(keys.first_rows))
    role = Role.NAME if column.role is Role.NAME else Role.ID
    return replace(table, columns={name: replace(table.columns[name], role=role)})


def _with_copy(table: Table, name: str, source: Table, copied: str, rows: pl.Series) -> Table:
    """Add some cells of a source column just as the file had them, to be read in the same way."""
    numbers = [source.numbers[copied].gather(rows).alias(name)] if copied in source.numbers else []
    column = replace(source.columns[copied], clock=None, made_from=None, name_in_file=None)
    return replace(
        table,
        cells=pl.DataFrame([*table.cells, source.cells[copied].gather(rows).alias(name)]),
        numbers=pl.DataFrame([*table.numbers, *numbers]),
        columns={**table.columns, name: column},
    )


def _position_in(table: Table, position: Position | None) -> Position | None:
    """The source's position, if the summaries have its columns."""
    if not (position and position.x in table.numbers and position.y in table.numbers):
        return None
    height = position.z if position.z and position.z in table.numbers else None
    return Position(position.x, position.y, height, crs=position.crs)

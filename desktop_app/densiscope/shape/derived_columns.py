"""Adding columns that are worked out from the others."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from densiscope.api import Column, InputError, Kind, Role, Table
from densiscope.columns.kinds import with_kinds
from densiscope.columns.roles import find_position, with_roles
from densiscope.columns.times import share_times
from densiscope.expressions.formulas import NamedFormulas, blaming
from densiscope.expressions.syntax_tree import column_named
from densiscope.shape.formula_compilers import Baseline, RowCompiler, parse_repeatable


def with_derived(source: Table, formulas: NamedFormulas, baseline: Baseline) -> Table:
    """Return the table with a column for each formula. A formula may use the columns before it."""
    table = source
    for name, formula in formulas:
        with blaming("derived column", name):
            if taken := column_named(table, name):
                raise InputError(f"There is already a column {taken!r}. Choose another name.")
            tree = parse_repeatable(table, formula)
            cells, column = RowCompiler(table, baseline).column_of(name, tree)
        before, table = table, with_kinds(with_cells(table, [(cells, column)]))
        share_times(before, table)
    before, table = table, _with_new_roles(table, source)
    share_times(before, table)
    share_times(table, source)
    return table


def with_cells(table: Table, added: Sequence[tuple[pl.Series, Column]]) -> Table:
    """Return the table with more columns, whose cells already have their types."""
    numbers = [cells.cast(pl.Float64) for cells, _ in added if cells.dtype.is_numeric()]
    return replace(
        table,
        cells=pl.DataFrame([*table.cells, *(cells for cells, _ in added)]),
        numbers=pl.DataFrame([*table.numbers, *numbers]),
        columns={**table.columns, **{cells.name: column for cells, column in added}},
    )


def _with_new_roles(table: Table, source: Table) -> Table:
    """Give the derived columns their roles, and choose the position and default columns again.

    A derived position replaces the file's, unless only the file's is known to lie on a map.
    """
    added = [name for name in table.numbers.columns if name not in source.columns]
    old, new = source.position, find_position(replace(table, numbers=table.numbers.select(added)))
    keeps_old = old and (not new or old.is_geometry or (old.crs and not new.crs))
    table = with_roles(replace(table, position=old if keeps_old else new, features=()))
    if source.matrix is not None or source.is_distances or keeps_old:
        return replace(table, features=source.features)
    if table.position or not source.features:
        return table
    kinds = {source.columns[name].kind for name in source.features}
    more = [
        name
        for name in table.features
        if name not in source.columns and table.columns[name].role is Role.FEATURE
    ]
    return replace(table, features=(*source.features, *more)) if kinds == {Kind.NUMBER} else table

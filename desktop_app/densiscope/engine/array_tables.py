"""A caller's arrays as a table, or as further columns of one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from densiscope.api import Array, Column, Distances, InputError, Kind, Role, SparseRows, Table
from densiscope.columns.settling import settled
from densiscope.columns.sparsity import is_sparse
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Source
from densiscope.host.forking import require_usable_polars
from densiscope.prepare.row_arrays import with_gaps_as_none

if TYPE_CHECKING:
    import polars as pl


def table_of(source: Source, settings: Settings) -> Table:
    """A caller's array as a table, in which no column is taken for an id or a class."""
    require_usable_polars()
    import polars as pl

    values, metric = source.rows(settings).values, source.registry.metrics[settings.metric]
    if isinstance(values, SparseRows):
        return Table.from_sparse(values)
    if isinstance(values, Distances):
        cells = pl.DataFrame({"index": values.rows})
        return Table(cells, cells.cast(pl.Float64), columns={"index": Column(Kind.NUMBER, Role.ID)})
    names = [usual[0] for usual in metric.columns] or Table.unique_names([None] * values.shape[1])
    return _table_of_features(table_with_columns(values, names))


def table_for_goal(points: Any) -> Table:
    """A caller's array or list as a settled table, since goals ask their questions of tables."""
    require_usable_polars()
    values = rows_of(points)
    names = Table.unique_names([None] * values.shape[1])
    return settled(_table_of_features(table_with_columns(values, names)))


def rows_of(points: Any) -> Array:
    """A caller's array or list as a matrix with a row for each point. Masked cells become None."""
    if isinstance(points, str | bytes):
        raise InputError("Rows are an array, a table or a list. To open a file, use read_table.")
    points = np.asarray(SparseRows.of(points)) if is_sparse(points) else points
    values = points if isinstance(points, np.ndarray) else np.array(points, object)
    if np.ma.isMaskedArray(values):
        values = np.where(np.ma.getmaskarray(values), None, values)  # type: ignore[call-overload]
    if values.ndim == 1 and values.dtype == object and any(map(np.ndim, values)):
        if len(set(map(np.shape, values))) > 1:
            raise InputError("The rows must all have one length.")
        values = np.stack(values.tolist())  # A pandas series of vectors.
    if values.ndim not in (1, 2):
        raise InputError(f"points must have one row a point, and not the shape {values.shape}.")
    return values[:, None] if values.ndim == 1 else values


def table_with_columns(values: Array, names: Sequence[str]) -> Table:
    """A matrix as a table whose columns have these names."""
    import polars as pl

    cells = {name: series_of(values[:, place]) for place, name in enumerate(names)}
    return Table.from_frame(pl.DataFrame(cells))


def _table_of_features(table: Table) -> Table:
    columns = {
        each.name: Column(Kind.NUMBER if each.dtype.is_numeric() else Kind.CATEGORY, Role.FEATURE)
        for each in table.cells
    }
    return replace(table, columns=columns, features=tuple(columns))


def with_arrays(table: Table, added: Mapping[str, object]) -> Table:
    """A settled table with more columns, such as groups and times, that came as one value a row.

    Their numbers stay plain numbers, even if they have the size of Unix times.
    """
    import polars as pl

    if not added:
        return table
    arrays = {name: np.asarray(values) for name, values in added.items()}
    for name, values in arrays.items():
        if values.shape != (len(table),):
            raise InputError(
                f"There are {len(table):,} rows, and {name} has the shape {values.shape}."
            )
        if values.dtype.kind in "mM":  # polars takes only some of NumPy's units.
            arrays[name] = values.astype(f"{values.dtype.kind}8[us]")
    more = Table.from_frame(pl.DataFrame({n: series_of(v) for n, v in arrays.items()}))
    plain = dict.fromkeys(more.numbers.columns, Column(Kind.NUMBER, Role.FEATURE))
    more = settled(replace(more, columns=plain))
    numbers = [each for each in table.numbers if each.name not in added]
    return replace(
        table,
        cells=table.cells.with_columns(more.cells),
        numbers=pl.DataFrame([*numbers, *more.numbers]),
        columns={**table.columns, **more.columns},
    )


def series_of(values: Any) -> pl.Series:
    """Return an array as a column. Objects stay numbers if all are numbers, or else become text."""
    import polars as pl

    if values.dtype != object:
        return pl.Series(values, nan_to_null=values.dtype.kind == "f")
    cells = with_gaps_as_none(values.tolist())
    if all(isinstance(cell, int | float | np.number | None) for cell in cells):
        return pl.Series(cells, strict=False)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)

"""From a path or a data frame to a checked table. Importing this loads no polars."""

import stat
import sys
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from densiscope.api import InputError, Parameter, SparseRows, Table, Value, stage
from densiscope.columns.chosen_kinds import KINDS, with_chosen_kinds
from densiscope.columns.coordinate_systems import with_declared_system
from densiscope.columns.distance_tables import with_distances_recognised
from densiscope.columns.settling import (
    TABLE_OPTIONS,
    settled,
    with_options,
)
from densiscope.columns.times import describe_date_doubt, doubtful_dates
from densiscope.host.forking import require_usable_polars
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry
from densiscope.storage.formats import has_own_reader, reader_for
from densiscope.storage.project import is_project, load_project
from densiscope.storage.signatures import refuse_if_misnamed


def options_for(path: Path, registry: Registry) -> dict[str, Parameter]:
    """The options that a file takes, by name: its reader's, and those for any table."""
    own = () if is_project(path) else reader_for(path, registry).parameters
    options = {parameter.name: parameter for parameter in own}
    return options | {each.name: each for each in TABLE_OPTIONS if each.name not in options}


def open_table(path: Path, registry: Registry, options: Mapping[str, object] = {}) -> Table:
    """Read a file into a settled table. An option that is absent or None is worked out.

    A project file gives its data.
    """
    known, kinds = options_for(path, registry), None
    if KINDS not in known:  # A third party's reader may have an option of that name.
        kinds, options = options.get(KINDS), {n: v for n, v in options.items() if n != KINDS}
    for name, value in options.items():
        if name not in known and value is not None:
            raise InputError(
                f"There is no option {name!r} for {path.name}. Its options are: {', '.join(known)}."
            )
    values = {name: parameter.parse(options.get(name)) for name, parameter in known.items()}
    general = {name: values.pop(name) for name in known if known[name] in TABLE_OPTIONS}
    require_usable_polars()
    table = (
        load_project(path, data_only=True).table
        if is_project(path)
        else _read(path, registry, values)
    )
    table = with_options(with_chosen_kinds(table, kinds or {}), general)
    if is_project(path):
        return table
    doubts = (describe_date_doubt(table, name) for name in doubtful_dates(table, table.features))
    return replace(table, doubts=(*table.doubts, *doubts))


def read_unambiguous(path: Path, registry: Registry, options: Mapping[str, object]) -> Table:
    """Read a file, and raise `InputError` if its cells can be read in more than one way.

    This is for callers that have no user to ask. Ambiguous dates raise an error later, and only if
    those dates are used.
    """
    return without_cell_doubts(open_table(path, registry, options))


def without_cell_doubts(table: Table) -> Table:
    """The table, or an `InputError` if it has a doubt that is not about dates."""
    about_dates = len(doubtful_dates(table, table.features))
    if doubts := table.doubts[: len(table.doubts) - about_dates]:
        raise InputError(" ".join(doubts))
    return table


def _read(path: Path, registry: Registry, options: Mapping[str, Value]) -> Table:
    reader = reader_for(path, registry)
    _require_file(path)
    stage(f"Reading {path.name}")
    try:
        with guarding(registry.readers.culprit(reader.name)):
            table = reader.read(path, **options)
            _check(table)
        if table.cells.is_empty():
            raise InputError(f"{path.name} has no rows of data.")
        table = with_distances_recognised(
            settled(with_declared_system(replace(table, file_name=path.name)))
        )
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path.name}.") from None
    except InputError:
        refuse_if_misnamed(path, reader)
        raise
    if not table.numbers.width or table.doubts:
        refuse_if_misnamed(path, reader)
    if path.suffix and not has_own_reader(path, registry) and not table.features:
        note = (
            f"Densiscope does not know {path.suffix} files, so it read {path.name} as a text "
            "table, like CSV."
        )
        return replace(table, notes=(note, *table.notes), is_guessed=True)
    return table


def table_from(points: Any) -> Table:
    """A settled table from a polars or pandas data frame."""
    import polars as pl

    require_usable_polars()
    if isinstance(points, pl.LazyFrame):
        points = points.collect()
    names = Table.unique_names(map(str, points.columns))
    if isinstance(points, pl.DataFrame):
        columns = points.get_columns()
    else:
        columns = [_from_pandas(points.iloc[:, at]) for at in range(len(names))]
    return settled(Table.from_frame(pl.DataFrame(dict(zip(names, columns, strict=True)))))


def _from_number_objects(column: Any) -> Any:
    """A pandas column of Python's integers or decimals, as databases give them. None for others."""
    import polars as pl

    missing = column.isna().to_numpy()
    if missing.all() or not all(type(cell) in (int, Decimal) for cell in column[~missing]):
        return None
    cells = [None if gap else cell for cell, gap in zip(column, missing, strict=True)]
    if all(abs(cell) < 2**127 and cell == int(cell) for cell in cells if cell is not None):
        whole = [None if cell is None else int(cell) for cell in cells]
        is_long = any(abs(cell) >= 2**63 for cell in whole if cell)
        return pl.Series(whole, dtype=pl.Int128 if is_long else pl.Int64)
    return pl.Series([None if cell is None else float(cell) for cell in cells], dtype=pl.Float64)


def _from_pandas(column: Any) -> Any:
    import polars as pl

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values = column.to_numpy()
        if not np.isnan(values).any():
            return pl.Series(values)
    if column.dtype == object and (numbers := _from_number_objects(column)) is not None:
        return numbers
    column = column.infer_objects()
    # Times with a zone go by their text below, because polars lacks some of pandas' zones.
    if column.dtype.kind in "mM" and isinstance(column.dtype, np.dtype):
        return pl.from_pandas(column)
    missing = column.isna().to_numpy()
    cells = column[~missing]
    if len(cells) and all(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
        lists = [
            None if gap else np.asarray(cell).tolist()
            for cell, gap in zip(column, missing, strict=True)
        ]
        return pl.Series(lists, strict=False)
    if column.dtype.kind not in "biuf":
        texts = [None if gap else str(value) for value, gap in zip(column, missing, strict=True)]
        return pl.Series(texts, dtype=pl.String)
    if missing.any() and column.dtype.kind in "iu":  # As floats, long ids would lose digits.
        return pl.Series(column.to_numpy(na_value=0, dtype=column.dtype.type)).scatter(
            np.flatnonzero(missing), None
        )
    if missing.any():
        return pl.Series(column.to_numpy(float, na_value=float("nan")), nan_to_null=True)
    return pl.Series(column.to_numpy())


def _require_file(path: Path) -> None:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path} is a folder, not a file.")
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
        path.open("rb").close()
    except OSError as error:
        message = f"Cannot open {path}: {error.strerror or error}."
        # Windows locks open files.
        if isinstance(error, PermissionError) and sys.platform == "win32":
            message += " If it is open in another program, such as Excel, close it there."
        raise InputError(message) from None
    if not status.st_size:
        raise InputError(f"{path} is empty.")


def _check(table: object) -> None:
    """Raise `TypeError` or `ValueError` if a reader returned an inconsistent table."""
    import polars as pl

    if not isinstance(table, Table):
        raise TypeError(f"It returned a {type(table).__name__}, not a Table.")
    if not isinstance(table.cells, pl.DataFrame) or not isinstance(table.numbers, pl.DataFrame):
        raise TypeError("Its cells and numbers must be polars data frames.")
    if table.numbers.width and table.numbers.height != table.cells.height:
        raise ValueError("Its numbers and cells differ in length.")
    if not {*table.features, *table.numbers.columns, *table.columns} <= set(table.cells.columns):
        raise ValueError("Its numbers, features and columns must be among those of its cells.")
    if table.matrix is not None and (
        not isinstance(table.matrix, SparseRows) or len(table.matrix) != len(table)
    ):
        raise ValueError("Its matrix must be SparseRows, as long as its cells.")
    if table.position and not {table.position.x, table.position.y} <= set(table.numbers.columns):
        raise ValueError("Its position must name columns of its numbers.")
    if any(dtype != pl.Float64 for dtype in table.numbers.dtypes):
        raise TypeError("Its numbers must be Float64.")
    for remarks in (table.notes, table.doubts):
        if isinstance(remarks, str) or not all(isinstance(remark, str) for remark in remarks):
            raise TypeError("Its notes and doubts must be tuples of text.")

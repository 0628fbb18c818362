"""From a path or a data frame to a checked table. Importing this loads no polars."""

import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from densiscope.api import InputError, Reader, Table, stage
from densiscope.host.guards import guarding
from densiscope.host.registry import Registry
from densiscope.storage.project import is_project, load_project


def reader_for(path: Path, registry: Registry) -> Reader:
    """The reader with the longest matching extension, or else the one for delimited text."""
    name = path.name.lower()
    matches = {
        (name.endswith(extension), len(extension)): reader
        for reader in registry.readers
        for extension in reader.extensions
        if name.endswith((extension, f"{extension}.gz"))
    }
    return matches[max(matches)] if matches else registry.readers["delimited"]


def open_table(path: Path, registry: Registry, options: Mapping[str, object] = {}) -> Table:
    """Read a file. An option that is absent or None is worked out from the file."""
    reader = reader_for(path, registry)
    known = {parameter.name: parameter for parameter in reader.parameters}
    for name, value in options.items():
        if name not in known and value is not None:
            offer = f"Its options are: {', '.join(known)}." if known else "It has none."
            raise InputError(f"The {reader.name} reader has no option {name!r}. {offer}")
    values = {name: parameter.parse(options.get(name)) for name, parameter in known.items()}
    _require_file(path)
    stage(f"Reading {path.name}")
    try:
        with guarding(registry.readers.culprit(reader.name)):
            table = reader.read(path, **values)
            _check(table)
    except MemoryError:
        raise InputError(f"There is not enough memory to read {path.name}.") from None
    if table.cells.is_empty():
        raise InputError(f"{path.name} has no rows of data.")
    return table


def read_without_doubt(path: Path, registry: Registry, options: Mapping[str, object]) -> Table:
    """Read a file for a caller who cannot be asked, so a doubt is an error.

    A project file gives its data.
    """
    if is_project(path):
        return load_project(path, data_only=True).table
    table = open_table(path, registry, options)
    if table.doubts:
        raise InputError(" ".join(table.doubts))
    return table


def table_from(points: Any) -> Table:
    """A table from a polars or pandas data frame."""
    import polars as pl

    if isinstance(points, pl.LazyFrame):
        points = points.collect()
    names = Table.unique_names(map(str, points.columns))
    if isinstance(points, pl.DataFrame):
        columns = points.get_columns()
    else:
        columns = [_from_pandas(points.iloc[:, at]) for at in range(len(names))]
    return Table.from_frame(pl.DataFrame(dict(zip(names, columns, strict=True))))


def _from_pandas(column: Any) -> Any:
    import polars as pl

    column = column.infer_objects()
    missing = column.isna().to_numpy()
    if column.dtype.kind not in "biuf":
        texts = [None if gap else str(value) for value, gap in zip(column, missing, strict=True)]
        return pl.Series(texts, dtype=pl.String)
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
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from None
    if not status.st_size:
        raise InputError(f"{path} is empty.")


def _check(table: object) -> None:
    import polars as pl

    if not isinstance(table, Table):
        raise TypeError(f"It returned a {type(table).__name__}, not a Table.")
    if not isinstance(table.cells, pl.DataFrame) or not isinstance(table.numbers, pl.DataFrame):
        raise TypeError("Its cells and numbers must be polars data frames.")
    if table.numbers.width and table.numbers.height != table.cells.height:
        raise ValueError("Its numbers and cells differ in length.")
    if not set(table.features) | set(table.numbers.columns) <= set(table.cells.columns):
        raise ValueError("Its numbers and features must be among the columns of its cells.")
    if any(dtype != pl.Float64 for dtype in table.numbers.dtypes):
        raise TypeError("Its numbers must be Float64.")
    for remarks in (table.notes, table.doubts):
        if isinstance(remarks, str) or not all(isinstance(remark, str) for remark in remarks):
            raise TypeError("Its notes and doubts must be tuples of text.")

"""A table from a file whose columns have types of their own."""

import polars as pl

from densiscope.api import Table


def typed_table(columns: list[pl.Series]) -> Table:
    """The columns in their order. A blank or repeated name is replaced."""
    names = Table.unique_names(column.name for column in columns)
    return Table.from_frame(pl.DataFrame(dict(zip(names, columns, strict=True))))

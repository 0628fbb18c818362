"""Apache Parquet."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from densiscope.api import InputError, Reader, Table, checkpoint, hookimpl, require_memory

if TYPE_CHECKING:
    import polars as pl


def read(path: Path) -> Table:
    import polars as pl

    try:
        with path.open("rb") as file:
            scan = pl.scan_parquet(file)
            height = scan.select(pl.len()).collect().item()
            parts = [scan.head(0).collect()]
            require_memory(height * parts[0].width * 16, f"Reading {path.name}")
            done = 0
            for part in scan.collect_batches():
                parts.append(part)
                done += part.height
                checkpoint(done / height)
                left = part.estimated_size() * (height - done) / max(part.height, 1)
                require_memory(left, f"Reading {path.name}")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path.name} is not a Parquet file that can be read: {reason}.") from None
    columns = [part for column in pl.concat(parts) for part in _spread(column)]
    names = Table.unique_names(column.name for column in columns)
    return Table.from_frame(pl.DataFrame(dict(zip(names, columns, strict=True))))


def _spread(column: pl.Series) -> list[pl.Series]:
    """A column of vectors, as embeddings are stored, becomes a column for each element."""
    import polars as pl

    if not isinstance(column.dtype, pl.List | pl.Array) or not column.dtype.inner.is_numeric():
        return [column]
    lists = column.cast(pl.List(column.dtype.inner))
    lengths = lists.list.len().drop_nulls().unique()
    if len(lengths) != 1 or not lengths[0]:
        return [column]
    names = [f"{column.name}_{at + 1}" for at in range(lengths[0])]
    return lists.list.to_struct(fields=names).struct.unnest().get_columns()


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("parquet", read, (".parquet", ".pq"), label="Parquet")]

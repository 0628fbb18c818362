"""NumPy arrays. Pickled objects are never loaded."""

from dataclasses import replace
from pathlib import Path
from tokenize import TokenError

import numpy as np

from densiscope.api import InputError, Reader, Table, checkpoint, hookimpl


def read(path: Path) -> Table:
    import polars as pl

    from densiscope_plugins.readers.grid.cell_splitting import require_room

    try:
        # Mapping the file checks the header's claim against its size, and allocates nothing.
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, TypeError, SyntaxError, TokenError) as error:
        raise InputError(f"{path.name} is not a whole .npy file of plain values: {error}") from None
    except OSError as error:
        if not getattr(error, "winerror", None):
            raise
        # Windows refuses to map more than the file holds, and blames the memory.
        raise InputError(f"{path.name} is not a whole .npy file: its end is missing.") from None
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)) or not array.nbytes:
        raise InputError(f"{path.name} has the shape {array.shape}, which is not rows by columns.")
    require_room(len(array), array.size // len(array), array.itemsize + 8)
    parts = [array[name] for name in fields] if fields else list(array.reshape(len(array), -1).T)
    columns: list[pl.Series] = []
    for name, part in zip(Table.unique_names(fields or [""] * len(parts)), parts, strict=True):
        checkpoint(len(columns) / len(parts))
        if part.ndim > 1 or part.dtype.kind not in "biufUSM":
            raise InputError(f"{path.name} holds {array.dtype}, which is not numbers or text.")
        if part.dtype.kind in "SM":
            part = np.char.decode(part.astype(bytes), errors="replace")
        wide = part.dtype.kind == "f" and part.itemsize != 4
        # A copy in this machine's byte order, which also lets go of the file.
        columns.append(
            pl.Series(name, np.array(part, "f8" if wide else part.dtype.newbyteorder("=")))
        )
    table = Table.from_frame(pl.DataFrame(columns))
    return table if fields else replace(table, features=tuple(table.numbers.columns))


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("npy", read, (".npy",), label="NumPy array")]

"""What a file writer declares, and what it is given to write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, BinaryIO

from densiscope.api.table import Table

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Export:
    """The rows to write, in `frame`.

    `source` is the table that they came from, or None for a table that the app made, such as the
    cluster table. `positions` has two columns that place each row: across, then up. `plain` says
    that another program reads the output, so nothing may be added for a spreadsheet's sake.
    """

    frame: pl.DataFrame
    source: Table | None = None
    _: KW_ONLY
    positions: pl.DataFrame | None = None
    plain: bool = False


@dataclass(frozen=True)
class Writer:
    """A named file format. `write(export, file)` writes to a binary file that is already open.

    `extensions` are in lower case, with the dot. A format that `needs_positions` is not offered
    for the cluster table.
    """

    name: str
    write: Callable[[Export, BinaryIO], object]
    extensions: tuple[str, ...]
    _: KW_ONLY
    label: str = ""
    needs_positions: bool = False

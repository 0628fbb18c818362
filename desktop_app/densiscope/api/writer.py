"""What a file writer declares, and what it is given to write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, BinaryIO

from densiscope.api.columns import Position
from densiscope.api.table import Table

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Export:
    """The rows to write, in `frame`.

    `source` is the table that was clustered. `coordinates` has each row's x, y and perhaps z,
    as `position` describes them; both are None for a table with no position. `extension`
    is that of the file. `plain` says that another program reads the output, so nothing may be
    added for a spreadsheet's sake.
    """

    frame: pl.DataFrame
    source: Table | None = None
    _: KW_ONLY
    position: Position | None = None
    coordinates: pl.DataFrame | None = None
    extension: str = ""
    plain: bool = False


@dataclass(frozen=True)
class Writer:
    """A named file format. `write(export, file)` writes to a binary file that is already open.

    `extensions` are in lower case, with the dot. A format that `needs_positions` is not offered
    for a table that has none.
    """

    name: str
    write: Callable[[Export, BinaryIO], object]
    extensions: tuple[str, ...]
    _: KW_ONLY
    label: str = ""
    needs_positions: bool = False

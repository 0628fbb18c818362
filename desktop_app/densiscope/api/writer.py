"""What a file writer declares, and what it is given to write."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, BinaryIO

from densiscope.api.arrays import Array
from densiscope.api.columns import Position
from densiscope.api.table import Table

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Sheet:
    """A named table in a workbook, to be formatted for a person to read.

    `number_formats` has a spreadsheet's format code, such as "0.0%", for some columns by name.
    `source` is the table that the rows came from, if they are the user's own.
    """

    name: str
    frame: pl.DataFrame
    _: KW_ONLY
    number_formats: Mapping[str, str] = field(default_factory=dict)
    source: Table | None = None


@dataclass(frozen=True, eq=False)
class Export:
    """The rows to write, in `frame`.

    `source` is the table that was clustered. `coordinates` has each row's x, y and perhaps z,
    as `position` describes them; both are None for a table with no position. z times
    `metres_per_z` is a height in metres.

    Rows that are areas, such as clusters, have `shapes` in place of those two: an array with a
    shapely geometry or None for each row, in the coordinate system `crs`, with longitude first.

    `stem` and `extension` make up the name of the file. `plain` says that another program reads
    the output, so nothing may be added for a spreadsheet's sake.

    `sheets` is given only to a writer that `takes_sheets`, which then writes those in place of
    `frame`.

    A writer appends to `notes` a sentence on anything that the format made it change.
    """

    frame: pl.DataFrame
    source: Table | None = None
    _: KW_ONLY
    position: Position | None = None
    coordinates: pl.DataFrame | None = None
    metres_per_z: float = 1.0
    shapes: Array | None = None
    crs: str | None = None
    stem: str = "rows"
    extension: str = ""
    plain: bool = False
    sheets: tuple[Sheet, ...] = ()
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Writer:
    """A named file format. `write(export, file)` writes to a binary file that is already open.

    `extensions` are in lower case, with the dot. A format that `needs_positions` is not offered
    for a table that has none, unless it `takes_shapes` and the export has those. A format that
    `takes_sheets` is also offered for the report.
    """

    name: str
    write: Callable[[Export, BinaryIO], object]
    extensions: tuple[str, ...]
    _: KW_ONLY
    label: str = ""
    needs_positions: bool = False
    takes_shapes: bool = False
    takes_sheets: bool = False

"""What a file reader declares and returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

from densiscope.api.parameters import Parameter, Value

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file.

    `cells` holds them as the file had them, and is what exports write back. `numbers` holds the
    numeric columns again under the same names, as Float64 with null where a cell is no number.

    `options` are the reader's parameters as it settled them. `notes` say what it did with
    anything that was not a plain row, and `doubts` what it could not settle.
    """

    cells: pl.DataFrame
    numbers: pl.DataFrame
    _: KW_ONLY
    options: Mapping[str, Value] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.cells.height

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Table:
        """A table from columns that already have their types."""
        import polars as pl

        return cls(frame, frame.select(pl.selectors.numeric().cast(pl.Float64)))


@dataclass(frozen=True)
class Reader:
    """A named file format. `read(path, **parameters)` returns a `Table`.

    `extensions` are in lower case, with the dot.
    """

    name: str
    read: Callable[..., Table]
    extensions: tuple[str, ...]
    _: KW_ONLY
    label: str = ""
    parameters: tuple[Parameter, ...] = ()

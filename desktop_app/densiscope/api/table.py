"""The rows of a file, as a reader returns them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from densiscope.api.columns import Column, Kind, Position, Role
from densiscope.api.parameters import Value
from densiscope.api.sparse import SparseRows

if TYPE_CHECKING:
    import polars as pl

_SHOWN_VALUES = 6


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of a file.

    `cells` holds them as the file had them, and is what exports write back. `numbers` holds the
    numeric columns again under the same names, as Float64 with null where a cell is no number.

    `options` are the reader's parameters as it settled them, and `choices` the values worth
    offering for each. `notes` say what it did with anything that was not a plain row, and
    `doubts` what it could not settle. `is_typed` says that the format stores types, so a cell
    that is text was meant as text.

    `columns` describes each column, `position` names those that place a row, and `features` those
    to cluster on by default. A reader gives what its format declares, and the app fills in the
    rest when it opens the file, along with `file_name`. It sets `is_guessed` if no reader knew
    the extension, and the file gave no numbers when it was read as text.

    `metadata` is what else the format's writer needs from the file, such as a header, under names
    that begin with the format's. A project keeps it.

    `matrix` holds the features again, if the file had them as a sparse matrix. Where they are too
    many for a column each, one column stands for them all: see `from_sparse`. `is_distances` says
    that the features are the distances between the rows.

    `text_vectors` is the app's own: the vectors of the texts that were compared by meaning. Copies
    made by `replace` share it, and a project keeps it.
    """

    MISSING: ClassVar[str] = (
        r"(?i)^\s*(|na|n/a|n\.a\.|-?nan|null|none|nil|missing|\\N|<na>|[?.]|[-–—]+"
        r"|#(n/a|name\?|[a-z/0_]+!))\s*$"
    )
    """A pattern for the ways to write that a number is missing."""
    NO_CRS: ClassVar[str] = (
        "The coordinate system is not known, so x and y are taken as plain numbers. If you know "
        "it, set `crs`, such as EPSG:4326 for longitude and latitude."
    )
    """The note for a map without a coordinate system. The app drops it once `crs` is given."""
    WITHHELD: ClassVar[str] = "withheld by"
    """In `metadata`: the name of a column that is not 0 in the rows that the file says to omit."""

    cells: pl.DataFrame
    numbers: pl.DataFrame
    _: KW_ONLY
    options: Mapping[str, Value] = field(default_factory=dict)
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    features: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    columns: Mapping[str, Column] = field(default_factory=dict)
    position: Position | None = None
    is_typed: bool = False
    metadata: Mapping[str, bytes] = field(default_factory=dict)
    file_name: str = ""
    is_guessed: bool = False
    matrix: SparseRows | None = None
    is_distances: bool = False
    text_vectors: dict[str, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.cells.height

    def column_with(self, role: Role) -> str | None:
        """The name of the first column that has this role."""
        return next((name for name, column in self.columns.items() if column.role is role), None)

    @property
    def scaled_z(self) -> str | None:
        """The column that copies z into the unit of x and y, if z has another unit."""
        z = self.position and self.position.z
        copies = (name for name, column in self.columns.items() if z and column.made_from == z)
        return next(copies, None)

    @property
    def matrix_column(self) -> str | None:
        """The column that stands for all of `matrix`, if there is one."""
        if self.matrix is None or len(self.features) != 1 or self.features[0] in self.numbers:
            return None
        return self.features[0]

    @classmethod
    def from_sparse(cls, matrix: SparseRows) -> Table:
        """A table whose one column, "matrix", stands for a sparse one and shows its top values."""
        import polars as pl

        shown: list[list[str]] = [[] for _ in range(len(matrix))]
        for line, column, value in zip(
            *(each.tolist() for each in matrix.largest(_SHOWN_VALUES)), strict=True
        ):
            shown[line].append(f"{matrix.name_of(column)}: {value:g}")
        counts = matrix.by_row(np.add, (matrix.values != 0).astype(int)).tolist()
        texts = [
            ", ".join([*parts, f"and {count - len(parts):,} more"] if count > len(parts) else parts)
            for parts, count in zip(shown, counts, strict=True)
        ]
        return cls(
            pl.DataFrame({"matrix": texts}, {"matrix": pl.String}),
            pl.DataFrame(),
            features=("matrix",),
            columns={"matrix": Column(Kind.VECTOR, Role.FEATURE)},
            is_typed=True,
            matrix=matrix,
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Table:
        """A table from columns that already have their types."""
        import polars as pl

        return cls(frame, frame.select(pl.selectors.numeric().cast(pl.Float64)), is_typed=True)

    @staticmethod
    def unique_names(names: Iterable[str | None]) -> list[str]:
        """Names for columns: a blank becomes "column 3", and a second "x" becomes "x_2"."""
        # polars would take a name such as "*" or "^a$" for a pattern that selects columns.
        wanted = [
            f"({name})" if name == "*" or (name[0], name[-1]) == ("^", "$") else name
            for name in (name or f"column {at}" for at, name in enumerate(names, 1))
        ]
        taken, repeats, unique = set(wanted), dict[str, int](), []
        for name in wanted:
            number = repeats.get(name, 0) + 1
            while number > 1 and f"{name}_{number}" in taken:
                number += 1
            repeats[name] = number
            unique.append(f"{name}_{number}" if number > 1 else name)
        return unique

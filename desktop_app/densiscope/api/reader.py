"""What a file reader declares."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass

from densiscope.api.columns import Position
from densiscope.api.parameters import Parameter
from densiscope.api.table import Table


@dataclass(frozen=True)
class Reader:
    """A named file format. `read(path, **parameters)` returns a `Table`.

    `extensions` are in lower case, with the dot.

    A reader that keeps its file's header in `Table.metadata` may give `declared_position`. It takes
    any table's metadata, and returns the position that the header declares, or None. New rows are
    then labelled rightly from a project for which an earlier version misread that header.
    """

    name: str
    read: Callable[..., Table]
    extensions: tuple[str, ...]
    _: KW_ONLY
    label: str = ""
    parameters: tuple[Parameter, ...] = ()
    declared_position: Callable[[Mapping[str, bytes]], Position | None] | None = None

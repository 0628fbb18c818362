"""What a file reader declares."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from densiscope.api.parameters import Parameter
from densiscope.api.table import Table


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

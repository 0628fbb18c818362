"""Fast, exact density-based clustering."""

from densiscope.host.garbage import without_collecting

with without_collecting():
    from densiscope.api import InputError, Result, Table
    from densiscope.scripting.public_functions import (
        alternatives,
        cluster,
        in_step,
        read_table,
        suggest,
        trace,
    )
    from densiscope.showing import show

__all__ = [
    "InputError",
    "Result",
    "Table",
    "alternatives",
    "cluster",
    "in_step",
    "read_table",
    "show",
    "suggest",
    "trace",
]


def __getattr__(name: str) -> str:
    """`__version__` is read from the package's metadata, and only when it is asked for."""
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib.metadata import version

    return version(__name__)

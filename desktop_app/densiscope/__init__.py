"""Fast, exact density-based clustering."""

from densiscope.api import InputError, Result, Table
from densiscope.scripting.functions import alternatives, cluster, read_table, suggest, trace

__all__ = [
    "InputError",
    "Result",
    "Table",
    "alternatives",
    "cluster",
    "read_table",
    "suggest",
    "trace",
]

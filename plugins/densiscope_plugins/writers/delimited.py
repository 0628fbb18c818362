"""CSV and tab-separated text."""

from functools import partial
from typing import BinaryIO

from densiscope.api import Export, Writer, hookimpl


def write(export: Export, file: BinaryIO, separator: str) -> None:
    from densiscope_plugins.writers._delimited import write_delimited

    write_delimited(export, file, separator)


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        Writer("csv", partial(write, separator=","), (".csv",), label="CSV"),
        Writer("tsv", partial(write, separator="\t"), (".tsv",), label="Tab-separated text"),
    ]

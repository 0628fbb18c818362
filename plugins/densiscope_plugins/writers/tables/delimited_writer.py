"""CSV and tab-separated text."""

from typing import BinaryIO

from densiscope.api import Export, Writer, hookimpl


def write(export: Export, file: BinaryIO) -> None:
    from densiscope_plugins.writers.tables.delimited_text import write_delimited

    write_delimited(export, file)


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        Writer("csv", write, (".csv",), label="CSV"),
        Writer("tsv", write, (".tsv",), label="Tab-separated text"),
        Writer("text", write, (".txt",), label="Delimited text"),
    ]

"""Weka's ARFF, dense and sparse."""

from pathlib import Path

from densiscope.api import Reader, Table, hookimpl
from densiscope_plugins.readers.shared.text_blocks import ENCODING, Text


def read(path: Path, encoding: str | None = None) -> Table:
    from densiscope_plugins.readers.tables.arff_parser import parse

    text = Text(path, encoding)
    return text.described(parse(text.blocks()))


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [Reader("arff", read, (".arff",), label="Weka ARFF", parameters=(ENCODING,))]

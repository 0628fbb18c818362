"""JSON: GeoJSON features or plain records, as one document or as one a line."""

from pathlib import Path

from densiscope.api import Reader, Table, hookimpl
from densiscope_plugins.readers._text import ENCODING


def read(path: Path, encoding: str | None = None) -> Table:
    from densiscope_plugins.readers._json import read_json

    return read_json(path, encoding)


@hookimpl
def densiscope_readers() -> list[Reader]:
    extensions = (".geojson", ".json", ".jsonl", ".ndjson", ".geojsonl")
    return [Reader("geojson", read, extensions, label="JSON and GeoJSON", parameters=(ENCODING,))]

"""JSON: GeoJSON features or plain records, as one document or as one a line."""

from pathlib import Path

from densiscope.api import Reader, Table, hookimpl
from densiscope_plugins.readers.shared.text_blocks import ENCODING


def read(path: Path, encoding: str | None = None) -> Table:
    from densiscope_plugins.readers.maps.json_document import read_json

    return read_json(path, encoding)


@hookimpl
def densiscope_readers() -> list[Reader]:
    extensions = (".geojson", ".json", ".jsonl", ".ndjson", ".geojsonl")
    return [Reader("geojson", read, extensions, label="JSON and GeoJSON", parameters=(ENCODING,))]

"""Telling the user when a file's content is not what its name says."""

import re
from pathlib import Path
from typing import NamedTuple

from densiscope.api import InputError, Reader


class _Content(NamedTuple):
    """A file format that can be recognised by its first bytes.

    `extensions` lists the extensions that such a file may have, with the one to suggest first.
    """

    start: bytes  # A regular expression for the start of the file.
    description: str
    extensions: tuple[str, ...] = ()


_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods")
_BINARY: tuple[_Content, ...] = (
    _Content(rb"PK\x03\x04.*(xl/|opendocument\.spreadsheet)", "a workbook", _WORKBOOKS),
    _Content(rb"PK\x03\x04.{26}[^/]{1,40}\.npy", "a NumPy archive", (".npz",)),
    _Content(rb"PK\x03\x04", "a zip archive", (".zip", ".kmz", ".npz", *_WORKBOOKS)),
    _Content(rb"\xd0\xcf\x11\xe0", "a workbook or another Office file", (".xls", *_WORKBOOKS)),
    _Content(rb"PAR1[\x00-\x1f]", "a Parquet file", (".parquet", ".geoparquet", ".pq")),
    _Content(rb"\x93NUMPY", "a NumPy array", (".npy",)),
    _Content(rb"SQLite format 3\0.{52}GP", "a GeoPackage", (".gpkg",)),
    _Content(rb"LASF.{0,20}\0", "a LAS point cloud", (".las", ".laz")),
    _Content(rb"\0\0\x27\x0a\0", "a shapefile", (".shp",)),
    _Content(rb"ply\r?\nformat ", "a PLY point cloud", (".ply",)),
    _Content(rb"%PDF-", "a PDF document"),
    _Content(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "a picture"),
    _Content(rb"ARROW1\0", "an Arrow file"),
    _Content(rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd", "an archive to unpack"),
    _Content(rb"version https://git-lfs", "a Git LFS pointer to data that was not downloaded"),
)
_JSON = (".json", ".geojson", ".jsonl", ".ndjson", ".geojsonl")
_TEXT = (
    _Content(rb"(?i)\s*<.*<(html|table)\b|\s*<(!doctype html|html|table)\b", "a web page"),
    _Content(rb"\s*(<.*)?<gpx\b", "a GPX file", (".gpx",)),
    _Content(rb"\s*(<.*)?<kml\b", "a KML file", (".kml",)),
    _Content(rb"\s*<[?\w]", "XML", (".gpx", ".kml")),
    _Content(rb'\s*(\{\s*["}]|\[\s*[\[{"\d-])', "JSON", _JSON),
    _Content(rb"(?i)(\s*%[^\n]*)*\s*@relation", "an ARFF file", (".arff",)),
    _Content(rb"\xff\xfe|\xfe\xff|[^\x00-\x08\x0e-\x19]+$", "text", (".csv", ".txt")),
)
_NEVER_TEXT = {extension for content in _BINARY for extension in content.extensions} - {".ply"}
_OTHER_TEXT = {".gpx", ".kml", ".arff", ".ply", *_JSON}
_SAMPLE_BYTES = 4096


def refuse_if_misnamed(path: Path, reader: Reader) -> None:
    """Raise `InputError` if a file that gave no numbers has another format than its name says."""
    extension = path.suffix.lower()
    if extension in _NEVER_TEXT | _OTHER_TEXT:
        known = _BINARY + _TEXT
    elif ".txt" in reader.extensions:
        known = _BINARY
    else:
        return  # A plugin's format may well be a zip archive inside.
    try:
        with path.open("rb") as file:
            start = file.read(_SAMPLE_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return
    content = next((each for each in known if re.match(each.start, start, re.DOTALL)), None)
    if content is None or extension in content.extensions:
        return
    if content.description == "text" and extension in _OTHER_TEXT and not _is_a_table(start):
        return  # It is more likely a damaged file of its own format.
    advice = "Save its data as CSV or as a workbook."
    if content.extensions and content.description != "XML":
        advice = f"End its name with {content.extensions[0]} to open it."
    despite = f", though its name ends with {extension}" if extension else ""
    raise InputError(f"{path.name} is {content.description}{despite}. {advice}")


def _is_a_table(start: bytes) -> bool:
    """Whether the first lines all have some separator the same number of times."""
    lines = start.splitlines()[:3]
    counts = ({line.count(separator) for line in lines} for separator in b",;\t")
    return len(lines) > 1 and any(len(each) == 1 and 0 not in each for each in counts)

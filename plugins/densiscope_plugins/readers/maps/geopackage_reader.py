"""GeoPackage."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path, PurePath

import pyogrio

from densiscope.api import InputError, Table
from densiscope_plugins.readers.maps.gdal_reading import layer_kinds, read_layer, reading
from densiscope_plugins.readers.maps.layer_choice import read_chosen

# GDAL's and SpatiaLite's modules that read another file are all named like VirtualText.
_LINKED_TABLE = re.compile(r"(?is)\bvirtual\b.*\busing\b.*\bvirtual\w")


def read(path: Path, layer: str | None) -> Table:
    # The prefix names the driver, and leaves no file for another driver to look into.
    quoted = str(path.absolute()).replace("\\", "\\\\").replace('"', '\\"')
    source = f'GPKG:"{quoted}"'
    with reading(path, "GeoPackage", sqlite3.Error):
        _refuse_links(path)
        kinds = layer_kinds(source)
        if len(kinds) > 1:
            kinds = {n: kinds[n] for n in kinds if pyogrio.read_info(source, n)["features"]}
        return read_chosen(
            path,
            kinds,
            layer,
            lambda name: read_layer(source, name, with_ids=True).table(),
        )


def sqlite_uri(path: PurePath) -> str:
    """An absolute path as a URI that SQLite opens.

    SQLite refuses a host, so the server of a Windows share has to be part of the URI's path.
    """
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def _refuse_links(path: Path) -> None:
    """Raise if a table takes its rows from elsewhere. SQLite raises if the file is cut short."""
    has_journal = Path(f"{path.resolve()}-wal").exists()
    address = f"{sqlite_uri(path.resolve())}?{'mode=ro' if has_journal else 'immutable=1'}"
    with closing(sqlite3.connect(address, uri=True)) as database:
        tables = dict(database.execute("SELECT name, sql FROM sqlite_master"))
    if "gpkg_contents" not in tables:
        raise InputError(f"{path.name} is an SQLite database, but not a GeoPackage.")
    for name, sql in tables.items():
        if _LINKED_TABLE.search(str(sql)):
            raise InputError(
                f"{path.name} was not opened, because its table {name!r} reads another file. "
                "Save the layer that you need as a GeoPackage of its own."
            )

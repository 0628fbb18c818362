"""GeoJSON features."""

from typing import BinaryIO

from densiscope.api import Export, Writer, hookimpl


def write(export: Export, file: BinaryIO) -> None:
    from densiscope_plugins.writers._geojson import write_geojson

    write_geojson(export, file)


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        Writer(
            "geojson",
            write,
            (".geojson",),
            label="GeoJSON",
            needs_positions=True,
            takes_shapes=True,
        )
    ]

"""Map files: GeoPackage, zipped shapefile, KML and GPX."""

from importlib import import_module
from typing import BinaryIO

from densiscope.api import Export, Writer, hookimpl


def placed_writer(
    package: str, name: str, label: str, *extensions: str, takes_shapes: bool = False
) -> Writer:
    """Declare a writer that needs positions. Its module, `NAME_writer`, loads on first use."""

    def write(export: Export, file: BinaryIO) -> None:
        import_module(f"{package}.{name}_writer").write(export, file)

    return Writer(
        name, write, extensions, label=label, needs_positions=True, takes_shapes=takes_shapes
    )


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        placed_writer(__package__, "geopackage", "GeoPackage", ".gpkg", takes_shapes=True),
        placed_writer(__package__, "shapefile", "Zipped shapefile", ".shp.zip", takes_shapes=True),
        placed_writer(__package__, "kml", "KML", ".kml", takes_shapes=True),
        placed_writer(__package__, "gpx", "GPX", ".gpx"),
    ]

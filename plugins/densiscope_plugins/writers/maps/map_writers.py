"""Map files: GeoPackage, zipped shapefile, KML and GPX."""

from importlib import import_module
from typing import BinaryIO

from densiscope.api import Export, Writer, hookimpl


def placed_writer(
    module: str, name: str, label: str, *extensions: str, takes_shapes: bool = False
) -> Writer:
    """Declare a writer that needs positions. The module with its `write` loads on first use."""

    def write(export: Export, file: BinaryIO) -> None:
        import_module(module).write(export, file)

    return Writer(
        name, write, extensions, label=label, needs_positions=True, takes_shapes=takes_shapes
    )


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        placed_writer(
            f"{__package__}.geopackage_writer",
            "geopackage",
            "GeoPackage",
            ".gpkg",
            takes_shapes=True,
        ),
        placed_writer(
            f"{__package__}.shapefile_writer",
            "shapefile",
            "Zipped shapefile",
            ".shp.zip",
            takes_shapes=True,
        ),
        placed_writer(f"{__package__}.kml_writer", "kml", "KML", ".kml", takes_shapes=True),
        placed_writer(f"{__package__}.gpx_writer", "gpx", "GPX", ".gpx"),
    ]

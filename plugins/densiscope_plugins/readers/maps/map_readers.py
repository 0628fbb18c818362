"""Map files: GeoPackage, shapefile, GPX and KML."""

from pathlib import Path

from densiscope.api import Parameter, Reader, Table, hookimpl
from densiscope_plugins.readers.shared.text_blocks import ENCODING

LAYER = Parameter("layer", str, label="Layer", help="The layer's name, or its position from 1.")


def read_geopackage(path: Path, layer: str | None = None) -> Table:
    from densiscope_plugins.readers.maps import geopackage_reader

    return geopackage_reader.read(path, layer)


def read_shapefile(path: Path, layer: str | None = None, encoding: str | None = None) -> Table:
    from densiscope_plugins.readers.maps import shapefile_reader

    return shapefile_reader.read(path, layer, encoding)


def read_gpx(path: Path, layer: str | None = None) -> Table:
    from densiscope_plugins.readers.maps import gpx_reader

    return gpx_reader.read(path, layer)


def read_kml(path: Path, layer: str | None = None) -> Table:
    from densiscope_plugins.readers.maps import kml_reader

    return kml_reader.read(path, layer)


@hookimpl
def densiscope_readers() -> list[Reader]:
    return [
        Reader("geopackage", read_geopackage, (".gpkg",), label="GeoPackage", parameters=(LAYER,)),
        Reader(
            "shapefile",
            read_shapefile,
            (".shp", ".zip", ".shz"),
            label="Shapefile",
            parameters=(LAYER, ENCODING),
        ),
        Reader("gpx", read_gpx, (".gpx",), label="GPX", parameters=(LAYER,)),
        Reader("kml", read_kml, (".kml", ".kmz"), label="KML", parameters=(LAYER,)),
    ]

"""A reader for the waypoints, route points and track points of a GPX file."""

from xml.etree import ElementTree

from densiscope.api import InputError, Reader, Table, checkpoint, hookimpl


def read(path):
    import polars as pl  # Imported here, so that the plugin does not slow the start of the app.

    rows = []
    try:
        for _, element in ElementTree.iterparse(path):
            checkpoint()
            if element.tag.rpartition("}")[2] in ("wpt", "rtept", "trkpt"):
                latitude, longitude = float(element.attrib["lat"]), float(element.attrib["lon"])
                rows.append((latitude, longitude, element.findtext("{*}name")))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path.name} is not valid GPX: {error}") from None
    schema = {"latitude": pl.Float64, "longitude": pl.Float64, "name": pl.String}
    return Table.from_frame(pl.DataFrame(rows, schema, orient="row"))


@hookimpl
def densiscope_readers():
    return [Reader("gpx", read, (".gpx",), label="GPS exchange")]

"""GeoJSON points."""

from typing import BinaryIO

from densiscope.api import Export, InputError, Writer, hookimpl


def write(export: Export, file: BinaryIO) -> None:
    import polars as pl

    from densiscope_plugins.writers._frames import CELLS_AT_A_TIME, flat, slices, typed

    frame, coordinates = typed(export.frame, export.source), export.positions
    if coordinates is None:
        raise InputError("GeoJSON needs two columns of coordinates: longitude and latitude.")
    x, y = pl.nth(0).cast(pl.Float64), pl.nth(1).cast(pl.Float64)
    point = pl.format('{{"type":"Point","coordinates":[{},{}]}}', x, y)
    geometry = pl.when(x.is_finite() & y.is_finite()).then(point).otherwise(pl.lit("null"))
    file.write(b'{"type":"FeatureCollection","features":[')
    done = 0
    for rows in map(flat, slices(frame, CELLS_AT_A_TIME // 2)):
        places = coordinates.slice(done, rows.height).select(geometry).to_series()
        properties = rows.to_struct().struct.json_encode()
        features = '\n{"type":"Feature","geometry":' + places + ',"properties":' + properties + "}"
        file.write(b"," * bool(done) + features.str.join(",").item().encode())
        done += rows.height
    file.write(b"\n]}\n")


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [Writer("geojson", write, (".geojson",), label="GeoJSON points", needs_positions=True)]

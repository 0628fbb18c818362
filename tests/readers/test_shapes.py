"""Lines and polygons have a position, and keep their own shape on export."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely

import densiscope
from densiscope import cli
from densiscope.api import Position
from support import CASES

LINE = "LINESTRING (10 50, 10.25 50, 11 50)"
SQUARE = "POLYGON ((10 50, 12 50, 12 52, 10 52, 10 50))"
FRAME = "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 8, 8 8, 8 1, 1 1))"
ISLANDS = "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((20 0, 21 0, 21 1, 20 0)))"
SHAPES = [LINE, SQUARE, FRAME, ISLANDS, "MULTILINESTRING ((1 1, 2 1), (5 5, 9 5))", "POINT (3 4)"]


def cluster(source, target, *options):
    arguments = ["cluster", source, "-o", target, "--min-samples", "2", *options]
    assert cli.main(list(map(str, arguments))) == 0
    return target


def shapes_in(path):
    if "parquet" in path.suffix:
        name = json.loads(pq.read_metadata(path).metadata[b"geo"])["primary_column"]
        return shapely.from_wkb(pq.read_table(path)[name].to_pylist())
    return shapely.from_wkb(pyogrio.raw.read(path)[2])


def write_source(path, texts):
    """The shapes as a map file, or as cells of a table in the notation that the name gives."""
    shapes = shapely.from_wkt(texts)
    if path.suffix == ".csv":
        notations = {
            "wkt": shapely.to_wkt(shapes),
            "geojson": shapely.to_geojson(shapes),
            "wkb": shapely.to_wkb(shapely.set_srid(shapes, 4326), hex=True, include_srid=True),
        }
        pl.DataFrame({"shape": notations[path.stem].tolist()}).with_row_index().write_csv(path)
    elif path.suffix == ".json":
        path.write_text(json.dumps([{"a": 1, "the_geom": s.__geo_interface__} for s in shapes]))
    elif path.suffix == ".parquet":
        geo = json.dumps({"primary_column": "g", "columns": {"g": {"encoding": "WKB"}}})
        frame = pl.DataFrame({"g": shapely.to_wkb(shapes).tolist()})
        frame.write_parquet(path, metadata={"geo": geo})
    else:
        wkb = shapely.to_wkb(shapes)
        driver = "LIBKML" if path.suffix == ".kml" else None
        pyogrio.raw.write(
            path, wkb, [], [], driver=driver, geometry_type="Unknown", crs="EPSG:4326"
        )
    return path


def positions(table):
    return table.numbers[table.position.x, table.position.y].to_numpy()


SOURCES = ["a.geojson", "a.gpkg", "a.kml", "a.parquet", "a.json"]
SOURCES += ["wkt.csv", "geojson.csv", "wkb.csv"]


@pytest.mark.parametrize("name", SOURCES)
def test_each_shape_is_placed_at_a_point_on_it(tmp_path, name):
    table = densiscope.read_table(write_source(tmp_path / name, SHAPES))
    assert table.position.is_geographic and table.features == (table.position.x, table.position.y)
    assert positions(table)[:2].tolist() == [[10.5, 50], [11, 51]]
    assert shapely.intersects_xy(shapely.from_wkt(SHAPES), *positions(table).T).all()
    assert "no coordinates" not in str(table.notes)


@pytest.mark.parametrize("name", ["a.geojson", "a.kml", "a.json", "wkt.csv", "wkb.csv"])
@pytest.mark.parametrize("target", ["b.geojson", "b.gpkg", "b.kml", "b.geoparquet"])
def test_shapes_are_exported_as_they_came(tmp_path, name, target):
    written = cluster(write_source(tmp_path / name, SHAPES), tmp_path / target, "--eps", "1km")
    assert shapely.equals(shapes_in(written), shapely.from_wkt(SHAPES)).all()


@pytest.mark.parametrize("name", ["a.gpkg", "wkt.csv"])
def test_shapes_come_through_a_project(tmp_path, name):
    source = write_source(tmp_path / name, SHAPES)
    project = cluster(source, tmp_path / "a.densiscope", "--eps", "1km")
    written = cluster(project, tmp_path / "b.gpkg")
    assert shapely.to_wkt(shapes_in(written)).tolist() == SHAPES


def test_streets(tmp_path):
    source = CASES / "streets.geojson"
    written = cluster(source, tmp_path / "a.geojson", "--eps", "300m", "--min-samples", "3")
    assert shapely.equals_identical(shapes_in(written), shapes_in(source)).all()
    labels = densiscope.read_table(written).cells["cluster"]
    assert labels.null_count() == 0 and labels.max() >= 0


def test_long_wkt_goes_into_a_shapefile_as_its_geometry(tmp_path):
    circles = shapely.buffer(shapely.points([(10, 50), (11, 50)]), 0.1)
    source = write_source(tmp_path / "wkt.csv", shapely.to_wkt(circles))
    written = cluster(source, tmp_path / "a.shp.zip", "--eps", "1km")
    assert shapely.area(shapes_in(written)) == pytest.approx(shapely.area(circles), 1e-4)


@pytest.mark.parametrize("name", ["a.gpkg", "wkt.csv"])
def test_gpx_has_a_waypoint_and_the_text_of_each_shape(tmp_path, name):
    source = write_source(tmp_path / name, [LINE, SQUARE])
    table = densiscope.read_table(cluster(source, tmp_path / "a.gpx", "--eps", "1km"))
    assert positions(table).tolist() == [[10.5, 50], [11, 51]]
    assert (LINE, SQUARE) in [tuple(column) for column in table.cells]


def test_wkt_with_a_system_heights_and_cells_that_are_no_shapes(read):
    cells = [
        "SRID=27700;LINESTRING Z (0 0 1, 4000 0 3)",
        "SRID=27700;POLYGON Z ((0 0 5, 2 0 5, 2 2 5, 0 2 5))",
        "SRID=27700;POINT Z (1 2 3)",
        "POLYGON ((1 2, 3",
        "GEOMETRYCOLLECTION (CIRCULARSTRING (0 0, 1 1, 2 0))",
    ]
    table = read(pl.DataFrame({"g": cells}).with_row_index().write_csv())
    assert table.position.crs == "EPSG:27700"
    found = table.numbers["g x", "g y", "g z"].rows()
    assert found == [(2000, 0, 2), (1, 1, 5), (1, 2, 3), (None,) * 3, (None,) * 3]


def test_other_json_with_coordinates_is_no_position(read):
    cells = [json.dumps({"coordinates": f"box {number}"}) for number in range(3)]
    assert read(pl.DataFrame({"a": [0.5, 2, 3], "b": cells}).write_csv()).position is None


@pytest.mark.parametrize(
    ("shape", "place"),
    [
        ("LINESTRING (179 10, -177 10)", (-179, 10)),
        ("POLYGON ((178 0, -179 0, -179 2, 178 2, 178 0))", (179.5, 1)),
        ("LINESTRING (359 10, 3 10)", (1, 10)),
        ("POLYGON ((-100 0, 100 0, 100 2, -100 2, -100 0))", (0, 1)),
        ("POLYGON ((-180 -90, 180 -90, 180 -70, -180 -70, -180 -90))", (0, -80)),
    ],
)
def test_a_shape_across_180_degrees_is_placed_and_cut_there(tmp_path, shape, place):
    source = write_source(tmp_path / "a.gpkg", [shape])
    assert positions(densiscope.read_table(source))[0] == pytest.approx(place)
    for name in "b.geojson", "b.kml":
        (written,) = shapes_in(cluster(source, tmp_path / name, "--eps", "1km"))
        assert shapely.intersects_xy(written, *place) and np.abs(written.bounds).max() <= 180


def test_geojson_that_is_not_quite_valid_is_placed(read):
    geometries = [
        {"type": "LineString", "coordinates": [[0, 0, 5, 1700000000], [2, 0, 7, 1700000060]]},
        {"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [2, 2], [0, 2]]]},
        {"type": "Polygon", "coordinates": "none"},
    ]
    features = [{"type": "Feature", "geometry": each} for each in geometries]
    table = read(json.dumps({"features": features}), "a.geojson")
    assert table.numbers.rows() == [(1, 0, 6), (1, 1, None), (None, None, None)]


def test_projected_shapes_with_no_system_are_not_degrees(read):
    line = {"type": "LineString", "coordinates": [[5e5, 4e6], [5e5, 5e6]]}
    table = read(json.dumps({"type": "Feature", "geometry": line}), "a.geojson")
    assert (table.position.crs, table.numbers["x", "y"].rows()) == (None, [(5e5, 4.5e6)])


POINTS = [{"type": "Point", "coordinates": place} for place in ([10, 50], [11, 51])]


@pytest.mark.parametrize(
    "document",
    [
        {"type": "MultiPoint", "coordinates": [[10, 50], [11, 51]]},
        {"type": "LineString", "coordinates": [[10, 50], [11, 51]]},
        {"type": "GeometryCollection", "geometries": POINTS},
        POINTS,
    ],
)
def test_bare_geometries_are_rows_in_degrees(read, document):
    table = read(json.dumps(document), "a.geojson")
    assert table.position.crs == Position.WGS84
    assert table.cells.to_dict(as_series=False) == {"longitude": [10, 11], "latitude": [50, 51]}


@pytest.mark.parametrize(
    ("encoding", "shape"), [("linestring", LINE), ("polygon", FRAME), ("multipolygon", ISLANDS)]
)
def test_geoarrow_shapes(read, tmp_path, encoding, shape):
    def as_records(part):
        if isinstance(part[0], float):
            return dict(zip("xy", part, strict=True))
        return [as_records(each) for each in part]

    nested = as_records(shapely.from_wkt(shape).__geo_interface__["coordinates"])
    geo = json.dumps({"primary_column": "g", "columns": {"g": {"encoding": encoding}}})
    rows = pa.table({"g": [nested, None, nested]}, metadata={"geo": geo})
    pq.write_table(rows, tmp_path / "a.parquet")
    table = read(None, "a.parquet")
    found = shapely.from_geojson(table.cells["geometry"].to_list())
    assert shapely.to_wkt(found).tolist() == [shape, None, shape]
    assert shapely.intersects_xy(found[2], *positions(table)[2])

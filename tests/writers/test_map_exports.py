"""Map exports meet the rules of their formats."""

import json
import os
import re
import signal
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely
from pyproj import CRS

import densiscope
from densiscope import cli
from densiscope.api import Cancelled, Position
from densiscope_plugins.readers.maps.geopackage_reader import sqlite_uri
from densiscope_plugins.writers.maps import gdal_writing
from exporting import write_frame
from support import CASES, PUBLIC_DATA


def cluster(source, target, *options, output="-o"):
    arguments = ["cluster", source, output, target, "--eps", "1km", "--min-samples", "2", *options]
    assert cli.main(list(map(str, arguments))) == 0
    return target


def geojson(path, *geometries, **members):
    features = [
        {"type": "Feature", "id": f"f{at}", "geometry": each, "properties": {"tags": [at]}}
        for at, each in enumerate(geometries)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", **members, "features": features}))
    return path


def point(*place):
    return {"type": "Point", "coordinates": place}


def waypoints(tmp_path, **columns):
    frame = pl.DataFrame({"x": 1.0, "y": 2.0} | columns)
    write_frame(frame, tmp_path / "a.gpx", frame["x", "y"], crs=Position.WGS84)
    return ElementTree.parse(tmp_path / "a.gpx").findall("{*}wpt")


def test_gpx_longitudes_are_from_minus_180_to_under_180(tmp_path):
    source = geojson(tmp_path / "a.geojson", point(200.1, 5), point(180, 5), point(360, 5))
    found = ElementTree.parse(cluster(source, tmp_path / "a.gpx")).findall("{*}wpt")
    assert [float(each.get("lon")) for each in found] == [-159.9, -180, 0]


@pytest.mark.parametrize(
    ("name", "allowed", "refused"),
    [
        ("ele", -3.5, np.inf),
        ("magvar", 359.5, -2.5),
        ("magvar", 0, 360),
        ("fix", "3d", "RTK"),
        ("sat", 0, -1),
        ("dgpsid", 1023, 1024),
        ("time", np.datetime64("2024-01-01", "us"), np.datetime64("12024-01-01", "us")),
    ],
)
def test_a_value_outside_the_gpx_schema_is_an_extension(tmp_path, name, allowed, refused):
    (mark,) = waypoints(tmp_path, **{name: np.array([allowed])})
    assert mark.find(f"{{*}}{name}") is not None
    (mark,) = waypoints(tmp_path, **{name: np.array([refused])})
    assert mark.find(f"{{*}}{name}") is None
    assert mark.find(f"{{*}}extensions/{{*}}{name}") is not None


def test_gpx_decimals_have_no_exponent(tmp_path):
    (mark,) = waypoints(tmp_path, x=[1e-8], ele=1.5e-7, hdop=1e20)
    texts = mark.get("lon"), mark.findtext("{*}ele"), mark.findtext("{*}hdop")
    assert texts == ("0.00000001", "0.00000015", "1" + "0" * 20)


@pytest.mark.parametrize("name", ["b.geojson", "b.kml"])
def test_positions_are_on_the_globe(tmp_path, name):
    places = [point(200, 5), *[point(1, 2)] * 8, point(10, 95)]
    written = cluster(geojson(tmp_path / "a.geojson", *places), tmp_path / name)
    about, _, wkb, values = pyogrio.raw.read(written)
    assert shapely.to_wkt(shapely.from_wkb(wkb[[0, -1]])).tolist() == ["POINT (-160 5)", None]
    assert values[list(about["fields"]).index("latitude")][-1] == 95


@pytest.mark.parametrize("name", ["b.geojson", "b.kml"])
def test_outer_rings_run_anticlockwise_and_holes_clockwise(tmp_path, name):
    outer, hole = [[0, 0], [0, 9], [9, 9], [9, 0], [0, 0]], [[1, 1], [2, 1], [2, 2], [1, 1]]
    source = geojson(tmp_path / "a.geojson", {"type": "Polygon", "coordinates": [outer, hole]})
    (area,) = shapely.from_wkb(pyogrio.raw.read(cluster(source, tmp_path / name))[2])
    assert area.exterior.is_ccw and not area.interiors[0].is_ccw and area.area == 80.5


def test_geojson_is_in_wgs84_with_its_ids_and_nested_properties(tmp_path):
    line = {"type": "LineString", "coordinates": [[500000, 0], [500000, 1000]]}
    crs = {"type": "name", "properties": {"name": "EPSG:32631"}}
    source = geojson(tmp_path / "a.geojson", point(500000, 0), line, crs=crs)
    written = json.loads(cluster(source, tmp_path / "b.geojson").read_text("utf-8"))
    first, second = written["features"]
    assert "crs" not in written and first["geometry"]["coordinates"] == pytest.approx([3, 0])
    assert second["geometry"]["coordinates"][1] == pytest.approx([3, 0.00905], abs=1e-5)
    assert first["id"] == "f0"
    assert first["properties"].items() >= {"x": 500000, "y": 0, "tags": [0]}.items()


def test_geojson_keeps_a_system_that_has_no_longitudes(tmp_path):
    site = 'LOCAL_CS["Mine",UNIT["metre",1]]'
    crs = {"type": "name", "properties": {"name": site}}
    source = geojson(tmp_path / "a.geojson", point(5, 500), crs=crs)
    written = json.loads(cluster(source, tmp_path / "b.geojson").read_text("utf-8"))
    assert written["crs"] == crs and written["features"][0]["geometry"]["coordinates"] == [5, 500]


def test_altitude_mode_stays_in_the_geometry(tmp_path):
    written = cluster(CASES / "absolute.kml", tmp_path / "a.kml")
    points = ElementTree.parse(written).findall(".//{*}Point")
    assert {each.findtext("{*}altitudeMode") for each in points} == {"absolute"}
    assert densiscope.read_table(written).cells.columns.count("altitudeMode") == 1


def test_kml_keeps_how_and_when_each_shape_is_drawn(tmp_path):
    span = "<TimeSpan><begin>2024-01-31T09:30:00Z</begin></TimeSpan>"
    line = (
        "<LineString><extrude>1</extrude><tessellate>1</tessellate>"
        "<gx:altitudeMode>relativeToSeaFloor</gx:altitudeMode>"
        "<coordinates>1.0,2.0,3.0 4.0,5.0,6.0</coordinates></LineString>"
    )
    mast = "<Point><extrude>1</extrude><coordinates>1.0,2.0,3.0</coordinates></Point>"
    marks = f"<Placemark>{span}{line}</Placemark><Placemark>{mast}</Placemark>"
    (source := tmp_path / "a.kml").write_text(f"<kml>{marks}</kml>")
    text = cluster(source, tmp_path / "b.kml").read_text("utf-8")
    assert [text.count(part) for part in (span, line, mast)] == [1, 1, 1]


def test_a_column_that_only_has_the_name_of_a_kml_setting_stays_data(tmp_path):
    frame = pl.DataFrame({"x": 1.0, "y": 2.0, "altitudeMode": "high", "tessellate": 1})
    write_frame(frame, tmp_path / "a.kml", frame["x", "y"], crs=Position.WGS84)
    assert not re.search("<(altitudeMode|tessellate)>", (tmp_path / "a.kml").read_text("utf-8"))
    assert densiscope.read_table(tmp_path / "a.kml").cells[frame.columns].rows() == frame.rows()


def geo_of(path):
    return json.loads(pq.read_metadata(path).metadata[b"geo"])


@pytest.mark.parametrize("name", ["b.parquet", "b.geoparquet"])
def test_geoparquet_keeps_edges_epoch_and_further_geometries(tmp_path, name):
    points = shapely.points([(10, 50), (10, 50.001)])
    areas = shapely.to_wkb(shapely.buffer(points, 1)).tolist()
    main = {"encoding": "WKB", "geometry_types": ["Point"], "edges": "spherical", "epoch": 2021.5}
    main["crs"] = CRS("EPSG:9000").to_json_dict()
    further = {"encoding": "WKB", "geometry_types": ["Polygon"], "crs": None}
    geo = {"version": "1.1.0", "primary_column": "at", "columns": {"at": main, "zone": further}}
    frame = pl.DataFrame({"at": shapely.to_wkb(points).tolist(), "zone": areas})
    frame.write_parquet(source := tmp_path / "a.parquet", metadata={"geo": json.dumps(geo)})
    project = cluster(source, tmp_path / "a.densiscope")
    assert geo_of(written := cluster(project, tmp_path / name)) == geo
    assert pq.read_table(written)["zone"].to_pylist() == areas
    outlines = geo_of(cluster(source, tmp_path / "c.geoparquet", output="--clusters"))["columns"]
    assert [(each["epoch"], each.get("edges")) for each in outlines.values()] == [(2021.5, None)]


@pytest.mark.skipif(not PUBLIC_DATA.exists(), reason="The public files are absent.")
def test_parquets_own_geography_has_spherical_edges(tmp_path):
    written = cluster(PUBLIC_DATA / "geography-points.parquet", tmp_path / "a.geoparquet")
    assert geo_of(written)["columns"]["geometry"]["edges"] == "spherical"


def cancel():
    raise Cancelled


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp.zip"])
@pytest.mark.parametrize(
    ("interrupt", "raised"), [(cancel, Cancelled), (press_ctrl_c, KeyboardInterrupt)]
)
def test_an_interruption_inside_gdal_stays_one(tmp_path, monkeypatch, name, interrupt, raised):
    def interrupted_slices(rows, _):
        yield rows
        interrupt()

    monkeypatch.setattr(gdal_writing, "slices", interrupted_slices)
    frame = pl.DataFrame({"x": 1.0, "y": 2.0})
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(raised):
            write_frame(frame, tmp_path / name, frame)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not list(tmp_path.iterdir())


def test_a_windows_share_is_part_of_sqlites_path(tmp_path):
    assert sqlite_uri(PureWindowsPath(r"\\nas\maps\a b.gpkg")) == "file:////nas/maps/a%20b.gpkg"
    assert sqlite_uri(PureWindowsPath(r"C:\maps\a.gpkg")) == "file:///C:/maps/a.gpkg"
    path = tmp_path / ("a%41#.db" if os.name == "nt" else "a%41?#.db")  # Windows forbids the ?.
    with closing(sqlite3.connect(sqlite_uri(path), uri=True)):
        assert path.exists()

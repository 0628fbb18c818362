"""Map files in and out. GDAL writes what we read, and reads what we write."""

import datetime as dt
import json
import sqlite3
import struct
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely
from pyproj import CRS

import densiscope
from densiscope import cli
from densiscope.api import Export, InputError, PluginError, Position
from densiscope.storage.exporting import export_formats, save_export
from exporting import BUILT_INS, write_frame
from support import PUBLIC_DATA

real = pytest.mark.skipif(not PUBLIC_DATA.exists(), reason="The public files are absent.")
FEET = "EPSG:2263"
POINTS = ["POINT (1000000 200000)", "POINT (1000300 200000)", "POINT (1000700 200000)"]
AREA = "POLYGON ((10 50, 14 50, 14 54, 10 50), (13 51, 12 51, 13 52, 13 51))"
AWKWARD = pl.DataFrame(
    {
        "lon": [10.123456789012344, 1e-7],
        "lat": [60.1, -61.0],
        "name": ["=A <b>&é北", "x"],
        "description": ["<i>d</i>", None],
        'a long "name"': [1e-20, 1e300],
        "a long name, too": [2**40, None],
        "fid": ["q", "r"],
        "geom": [1, 2],
        "icon": ["a", "z"],
        "zip": ["00501", "00002"],
        "名称": ["北京", "上海"],
    }
)
GPX = """<?xml version="1.0" encoding="ISO-8859-1"?>
<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">
<wpt lat="1.5" lon="2"><name>Café</name></wpt>
<trk><name>Out</name><trkseg>
<trkpt lat="3" lon="-4"><ele>7.5</ele><time>2024-01-31T09:30:00.250Z</time>
<extensions><g:TrackPointExtension xmlns:g="g"><g:hr>141</g:hr></g:TrackPointExtension></extensions>
</trkpt>
</trkseg><trkseg><trkpt lat="3" lon="-4.001"><time>2024-01-31T11:31:00+02:00</time></trkpt></trkseg>
</trk><trk><trkseg><trkpt lat="5" lon="6"/></trkseg></trk></gpx>"""
KML = """<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{}<Folder><name>Inns</name>
<Placemark><name>Swan</name><TimeStamp><when>2024-01-31T09:30:00Z</when></TimeStamp>
<ExtendedData><Data name="bed count"><value>7</value></Data><Data name="id"><value>s</value></Data>
</ExtendedData><Point><coordinates>2,1.5,9</coordinates></Point></Placemark>
</Folder></Document></kml>"""


def gdal_writes(path, shapes=POINTS, crs=FEET, kind="Point", texts=None, **options):
    values = [np.array(texts or [f"é{at}" for at in range(len(shapes))], object)]
    wkb = shapely.to_wkb(shapely.from_wkt(shapes), flavor="iso")
    pyogrio.raw.write(path, wkb, values, ["title"], geometry_type=kind, crs=crs, **options)
    return path


def gdal_reads(path, layer=None):
    """The coordinate system, the shapes as WKT, and the attributes."""
    about, _, wkb, values = pyogrio.raw.read(path, layer)
    shapes = [shape and shape.wkt for shape in shapely.from_wkb(wkb)]
    columns = (column.tolist() for column in values)
    return about["crs"], shapes, dict(zip(about["fields"], columns, strict=True))


def cluster(source, target, *options):
    arguments = ["cluster", source, "-o", target, "--eps", "100m", "--min-samples", "2", *options]
    assert cli.main(list(map(str, arguments))) == 0
    return target


@pytest.mark.parametrize("source", ["a.gpkg", "a.shp", "a.shp.zip"])
@pytest.mark.parametrize("target", ["b.gpkg", "b.shp.zip"])
def test_a_projected_map_is_clustered_in_its_unit_and_keeps_its_place(tmp_path, source, target):
    crs, shapes, fields = gdal_reads(cluster(gdal_writes(tmp_path / source), tmp_path / target))
    assert (crs, shapes) == (FEET, POINTS)
    assert (fields["title"], fields["cluster"]) == (["é0", "é1", "é2"], [0, 0, -1])
    assert fields.keys() - {"id", "fid"} == {"title", "cluster", "role"}


@pytest.mark.parametrize("target", ["b.kml", "b.gpx", "b.geojson"])
def test_a_format_of_degrees_gets_them_and_keeps_the_old_coordinates(read, tmp_path, target):
    cluster(gdal_writes(tmp_path / "a.gpkg"), tmp_path / target)
    row = read(None, target).cells.row(0, named=True)
    assert (row["longitude"], row["latitude"]) == pytest.approx((-73.943, 40.716), abs=1e-3)
    assert (row["x"], row["y"], row["cluster"]) == (1e6, 2e5, 0)


@pytest.mark.parametrize("target", ["b.kml", "b.gpx"])
def test_a_format_of_degrees_needs_a_known_system(tmp_path, target):
    with pytest.raises(InputError, match="coordinate system is not known"):
        write_frame(AWKWARD, tmp_path / target, AWKWARD["lon", "lat"])


@pytest.mark.parametrize("extension", [".gpkg", ".shp.zip", ".kml", ".gpx", ".geoparquet"])
def test_awkward_names_and_values_come_back(read, tmp_path, extension):
    write_frame(AWKWARD, tmp_path / f"a{extension}", AWKWARD["lon", "lat"], crs=Position.WGS84)
    table = read(None, f"a{extension}")
    assert table.cells[AWKWARD.columns].rows() == AWKWARD.rows()
    assert table.numbers["longitude", "latitude"].rows() == AWKWARD["lon", "lat"].rows()


def test_a_geopackage_keeps_types_and_keys(read, tmp_path):
    moment = dt.datetime(2024, 1, 2, 3, 4, 5, 678000)
    frame = pl.DataFrame(
        {"x": 1.0, "y": 2.0, "ok": True, "on": moment.date(), "at": moment, "blob": b"\xff\0"}
    ).with_columns(utc=pl.col("at").dt.replace_time_zone("UTC"))
    write_frame(frame, tmp_path / "a.gpkg", frame["x", "y"])
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database, database:
        for (trigger,) in list(
            database.execute("SELECT name FROM sqlite_master WHERE type='trigger'")
        ):
            database.execute(f'DROP TRIGGER "{trigger}"')
        database.execute("UPDATE a SET fid = 77")
    first = read(None, "a.gpkg")
    assert first.cells.drop("fid").equals(frame) and first.position.crs is None
    export = Export(first.cells, first, position=first.position, coordinates=frame["x", "y"])
    save_export(export, tmp_path / "b.gpkg", BUILT_INS)
    assert read(None, "b.gpkg").cells.equals(first.cells)
    assert pyogrio.raw.read(tmp_path / "b.gpkg", return_fids=True)[1].tolist() == [77]


@pytest.mark.parametrize("target", ["b.gpkg", "b.geojson", "b.kml", "b.parquet", "b.geoparquet"])
def test_heights_shapes_and_gaps_are_kept(read, tmp_path, target):
    shapes = ["POINT Z (10 50 3)", "POINT (10 50.0001)", AREA, None, "LINESTRING Z (1 2 3, 4 5 6)"]
    source = gdal_writes(tmp_path / "a.gpkg", shapes, "EPSG:4326", "Unknown")
    cluster(source, tmp_path / target)
    if "parquet" in target:
        wkb = pq.read_table(tmp_path / target)["geometry"].to_pylist()
        found = [shape and shape.wkt for shape in shapely.from_wkb(wkb)]
    else:
        found = gdal_reads(tmp_path / target)[1]
    flat = [shape and shapely.force_2d(shapely.from_wkt(shape)).wkt for shape in found[1:3]]
    assert [found[0], *flat, *found[3:]] == shapes
    assert read(None, target).numbers["cluster"].to_list() == [0, 0, -1, None, -1]


def test_curves_and_measures(read, tmp_path):
    arc = struct.pack("<BII6d", 1, 8, 3, 0, 0, 1, 1, 2, 0)
    wkb = np.array([struct.pack(">BI2d", 0, 1, 7, 8), arc], object)
    pyogrio.raw.write(tmp_path / "a.gpkg", wkb, [], [], geometry_type="Unknown", crs=FEET)
    table = read(None, "a.gpkg")
    assert table.numbers["x", "y"].rows() == [(7, 8), pytest.approx((1, 1), abs=1e-3)]
    assert shapely.from_geojson(table.cells["geometry"][1]).length == pytest.approx(np.pi, 1e-3)
    collection = np.array([struct.pack("<BII", 1, 7, 1) + arc], object)
    pyogrio.raw.write(tmp_path / "b.gpkg", collection, [], [], geometry_type="Unknown", crs=FEET)
    assert read(None, "b.gpkg").notes[0].endswith("was left out: 1.")
    geo = {"primary_column": "g", "columns": {"g": {}}}
    frame = pl.DataFrame({"g": [struct.pack("<BI3d", 1, 2001, 7, 8, 9), wkb[0]]})
    frame.write_parquet(tmp_path / "a.parquet", metadata={"geo": json.dumps(geo)})
    assert read(None, "a.parquet").cells.rows() == [(7, 8, 9), (7, 8, None)]


OUTLINES = [AREA, "POINT (1 2)", "LINESTRING (1 2, 3 4)", None]


@pytest.mark.parametrize("extension", [".geojson", ".gpkg", ".kml", ".geoparquet", ".parquet"])
def test_outlines(read, tmp_path, extension):
    frame, path = pl.DataFrame({"cluster": range(4)}), tmp_path / f"a{extension}"
    save_export(Export(frame, shapes=shapely.from_wkt(OUTLINES), crs="EPSG:4326"), path, BUILT_INS)
    table = read(None, path.name)
    assert table.position.crs == Position.WGS84 and table.cells["cluster"].equals(frame["cluster"])
    assert shapely.from_geojson(table.cells["geometry"][0]).equals(shapely.from_wkt(AREA))
    assert table.numbers["longitude", "latitude"].row(1) == (1, 2)
    offered = export_formats(BUILT_INS, with_positions=False, with_shapes=True)
    assert extension in offered and not offered.keys() & {".laz", ".gpx"}


def test_a_shapefile_for_each_kind_of_outline(read, tmp_path):
    export = Export(
        pl.DataFrame({"cluster": range(4)}), shapes=shapely.from_wkt(OUTLINES), crs=FEET
    )
    save_export(export, path := tmp_path / "a.shp.zip", BUILT_INS)
    crs, (area, nothing), fields = gdal_reads(path, "a-polygons")
    assert shapely.from_wkt(area).equals(shapely.from_wkt(AREA))
    assert (crs, nothing, fields) == (FEET, None, {"cluster": [0, 3]})
    assert gdal_reads(path, "a-lines")[1:] == ([OUTLINES[2]], {"cluster": [2]})
    assert (
        read(None, path.name)
        .notes[0]
        .startswith("The layer a-points was read. These layers were not")
    )


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.shp.zip", "é" * 128, "254 bytes"),
        ("a.kml", "\a", "control"),
        ("a.gpkg", "a\0b", "control"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(tmp_path, name, text, said):
    frame = pl.DataFrame({"x": 1.0, "y": 2.0, "note": text})
    with pytest.raises(InputError, match=said):
        write_frame(frame, tmp_path / name, frame["x", "y"], crs="EPSG:4326")
    assert not list(tmp_path.iterdir())


def test_several_layers_are_a_choice(read, tmp_path):
    path = tmp_path / ("a!b c.gpkg" if sys.platform == "win32" else 'a!b: "c"?.gpkg')
    gdal_writes(tmp_path / "a.gpkg", layer="wells")
    gdal_writes(tmp_path / "a.gpkg", POINTS[:1], layer="Inns").rename(path)
    table = read(None, path.name)
    assert "wells, Inns" in table.doubts[0] and table.choices["layer"] == ("wells", "Inns")
    assert [len(read(None, path.name, layer=layer)) for layer in ("inns", "1")] == [1, 3]
    with pytest.raises(InputError, match="Choose from: wells, Inns"):
        read(None, path.name, layer="roads")


def test_missing_side_files(read, tmp_path):
    path = gdal_writes(tmp_path / "a.shp")
    definition = path.with_suffix(".prj").read_bytes()
    path.with_suffix(".prj").write_bytes(definition.replace(b"New_York", b"R\xe9seau"))
    assert read(None, "a.shp").columns["x"].unit == "ftUS"
    path.with_suffix(".prj").write_bytes(definition[:99])
    assert (
        "a.prj names a coordinate system that Densiscope does not know"
        in read(None, "a.shp").notes[0]
    )
    path.with_suffix(".prj").unlink()
    assert "a.prj is missing" in (notes := read(None, "a.shp").notes)[0] and "set `crs`" in notes[1]
    named = read(None, "a.shp", crs=FEET)
    assert named.columns["x"].unit == "ftUS" and "set `crs`" not in str(named.notes)
    path.with_suffix(".dbf").unlink()
    assert read(None, "a.shp").cells.columns == ["x", "y"]
    path.with_suffix(".shx").unlink()
    with pytest.raises(InputError, match=r"needs its index, a\.shx"):
        read(None, "a.shp")


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1251", "gbk"])
@pytest.mark.parametrize("is_declared", [True, False])
def test_a_shapefiles_encoding(read, tmp_path, encoding, is_declared):
    texts = ["Москва столица", "Нижний Новгород", "Великие Луки"]
    if encoding == "gbk":
        texts = ["北京市朝阳区人民政府", "上海市浦东新区", "广州市中心医院"]
    path = gdal_writes(tmp_path / "a.shp", texts=texts, encoding=encoding)
    if not is_declared:
        path.with_suffix(".cpg").unlink()
    assert read(None, "a.shp").cells["title"].to_list() == texts


def test_a_zip_from_a_mac_with_capitals(read, tmp_path):
    gdal_writes(tmp_path / "a.shp")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("__MACOSX/d/._A.SHP", "junk")
        for part in tmp_path.glob("a.*"):
            archive.write(part, f"d/{part.name.upper()}")
    assert (read(None, "b.zip").position.crs, read(None, "b.zip").doubts) == (FEET, ())
    zipfile.ZipFile(tmp_path / "c.zip", "w").close()
    with pytest.raises(InputError, match="unpack it first"):
        read(None, "c.zip")


@pytest.mark.parametrize("share", [0.001, 0.5, 0.97])
@pytest.mark.parametrize(
    "name",
    [
        "a.gpkg",
        "a.shp",
        "a.shx",
        "a.dbf",
        "a.shp.zip",
        "a.kml",
        "a.gpx",
        "a.geoparquet",
        "a.las",
        "a.laz",
        "a.ply",
    ],
)
def test_a_file_that_is_cut_short_is_refused(read, tmp_path, name, share):
    frame = pl.DataFrame(np.random.default_rng(0).random((2000, 2)), ["x", "y"])
    opened = "a.shp" if name in ("a.shp", "a.shx", "a.dbf") else name
    written = tmp_path / ("a.shp.zip" if opened == "a.shp" else name)
    write_frame(frame, written, frame, crs="EPSG:4326")
    if opened == "a.shp":
        zipfile.ZipFile(written).extractall(tmp_path)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=name) as refusal:
        read(None, opened)
    assert not isinstance(refusal.value, PluginError) and "\n" not in str(refusal.value)


def test_gpx_keeps_its_times_and_tracks(read, tmp_path):
    assert "waypoints, track_points" in read(GPX.encode("latin-1"), "a.gpx").doubts[0]
    assert read(None, "a.gpx", layer="waypoints").cells.rows() == [(2, 1.5, "Café")]
    table = read(None, "a.gpx", layer="track_points")
    first = dt.datetime(2024, 1, 31, 9, 30, 0, 250000, dt.UTC)
    assert table.cells["time"].to_list() == [first, first.replace(minute=31, microsecond=0), None]
    assert table.cells["track_name"].to_list() == ["Out", "Out", None]
    cluster(tmp_path / "a.gpx", tmp_path / "b.gpx", "--set", "layer=track_points", "--eps", "200m")
    again = read(None, "b.gpx")
    assert again.cells[table.cells.columns].equals(table.cells)
    assert again.numbers["hr", "cluster"].rows() == [(141, 0), (None, 0), (None, -1)]
    _, shapes, fields = gdal_reads(tmp_path / "b.gpx", "track_points")
    assert shapes == ["POINT (-4 3)", "POINT (-4.001 3)", "POINT (6 5)"]
    assert (fields["track_seg_id"], fields["ogr_cluster"]) == ([0, 1, 0], [0, 0, -1])
    assert fields["time"][0] == first.replace(tzinfo=None)


def test_kml_and_kmz(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", KML.format(""))
    expected = {"longitude": 2, "latitude": 1.5, "altitude": 9, "name": "Swan", "bed count": "7"}
    expected |= {"id": "s", "timestamp": dt.datetime(2024, 1, 31, 9, 30, tzinfo=dt.UTC)}
    assert read(None, "a.kmz").cells.to_dicts() == [expected]
    assert read(KML.format("").encode("utf-16"), "a.kml").cells.to_dicts() == [expected]
    cluster(tmp_path / "a.kml", tmp_path / "b.kml")
    assert read(None, "b.kml").cells.drop("cluster", "role").to_dicts() == [expected]


def test_kml_folders_are_layers(read):
    mark = "<Placemark><Point><coordinates>1,2</coordinates></Point></Placemark>"
    names = ['a "b" \\', "c.d; 'é'"]
    inner = "".join(f"<Folder><name>{name}</name>{mark * 2}</Folder>" for name in names)
    table = read(KML.format(f"<Folder><name>Only folders</name>{inner}</Folder>"), "a.kml")
    assert sorted(table.choices["layer"]) == ["Inns", *names] and table.doubts
    assert len(read(None, "a.kml", layer=names[0])) == 2


def test_an_empty_layer_is_passed_over(read, tmp_path):
    gdal_writes(tmp_path / "a.gpkg", np.array([], object), layer="planned")
    gdal_writes(tmp_path / "a.gpkg", layer="built")
    table = read(None, "a.gpkg")
    assert (len(table), table.doubts) == (3, ())


@pytest.fixture
def server():
    """Our own, on loopback: its address, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.kml", "a.gpx"])
def test_a_file_that_points_at_another_is_not_followed(read, tmp_path, name):
    other = gdal_writes(tmp_path / "other.gpkg")
    pointer = (
        f'<OGRVRTDataSource><OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(InputError, match=f"{name} is (not|XML)"):
        read(pointer, name)
    assert len(gdal_reads(tmp_path / name)[1]) == 3  # GDAL by itself obeys it.


def test_kml_links_are_not_followed(read, tmp_path, server):
    address, asked = server
    link = f"<NetworkLink><Link><href>{address}/more.kml</href></Link></NetworkLink>"
    style = f"<styleUrl>{address}/s.kml#s</styleUrl>"
    schema = f'<SchemaData schemaUrl="{address}/t#t"/>'
    text = KML.format(f"<!-- <OGRVRTDataSource> -->{link}")
    text = text.replace("<ExtendedData>", f"{style}<ExtendedData>{schema}")
    table = read(text, "a.kml")
    assert len(table) == 1 and "not followed" in table.notes[-1]
    with pytest.raises(InputError, match="only links"):
        read(f"<kml>{link}</kml>", "a.kml")
    with pytest.raises(InputError, match="entities"):
        read(f'<!DOCTYPE kml [<!ENTITY e SYSTEM "{address}/e">]>{KML.format("&e;")}', "a.kml")
    assert asked == []


def test_a_geopackage_table_that_reads_another_file_is_refused(read, tmp_path):
    with closing(sqlite3.connect(gdal_writes(tmp_path / "a.gpkg"))) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        link = "CREATE VIRTUAL TABLE notes USING VirtualText('other.csv', 'UTF-8')"
        database.execute(
            "INSERT INTO sqlite_master VALUES ('table', 'notes', 'notes', 0, ?)", [link]
        )
    with pytest.raises(InputError, match="'notes' reads another file"):
        read(None, "a.gpkg")


def test_geoparquet_keeps_its_system(read, tmp_path):
    cluster(gdal_writes(tmp_path / "a.gpkg"), tmp_path / "b.geoparquet")
    written = pq.read_table(cluster(tmp_path / "b.geoparquet", tmp_path / "c.parquet"))
    about = json.loads(pq.read_metadata(tmp_path / "c.parquet").metadata[b"geo"])["columns"]
    assert CRS(about["geometry"]["crs"]) == CRS(FEET)
    assert about["geometry"]["geometry_types"] == ["Point"]
    assert shapely.to_wkt(shapely.from_wkb(written["geometry"].to_pylist())).tolist() == POINTS
    assert read(None, "c.parquet").cells.columns[:4] == ["x", "y", "fid", "title"]


def test_geoparquet_points_as_records(read, tmp_path):
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "point", "crs": None}}}
    frame = pl.DataFrame({"g": [{"x": 1.0, "y": 2.0}, None]})
    frame.write_parquet(tmp_path / "a.parquet", metadata={"geo": json.dumps(geo)})
    table = read(None, "a.parquet")
    assert (table.cells.rows(), table.position.crs) == ([(1, 2), (None, None)], None)


@pytest.mark.parametrize(
    ("text", "options", "eps"),
    [
        ("x [nm],y [nm]\n0,0\n0,90\n0,300\n", {}, "0.1µm"),
        ("x,y,z\n0,0,0\n0,0,300\n0,0,700\n", {"crs": FEET}, "100m"),
    ],
)
def test_eps_is_converted_to_the_columns_unit(read, text, options, eps):
    found = densiscope.cluster(read(text, **options), eps=eps, min_samples=2)
    assert found.labels.tolist() == [0, 0, -1]


def test_starting_the_window_and_the_plugins_loads_no_library_of_theirs():
    heavy = "laspy", "polars", "pyarrow", "pyogrio", "pyproj", "rapidfuzz", "scipy", "shapely"
    code = (
        "import sys, densiscope.gui.shell.app;"
        "from densiscope.host.registry import Registry; Registry(third_party=False);"
        f"print(sys.modules.keys() & {heavy})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@real
def test_real_maps(tmp_path):
    source = PUBLIC_DATA / "houston_robbery.gpkg"
    crs, shapes, fields = gdal_reads(source)
    written = gdal_reads(cluster(source, tmp_path / "a.gpkg"))
    assert (len(shapes), written[:2]) == (6286, (crs, shapes))
    assert {name: written[2][name] for name in fields} == fields
    table = densiscope.read_table(PUBLIC_DATA / "geography-points.parquet")
    wkb = pq.read_table(PUBLIC_DATA / "geography-points.parquet")["geometry"].to_pylist()
    assert (len(table), table.position.crs) == (500, Position.WGS84)
    places = shapely.get_coordinates(shapely.from_wkb(wkb))
    assert (table.numbers[list(table.features)].to_numpy() == places).all()

"""Declared coordinate systems, units, no-data values, withheld points and colours."""

import json
import re

import laspy
import numpy as np
import polars as pl
import pytest
from laspy.vlrs.known import GeoDoubleParamsVlr, GeoKeyDirectoryVlr, GeoKeyEntryStruct
from pyproj import CRS

import densiscope
from densiscope import cli
from densiscope.api import Table
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.picture.layout.starting_view import default_view
from densiscope.storage.project import Project, save_project
from densiscope.suggest.advice import advise
from densiscope.suggest.suggester import run_with_suggestions
from exporting import BUILT_INS, write_frame
from support import CASES

US_FOOT = 1200 / 3937


def export(source, target, *options):
    assert cli.main(list(map(str, ["cluster", source, "--eps", "3", "-o", target, *options]))) == 0
    return target


def first_place(source, tmp_path, *options):
    """The latitude, longitude and height that the first row gets in GPX."""
    text = export(source, tmp_path / "place.gpx", *options).read_text("utf-8")
    return [
        float(each) for each in re.search(r'lat="(.*?)" lon="(.*?)"><ele>(.*?)<', text).groups()
    ]


def keyed(path, keys, x=5e5, y=4e6, z=100.0):
    """A LAS 1.2 file of two points, with GeoTIFF keys. A float goes into the record of doubles."""
    header = laspy.LasHeader(version="1.2", point_format=1)
    header.offsets = [x, y, z]
    directory, doubles = GeoKeyDirectoryVlr(), GeoDoubleParamsVlr()
    directory.geo_keys = []
    for key, value in keys.items():
        if isinstance(value, float):
            doubles.parse_record_data(np.float64(value).tobytes())
            directory.geo_keys.append(GeoKeyEntryStruct(key, 34736, 1, 0))
        else:
            directory.geo_keys.append(GeoKeyEntryStruct(key, 0, 1, value))
    directory.geo_keys_header.number_of_keys = len(keys)
    header.vlrs.extend([directory, doubles])
    data = laspy.LasData(header)
    data.xyz = np.array([[x, y, z], [x + 1, y + 1, z + 1]])
    data.write(path)
    return path


def test_degrees_that_cannot_be_true_are_set_aside(tmp_path):
    table = densiscope.read_table(CASES / "false_crs.las")
    assert (table.position.crs, table.features) == (None, ("x", "y", "z"))
    assert "cannot be true" in table.notes[0]
    assert densiscope.cluster(table, eps=2).labels.max() == 1
    assert (
        laspy.read(export(CASES / "false_crs.las", tmp_path / "a.las")).header.parse_crs() is None
    )
    assert first_place(CASES / "false_crs.las", tmp_path, "--crs", "EPSG:32633")[
        0
    ] == pytest.approx(45.15, abs=0.01)


@pytest.mark.parametrize("extension", [".gpkg", ".ply", ".las", ".parquet"])
@pytest.mark.parametrize(
    ("crs", "place", "said"),
    [
        ("EPSG:4269", (4e5, 5e6), "too large for degrees"),
        ("EPSG:27700", (-1.5, 53.8), "are longitudes and latitudes"),
        ("EPSG:26910", (1_640_414, 13_123_330), "far from the area"),
        ("EPSG:32633", (5e8, 4e6), "outside that projection"),
        ("EPSG:4978", (5e5, 4e5), "inside the Earth"),
        ("EPSG:25833", (-40_000, 6.7e6), None),  # Bergen is two zones to the west.
        ("EPSG:3857", (10, 20), None),
        ("EPSG:3413", (-3.85e6, 5.85e6), None),  # A corner of the sea ice grid
    ],
)
def test_any_format_is_checked_against_its_values(tmp_path, extension, crs, place, said):
    frame = pl.DataFrame({"x": [place[0] + 0.0], "y": [place[1] + 0.0], "z": [1.0]})
    name = "a.geoparquet" if extension == ".parquet" else f"a{extension}"
    if crs == "EPSG:4269":  # Our writers would not write such degrees.
        keyed(tmp_path / (name := "a.las"), {1024: 2, 2048: 4269}, *place)
    else:
        write_frame(frame, tmp_path / name, frame, crs=crs)
    table = densiscope.read_table(tmp_path / name)
    assert (table.position.crs is None) == bool(said)
    assert said in table.notes[-2] if said else not table.notes


def test_geojson_in_metres_that_names_degrees(read):
    feature = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [4e5, 5e6]}}
    crs = {"type": "name", "properties": {"name": "EPSG:4283"}}
    table = read(
        json.dumps({"type": "FeatureCollection", "crs": crs, "features": [feature]}), "a.geojson"
    )
    assert table.position.crs is None and Table.NO_CRS in table.notes


def test_a_unit_key_overrules_the_unit_of_the_code(tmp_path):
    table = densiscope.read_table(CASES / "unit_key.las")
    assert [table.columns[name].unit for name in table.features] == ["ftUS"] * 3
    expected = [36.14, -123.0, table.numbers["z"][0] * US_FOOT]
    assert first_place(CASES / "unit_key.las", tmp_path) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("keys", "across", "up"),
    [
        ({3072: 26910, 4096: 6360}, 1, US_FOOT),
        ({3072: 26910, 4096: 5703, 4099: 9002}, 1, 0.3048),
        ({3072: 26910, 4096: 5103, 4099: 9003}, 1, US_FOOT),  # The code of a datum
        ({3072: 26910, 3076: 9002, 4099: 9001}, 0.3048, 1),
        ({3072: 26910, 3076: 32767, 3077: 0.3048}, 0.3048, 0.3048),
        ({3072: 26910, 3076: 32632}, 1, 1),  # No unit has that code.
    ],
)
def test_units_by_keys_hold_through_every_export(tmp_path, keys, across, up):
    source = keyed(tmp_path / "a.las", {1024: 1, **keys}, 5e5 / across, 4e6 / across, 100 / up)
    table = densiscope.read_table(source)
    assert table.numbers[table.features[2]][0] == pytest.approx(100 / across, rel=1e-4)
    save_project(Project("a", table, Settings()), tmp_path / "a.densiscope")
    copies = [export(source, tmp_path / name) for name in ("b.ply", "b.laz", "b.gpkg")]
    copies += [export(copies[0], tmp_path / "c.las"), tmp_path / "a.densiscope"]
    for path in (source, *copies):
        assert first_place(path, tmp_path) == pytest.approx([36.145, -123, 100], abs=0.01), path


def test_units_are_known_without_a_system(tmp_path):
    keys = {1024: 1, 2048: 4269, 3072: 32767, 3076: 9002, 4099: 9001}
    table = densiscope.read_table(keyed(tmp_path / "a.las", keys))
    assert table.position.crs is None
    assert [table.columns[name].unit for name in table.features] == ["ft"] * 3
    assert table.numbers[table.features[2]][0] == pytest.approx(100 / 0.3048)


def test_las_1_0_opens(tmp_path):
    data = bytearray(keyed(tmp_path / "a.las", {1024: 1, 3072: 26910}).read_bytes())
    data[25] = 0
    (tmp_path / "a.las").write_bytes(data)
    assert len(laspy.read(export(tmp_path / "a.las", tmp_path / "b.las"))) == 2


def test_no_data_is_a_gap_and_is_written_back(tmp_path):
    table = densiscope.read_table(CASES / "no_data.las")
    labels = densiscope.cluster(table, columns=["x", "y", "hag"], eps=3, min_samples=3).labels
    assert table.cells["hag"].null_count() == (labels == -2).sum() == 10
    after = laspy.read(export(CASES / "no_data.las", tmp_path / "a.las"))
    assert (after["hag"] == laspy.read(CASES / "no_data.las")["hag"]).all()


def test_no_data_is_compared_before_scaling_and_for_each_element(tmp_path):
    data = laspy.LasData(laspy.LasHeader(version="1.4", point_format=6))
    data.add_extra_dim(laspy.ExtraBytesParams("width", "u2", "", [1.0], [0.1], no_data=[65535]))
    data.add_extra_dim(laspy.ExtraBytesParams("pair", "2i2", no_data=[-1, 7]))
    data.xyz = np.eye(3)
    data.points.array["width"], data["pair"] = [65535, 0, 10], [[-1, -1], [7, 7], [0, 0]]
    data.write(tmp_path / "a.las")
    for path in (tmp_path / "a.las", export(tmp_path / "a.las", tmp_path / "b.las")):
        found = densiscope.read_table(path).cells["width", "pair_1", "pair_2"].rows()
        assert found == [(None, None, -1), (1, 7, None), (2, 0, 0)]


def test_withheld_points_are_excluded_unless_kept(tmp_path):
    table = densiscope.read_table(CASES / "withheld.las")
    save_project(Project("a", table, Settings()), tmp_path / "a.densiscope")
    after = laspy.read(export(tmp_path / "a.densiscope", tmp_path / "a.las"))
    assert np.array_equal(after["cluster"] == -2, after.withheld) and sum(after.withheld) == 20
    kept = densiscope.read_table(CASES / "withheld.las", withheld="keep")
    assert densiscope.cluster(kept, eps=3).labels.min() > -2


def test_coordinates_get_no_advice_to_scale():
    pipeline = Pipeline(densiscope.read_table(CASES / "wide_tile.las"), BUILT_INS)

    def is_advised(*columns):
        run = run_with_suggestions(
            pipeline, Settings(columns=columns, scale="none", parameters={"eps": 9.0})
        )
        return any("outweighs" in advice.text for advice in advise(pipeline, run))

    assert not is_advised("x", "y", "z")
    table = pipeline.table
    frame = table.numbers["x", "y", "z"].with_columns(shade=pl.col("z") / 100)
    pipeline = Pipeline(Table.from_frame(frame), BUILT_INS)
    assert not is_advised("x", "y", "z") and is_advised("x", "y", "shade")


def test_colours_get_16_bits_and_the_wkt_bit_is_set(tmp_path):
    after = laspy.read(export(CASES / "colour8.ply", tmp_path / "a.las"))
    assert (after.red[0], after.green[0], after.blue[0]) == (255 * 256, 128 * 256, 0)
    assert after.header.global_encoding.wkt
    assert not any("red" in name for name in after.point_format.extra_dimension_names)


@pytest.mark.parametrize(
    ("names", "given", "stored"),
    [
        ("Red Green Blue", (255, 1, 0), (65280, 256, 0)),
        ("red green blue", (1.0, 0.2, 0.0), (65535, 13107, 0)),
        ("red green blue", (40_000, 200, 0), (40_000, 200, 0)),
        ("diffuse_red diffuse_green diffuse_blue", (2, 1, 0), (512, 256, 0)),
    ],
)
def test_other_forms_of_colour(tmp_path, names, given, stored):
    frame = pl.DataFrame([(1.0, 2.0, *given)], ["x", "y", *names.split()], orient="row")
    write_frame(frame, tmp_path / "a.las", frame["x", "y"])
    after = laspy.read(tmp_path / "a.las")
    assert (after.red[0], after.green[0], after.blue[0]) == stored


@pytest.mark.parametrize(("name", "start"), [("feet", "COMPD_CS["), ("geocentric", "GEOCCS[")])
def test_las_1_4_has_wkt_1(tmp_path, name, start):
    source = CASES / f"{name}.las"
    for path in (source, export(source, tmp_path / "a.ply")):
        header = laspy.read(export(path, tmp_path / "a.las")).header
        (record,) = header.vlrs.get("WktCoordinateSystemVlr")
        assert record.string.startswith(start) and header.global_encoding.wkt
        assert CRS(record.string).equals(laspy.read(source).header.parse_crs())


def test_a_cloud_with_converted_heights_is_shown_in_3d():
    table = densiscope.read_table(CASES / "vertical_key.las")
    view = default_view(table, Settings(columns=table.features), BUILT_INS.metrics["euclidean"])
    assert (view.kind, view.z) == ("columns 3d", "z in metre")


def test_a_given_system_brings_its_height_unit(tmp_path):
    pl.DataFrame({"x": [5e5], "y": [4e6], "z": [100.0]}).write_csv(source := tmp_path / "a.csv")
    table = densiscope.read_table(source, crs="EPSG:26910+6360")
    assert table.numbers[table.features[2]][0] == pytest.approx(100 * US_FOOT)
    found = first_place(source, tmp_path, "--crs", "EPSG:26910+6360")
    assert found[2] == pytest.approx(100 * US_FOOT)


def test_a_height_unit_in_a_name_outlives_the_name(tmp_path):
    pl.DataFrame({"x": [5e5], "y": [4e6], "z [ft]": [100.0]}).write_csv(
        source := tmp_path / "a.csv"
    )
    assert first_place(source, tmp_path, "--crs", "EPSG:26910")[2] == pytest.approx(30.48)
    for name in ("a.ply", "a.las"):
        cloud = export(source, tmp_path / name, "--crs", "EPSG:26910")
        assert first_place(cloud, tmp_path)[2] == pytest.approx(30.48)


@pytest.mark.parametrize(
    ("crs", "features", "metres"),
    [
        ("EPSG:32611", ("x", "y", "z in metre"), US_FOOT),  # The file's own unit of z stays.
        ("EPSG:32611+5703", ("x", "y", "z"), 1),
        ("EPSG:2227", ("x", "y", "z"), US_FOOT),
    ],
)
def test_a_given_system_replaces_that_of_a_las_file(tmp_path, crs, features, metres):
    source = keyed(tmp_path / "a.las", {1024: 1, 3072: 26910, 4096: 6360})
    table = densiscope.read_table(source, crs=crs)
    assert table.features == features and len(table.notes) == (features[2] != "z")
    written = export(source, tmp_path / "b.las", "--crs", crs)
    assert first_place(written, tmp_path)[2] == pytest.approx(100 * metres)


def test_a_given_projection_brings_back_the_heights(tmp_path):
    source = keyed(tmp_path / "a.las", {1024: 2, 2048: 4326}, 10.0, 20.0)
    assert densiscope.read_table(source, crs="EPSG:27700").features == ("x", "y", "z")


def test_new_points_are_converted_to_the_runs_heights(tmp_path):
    in_feet = keyed(tmp_path / "a.las", {1024: 1, 3072: 26910, 4096: 6360}, z=100 / US_FOOT)
    in_metres = keyed(tmp_path / "b.las", {1024: 1, 3072: 26910, 4096: 5703})
    tables = [densiscope.read_table(path) for path in (in_feet, in_metres)]
    for old, new in (tables, tables[::-1]):
        assert densiscope.cluster(old, eps=3, min_samples=2).predict(new).tolist() == [0, 0]


def test_withheld_points_get_no_predicted_label():
    table = densiscope.read_table(CASES / "withheld.las")
    result = densiscope.cluster(table, eps=3)
    assert (result.predict(table) == result.labels).all()

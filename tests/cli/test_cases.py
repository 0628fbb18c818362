"""The inputs in cases/, through the command line. Each stands for a kind of fault."""

import json
import shlex
from datetime import time, timedelta
from types import SimpleNamespace

import openpyxl
import polars as pl
import psutil
import pyogrio
import pytest
import shapely

import densiscope
from densiscope import cli
from support import CASES

TWO_GROUPS = [0, 0, 0, 0, 1, 1, 1, 1, -1]
PLAIN = "--eps 2 --min-samples 3"
METRES = "--metric haversine --eps 200 --min-samples 3"


@pytest.fixture
def cluster(tmp_path, capfd):
    """Runs `densiscope cluster` on a case. Gives the status, what it said and the file."""

    def cluster(name, options="", output="out.parquet"):
        path = tmp_path / output
        status = cli.main(["cluster", str(CASES / name), *shlex.split(options), "-o", str(path)])
        said = capfd.readouterr().err
        is_table = status == 0 and output == "out.parquet"
        labels = pl.read_parquet(path)["cluster"].to_list() if is_table else None
        return SimpleNamespace(status=status, said=said, path=path, labels=labels)

    return cluster


@pytest.mark.parametrize(
    ("name", "options", "columns"),
    [
        ("south_west.csv", METRES, "Latitude, Longitude"),
        ("dms.csv", METRES, "Latitude, Longitude"),
        ("pair.csv", METRES, "location latitude, location longitude"),
        ("wkt_count.csv", METRES, "the_geom latitude, the_geom longitude"),
        ("degrees.csv", "--eps 200m --min-samples 3", "lat, lon"),
        (
            "embedding.csv",
            "--metric cosine --eps 0.1 --min-samples 3",
            "embedding_1, embedding_2, embedding_3",
        ),
        ("times.csv", "--eps 60 --min-samples 3", "when"),
        ("times.csv", "--eps 1min --min-samples 3", "when"),
        ("bools.csv", "--eps 0.5 --min-samples 3", "a, b, c, d"),
        ("stars.csv", PLAIN, "ra, dec"),
        ("quote_words.txt", PLAIN, "column 2, column 3"),
        ("quoted_header.csv", PLAIN, "x [nm], y [nm]"),
        ("prose_comment.txt", f"{PLAIN} --columns 1,2", "column 1, column 2"),
        ("count_line.vec", PLAIN, "column 2, column 3"),
        ("r_tab.txt", PLAIN, "len, wid"),
        ("records.json", PLAIN, "x, y"),
        ("track.plt", f"{METRES} --columns 1,2", "column 1, column 2"),
        ("orange.tab", PLAIN, "a, b"),
        ("rule_line.tsv", PLAIN, "_RAJ2000, _DEJ2000"),
        ("nul_footer.txt", PLAIN, "Position X [nm], Position Y [nm]"),
        ("footer_prose.xlsx", PLAIN, "x, y"),
    ],
)
def test_two_groups_and_a_stray(cluster, name, options, columns):
    run = cluster(name, options)
    assert run.labels == TWO_GROUPS
    assert f"Columns: {columns}\n" in run.said


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("g4283.geojson", "latitude, longitude"),
        ("custno.csv", "a, b"),
        ("ts.csv", "a, b"),
        ("pandas_shuffled.parquet", "a, b"),
        ("zh_students.csv", "数学, 语文"),
        ("fullwidth.csv", "x, y"),
    ],
)
def test_default_columns(cluster, name, columns):
    assert f"Columns: {columns}\n" in cluster(name).said


@pytest.mark.parametrize(
    ("name", "column"),
    [("zh_students.csv", "类别"), ("orange.tab", "price"), ("side_notes.csv", None)],
)
def test_the_class_column(name, column):
    table = densiscope.read_table(CASES / name)
    assert table.column_with(densiscope.api.Role.CLASS) == column


@pytest.mark.parametrize(
    ("name", "rows", "first"),
    [
        ("south_west.csv", 9, (-48.1001, -11.5002)),
        ("paren.txt", 8, (2, 10)),
        ("side_notes.csv", 60, None),
        ("sub.csv", 6, None),
    ],
)
def test_rows_and_values(name, rows, first):
    table = densiscope.read_table(CASES / name)
    assert len(table) == rows
    assert first in (None, table.numbers.row(0))


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("degrees.csv", "--eps 200", "could mean metres or degrees"),
        ("text_ids.csv", "--metric euclidean", "the text in 'text'"),
    ],
)
def test_a_refusal_says_what_to_do(cluster, name, options, said):
    run = cluster(name, options)
    assert run.status == 2
    assert said in run.said


def test_degrees_are_measured_on_the_globe(cluster):
    assert "dbscan, haversine" in cluster("degrees.csv").said


def test_names_decide_over_the_order_of_columns(cluster):
    options = "--metric haversine --columns lon,lat --eps 80 --min-samples 3"
    assert cluster("lon_first.csv", options).labels == [0] * 6


def test_a_placeholder_at_zero_is_excluded(cluster):
    run = cluster("zeros.csv", METRES)
    assert run.labels == [*TWO_GROUPS, None, None, None, None]
    assert "(0, 0)" in run.said


def test_totals_get_a_note(cluster):
    assert "Line 5 ('Subtotal 3.3 3') was left out as the total" in cluster("sub.csv", PLAIN).said


def test_many_gaps_take_one_line(cluster):
    assert cluster("many_gaps.csv", PLAIN).said.count("Excluded") == 1


def test_chinese_text():
    assert densiscope.read_table(CASES / "zh_gbk.csv").cells["名称"][0] == "甲"


def test_merged_error_and_hidden_cells():
    merged, errors, hidden = (
        densiscope.read_table(CASES / f"{name}.xlsx") for name in ("merged", "errSPI", "hidden")
    )
    assert merged.numbers["site"].to_list() == [10, 10, 12, 12, 14, 14, 16, 16]
    assert errors.numbers["c"].is_null().arg_true().to_list() == [1]
    assert hidden.options["sheet"] == "Data"


def test_a_sheet_too_wide_for_memory_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=6e9))
    assert "column 16,384, needs about" in cluster("xfd.xlsx", PLAIN).said


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("tz530.parquet", "1.0,2020-01-01 04:30:00+00:00,0,core"),
        ("period.parquet", "1.0,1.0,2020-01,-1,noise"),
        ("times.xlsx", "1.5,2.5,09:30:00,36:00:00,501,00:01:23.450,0,core"),
    ],
)
def test_times_in_csv(cluster, name, row):
    assert cluster(name, PLAIN, "out.csv").path.read_text("utf-8").splitlines()[1] == row


def test_times_keep_their_type_in_a_workbook(cluster):
    sheet = openpyxl.load_workbook(cluster("times.xlsx", PLAIN, "out.xlsx").path).active
    assert (sheet["C2"].value, sheet["D2"].value) == (time(9, 30), timedelta(hours=36))


def test_a_dialect_is_kept_throughout(cluster):
    text = cluster("semi.csv", f"{PLAIN} --algorithm gauss-dbscan", "out.csv").path.read_text(
        "utf-8"
    )
    assert text.splitlines()[1] == "A;1,5;1,25;0;core;1,97274368106;false"


def test_bytes_are_kept_whatever_code_page_was_guessed(cluster):
    assert b"\nTroms\xf8," in cluster("tromso.csv", PLAIN, "out.csv").path.read_bytes()


def as_gdal_reads(path):
    """The coordinate system and the shapes."""
    about, _, shapes, _ = pyogrio.raw.read(path)
    return about["crs"], [shape.wkt for shape in shapely.from_wkb(shapes)]


@pytest.mark.parametrize(
    ("name", "options", "first"),
    [
        ("city.csv", "--columns lat,lon --metric euclidean --eps 1", "POINT (151.2 -33.8)"),
        ("prices.csv", "--columns price,area --eps 20", "POINT (10.75 59.91)"),
        ("south_west.csv", METRES, "POINT (-11.5002 -48.1001)"),
    ],
)
def test_geometry_is_the_rows_own_position(cluster, name, options, first):
    crs, shapes = as_gdal_reads(cluster(name, options, "out.geojson").path)
    assert (crs, shapes[0]) == ("EPSG:4326", first)


@pytest.mark.parametrize(
    ("name", "target"),
    [("utm.geojson", "out.gpkg"), ("ids.geojson", "out.geojson"), ("g4283.geojson", "out.gpkg")],
)
def test_gdal_finds_a_map_where_it_was(cluster, name, target):
    written = cluster(name, "--eps 20m --min-samples 3", target).path
    assert as_gdal_reads(written) == as_gdal_reads(CASES / name)


def test_plain_coordinates_are_not_passed_off_as_degrees(cluster):
    crs, shapes = as_gdal_reads(cluster("records.json", PLAIN, "out.geojson").path)
    assert crs.startswith("LOCAL_CS")
    assert len(shapes) == 9


def test_ids_and_nested_properties_are_kept(cluster):
    written = json.loads(cluster("ids.geojson", "--eps 2km", "out.geojson").path.read_text("utf-8"))
    assert [feature["id"] for feature in written["features"]] == ["a1", "a2", "a3", "a4"]
    properties = written["features"][0]["properties"]
    assert (properties["o"], properties["l"]) == ({"k": 1}, [1, 2])

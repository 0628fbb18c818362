"""What a column is taken for: places, times, vectors, ids and units."""

import json
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import InputError, Kind, Role
from densiscope.columns.column_choice import numbers_of
from densiscope.columns.time_texts import parse_times
from densiscope.columns.times import seconds_of


def quoted(header, *rows):
    return pl.DataFrame(list(rows), header.split(","), orient="row").write_csv()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("lat,lon", ("33.5 S", "70.25 W")),
        ("a,b", ("S 33.5°", "W 70.25°")),
        ("Latitude,Longitude", ("33°30'00\"S", "70°15'00\"W")),
        ("LAT_DD,LONG_DD", ("-33.5", "-70.25")),
        ("decimalLongitude,decimalLatitude", ("-70.25", "-33.5")),
        ("经度,纬度", ("-70.25", "-33.5")),
        ("纬度,经度", ("南纬33度30分", "西经70度15分")),
        ("n,shape", ("1", "POINT (-70.25 -33.5)")),
        ("n,shape", ("1", "SRID=4326;POINT Z (-70.25 -33.5 12)")),
        ("n,Location", ("1", "(-33.50, -70.25)")),
        ("n,where", ("1", "33.5 S, 70.25 W")),
    ],
)
def test_ways_to_write_a_place(read, header, row):
    table = read(quoted(header, row, row, row))
    position = table.position
    assert position.is_geographic
    assert table.numbers.select(position.x, position.y).row(0) == (-70.25, -33.5)
    assert table.features == (position.x, position.y)


def test_metres_that_are_named_as_degrees_are_not_on_the_globe(read):
    assert not read("lat,lon\n6643000,597000\n6643010,597020\n").position.is_geographic


@pytest.mark.parametrize("cell", ["5 k", "12 CR", "44 BC", "3 million"])
def test_a_word_that_changes_a_number_is_not_dropped(read, cell):
    assert read(quoted("a,b", *[(cell, "1.5")] * 3)).numbers.columns == ["b"]


def test_only_numbers_in_one_unit_share_a_column(read):
    table = read("length,b\n2 km,1\n3 km,2\n4 km,3\n500 m,4\n500,5\n7 km,6\n8 km,7\n")
    assert table.numbers["length"].to_list() == [2, 3, 4, None, None, 7, 8]


@pytest.mark.parametrize(
    "cell",
    [
        "2021-03-25 14:30:00",
        "2021-03-25T14:30:00Z",
        "2021-03-25T20:00:00+05:30",
        "2021/3/25 14:30",
        "25/03/2021 14:30",
        "3/25/2021 2:30 PM",
        "25.03.21 14:30",
        "25-Mar-2021 14:30:00",
        "March 25, 2021 2:30 pm",
        "Thu, 25 Mar 2021 14:30:00 GMT",
        "2021年3月25日 14:30",
    ],
)
def test_ways_to_write_a_time(read, cell):
    table = read(quoted("when,b", *[(cell, "1.5")] * 3))
    assert table.columns["when"].kind is Kind.DATETIME
    assert table.features == ("b",)
    assert numbers_of(table, "when")[0] == datetime(2021, 3, 25, 14, 30, tzinfo=UTC).timestamp()


def test_day_and_month_are_asked_for_only_when_they_matter(read):
    content = "when,b\n03/04/2021,1\n04/04/2021,5\n03/05/2021,9\n"
    options = {"eps": "2 days", "min_samples": 2, "columns": ["when"]}
    assert densiscope.cluster(read(content), eps=4, min_samples=2).cluster_count == 1
    with pytest.raises(InputError, match="date_order"):
        densiscope.cluster(read(content), **options)
    for order, labels in (("dmy", [0, 0, -1]), ("mdy", [0, -1, 0])):
        table = read(content, date_order=order)
        assert densiscope.cluster(table, **options).labels.tolist() == labels


def test_one_late_date_settles_the_order(read):
    table = read("when,b\n" + "03/04/2021,1\n" * 5000 + "04/13/2021,2\n")
    assert table.columns["when"].date_order == "mdy"


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [("36:00:00", 129_600), ("9:30 pm", 77_400), ("1 day, 0:00:01.5", 86_401.5)],
)
def test_durations(read, cell, seconds):
    assert numbers_of(read(quoted("lap,b", *[(cell, "1.5")] * 3)), "lap")[0] == seconds


@pytest.mark.parametrize("cell", ["[0.5, -1, 2e3]", "[ 0.5 -1.  2000.]", "(0.5,-1,2000)"])
def test_a_vector_becomes_columns(read, cell):
    table = read(quoted("word,v", ("a", cell), ("b", cell), ("c", cell)))
    assert table.numbers.select(table.features).row(0) == (0.5, -1, 2000)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Unnamed: 0", [7, 3, 9, 4, 8, 1], Role.ID),
        ("OrderID", [7, 3, 9, 4, 8, 1], Role.ID),
        ("n", [1, 2, 3, 4, 5, 6], Role.ID),
        ("created_at", [1_600_000_000 + 37 * n**2 for n in range(6)], Role.TIMESTAMP),
        ("a_err", [0.1, 0.3, 0.2, 0.1, 0.5, 0.2], Role.ERROR),
        ("width", [7, 3, 9, 4, 8, 1], Role.FEATURE),
    ],
)
def test_what_is_no_default_feature(read, name, values, role):
    table = read(pl.DataFrame({name: values, "a": [0.5, 1.5] * 3, "b": [2.5] * 6}).write_csv())
    assert table.columns[name].role is role
    assert (name in table.features) == (role is Role.FEATURE)


RECORDS = [{"x": 1, "at": {"y": 2.5}}, {"x": 3, "at": {"y": 4.5}}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps({"count": 2, "results": RECORDS})),
        ("a.jsonl", "".join(json.dumps(record) + "\n" for record in RECORDS)),
        ("a.json", "[[1, 2.5], [3, 4.5]]"),
        ("a.json", json.dumps({"x": [1, 3], "y": [2.5, 4.5]})),
        *(
            ("a.json", pd.DataFrame({"x": [1, 3], "y": [2.5, 4.5]}).to_json(orient=orient))
            for orient in ("columns", "split", "table")
        ),
    ],
)
def test_shapes_of_json(read, name, content):
    table = read(content, name)
    assert table.numbers.select(table.features).rows() == [(1, 2.5), (3, 4.5)]


def test_the_user_says_where_the_table_is(read):
    content = "7,7\n8,8\nx,y\n1,2\n3,4\nTotal,6\n9,9\n"
    assert read(content, first_line=3, last_line=5).numbers.rows() == [(1, 2), (3, 4)]
    assert read(content, first_line=3, last_line=6).cells["x"].to_list() == ["1", "3", "Total"]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.fgb", b"fgb\3fgb\0" + bytes(100), "a map file"),
        ("a.pdf", b"%PDF-1.7\n1 0 obj\n", "a document"),
        ("a.csv", "<a>\n<b>one</b>\n<b>two</b>\n</a>\n", "holds XML"),
        ("a.odd", "begin\nsome words\nend\n", "Densiscope does not know .odd"),
        ("a.dbf", b"\3" + bytes(40), "open the .shp file"),
    ],
)
def test_a_format_that_we_lack_is_named(read, name, content, said):
    with pytest.raises(InputError, match=said) as refusal:
        densiscope.cluster(read(content, name), eps=1)
    assert "To cluster the text" not in str(refusal.value)


PLACES = {"lon": [10.0, 10.0, 10.0], "lat": [60.0, 60.01, 61.0]}  # The first two are 1,112 m apart.


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize(
    ("eps", "clusters"), [("1100m", 0), ("1.2 km", 1), ("0.6 mi", 0), ("0.7 miles", 1)]
)
def test_eps_takes_a_unit(frame, eps, clusters):
    assert densiscope.cluster(frame(PLACES), eps=eps, min_samples=2).cluster_count == clusters


def test_a_bare_eps_on_degrees_needs_a_metric():
    frame = pl.DataFrame(PLACES)
    with pytest.raises(InputError, match="metres or degrees"):
        densiscope.cluster(frame, eps=0.02)
    assert densiscope.cluster(frame, metric="euclidean", eps=0.02, min_samples=2).cluster_count == 1
    assert densiscope.cluster(frame, **densiscope.suggest(frame)).labels.shape == (3,)


def test_a_unit_is_refused_where_the_columns_have_none():
    with pytest.raises(InputError, match="give a plain number"):
        densiscope.cluster([[0, 0], [1, 1]], eps="2 km")


@pytest.mark.parametrize(
    "content",
    [
        "lat,lon\n33.5 South,70.25 West\n",
        "33.5 S,70.25 W\n33.5 S,70.25 W\n",
        "LATITUDE,N/S,LONGITUDE,E/W\n33.5,S,70.25,W\n",
        "GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef\n-33.5,South,-70.25,West\n",
        "Latitude (°S),Longitude (°W)\n33.5,70.25\n",
        "lat_degN,lon_degW\n-33.5,70.25\n",
        "lat_deg,lat_min,lat_sec,NS,lon_deg,lon_min,lon_sec\n33,30,0,S,-70,14,60\n",
        "lat;lon;a;b;c\n-33.500;-70.250;7,2;1,5;2,5\n",
        'name,geometry\na,"c(-70.25, -33.50)"\n',
    ],
)
def test_a_position_is_put_together_from_its_parts(read, content):
    table = read(content)
    assert table.position.is_geographic
    assert table.numbers.select(table.features).row(0) == pytest.approx((-70.25, -33.5))


@pytest.mark.parametrize("header", ["latitud;longitud", "Breite;Länge"])
def test_half_a_position_is_not_clustered(read, header):
    with pytest.raises(InputError, match="positions such as '11,5 O'"):
        densiscope.cluster(read(f"{header}\n48,1 N;11,5 O\n48,2 N;11,6 O\n"))


@pytest.mark.parametrize(
    "header", ["paid,bid,Medicaid", "NO,Reynolds number,cell_number", "speed,lat_accel,long_accel"]
)
def test_measurements_are_not_taken_for_ids_or_places(read, header):
    table = read(f"{header}\n9,7,23\n21,15,2\n12,9,24\n")
    assert (table.features, table.position) == (tuple(header.split(",")), None)


@pytest.mark.parametrize(
    ("content", "options", "features"),
    [
        ("X,x,y\n" + "".join(f"{n},{n % 2}.5,2.5\n" for n in range(1, 7)), {}, ("x", "y")),
        ("lat,lon,a,b\n1.5,2.5,1,2\n" + ",,1,2\n" * 8, {}, ("a", "b")),
        ("easting,northing,lat,lon\n5,6,1.5,2.5\n", {"crs": "EPSG:27700"}, ("easting", "northing")),
    ],
)
def test_the_right_pair_is_the_default(read, content, options, features):
    assert read(content, **options).features == features


def test_sexagesimal_sky_positions_are_degrees(read):
    table = read("name,ra,dec\na,05:30:00.0,-51:15:00\nb,06:00:00.0,-05:30:00\n")
    assert table.numbers.select(table.features).rows() == [(82.5, -51.25), (90, -5.5)]


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("a,b\n1,2\n---,---\n3,4\n5,7\n---,---\n", ["a", "b"], 5),
        ("country,2019,2020\nA,911,937\nB,2111,2177\n", ["country", "2019", "2020"], 2),
        ("region,a,b\nTotal,9,13\nA,1,2\nB,3,4\nC,5,7\n", ["region", "a", "b"], 3),
        ("Lamp,UV\nSlit,1.0\n\nnm,Abs\n1.1,2.2\n1.3,2.1\n1.2,2.4\n", ["nm", "Abs"], 3),
        ("dob\n14-Jan-43\n19-Jan-99\n", ["dob"], 2),
        (
            "the 0.1 0.2\nof 0.5 0.1\nsea 0.3 0.7\nmean 0.9 0.4\n",
            ["column 1", "column 2", "column 3"],
            4,
        ),
    ],
)
def test_no_row_is_lost_or_invented(read, content, columns, rows):
    table = read(content)
    assert (table.cells.columns, len(table)) == (columns, rows)


def test_evenly_spaced_fractions_may_be_a_header(read):
    table = read("s,400.5,402.5,404.5,406.5\n" + "a,0.1,0.7,0.2,0.4\n" * 3)
    assert "may or may not be the header" in table.doubts[0]


@pytest.mark.parametrize(
    "document",
    [
        [{"page": 1, "total": 2}, RECORDS],
        {"fields": [{"id": name} for name in "abc"], "records": RECORDS},
        {"latitude": 5, "hourly": {"a": [1, 3], "b": [2.5, 4.5]}},
        [["a", "b"], ["1", "2.5"], ["3", "4.5"]],
        [{"v": 7, "at": {"type": "Point", "coordinates": at}} for at in ([1, 2.5], [3, 4.5])],
    ],
)
def test_records_are_found_in_an_answer(read, document):
    table = read(json.dumps(document), "a.json")
    assert table.numbers.select(table.features).rows() == [(1, 2.5), (3, 4.5)]


def test_a_vector_for_each_word_in_json(read):
    table = read(
        json.dumps({word: [0.5, len(word)] for word in ["a", "bb", "c", "d", "e", "f"]}), "a.json"
    )
    assert table.cells.row(1) == ("bb", 0.5, 2)


def test_polygons_are_clustered_on_their_position(read, tmp_path):
    shape = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 0]]]}
    features = [{"type": "Feature", "geometry": shape, "properties": {"a": a}} for a in (1.5, 9)]
    table = read(json.dumps({"type": "FeatureCollection", "features": features}), "a.geojson")
    assert table.features == ("longitude", "latitude")
    cli.main(["cluster", str(tmp_path / "a.geojson"), "-o", str(tmp_path / "b.geojson")])
    assert (
        json.loads((tmp_path / "b.geojson").read_text("utf-8"))["features"][1]["geometry"] == shape
    )


def test_negative_angles_come_back_from_an_export(read, tmp_path):
    before = read(quoted("lat,lon", *[("-0°3'1\"", "-0°1'3\"")] * 3))
    cli.main(["cluster", str(tmp_path / "data.csv"), "-o", str(tmp_path / "b.csv")])
    assert read(None, "b.csv").numbers["lat"].equals(before.numbers["lat"])


def test_a_record_in_parquet_can_hold_the_position(read, tmp_path):
    pl.DataFrame({"v": [1], "at": [{"lat": 1.5, "lon": 2.5}]}).write_parquet(tmp_path / "a.parquet")
    assert read(None, "a.parquet").features == ("at.lon", "at.lat")


def test_newtons_and_watts_are_no_position(read):
    table = read("force,power\n6.1 N,74.7 W\n6.2 N,70.1 W\n")
    assert (table.numbers.row(0), table.position) == ((6.1, 74.7), None)


def test_dates_in_the_usual_form_and_others_among_them():
    texts = pl.Series(
        ["1970-01-02 00:00:01", None, "70-1-3", "1970-01-01 01:00+01", "1970-02-30 00:00:00"]
    )
    assert seconds_of(parse_times(texts, "ymd").utc).to_list() == [86401, None, 172800, 0, None]

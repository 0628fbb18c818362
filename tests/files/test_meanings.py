"""What a column is taken for: places, times, vectors, ids and units."""

import json
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError, Kind, Role
from densiscope.prepare.columns import numbers_of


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
        ("a.gpkg", b"SQLite format 3\0" + bytes(100), "a map file"),
        ("a.pdf", b"%PDF-1.7\n1 0 obj\n", "a document"),
        ("a.csv", "<a>\n<b>one</b>\n<b>two</b>\n</a>\n", "holds XML"),
        ("a.odd", "begin\nsome words\nend\n", "No reader knows .odd"),
        ("a.gpx", '<?xml version="1.0"?>\n<gpx>\n<wpt lat="1" lon="2"/>\n</gpx>\n', "a map file"),
    ],
)
def test_a_format_that_we_lack_is_named(read, name, content, said):
    with pytest.raises(InputError, match=said) as refusal:
        densiscope.cluster(read(content, name), eps=1)
    assert "edit metric" not in str(refusal.value)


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

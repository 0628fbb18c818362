"""The ways in which open data spells times, names, positions and totals."""

from datetime import datetime

import pytest

import densiscope
from densiscope.api import Kind, Role
from densiscope.columns.times import times_in

MORNING = datetime(2024, 1, 31, 9, 30)


@pytest.mark.parametrize(
    ("text", "hours_ahead"),
    [
        ("Wed Jan 31 09:30:00 2024", 0),
        ("Wed Jan 31 09:30:00 PST 2024", -8),
        ("Wed Jan 31 09:30:00 +0530 2024", 5.5),
        ("2024-01-31 09:30:00 CET", 1),
        ("2024-01-31 09:30:00 +0100 CET", 1),
        ("2024-01-31 09:30 UTC+8", 8),
        ("2024-01-31T09:30:00+01:00[Europe/Paris]", 1),
        ("1/31/2024 9:30 AM EST", -5),
        ("Wed Jan 31 2024 09:30:00 GMT+0100 (Central European Standard Time)", 1),
        ("31/Jan/2024:09:30:00 -0700", -7),
        ("31/01/2024 09.30.00", 0),
        ("January 31, 2024 at 9:30 am", 0),
        ("20240131T0930Z", 0),
        ("31JAN2024:09:30:00", 0),
        ("2024:01:31 09:30:00", 0),
        ("2024-01-31_09-30-00", 0),
        ("2024-01-31 09:30:00:000", 0),
        ("2024年1月31日 9时30分", 0),
        ("2024/1/31 上午 09:30:00", 0),
        ("31 de enero de 2024 9:30 a. m.", 0),
    ],
)
def test_times(read, text, hours_ahead):
    local, utc = times_in(read(f'a,when\n1,"{text}"\n2,"{text}"\n'), "when")
    assert local[0] == MORNING
    assert (local[0] - utc[0]).total_seconds() == hours_ahead * 3600


def test_a_change_to_summer_time_is_no_gap(read):
    table = read("a,when\n1,2024-03-10 01:59 EST\n2,2024-03-10 03:00 EDT\n")
    assert times_in(table, "when").utc.diff()[1].total_seconds() == 60


@pytest.mark.parametrize(
    "text", ["2024-03", "2024/3", "03/2024", "Mar 2024", "March, 2024", "2024年3月", "2024M03"]
)
def test_months(read, text):
    table = read(f'a,period\n1,"{text}"\n2,"{text}"\n')
    assert times_in(table, "period").local[0] == datetime(2024, 3, 1)


def test_seasons_are_no_months(read):
    table = read("a,season\n1,2008-09\n2,2009-10\n3,2010-11\n")
    assert table.columns["season"].kind is not Kind.DATETIME


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (("10142018", "1052019"), datetime(2018, 10, 14)),
        (("05012019", "20122019"), datetime(2019, 1, 5)),
        (("14FEB2024", "15FEB2024"), datetime(2024, 2, 14)),
        (("14 févr. 2024", "1 août 2024"), datetime(2024, 2, 14)),
        (("31. März 2024", "1. Oktober 2024"), datetime(2024, 3, 31)),
        (("2024-01-31 9 PM", "2024-01-31 10 AM"), datetime(2024, 1, 31, 21)),
        (("7/1/62", "7/31/06"), datetime(1962, 7, 1)),
    ],
)
def test_dates(read, cells, first):
    table = read("a,date\n1,{}\n2,{}\n".format(*cells))
    assert times_in(table, "date").local[0] == first
    assert not times_in(table, "date").local.has_nulls()


def test_a_clock_with_points(read):
    table = read("Date;Time;Version\n31/01/2024;09.30.00;1.10.55\n31/01/2024;10.00.00;2.20.00\n")
    assert times_in(table, "Date").local[0] == MORNING
    assert table.columns["Version"].kind is not Kind.DURATION


def test_a_stray_full_time_among_dates_keeps_its_clock(read):
    rows = "01/31/2024,09:30:00\n" * 9 + "2024-02-01T07:15:00Z,2024-02-01T07:15:00Z\n"
    times = times_in(read(f"Date,Time\n{rows}"), "Date").local
    assert (times[0], times[-1]) == (MORNING, datetime(2024, 2, 1, 7, 15))


@pytest.mark.parametrize(
    ("name", "role"),
    [
        *((name, Role.ID) for name in ("userid", "TRACKID", "photoid", "jobid", "areaid")),
        *((name, Role.ID) for name in ("ORDERNUMBER", "ticket_no", "Kundennr", "ownerzip")),
        *((name, Role.FEATURE) for name in ("orders", "amountpaid", "hybrid", "thyroid", "maxbid")),
    ],
)
def test_ids(read, name, role):
    assert read(f"a,{name}\n1.5,70\n2.5,31\n0.5,70\n").columns[name].role is role


@pytest.mark.parametrize(
    ("x", "y"), [("Longtitude", "Lattitude"), ("XGCSWGS84", "YGCSWGS84"), ("wgs84_x", "wgs84_y")]
)
def test_positions(read, x, y):
    table = read(f"a,{y},{x}\n1,53.8,10.7\n5,53.5,10.3\n")
    assert table.features == (x, y) and table.position.is_geographic


def test_degrees_in_whole_steps(read):
    table = read("latitudeE7,longitudeE7\n401000000,-702000000\n402000000,-701000000\n")
    assert table.position.is_geographic
    assert table.numbers.select(table.features).row(0) == pytest.approx((-70.2, 40.1))


def test_large_quantities_are_no_unix_times(read):
    header = "uptime_ms,lifetime_revenue,end_balance,value_date"
    table = read(f"{header}\n" + "1700000000,1600000000,1500000000,1700000000\n" * 3)
    assert [each.kind for each in table.columns.values()] == [*[Kind.NUMBER] * 3, Kind.DATETIME]


def test_ties_in_a_ranking_are_no_means(read):
    rows = [
        f"P{n},{'Media' if n % 4 == 2 else 'Oil'},{9 - n // 20},{1 + n // 20 * 20},{n * 37 % 60}"
        for n in range(60)
    ]
    assert len(read("\n".join(["name,industry,worth,rank,age", *rows]))) == 60


def test_sums_above_the_rows(read):
    rows = [f"{n},Street {n},{n % 3},{n * 2},{n + 4}" for n in range(1, 8)]
    table = read("\n".join(["nr,place,hurt,cars,people", "7,,7,56,56", *rows]))
    assert len(table) == 7 and "as the total" in table.notes[0]


def test_a_first_row_of_a_sparse_table_is_data(read):
    assert len(read("a,b,c\n1,1,0\n1,0,0\n0,1,0\n" + "0,0,1\n" * 5)) == 8


def test_latitudes_and_longitudes_under_each_others_names(read):
    table = read("longitude,latitude\n15.9,79.7\n26.2,92.9\n23.9,91.9\n25.4,91.3\n")
    assert (table.position.x, table.position.y) == ("latitude", "longitude")
    assert "latitude and longitude were swapped" in table.notes[0]
    assert densiscope.cluster(table, eps="200km", min_samples=2).labels.tolist() == [-1, 0, 0, 0]


def test_a_latitude_that_stands_for_a_gap_swaps_nothing(read):
    table = read("lon,lat\n" + "10.5,48.1\n" * 9 + "10.5,99.99\n")
    assert (table.position.x, table.notes) == ("lon", ())


def test_an_address_is_no_amount(read):
    assert read("a,board\n1,05 BROOKLYN\n2,12 Queens\n3,7 Bronx\n").notes == ()


@pytest.mark.parametrize(
    ("header", "rest"), [("Phone Number", "(928) 755-454{}"), ("sex,country", "f,India")]
)
def test_a_list_of_names_is_clustered_by_them(read, header, rest):
    people = ["Anna Smith", "Anna Smyth", "Zoe Quill", "Zoe Quil"]
    rows = [f"{name},{rest.format(n)}" for n, name in enumerate(people)]
    table = read("\n".join([f"name,{header}", *rows]), header_row=1)
    assert densiscope.cluster(table, eps=0.2, min_samples=2).labels.tolist() == [0, 0, 1, 1]

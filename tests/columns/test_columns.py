import pytest

import densiscope
from densiscope.api import InputError, Metric, NormSpace, Role
from densiscope.columns.column_choice import (
    choose_columns,
    numbers_of,
    resolve,
)
from densiscope.storage.opening import open_table
from support import PUBLIC_DATA

NUMBERS = Metric("plain", NormSpace)
EDIT = Metric("edit", NormSpace, takes="sequences")
MIXED = Metric("gower", NormSpace, takes="mixed")
GLOBE = Metric("globe", NormSpace, columns=(("latitude", "lat"), ("longitude", "lon", "long")))


def lines(header, row):
    return header + "".join(
        f"\n{row.format(n=n, f=n * 0.37 + 0.01, k=n % 3)}" for n in range(1, 31)
    )


@pytest.mark.parametrize(
    ("header", "row", "metric", "chosen"),
    [
        ("CustomerID,a,width,Class", "7{n}3,{f},{k},{k}", NUMBERS, ("a", "width")),
        (",a,humid,t", "{n},{f},{f},{n}", NUMBERS, ("a", "humid")),
        (
            "frame,X (um),pos_y,z_nm,mass",
            "{k},{f},{f},{f},{f}",
            NUMBERS,
            ("X (um)", "pos_y", "z_nm"),
        ),
        (",NO,index", "{n}7,1{k},{f}", NUMBERS, ("NO", "index")),
        ("x1,x2,y", "{f},{f},{f}", NUMBERS, ("x1", "x2", "y")),
        ("x,y", "{n},{k}", NUMBERS, ("x", "y")),
        ("a,target", "{f},{f}", NUMBERS, ("a", "target")),
        ("code,a,empty", "0{k}501,{f},", NUMBERS, ("a",)),
        ("a,b,cluster,role,cluster_2", "{f},{f},{k},core,{k}", NUMBERS, ("a", "b")),
        ("", "{f},{f},{k}", NUMBERS, ("column 1", "column 2")),
        ("", "{k},{k},{k}", NUMBERS, ("column 1", "column 2", "column 3")),
        ("", "{f},{f},10{k}", NUMBERS, ("column 1", "column 2", "column 3")),
        ("", "{n}", NUMBERS, ("column 1",)),
        ("LONG,Lat (deg),depth", "{f},{f},{f}", GLOBE, ("Lat (deg)", "LONG")),
        ("pickup_lon,pickup_lat", "{f},{f}", GLOBE, ("pickup_lat", "pickup_lon")),
        ("id,city,Full name", "{n},c{k},p{n}", EDIT, ("Full name",)),
        ("name,street", ",s{n}", EDIT, ("street",)),
        ("name,a,b", "p{n},{k},{k}", EDIT, ("name",)),
        ("a,b,class", "{k},{k},c{k}", EDIT, ("a", "b")),
        ("name,a,city,class", "p{n},{f},c{k},c{k}", MIXED, ("a", "city")),
    ],
)
def test_default_columns(read, header, row, metric, chosen):
    assert choose_columns(read(lines(header, row)), metric) == chosen


@pytest.mark.parametrize(
    ("content", "metric", "said"),
    [("name\nAnn\n", NUMBERS, "needs numbers"), ("a,b\n1,2\n", GLOBE, "latitude and longitude")],
)
def test_nothing_suitable(read, content, metric, said):
    with pytest.raises(InputError, match=said):
        choose_columns(read(content), metric)


def test_only_evident_names_and_classes(read):
    table = read(lines("a,Name,Species", "{f},p{n},s{k}"))
    assert (table.column_with(Role.NAME), table.column_with(Role.CLASS)) == ("Name", "Species")
    table = read(lines("a,colour,cluster,role", "{f},c{k},{k},core"))
    assert (table.column_with(Role.NAME), table.column_with(Role.CLASS)) == (None, None)


def test_resolve(read):
    table = read("x,X,Size,1\n5,6,7,8\n")
    assert resolve(table, ["X", " size", "1"]) == ("X", "Size", "1")
    assert resolve(table, ["2"]) == ("X",)
    for given, said in [
        (["w"], "are: x, X, Size, 1"),
        (["0"], "no column"),
        (["3", "Size"], "twice"),
    ]:
        with pytest.raises(InputError, match=said):
            resolve(table, given)


def test_numbers_of_a_text_column(read):
    table = read("a;b\n1,5;2,5\nlow;3\nhigh;4\nlow;5\n")
    assert table.numbers.columns == ["b"]
    assert numbers_of(table, "a").to_list() == [1.5, None, None, None]


@pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="The public files are absent.")
@pytest.mark.parametrize(
    ("name", "rows", "metric", "chosen"),
    [
        ("3clusters-and-noise-2d.csv", 330, NUMBERS, ("column 1", "column 2")),
        ("single-link-effect.ascii", 638, NUMBERS, ("column 1", "column 2")),
        ("dataset_1.txt", 925, NUMBERS, ("column 1", "column 2")),
        ("cluto-t4-8k.arff", 8000, NUMBERS, ("x", "y")),
        ("airports.csv", 3376, GLOBE, ("latitude", "longitude")),
        ("earthquakes.json", 1707, GLOBE, ("latitude", "longitude")),
        ("datasets.xlsx", 1000, GLOBE, ("lat", "long")),
        ("ThunderSTORM_TS3D.csv", 11195, NUMBERS, ("x [nm]", "y [nm]", "z [nm]")),
        ("oni.xyz", 1435, NUMBERS, ("x", "y", "z")),
        ("docbyterm.mat", 7095, NUMBERS, ("matrix",)),
        ("restaurant-nophone-training.csv", 864, EDIT, ("name",)),
    ],
)
def test_public_files(built_ins, name, rows, metric, chosen):
    table = open_table(
        PUBLIC_DATA / name, built_ins, {"sheet": "quakes" if "xlsx" in name else None}
    )
    assert (len(table), choose_columns(table, metric), table.doubts) == (rows, chosen, ())


def test_a_second_spelling_of_the_position_is_in_degrees_too(read):
    table = read("longitude,latitude,lat,lon\n" + "9.1,48.2,48.2,9.1\n9.1,48.201,48.201,9.1\n" * 2)
    assert table.features == ("longitude", "latitude")
    result = densiscope.cluster(table, columns=["lat", "lon"], eps="200m", min_samples=4)
    assert result.labels.tolist() == [0] * 4

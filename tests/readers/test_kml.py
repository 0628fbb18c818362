"""Reading KML as programs and people write it."""

import datetime as dt

import polars as pl
import pytest
import shapely

from densiscope_plugins.readers.shared import xml_parsing

POINT = "<Point><coordinates>1,2</coordinates></Point>"
RING = "<LinearRing><coordinates>{}</coordinates></LinearRing>"
OUTER, HOLE = RING.format("0,0 9,0 9,9"), RING.format("5,1 8,1 8,2 5,1")


def kml(*marks, before=""):
    placemarks = "".join(f"<Placemark>{mark}</Placemark>" for mark in marks)
    return f"<kml><Document>{before}{placemarks}</Document></kml>"


@pytest.mark.parametrize(
    ("geometry", "expected"),
    [
        ("<LineString><coordinates>1, 2\n3 ,4</coordinates></LineString>", "LINESTRING (1 2, 3 4)"),
        (
            f"<Polygon><innerBoundaryIs>{HOLE}</innerBoundaryIs>"
            f"<outerBoundaryIs>{OUTER}</outerBoundaryIs></Polygon>",
            "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 1, 8 2, 5 1))",
        ),
        (f"<MultiGeometry>{POINT}{POINT}</MultiGeometry>", "MULTIPOINT ((1 2), (1 2))"),
        (
            f"<MultiGeometry>{POINT}{OUTER}</MultiGeometry>",
            "GEOMETRYCOLLECTION (POINT (1 2), LINESTRING (0 0, 9 0, 9 9))",
        ),
        (
            "<gx:Track><gx:coord>1 2 3</gx:coord><gx:coord>4 5 6</gx:coord></gx:Track>",
            "LINESTRING Z (1 2 3, 4 5 6)",
        ),
    ],
)
def test_geometries(read, geometry, expected):
    assert shapely.from_geojson(read(kml(geometry), "a.kml").cells["geometry"][0]).wkt == expected


def test_a_model_has_a_place_and_damaged_coordinates_have_none(read):
    model = "<Model><Location><longitude>3</longitude><latitude>4</latitude></Location></Model>"
    table = read(kml(model, POINT.replace("1,2", "east,north"), POINT.replace(",2", "")), "a.kml")
    assert table.numbers.rows() == [(3, 4), (None, None), (None, None)]
    assert table.notes[0].endswith("no coordinates: 2.")


def test_a_schema_gives_types_unless_a_value_would_be_lost(read):
    types = {"a": "int", "b": "double", "c": "bool", "d": "int", "e": "int", "name": "string"}
    values = {"a": "7", "b": " 1.5 ", "c": "true", "d": "n/a", "e": "5000000000", "name": "007"}
    fields = "".join(f'<SimpleField name="{name}" type="{kind}"/>' for name, kind in types.items())
    cells = "".join(f'<SimpleData name="{name}">{v}</SimpleData>' for name, v in values.items())
    data = f'<ExtendedData><SchemaData schemaUrl="#s">{cells}</SchemaData></ExtendedData>'
    text = kml(f"<name>own</name>{data}{POINT}", before=f'<Schema id="s">{fields}</Schema>')
    table = read(text, "a.kml")
    assert table.cells.row(0) == (1, 2, "own", 7, 1.5, True, "n/a", 5_000_000_000, "007")
    assert table.cells["a", "c"].dtypes == [pl.Int32, pl.Boolean]


def test_a_time_may_be_a_year_a_month_or_a_day(read):
    times = "1997", "1997-07", "1997-07-16"
    marks = (f"<TimeStamp><when>{time}</when></TimeStamp>{POINT}" for time in times)
    expected = [dt.datetime(1997, 1, 1), dt.datetime(1997, 7, 1), dt.datetime(1997, 7, 16)]
    assert read(kml(*marks), "a.kml").cells["timestamp"].to_list() == expected


def test_folders_of_one_name_are_separate_layers(read):
    folder = f"<Folder><name>Day</name><Placemark>{POINT}</Placemark></Folder>"
    assert read(kml(POINT, before=folder * 2), "a.kml").choices["layer"] == ("a", "Day", "Day (#2)")


@pytest.mark.parametrize("piece", [1, 7, 100])
def test_a_document_may_be_cut_into_pieces_anywhere(read, monkeypatch, piece):
    monkeypatch.setattr(xml_parsing, "_PIECE", piece)
    marks = [f"<k:Placemark><k:name>{name}</k:name>{POINT}</k:Placemark>" for name in "abcd"]
    inner = f"<Folder>{marks[1]}<Folder/>{marks[2]}<name>Inner</name></Folder>"
    text = f"<kml><Document><name>Outer</name>{marks[0]}{inner}{marks[3]}</Document></kml>"
    assert read(text, "a.kml", layer="Outer").cells["name"].to_list() == ["a", "d"]
    assert read(text, "a.kml", layer="Inner").cells["name"].to_list() == ["b", "c"]

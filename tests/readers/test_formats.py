import gzip
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas
import polars as pl
import psutil
import pytest
import xlsxwriter

from densiscope.api import Cancelled, InputError, PluginError, Reader, Table, hookimpl
from densiscope.api.progress import Monitor
from densiscope.host.discovery import Plugin
from densiscope.host.registry import Registry
from densiscope.storage.opening import open_table, reader_for, table_from


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in rows.items():
                    sheet.write_row(at, row)

    return workbook


def test_an_untidy_sheet(read, workbook):
    rows = {
        "B2": ["Survey"],
        "B4": ["zip", "a", "b"],
        "B5": ["00501", 1.234, 1e-12],
        "B6": ["00502", "2,5", 0.1234567890123],
        "B8": ["00503", "n/a", 3],
        "B9": ["Total", 3.734, 3.12],
    }
    workbook(About={"A1": ["Read me"], "A2": ["first"]}, Empty={}, Data=rows)
    table = read(None, "a.xlsx")
    assert table.cells["zip"].to_list() == ["00501", "00502", "00503"]
    assert table.numbers["a", "b"].rows() == [(1.234, 1e-12), (2.5, 0.1234567890123), (None, 3)]
    assert table.options == {"sheet": "Data", "header_row": 4, "decimal": "."}
    assert table.choices["sheet"] == ("About", "Empty", "Data")
    assert not table.doubts


def test_typed_commas_beside_a_sheets_own_numbers(read, workbook):
    workbook(Data={"A1": ["a", "b"], "A2": ["1,5", "12.000"], "A3": ["2,5", 1.234]})
    assert read(None, "a.xlsx").numbers.rows() == [(1.5, 12000), (2.5, 1.234)]


def test_several_sheets_are_a_doubt(read, workbook):
    workbook(One={"A1": ["a"], "A2": [1], "A3": [2]}, Two={"A1": ["b"], "A2": [3], "A3": [4]})
    assert "One, Two. Set `sheet`" in read(None, "a.xlsx").doubts[0]
    for sheet in ("two", 2):
        table = read(None, "a.xlsx", sheet=sheet)
        assert (table.numbers.rows(), table.doubts) == ([(3,), (4,)], ())
    with pytest.raises(InputError, match="Choose from: One, Two"):
        read(None, "a.xlsx", sheet="Three")


def test_parquet_keeps_types_and_spreads_vectors(read, tmp_path):
    frame = pl.DataFrame({"zip": ["501", "502"], "v": [[1.0, 2.0], None], "tags": [[1], [2, 3]]})
    frame.write_parquet(tmp_path / "a[1].parquet")
    table = read(None, "a[1].parquet")
    assert table.cells.columns == ["zip", "v_1", "v_2", "tags"]
    assert table.numbers.rows() == [(1, 2), (None, None)]


@pytest.mark.parametrize(
    ("array", "rows"),
    [
        (np.array([[1, 2], [3, 4]], ">i2"), [(1, 2), (3, 4)]),
        (np.asfortranarray([[1, 2], [3, 4]], "f2"), [(1, 2), (3, 4)]),
        (np.array([1.5, 2]), [(1.5,), (2,)]),
        (np.array(["Zoë", "b"]), [("Zoë",), ("b",)]),
        (np.array([(b"a", 1.5)], [("name", "S3"), ("x", "f4")]), [("a", 1.5)]),
    ],
)
def test_npy(read, tmp_path, array, rows):
    np.save(tmp_path / "a.npy", array)
    assert read(None, "a.npy").cells.rows() == rows


@pytest.mark.parametrize(
    "array", [np.array([{}]), np.zeros((2, 2, 2)), np.array([1j]), np.zeros(0)]
)
def test_npy_that_is_no_table(read, tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=r"^a\.npy"):
        read(None, "a.npy")


def test_arff(read):
    table = read(
        "% @data\n@RELATION r\n@ATTRIBUTE 'a b' REAL\n@attribute c{u,v}\n@attribute d numeric\n"
        "@DATA\n1,v,?\n\n% remark\n2 u 3\n4,'v',,{2}\n{2 5}\n",
        "a.arff",
    )
    assert table.cells.columns == ["a b", "c", "d"]
    assert table.cells["c"].to_list() == ["v", "u", "v", "u"]
    assert table.numbers.rows() == [(1, None), (2, 3), (4, None), (0, 5)]


def test_geojson(read):
    def feature(geometry, **properties):
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    features = [
        feature({"type": "Point", "coordinates": [10, 60]}, mag=1, latitude="north"),
        feature({"type": "LineString", "coordinates": [[1, 2], [3, 4]]}, mag="n/a"),
        feature(None, mag=2.5, tags=["é"]),
    ]
    table = read(json.dumps({"type": "FeatureCollection", "features": features}), "a.geojson")
    assert table.cells.columns == ["longitude", "latitude", "mag", "latitude_2", "tags", "geometry"]
    assert table.numbers.rows() == [(10, 60, 1), (2, 3, None), (None, None, 2.5)]
    assert table.cells["tags"][2] == '["é"]'
    assert table.notes[0].endswith("no coordinates: 1.")


def test_cluto_side_files(read, tmp_path):
    (tmp_path / "text.rlabel").write_text("one\ntwo\n")
    (tmp_path / "text.norm.mat.clabel").write_text("name\nx\ny\n")
    (tmp_path / "text.norm.rclass").write_text("a\n")
    table = read("2 3 2\n\n3 1.5 1 2\n", "text.norm.mat")
    assert table.cells.rows() == [("one", 0, 0, 0), ("two", 2, 0, 1.5)]
    assert table.features == ("name_2", "x", "y")
    assert table.notes == ("text.norm.rclass was not used: it has 1 names, not 2.",)


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.mat", b"MATLAB 5.0 MAT-file" + bytes(200), "is a MATLAB file"),
        ("a.mat", "2 2\n1 2\n3\n", "Line 3 should hold 2 values"),
        ("a.mat", "3 2\n1 2\n", "promises 3 rows"),
        ("a.mat", "1 2 1\n0 5\n", "Line 2 should hold columns from 1 to 2"),
        ("a.mat", "2 2 2\n1 5\n", "promises 2 values"),
        ("a.mat", "900000000 90000 1\n1 1\n", "GB of memory"),
        ("a.arff", "@attribute a real\n@data\n1\n1,2\n", "Line 4"),
        ("a.json", '{"x": 1}', "records"),
        (
            "a.json",
            '[{"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}}, 5]',
            "Item 2",
        ),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.xlsx", "x,y\n1,2\n", "is text"),
        ("a.parquet", "x,y\n1,2\n", "is text"),
        ("a.npy", "x,y\n1,2\n", "is text"),
        ("a.csv", "", "is empty"),
        ("absent.csv", None, "Cannot open"),
        ("", None, "is a folder"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, name, content, said):
    with pytest.raises(InputError, match=said) as refusal:
        read(content, name)
    assert refusal.type is InputError


def test_small_files_that_would_be_huge(read, tmp_path, workbook, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=3e8))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1_000_000) * 100)
    workbook(Far={"A1": [1], "XFD1048576": [2]})
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "<sst/>")
        archive.infolist()[0].file_size = 10**9
    rows = pl.select(x=pl.repeat(0, 30_000_000, dtype=pl.Int8))
    rows.write_parquet(tmp_path / "a.parquet")
    for name in ("a.csv.gz", "a.xlsx", "b.xlsx", "a.parquet"):
        with pytest.raises(InputError, match="B of memory"):
            read(None, name)
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12, 5)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="not a whole"):
        read(None, "a.npy")


def test_reading_can_be_cancelled_part_way(read):
    class Impatient(Monitor):
        cancelled = property(lambda self: bool(self.fraction), lambda self, value: None)

    monitor = Impatient()
    with monitor.watching(), pytest.raises(Cancelled):
        read("1.5,2.5\n" * 1_500_000)
    assert monitor.fraction < 0.5


@pytest.mark.parametrize(
    ("name", "reader"),
    [("A.XLSX", "excel"), ("a.arff.gz", "arff"), ("a.mat.csv", "delimited"), ("a", "delimited")],
)
def test_reader_for(built_ins, name, reader):
    assert reader_for(Path(name), built_ins).name == reader


@pytest.mark.parametrize(
    "answer", [None, Table(pl.DataFrame({"a": [1]}), pl.DataFrame({"b": [1.0]}))]
)
def test_a_plugins_answer_is_checked(tmp_path, answer):
    class Odd:
        @hookimpl
        def densiscope_readers(self):
            return [Reader("odd", lambda path: answer, (".odd.csv",))]

    registry = Registry(third_party=False)
    registry.add(Plugin("mine", "a test", "", Odd))
    (path := tmp_path / "a.odd.csv").write_text("1")
    with pytest.raises(PluginError, match="reader 'odd' from the plugin 'mine'"):
        open_table(path, registry)


def test_data_frames():
    table = table_from(pl.LazyFrame({"name": ["a"], "x": [1]}))
    assert (table.cells.rows(), table.numbers.rows()) == ([("a", 1)], [(1,)])
    frame = pandas.DataFrame(
        {0: ["a", None], "x": pandas.array([1, None]), "y": pandas.array([1, 2])}
    )
    table = table_from(frame)
    assert table.cells["0"].to_list() == ["a", None]
    assert table.numbers.rows() == [(1, 1), (None, 2)]


def test_json_fields_that_flatten_to_one_name_are_both_kept(read):
    table = read('[{"a.b": 1}, {"a.b": 2, "a": {"b": 3}}]', "data.json")
    assert table.cells.to_dict(as_series=False) == {"a.b": [1, 2], "a.b_2": [None, 3]}

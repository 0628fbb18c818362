import datetime
import io
import json
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import polars as pl
import pytest
from python_calamine import load_workbook

from densiscope.api import Cancelled, InputError, Result
from densiscope.api.progress import Monitor
from densiscope.storage.exporting import with_result
from exporting import FORMATS, write_csv, write_frame

RISKY = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1+cmd|'x'!A0"]
SAFE = ["-1.5", "+2", "-1e-3", "-1,5", "-1.234,5", "-", "a=b", "00501"]


def test_result_columns_overwrite_nothing(read):
    table = read("zip,Cluster,role,density\n" + "00501,a,b,1\n" * 4)
    labels, core = np.array([0, 0, -1, -2]), np.array([True, False, False, False])
    frame = with_result(table, Result(labels, core, {"density": np.arange(4.0)}))
    assert frame[:, :4].equals(table.cells)
    assert frame[:, 4:].to_dict(as_series=False) == {
        "cluster_2": [0, 0, -1, None],
        "role_2": ["core", "border", "noise", "excluded"],
        "density_2": [0, 1, 2, None],
    }


@pytest.mark.parametrize(("name", "encoding"), [("Zürich", "cp1252"), ("Łódź 東", "utf-8-sig")])
def test_a_code_page_is_kept_unless_it_lacks_a_character(read, tmp_path, name, encoding):
    table = read("city,x\nGenève,1\n".encode("cp1252"), encoding="cp1252")
    write_frame(table.cells.with_columns(name=pl.lit(name)), tmp_path / "a.csv", table=table)
    assert (tmp_path / "a.csv").read_bytes() == f"city,x,name\nGenève,1,{name}\n".encode(encoding)


def test_only_saved_text_gets_an_apostrophe(tmp_path):
    frame = pl.DataFrame({"=name": RISKY + SAFE, "n": -1})
    write_frame(frame, tmp_path / "a.csv")
    saved = pl.read_csv(tmp_path / "a.csv")
    assert saved.columns == ["'=name", "n"]
    assert saved.rows() == [(text, -1) for text in [f"'{text}" for text in RISKY] + SAFE]
    write_csv(frame, stream := io.BytesIO())
    assert pl.read_csv(stream.getvalue()).equals(frame)


def test_excel_is_told_of_utf8_only_where_it_matters(tmp_path):
    for text, start in [("Zoe", b"name"), ("Zoë", b"\xef\xbb\xbfname")]:
        write_frame(pl.DataFrame({"name": [text]}), tmp_path / "a.csv")
        assert (tmp_path / "a.csv").read_bytes().startswith(start)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_character_changes_the_encoding_of_the_whole_file(read, tmp_path, encoding):
    table = read(b"city,x\nBern,1\n", encoding=encoding)
    cities = ["Bern"] * 1_200_000 + ["Łódź"]
    write_frame(pl.DataFrame({"city": cities}), tmp_path / "a.csv", table=table)
    assert (tmp_path / "a.csv").read_bytes() == "\n".join(["city", *cities, ""]).encode("utf-8-sig")


def test_xlsx_text_stays_text(read, tmp_path):
    texts = [
        *RISKY,
        *SAFE,
        "<b>&amp;",
        "<r>a<b</r>",
        "_x0041_",
        "bell\a",
        "two\nlines",
        "http://example.com",
    ]
    write_frame(pl.DataFrame({"name": texts, "x": 1 / 3}), tmp_path / "a.xlsx")
    assert not re.search(
        rb"<f[ >]", zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")
    )
    table = read(None, "a.xlsx")
    assert table.cells["name"].to_list() == texts
    assert table.numbers["x"][0] == 1 / 3


def cells_of(path):
    """The rows of a workbook, on which two independent readers must agree."""
    rows = [list(row) for row in openpyxl.load_workbook(path).active.values]
    assert load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python() == [
        ["" if cell is None else cell for cell in row] for row in rows
    ]
    return rows


NOON = datetime.datetime(2020, 1, 2, 12, 0, 1, 450_000)
HOUR = datetime.timedelta(hours=1)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.1 + 0.2, None, np.nan, np.inf, -np.inf], [0.1 + 0.2, None, "nan", "inf", "-inf"]),
        ([10**15 - 1, None, -(10**15), 2**62], [10**15 - 1, None, str(-(10**15)), str(2**62)]),
        ([Decimal("1.5"), Decimal(10**20)], [1.5, f"{10**20}.0"]),
        ([True, None, False], [True, None, False]),
        ([NOON, None, NOON.replace(1900)], [NOON, None, "1900-01-02 12:00:01.450"]),
        (pl.Series([NOON], dtype=pl.Datetime("ns")), [NOON]),
        ([NOON.replace(tzinfo=datetime.UTC)], ["2020-01-02 12:00:01.450+00:00"]),
        ([NOON.time()], [NOON.time()]),
        ([36 * HOUR, -HOUR], [36 * HOUR, "-01:00:00"]),
        (pl.Series(["=1", "2"], dtype=pl.Categorical), ["=1", "2"]),
        (["a" * 32_767, " é ", "2020-01-02", "true"], ["a" * 32_767, " é ", "2020-01-02", "true"]),
        ([[1, 2]], ["[1, 2]"]),
        (pl.Series([0.1, np.nan, -np.inf, 3e-9], dtype=pl.Float32), [0.1, "nan", "-inf", 3e-9]),
        ([], []),
    ],
)
def test_xlsx_cells_keep_their_type_or_become_text(tmp_path, values, cells):
    write_frame(pl.DataFrame({"*": values}).with_row_index("<r>n</r>"), tmp_path / "a.xlsx")
    assert cells_of(tmp_path / "a.xlsx") == [["<r>n</r>", "*"], *map(list, enumerate(cells))]


def test_xlsx_dates_begin_in_march_1900(tmp_path):
    days = pl.Series(["1900-02-28", "1900-03-01", "9999-12-31"]).str.to_date()
    write_frame(days.to_frame("on"), tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    expected = ["on", "1900-02-28", datetime.datetime(1900, 3, 1), datetime.datetime(9999, 12, 31)]
    assert [cell.value for cell in sheet["A"]] == expected
    assert sheet["A3"].number_format == "yyyy-mm-dd"
    assert sheet.column_dimensions["A"].width >= 12


def test_cancelling_among_the_rows_of_a_workbook_leaves_the_old_file(tmp_path):
    class Impatient(Monitor):
        cancelled = property(lambda self: (self.fraction or 0) > 0.3, lambda *_: None)

    (path := tmp_path / "a.xlsx").write_text("old")
    with Impatient().watching(), pytest.raises(Cancelled):
        write_frame(pl.DataFrame({"a": np.zeros(40_000)}), path)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ["old"]


def test_numbers_are_typed_where_nothing_is_lost(read, tmp_path):
    table = read(
        f"zip;id;n;x;odd;name\n00501;{'12' * 10};-3;1,5;2;7\n10001;1;NA;2;oops;a\n1;2;4;3;5;b\n"
    )
    write_frame(table.cells, tmp_path / "a.parquet", table=table)
    assert pl.read_parquet(tmp_path / "a.parquet").rows()[:2] == [
        ("00501", "12" * 10, -3, 1.5, "2", "7"),
        ("10001", "1", None, 2, "oops", "a"),
    ]


def test_geojson(tmp_path):
    frame = pl.DataFrame({'a "b"': ["é\n", None], "x": [1.5, np.nan], "y": [2, 3]})
    write_frame(frame, tmp_path / "a.geojson", frame["x", "y"])
    first, second = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [1.5, 2]}
    assert first["properties"] == {'a "b"': "é\n", "x": 1.5, "y": 2}
    assert (second["geometry"], second["properties"]["x"]) == (None, None)


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("height", [0, 1, 4200])  # The last takes more than one slice.
def test_every_type_and_height_is_written(read, tmp_path, extension, height):
    row = {
        "x": 1.5,
        "y": 2,
        "on": datetime.date(2024, 1, 2),
        "tags": ["a"],
        "ok": True,
        "gap": None,
    }
    width = 2 if extension in (".las", ".laz", ".kml", ".gpx") else 120
    frame = pl.DataFrame([row | {f"c{at}": np.inf for at in range(width)}]).gather([0] * height)
    write_frame(frame, tmp_path / f"a{extension}", frame["x", "y"], crs="EPSG:4326")
    if height:
        cells = read(None, f"a{extension}").cells
        assert (cells.height, str(cells["on"][-1])) == (height, "2024-01-02")
    else:
        with pytest.raises(InputError, match=r"no rows|no GeoJSON features"):
            read(None, f"a{extension}")


@pytest.mark.parametrize(
    ("name", "frame", "said"),
    [
        ("a.xlsx", pl.DataFrame({"a": np.zeros(1_048_576)}), "1,048,575 rows"),
        ("a.xlsx", pl.DataFrame({"a": ["a" * 32_768]}), "32,767 characters"),
        ("a.xlsx", pl.DataFrame({"a": ["😀" * 16_384]}), "needs 32,768"),
        ("a.xlsx", pl.DataFrame({"a" * 32_768: [1]}), "32,767 characters"),
        ("a.xlsx", pl.DataFrame(np.zeros((1, 16_385))), "16,384 columns"),
        ("a.geojson", pl.DataFrame({"a": [1]}), "needs a position"),
        ("a.doc", pl.DataFrame({"a": [1]}), ".csv"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, name, frame, said):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=said):
        write_frame(frame, path)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ["old"]

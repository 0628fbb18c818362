"""The quick ways through delimited text give what the thorough ones give."""

import gzip
import io
from unittest import mock

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import densiscope
from densiscope.api import Export
from densiscope.columns import time_texts
from densiscope_plugins.readers.grid import cell_splitting
from densiscope_plugins.readers.shared import text_blocks
from densiscope_plugins.writers.tables import delimited_text


def written(frame, extension):
    delimited_text.write_delimited(Export(frame, extension=extension), file := io.BytesIO())
    return file.getvalue()


@settings(max_examples=8 * settings().max_examples)
@given(
    st.lists(st.text('---11.a \v\t\r\n,"=+@＝\xa0', max_size=4), min_size=2, max_size=2),
    st.sampled_from([".csv", ".tsv"]),
)
@example(["-1a", "1"], ".csv")
@example(["1", "\v-a"], ".csv")
@example(["1", "-1,a"], ".tsv")
def test_no_formula_passes_the_look_at_the_whole_text(cells, extension):
    frame = pl.DataFrame([cells], ["a", "b"], orient="row")
    with mock.patch.object(delimited_text, "_is_surely_inert", return_value=False):
        expected = written(frame, extension)
    assert written(frame, extension) == expected


def test_slices_are_written_in_order_and_each_is_checked(monkeypatch):
    monkeypatch.setattr(delimited_text, "CELLS_AT_A_TIME", 100)
    cells = [f"-{number}" for number in range(6000)]
    lines = written(pl.DataFrame({"a": [*cells, "=é"]}), ".csv").decode().splitlines()
    assert lines == ["\ufeffa", *cells, "'=é"]


@pytest.mark.parametrize("block", [" a,b c\n", "a ,b\n", "a,\tb\n", "a,b \n", "a,b\n c, \n"])
def test_padding_is_trimmed_wherever_it_is(block):
    assert cell_splitting.split([block], ",", 2).rows() == [
        (line, *(cell.strip() or None for cell in text.split(",")))
        for line, text in enumerate(block.splitlines(), 1)
    ]


@settings(max_examples=10 * settings().max_examples)
@given(
    st.sampled_from(["", "\ufeff"]),
    st.lists(st.sampled_from([*"aé1,,,\n\n \t\r\ufffd\0#", "\r\n", "a b", "x^"]), min_size=1),
)
@example("", ["\n\na,b\r\n\r\n,\r\nc\r\nd,"])
@example("", ["a,b \r\n"])
@example("", ["a\na,b,c,d"])
@example("", ["a\na,b,c,,d"])
@example("\ufeff", [" a,b\n"])
def test_a_plain_file_is_split_as_its_blocks_are(tmp_path_factory, mark, pieces):
    (path := tmp_path_factory.getbasetemp() / "[a].csv").write_bytes(
        (mark + "".join(pieces)).encode()
    )
    if (whole := cell_splitting.split_plain_file(path, ",", 3)) is not None:
        text = text_blocks.Text(path, "utf-8")
        expected = cell_splitting.split(text.blocks(), ",", 3)
        assert whole.rows() == expected[:, :4].rows()
        assert not any(rest.count() for rest in expected[:, 4:])
        assert not text.notes


def test_only_a_plain_file_is_split_in_one_go(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("é,b c\r\n1\r\n".encode())
    assert cell_splitting.split_plain_file(path, ",", 2).rows() == [(1, "é", "b c"), (2, "1", None)]
    for content in (b"a,b\n\xe9,1\n", b"a,b\n1,2,3\n", gzip.compress(b"a,b\n", mtime=0)):
        path.write_bytes(content)
        assert cell_splitting.split_plain_file(path, ",", 2) is None


@pytest.mark.parametrize("late", ['"a,b"', '"a"', " a", "a\r1,a", "\ufffd"])
def test_a_late_line_that_is_not_plain_is_read_as_in_a_small_file(tmp_path, monkeypatch, late):
    (path := tmp_path / "a.csv").write_bytes(("n,word\n" + "1,é\n" * 3000 + f"2,{late}\n").encode())
    expected = densiscope.read_table(path)
    monkeypatch.setattr(text_blocks, "BLOCK", 1000)
    monkeypatch.setattr(cell_splitting, "_CHECKED_BYTES", 1000)
    table = densiscope.read_table(path)
    assert (table.cells.rows(), table.notes) == (expected.cells.rows(), expected.notes)


def test_numbers_keep_their_rows_across_blocks_and_slices(tmp_path, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 20_000)
    monkeypatch.setattr("densiscope_plugins.readers.grid.number_texts._CELLS_AT_A_TIME", 1000)
    rows = [f"{number},{'?' if number % 7 == 1 else number / 2}" for number in range(10_000)]
    (path := tmp_path / "a.csv").write_text("\n".join(["a,b", *rows]))
    expected = [(number, None if number % 7 == 1 else number / 2) for number in range(10_000)]
    assert densiscope.read_table(path).numbers.rows() == expected


ODD_TIMES = [
    *("1/2/24 9:30", "1/2/2024 24:00", "31/2/2024 9:30", "13/1/2024 9:30", "1/13/2024 9:30", None),
    *("1/2/2024 12:05 AM", "1/2/2024 0:05 PM", "1/2/2024 13:05 PM", "1/2/2024 9:5", "1/2/2024"),
    *("2024-02-01 23:59:60", "2024-2-1 9:30:00.5", "2024-02-01 09:30:00.1234567", "24-02-01"),
    *("2024-02-01T09:30:00Z", "2024-02-01T09:30:00+01:00", "1.2.2024", "1x2x2024", " 1.2.2024"),
]


@pytest.mark.parametrize("order", time_texts.DATE_ORDERS)
@pytest.mark.parametrize(
    "first",
    ["01/02/2024 09:30", "1/2/2024 9:30 PM", "2024-02-01 09:30:00", "2024-02-01", "01.02.2024"],
)
def test_dates_in_digits_are_read_as_any_others_are(first, order):
    texts = pl.Series([first, *ODD_TIMES])
    thorough = time_texts._parse_any_spelling(texts, order)
    for found, expected in zip(time_texts.parse_times(texts, order), thorough, strict=True):
        assert found.to_list() == expected.to_list()

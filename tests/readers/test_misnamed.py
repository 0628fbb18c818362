"""A file whose content is not what its name says is named for what it is."""

import io

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError

FRAME = pl.DataFrame({"x": [1.5, 2.5], "y": [3, 4]})
TEXT = b"x,y\n1,2\n3,4\n"


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        *((f"a.{each}", TEXT, "is text") for each in ("xlsx", "parquet", "gpkg", "las", "json")),
        ("a.xls", TEXT.decode().encode("utf-16"), "is text, though its name ends with .xls"),
        ("a.xls", b"<html><table><tr><td>1</td></tr></table></html>", "is a web page"),
        ("a.geojson", b"<!DOCTYPE html><title>Not found</title>", "is a web page"),
        ("a.xlsx", b'[{"x": 1}]', "is JSON.*End its name with .json"),
        ("a.csv", written(FRAME.write_excel), "is a workbook.*End its name with .xlsx"),
        ("a.csv", written(FRAME.write_parquet), "is a Parquet file"),
        ("a.xlsx", written(FRAME.write_parquet), "is a Parquet file"),
        ("a.bin", written(lambda file: np.save(file, np.eye(3))), "is a NumPy array"),
        ("a.csv", b"%PDF-1.4\nsome words\n", "is a PDF document"),
        ("a.csv", b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 5\n", "LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_says_what_the_file_is(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=said):
        densiscope.read_table(tmp_path / name)


def test_a_damaged_file_of_the_right_format_keeps_its_readers_message(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(written(FRAME.write_excel)[:300])
    with pytest.raises(InputError, match="not a workbook that can be read"):
        densiscope.read_table(path)

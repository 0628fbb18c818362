"""A code is its text: it never goes through a float, and keeps its letters and zeros."""

import unicodedata

import pandas as pd
import polars as pl
import pytest

import densiscope
from support import CASES

XY = {"columns": ["x", "y"], "eps": 1, "min_samples": 2}


def twice_each(codes):
    return "x,y,item\n" + "".join(f"0,0,{code}\n" * 2 for code in codes)


@pytest.mark.parametrize(
    ("name", "by", "groups"), [("longid.csv", "sim", 3), ("rooms.csv", "store", 5)]
)
def test_groups(name, by, groups):
    result = densiscope.cluster(densiscope.read_table(CASES / name), **XY, by=by)
    assert result.labels.tolist() == sorted([*range(groups)] * 2)


@pytest.mark.parametrize(
    "codes",
    [
        ["1.1", "1.10", "1.2"],
        ["7", "007", "07"],
        ["1000", "1E3", "12"],
        ["536365", "536366", "C536365"],
        ["1", "2", "unknown"],
        ["9" * 45, "9" * 44 + "8", "1"],
    ],
)
def test_each_spelling_is_a_group_and_is_shown_as_written(read, codes):
    table = read(twice_each(codes))
    result = densiscope.cluster(table, **XY, by="item")
    assert result.labels.tolist() == result.predict(table).tolist() == [0, 0, 1, 1, 2, 2]
    assert result.clusters["item"].drop_nulls().to_list() == codes


def test_a_whole_number_is_not_shown_as_a_fraction(read):
    clusters = densiscope.cluster(read(twice_each(["1", "2"])), **XY, by="item").clusters
    assert clusters.select("item").drop_nulls().write_csv() == "item\n1\n2\n"


def test_new_rows_with_only_digits_find_their_group(read):
    result = densiscope.cluster(read(twice_each(["104", "104A", "105"])), **XY, by="item")
    assert result.predict(pl.DataFrame({"x": 0, "y": 0, "item": [105, 9]})).tolist() == [2, -1]


@pytest.mark.parametrize("by_name", [True, False])
def test_long_ids_beside_a_gap_stay_apart_in_pandas(by_name):
    ids = pd.array([2**60, 2**60, 2**60 + 1, 2**60 + 1, None], "Int64")
    frame = pd.DataFrame({"x": 0.0, "y": 0.0, "item": ids})
    result = densiscope.cluster(frame, **XY, by="item" if by_name else frame["item"])
    assert result.labels.tolist() == [0, 0, 1, 1, -2]


def test_two_unicode_spellings_are_one_word():
    words = [unicodedata.normalize(form, "Zürich") for form in ("NFC", "NFD")]
    frame = pl.DataFrame({"x": 0, "y": 0, words[1]: words})
    for options in (
        XY | {"by": words[0]},
        XY | {"by": words},
        XY | {"columns": [words[0]], "metric": "gower", "eps": 0.1},
        XY | {"columns": [words[0]], "metric": "edit", "eps": 0.1},
    ):
        assert densiscope.cluster(frame, **options).labels.tolist() == [0, 0]


def test_one_slip_leaves_a_column_of_numbers(read):
    table = read("age,b\n" + "31,1.5\n45,2.5\n" * 5 + "4O,3.5\n")
    assert table.features == ("age", "b")

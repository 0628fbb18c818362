"""Amounts, durations and numbers that frames and typed files hold as text or as objects."""

from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import densiscope
from densiscope.columns.column_choice import numbers_of

X = [0.0, 0.1, 0.2]


def cluster(data, **options):
    return densiscope.cluster(data, columns=["x"], eps=1, min_samples=1, **options)


def kept(frame, where):
    return np.flatnonzero(cluster(frame, where=where).labels != -2).tolist()


@pytest.mark.parametrize(
    ("cells", "where", "rows"),
    [
        (["5%", "15%", "20%"], "v > 15%", [2]),
        (["5%", "15%", "20%"], "v > '15%'", [2]),
        (["5%", "15%", "20%"], "15 < v", [2]),
        (["$900", "$1,200.50", "n/a"], "v > $1000", [1]),
        (["900", "1,200", "-3"], "v between 0 and 1000", [0]),
        (["9,5 kg", "10,5 kg", "11 kg"], "v >= '10,5 kg'", [1, 2]),
        (["99", "104A", "105"], "v > 104A", [2]),
        (["99", "104A", "105"], "v > 104", [1, 2]),
        (["99", "104A", "105"], "v > '2'", [0]),
    ],
)
def test_text_is_ordered_by_its_amounts(cells, where, rows):
    assert kept(pl.DataFrame({"x": X, "v": cells}), where) == rows


@pytest.mark.parametrize("cells", [["900m", "2km", "7km"], ["near", "far", "5km"]])
def test_an_amount_is_not_ordered_by_the_alphabet(cells):
    with pytest.raises(densiscope.InputError, match="cannot be compared"):
        kept(pl.DataFrame({"x": X, "v": cells}), "v > 5km")


@pytest.mark.parametrize(
    "cells",
    [
        ["PT1H30M", "PT45M", "P1D"],
        ["P0DT1H30M0S", "P0DT0H45M0S", "P1DT0H0M0S"],
        ["1h 30m", "45m", "1440m"],
        ["1 hr 30 min", "44 min 60 sec", "1 day"],
    ],
)
def test_durations_that_name_their_units(cells, tmp_path):
    pl.DataFrame({"x": X, "v": cells}).write_csv(tmp_path / "a.csv")
    table = densiscope.read_table(tmp_path / "a.csv", header_row=1)
    assert numbers_of(table, "v").to_list() == [5400, 2700, 86400]
    assert kept(table, "v > 1h") == [0, 2]


@pytest.mark.parametrize(
    "cells", [["P1M", "P2M", "PT1H"], ["P1D", "P2D", "P3D"], ["5m", "7m", "?"]]
)
def test_months_codes_and_metres_are_not_durations(cells, tmp_path):
    pl.DataFrame({"x": X, "v": cells}).write_csv(tmp_path / "a.csv")
    assert densiscope.read_table(tmp_path / "a.csv").columns["v"].kind != "duration"


def test_decimals_and_integers_among_pandas_objects():
    prices = [Decimal("0.30"), None, Decimal("10.50")]
    ids = pd.Series([2**60, 2**60 + 1, None], dtype=object)
    frame = pd.DataFrame({"x": X, "price": prices, "sim": ids})
    assert kept(frame, "price = 0.3") == [0]
    assert kept(frame, "price * 2 > 3") == [2]
    assert cluster(frame, by="sim").labels.tolist() == [0, 1, -2]


@pytest.mark.parametrize("kind", ["category", "number", "id", "class"])
def test_typed_durations_take_another_kind(kind, tmp_path):
    waits = [timedelta(minutes=minutes) for minutes in (1, 1, 90)]
    pl.DataFrame({"x": X, "wait": waits}).write_parquet(tmp_path / "a.parquet")
    table = densiscope.read_table(tmp_path / "a.parquet", kinds={"wait": kind})
    result = cluster(table, by="wait")
    assert result.labels.tolist() == result.predict(table).tolist() == [0, 0, 1]


def test_alpha_and_delta_of_an_equinox_are_on_the_sky():
    frame = pl.DataFrame({"ALPHA_J2000": [359.99, 0.01, 9.5], "DELTA_J2000": [5.5, 5.5, 6.5]})
    assert densiscope.cluster(frame, eps=0.1, min_samples=2).labels.tolist() == [0, 0, -1]


def test_numpy_s_length_of_time_is_a_time_eps():
    frame = pl.DataFrame({"x": X, "wait": ["1:00:00", "2:00:00", "3:00:01"]})
    assert cluster(frame, time="wait", time_eps=np.timedelta64(1, "h")).labels.tolist() == [0, 0, 1]


def test_pandas_times_and_durations_keep_their_types():
    frame = pd.DataFrame(
        {
            "x": [1, 2, 3, 4],
            "wait": pd.to_timedelta([-90, 9 * 86400, 11 * 86400 + 0.5, None], "s"),
            "day": pd.to_datetime(["1500-01-01", "2024-01-02", "2024-01-05", None]).as_unit("s"),
        }
    )
    measures = {"least": "min(wait) / '1 s'", "most": "max(wait) / '1 s'", "n": "count(day > 2000)"}
    clusters = cluster(frame, measures=measures).clusters
    assert clusters["least", "most", "n"].row(0) == (-90, 950400.5, 2)


@pytest.mark.parametrize(
    ("span", "labels"),
    [(np.timedelta64(1, "M"), [0, 0, 1]), (np.timedelta64(200_000, "D"), [0, 0, 0])],
)
def test_numpy_s_months_and_centuries_are_lengths_of_time(span, labels):
    frame = pl.DataFrame({"x": X, "date": ["2024-01-15", "2024-02-15", "2024-04-01"]})
    assert cluster(frame, time="date", time_eps=span).labels.tolist() == labels


@pytest.mark.parametrize("as_given", [pd.Series.copy, pd.Series.tolist, pd.Series.to_numpy])
def test_pandas_missing_text_is_a_gap_and_not_a_word(as_given):
    texts = as_given(pd.Series(["Acme Ltd", "Acme Ltd", None, None], dtype="string"))
    found = densiscope.cluster(texts, metric="edit", eps=1, min_samples=2)
    assert found.labels.tolist() == [0, 0, -2, -2]
    assert (densiscope.cluster(texts, find="duplicates").labels[2:] < 0).all()


@pytest.mark.parametrize("cells", [["1", "0", ""], ["1.0", "0.0", "n/a"], ["yes", "0", "2"]])
def test_ones_and_zeros_can_be_declared_truth_values(cells, tmp_path):
    pl.DataFrame({"x": X, "paid": cells}).write_csv(path := tmp_path / "a.csv")
    table = densiscope.read_table(path, kinds={"paid": "boolean"})
    assert numbers_of(table, "paid").to_list() == [1, 0, None]
    assert kept(table, "paid") == [0]


@pytest.mark.parametrize("first", ["", "4B", "Rear"])
def test_one_odd_first_cell_does_not_make_words_a_misread_number(first):
    units = [first, "Rear", "Top", "Top", "Rear", "Top", "Left"]
    firms = ["Acme Ltd", "Acme Limited", "ACME Ltd.", "Bosch GmbH", "Bosch", "Zeta Inc", "Zeta"]
    frame = pl.DataFrame({"firm": firms, "unit": units})
    assert densiscope.cluster(frame, find="groups").settings["columns"] == ["firm"]


def test_a_no_break_space_is_a_space_in_groups_and_filters():
    towns = ["New York", "New\xa0York", "Boston"]
    frame = pl.DataFrame({"x": X, "town": towns})
    for by in ("town", towns):
        assert cluster(frame, by=by).labels.tolist() == [0, 0, 1]
    for town in towns[:2]:
        assert kept(frame, f"town = '{town}'") == [0, 1]

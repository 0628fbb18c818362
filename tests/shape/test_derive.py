"""Derived columns, from Python and the command line."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import InputError, Kind
from densiscope.expressions.formulas import FormulaError
from densiscope.scripting.snippets import as_command, as_python
from shells import split_command

CSV = """shop,x,y,ordered,shipped,time,seen,sales
a,1,1,2024-01-01,2024-01-03,09:30,2024-01-01T23:00:00+02:00,10
b,1,2,2024-01-04,2024-01-05,10:15,2024-07-01T08:30:00+03:00,0
a,50,50,2024-01-02,2024-01-09,23:59,2024-07-02T08:30:00+03:00,30
b,50,51,2024-01-03,2024-01-03,00:05,2024-07-03T09:30:00+03:00,40
"""


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(CSV)
    return densiscope.read_table("in.csv")


def derived(table, **formulas):
    return densiscope.cluster(table, derive=formulas, columns=["x"], eps=1).findings.table


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x / sales", [0.1, None, 50 / 30, 1.25]),
        ("coalesce(x / sales, -1)", [0.1, -1, 50 / 30, 1.25]),
        ("max(x / sales)", [50 / 30] * 4),
        ("coalesce(x // sales, x % 0, -1)", [0, -1, 1, 1]),
        ("hour(seen)", [23, 8, 8, 9]),
        ("hour(time)", [9, 10, 23, 0]),
        ("shipped - ordered", [2, 1, 7, 0]),
        ("days_since(ordered)", [3, 0, 2, 1]),
        ("rolling_mean(sales, 2)", [10, 5, 15, 35]),
        ("avg(sales) OVER (ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)", [10, 5, 15, 35]),
        ("rolling_sum(sales, 2) OVER (PARTITION BY shop ORDER BY ordered)", [10, 40, 40, 40]),
        ("sales - mean(sales)", [-10, -20, 10, 20]),
        ("sales > 10", [False, False, True, True]),
        ("upper(shop)", ["A", "B", "A", "B"]),
        ("ordered + 1", [date(2024, 1, day) for day in (2, 5, 3, 4)]),
    ],
)
def test_a_formula_gives_its_values(table, formula, expected):
    assert derived(table, new=formula).cells["new"].to_list() == expected


def test_a_derived_time_keeps_its_zone_and_can_be_the_time(table):
    formulas = {
        "later": "seen + INTERVAL '1 hour'",
        "h": "hour(later)",
        "gap [min]": "later - seen",
    }
    shaped = derived(table, **formulas)
    assert shaped.columns["later"].kind is Kind.DATETIME
    assert shaped.cells["h"].to_list() == [0, 9, 9, 10]
    assert (shaped.cells["gap [min]"] == 60).all()
    options = {"columns": ["x", "y"], "eps": 2, "min_samples": 2, "time": "later", "time_eps": "2d"}
    assert densiscope.cluster(table, derive=formulas, **options).labels.tolist() == [-1, -1, 0, 0]


def test_the_hour_of_a_date_comes_from_its_column_of_times(tmp_path):
    (path := tmp_path / "a.csv").write_text("date,time,x\n2024-01-15,09:30,1\n2024-01-16,22:00,2\n")
    assert derived(densiscope.read_table(path), h="hour(date)").cells["h"].to_list() == [9, 22]


def test_pixels_become_a_position_in_nanometres(table):
    derive = {"x [nm]": "x * 160", "y [nm]": "y * 160"}
    result = densiscope.cluster(table, derive=derive, eps="0.2um", min_samples=2)
    assert (result.settings["columns"], result.settings["eps"]) == (["x [nm]", "y [nm]"], 200)
    assert result.labels.tolist() == [0, 0, 1, 1]
    assert result.predict(pl.DataFrame({"x": [50, 9], "y": [50.5, 9]})).tolist() == [1, -1]


def test_the_filter_and_the_export_have_the_derived_columns(table):
    flags = ["--derive", "d=sales * 2", "--derive", '"d>=60"=d >= 60', "--where", '"d>=60"']
    assert cli.main(["cluster", "in.csv", *flags, "--eps=2", "--min-samples=2", "-o", "a.csv"]) == 0
    rows = pl.read_csv("a.csv")["d", "d>=60", "cluster"].rows()
    assert rows == [(20, False, None), (0, False, None), (60, True, 0), (80, True, 0)]


def test_derived_columns_are_repeated_by_code_a_project_and_predict(table):
    derive = {"z": "(sales - avg(sales)) / 10", "a=b": "z * 2"}
    result = densiscope.cluster(table, derive=derive, columns=["a=b"], eps=2, min_samples=2)
    assert result.settings["derive"] == derive
    settings = result.findings.run.settings
    exec(as_python(Path("in.csv"), {}, settings), scope := {})
    assert scope["result"].settings == result.settings
    command = split_command(as_command(Path("in.csv"), {}, settings))[1:]
    assert cli.main([*command, "-o", "a.densiscope"]) == 0
    assert cli.main(["cluster", "in.csv", "--like", "a.densiscope", "-o", "like.csv"]) == 0
    assert np.array_equal(pl.read_csv("like.csv")["cluster"], result.labels)
    # One row has its own average, but is judged by the run's.
    Path("new.csv").write_text("sales,z\n40,old\n")
    assert cli.main(["predict", "a.densiscope", "new.csv", "-o", "out.csv"]) == 0
    assert pl.read_csv("out.csv")["z_2", "z", "cluster"].rows() == [("old", 2, result.labels[3])]


@pytest.mark.parametrize(
    ("formula", "word", "message"),
    [
        ("1 + sals / 2", "sals", "Did you mean 'sales'"),
        ("x + later", "later", "not a column"),
        ("hour(shop)", "shop", "needs a date"),
        ("x * random()", "random()", "could not be repeated"),
        ("current_date - ordered", "current_date", "Write the date"),
        ("rolling_mean(x, 0)", "rolling_mean(x, 0)", "number of rows"),
    ],
)
def test_an_error_points_at_the_word(table, formula, word, message):
    with pytest.raises(FormulaError, match=message) as caught:
        derived(table, new=formula, later="1")
    assert (caught.value.name, formula[caught.value.start : caught.value.end]) == ("new", word)


@pytest.mark.parametrize("derive", [{"Sales": "1"}, {"": "1"}, {"a": ""}, {"a": 2}, "a=1"])
def test_bad_names_and_values_are_refused(table, derive):
    with pytest.raises(InputError):
        densiscope.cluster(table, derive=derive, eps=1)

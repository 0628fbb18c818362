"""Times are exact, and a day is the day that the file wrote."""

from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import Column, Kind, Role
from densiscope.engine.settings import Settings
from densiscope.storage.project import Project, load_project, save_project
from support import CASES

XY = {"columns": ["x", "y"], "eps": 1, "min_samples": 2}
MAP = {"eps": "100m", "min_samples": 2}


def case(name, **options):
    return densiscope.cluster(densiscope.read_table(CASES / name), **options)


def at_one_place(**columns):
    return pl.DataFrame(columns).with_columns(x=0.5, y=0.5)


@pytest.mark.parametrize("column", ["time", "timestamp", "t [ms]"])
def test_ties_at_the_reach_hold(column):
    result = case("tenhz.csv", **XY | {"min_samples": 3}, time=column, time_eps="100ms")
    assert set(result.labels) == {0}


@pytest.mark.parametrize("column", ["time", "timestamp"])
def test_ties_at_eps_hold_when_times_are_clustered(column):
    assert set(case("tenhz.csv", columns=[column], eps="100ms", min_samples=3).labels) == {0}


@pytest.mark.parametrize("year", [1700, 1969, 2024, 2200])
@pytest.mark.parametrize(("step", "unit"), [(100, "ms"), (7, "us"), (30, "ns")])
@pytest.mark.parametrize("form", ["array", "typed", "text"])
def test_a_tie_joins_and_one_tick_more_parts(year, step, unit, form):
    ticks = np.arange(60) * step + (np.arange(60) >= 30)
    times = np.datetime64(f"{year}-05-01T12:00", "ns") + ticks.astype(f"m8[{unit}]")
    frame = at_one_place(when=times.astype(str) if form == "text" else times)
    time = times if form == "array" else "when"
    result = densiscope.cluster(frame, **XY, time=time, time_eps=f"{step}{unit}")
    assert result.labels.tolist() == [0] * 30 + [1] * 30


def test_ties_hold_among_plain_fractions_and_over_decades():
    seconds = np.concatenate([start + np.arange(50) / 10 for start in (0, 1.7e9)])
    result = densiscope.cluster(
        np.zeros((100, 2)), eps=1, min_samples=3, time=seconds, time_eps=0.1
    )
    assert result.labels.tolist() == [0] * 50 + [1] * 50


def test_a_stray_zero_keeps_the_unit(tmp_path):
    result = case("epoch_b.csv", **XY, time="timestamp", time_eps="1min")
    assert result.labels.tolist() == [0] * 20 + [-1]
    project, out = tmp_path / "a.densiscope", tmp_path / "out.csv"
    options = ["--columns=x,y", "--eps=1", "--min-samples=2", "--time=timestamp", "--time-eps=1min"]
    cli.main(["cluster", str(CASES / "epoch_a.csv"), *options, "-o", str(project)])
    cli.main(["cluster", str(CASES / "epoch_b.csv"), "--like", str(project), "-o", str(out)])
    assert pl.read_csv(out)["cluster"].to_list() == [0] * 20 + [-1]


def test_a_day_is_local():
    result = case("localday.csv", **XY, by="time")
    assert (set(result.labels), result.clusters["time"][0]) == ({0}, date(2024, 3, 1))
    assert result.clusters["first time"][0] == datetime(2024, 3, 1, 13)


@pytest.mark.parametrize("zone", ["America/Los_Angeles", timezone(timedelta(hours=-9.5))])
@pytest.mark.parametrize("way", ["frame", "series", "parquet"])
def test_a_day_is_local_in_typed_times(zone, way, tmp_path):
    frame = pd.DataFrame({"when": pd.date_range("2024-03-01 09:00", periods=14, freq="h", tz=zone)})
    frame["x"] = frame["y"] = 0.5
    frame.to_parquet(tmp_path / "a.parquet")
    data = densiscope.read_table(tmp_path / "a.parquet") if way == "parquet" else frame
    result = densiscope.cluster(data, **XY, by=frame["when"] if way == "series" else "when")
    assert set(result.labels) == {0}


def test_a_reach_is_measured_across_zones():
    frame = at_one_place(
        t=["2024-03-31T01:50+01:00", "2024-03-31T03:10+02:00", "2024-03-31T03:10Z"]
    )
    assert densiscope.cluster(frame, **XY, time="t", time_eps="20min").labels.tolist() == [0, 0, -1]


@pytest.mark.parametrize("column", ["date", "time"])
def test_a_date_and_its_clock_are_one_time(column):
    result = case("date_and_time.csv", **MAP, time=column, time_eps="2h")
    assert result.labels.tolist() == [0, 0, -1, -1]
    assert result.predict(densiscope.read_table(CASES / "date_and_time.csv")).tolist() == [
        0,
        0,
        -1,
        -1,
    ]


@pytest.mark.parametrize(
    ("header", "cells", "clocks"),
    [
        ("CRASH DATE,n,CRASH TIME", "2024-05-21,4,9:30", {"CRASH DATE": "CRASH TIME"}),
        ("DATE OCC,TIME OCC", "05/21/2024 12:00:00 AM,2130", {"DATE OCC": "TIME OCC"}),
        ("Datum,Uhrzeit", "21.05.2024,09:30", {"Datum": "Uhrzeit"}),
        ("dteday,season,hr", "2024-05-21,1,9", {"dteday": "hr"}),
        (
            "end_time,start_date,end_date,start_time",
            "10:00,2024-05-21,2024-05-21,09:00",
            {"start_date": "start_time", "end_date": "end_time"},
        ),
        ("date,lap time", "2024-05-21,0:01:30", {}),
        ("date,runner,time", "2024-05-21,7,2:41:10", {}),
        ("date,time", "2024-05-21 09:30,09:30", {}),
        ("date,hours", "2024-05-21,8", {}),
    ],
)
def test_which_column_is_the_clock(read, header, cells, clocks):
    table = read(f"{header}\n{cells}\n{cells}\n")
    assert {name: each.clock for name, each in table.columns.items() if each.clock} == clocks


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_unix_times_are_times_everywhere(read, ticks):
    seconds = [1_714_564_800 + each for each in (0, 420, 840, 86_400, 86_820, 87_240)]
    table = read(at_one_place(created_at=[each * ticks for each in seconds]).write_csv())
    clusters = densiscope.cluster(table, **XY, by="created_at").clusters.filter(
        pl.col("cluster") >= 0
    )
    assert clusters["created_at"].to_list() == [date(2024, 5, 1), date(2024, 5, 2)]
    assert clusters["first created_at"][0] == datetime(2024, 5, 1, 12)
    assert clusters["created_at span [minutes]"].to_list() == [14, 14]


@pytest.mark.parametrize(
    ("columns", "kind"), [(["x", "y"], Kind.DATETIME), (["timestamp"], Kind.NUMBER)]
)
def test_a_stored_run_on_unix_numbers_keeps_its_meaning(tmp_path, columns, kind):
    """Format 2 had Unix times as numbers, with eps in their ticks and time_eps in seconds."""
    table = densiscope.read_table(CASES / "epoch_a.csv")
    as_stored = {**table.columns, "timestamp": Column(Kind.NUMBER, Role.TIMESTAMP)}
    parameters = {"eps": 10_000.0, "min_samples": 2}
    settings = Settings(
        columns=tuple(columns), time="timestamp", time_eps=10.0, parameters=parameters
    )
    path, project = (
        tmp_path / "a.densiscope",
        Project("a", replace(table, columns=as_stored), settings),
    )
    for _ in range(2):  # Saving it again must not convert it again.
        save_project(project, path)
        project = load_project(path)
        assert project.table.columns["timestamp"].kind is kind
        assert project.settings.time_eps == (10 if kind is Kind.DATETIME else 10_000)
        assert set(densiscope.cluster(project.table, **project.settings.arguments).labels) == {0}


def test_a_spreadsheets_count_of_days_is_a_date(read):
    table = read(
        "Order Date,sales to date,x,y\n45306,45306,0,0\n45306.5,45307,0,0\n45307,45308,0,0\n"
    )
    assert table.columns["sales to date"].kind is Kind.NUMBER
    result = densiscope.cluster(table, **XY, by="Order Date")
    assert (result.labels.tolist(), result.clusters["Order Date"][0]) == (
        [0, 0, -1],
        date(2024, 1, 15),
    )
    for where in ("\"Order Date\" < '2024-01-16'", '"Order Date" < 45307'):
        assert densiscope.cluster(table, **XY, where=where).labels.tolist() == [0, 0, -2]


def test_a_serial_number_is_no_time():
    table = densiscope.read_table(CASES / "id_taken_for_time.csv")
    assert [n for n, each in table.columns.items() if each.kind is Kind.DATETIME] == ["Date"]


def test_years_are_a_unit():
    assert case("years.csv", **MAP, time="when", time_eps="2 years").labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("reach", "months"), [("1 month", 1), ("3mo", 3), ("1 year", 12)])
def test_the_same_day_of_any_month_is_within_reach(reach, months):
    steps = np.array([*range(9), *range(10, 19)]) * months
    days = (np.datetime64("2019-01") + steps).astype("M8[D]")
    result = densiscope.cluster(at_one_place(day=days), **XY, time="day", time_eps=reach)
    assert result.labels.tolist() == [0] * 9 + [1] * 9


def test_a_column_of_years_takes_years():
    frame = at_one_place(Year=[2001, 2003, 2006, 2007])
    result = densiscope.cluster(frame, **XY, time="Year", time_eps="2 years")
    assert result.labels.tolist() == [0, 0, 1, 1]

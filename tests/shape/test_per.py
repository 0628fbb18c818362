"""One row for each key, from Python and the command line."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import InputError
from densiscope.shape.repeated_keys import repeated_key
from densiscope.storage.project import load_project
from shape.purchases import CSV

OPTIONS = {"per": "customer_id", "columns": ["days_since_last"], "eps": 30, "min_samples": 2}
FLAGS = ["--per=customer_id", "--columns=days_since_last", "--eps=30", "--min-samples=2"]
LABELS = [-1, 0, -1, -2, -1, 0, 0]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(CSV)
    return densiscope.read_table("in.csv")


def test_the_usual_summaries(table):
    summarised = densiscope.cluster(table, **OPTIONS).summarised
    assert summarised.drop("role").row(0, named=True) == {
        "customer_id": "007", "count": 3, "days_since_last": 70, "total_items": 9,
        "total_amount": 40.5, "mean_amount": 20.25, "mean_unit price": 6, "age": "30", "shop": "a",
        "rate_returned": pytest.approx(1 / 3), "lat": "52.5", "lon": "-1.9", "cluster": -1,
    }  # fmt: skip
    assert summarised["shop"].to_list() == ["a", "a", "b"]  # A tie goes to the first.


def test_every_row_gets_the_label_of_its_key(table):
    result = densiscope.cluster(table, **OPTIONS)
    assert result.labels.tolist() == LABELS
    assert result.clusters["size"].to_list() == [2]
    assert np.isnan(result.outlier_scores()).tolist() == [label == -2 for label in LABELS]
    assert densiscope.cluster(table, **result.settings).labels.tolist() == LABELS
    assert result.move([2], to=0).labels.tolist() == [0, 0, 0, -2, 0, 0, 0]
    joined = replace(result, labels=np.where(result.labels == -1, 0, result.labels))
    assert joined.clusters["size"].to_list() == [3]


def test_columns_are_derived_and_rows_filtered_before_the_summaries(table):
    summaries = {
        "amount": "sum(doubled)", "each": "amount / count(*)", "last": "max(date)",
        "ago": "days_since(last)", "first": "days_since(min(date))",
    }  # fmt: skip
    result = densiscope.cluster(
        table,
        derive={"doubled": "amount * 2"},
        where="doubled < 100",
        per="CUSTOMER_ID",
        summaries=summaries,
        eps=1,
    )
    assert result.summarised["amount", "each", "ago", "first"].rows() == [
        (81, 40.5, 51, 61), (40, 40, 1, 1), (2, 2, 0, 0),
    ]  # fmt: skip
    assert (result.labels == -2).tolist() == [False, False, False, True, True, True, False]


def test_the_command_exports_both_tables_and_a_project(table):
    outputs = ["-o", "rows.csv", "--summarised", "keys.csv", "--clusters", "c.csv"]
    assert cli.main(["cluster", "in.csv", *FLAGS, *outputs, "--report", "a.html"]) == 0
    rows = pl.read_csv("rows.csv")
    assert (rows["cluster"].fill_null(-2).to_list(), rows["note"][6]) == (LABELS, "seven")
    assert pl.read_csv("keys.csv")["count", "cluster"].rows() == [(3, -1), (1, 0), (2, 0)]
    assert cli.main(["cluster", "in.csv", *FLAGS, "-o", "a.densiscope"]) == 0
    project = load_project(Path("a.densiscope"))
    assert (len(project.table), project.records[0].run.result.labels.tolist()) == (7, [-1, 0, 0])
    assert cli.main(["cluster", "in.csv", "--like", "a.densiscope", "-o", "out/"]) == 0
    assert pl.read_csv("out/in-clustered.csv").equals(rows)
    assert cli.main(["predict", "a.densiscope", "in.csv", "-o", "new.csv"]) == 0
    assert pl.read_csv("new.csv")["cluster"].equals(rows["cluster"])
    flags = ["--like", "a.densiscope", "--per=shop", "--summarised", "shops.csv"]
    assert cli.main(["cluster", "in.csv", *flags]) == 0
    assert pl.read_csv("shops.csv")["shop", "count"].rows() == [("b", 2), ("a", 5)]


def test_predict_counts_days_up_to_the_later_of_the_two_latest_dates(table):
    result = densiscope.cluster(table, **OPTIONS)

    def predict(*rows):
        frame = pl.DataFrame(rows, ["customer_id", "date"], orient="row")
        return result.predict(frame).tolist()

    assert predict(("007", "2024-01-21")) == [-1]
    assert predict(("a", "2025-03-31"), ("b", "2024-03-31"), ("a", "2024-01-01")) == [0, -1, 0]
    assert predict(("03", "2024-03-31")) == [0]
    assert predict((None, "2024-03-31")) == [-2]
    assert result.predict(table.cells.head(0)).tolist() == []
    with pytest.raises(InputError, match="'date'"):
        result.predict(pl.DataFrame({"customer_id": ["a"]}))
    with pytest.raises(InputError, match="must be a table"):
        result.predict([[1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per": "client"}, "no column 'client'"),
        ({"summaries": {"a": "sum(amount)"}}, "`summaries` needs `per`"),
        ({"per": "shop", "summaries": {"a": "amount"}}, r"Write sum\(amount\)"),
        ({"per": "shop", "summaries": {"shop": "count(*)"}}, "already a column"),
        ({"per": "shop", "where": "amount > 999"}, "nothing to summarise"),
        ({"per": "shop", "weights": [1] * 7}, "one of the summaries"),
        ({"per": "shop", "columns": ["note"]}, "no column 'note'"),
    ],
)
def test_bad_settings_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        densiscope.cluster(table, eps=1, **options)


def test_the_repeated_key_of_purchases(tmp_path):
    def key(**columns):
        pl.DataFrame(columns).write_csv(tmp_path / "a.csv")
        return repeated_key(densiscope.read_table(tmp_path / "a.csv"))

    rows = np.arange(90)
    assert key(order_id=rows // 2, customer_id=rows % 30, amount=rows / 7) == "customer_id"
    assert key(customer_id=rows, amount=rows / 7) is None
    assert key(user=rows % 30, x=rows / 7, y=rows / 3) is None


def summaries_of(columns, **options):
    frame = pl.DataFrame(columns)
    return densiscope.cluster(frame, per="key", eps=1, metric="euclidean", **options).summarised


def test_days_since_counts_up_to_the_latest_time_of_a_date_and_its_clock():
    columns = {
        "key": ["a", "a", "b", "b"],
        "Date": ["2024-01-01", "2024-01-03", "2024-01-03", "2024-01-02"],
        "Time": ["09:00", "21:00", "09:00", "09:00"],
    }
    summaries = {"exact": "days_since(max(Date))", "whole": "days_since(date(min(Date)))"}
    assert summaries_of(columns, summaries=summaries)["exact", "whole"].rows() == [(0, 2), (0.5, 1)]


@pytest.mark.parametrize(
    ("longitudes", "middle"),
    [
        ([179.5, -179.1, 179.9, -179.5], -179.8),
        ([359.0, 0.6, 359.2, 0.4], 359.8),
        ([-1.0, 0.6, -0.8, 0.4], -0.2),
        ([-100.0, -30.0, 30.0, 100.0], 0),
        ([4.5, 4.5, 4.5, 4.5], 4.5),
    ],
)
def test_the_middle_of_longitudes_wraps_round_the_globe(longitudes, middle):
    columns = {"key": ["a"] * 4, "lat": [10.1, 10.2, 10.3, 10.4], "lon": longitudes}
    found = summaries_of(columns, summaries={"a": "mean(lon)", "b": "median(lon)"})
    assert found["a", "b"].row(0) == pytest.approx((middle, middle))

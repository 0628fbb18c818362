"""Measures of clusters, their ranking, and the cluster table's default columns."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError
from densiscope.describe import cluster_table

# Three clusters of 4, 3 and 2 rows, a row of noise, and a row that is excluded for its gap.
FRAME = pl.DataFrame(
    {
        "x": [0.0, 1, 0, 1, 10, 11, 10, 20, 21, 50, None],
        "y": [0.0, 0, 1, 1, 0, 0, 1, 0, 0, 50, 0],
        "casualties": [1, 1, 2, None, 5, 3, 4, 2, 7, 100, 1000],
        "cost": [0.1, 0.2, 0, 0, 1.5, 2.5, 5, None, None, 1, 1],
        "Churn": ["Yes", "No", "No", "No", "Yes", "Yes", None, "No", "No", "Yes", "Yes"],
        "road": ["a", "a", "b", "c", "b", "b", None, "c", "a", "z", "z"],
        "when": [datetime(2024, 1, day, 9, 30) for day in (4, 2, 3, 1, 5, 6, 9, 7, 8, 20, 30)],
        "source": ["police"] * 11,
    }
)


def clustered(frame=FRAME, **settings):
    return densiscope.cluster(frame, columns=["x", "y"], eps=1.5, min_samples=2, **settings)


def lines(formula, **others):
    result = clustered(measures={**others, "m": formula})
    return result.findings.clusters(totals=True)["m"].to_list()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum(casualties)", [4, 12, 9, 100, 125]),
        ("mean(casualties)", [4 / 3, 4, 4.5, 100, 125 / 9]),
        ("avg(cost)", [0.075, 3, None, 1, 10.3 / 8]),
        ("median(casualties)", [1, 4, 4.5, 100, 3]),
        ("max(casualties) - min(casualties)", [1, 2, 5, 0, 99]),
        ("quantile(casualties, 0.25)", [1, 3.5, 3.25, 100, 2]),
        ("count(*)", [4, 3, 2, 1, 10]),
        ("count(cost)", [4, 3, 0, 1, 8]),
        ("count(casualties > 2)", [0, 3, 1, 1, 5]),
        ("distinct(road)", [3, 1, 2, 1, 4]),
        ("count(DISTINCT road)", [3, 1, 2, 1, 4]),
        ("rate(Churn)", [0.25, 1, 0, 1, 4 / 9]),
        ("rate(road = 'a')", [0.5, 0, 0.5, 0, 1 / 3]),
        ("sum(casualties) FILTER (WHERE road = 'a')", [2, 0, 7, 0, 9]),
        ("sum(casualties) / size", [1, 4, 4.5, 100, 12.5]),
        ("sum(casualties) / overall(sum(casualties))", [0.032, 0.096, 0.072, 0.8, 1]),
        ("round(1 / sum(cost), 1)", [3.3, 0.1, None, 1, 0.1]),
        ("first(casualties)", [1, 5, 2, 100, 1]),
    ],
)
def test_values_for_the_clusters_the_noise_and_all_rows(formula, expected):
    assert lines(formula) == pytest.approx(expected)


def test_times_and_texts_keep_their_types():
    assert lines("min(when)")[0] == datetime(2024, 1, 1, 9, 30)
    assert lines("max(date(when))")[1] == date(2024, 1, 9)
    assert lines("max(when) - min(when)")[:2] == [timedelta(days=3), timedelta(days=4)]
    assert lines("mode(road)") == ["a", "b", "a", "z", "a"]
    assert lines("sum(cost) <= 0.3")[:2] == [True, False]
    assert clustered(measures={"m": "sum(casualties)"}).clusters["m"].dtype == pl.Int64


def test_a_sum_of_huge_whole_numbers_does_not_overflow():
    result = clustered(FRAME.with_columns(huge=2**62), measures={"m": "sum(huge)"})
    assert result.clusters["m"][0] == pytest.approx(2**64)


def test_a_measure_uses_earlier_measures_and_the_tables_columns():
    assert lines("Hurt / area", hurt="sum(casualties)")[:4] == [4, 24, None, None]
    assert lines("\"when span\" > '3 days'")[:3] == [False, True, False]
    named_alike = clustered(measures={"casualties": "sum(casualties)", "core": "casualties * 2"})
    assert named_alike.clusters["core"].to_list() == [8, 24, 18]


def test_a_bare_array_and_a_result_without_clusters_have_measures():
    result = densiscope.cluster([[0], [1], [9]], eps=1, min_samples=2, measures={"m": "2 * size"})
    assert result.clusters["m"].to_list() == [4]
    none = densiscope.cluster(
        FRAME, columns=["x", "y"], eps=0.1, measures={"m": "sum(casualties)"}, rank_by="m"
    )
    assert none.findings.clusters(totals=True)["m"].to_list() == [125, 125]


@pytest.mark.parametrize(
    ("formula", "words", "culprit"),
    [
        ("sum(casualtes)", "Did you mean 'casualties'", "casualtes"),
        ("casualties / size", r"Write mean\(casualties\)", "casualties"),
        ("1 + sum(road)", "sum needs a number", "road"),
        ("rate(casualties)", "true or false is needed", "casualties"),
        ("sum(x, y)", "takes one column", "sum(x, y)"),
        ("quantile(x, 90)", "from 0 to 1", "quantile(x, 90)"),
        ("sum(size) OVER ()", "only inside a summary", "sum(size) OVER ()"),
        ("size * random()", "could not be repeated", "random()"),
        ("m + 1", "calculated after it", "m"),
        ("sizee", "Did you mean 'size'", "sizee"),
    ],
)
def test_errors_point_at_the_word(formula, words, culprit):
    with pytest.raises(InputError, match=f"The measure 'm' cannot be used.*{words}") as caught:
        lines(formula)
    assert formula[caught.value.start : caught.value.end] == culprit


def test_a_measure_cannot_take_the_name_of_a_fixed_column():
    with pytest.raises(InputError, match="another name"):
        lines("1", Size="count(*)")


def test_the_brief_table_computes_no_outline_unless_it_ranks(monkeypatch):
    findings = clustered(measures={"hurt": "sum(casualties)"}, rank_by="density").findings
    assert findings.clusters(brief=True).columns[4:] == ["hurt", "density", "profile"]
    monkeypatch.delattr(cluster_table, "size_columns")
    brief = clustered(measures={"hurt": "sum(casualties)"}).findings.clusters(brief=True)
    assert brief.columns == ["cluster", "name", "size", "share", "hurt", "profile"]


def test_meaningless_columns_are_left_out():
    columns = clustered().clusters.columns
    assert "top road" in columns and "top source" not in columns
    customers = pl.DataFrame(np.random.default_rng(0).random((60, 3)), ["age", "spend", "visits"])
    for settings in ({}, {"columns": ["age", "spend"], "scale": "standard"}):
        columns = densiscope.cluster(customers, eps=2, **settings).clusters.columns
        assert "age centre" in columns and not {"area", "volume", "density"} & set(columns)
    assert "volume" in densiscope.cluster(customers.to_numpy(), eps=2).clusters.columns

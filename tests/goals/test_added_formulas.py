"""A goal's measures and derived columns stand beside the user's."""

import polars as pl
import pytest

import densiscope

GOAL = """
def plan(inquiry):
    return Plan(
        {
            "derive": {"minute": "60 * hour"},
            "columns": ["minute"],
            "eps": 90,
            "min_samples": 1,
            "measures": {"start": "min(minute)", "span": "max(minute) - min(minute)"},
            "rank_by": "span",
        }
    )

@hookimpl
def densiscope_goals():
    return [Goal("shifts", plan)]
"""
HOURS = pl.DataFrame({"hour": [1, 2, 6, 7, 8, 23], "pay": [1.5, 9.5, 2.5, 8.5, 3.5, 7.5]})


@pytest.fixture(autouse=True)
def _goal(install):
    install(GOAL)


def test_the_users_formulas_are_added_and_the_result_repeats():
    own = {"derive": {"net": "pay / 2"}, "measures": {"cost": "sum(net)", "hours": "span / 60"}}
    result = densiscope.cluster(HOURS, find="shifts", **own)
    assert list(result.settings["derive"]) == ["minute", "net"]
    assert list(result.settings["measures"]) == ["start", "span", "cost", "hours"]
    assert result.settings["rank_by"] == "span"
    for settings in (result.settings, densiscope.suggest(HOURS, find="shifts", **own)):
        assert densiscope.cluster(HOURS, **settings).settings == result.settings


def test_the_users_formula_wins_a_name():
    result = densiscope.cluster(HOURS, find="shifts", measures={"Span": "sum(pay)"})
    assert result.settings["measures"] == {"start": "min(minute)", "Span": "sum(pay)"}


def test_whole_settings_without_a_goals_measure_stay_without_it():
    settings = densiscope.cluster(HOURS, find="shifts").settings | {"measures": {"span": "size"}}
    assert densiscope.cluster(HOURS, **settings).settings == settings


def test_a_count_overrules_the_goals_eps():
    assert densiscope.cluster(HOURS, find="shifts").cluster_count == 3
    assert densiscope.cluster(HOURS, find="shifts", count=2).cluster_count == 2

"""Hotspots and stays in the window."""

from dataclasses import replace

from densiscope.engine.settings import SETTINGS
from densiscope.goals.goal_changes import with_goal_parameter


def test_a_time_refines_the_hotspots_with_a_reach_of_the_goals_choosing(app):
    app.sample("Hotspots on a map")
    history, table = app.session.history, app.session.document.table
    assert app.session.view.chosen.colour_by == "measure:rank"
    history.change(SETTINGS["time"].follow(replace(history.settings, time="time"), table))
    app.settle()
    assert "time_eps" in history.settings.planning.filled
    assert app.session.runs.shown.run.result.cluster_count >= 9


def test_a_shorter_time_adds_the_short_stops(app):
    app.sample("Stays on a route")
    history = app.session.history
    assert app.session.runs.shown.run.result.cluster_count == 11
    history.change(with_goal_parameter(history.settings, "at_least", "2 min"))
    app.settle()
    assert app.session.runs.shown.run.result.cluster_count == 13

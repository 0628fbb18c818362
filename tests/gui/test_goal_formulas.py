"""The user's measures, derived columns and count under a goal, in the window."""

from dataclasses import replace

from densiscope.goals.goal_changes import with_goal, with_goal_parameter
from densiscope.gui.views.dialogs.shape_dialogs import change_shape


def shown_after(app, settings):
    app.session.history.change(settings)
    app.settle()
    return app.session.runs.shown.run.settings


def test_added_and_removed_measures_last_through_a_new_plan(app):
    app.sample("Stays on a route")
    history = app.session.history
    measures = (*history.settings.measures[:2], ("fixes", "count(*)"))
    shown = shown_after(app, replace(history.settings, measures=measures, rank_by=""))
    assert shown.measures == measures
    shown = shown_after(app, with_goal_parameter(history.settings, "at_least", "2 min"))
    assert (shown.measures, app.session.runs.shown.run.result.cluster_count) == (measures, 13)
    assert shown_after(app, with_goal(history.settings, "hotspots")).measures == measures[2:]
    shown = shown_after(app, with_goal(history.settings, "stays"))
    assert list(dict(shown.measures)) == ["arrival", "departure", "duration", "track", "fixes"]
    assert shown.rank_by == "duration"


def test_a_goals_measure_stays_while_one_of_the_users_needs_it(app):
    app.sample("Stays on a route")
    history = app.session.history
    measures = (*history.settings.measures, ("twice", "2 * duration"))
    shown_after(app, replace(history.settings, measures=measures))
    kept = shown_after(app, with_goal(history.settings, "hotspots")).measures
    assert kept == (measures[2], measures[-1])


def test_a_derived_column_informs_the_plan_and_outlasts_the_goal(app):
    app.sample("Hotspots on a map")
    history, derive = (
        app.session.history,
        (("deaths", "CASE WHEN latitude > avg(latitude) THEN 2 ELSE 1 END"),),
    )
    change_shape(app.session, replace(history.settings, derive=derive))
    app.settle()
    assert "total deaths" in dict(app.session.runs.shown.run.settings.measures)
    shown = shown_after(app, with_goal(history.settings, "groups"))
    assert (shown.find, shown.derive, shown.measures) == ("groups", derive, ())


def test_a_count_is_met_and_clearing_it_brings_the_goals_plan_back(app):
    app.sample("Hotspots on a map")
    session = app.session
    before = session.runs.shown.run.settings
    session.history.set("count", 3, session.document.table)
    app.settle()
    assert session.runs.shown.run.result.cluster_count == 3
    session.history.set("count", None, session.document.table)
    app.settle()
    assert session.runs.shown.run.settings == before


def test_a_key_is_planned_for_without_the_measures_of_the_old_rows(app):
    app.sample("Hotspots on a map")
    history = app.session.history
    shown_after(app, replace(history.settings, derive=(("day", "CAST(time AS DATE)"),)))
    change_shape(app.session, replace(history.settings, per="day"))
    app.settle()
    shown = app.session.runs.shown.run.settings
    assert (shown.find, shown.per, shown.derive[0][0]) == ("hotspots", "day", "day")

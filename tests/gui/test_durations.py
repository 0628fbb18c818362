"""Lengths of time in the settings panel have a unit, and may be typed with another."""

from PySide6.QtTest import QTest


def least_time(app):
    """The title and the text of the box, and the value in the settings."""
    title = app.window.workspace.settings.main.titles["min_duration"].text()
    value = app.session.history.settings.parameters["min_duration"]
    return title, app.editor("min_duration").text(), value


def test_the_times_of_stays_are_named_and_have_units(app):
    app.sample("Stays on a route")
    reach = app.window.workspace.settings.preparation.forms["time_eps"]
    assert reach.titles["time_eps"].text() == "Longest gap (d)"
    assert least_time(app) == ("Minimum time (min)", "10", 600)
    app.type("min_duration", "20")
    assert least_time(app) == ("Minimum time (min)", "20", 1200)
    app.type("min_duration", "2 h")
    assert least_time(app) == ("Minimum time (h)", "2", 7200)


def test_the_unit_stays_during_a_pause_in_typing(app):
    app.sample("Stays on a route")
    app.editor("min_duration").selectAll()
    QTest.keyClicks(app.editor("min_duration"), "90")
    app.qtbot.waitUntil(lambda: least_time(app)[2] == 5400)
    app.settle()
    assert least_time(app) == ("Minimum time (min)", "90", 5400)

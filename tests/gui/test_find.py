"""Find: choosing a goal in the window, and changing what it planned."""

from goals.test_planning import GOAL, HOURS


def open_hours(app, install):
    install(GOAL)
    app.menu("plugins.reload")
    app.open_text(HOURS.write_csv())
    return app.window.workspace.settings.goal


def test_a_file_opens_on_its_goal_and_one_click_changes_it(app, install):
    chooser = open_hours(app, install)
    assert (chooser.box.currentIndex(), chooser.box.currentText()) == (0, "Shifts")
    assert (app.labels, chooser.about.text()) == ([0, 0, 1, 1, 2, -2], "There are many shifts.")
    assert not app.session.view.chosen.labels
    app.choose(chooser.box, "groups")
    settings = app.session.runs.shown.run.settings
    assert (settings.columns, settings.where, app.session.view.chosen.labels) == (
        ("hour", "pay"),
        "",
        True,
    )
    app.menu("edit.undo")
    assert (chooser.box.currentText(), app.labels) == ("Shifts", [0, 0, 1, 1, 2, -2])


def test_the_plan_stays_editable_and_the_goal_keeps_the_edits(app, install):
    chooser = open_hours(app, install)
    app.type("eps", "4")
    assert app.labels == [0, 0, 0, 0, 1, -2]
    app.session.history.set_filter("")
    app.settle()
    assert app.labels == [0, 0, 0, 0, 1, 2]
    chooser.form.editors["gap"].entered.emit("5")
    app.settle()
    assert app.labels == [0, 0, 0, 0, 0, 1]

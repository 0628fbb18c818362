"""The settings panel under a goal that cannot work on the table."""


def test_the_panel_names_no_missing_metric_and_no_columns(app):
    app.iris()
    panel = app.window.workspace.settings
    app.choose(panel.goal.box, "stays")
    assert "Stays need" in app.message
    assert (panel.metric_box.currentText(), panel.columns.text()) == ("Automatic", "150 rows")
    app.choose(panel.goal.box, "groups")
    assert panel.metric_box.currentText() == "Euclidean"

"""Derived columns and one row for each key, in the window."""

import numpy as np
import polars as pl

from densiscope.gui.views.drawers import DRAWERS
from shape.purchases import CSV

SUMMARIES = ("n", "count(*)"), ("spend", "sum(amount)")


def derive(app, *formulas):
    app.menu("cluster.derive")
    for formula in formulas:
        app.dialog.editor.add(*formula)
    app.dialog.confirm.click()
    app.settle()


def summarise(app, key, formulas=None):
    app.menu("cluster.per")
    app.choose(app.dialog.key, key)
    if formulas:
        app.dialog.editor.set_formulas(formulas)
        app.dialog.refresh()
    app.dialog.confirm.click()
    app.settle()


def test_the_preview_follows_the_formula_and_the_fault_is_underlined(app):
    app.open_text(CSV)
    app.menu("cluster.derive")
    dialog = app.dialog
    line = dialog.editor.lines[0]
    line.name.setText("each")
    line.formula.setText("amount / itms")
    assert (line.formula.fault, dialog.confirm.isEnabled()) == ((9, 13), False)
    assert "Did you mean 'items'?" in dialog.outcome.text()
    line.formula.setText("amount / items")
    assert (line.formula.fault, dialog.outcome.text()) == (None, "each is empty in 1 row.")
    assert dialog.preview.content.columns[0].to_list()[:2] == [10.5, 10]
    dialog.reject()
    assert app.session.history.settings.derive == ()


def test_a_derived_column_is_clustered_filtered_exported_and_undone(app):
    app.open_text("a,b\n1,1\n2,2\n9,1\n18,2\n")
    derive(app, ("ratio", "a / b"))
    assert app.session.runs.shown.run.settings.columns == ("a", "b", "ratio")
    app.session.history.set_filter("ratio > 2")
    app.settle()
    app.menu("file.export_rows", app.folder / "out.csv")
    rows = pl.read_csv(app.folder / "out.csv")
    assert (rows["ratio"].to_list(), rows["cluster"].count() <= 2) == ([1, 1, 9, 9], True)
    app.menu("cluster.derive")
    app.dialog.editor.lines[0].remover.click()
    assert "The filter cannot be used" in app.dialog.outcome.text()
    app.dialog.reject()
    app.menu("edit.undo")
    app.menu("edit.undo")
    assert (list(app.session.document.table.columns), len(app.labels)) == (["a", "b"], 4)


def test_runs_of_different_shapes_share_the_list_and_a_project(app):
    app.open_text(CSV)
    session = app.session
    summarise(app, "customer_id", SUMMARIES)
    app.type("eps", "30")
    app.type("min_samples", "2")
    assert app.labels == [0, 0, 0]
    session.names.rename(session.runs.shown, 0, "All")
    app.menu("file.export_rows", app.folder / "rows.csv")
    app.menu("file.export_summarised", app.folder / "keys.csv")
    assert pl.read_csv(app.folder / "rows.csv")["cluster"].to_list() == [0, 0, 0, None, 0, 0, 0]
    keys = pl.read_csv(app.folder / "keys.csv")["spend", "cluster_name"].rows()
    assert keys == [(40.5, "All"), (20, "All"), (61, "All")]
    summarise(app, "shop")
    assert len(app.labels) == 2
    app.menu("edit.undo")
    assert (app.labels, session.runs.shown.names) == ([0, 0, 0], {0: "All"})

    sizes = [len(each.run.result.labels) for each in session.runs.records]
    assert set(sizes) == {7, 3, 2}
    app.menu("file.save", app.folder / "a.densiscope")
    app.menu("file.open", app.folder / "a.densiscope")
    assert [len(each.run.result.labels) for each in session.runs.records] == sizes
    assert (len(session.document.source), session.document.modified) == (7, False)
    assert session.runs.shown.names == {0: "All"}
    for record in session.runs.records:
        session.runner.restore(record)
        session.runs.compare(session.runs.records)
        app.settle()
        shown = [session.runs.shown, *session.runs.compared]
        assert {len(each.run.result.labels) for each in shown} == {len(session.document.table)}


def test_the_filter_of_a_summarised_table_is_on_the_file_s_rows(app):
    app.open_text(CSV)
    summarise(app, "customer_id", SUMMARIES)
    app.menu("cluster.filter")
    app.dialog.condition.setText("shop = 'b'")
    app.dialog.confirm.click()
    app.settle()
    assert app.session.document.table.cells["spend"].to_list() == [10.5, 60]
    app.session.history.set_filter("customer_id IS NULL")
    app.settle()
    assert "nothing to summarise" in app.message
    summarise(app, None)
    assert len(app.labels) == 7


def test_every_panel_follows_a_change_of_shape(app):
    app.open_text(CSV)
    drawers = [f"drawer.{each.id}" for each in DRAWERS if each.suits(app.session)]
    summarise(app, "customer_id")
    for drawer in drawers:
        app.menu(drawer)
        app.session.selection.select_clusters(app.session.runs.shown.run.result, np.array([-1]))
        for command, count in (("edit.undo", 7), ("edit.redo", 3)):
            app.menu(command)
            assert len(app.labels) == count


GOAL = """
from densiscope.api import Goal, Plan, hookimpl

@hookimpl
def densiscope_goals():
    return [Goal("buyers", lambda _: Plan({"per": "customer_id"}), suits=lambda _: 1)]
"""


def test_a_goal_may_choose_the_key_and_the_user_may_overrule_it(app, install):
    install(GOAL)
    app.menu("plugins.reload")
    app.open_text(CSV)
    chooser = app.window.workspace.settings.goal
    assert (len(app.labels), app.session.document.modified) == (3, False)
    app.choose(chooser.box, "groups")
    assert len(app.labels) == 7
    app.menu("edit.undo")
    summarise(app, "customer_id", SUMMARIES)
    assert app.session.runs.shown.run.settings.columns == ("n", "spend")
    summarise(app, "shop")
    assert len(app.labels) == 2
    summarise(app, None)
    assert (len(app.labels), app.session.history.settings.find) == (7, "buyers")

"""Choosing the rows to cluster."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

ROWS = "x,y,kind\n" + "".join(f"{n // 10 * 50 + n / 10},0,{'ab'[n % 2]}\n" for n in range(30))


def start(app):
    app.open_text(ROWS)
    app.type("eps", "1")
    app.type("min_samples", "2")


def used(app):
    return [row for row, label in enumerate(app.labels) if label != -2]


def test_ticks_and_a_range_make_a_filter_that_is_saved_copied_and_undone(app):
    start(app)
    app.menu("cluster.filter")
    dialog = app.dialog
    QTest.keyClicks(dialog.high, "60")
    dialog.columns.setCurrentRow(2)
    assert dialog.values.item(1).text() == "b    (15)"
    dialog.values.item(1).setCheckState(Qt.CheckState.Unchecked)
    assert (dialog.condition.text(), dialog.outcome.text()) == (
        "x <= 60 AND kind = 'a'",
        "10 of 30 rows",
    )
    dialog.columns.setCurrentRow(0)
    assert dialog.high.text() == "60"
    dialog.confirm.click()
    app.settle()
    assert used(app) == list(range(0, 20, 2))
    app.menu("edit.copy_python")
    exec(QApplication.clipboard().text(), names := {})
    assert names["result"].labels.tolist() == app.labels
    app.menu("file.save", "a.densiscope")
    app.menu("edit.undo")
    assert len(used(app)) == 30
    app.session.document.set_modified(False)
    app.menu("file.open", "a.densiscope")
    assert app.session.history.settings.where == "x <= 60 AND kind = 'a'"


def test_a_bad_condition_cannot_be_confirmed(app):
    start(app)
    app.menu("cluster.filter")
    QTest.keyClicks(app.dialog.condition, "kind = c")
    assert ("not a column" in app.dialog.outcome.text(), app.dialog.confirm.isEnabled()) == (
        True,
        False,
    )
    app.dialog.reject()


def test_one_cluster_is_clustered_by_itself(app):
    start(app)
    app.window.workspace.clusters.table.selectRow(1)
    app.menu("cluster.only_selected")
    assert (used(app), app.session.history.settings.where) == (list(range(10, 20)), "rows('11-20')")
    app.menu("cluster.all_rows")
    assert len(used(app)) == 30

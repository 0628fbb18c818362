"""Columns…: seeing what each column was taken for, and overruling it."""

import numpy as np
import polars as pl
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QComboBox

from densiscope.api import Role
from densiscope.gui.widgets.column_table import GAPS, KIND, SPREAD

RANDOM = np.random.default_rng(0)
SITES = pl.DataFrame(
    {
        "a": np.repeat([100.0, 101.0], 20) + RANDOM.normal(0, 0.01, 40),
        "b": np.repeat([30.0, 31.0], 20) + RANDOM.normal(0, 0.01, 40),
        "area": [1, 1, 2, None] * 10,
    }
).write_csv()


def pick_kind(app, name, word):
    table = app.dialog.table
    table.clicked.emit(table.model().index(app.dialog.model.names.index(name), KIND))
    app.choose(table.findChildren(QComboBox)[-1], word)


def test_each_column_shows_its_kind_gaps_and_histogram(app):
    app.open_text(SITES)
    app.menu("cluster.columns")
    app.dialog.search.setText("ARE")
    shown = app.dialog.table.model()
    assert shown.rowCount() == 1
    assert (shown.index(0, KIND).data(), shown.index(0, GAPS).data()) == ("Number", "25%")
    assert shown.index(0, SPREAD).data(Qt.ItemDataRole.UserRole) == (20, 10)
    app.dialog.reject()


def test_kinds_are_applied_copied_saved_and_undone(app):
    app.open_text(SITES)
    before = app.session.runs.shown
    app.menu("cluster.columns")
    pick_kind(app, "b", "latitude")
    assert "which column is longitude" in app.dialog.problem.text()
    assert not app.dialog.confirm.isEnabled()
    pick_kind(app, "a", "longitude")
    app.dialog.accept()
    app.settle()
    settings = app.session.runs.shown.run.settings
    assert (settings.metric, settings.columns) == ("haversine", ("b", "a"))
    app.menu("edit.copy_command")
    assert "--kind=b=latitude" in QApplication.clipboard().text()
    app.menu("file.save", "sites.densiscope")

    app.menu("edit.undo")
    assert app.session.document.table.position is None
    assert app.labels == before.run.result.labels.tolist()
    app.session.document.set_modified(False)
    app.menu("file.open", "sites.densiscope")
    assert app.session.document.table.columns["b"].role is Role.LATITUDE


def test_a_file_with_an_unreadable_position_opens_in_the_dialog(app):
    app.open_text("latitud;longitud;n\n" + "48,1 N;11,5 O;4\n48,2 N;11,6 O;9\n" * 6)
    assert "positions such as '11,5 O'" in app.dialog.problem.text()
    app.tick_columns("n")
    app.dialog.accept()
    app.settle()
    assert (app.session.runs.shown.run.settings.columns, len(app.labels)) == (("n",), 12)


def test_a_file_of_only_text_opens_without_an_error(app):
    app.open_text("name\nAcme Ltd\nAcme Ltd.\nZenith Works\nZenith Work\nOrchard\n")
    assert app.labels == [0, 0, 1, 1, -1]
    notice = app.session.notices.current
    assert not (notice and notice.is_error)

"""Labelling new rows, clustering many files, and the offer of the last settings."""

import polars as pl
from PySide6.QtWidgets import QApplication

from densiscope import cli
from densiscope.gui.shell.window import MainWindow
from densiscope.gui.views.dialogs import paths
from densiscope.host.registry import Registry
from driver import Driver

ROWS = "x,y\n0,0\n0,1\n1,0\n9,9\n9,8\n8,9\n9,10\n50,50\n"


def clustered(app):
    app.open_text(ROWS)
    app.session.history.set_parameters({"eps": 1.5, "min_samples": 2})
    app.settle()


def label(app, monkeypatch, text, target="out.csv"):
    (app.folder / "new.csv").write_text(text)
    monkeypatch.setattr(paths, "ask_to_save", lambda *_: app.folder / target)
    app.menu("cluster.label_new", "new.csv")


def test_new_rows_are_labelled_with_names(app, monkeypatch):
    clustered(app)
    app.session.names.rename(app.session.runs.shown, 1, "Far")
    label(app, monkeypatch, "y,x\n9,9\n8,8\n0,0\n30,30\n")
    assert app.message == "Labelled 4 rows: 2 in “Far”, 1 in cluster 0, 1 noise. Saved out.csv."
    names = pl.read_csv(app.folder / "out.csv")["cluster_name"]
    assert names.to_list() == ["Far", "Far", "Near x 0.333, y 0.333", None]
    label(app, monkeypatch, "x,z\n1,1\n")
    assert "new.csv lacks the column 'y'" in app.message
    for target in ("data.csv", "new.csv"):
        label(app, monkeypatch, ROWS, target)
        assert "Choose another name" in app.message
        assert (app.folder / target).read_text("utf-8") == ROWS


def test_a_doubt_about_the_new_file_is_asked(app, monkeypatch):
    clustered(app)
    label(app, monkeypatch, "x\ty\n1,234\t0\n0\t0\n")
    app.dialog.boxes["decimal"].setEditText(",")
    app.settle()
    app.dialog.accept()
    app.settle()
    assert "2 in cluster 0" in app.message


def test_many_files_replace_nothing_in_the_folder(app, monkeypatch):
    clustered(app)
    files = [app.folder / name for name in ("a.csv", "b.csv", "a-clustered.csv")]
    for path, text in zip(files, (ROWS, "", "precious"), strict=True):
        path.write_text(text)
    monkeypatch.setattr(paths, "ask_for_files", lambda *_: files[:2])
    monkeypatch.setattr(paths, "ask_for_folder", lambda *_: app.folder)
    app.menu("cluster.many_files")
    assert app.dialog.heading.text() == "Clustered 1 of 2 files. 1 failed."
    app.dialog.reject()
    assert files[2].read_text("utf-8") == "precious"
    assert pl.read_csv(app.folder / "a-clustered-2.csv")["cluster"].to_list() == app.labels
    clusters = pl.read_csv(app.folder / "densiscope-clusters.csv")
    assert clusters["file", "size"].rows() == [("a.csv", 4), ("a.csv", 3)]


def test_the_last_settings_are_offered_beside_advice_and_can_be_undone(app):
    banner, history = app.window.workspace.offer_banner, app.session.history
    clustered(app)
    assert not banner.isVisible()
    for _ in range(2):  # An offer that is passed over is made again.
        app.open_text("y,x\n0,0\n0,1\n9000,0\n", "next.csv")
        assert banner.isVisible() and "eps 1.5" in banner.text.text()
    assert app.message
    before = history.settings
    banner.offer.click()
    app.settle()
    assert (app.labels, banner.isVisible()) == ([0, 0, -1], False)
    app.menu("edit.undo")
    assert history.settings == before
    app.open_text("x,z\n0,0\n0,1\n", "other.csv")
    assert not banner.isVisible()


def test_the_offer_outlives_the_window(app, qtbot):
    clustered(app)
    app.window.preferences.sync()
    second = MainWindow(Registry())
    try:
        Driver(second, qtbot, app.folder).settle()
        second.documents.open(app.folder / "data.csv")
        qtbot.waitUntil(lambda: bool(second.session.runs.shown))
        assert "eps 1.5" in second.session.offers.current.text
    finally:
        second.close_without_asking()
        second.deleteLater()
        QApplication.processEvents()


def test_a_project_from_the_command_line_opens_with_its_run(app):
    (app.folder / "in.csv").write_text(ROWS)
    target = app.folder / "run.densiscope"
    assert cli.main(["cluster", str(app.folder / "in.csv"), "-o", str(target)]) == 0
    app.menu("file.open", target.name)
    assert len(app.labels) == 8
    assert app.session.runs.shown.asked == app.session.history.settings
    assert (len(app.session.runs.records), app.session.document.modified) == (1, False)

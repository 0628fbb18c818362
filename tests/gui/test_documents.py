"""Importing, projects, pictures, and copying a result as code."""

import os
import time
from xml.etree import ElementTree

import polars as pl
import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel, QMessageBox

from densiscope import cli
from densiscope.gui.shell.window import MainWindow
from densiscope.gui.views.dialogs import paths
from densiscope.gui.views.dialogs.paths import ask_to_save
from densiscope.storage.sample_data import SAMPLES
from shells import split_command
from support import PUBLIC_DATA

Choice = QMessageBox.StandardButton


def test_a_doubt_opens_the_preview_and_the_choice_is_repeatable(app):
    app.open_text("x;y\n1,234;2,500\n1,236;2,501\n9,000;9,100\n")
    assert app.dialog.doubts.text()
    app.dialog.boxes["decimal"].setEditText(",")
    app.settle()
    app.dialog.confirm.click()
    app.settle()
    assert app.session.document.table.numbers["x"][0] == 1.234
    app.menu("edit.copy_python")
    exec(QApplication.clipboard().text(), names := {})
    assert names["table"].numbers["x"][0] == 1.234
    assert names["result"].labels.tolist() == app.labels


def test_paste(app):
    QApplication.clipboard().setText("名字\tx\ty\n甲\t1\t1\n乙\t1\t2\n")
    app.menu("edit.paste")
    assert app.session.document.table.cells["名字"].to_list() == ["甲", "乙"]
    assert app.session.document.modified


def test_copy_as_command_repeats_the_result(app):
    rows = "".join(f"{n % 7},{n * n % 11}\n" for n in range(60))
    app.open_text(f'"-a, $(b)","it\'s"\n{rows}', "odd name; 1.csv")
    app.choose(app.window.workspace.settings.metric_box, "minkowski")
    app.menu("edit.copy_command")
    _, *words = split_command(QApplication.clipboard().text())
    assert cli.main([*words, "-o", str(app.folder / "again.csv")]) == 0
    assert pl.read_csv(app.folder / "again.csv")["cluster"].to_list() == app.labels


def test_a_project_reopens_whole_without_its_source(app):
    source = app.open_text("zip,x,y\n00501,0,0\n00502,0,1\n00503,,5\n00504,8,8\n")
    app.type("eps", "1")
    app.choose(app.window.workspace.settings.algorithm_box, "gauss-dbscan")
    app.choose(app.window.workspace.area.axes.up, None)
    app.menu("view.zoom_in")
    session = app.session

    def state():
        runs = [(r.number, r.run.settings, r.colours.tolist()) for r in session.runs.records]
        return (
            runs,
            session.history.settings,
            session.view.layout.titles,
            app.menu("file.export_rows", "out.csv").read_bytes(),
        )

    before, bounds = state(), app.window.workspace.area.plot.bounds
    saved = app.menu("file.save", "work.densiscope")
    assert not session.document.modified
    source.unlink()
    app.iris()
    app.menu("file.open", saved)
    assert state() == before
    assert app.window.workspace.area.plot.bounds == pytest.approx(bounds)


@pytest.mark.parametrize("choice", [Choice.Save, Choice.Discard, Choice.Cancel])
def test_unsaved_work_prompts_on_close(app, choice):
    app.sample("19 points")
    app.type("eps", "2")
    app.chosen_path = app.folder / "kept.densiscope"
    app.window.close()
    app.dialog.button(choice).click()
    app.settle()
    app.qtbot.wait(20)
    assert app.window.isVisible() == (choice == Choice.Cancel)
    assert app.chosen_path.exists() == (choice == Choice.Save)


def test_a_failed_save_keeps_the_window_open(app):
    app.sample("19 points")
    app.type("eps", "2")
    app.chosen_path = app.folder / "no" / "kept.densiscope"
    app.window.close()
    app.dialog.button(Choice.Save).click()
    app.settle()
    assert app.window.isVisible()
    assert "Cannot write" in app.message


def test_pictures_have_axes_and_a_legend_and_markup_stays_text(app):
    app.open_text("<b>宽</b>,<img src=a> & y\n0,0\n0,1\n9,9\n9,8\n")
    app.type("eps", "1")
    app.type("min_samples", "2")
    drawing = ElementTree.parse(app.export_plot("plot.svg"))
    texts = [each.text for each in drawing.iter("{http://www.w3.org/2000/svg}text")]
    assert "<b>宽</b>" in "".join(texts)
    name = "High <b>宽</b>, high <img src=a> & y"
    assert {"<img src=a> & y", name, f"1 {name} (2)", "8"} <= set(texts)
    with Image.open(app.export_plot("plot.png")) as picture:
        colours = {colour for _, colour in picture.convert("RGB").getcolors(1 << 20)}
    assert {(0, 0x72, 0xB2), (0xE6, 0x9F, 0)} <= colours
    assert (
        app.window.workspace.area.plot.getAxis("bottom").label.toPlainText().strip() == "<b>宽</b>"
    )
    with_name = [each for each in app.window.findChildren(QLabel) if "<b>" in each.text()]
    assert {each.textFormat().name for each in with_name} == {"PlainText"}
    sizes = pl.read_csv(app.menu("file.export_clusters", "table.csv"))["size"]
    assert sizes.to_list() == [2, 2, 0, 4]


def test_the_layout_is_remembered_and_can_be_reset(app):
    app.iris()
    usual = app.window.workspace.settings.width()
    app.window.workspace._across.setSizes([usual + 60, app.window.width() - usual - 66])
    app.window.close()
    again = MainWindow(app.session.plugins.registry)
    app.qtbot.addWidget(again)
    again.resize(1280, 720)
    again.show()
    again._show_workspace()
    app.qtbot.waitUntil(lambda: again.workspace.settings.width() > usual + 30)
    again.workspace.reset_layout()
    app.qtbot.waitUntil(lambda: again.workspace.settings.width() < usual + 30)
    again.close()


PUBLIC = [
    ("3clusters-and-noise-2d.csv", "euclidean", 0.04, 20, 3, 29),
    ("single-link-effect.ascii", "euclidean", 11.5, 120, 3, 11),
    ("cluto-t4-8k.arff", "euclidean", 10, 20, 6, 653),
    ("airports.csv", "haversine", 50_000, 5, 90, 1229),
    ("earthquakes.json", "haversine", 100_000, 10, 11, 220),
    ("datasets.xlsx", "haversine", 100_000, 10, 5, 48),
    ("ThunderSTORM_TS3D.csv", "euclidean", 50, 10, 42, 1749),
    ("oni.xyz", "euclidean", 0.04, 5, 23, 383),
]


@pytest.mark.skipif(not PUBLIC_DATA.exists(), reason="needs the public data")
@pytest.mark.parametrize(("name", "metric", "eps", "min_samples", "clusters", "noise"), PUBLIC)
def test_public_files(app, name, metric, eps, min_samples, clusters, noise):
    app.menu("file.open", PUBLIC_DATA / name)
    if name.endswith("xlsx"):
        app.dialog.boxes["sheet"].setEditText("quakes")
        app.settle()
        app.dialog.confirm.click()
        app.settle()
    app.choose(app.window.workspace.settings.metric_box, metric)
    app.type("eps", str(eps))
    app.type("min_samples", str(min_samples))
    assert (max(app.labels) + 1, app.labels.count(-1)) == (clusters, noise)
    app.menu("edit.copy_command")
    _, *words = split_command(QApplication.clipboard().text())
    assert cli.main([*words, "-o", str(app.folder / "out.parquet")]) == 0
    assert pl.read_parquet(app.folder / "out.parquet")["cluster"].to_list() == app.labels


@pytest.fixture
def slow_disk(monkeypatch):
    real = os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: time.sleep(0.3) or real(file))


def test_quitting_waits_for_every_file_that_is_being_written(app, slow_disk):
    app.sample("19 points")
    for action, name in (
        ("file.export_rows", "a.csv"),
        *[("file.save_as", f"{n}.densiscope") for n in "ab"],
    ):
        app.chosen_path = app.folder / name
        app.window.commands[action].trigger()
    app.window.close()
    app.qtbot.waitUntil(lambda: not app.window.isVisible())
    assert sorted(path.name for path in app.folder.iterdir()) == [
        "a.csv",
        "a.densiscope",
        "b.densiscope",
    ]


def test_an_export_asked_for_in_mid_run_has_that_runs_labels(app):
    app.sample("19 points")
    app.type("eps", "100", wait=False)
    assert set(pl.read_csv(app.menu("file.export_rows", "a.csv"))["cluster"]) == {0}


def test_a_project_saved_in_mid_run_catches_up_and_keeps_its_runs(app):
    app.sample("19 points")
    app.type("eps", "100", wait=False)
    saved = app.menu("file.save", "a.densiscope")
    app.iris()
    app.menu("file.open", saved)
    assert set(app.labels) == {0}
    for number in range(55):
        app.session.history.set_parameters({"eps": 4.0 + number})
        app.settle()
    assert app.session.runs.records[0].run.settings.parameters["eps"] == 3
    assert len(app.session.runs.records) == 51


def test_a_change_made_while_another_file_loads_is_not_lost_unasked(app):
    app.sample("19 points")
    app.window.documents.open_sample(SAMPLES[0])
    app.type("eps", "2")
    app.dialog.button(Choice.Cancel).click()
    assert (app.session.document.name, app.editor("eps").text()) == ("19 points", "2")


def test_pasting_nothing(app):
    QApplication.clipboard().clear()
    app.menu("edit.paste")
    assert "no text" in app.message


def test_a_comparison_is_exported_whole(app):
    app.sample("19 points")
    app.menu("cluster.compare")
    drawing = app.export_plot("all.svg").read_text("utf-8")
    assert all(f"Run {number}:" in drawing for number in (1, 2, 3))


def test_a_new_window_fits_a_small_screen(app):
    again = MainWindow(app.session.plugins.registry)
    app.qtbot.addWidget(again)
    again.show()
    assert again.height() < again.screen().availableSize().height()
    app.sample("One-point cluster")
    for drawer in app.window.workspace.panels:
        app.window.workspace.show_drawer(drawer)
        app.settle()
        least = app.window.minimumSizeHint()
        assert (least.width() <= 1280, least.height() <= 680) == (True, True)


def test_a_selection_that_a_new_result_clears_exports_nothing(app):
    app.sample("19 points")
    app.window.workspace.clusters.table.selectRow(1)
    app.type("eps", "100", wait=False)
    assert not app.menu("file.export_selected", "some.csv").exists()
    assert "no rows are selected" in app.message


def test_an_extension_is_honoured_or_refused(app, monkeypatch):
    app.open_text("lat,lon\n60,10\n60,10.001\n")

    def type_name(dialog):
        dialog.selectFile(str(app.folder / "trip.geojson"))
        return True

    monkeypatch.setattr(paths, "ask_to_save", ask_to_save)
    monkeypatch.setattr(QFileDialog, "exec", type_name)
    app.menu("file.export_report")
    assert ("trip.geojson" in app.message, list(app.folder.glob("trip*"))) == (True, [])
    app.menu("file.export_rows")
    assert [path.name for path in app.folder.glob("trip*")] == ["trip.geojson"]

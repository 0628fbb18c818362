import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from densiscope.picture.drawing.style import FIRST_CLUSTER_COLOUR
from densiscope.picture.layers.overlays import Stroke
from driver import LEFT, NO_KEYS
from support import PUBLIC_DATA

VISITS = "when,x,y,class\n" + "".join(
    f"2024-03-{day:02},{x + day / 100},{x},{x}\n"
    for x, first in ((0, 1), (9, 21))
    for day in range(first, first + 10)
)


def open_real(app, name):
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"{name} is absent")
    app.menu("file.open", PUBLIC_DATA / name)


def open_visits(app):
    app.open_text(VISITS)
    app.session.history.set_parameters({"eps": 1.0, "min_samples": 3})
    app.settle()
    return app.window.workspace.area


def labelled(area):
    return [n for layer in area.plot.shown.notes for n in getattr(layer, "clusters", ())]


def test_mall_customers_start_on_income_and_spending_and_stay_there(app):
    open_real(app, "Mall_Customers.csv")
    assert app.session.runs.shown.run.settings.find == "segments"
    app.choose(app.window.workspace.settings.goal.box, "groups")
    titles = "Annual_Income(k$)", "Spending_Score(1-100)"
    assert app.session.view.layout.titles == titles
    app.type("eps", "1000")
    assert app.session.view.layout.titles == titles
    app.choose(app.window.workspace.area.axes.across, "Age")
    app.type("eps", "12")
    assert app.session.view.layout.titles == ("Age", titles[1])


def test_houston_fills_the_plot(app):
    open_real(app, "houston_crime.csv.gz")
    plot = app.window.workspace.area.plot
    assert plot.bounds[3] - plot.bounds[2] < 75_000
    assert 50 < plot.picture.outside < 900
    QTest.mouseClick(plot.viewport(), LEFT, NO_KEYS, QPoint(plot.width() - 40, 17))
    app.qtbot.waitUntil(lambda: plot.picture.outside == 0)


def test_labels_outlines_and_colours_are_chosen_and_saved(app):
    area = open_visits(app)
    assert (labelled(area), area.plot.shown.backdrop) == ([0, 1], ())
    app.menu("view.labels")
    app.menu("view.outlines")
    assert area.axes.colour.itemText(1) == "True class (class)"
    app.choose(area.axes.colour, "column:class")
    saved = app.menu("file.save", "work.densiscope")
    app.iris()
    app.menu("file.open", saved)
    assert (labelled(area), area.plot.shown.backdrop[0].clusters.tolist()) == ([], [0, 1])
    assert [text for _, text in area.plot.shown.legend[3:]] == ["0", "9"]
    assert area.plot.shown.codes[-1] & 0xFF == FIRST_CLUSTER_COLOUR + 1


def test_a_double_click_zooms_to_a_cluster_and_back(app):
    plot = open_visits(app).plot
    fitted = plot.bounds

    def double_click(at):
        QTest.mouseDClick(app.window.windowHandle(), LEFT, NO_KEYS, plot.mapTo(app.window, at))
        app.settle()

    double_click(app.pixel(9.25, 9))
    left, right, bottom, top = plot.bounds
    assert 9 < left < 9.21 < 9.3 < right < 9.5
    assert bottom < 9 < top
    double_click(QPoint(100, 60))
    assert plot.bounds[2:] == pytest.approx(fitted[2:])


def test_the_time_slider_shows_clusters_come_and_go(app):
    area, timeline = open_visits(app), app.session.timeline
    shown = lambda: np.flatnonzero(area.plot.shown.codes).tolist()  # noqa: E731
    app.choose(area.time.length, 7 * 86400)
    assert (shown(), labelled(area)) == (list(range(7)), [0])
    assert area.plot.shown.notes[-1].text == "2024-03-01 to 2024-03-07"
    app.click(9.25, 9)
    assert app.session.inspector.rows == ()
    QTest.keyClick(area.time.strip, Qt.Key.Key_Right)
    app.settle()
    assert shown() == [7, 8, 9]
    QTest.mouseClick(area.time.strip, LEFT, NO_KEYS, QPoint(area.time.strip.width() * 5 // 6, 9))
    area.time.play.click()
    app.qtbot.waitUntil(lambda: not timeline.playing, timeout=20_000)
    app.settle()
    assert (shown(), labelled(area)) == (list(range(13, 20)), [1])
    app.choose(area.time.length, 0)
    assert len(shown()) == 20
    app.iris()
    assert not area.time.isVisible()


def test_a_cloud_turns_and_its_points_can_be_picked_selected_and_stepped_through(app):
    app.open_text("x,y,z\n0,0,0\n0,0,1\n9,2,8\n9,2,7\n2,9,4\n")
    app.session.history.set_parameters({"eps": 1.0, "min_samples": 2})
    app.settle()
    plot, layout = app.window.workspace.area.plot, app.session.view.layout
    before = plot.camera
    app.drag([(0, 0), (0.1, 0), (0.3, -0.1)])
    assert (plot.camera.azimuth - before.azimuth) % 360 > 180
    assert plot.camera.elevation > before.elevation
    seen = np.column_stack(layout.seen(slice(None), plot.camera)[:2])
    app.click(*seen[2])
    assert app.session.inspector.rows == (2,)
    assert app.overlay(Stroke.LINK).shape == (1, 2, 3)
    app.menu("view.rectangle")
    app.drag([seen[4] - 0.05, seen[4], seen[4] + 0.05])
    assert app.selected == [4]
    camera, bounds = plot.camera, plot.bounds
    app.menu("file.open", app.menu("file.save", "work.densiscope"))
    assert (plot.camera, plot.bounds) == (camera, pytest.approx(bounds, abs=0.01))
    app.menu("steps.show")
    app.menu("steps.follow")
    app.menu("steps.forwards")
    assert app.overlay(Stroke.RING).shape == (1, 3)


def test_an_earlier_project_of_a_cloud_opens_on_its_flat_view(app):
    app.open_text("x,y,z\n0,0,0\n0,0,1\n9,2,8\n")
    with (
        zipfile.ZipFile(app.menu("file.save", "new.densiscope")) as new,
        zipfile.ZipFile(app.folder / "old.densiscope", "w") as old,
    ):
        document = json.loads(new.read("project.json")) | {"view": {"bounds": [-1, 19, -9, 9]}}
        for name in new.namelist():
            old.writestr(name, json.dumps(document) if name == "project.json" else new.read(name))
    app.menu("file.open", "old.densiscope")
    assert app.session.view.layout.titles == ("x", "y")
    assert sum(app.window.workspace.area.plot.bounds[:2]) == pytest.approx(18)


def test_a_figure_has_the_title_size_and_resolution_asked_for(app):
    app.sample("Hotspots on a map")

    def export(name):
        path = app.menu("file.export_plot", name)
        dialog = app.dialog
        dialog.title.setText("Reports <i>&")
        dialog.across.setValue(12.7)
        dialog.down.setValue(12.7)
        dialog.resolution.setValue(200)
        dialog.accept()
        app.settle()
        return path

    with Image.open(export("a.png")) as picture:
        assert (picture.size, round(picture.info["dpi"][0])) == ((1000, 1000), 200)
    texts = {each.text for each in ElementTree.parse(export("a.svg")).iter()}
    assert {"Reports <i>&", "37.8°N", "20 km"} <= texts
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", export("a.pdf").read_bytes())
    assert [float(side) for side in box.groups()] == [360, 360]


def test_a_label_takes_its_cluster_s_new_name(app):
    area = open_visits(app)
    app.session.names.rename(app.session.runs.shown, 1, "Late")
    app.settle()
    (labels,) = area.plot.shown.notes
    assert [getattr(each, "text", "") for each in labels.shapes(area.plot.canvas, 5)][1::2] == [
        "Late",
        "Early when",
    ]

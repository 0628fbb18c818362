"""The window gives its room to the answer, and leads with the goal."""

from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLineEdit

import looks
from densiscope.cli import main
from densiscope.gui.shell.window import MainWindow
from densiscope.host.registry import Registry


def placeholders(app):
    form = app.window.workspace.settings.goal.form
    return [box.placeholderText() for box in looks.visible(form, QLineEdit)]


def plot_share(app):
    app.qtbot.wait(30)
    plot, window = app.window.workspace.area.plot, app.window
    return plot.width() * plot.height() / (window.width() * window.height())


def test_eps_leads_only_under_a_goal_without_parameters(app):
    panel = app.window.workspace.settings
    app.sample("Hotspots on a map")
    assert not app.editor("eps").isVisible()
    assert not panel.metric_box.isVisible()
    assert panel.folds["method"].summary.text() == "DBSCAN, Haversine (map)"
    panel.folds["method"].button.click()
    app.qtbot.wait(30)
    assert panel.main.mapTo(panel, panel.main.rect().topLeft()).y() > panel.folds["method"].y()
    panel.folds["method"].button.click()
    app.choose(panel.goal.box, "groups")
    assert app.editor("eps").isVisible()
    assert not panel.metric_box.isVisible()


def test_the_open_folds_are_remembered(app):
    app.sample("Moons")
    workspace = app.window.workspace
    workspace.settings.folds["method"].button.click()
    workspace.settings.more.click()
    workspace.save_layout(app.window.preferences)
    app.window.preferences.sync()
    app.qtbot.addWidget(again := MainWindow(Registry()))
    assert again.workspace.settings.folds.opened == ["more"]
    again.close_without_asking()


def test_an_empty_box_shows_the_value_in_use(app):
    app.sample("Stays on a route")
    assert placeholders(app) == ["Automatic (100 m)", "Automatic (10 min)"]
    app.menu("drawer.runs")
    runs = app.window.workspace.panels["runs"].list
    assert "eps 100 m, Minimum time 10 min" in runs.topLevelItem(0).text(1)
    app.menu("file.open", app.menu("file.save", "stays.densiscope"))
    assert placeholders(app) == ["Automatic (100 m)", "Automatic (10 min)"]
    app.type("eps", "50")
    assert "Automatic (100 m)" not in placeholders(app)


def test_the_list_of_segments_has_sizes_and_no_noise(app):
    app.sample("Customer segments")
    panel, count = app.window.workspace.clusters, max(app.labels) + 1
    assert placeholders(app) == [f"Automatic ({count})"]
    assert panel.title.text() == f"{count} segments"
    assert [each.name for each in panel.table.content.columns][:3] == ["cluster", "name", "size"]
    assert panel.table.model().columnCount() == 4
    assert [panel.table.isRowHidden(line) for line in (count, count + 1)] == [True, False]
    assert not panel.noise.isVisible()
    app.sample("Hotspots on a map")
    assert not any(map(panel.table.isRowHidden, range(panel.table.model().rowCount())))
    assert panel.noise.isVisible()


def test_the_point_panel_takes_room_only_when_it_has_something_to_say(app):
    app.sample("19 points")
    details, clusters = app.window.workspace.details, app.window.workspace.clusters
    whole = clusters.height()
    assert details.height() < 40
    app.click(2, 2)
    assert details.why.isVisible()
    assert clusters.height() < whole - 150
    app.session.inspector.clear()
    assert (clusters.height(), details.why.isVisible()) == (whole, False)
    tabs = details.tabBar()
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(1).center())
    assert details.scores.isVisible()
    QTest.keyClick(tabs, Qt.Key.Key_Space)
    assert not details.scores.isVisible()


def test_a_short_table_of_clusters_leaves_the_plot_its_room(app):
    app.window.resize(1280, 800)
    app.sample("Moons")
    app.menu("drawer.clusters")
    workspace = app.window.workspace
    assert plot_share(app) > 0.4
    assert not workspace.clusters.isVisible()
    assert workspace.panels["clusters"].table.verticalScrollBar().maximum() == 0
    app.session.inspector.pick(0)
    app.qtbot.waitUntil(workspace.details.why.isVisible)


@pytest.mark.parametrize("drawer", ["eps", "measures", "anomalies", "alternatives", "runs"])
def test_a_drawer_leaves_the_plot_a_third_of_the_window(app, drawer):
    app.window.resize(1280, 800)
    app.sample("Moons")
    app.menu(f"drawer.{drawer}")
    assert plot_share(app) > 1 / 3


def test_the_time_slider_has_the_colours_of_the_plot(app):
    app.sample("Hotspots on a map")
    seen = []
    for colour_by in ("measure:rank", ""):
        app.session.view.choose(colour_by=colour_by)
        app.settle()
        seen.append(set((app.window.workspace.area.plot.shown.codes & 0xFF).tolist()))
        assert set(app.session.timeline.calendar.colours) == seen[-1]
    assert seen[0] != seen[1]


def test_iris_has_the_same_clusters_as_a_sample_and_as_a_file(app):
    app.sample("Iris")
    of_sample = app.labels
    app.open_text(app.session.document.table.cells.write_csv())
    assert app.labels == of_sample


def test_duplicates_open_on_their_review_and_the_plot_is_a_click_away(app):
    app.sample("Duplicate suppliers")
    workspace = app.window.workspace
    assert not workspace.area.isVisible()
    assert workspace.panels["review"].groups.height() > 450
    assert app.menu("file.export_report", "report.html").stat().st_size
    buttons = looks.visible(workspace, QAbstractButton)
    next(each for each in buttons if each.text() == "Show plot").click()
    assert plot_share(app) > 0.35


@pytest.mark.parametrize(
    ("sample", "first", "has_haversine"),
    [
        ("Moons", "euclidean", True),
        ("Hotspots on a map", "haversine", True),
        ("Duplicate suppliers", "records", False),
    ],
)
def test_the_metrics_that_suit_the_columns_come_first(app, sample, first, has_haversine):
    app.sample(sample)
    box = app.window.workspace.settings.metric_box
    names = [box.itemData(at) for at in range(box.count())]
    assert (names[0], "haversine" in names) == (first, has_haversine)
    assert ("names" in names[: names.index(None)]) == (first == "records")


def test_an_idle_time_slider_gives_way_to_a_drawer(app):
    app.sample("Hotspots on a map")
    time = app.window.workspace.area.time
    app.menu("drawer.rows")
    assert not time.isVisible()
    app.menu("drawer.rows")
    app.choose(time.length, time.length.itemData(1))
    app.menu("drawer.rows")
    assert time.isVisible()


def test_an_exported_plot_has_no_note_and_marks_roles_only_if_asked(app):
    def texts(path):
        return " ".join(each.text or "" for each in ElementTree.parse(path).iter())

    app.sample("19 points")
    app.window.workspace.area.zoom(0.5)
    plot = app.window.workspace.area.plot
    app.qtbot.waitUntil(lambda: plot.picture.outside > 0)
    plain = texts(app.export_plot("plain.svg"))
    assert not {"view", "Core", "Border"} & set(plain.split())
    path = app.menu("file.export_plot", "marked.svg")
    assert app.dialog.warning.text() == f"The view leaves out {plot.picture.outside} points."
    app.dialog.roles.click()
    app.dialog.accept()
    app.settle()
    assert {"Core", "Border"} <= set(texts(path).split())


def test_the_filter_has_a_histogram_to_drag_across(app):
    app.open_text("x,y\n" + "".join(f"{n % 40},{n}\n" for n in range(200)))
    app.menu("cluster.filter")
    dialog, left = app.dialog, Qt.MouseButton.LeftButton
    view = dialog.histogram
    assert view.histogram.counts.tolist() == [5] * 40
    first, last = (QPoint(round((bar + 0.5) * view.width() / 40), 30) for bar in (19, 10))
    QTest.mousePress(view, left, pos=first)
    QTest.mouseMove(view, last)
    QTest.mouseRelease(view, left, pos=last)
    app.settle()
    assert (dialog.condition.text(), dialog.outcome.text()) == (
        "x >= 10 AND x <= 19",
        "50 of 200 rows",
    )
    assert view.histogram.kept.tolist() == [0] * 10 + [5] * 10 + [0] * 20
    dialog.reject()


def test_the_welcome_page_leads_to_the_tutorials(app):
    app.window.welcome.tutorials.click()
    assert app.dialog.address == "index.md#tutorials"


def test_the_export_button_offers_the_report_first(app):
    app.sample("Moons")
    (export,) = [each for each in app.window.toolbar.actions() if each.text() == "Export"]
    button = app.window.toolbar.widgetForAction(export)
    assert button.popupMode() == button.ToolButtonPopupMode.InstantPopup
    assert export.menu().actions()[0] is app.window.commands["file.export_report"]


def test_the_first_alternative_is_the_result_of_the_goal(app):
    app.sample("Hotspots on a map")
    app.menu("drawer.alternatives")
    first = app.window.workspace.panels["alternatives"].cards[0]
    assert first.isChecked()
    assert f"{max(app.labels) + 1} hotspots" in first.text()


def test_axes_name_their_unit_once(app):
    app.sample("Hotspots on a map")
    app.menu("drawer.eps")
    panel = app.window.workspace.panels["eps"]
    axes = (panel.k_chart, "left"), (panel.landscape, "bottom"), (panel.heat, "bottom")
    titles = [chart.getAxis(side).labelText for chart, side in axes]
    assert titles == ["k-distance (m)", "eps (m)", "eps (m)"]
    app.open_text("x [nm],y [nm]\n" + "".join(f"{n},{n * n % 7}\n" for n in range(30)))
    assert app.session.view.layout.titles == ("x [nm]", "y [nm]")


UNNAMED_PLACES = "a,b,c\n" + "".join(
    f"{100 + n / 90},{40 + n % 7 / 90},{n % 5}\n" for n in range(60)
)


def test_a_suggested_eps_is_not_shown_in_the_unit_of_another_metric(app):
    app.open_text(UNNAMED_PLACES)
    app.choose(app.window.workspace.settings.goal.box, "groups")
    assert app.editor("eps").text()
    app.choose(app.window.workspace.settings.metric_box, "haversine")
    assert "needs latitude and longitude" in app.message
    assert not app.editor("eps").text()


def test_choosing_the_kinds_of_two_columns_makes_a_map(app):
    app.open_text(UNNAMED_PLACES)
    app.menu("cluster.columns")
    model = app.dialog.model
    for line, kind in enumerate(("longitude", "latitude")):
        model.setData(model.index(line, 1), kind)
    app.dialog.accept()
    app.settle()
    assert app.session.view.layout.is_in_degrees
    app.choose(app.window.workspace.settings.goal.box, "hotspots")
    assert app.session.runs.shown.run.settings.metric == "haversine"


def test_a_project_from_a_command_opens_in_its_goals_view(app):
    data, project = str(app.folder / "map.csv"), str(app.folder / "map.densiscope")
    main(["sample", "hotspots-on-a-map", "-o", data])
    main(["cluster", data, "--find", "hotspots", "-o", project])
    app.menu("file.open", project)
    assert app.window.workspace.area.axes.colour.currentText() == "Cluster rank"
    assert not app.session.document.modified
    app.choose(app.window.workspace.area.axes.colour, "")
    app.menu("file.save")
    app.menu("file.open", project)
    assert app.window.workspace.area.axes.colour.currentText() == "Cluster"


def test_a_long_title_does_not_widen_the_settings(app):
    app.sample("Duplicate suppliers")
    panel = app.window.workspace.settings
    panel.folds["method"].button.click()
    app.qtbot.wait(30)
    assert panel.of_metric.isVisible()
    assert panel.horizontalScrollBar().maximum() == 0

"""The window at 1280x800: nothing is clipped, and every control has a name and takes the keys."""

import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from lucide import get_icon_list
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QImage, QPainter, QPalette
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QFileDialog,
    QLabel,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QStyleFactory,
    QToolButton,
    QWidget,
)

import looks
from densiscope.gui.shell.window import MainWindow
from densiscope.gui.views.dialogs import paths
from densiscope.gui.views.dialogs.paths import ask_to_save
from densiscope.gui.views.drawers import DRAWERS
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import is_dark, list_box
from densiscope.gui.widgets.column_table import EXAMPLES
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.icons import icon
from densiscope.gui.widgets.plot.painting import paint_shapes
from densiscope.gui.widgets.theme import themed_palette
from densiscope.host.registry import Registry
from densiscope.picture.drawing.shapes import Bitmap
from densiscope.storage.sample_data import SAMPLES
from support import STORED

COLUMNS = "Customer,Annual_Income(k$),Spending_Score(1-100),Worldwide Gross,Branch,Last visit"


def customers():
    """Long names, large numbers, gaps, categories and dates: all that fills the panels."""
    rng = np.random.default_rng(0)
    centres = np.array([(20, 20, 2e8), (55, 50, 9e8), (90, 85, 25e8)])
    values = centres[np.arange(150) % 3] * rng.normal(1, 0.05, (150, 3))
    lines = [
        f"Customer number {n} of the shop,{income:.1f},{'' if n % 50 == 7 else round(score)},"
        f"{gross:.0f},{'NESW'[n % 4]},2024-03-{n % 28 + 1:02}"
        for n, (income, score, gross) in enumerate(values)
    ]
    return "\n".join([COLUMNS, *lines, ""])


@pytest.fixture
def app(app):
    app.window.resize(1280, 800)
    return app


@pytest.fixture
def dark(qapp):
    before = qapp.palette()
    yield lambda: qapp.setPalette(themed_palette(True))
    qapp.setPalette(before)


def faults(app, window=None):
    app.settle()
    app.qtbot.wait(30)
    return looks.faults(window or app.window)


def open_each_fold(app):
    panel = app.window.workspace.settings
    for id, fold in panel.folds.items():
        if not fold.is_open:
            fold.button.click()
        assert faults(app) == {}, id
        assert fold.is_open
        assert panel.verticalScrollBar().maximum() == 0, id


def test_the_inspection_finds_each_kind_of_fault(qtbot):
    qtbot.addWidget(window := QWidget())
    window.resize(300, 200)
    QLabel("Too long for its place", window).setFixedWidth(20)
    QPushButton("✕", window)
    QPushButton("Mouse only", window).setFocusPolicy(Qt.FocusPolicy.NoFocus)
    (box := combo("Box", print)).setParent(window)
    set_items(box, [("Also too long for its place", 1)], 1)
    box.setFixedWidth(80)
    window.show()
    found = {kind: len(each) for kind, each in looks.faults(window).items()}
    assert found == {"clipped": 2, "unnamed": 1, "unreachable": 1}


@pytest.mark.parametrize("algorithm", ["dbscan", "hdbscan", "optics", "gauss-dbscan"])
def test_the_window_and_each_drawer(app, algorithm):
    app.open_text(customers())
    app.choose(app.window.workspace.settings.goal.box, "groups")
    app.session.history.set_algorithm(algorithm)
    workspace = app.window.workspace
    app.session.view.choose(kind="columns", x="Annual_Income(k$)", y="Spending_Score(1-100)")
    assert faults(app) == {}
    workspace.clusters.table.selectRow(0)
    app.session.inspector.pick(0)
    open_each_fold(app)
    assert workspace.clusters.table.horizontalScrollBar().maximum() == 0
    for drawer in DRAWERS if algorithm == "dbscan" else DRAWERS[:4]:
        if drawer.suits(app.session):
            workspace.show_drawer(drawer.id)
            assert faults(app) == {}, drawer.id
    assert app.window.size() == QSize(1280, 800)


def test_segments_by_gauss_need_no_scroll_bar(app):
    app.open_text(customers())
    app.choose(app.window.workspace.settings.goal.box, "segments")
    app.session.history.set_algorithm("gauss-dbscan")
    open_each_fold(app)


@pytest.mark.parametrize(
    "sample",
    [
        *("", "Hotspots on a map", "Solids in 3-D", "Customer segments", "Stays on a route"),
        *("Duplicate suppliers", "Objects in a scan"),
    ],
)
def test_the_welcome_page_and_each_kind_of_data(app, sample):
    if sample:
        app.sample(sample)
    assert faults(app) == {}


def test_sketching_and_the_pair_in_step(app):
    app.window.welcome.sketch.click()
    assert faults(app) == {}
    for tool in ("spray", "erase"):
        app.menu(f"sketch.{tool}")
        assert faults(app) == {}
    app.sample("One-point cluster")
    for command in ("steps.pair", "steps.difference"):
        app.menu(command)
        assert faults(app) == {}
    buttons = looks.visible(app.window.workspace.steps, QToolButton)
    assert len(buttons) == 10
    assert all(each.icon().name() for each in buttons)


def test_each_dialog(app):
    app.open_text(customers())
    app.window.workspace.show_drawer("steps")
    app.settle()
    openers = [
        *("cluster.columns", "cluster.filter", "file.export_plot", "steps.save_gif"),
        *("plugins.manage", "help.manual", "help.about", "file.open_with_options"),
        *("cluster.many_files", lambda: app.window.show_crash(ValueError("A fault"))),
        *(lambda: app.iris(), app.window.workspace.details.show_confusion),
        *(lambda: app.sample("Hotspots on a map"), "view.tile_server"),
    ]
    seen = []
    for opener in openers:
        app.menu(opener, "data.csv") if isinstance(opener, str) else opener()
        app.settle()
        for dialog in app.dialogs:
            seen.append(dialog.windowTitle())
            assert faults(app, dialog) == {}, seen[-1]
            dialog.reject()
    assert len(set(seen)) == len(openers) - 2


def test_columns_far_to_the_right_are_fitted_as_they_come_into_view(app):
    names = [f"a rather long column name {n}" for n in range(40)]
    rows = np.random.default_rng(0).normal(size=(30, 40)).round(3)
    app.open_text("\n".join(",".join(map(str, line)) for line in (names, *rows)))
    app.menu("drawer.rows")
    bar = app.window.workspace.panels["rows"].table.horizontalScrollBar()
    for share in (0.7, 1, 1):
        bar.setValue(round(share * bar.maximum()))
        assert looks.clipped(app.window) == []


def test_tab_goes_through_the_settings_in_the_order_of_the_work(app):
    app.iris()
    panel = app.window.workspace.settings
    panel.folds["preparation"].button.click()
    panel.goal.box.setFocus()
    names = [
        looks.name_of(each) for each in looks.tab_stops(app.window) if panel.isAncestorOf(each)
    ]
    wanted = ["eps", "MinPts", "Filter…", "Scaling", "Distance", "Algorithm", "More settings"]
    assert [name for name in names if name in wanted] == wanted


def test_keys_sort_a_table_and_move_eps(app):
    app.sample("19 points")
    app.menu("drawer.rows")
    table = app.window.workspace.panels["rows"].table
    QTest.keyClick(table, Qt.Key.Key_Down, Qt.KeyboardModifier.AltModifier)
    assert table.content.lines[0] == 18
    app.menu("drawer.eps")
    QTest.keyClick(app.window.workspace.panels["eps"].k_chart, Qt.Key.Key_Up)
    assert app.session.history.settings.parameters["eps"] == 3.3


def test_a_tab_reopens_its_last_page(app):
    app.iris()
    workspace = app.window.workspace
    tabs = {each.text(): each for each in workspace.tabs.buttons.values() if each.isVisible()}
    assert list(tabs) == ["Choose eps", "Steps", "Clusters", "Rows", "Compare"]
    tabs["Rows"].click()
    pages = looks.visible(app.window, QAbstractButton)
    next(each for each in pages if each.text() == "Anomalies").click()
    seen = [workspace.drawer]
    for title in ("Rows", "Clusters", "Rows"):
        tabs[title].click()
        seen.append(workspace.drawer)
    assert seen == ["anomalies", "", "profiles", "anomalies"]


def test_a_box_groups_digits_and_loses_none(app):
    app.sample("19 points")
    box, history = app.editor("eps"), app.session.history
    for typed, shown, value in (
        ("4.9e6", "4,900,000", 4.9e6),
        ("12,500", "12,500", 12_500),  # The box itself has just written such commas.
        ("0.000012345678901234", "0.000012345678901234", 1.2345678901234e-5),
        ("1,234,567.5", "1,234,567.5", 1_234_567.5),
        ("2,5", "2.5", 2.5),
        ("12,500", "2.5", 2.5),
    ):
        app.type("eps", typed)
        assert (box.text(), history.settings.parameters["eps"]) == (shown, value)
    assert "12500 or 12.500" in app.message


def test_a_suggested_value_is_brief_until_its_box_has_the_focus(app):
    app.sample("Moons")
    form = app.window.workspace.settings.main
    form.show_values(app.session.history.algorithm.main_parameters, {"eps": 693.172}, ["eps"], "m")
    assert app.editor("eps").text() == "693.2"
    app.editor("eps").setFocus()
    assert app.editor("eps").text() == "693.172"


def test_choices_are_words_and_settings_keep_their_codes(app):
    app.sample("19 points")
    assert app.editor("border").currentText() == "First cluster to reach it"
    app.choose(app.editor("border"), "noise")
    assert app.session.history.settings.parameters["border"] == "noise"
    registry = app.session.plugins.registry
    for item in (*registry.algorithms, *registry.metrics, *registry.readers):
        assert item.label[0].isupper()
        for parameter in item.parameters:
            assert all(parameter.describe(each)[0].isupper() for each in parameter.choices)


def test_the_import_dialog_offers_what_applies_in_words(app):
    def offered(text):
        (app.folder / "a.csv").write_text(text)
        app.menu("file.open_with_options", "a.csv")
        return {name for name, box in app.dialog.boxes.items() if box.isVisible()}

    assert "condensed" in offered("1\n2\n3\n")
    app.dialog.reject()
    assert not {"condensed", "date_order"} & offered("x;y\n1,5;2\n3;4\n")
    boxes = app.dialog.boxes
    assert [boxes[n].currentText() for n in ("separator", "decimal")] == [
        "Semicolon",
        "Comma (1,5)",
    ]
    boxes["separator"].setCurrentText("None (one column)")
    app.settle()
    assert app.dialog.options["separator"] == "none"
    app.dialog.reject()


def test_the_window_tells_of_shortened_shapefile_names(app):
    app.open_text("lat,lon,population density\n1,2,3\n1.1,2.1,4\n")
    app.menu("file.export_rows", "out.shp.zip")
    assert "“population density” became “population”" in app.message


def test_every_icon_is_in_the_set(app):
    app.sample("Hotspots on a map")
    for drawer in DRAWERS:
        app.window.workspace.panels[drawer.id]
    owners = *app.window.findChildren(QAbstractButton), *app.window.findChildren(QAction)
    ours = {name for each in owners if (name := each.icon().name())}
    assert {"folder-open", "play", "copy"} <= ours <= set(get_icon_list())


def test_icons_and_panels_follow_a_change_to_dark(app, dark):
    def icon_ink():
        picture = icon("square").pixmap(QSize(24, 24), 1.5)
        assert picture.size() == QSize(36, 36)
        return picture.toImage().pixelColor(4, 18).lightness()

    app.iris()
    app.menu("drawer.rows")
    assert icon_ink() < 60
    dark()
    app.qtbot.wait(30)
    assert icon_ink() > 200
    for widget in looks.visible(app.window):
        ink = widget.palette().color(QPalette.ColorGroup.Active, QPalette.ColorRole.Text)
        assert ink.lightness() > 128, looks.described(widget)


@pytest.mark.parametrize("in_dark", [False, True])
def test_text_has_the_contrast_that_wcag_asks_for(in_dark):
    def luminance(role):
        rgb = np.array(themed_palette(in_dark).color(role).getRgbF()[:3])
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return linear @ (0.2126, 0.7152, 0.0722) + 0.05

    roles = QPalette.ColorRole
    pairs = [
        (a, b) for a in (roles.Text, roles.PlaceholderText) for b in (roles.Base, roles.Window)
    ]
    for pair in (*pairs, (roles.HighlightedText, roles.Highlight)):
        low, high = sorted(map(luminance, pair))
        assert high / low >= 4.5, pair


@pytest.mark.parametrize("scale", [1, 1.25, 1.5, 2])
def test_the_points_are_painted_pixel_for_pixel_wherever_the_plot_lies(qapp, scale):
    width, height = round(301 * scale), round(203 * scale)
    pixels = np.random.default_rng(0).integers(2**24, size=(height, width), dtype="u4") | 0xFF << 24
    for offset in (0, 1 / 3, 0.5, 1, 1.5):
        image = QImage(width + 8, height + 8, QImage.Format.Format_ARGB32)
        image.setDevicePixelRatio(scale)
        image.fill(0)
        with QPainter(image) as painter:
            painter.translate(offset, offset)
            paint_shapes(painter, [Bitmap(pixels, 0, 0, 301, 203)])
        painted = np.frombuffer(image.constBits(), "u4")
        assert np.array_equal(painted[painted > 0], pixels.ravel()), offset


def test_the_welcome_page_has_recent_files_and_pictures(app):
    path = app.open_text(customers(), "R&D.csv")
    app.window.preferences.sync()
    app.qtbot.addWidget(again := MainWindow(Registry()))
    assert all(not card.icon().pixmap(50).isNull() for card in again.welcome.samples.values())
    drawn = {each.picture(dark=dark) for each in SAMPLES for dark in (False, True)}
    assert drawn == set(SAMPLES[0].picture(dark=False).parent.iterdir())
    again.welcome.recent[path].click()
    app.qtbot.waitUntil(lambda: again.session.jobs.idle)
    assert again.session.document.name == "R&D.csv"
    again.close_without_asking()


def test_the_first_releases_preferences_open(qtbot, home):
    (home / "window.ini").write_bytes((STORED / "version-1.ini").read_bytes())
    qtbot.addWidget(window := MainWindow(Registry()))
    assert [path.name for path in window.welcome.recent] == ["iris.csv"]
    window.show()
    window.resize(1280, 800)
    window.documents.open_sample(SAMPLES[0])
    qtbot.waitUntil(lambda: bool(window.session.runs.shown) and window.session.jobs.idle)
    assert looks.faults(window) == {}
    assert window.workspace.area.plot.width() > 640
    window.close_without_asking()


def test_rows_with_a_position_are_offered_as_csv_under_a_plain_name(app, monkeypatch):
    path, offered = app.folder / "crime.csv.gz", []
    path.write_bytes(gzip.compress(b"lat,lon\n29.7,-95.4\n29.8,-95.3\n29.7,-95.3\n"))
    app.menu("file.open", path.name)
    monkeypatch.setattr(paths, "ask_to_save", ask_to_save)
    monkeypatch.setattr(QFileDialog, "exec", lambda self: offered.extend(self.selectedFiles()))
    app.window.exports.rows()
    app.window.exports.anomalies()
    assert [Path(each).name for each in offered] == ["crime-clustered.csv", "crime-anomalies.csv"]


def test_comparing_can_be_stopped_whichever_drawer_is_open(app):
    app.sample("19 points")
    stop = app.window.workspace.tabs.stop_comparing
    assert not stop.isVisible()
    app.menu("cluster.compare")
    app.menu("drawer.rows")
    assert stop.isVisible()
    stop.setFocus()
    app.key(Qt.Key.Key_Return)
    assert app.session.runs.compared == []
    assert not stop.isVisible()


def test_a_columns_examples_are_not_blank_and_differ(app):
    rows = [f"{n},{n % 7},{'' if n < 4 else n / 2},{'MMF'[n % 3]}" for n in range(12)]
    app.open_text("\n".join(["x,y,late,sex", *rows]))
    app.menu("cluster.columns")
    shown = [app.dialog.model.index(at, EXAMPLES).data() for at in (2, 3)]
    app.dialog.reject()
    assert shown == ["2.0, 2.5, 3.0, …", "M, F"]


def test_an_empty_tick_box_can_be_seen_in_the_dark(qtbot, dark):
    dark()
    qtbot.addWidget(box := list_box("Ticks"))
    box.setStyle(style := QStyleFactory.create("Fusion"))
    style.setParent(box)
    QListWidgetItem("", box).setCheckState(Qt.CheckState.Unchecked)
    image = box.viewport().grab().toImage()
    lightness = [image.pixelColor(x, y).lightness() for x in range(20) for y in range(20)]
    assert max(lightness) > box.palette().base().color().lightness() + 70


def test_an_empty_tick_box_can_be_seen_in_a_dark_menu(app):
    app.menu("view.appearance.dark")
    app.qtbot.addWidget(menu := QMenu())
    menu.setStyle(style := QStyleFactory.create("Fusion"))
    style.setParent(menu)
    (action := menu.addAction("")).setCheckable(True)
    image, line = menu.grab().toImage(), menu.actionGeometry(action).center().y()
    lightness = [image.pixelColor(x, line).lightness() for x in range(3, 20)]
    assert max(lightness) > menu.palette().base().color().lightness() + 70


@pytest.mark.parametrize("appearance", ["light", "dark"])
def test_an_open_drop_down_list_has_the_windows_background(app, appearance):
    app.menu(f"view.appearance.{appearance}")
    app.qtbot.addWidget(box := combo("Type", print))
    box.setStyle(style := QStyleFactory.create("Fusion"))
    style.setParent(box)
    box.addItems(["Chosen", ""])
    box.showPopup()
    view = box.view()
    empty_line = view.visualRect(box.model().index(1, 0)).center()
    background = view.viewport().grab().toImage().pixelColor(empty_line)
    box.hidePopup()
    assert background == themed_palette(appearance == "dark").window().color()


def test_no_key_is_bound_to_two_commands(app):
    app.sample("Moons")
    app.window.workspace.clusters.table.selectRow(0)
    app.settle()
    enabled = [each for each in app.window.findChildren(QAction) if each.isEnabled()]
    uses = Counter(key.toString() for each in enabled for key in each.shortcuts())
    assert uses["Ctrl+D"] == max(uses.values()) == 1


def test_the_appearance_is_chosen_and_remembered(app):
    app.sample("Moons")
    app.menu("view.appearance.dark")
    app.qtbot.waitUntil(lambda: is_dark(app.window.workspace.area.plot))
    assert not app.window.commands["view.appearance.system"].isChecked()
    app.window.preferences.sync()
    theme.set_appearance(theme.SYSTEM)
    again = MainWindow(Registry())
    app.qtbot.waitUntil(lambda: is_dark(again))
    again.commands["view.appearance.light"].trigger()
    app.qtbot.waitUntil(lambda: not is_dark(again))
    again.close_without_asking()
    again.deleteLater()

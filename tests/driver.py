"""Works the window as a user does."""

import time
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from densiscope.engine.settings import Settings
from densiscope.gui.shell.help_commands import HelpCommands
from densiscope.gui.views.panels.banner import Banner
from densiscope.storage.sample_data import SAMPLES

LEFT = Qt.MouseButton.LeftButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, window, qtbot, folder):
        self.window, self.session, self.qtbot, self.folder = window, window.session, qtbot, folder
        self.chosen_path = None

    @property
    def banner(self):
        """The banner for notices on the page that is showing."""
        page = self.window.centralWidget().currentWidget()
        return page.banner if page is self.window.workspace else page.findChild(Banner)

    def settle(self):
        jobs, exports = self.session.jobs, self.window.exports
        deadline = time.monotonic() + 180
        while not jobs.idle or exports.waiting:  # `waitUntil` would look only every 10 ms.
            assert time.monotonic() < deadline, "the window is still busy"
            self.qtbot.wait(2)
        self.window.repaint()

    def menu(self, name, path=None):
        """`path` is the answer to a file dialog."""
        self.chosen_path = path and self.folder / path
        assert self.window.commands[name].isEnabled(), name
        self.window.commands[name].trigger()
        self.settle()
        return self.chosen_path

    def export_plot(self, path):
        """Accept the dialog as it opens."""
        self.menu("file.export_plot", path)
        self.dialog.accept()
        self.settle()
        return self.chosen_path

    def open_text(self, text, name="data.csv"):
        (self.folder / name).write_text(text, encoding="utf-8")
        self.session.document.set_modified(False)
        return self.menu("file.open", name)

    def sample(self, name, **changes):
        self.session.document.set_modified(False)
        sample = next(each for each in SAMPLES if each.name == name)
        self.window.documents.open_sample(replace(sample, **changes))
        self.settle()

    def iris(self):
        """Four columns in centimetres, clustered as they are."""
        self.sample("Iris", settings=Settings())

    def editor(self, name):
        panel = self.window.workspace.settings
        return (panel.main.editors | panel.rest.editors | panel.of_metric.editors)[name]

    def type(self, name, text, wait=True):
        box = self.editor(name)
        box.selectAll()
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)
        if wait:
            self.settle()

    def choose(self, box, data):
        place = [box.itemData(at) for at in range(box.count())].index(data)
        box.setCurrentIndex(place)
        box.activated.emit(place)
        self.settle()

    def tick_columns(self, *names):
        """In the open Columns dialog, tick these and no others."""
        model = self.dialog.model
        for line, name in enumerate(model.names):
            state = Qt.CheckState.Checked if name in names else Qt.CheckState.Unchecked
            model.setData(model.index(line, 0), state, Qt.ItemDataRole.CheckStateRole)

    def key(self, key):
        QTest.keyClick(self.window.focusWidget(), key)
        self.settle()

    def pixel(self, x, y, plot=None):
        plot = plot or self.window.workspace.area.plot
        return plot.mapFromScene(plot.plotItem.vb.mapViewToScene(QPointF(x, y)))

    def click(self, x, y, keys=NO_KEYS, plot=None):
        plot = plot or self.window.workspace.area.plot
        QTest.mouseClick(plot.viewport(), LEFT, keys, self.pixel(x, y, plot))
        self.settle()

    def drag(self, corners, plot=None, release=True):
        plot = plot or self.window.workspace.area.plot
        first, *rest = [self.pixel(*corner, plot) for corner in corners]
        QTest.mouseMove(plot.viewport(), first)
        self.qtbot.wait(20)
        QTest.mousePress(plot.viewport(), LEFT, NO_KEYS, first)
        for point in rest:
            self.qtbot.wait(20)  # pyqtgraph drops moves that come too fast.
            QTest.mouseMove(plot.viewport(), point)
        if release:
            QTest.mouseRelease(plot.viewport(), LEFT, NO_KEYS, rest[-1])
        self.settle()

    def colour_at(self, x, y):
        return self.window.workspace.area.plot.grab().toImage().pixelColor(self.pixel(x, y)).name()

    def overlay(self, stroke):
        """The positions of the plot's overlay with that stroke, or None."""
        overlays = self.window.workspace.area.plot.shown.overlays
        return next((each.positions for each in overlays if each.stroke is stroke), None)

    @property
    def tabs(self):
        buttons = self.window.workspace.tabs.buttons.values()
        return [each.text() for each in buttons if each.isVisible()]

    @property
    def dialogs(self):
        dialogs = self.window.findChild(HelpCommands).manual, *self.window.findChildren(QDialog)
        return [each for each in dialogs if each and each.isVisible()]

    @property
    def dialog(self):
        return self.dialogs[-1]

    @property
    def labels(self):
        return self.session.runs.shown.run.result.labels.tolist()

    @property
    def selected(self):
        return np.flatnonzero(self.session.selection.rows).tolist()

    @property
    def message(self):
        return self.banner.text.text() if self.banner.isVisible() else ""

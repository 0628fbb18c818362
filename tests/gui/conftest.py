from functools import partial

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from densiscope.gui.shell.app import tune_python
from densiscope.gui.shell.window import MainWindow
from densiscope.gui.state import street_tiles
from densiscope.gui.views.dialogs import paths
from densiscope.gui.widgets import theme
from densiscope.host.registry import Registry
from driver import Driver


@pytest.fixture
def qtbot(qtbot):
    """`waitUntil` gives up after 5 seconds by default, which a busy computer can exceed."""
    qtbot.waitUntil = partial(qtbot.waitUntil, timeout=120_000)
    return qtbot


@pytest.fixture(autouse=True)
def collecting_as_the_program_does(qapp):
    """An automatic collection inside a call to Qt can destroy an old window there, and deadlock."""
    undo = tune_python(qapp)
    yield
    undo()


@pytest.fixture
def app(qtbot, monkeypatch, tmp_path):
    """The real window. A test fails if it leaves a thread running or a window open."""
    monkeypatch.setattr(street_tiles, "USUAL", street_tiles.Provider("", ""))  # No real server.
    palette = QApplication.palette()
    window = MainWindow(Registry())
    window.resize(1280, 720)
    window.show()
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    driver = Driver(window, qtbot, tmp_path)
    monkeypatch.setattr(paths, "ask_to_open", lambda *_: driver.chosen_path)
    monkeypatch.setattr(paths, "ask_to_save", lambda *_: driver.chosen_path)
    monkeypatch.setattr(paths, "ask_for_files", lambda *_: list(filter(None, [driver.chosen_path])))
    monkeypatch.setattr(paths, "ask_for_folder", lambda *_: driver.folder)
    # Any other file dialog is cancelled, or it would wait for ever.
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([], ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "")
    yield driver
    window.close_without_asking()
    assert window.session.jobs.close(0), "a thread is still running"
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if theme.appearance() != theme.SYSTEM or QApplication.palette() != palette:
        theme.set_appearance(theme.SYSTEM)
        QApplication.setPalette(palette)
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]

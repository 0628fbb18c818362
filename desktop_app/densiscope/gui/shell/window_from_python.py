"""Opening the window from a user's Python program, and leaving that program as it was."""

import gc
import signal
import sys
from contextlib import ExitStack
from pathlib import Path

from PySide6.QtCore import QEvent, QEventLoop, QThread, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication

from densiscope.gui.shell.app import plain_application, tune_python
from densiscope.gui.shell.window import MainWindow
from densiscope.host.registry import Registry
from densiscope.storage.project import Project

_windows: list[MainWindow] = []
_while_any_is_open = ExitStack()


class _Guest(MainWindow):
    """A main window that restores the interpreter's settings when the last one closes."""

    closed = Signal()

    def closeEvent(self, event: QCloseEvent) -> None:
        super().closeEvent(event)
        if not event.isAccepted():
            return
        self.closed.emit()
        # With a plugin stuck the window must live on, as Qt would abort on its running thread.
        if self in _windows and self.session.jobs.close(0):
            self.deleteLater()
            _windows.remove(self)
            if not _windows:
                _while_any_is_open.close()


def open_window(subject: Project | Path | None, registry: Registry, *, block: bool | None) -> None:
    """Open a window on a project, a file, or nothing.

    `block` says whether to wait until the window is closed. If it is None, this waits unless
    something else, such as IPython, is running Qt's event loop.
    """
    application = QApplication.instance() or plain_application()
    window = _Guest(registry)
    window.complete()
    if not _windows:
        _while_any_is_open.callback(tune_python(application))
    _windows.append(window)
    if isinstance(subject, Project):
        window.documents.open_project(subject)
    elif subject:
        window.documents.open(subject)
    window.show()
    window.activateWindow()
    if not _has_event_loop() if block is None else block:
        _wait_for(window)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        del window
        gc.collect()  # Now, so that the program's own threads find no Qt object to destroy.


def _has_event_loop() -> bool:
    ipython = sys.modules.get("IPython")
    hooked = getattr(ipython and ipython.get_ipython(), "active_eventloop", None) or ""
    return hooked.startswith("qt") or QThread.currentThread().loopLevel() > 0


def _wait_for(window: _Guest) -> None:
    """Run an event loop until the window closes.

    Ctrl+C closes the window, keeping any unsaved work, and then raises `KeyboardInterrupt`.
    """
    loop, interruptions = QEventLoop(), []
    window.closed.connect(loop.quit)

    def interrupt(*_: object) -> None:
        interruptions.append(True)
        QTimer.singleShot(0, window, lambda: window.close_without_asking(keep_work=True))

    handler = signal.signal(signal.SIGINT, interrupt)
    try:
        loop.exec()
    finally:
        signal.signal(signal.SIGINT, handler)
    if interruptions:
        raise KeyboardInterrupt

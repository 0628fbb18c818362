"""Creating the Qt application and the main window, and running the event loop."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from densiscope.gui.shell.window import MainWindow
from densiscope.gui.state.preloading import preload
from densiscope.gui.widgets.icons import use_in_file_dialog
from densiscope.gui.widgets.theme import follow_system_theme
from densiscope.host.registry import Registry

_LARGE_FILE_BYTES = 200_000


class Application(QApplication):
    """The Qt application, which also opens the files that macOS's Finder sends to it.

    A file that arrives before the window exists is kept until `open_files_with` is called.
    """

    def __init__(self) -> None:
        self._waiting: Path | None = None
        self._open: Callable[[Path], object] | None = None
        # At launch macOS also hands over the command line's own paths, the script's among them.
        self._arguments = {Path(word).absolute() for word in sys.orig_argv}
        super().__init__(["densiscope"])

    def open_files_with(self, open_file: Callable[[Path], object]) -> None:
        self._open = open_file
        if self._waiting:
            open_file(self._waiting)

    def event(self, event: QEvent) -> bool:
        if not (isinstance(event, QFileOpenEvent) and event.file()):
            return super().event(event)
        if (path := Path(event.file()).absolute()) in self._arguments:
            self._arguments.remove(path)
        elif self._open:
            self._open(path)
        else:
            self._waiting = path
        return True


def make_application() -> Application:
    application = plain_application()
    tune_python(application)
    return application


def plain_application() -> Application:
    """Create the application without changing the interpreter's settings."""
    application = Application()
    follow_system_theme(application)
    application.focusChanged.connect(use_in_file_dialog)
    application.setApplicationName("Densiscope")
    application.setWindowIcon(
        QIcon(str(files("densiscope_resources") / "icons" / "densiscope.svg"))
    )
    return application


def tune_python(application: QObject) -> Callable[[], None]:
    """Tune thread switching and garbage collection for a window with background jobs.

    Returns a function that restores the earlier settings.
    """
    interval, was_collecting = sys.getswitchinterval(), gc.isenabled()
    # Each call between Qt and Python waits this long for the GIL if a job is running Python.
    sys.setswitchinterval(0.0005)
    # A collection on a job's thread could destroy Qt objects there, so this thread does them all.
    gc.disable()
    collector = QTimer(application, interval=1000)
    collector.timeout.connect(_collect_garbage)
    collector.start()

    def undo() -> None:
        collector.deleteLater()
        sys.setswitchinterval(interval)
        if was_collecting:
            gc.enable()

    return undo


def _collect_garbage() -> None:
    young, _, older = gc.get_count()
    if young > 2000:
        gc.collect(2 if older > 200 else 1)


def make_window(registry: Registry) -> MainWindow:
    window = MainWindow(registry)
    # The objects that exist by then are permanent, so collections need not scan them.
    window.completed.connect(gc.freeze)
    return window


def run_app(path: Path | None, registry: Registry) -> int:
    """Show the window, open `path` if it is given, and return the exit status."""
    application = make_application()
    window = make_window(registry)

    def report(
        kind: type[BaseException], error: BaseException, trail: TracebackType | None
    ) -> None:
        sys.__excepthook__(kind, error, trail)
        QTimer.singleShot(0, window, lambda: window.show_crash(error))

    sys.excepthook = report

    def stop() -> None:
        window.close_without_asking(keep_work=True)
        application.exit()  # Also from inside a dialog.

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: QTimer.singleShot(0, window, stop))
    if path:
        window.documents.open(path)
    application.open_files_with(window.documents.open)
    window.show()
    window.recovery.offer(window.documents.recover)

    if not window.is_complete:
        window.completed.connect(lambda: preload(window.session.jobs))
    elif not path or (path.is_file() and path.stat().st_size > _LARGE_FILE_BYTES):
        preload(window.session.jobs)
    status = application.exec()
    if not window.session.jobs.close(0):
        os._exit(status)  # A plugin is stuck, and Qt would abort on its running thread.
    return status

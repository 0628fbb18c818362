"""Keeping a copy of unsaved work, and offering the copy that an earlier window left behind."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from time import monotonic
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from densiscope.api import InputError
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.unsaved_dialog import unsaved_work_box
from densiscope.host import folders
from densiscope.storage.project import EXTENSION, Project, read_project_name, save_project

_SHORTEST_PAUSE_MS = 2000
_PAUSE_PER_SAVE = 10  # So that copying large data takes at most a tenth of the time.


class Recovery(QObject):
    """Saves unsaved work to the recovery folder as it changes, in case of a crash.

    Each window has one file there, and holds a lock on that file while it is open.
    """

    def __init__(self, session: Session, window: QWidget, snapshot: Callable[[], Project]) -> None:
        super().__init__(window)
        self._session, self._window, self._snapshot = session, window, snapshot
        self._path = folders.recovery_folder() / f"{uuid4().hex}{EXTENSION}"
        self._lock = _lock_for(self._path)
        self._pause = QTimer(self, singleShot=True, interval=_SHORTEST_PAUSE_MS)
        self._pause.timeout.connect(self._save_in_background)
        session.document.modified_changed.connect(self._follow_changes)

    def offer(self, reopen: Callable[[Path, Callable[[], object]], object]) -> None:
        """Offer to recover the newest copy whose window is gone. `reopen(path, then)` opens it."""
        found = folders.recovery_folder().glob(f"*{EXTENSION}")
        for path in sorted(found, key=lambda each: each.stat().st_mtime, reverse=True):
            lock = _lock_for(path)
            if (name := read_project_name(path)) is not None and lock.tryLock(0):
                lock.unlock()
                self._ask(path, name, partial(reopen, path, partial(self._adopt, path)))
                return

    def close(self, *, keep_work: bool) -> None:
        """Save a last copy of unsaved work if `keep_work`, or else delete the copy.

        No job may be running.
        """
        self._pause.stop()
        if keep_work and self._session.document.modified:
            with suppress(InputError):  # The last copy stays, and nobody is there to be told.
                self._claim()
                save_project(self._snapshot(), self._path)
        else:
            self._discard()
        self._lock.unlock()

    def _ask(self, path: Path, name: str, recover: Callable[[], object]) -> None:
        when = datetime.fromtimestamp(path.stat().st_mtime)
        time = f"{when.day} {when:%B, %H:%M}"
        text = f"Densiscope was stopped with unsaved work on “{name}”, from {time}."
        box, roles = unsaved_work_box(self._window, text), QMessageBox.ButtonRole
        box.setDefaultButton(first := box.addButton("Recover", roles.AcceptRole))
        first.clicked.connect(lambda: recover())
        box.addButton("Delete it", roles.DestructiveRole).clicked.connect(lambda: path.unlink(True))
        box.setEscapeButton(box.addButton("Ask next time", roles.RejectRole))
        box.open()

    def _adopt(self, path: Path) -> None:
        """Rename a recovered copy to this window's recovery file."""
        with suppress(InputError, OSError):
            self._claim()
            path.replace(self._path)

    def _follow_changes(self) -> None:
        if not self._session.document.modified:
            self._pause.stop()
            self._discard()
        elif not self._pause.isActive():
            self._pause.start()

    def _save_in_background(self) -> None:
        jobs, began = self._session.jobs, monotonic()
        if jobs.is_running("recovery"):
            self._pause.start()
            return
        project = self._snapshot()

        def work() -> None:
            self._claim()
            save_project(project, self._path)

        def done(_: None) -> None:
            spent_ms = (monotonic() - began) * 1000
            self._pause.setInterval(max(_SHORTEST_PAUSE_MS, round(_PAUSE_PER_SAVE * spent_ms)))

        def failed(message: str) -> None:
            self._session.notices.report(
                f"Your work is not being backed up in case of a crash. {message}"
            )

        jobs.start("recovery", work, done, failed=failed, quiet=True)

    def _claim(self) -> None:
        """Make the folder, which only the user may read, and lock this window's file."""
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make {self._path.parent}: {error.strerror}.") from None
        if not self._lock.isLocked():
            self._lock.tryLock(0)

    def _discard(self) -> None:
        self._session.jobs.cancel("recovery")
        with suppress(OSError):
            self._path.unlink()


def _lock_for(path: Path) -> QLockFile:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # It is stale only once its process has ended.
    return lock

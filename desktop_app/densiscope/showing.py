"""Opening the window from Python. Qt is imported only when that is done."""

import subprocess
import sys
import threading
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from densiscope.api import InputError, start_python
from densiscope.host.registry import default_registry
from densiscope.scripting.caller_projects import project_for
from densiscope.storage.project import Project

_PROBE = "from PySide6.QtWidgets import QApplication; QApplication([])"


def show(points: Any = None, /, *, block: bool | None = None, **options: Any) -> None:
    """Open the window on some data, a result or a file.

    Parameters
    ----------
    points : Result, path, or anything that `cluster` takes; optional
        What to show. Without it, the window opens on its welcome page.
    block : bool, optional
        Whether to wait until the window is closed. By default it waits, unless a Qt event loop is
        already running, as after `%gui qt` in IPython.
    **options
        For data, the arguments of `cluster`. Whatever they leave open is suggested.

    Examples
    --------
    >>> densiscope.show([[1, 2], [2, 2], [8, 7]], eps=3, min_samples=2, block=False)
    """
    if threading.current_thread() is not threading.main_thread():
        raise InputError("The window can be opened only from the main thread.")
    _require_display()
    subject: Project | Path | None
    if points is None or isinstance(points, str | PathLike):
        if options:
            raise InputError("Settings go with data. To open a file with them, use read_table.")
        subject, registry = None if points is None else Path(points), default_registry()
    else:
        subject, registry = project_for(points, **options)
    from densiscope.gui.shell.window_from_python import open_window

    open_window(subject, registry, block=block)


@cache
def _require_display() -> None:
    """Where it cannot open a window Qt aborts the process, so another process tries first."""
    widgets = sys.modules.get("PySide6.QtWidgets")
    if widgets and widgets.QApplication.instance():
        return
    probe = start_python("-c", _PROBE, stderr=subprocess.PIPE)
    _, errors = probe.communicate()
    if probe.returncode:
        said = errors.decode(errors="replace").strip().splitlines() or [""]
        reason = next((line for line in said if "Error" in line), said[0])
        raise InputError(
            "There is no display for the window, or Qt cannot use it. Without one, "
            f"result.report(path) writes a page to look at. Qt said: {reason}"
        )

"""Unsaved work after the program has been stopped."""

import subprocess
import sys
import time

import pytest

from densiscope.host import folders


def copies():
    return list(folders.recovery_folder().glob("*.densiscope"))


def answer(app, text):
    app.window.recovery.offer(app.window.documents.recover)
    next(button for button in app.dialog.buttons() if button.text() == text).click()
    app.settle()


EDIT = """
import pathlib, sys
from densiscope.gui.shell import app
from densiscope.host.registry import Registry

def make_window(registry, make=app.make_window):
    window = make(registry)
    session = window.session

    def edit():
        if session.runs.shown and session.history.settings.parameters.get("eps") != 1.25:
            session.history.set_parameters({"eps": 1.25, "min_samples": 2})
        elif session.runs.shown and session.runs.shown.asked == session.history.settings:
            print("edited", flush=True)

    timer = app.QTimer(window, interval=50)
    timer.timeout.connect(edit)
    timer.start()
    return window

app.make_window = make_window
app.run_app(pathlib.Path(sys.argv[1]), Registry())
"""


has_sigterm = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to send")


@pytest.mark.parametrize("stop", [pytest.param("terminate", marks=has_sigterm), "kill"])
def test_work_survives_and_is_offered(app, tmp_path, stop):
    (source := tmp_path / "a.csv").write_text("x,y\n0,0\n0,1\n9,9\n")
    with subprocess.Popen([sys.executable, "-c", EDIT, source], stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline().strip() == b"edited"
            if stop == "kill":
                edited = time.time()
                app.qtbot.waitUntil(
                    lambda: any(copy.stat().st_mtime > edited for copy in copies()), timeout=30_000
                )
                app.window.recovery.offer(app.window.documents.recover)
                with pytest.raises(IndexError):  # Nothing is offered while its window lives.
                    _ = app.dialog
            getattr(other, stop)()
            other.wait(30)
        finally:
            other.kill()
    source.unlink()
    answer(app, "Ask next time")
    assert not app.session.document.pipeline
    answer(app, "Recover")
    assert app.session.history.settings.parameters["eps"] == 1.25
    assert (app.labels, app.session.document.modified) == ([0, 0, -1], True)
    assert len(copies()) == 1
    app.menu("file.save", "kept.densiscope")
    assert not copies()

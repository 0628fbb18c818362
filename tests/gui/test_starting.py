"""The real entry points, each in a process of its own."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
IRIS = ROOT / "resources/densiscope_resources/samples/iris.csv"
START = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication
from densiscope import cli
from densiscope.gui.shell import app

out = sys.stdout
app.preload = lambda jobs: None

def hand_over():
    for path in ({path!r}, sys.orig_argv[0]):  # The second is not a file that the user chose.
        QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(path))

def make_window(registry, real=app.make_window):
    {before}
    window = real(registry)
    print("pyqtgraph" in sys.modules, file=out)
    window.completed.connect(lambda: QTimer.singleShot(0, lambda: {after}))
    def finish():
        if window.session.runs.shown:
            sys.stdout.write(""), sys.stderr.write("")
            print(window.session.document.name, file=out, flush=True)
            QTimer.singleShot(0, window.close)
    window.session.runs.shown_changed.connect(finish)
    return window

app.make_window = make_window
sys.stdin = sys.stdout = sys.stderr = None  # As under pythonw.exe.
sys.exit(cli.{entry}())
"""


@pytest.mark.parametrize(("before", "after"), [("hand_over()", "None"), ("", "hand_over()")])
def test_it_starts_with_no_streams_and_opens_the_file_that_finder_hands_it(before, after):
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["gui-scripts"]
    entry = scripts["densiscope-window"].removeprefix("densiscope.cli:")
    command = [
        sys.executable,
        "-c",
        START.format(before=before, after=after, entry=entry, path=str(IRIS)),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stdout.split()) == (0, ["False", "iris.csv"]), done.stderr


def test_no_child_process_opens_a_console_on_windows(monkeypatch):
    from densiscope import showing
    from densiscope.api import start_python

    def popen(*_, **options):
        raise InterruptedError(options)

    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", popen)
    monkeypatch.delitem(sys.modules, "PySide6.QtWidgets", raising=False)
    probe = showing._require_display.__wrapped__
    for start in (lambda: start_python("-m", "any"), probe):
        with pytest.raises(InterruptedError) as stopped:
            start()
        options = stopped.value.args[0]
        assert options["creationflags"] == 0x08000000
        assert None not in map(options.get, ("stdin", "stdout", "stderr"))

"""A plugin that works the window of an installed copy, and writes down what it saw.

It acts only if DENSISCOPE_CHECK names a folder, which holds a wheel and takes the results.
"""

import json
import os
import ssl
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from densiscope.api import Metric, RowSpace, hookimpl

# These load only when a feature needs them, so a missing library could otherwise go unseen.
LATE_MODULES = [
    *("huggingface_hub.file_download", "lazrs", "onnxruntime", "pyarrow.dataset"),
    *("pyarrow.parquet", "python_calamine", "rapidfuzz.process", "safetensors.numpy"),
    *("scipy.spatial", "sklearn.cluster", "sqlite3", "tokenizers"),
]


def distance(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


@hookimpl
def densiscope_metrics():
    return [Metric("blocks", lambda points: RowSpace(points, distance, triangle_inequality=True))]


def work(window, folder):
    from PySide6.QtNetwork import QSslSocket
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication, QDialog, QPushButton

    from densiscope.gui.views.dialogs import paths, plugins_dialog

    session = window.session

    def settle():
        while not (session.runs.shown and session.jobs.idle) or window.exports.waiting:
            assert not (session.notices.current and session.notices.current.is_error), (
                session.notices.current
            )
            QTest.qWait(20)
            time.sleep(0.05)

    def choose(command, answer=""):
        paths.ask_to_save = lambda *_: folder / answer
        window.commands[command].trigger()
        settle()

    def close_dialog():
        (dialog,) = (each for each in window.findChildren(QDialog) if each.isVisible())
        buttons = [each.text() for each in dialog.findChildren(QPushButton)]
        dialog.reject()
        return buttons

    settle()
    seen = {
        "platform": QApplication.platformName(),
        "file": session.document.name,
        "clusters": int(session.runs.shown.run.result.labels.max()) + 1,
        "metrics": [metric.name for metric in session.plugins.registry.metrics],
        "appearance": window.preferences.value("appearance"),
        "has_icon": not window.windowIcon().pixmap(32).isNull(),
        "compiled": "numba" in sys.modules,
    }
    window.grab().save(str(folder / "window.png"))
    choose("file.export_rows", "rows.xlsx")
    choose("file.save_as", "saved.densiscope")
    choose("view.appearance.dark")
    plugins_dialog.ask_for_wheels = lambda _: list(folder.glob("*.whl"))
    choose("plugins.install")
    close_dialog()
    seen["metrics_after"] = [metric.name for metric in session.plugins.registry.metrics]
    choose("help.about")
    seen["about"] = close_dialog()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for name in LATE_MODULES:
        import_module(name)
    seen["qt_has_tls"] = QSslSocket.supportsSsl()
    seen["certificates"] = ssl.create_default_context().cert_store_stats()["x509_ca"]
    return seen


def take_over(folder):
    from PySide6.QtCore import QTimer

    from densiscope.gui.shell import app

    make_window = app.make_window

    def drive(window):
        try:
            seen = work(window, folder)
        except Exception:
            seen = {"error": traceback.format_exc()}
        (folder / "seen.json").write_text(json.dumps(seen), "utf-8")
        window.close_without_asking()

    def make_driven_window(registry):
        window = make_window(registry)
        QTimer.singleShot(500, lambda: drive(window))
        return window

    app.make_window = make_driven_window


if chosen := os.environ.pop("DENSISCOPE_CHECK", ""):
    take_over(Path(chosen))

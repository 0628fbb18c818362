"""Random actions, in any order and in mid-job. DENSISCOPE_ACTIONS=10000 makes it thorough."""

import ctypes
import gc
import os
import platform
import random

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox
from shiboken6 import isValid

from densiscope.api import InputError
from densiscope.describe.run_record import RunRecord
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.jobs import WRITING
from densiscope.gui.views.presentation import Presentation
from densiscope.refine.chain import finished_run
from densiscope.storage.sample_data import SAMPLES
from driver import LEFT, NO_KEYS

ACTIONS = int(os.environ.get("DENSISCOPE_ACTIONS", "150"))
SEEDS = range(3)
FILES = {
    "one.csv": "x,y\n1,2\n",
    "same.csv": "x,y\n" + "1,1\n" * 80,
    "line.csv": "v\n" + "".join(f"{n * n % 97}\n" for n in range(90)),
    "gaps.csv": "lat,lon,kind\n1,2,a\n,3,b\n1.001,2,a\ninf,0,\n0,0,b\n",
    "far.csv": "x,y\n0,0\n0,1\n1e15,3\n1e200,1\n",
    "names.csv": "name\nsmith\nsmyth\n\n王小明\njones\n",
    "doubt.csv": "x;y\n1,234;2,500\n1,236;2,501\n",
    "cloud.csv": "x,y,z,when\n0,0,0,2024-01-01\n0,0,1,2024-01-09\n5,,1,\n9,9,1,2024-03-01\n",
    "empty.csv": "",
}
OUTPUTS = [
    "a.csv",
    "a.xlsx",
    "a.parquet",
    "a.geojson",
    "a.png",
    "a.svg",
    "a.densiscope",
    "no/a.csv",
]
LEFT_OUT = {
    "file.quit",
    "plugins.open_folder",
    "file.open",
    "file.open_with_options",
    "help.manual",
    "plugins.help",
    "view.streets",
    "view.tile_server",
}


def actions(app, rng):
    window, session = app.window, app.session

    def menu():
        app.chosen_path = app.folder / rng.choice(OUTPUTS)
        ids = {action.objectName() for action in window.commands.findChildren(QAction)}
        window.commands[rng.choice(sorted(ids - LEFT_OUT))].trigger()

    def open_file():
        name = rng.choice([*FILES, "big.npy", "big.npy", "a.densiscope"])
        window.documents.open(app.folder / name, with_options=rng.random() < 0.1)

    def choose():
        panel, axes = window.workspace.settings, window.workspace.area.axes
        boxes = [
            panel.metric_box,
            panel.algorithm_box,
            panel.preparation.boxes["scale"],
            window.workspace.panels["rows"].filter,
        ]
        box = rng.choice(
            [
                *boxes,
                axes.kind,
                axes.across,
                axes.colour,
                window.workspace.area.time.length,
                window.workspace.panels["eps"].steady,
            ]
        )
        if box.count() and box.isVisible():
            places = [at for at in range(box.count()) if box.itemText(at)]  # Not the separators.
            box.setCurrentIndex(place := rng.choice(places))
            box.activated.emit(place)

    def type_number():
        if editors := window.workspace.settings.main.editors:
            text = rng.choice(["0.01", "0.2", "1", "3", "5", "40", "1e9", "0", "x"])
            app.type(rng.choice(sorted(editors)), text, wait=False)

    def click():
        plot = rng.choice(
            [window.workspace.area.plot] * 4
            + [window.workspace.panels["eps"].k_chart, window.workspace.panels["eps"].heat]
        )
        if session.view.layout and len(session.document.table) and plot.isVisible():
            x, y = session.view.layout.position([rng.randrange(len(session.document.table))])[0, :2]
            usable = plot is window.workspace.area.plot and np.isfinite([x, y]).all()
            where = app.pixel(x, y) if usable else plot.rect().center()
            keys = rng.choice([NO_KEYS, Qt.KeyboardModifier.ShiftModifier])
            if plot.rect().contains(where):
                QTest.mouseClick(plot.viewport(), LEFT, keys, where)

    def use_chart():
        drawers = window.workspace.panels
        if not (session.history.algorithm.hierarchy or session.history.algorithm.ordering):
            session.history.set_algorithm(rng.choice(["hdbscan", "optics"]))
        window.workspace.show_drawer(
            "tree" if session.history.algorithm.hierarchy else "reachability"
        )
        for view in (drawers["tree"].view, drawers["reachability"].view):
            if view.isVisible():
                where = QPoint(rng.randrange(view.width()), rng.randrange(view.height()))
                QTest.mouseMove(view.viewport(), where)
                QTest.mouseClick(view.viewport(), LEFT, NO_KEYS, where)
                QTest.keyClick(
                    view, rng.choice([Qt.Key.Key_Down, Qt.Key.Key_Right, Qt.Key.Key_Return])
                )

    def use_table():
        drawers = ("rows", "clusters", "profiles", "anomalies")
        panels = [window.workspace.clusters, *(window.workspace.panels[id] for id in drawers)]
        table = rng.choice(panels).table
        if table.isVisible() and (lines := table.model().rowCount()):
            table.horizontalHeader().setSortIndicator(
                rng.randrange(4), Qt.SortOrder.DescendingOrder
            )
            table.selectAll() if rng.random() < 0.3 else table.selectRow(rng.randrange(lines))
            table.model().setData(table.model().index(rng.randrange(lines), 1), rng.choice("ab "))

    def sketch():
        """A gesture, in which anything else may happen before the button is let go."""
        plot = window.workspace.area.plot
        if not session.sketch.is_on:
            window.commands["sketch.toggle"].trigger()
        window.commands[f"sketch.{rng.choice(['draw', 'draw', 'spray', 'erase'])}"].trigger()
        spots = [QPoint(rng.randrange(plot.width()), rng.randrange(plot.height())) for _ in "abc"]
        if (handle := window.workspace.area.gestures.handle(plot)) and rng.random() < 0.6:
            spot = rng.choice([handle.grip, handle.centre])
            spots[0] = plot.mapFromScene(plot.box.mapToScene(*spot.tolist()))
        button = rng.choice([LEFT] * 4 + [Qt.MouseButton.RightButton])
        QTest.mousePress(plot.viewport(), button, NO_KEYS, spots[0])
        for spot in spots[1:]:
            QTest.mouseMove(plot.viewport(), spot)
            app.qtbot.wait(rng.choice([0, 1, 20]))
            if rng.random() < 0.15:
                rng.choice([menu, choose, restore, window.commands["edit.undo"].trigger])()
        QTest.mouseRelease(plot.viewport(), button, NO_KEYS, spots[-1])

    def undo_or_redo():
        for _ in range(rng.randrange(1, 4)):
            window.commands[rng.choice(["edit.undo", "edit.undo", "edit.redo"])].trigger()

    def use_tabs():
        rng.choice(
            [each for each in window.workspace.tabs.buttons.values() if each.isVisible()]
        ).click()
        for _ in range(rng.randrange(4)):
            window.focusNextChild()

    def restore():
        if session.runs.records:
            session.runner.restore(rng.choice(session.runs.records))

    def close_and_think_again():
        if (
            session.document.modified
            and not window.exports.waiting
            and not session.jobs.is_running(WRITING)
        ):
            window.close()
            app.dialog.button(QMessageBox.StandardButton.Cancel).click()

    def step_beside():
        if not session.player.active:
            window.commands["steps.show"].trigger()
        box = window.workspace.steps.beside
        box.activated.emit(rng.randrange(box.count()))

    def lecture():
        window.commands["steps.present"].trigger()
        for shown in window.findChildren(Presentation):
            QTest.mouseClick(shown.sides[0].plot.viewport(), LEFT)
            for key in rng.sample(["Right", "PageUp", "Space", "End", "D", "N", "0", "Escape"], 3):
                if isValid(shown) and shown.isVisible():
                    QTest.keyClick(shown, Qt.Key[f"Key_{key}"])

    small = [sample for sample in SAMPLES if "million" not in sample.name]
    return [
        *[menu] * 8,
        *[choose, type_number, click, sketch] * 3,
        undo_or_redo,
        *[
            open_file,
            use_chart,
            use_table,
            use_tabs,
            lambda: rng.choice(list(window.workspace.settings.folds.values())).button.click(),
            restore,
            step_beside,
            lecture,
            close_and_think_again,
            window.workspace.banner.offer.click,
        ],
        lambda: window.documents.open_sample(rng.choice(small)),
        lambda: window.session.player.seek(rng.randrange(5000)),
    ]


def answer_dialogs(app, rng):
    for dialog in app.window.findChildren(QDialog):
        if not isValid(dialog):
            continue
        if isinstance(dialog, QMessageBox) and dialog.isVisible():
            rng.choice(dialog.buttons()).click()
        elif dialog.isVisible() and hasattr(dialog, "confirm") and rng.random() < 0.7:
            app.qtbot.wait(30)
            if isValid(dialog):  # It closes itself if another file opens.
                dialog.confirm.click()
        elif dialog.isVisible():
            dialog.reject()


def assert_nothing_is_stale(app, cancelled):
    """The plot is of the current table under the current settings, unless they were cancelled."""
    session = app.session
    app.settle()
    if not session.document.pipeline:
        return
    if cancelled:
        session.runner.run()
        app.settle()
    try:
        expected = finished_run(
            Pipeline(session.document.table, session.plugins.registry), session.history.settings
        )
    except InputError:
        return
    assert app.labels == expected.result.labels.tolist()
    assert session.runs.preview is None
    assert len(app.window.workspace.area.plot.shown.codes) == len(session.document.table)
    assert (
        app.session.player.trace is None or app.session.player.trace.run is session.runs.shown.run
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_random_actions(app, seed):
    for name, text in FILES.items():
        (app.folder / name).write_text(text, encoding="utf-8")
    np.save(app.folder / "big.npy", np.random.default_rng(0).normal(size=(6000, 2)))
    QApplication.clipboard().setText(FILES["line.csv"])
    rng = random.Random(seed + ACTIONS)
    choices, cancels = actions(app, rng), []
    app.window.commands["cluster.cancel"].triggered.connect(lambda: cancels.append(True))
    app.sample("Moons")
    for number in range(ACTIONS // len(SEEDS)):
        rng.choice(choices)()
        app.qtbot.wait(rng.choice([1, 1, 5, 40]))
        answer_dialogs(app, rng)
        if number % 25 == 24:
            assert_nothing_is_stale(app, bool(cancels))
            cancels.clear()


class MallocInfo(ctypes.Structure):
    """glibc's `mallinfo2`, with names for the two counts that matter here."""

    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("in_use", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


def bytes_in_use():
    """What numpy and Qt hold. The process's size would also count what glibc has yet to return."""
    gc.collect()
    ask = ctypes.CDLL(None).mallinfo2
    ask.restype = MallocInfo
    info = ask()
    return info.in_use + info.mapped


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc says what is in use.")
def test_memory_is_flat_over_200_runs(app):
    gc.collect()
    records = sum(type(each) is RunRecord for each in gc.get_objects())
    np.save(app.folder / "big.npy", np.random.default_rng(0).random((25_000, 2)))
    app.menu("file.open", "big.npy")
    # Copies for recovery come by the clock, so one could be under way at a reading.
    app.window.recovery.findChild(QTimer).blockSignals(True)

    def memory_after(runs):
        for number in runs:
            app.session.history.set_parameters({"eps": 0.02 + number * 1e-6, "min_samples": 4})
            app.settle()
        return bytes_in_use()

    full = memory_after(range(60))  # By now the Runs list is full.
    assert memory_after(range(60, 260)) - full < 10e6  # Keeping each run would take 25 MB.
    assert sum(type(each) is RunRecord for each in gc.get_objects()) - records <= 50

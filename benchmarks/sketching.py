"""From a mouse move to the new colours on the screen: python -m benchmarks.sketching [POINTS ...]

It needs a display. Each figure is the median of 30 moves, with the slowest beside it.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
from PySide6.QtCore import QEventLoop, QPoint, Qt
from PySide6.QtTest import QTest

from benchmarks.timing import print_header, print_row
from benchmarks.window import Session
from densiscope.api import Table
from densiscope.engine.settings import Settings
from densiscope.gui.shell.app import make_application
from densiscope.storage.sample_data import Sample

_LEFT, _NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Sketcher(Session):
    def open(self, count: int, settings: Settings) -> None:
        random = np.random.default_rng(0)
        points = random.normal(random.uniform(0, 100, (8, 2))[np.arange(count) % 8], 4).round(1)
        table = Table.from_frame(pl.DataFrame(points, ["x", "y"]))
        self.session.document.set_modified(False)
        self.window.documents.open_sample(Sample("Blobs", "", lambda: table, settings))
        self.spin(self.is_done)
        self.window.commands["sketch.toggle"].trigger()
        self.spin(self.is_done)

    def drag(self, part: str, watched: Callable[[], object]) -> str:
        """Drag the circle's "centre" or "grip". `watched` is what each new clustering replaces."""
        area = self.window.workspace.area
        plot, times = area.plot, []
        spot = getattr(area.gestures.handle(plot), part)
        start = plot.mapFromScene(plot.box.mapToScene(*spot.tolist()))
        QTest.mousePress(plot.viewport(), _LEFT, _NO_KEYS, start)
        for number in range(30):
            loop, before = QEventLoop(), watched()

            def painted(loop: QEventLoop = loop, before: object = before) -> None:
                if watched() is not before:
                    loop.quit()

            plot.painted.connect(painted)
            began = time.perf_counter()
            QTest.mouseMove(plot.viewport(), to := start + QPoint(5 + number, -5 - number))
            loop.exec()
            times.append(1000 * (time.perf_counter() - began))
            plot.painted.disconnect(painted)
        QTest.mouseRelease(plot.viewport(), _LEFT, _NO_KEYS, to)
        self.spin(self.is_done)
        return f"{np.median(times):.0f} ({max(times):.0f})"

    def measure(self, count: int) -> None:
        session, given = self.session, {"eps": 40 / count**0.4, "min_samples": 5}
        self.open(count, Settings(parameters=given))
        point = self.drag("centre", lambda: session.sketch.draft)
        circle = self.drag("grip", lambda: session.runs.preview)
        print_row(f"{count:,}", point, circle)


if __name__ == "__main__":
    application = make_application()
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict("os.environ", DENSISCOPE_HOME=scratch),
    ):
        sketcher = Sketcher(Path(scratch))
        print_header(["Points", "Dragging a point, ms", "Dragging eps, ms"])
        for size in [int(each) for each in sys.argv[1:]] or (100, 2000, 5000):
            sketcher.measure(size)
        sketcher.window.close_without_asking()

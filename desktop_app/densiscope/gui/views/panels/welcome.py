"""The empty window: what to do, and samples to try."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QGridLayout, QLabel, QWidget

from densiscope.gui.widgets.basics import STRETCH, button, column, label, row
from densiscope.storage.samples import SAMPLES, Sample


class Welcome(QWidget):
    def __init__(
        self, open_file: Callable[[], object], open_sample: Callable[[Sample], object]
    ) -> None:
        super().__init__()
        logo, title = (
            QLabel(pixmap=QApplication.windowIcon().pixmap(56)),
            label("Densiscope", bold=True),
        )
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 2.4)
        title.setFont(font)
        self.open = button("Open a file…", open_file)
        self.open.setMinimumHeight(34)
        self.open.setDefault(True)
        grid = QGridLayout()
        grid.setHorizontalSpacing(14)
        grid.addWidget(self.open, 0, 0)
        grid.addWidget(
            label("or drop one here, or paste a table. CSV, Excel, Parquet, GeoJSON and more."),
            0,
            1,
        )
        grid.addWidget(label("Or try a sample", bold=True), 1, 0, Qt.AlignmentFlag.AlignBottom)
        grid.setRowMinimumHeight(1, 44)
        self.samples = {
            each.name: button(each.name, partial(open_sample, each)) for each in SAMPLES
        }
        for line, sample in enumerate(SAMPLES, 2):
            grid.addWidget(self.samples[sample.name], line, 0)
            grid.addWidget(label(sample.description, muted=True), line, 1)
        content = column(
            row(logo, title, STRETCH),
            label("Find the dense groups in your data, and see why each point is where it is."),
            grid,
        )
        content.insertSpacing(2, 22)
        self.setLayout(column(STRETCH, row(STRETCH, content, STRETCH), STRETCH, STRETCH))

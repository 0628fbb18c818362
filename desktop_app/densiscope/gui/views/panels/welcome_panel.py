"""The welcome page, shown until data is open: ways to start, recent files, and samples."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QGridLayout, QLabel, QScrollArea, QToolButton

from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import (
    GAP,
    MARGIN,
    STRETCH,
    ToolButton,
    button,
    button_text,
    column,
    flat_button,
    heading,
    is_dark,
    label,
    row,
    widget_with,
)
from densiscope.storage.sample_data import SAMPLES, Sample

PICTURE = QSize(140, 80)
_ACROSS, _MOST_RECENT, _LEFT_WIDTH = 5, 8, 300


class Welcome(QScrollArea):
    def __init__(
        self,
        choose_file: Callable[[], object],
        show_tutorials: Callable[[], object],
        new_sketch: Callable[[], object],
        open_file: Callable[[Path], object],
        open_sample: Callable[[Sample], object],
        recent: list[Path],
    ) -> None:
        super().__init__(widgetResizable=True)
        self.open = button("Open a file…", choose_file)
        self.open.setStyleSheet(theme.PRIMARY)
        self.tutorials = button("Follow a tutorial", show_tutorials)
        self.sketch = button("Sketch your own points", new_sketch)
        self.recent = {path: self._recent(path, open_file) for path in recent[:_MOST_RECENT]}
        logo = QLabel(pixmap=QApplication.windowIcon().pixmap(48))
        purpose = (
            "Find the groups in your data: kinds of customer, hotspots on a map, duplicate "
            "records, topics in text and more."
        )
        formats = (
            "You can also drop a file here, or paste a table. "
            "It reads CSV, Excel, Parquet, maps, point clouds and more."
        )
        left = column(row(logo, heading("Densiscope", 2.2), STRETCH), label(purpose, wrap=True))
        left.addSpacing(MARGIN)
        left.addWidget(self.open)
        left.addWidget(label(formats, wrap=True, muted=True))
        left.addSpacing(GAP)
        for other in (self.tutorials, self.sketch):
            other.setStyleSheet(theme.SECONDARY)
            left.addWidget(other)
        if self.recent:
            left.addSpacing(2 * MARGIN)
            left.addWidget(heading("Recent files"))
            left.addLayout(files := column(*(row(each, STRETCH) for each in self.recent.values())))
            files.setSpacing(0)
        left.addStretch()
        (start := widget_with(left)).setFixedWidth(_LEFT_WIDTH)

        self.samples = {each.name: self._card(each, open_sample) for each in SAMPLES}
        grid = QGridLayout()
        grid.setSpacing(MARGIN)
        for place, sample in enumerate(SAMPLES):
            about = label(sample.description, wrap=True, muted=True)
            about.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            for part in (card := self.samples[sample.name], about):
                part.setFixedWidth(PICTURE.width() + 2 * MARGIN)
            grid.addLayout(cell := column(card, about, STRETCH), *divmod(place, _ACROSS))
            cell.setSpacing(3)
        page = row(STRETCH, start, column(heading("Try a sample"), grid), STRETCH)
        page.insertSpacing(2, 4 * MARGIN)
        self.setWidget(widget_with(column(STRETCH, page, STRETCH, margin=MARGIN)))
        self.setFrameShape(self.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._show_pictures()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.widget():
            self._show_pictures()
        super().changeEvent(event)

    def _show_pictures(self) -> None:
        for sample in SAMPLES:
            self.samples[sample.name].setIcon(QIcon(str(sample.picture(dark=is_dark(self)))))

    def _recent(self, path: Path, open_file: Callable[[Path], object]) -> QToolButton:
        name = self.fontMetrics().elidedText(
            path.name, Qt.TextElideMode.ElideMiddle, _LEFT_WIDTH - 60
        )
        return flat_button(button_text(name), "file", partial(open_file, path), str(path))

    def _card(self, sample: Sample, open_sample: Callable[[Sample], object]) -> QToolButton:
        card = ToolButton()
        card.setIconSize(PICTURE)
        card.setText(sample.name)
        card.setAccessibleDescription(sample.description)
        card.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        card.setStyleSheet(theme.CARD)
        card.setCursor(Qt.CursorShape.PointingHandCursor)
        card.clicked.connect(lambda: open_sample(sample))
        return card

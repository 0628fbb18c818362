"""The panel beside the plot while stepping: the pseudocode with its current line, and the queue."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QWidget

from densiscope.gui.state.player import Player
from densiscope.gui.widgets.basics import column, label, tinted
from densiscope.picture.drawing.style import ACCENT

_MOST_QUEUED = 24


class PseudocodePanel(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._title, self._queue_title = label(bold=True), label(bold=True)
        self.code, self.queue = QListWidget(), label(wrap=True)
        self.code.setAccessibleName("Pseudocode")
        self.code.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.code.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.code.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.code.setSpacing(2)
        self.code.setWordWrap(True)
        self.queue.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.queue.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self.lit = -1
        self.setLayout(column(self._title, self.code, self._queue_title, self.queue))
        player.changed.connect(self._show_code)
        player.frame_changed.connect(self._show_frame)

    def clear(self) -> None:
        self._title.clear()
        self.code.clear()
        self._queue_title.hide()
        self.queue.hide()

    def _show_code(self) -> None:
        if trace := self._player.trace:
            algorithm = trace.algorithm
            self._title.setText(algorithm.label or algorithm.name)
            lines = [line.replace("  ", "   ") for line in trace.listing.code]
            if lines != [self.code.item(at).text() for at in range(self.code.count())]:
                self.code.clear()
                self.code.addItems(lines)
                self.lit = -1
            self._queue_title.setVisible(trace.has_queue)
            self.queue.setVisible(trace.has_queue)

    def _show_frame(self) -> None:
        frame = self._player.frame
        if item := self.code.item(self.lit):
            item.setData(Qt.ItemDataRole.BackgroundRole, None)
        self.lit = frame.line if frame else -1
        if item := self.code.item(self.lit):
            item.setBackground(tinted(self, ACCENT, 0.25))
            self.code.scrollToItem(item)
        waiting = frame.queue if frame else range(0)
        self._queue_title.setText(f"Queue: {len(waiting):,}" if len(waiting) else "Queue: empty")
        names = map(self._player.name, map(int, waiting[:_MOST_QUEUED])) if frame else []
        self.queue.setText("  ".join(names) + (" …" if len(waiting) > _MOST_QUEUED else ""))

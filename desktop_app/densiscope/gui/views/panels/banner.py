"""The banner above the plot, which shows the current notice and its button."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from densiscope.gui.state.notices import Notices
from densiscope.gui.widgets.basics import button, button_text, flat_button, label, row, tinted


class Banner(QWidget):
    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self._notices = notices
        self.text, self.offer = label(wrap=True), button("", self._accept)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = flat_button("Dismiss", "x", lambda: notices.show(None), with_text=False)
        self.setLayout(layout := row(self.text, self.offer, dismiss, growing=[self.text]))
        layout.setContentsMargins(10, 3, 4, 3)
        self.hide()
        notices.changed.connect(self._refresh)

    def paintEvent(self, event: QEvent) -> None:
        notice = self._notices.current
        colour = "#d55e00" if notice and notice.is_error else "#3d9be0"
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), tinted(self, colour, 0.16))
            painter.fillRect(0, 0, 4, self.height(), colour)

    def _refresh(self) -> None:
        notice = self._notices.current
        self.setVisible(notice is not None)
        self.text.setText(notice.text[:1000] if notice else "")
        self.offer.setVisible(bool(notice and notice.offer))
        self.offer.setText(button_text(notice.offer.label) if notice and notice.offer else "")
        self.update()

    def _accept(self) -> None:
        if (notice := self._notices.current) and notice.offer:
            self._notices.show(None)
            notice.offer.accept()

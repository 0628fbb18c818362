"""Widgets that draw text at the largest size at which all of it fits."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from densiscope.api import NONE
from densiscope.gui.widgets.basics import tinted
from densiscope.picture.drawing.style import ACCENT

_LEAST_PIXELS = 9
_LINE_HEIGHT = 1.55


def _sized(font: QFont, pixels: int) -> QFont:
    font = QFont(font)
    font.setPixelSize(pixels)
    return font


class FittedLabel(QLabel):
    """A centred label whose font is `largest` pixels high, or smaller if that would not fit."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.largest = 14
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setAccessibleDescription(name)  # Its accessible name is its text.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_size(self, pixels: int, lines: int) -> None:
        self.largest = pixels
        self.setFixedHeight(lines * QFontMetrics(_sized(self.font(), pixels)).lineSpacing() + 4)

    def paintEvent(self, event: object) -> None:
        room = self.rect().adjusted(6, 0, -6, 0)
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        with QPainter(self) as painter:
            for pixels in range(self.largest, _LEAST_PIXELS - 1, -1):
                painter.setFont(_sized(self.font(), pixels))
                if room.contains(painter.boundingRect(room, flags, self.text())):
                    break
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(room, flags, self.text())


class CodeView(QWidget):
    """Shows pseudocode with the line `lit` highlighted.

    With `is_one_line`, only that line shows.
    """

    def __init__(self, largest: int = 14, *, is_one_line: bool = False) -> None:
        super().__init__()
        self.largest, self.is_one_line = largest, is_one_line
        self.code: tuple[str, ...] = ()
        self.lit = NONE
        self.setAccessibleName("Pseudocode")

    def sizeHint(self) -> QSize:
        return QSize(0, round(self.largest * _LINE_HEIGHT + 1))

    def show_code(self, code: tuple[str, ...], lit: int) -> None:
        self.code, self.lit = code, lit
        self.setAccessibleDescription(code[lit].strip() if lit != NONE else "")
        self.update()

    def paintEvent(self, event: object) -> None:
        if not self.code or (self.is_one_line and self.lit == NONE):
            return
        lines, lit = [line.replace("  ", "   ") for line in self.code], self.lit
        if self.is_one_line:
            lines, lit = [lines[lit].strip()], 0
        count = len(lines)
        widest = max(map(QFontMetrics(_sized(self.font(), 100)).horizontalAdvance, lines)) + 120
        pixels = min(
            self.largest, self.height() / count / _LINE_HEIGHT, 100 * self.width() / widest
        )
        pixels = max(round(pixels - 0.2), _LEAST_PIXELS)
        height, width = int(pixels * _LINE_HEIGHT), min(self.width(), widest * pixels // 100)
        left, top = (self.width() - width) // 2, (self.height() - count * height) // 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(_sized(self.font(), pixels))
            for at, line in enumerate(lines):
                box = QRect(left, top + at * height, width, height)
                if at == lit:
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(tinted(self, ACCENT, 0.25))
                    painter.drawRoundedRect(box, pixels / 4, pixels / 4)
                painter.setPen(self.palette().text().color())
                painter.drawText(
                    box.adjusted(round(0.6 * pixels), 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, line
                )

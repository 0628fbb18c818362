"""The window's icons, all from Lucide. Their names are listed at https://lucide.dev/icons."""

from functools import cache, lru_cache

from PySide6.QtCore import QByteArray, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QFileDialog, QWidget

ICON_SIZE = QSize(22, 17)  # Wider than the drawing, to keep a text beside it at a distance.
_STROKE = 1.75  # Of the 24 units across an icon.
_IN_FILE_DIALOG = {
    "backButton": "arrow-left",
    "forwardButton": "arrow-right",
    "toParentButton": "arrow-up",
    "newFolderButton": "folder-plus",
    "listModeButton": "layout-grid",
    "detailModeButton": "list",
}


@cache
def icon(name: str) -> QIcon:
    """Return an icon in the theme's text colour, sharp at any scale and loaded on first use."""
    return QIcon(_Engine(name))


def use_in_file_dialog(_: QWidget | None, focused: QWidget | None) -> None:
    """Give Qt's own file dialog our icons when it gets the focus. Its arrows are always black."""
    if focused and isinstance(dialog := focused.window(), QFileDialog):
        for button in dialog.findChildren(QAbstractButton):
            name = _IN_FILE_DIALOG.get(button.objectName())
            button.setIcon(icon(name) if name else QIcon())


@lru_cache(512)
def _drawn(name: str, width: int, height: int, rgba: int) -> QPixmap:
    from lucide import lucide_icon

    colour, picture = QColor.fromRgba(rgba), QPixmap(width, height)
    side = min(width, height)
    svg = lucide_icon(name, stroke=colour.name(), stroke_width=str(_STROKE))
    picture.fill(Qt.GlobalColor.transparent)
    square = QRectF((width - side) // 2, (height - side) // 2, side, side)
    with QPainter(picture) as painter:
        painter.setOpacity(colour.alphaF())
        QSvgRenderer(QByteArray(svg.encode())).render(painter, square)
    return picture


class _Engine(QIconEngine):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def clone(self) -> QIconEngine:
        return _Engine(self._name)

    def iconName(self) -> str:
        return self._name

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        groups, roles = QPalette.ColorGroup, QPalette.ColorRole
        colour = QGuiApplication.palette().color(
            groups.Disabled if mode == QIcon.Mode.Disabled else groups.Active,
            roles.HighlightedText if mode == QIcon.Mode.Selected else roles.ButtonText,
        )
        return _drawn(self._name, max(1, size.width()), max(1, size.height()), colour.rgba())

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        pixels = rect.size() * painter.device().devicePixelRatio()
        painter.drawPixmap(rect, self.pixmap(pixels, mode, state))

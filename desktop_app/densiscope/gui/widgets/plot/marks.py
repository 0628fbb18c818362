"""A point's colour, for widgets."""

from PySide6.QtGui import QColor

from densiscope.picture import style


def colour_of(number: int, dark: bool) -> QColor:
    return QColor.fromRgba(style.colour_of(number, dark))

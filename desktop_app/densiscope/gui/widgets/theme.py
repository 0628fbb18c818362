"""The window's colours in light and dark, and the few styles that Qt's own lack."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor, QGuiApplication, QLinearGradient, QPalette
from PySide6.QtWidgets import QApplication, QWidget

SYSTEM = "system"
APPEARANCES = {
    SYSTEM: Qt.ColorScheme.Unknown,
    "light": Qt.ColorScheme.Light,
    "dark": Qt.ColorScheme.Dark,
}
_appearance = SYSTEM

_Role = QPalette.ColorRole
_COLOURS = {  # In light, and in dark.
    (_Role.Window,): ("#f3f4f6", "#2a2d32"),
    (_Role.Base, _Role.ToolTipBase): ("#ffffff", "#202226"),
    (_Role.AlternateBase,): ("#f7f8fa", "#26292e"),
    (_Role.Button,): ("#f6f7f9", "#2e3238"),
    (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText): ("#1c2128", "#e6e9ee"),
    (_Role.PlaceholderText,): ("#5d6570", "#a3aab5"),
    (_Role.Highlight, _Role.Accent): ("#1a6fba", "#2f73b3"),
    (_Role.HighlightedText,): ("#ffffff", "#ffffff"),
    (_Role.Link, _Role.LinkVisited): ("#1a6fba", "#79b8f0"),
    (_Role.Mid,): ("#d3d7dd", "#454a53"),
    (_Role.Midlight,): ("#e3e6ea", "#3a3e46"),
}
_DISABLED = "#a0a6ae", "#7d848f"

# Set these style sheets on single widgets. On the window they would slow down every widget.
FLAT = """
QToolButton { border: 1px solid transparent; border-radius: 5px; padding: 1px 2px }
QToolButton:hover, QToolButton:pressed { background: palette(midlight) }
QToolButton:checked { background: palette(base); border-color: palette(mid) }
QToolButton:focus { border-color: palette(link) }
"""
TAB = """
QToolButton { border: 1px solid transparent; border-top-width: 2px; padding: 2px 4px }
QToolButton:hover { background: palette(midlight) }
QToolButton:checked { background: palette(base); border-top-color: palette(link) }
QToolButton:focus { border-color: palette(link) }
"""
CARD = """
QToolButton {
    background: palette(base); border: 1px solid palette(mid); border-radius: 8px; padding: 5px
}
QToolButton:hover { border-color: palette(link) }
QToolButton:focus { border: 2px dashed palette(link); padding: 4px }
QToolButton:checked { border: 2px solid palette(link); padding: 4px }
"""
PRIMARY = """
QPushButton {
    background: palette(highlight); color: palette(highlighted-text);
    border: 2px solid palette(highlight); border-radius: 6px; padding: 6px 14px
}
QPushButton:hover, QPushButton:focus { border-color: palette(text) }
"""
SECONDARY = """
QPushButton {
    background: palette(base); border: 1px solid palette(mid); border-radius: 6px; padding: 7px 14px
}
QPushButton:hover, QPushButton:focus { border-color: palette(link) }
"""
PAGE = FLAT + "QToolButton { padding: 2px 6px }"
TOOLBAR = f"""
QToolBar {{ border: none; border-bottom: 1px solid palette(mid); padding: 3px 6px; spacing: 2px }}
QToolBar::separator {{ background: palette(mid); width: 1px; margin: 5px 6px }}
QToolButton::menu-indicator {{ image: none }}
{FLAT}"""
HEADER = """
QHeaderView { background: palette(base) }
QHeaderView::section {
    background: palette(base); color: palette(placeholder-text); padding: 3px 7px;
    border: none; border-bottom: 1px solid palette(mid); border-right: 1px solid palette(midlight)
}
"""
TABLE = """
QTableView { border: 1px solid palette(mid) }
QTableView::item { padding: 0 4px }
"""
TREE = "QTreeView::item { padding: 3px 4px }"
SHEET = """
QScrollArea { border: 1px solid palette(mid) }
QScrollArea > QWidget > .QWidget { background: palette(base) }
"""
FOLDED_TAB_BAR = """
QTabBar::tab { border: 1px solid transparent; border-bottom-width: 2px; padding: 4px 10px }
QTabBar::tab:hover { background: palette(midlight) }
QTabBar::tab:focus { border-color: palette(link) }
"""
TAB_BAR = FOLDED_TAB_BAR + "QTabBar::tab:selected { border-bottom-color: palette(link) }"


def themed_palette(dark: bool) -> QPalette:
    def pick(colours: tuple[str, str]) -> QColor:
        on_light, on_dark = colours
        return QColor(on_dark if dark else on_light)

    palette = QPalette(pick(_COLOURS[_Role.Button,]), pick(_COLOURS[_Role.Window,]))
    for roles, colours in _COLOURS.items():
        for role in roles:
            palette.setColor(role, pick(colours))
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, pick(_DISABLED))
    return palette


def with_clear_edges(palette: QPalette) -> QPalette:
    """Return a palette in which check boxes and sliders have visible edges.

    The Fusion style draws their edges in a darker window colour, which a dark theme hides.
    It also fills open drop-down lists with the menus' window brush, and that fill must not change.
    A gradient brush does both, because it paints its gradient whatever colour it reports.
    """
    fill = QLinearGradient()
    fill.setColorAt(0, palette.window().color())
    brush = QBrush(fill)
    brush.setColor(palette.placeholderText().color())
    changed = QPalette(palette)
    changed.setBrush(_Role.Window, brush)
    return changed


def follow_system_theme(application: QApplication) -> None:
    """Make the application light or dark like the system, unless `set_appearance` overrides it."""
    hints = QGuiApplication.styleHints()
    application.setStyle("Fusion")
    hints.colorSchemeChanged.connect(_apply_colours)
    hints.accessibility().contrastPreferenceChanged.connect(_apply_colours)
    _apply_colours()


def appearance() -> str:
    return _appearance


def set_appearance(name: str) -> None:
    """Choose one of `APPEARANCES`. Any other name, as from a damaged file, is ignored."""
    global _appearance
    if name in APPEARANCES and name != _appearance:
        _appearance = name
        QGuiApplication.styleHints().setColorScheme(APPEARANCES[name])  # For the title bar.
        _apply_colours()


def _apply_colours() -> None:
    """Apply the light or the dark palette, unless the system is set to high contrast."""
    hints = QGuiApplication.styleHints()
    QApplication.setPalette(QPalette())  # The system's own again.
    if hints.accessibility().contrastPreference() != Qt.ContrastPreference.HighContrast:
        is_dark = QApplication.palette().window().color().lightness() < 128
        scheme = hints.colorScheme() if _appearance == SYSTEM else APPEARANCES[_appearance]
        palette = themed_palette(is_dark if scheme == scheme.Unknown else scheme == scheme.Dark)
        QApplication.setPalette(palette)
        for kind in ("QCheckBox", "QMenu", "QSlider"):
            QApplication.setPalette(with_clear_edges(palette), kind)  # type: ignore[arg-type]


def restyle(window: QWidget) -> None:
    """Make the style sheets read the palette again, which Qt does only when they are set."""
    for widget in window.findChildren(QWidget):
        if sheet := widget.styleSheet():
            widget.setStyleSheet("")
            widget.setStyleSheet(sheet)

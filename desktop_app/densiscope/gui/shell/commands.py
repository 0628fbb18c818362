"""The window's commands, each under an id that stays the same when its label changes."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from densiscope.gui.widgets import icons
from densiscope.gui.widgets.basics import button_text

Item = TypeVar("Item")
Keys = str | QKeySequence.StandardKey | tuple[str | QKeySequence.StandardKey, ...]


class Commands(QObject):
    """The window's actions by id, such as `commands["file.export_rows"]`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._actions: dict[str, QAction] = {}
        self._conditions: list[tuple[QAction, Callable[[], object]]] = []
        self._ticks: list[tuple[QAction, Callable[[], bool]]] = []

    def __getitem__(self, id: str) -> QAction:
        return self._actions[id]

    def add(
        self,
        menu: QMenu,
        id: str,
        text: str,
        act: Callable[[], object],
        keys: Keys = (),
        when: Callable[[], object] | None = None,
        *,
        ticked: Callable[[], bool] | None = None,
        short: str = "",
        icon: str = "",
    ) -> QAction:
        """Put an action that calls `act` in a menu, and return it.

        It is enabled while `when()` is true, and checked while `ticked()` is. `short` is its text
        on a button, and `icon` the name of its icon there.
        """
        action = self._actions[id] = QAction(text, self)
        action.setObjectName(id)
        menu.addAction(action)
        name = text.replace("&", "").removesuffix("…")
        shortcuts = []
        for key in keys if isinstance(keys, tuple) else (keys,):
            shortcuts += (
                [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
            )
        action.setShortcuts(list({each.toString(): each for each in shortcuts}.values()))
        key_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{name} ({key_text})" if key_text else name)
        action.setIconText(short)
        if icon:
            action.setIcon(icons.icon(icon))
            action.setIconVisibleInMenu(False)
        action.triggered.connect(lambda: act())
        action.triggered.connect(self.refresh)
        if when:
            self._conditions.append((action, when))
        if ticked:
            action.setCheckable(True)
            self._ticks.append((action, ticked))
        return action

    def refresh(self) -> None:
        """Update whether each command is enabled, and whether it is checked."""
        for action, condition in self._conditions:
            action.setEnabled(bool(condition()))
        for action, is_on in self._ticks:
            action.setChecked(is_on())


def add_listing(
    menu: QMenu,
    title: str,
    entries: Callable[[], Iterable[tuple[str, Item]]],
    chosen: Callable[[Item], object],
    if_empty: str = "",
) -> QMenu:
    """Add and return a submenu that is filled from `entries` each time it opens.

    Each entry is a text and an item. Choosing an entry calls `chosen` with its item.
    """
    listing = menu.addMenu(title)

    def fill() -> None:
        listing.clear()
        for text, item in entries():
            action = listing.addAction(button_text(text))
            action.triggered.connect(lambda _=False, own=item: chosen(own))
        if if_empty and listing.isEmpty():
            listing.addAction(if_empty).setEnabled(False)

    listing.aboutToShow.connect(fill)
    return listing

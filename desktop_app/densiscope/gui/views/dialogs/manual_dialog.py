"""The Help window: the manual's table of contents and a search, beside the page."""

import posixpath

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QLineEdit,
    QMainWindow,
    QSplitter,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import button, column, label, tooltip, widget_with
from densiscope.gui.widgets.dialog import Dialog
from densiscope.gui.widgets.manual_page import ManualPage
from densiscope.host.phrases import counted
from densiscope.storage import manual

_ADDRESS = Qt.ItemDataRole.UserRole
_MOST_RESULTS = 50
_SIZE = QSize(1140, 740)


class ManualDialog(Dialog):
    """The list on the left holds the contents, or the results while there is a search.

    It closes with `window`, but is not its child. A child would always cover the window in which
    the reader follows the steps, and would be blocked by that window's dialogs.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window, "Densiscope manual")
        self.setParent(None, Qt.WindowType.Window)
        window.installEventFilter(self)
        self.address = ""
        self._visited: list[tuple[str, int]] = []  # Each address, and how far it was scrolled.
        self.page = ManualPage()
        self.page.anchorClicked.connect(self._follow)
        self.search = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the manual")
        self.search.textChanged.connect(self._fill_list)
        self.search.returnPressed.connect(self._open_first_result)
        self.entries = QTreeWidget()
        self.entries.setHeaderHidden(True)
        self.entries.setIndentation(12)
        self.entries.setAccessibleName("Contents")
        self.entries.setStyleSheet(theme.TREE)
        self.entries.currentItemChanged.connect(self._open_entry)
        self.count = label(wrap=True, muted=True)
        self.back = button("Back", self._go_back)
        QShortcut(QKeySequence.StandardKey.Back, self, self.back.click)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)

        sides = QSplitter(childrenCollapsible=False, handleWidth=6)
        sides.addWidget(widget_with(column(self.search, self.count, self.entries)))
        sides.addWidget(self.page)
        sides.setStretchFactor(1, 1)
        sides.setSizes([290, 830])
        home = button("Contents", self._go_home)
        self.lay_out(sides, actions=[self.back, home])
        self.resize(self.screen().availableSize().boundedTo(_SIZE))
        self._fill_list()

    def go_to(self, address: str) -> None:
        """Show a page or a section of the manual, such as `plot.md#maps`."""
        if self.address not in ("", address):
            self._visited.append((self.address, self.page.verticalScrollBar().value()))
        self._show(address)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_closed = event.type() == QEvent.Type.Hide and not event.spontaneous()  # Not minimised.
        if is_closed and isinstance(watched, QMainWindow):
            self.close()
        return super().eventFilter(watched, event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):  # Those would press Close.
            super().keyPressEvent(event)

    def _show(self, address: str) -> None:
        self.address = address
        page, _, anchor = address.partition("#")
        if page != self.page.page:
            self.page.show_page(page)
        self.page.mark(self._words)
        self.page.scroll_to(anchor)
        self.back.setEnabled(bool(self._visited))
        self._select_entry()

    def _go_back(self) -> None:
        address, scrolled = self._visited.pop()
        self._show(address)
        self.page.verticalScrollBar().setValue(scrolled)

    def _go_home(self) -> None:
        self.search.clear()
        self.go_to(manual.HOME)

    def _follow(self, link: QUrl) -> None:
        if link.scheme():
            QDesktopServices.openUrl(link)
            return
        here = self.page.page
        page = posixpath.join(posixpath.dirname(here), link.path()) if link.path() else here
        self.go_to(f"{posixpath.normpath(page)}#{link.fragment()}".removesuffix("#"))

    @property
    def _words(self) -> list[str]:
        return manual.search_words(self.search.text())

    def _fill_list(self) -> None:
        with QSignalBlocker(self.entries):
            self.entries.clear()
            if self._words:
                self._list_results()
            else:
                self._list_contents()
        self.entries.setRootIsDecorated(not self._words)
        self.count.setVisible(bool(self._words))
        self.page.mark(self._words)
        self._select_entry()

    def _list_contents(self) -> None:
        for heading, pages in manual.contents().items():
            part = self._add_heading(heading, f"{manual.HOME}#{manual.anchor(heading)}")
            for title, page in pages:
                listed = _entry(part, title, page)
                for section in manual.sections():
                    if section.page == page and section.address != page:
                        _entry(listed, section.heading, section.address)

    def _list_results(self) -> None:
        found = manual.search(self._words)
        for section in found[:_MOST_RESULTS]:
            place = " · ".join(dict.fromkeys([section.heading, section.title]))
            result = self._add_heading(place, section.address)
            _entry(result, section.excerpt(self._words), section.address)
        cut = f". These are the best {_MOST_RESULTS}" if len(found) > _MOST_RESULTS else ""
        self.count.setText(
            f"Found in {counted(len(found), 'section')}{cut}."
            if found
            else "Nothing found. Try fewer words, or other words."
        )

    def _add_heading(self, text: str, address: str) -> QTreeWidgetItem:
        heading, bold = _entry(self.entries, text, address), self.entries.font()
        bold.setBold(True)
        heading.setFont(0, bold)
        heading.setExpanded(True)
        return heading

    def _select_entry(self) -> None:
        """Select the line of the section that is shown, or else the line of its page."""
        current = self.entries.currentItem()
        if current and current.data(0, _ADDRESS) == self.address:
            return
        everything = Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive
        entries = self.entries.findItems("", everything)
        lines = {each.data(0, _ADDRESS): each for each in reversed(entries)}
        line = lines.get(self.address) or lines.get(self.page.page)
        with QSignalBlocker(self.entries):
            self.entries.setCurrentItem(line)  # type: ignore[arg-type]

    def _open_entry(self, entry: QTreeWidgetItem | None) -> None:
        if entry:
            self.go_to(entry.data(0, _ADDRESS))

    def _open_first_result(self) -> None:
        if self._words:
            self._open_entry(self.entries.topLevelItem(0))


def _entry(parent: QTreeWidget | QTreeWidgetItem, text: str, address: str) -> QTreeWidgetItem:
    entry = QTreeWidgetItem(parent, [text])
    entry.setData(0, _ADDRESS, address)
    entry.setToolTip(0, tooltip(text))
    return entry

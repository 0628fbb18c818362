"""The tabs below the plot, and the buttons that switch between a tab's pages."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from densiscope.gui.views.drawers import DRAWERS, Drawer, Tab
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import STRETCH, ToolButton, flat_button, row


class DrawerTabs(QWidget):
    """The row of tabs. A tab opens the page that it last showed, and a second click closes it.

    The `stop_comparing` button is here because plots stay side by side whichever drawer is open.
    """

    def __init__(
        self, show_drawer: Callable[[str], object], stop_comparing: Callable[[], object]
    ) -> None:
        super().__init__()
        self._show_drawer, self._open = show_drawer, ""
        self._pages: dict[Tab, Drawer] = {}
        self.buttons = {
            tab: flat_button(tab.title, tab.icon, partial(self._click, tab))
            for tab in dict.fromkeys(drawer.tab for drawer in DRAWERS)
        }
        for made in self.buttons.values():
            made.setCheckable(True)
            made.setStyleSheet(theme.TAB)
        self.stop_comparing = flat_button("Stop comparing", "x", stop_comparing)
        self.stop_comparing.hide()
        self.setLayout(layout := row(*self.buttons.values(), STRETCH, self.stop_comparing))
        layout.setSpacing(0)

    def offer(self, drawers: Sequence[Drawer], open_id: str) -> None:
        self._open = open_id
        for tab, made in self.buttons.items():
            pages = [each for each in drawers if each.tab == tab]
            made.setVisible(bool(pages))
            if pages:
                last = self._pages[tab] if self._pages.get(tab) in pages else pages[0]
                page = self._pages[tab] = next((p for p in pages if p.id == open_id), last)
                made.setText(tab.title or page.title)
                made.setToolTip(", ".join(f"{each.title} ({each.keys})" for each in pages))
                made.setChecked(page.id == open_id)

    def _click(self, tab: Tab) -> None:
        id = self._pages[tab].id
        self._show_drawer("" if id == self._open else id)


class PageButtons(QWidget):
    """The buttons at the top of a drawer that switch between the pages of its tab."""

    def __init__(self, own: Drawer, show_drawer: Callable[[str], object]) -> None:
        super().__init__()
        self._own, self._show_drawer = own, show_drawer
        self.buttons = {each.id: ToolButton() for each in DRAWERS if each.tab == own.tab}
        for page in DRAWERS:
            if made := self.buttons.get(page.id):
                made.setText(page.title)
                made.setStyleSheet(theme.PAGE)
                made.setCheckable(True)
                made.setChecked(page is own)
                made.clicked.connect(partial(self._turn_to, page.id))
        self.setLayout(layout := row(*self.buttons.values()))
        layout.setSpacing(2)

    def offer(self, drawers: Sequence[Drawer]) -> None:
        ids = self.buttons.keys() & {each.id for each in drawers}
        self.setVisible(len(ids) > 1)
        for id, made in self.buttons.items():
            made.setVisible(id in ids)

    def _turn_to(self, id: str, *_: object) -> None:
        self.buttons[id].setChecked(id == self._own.id)
        self._show_drawer(id)

"""The tutorials' steps, carried out in the real window by the labels that the tutorials name.

`benchmarks.screenshots` draws the tutorials' pictures from them, and a test checks that the window
shows what the tutorials promise. When a tutorial's steps change, change them here too.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QComboBox,
    QDialog,
    QFormLayout,
    QLabel,
    QMenu,
    QTabBar,
    QWidget,
)

from densiscope.gui.shell.window import MainWindow
from densiscope.gui.views.dialogs import paths

_MOST_LINES = 30


def plain(label: str) -> str:
    """Return a label as the manual writes it: with no mark for its shortcut, and no dots."""
    return " ".join(label.replace("&", "").removesuffix("…").split())


class Reader:
    """Follows a tutorial. `seen` has the texts that were in the window after each step."""

    def __init__(
        self,
        window: MainWindow,
        settle: Callable[[], object],
        folder: Path,
        picture: Callable[[str], object] = lambda name: None,
    ) -> None:
        self.window, self._settle, self._folder, self.picture = window, settle, folder, picture
        self.seen: list[set[str]] = []

    def look(self) -> None:
        self._settle()
        notice = self.window.session.notices.current
        assert not (notice and notice.is_error), notice
        shown = self._visible(QWidget)
        self.seen.append({plain(text) for widget in shown for text in _texts_of(widget)})

    def open_sample(self, name: str) -> None:
        self.window.session.document.set_modified(False)
        self.menu(f"File > Open Sample > {name}")

    def action(self, path: str) -> QAction:
        """Return the entry of the menus at a path such as "File > Open"."""
        actions = self.window.menuBar().actions()
        menus = {each.menuAction(): each for each in self.window.findChildren(QMenu)}
        for name in path.split(" > "):
            named = {plain(each.text()): each for each in actions}
            assert name in named, f"The menus have no {path}"
            actions = menus[named[name]].actions() if named[name] in menus else []
        return named[name]

    def menu(self, path: str) -> None:
        assert self.action(path).isEnabled(), path
        self.action(path).trigger()
        self.look()

    def save(self, path: str, name: str) -> None:
        """Choose a command that writes a file, and give the file this name."""
        with mock.patch.object(paths, "ask_to_save", return_value=self._folder / name):
            self.menu(path)
        assert (self._folder / name).stat().st_size

    def click(self, *labels: str) -> None:
        for label in labels:
            buttons = {plain(each.text()): each for each in self._visible(QAbstractButton)}
            buttons[label].click()
            self.look()

    def open_drawer(self, tab: str, page: str) -> None:
        """Click a tab below the plot, and then the button of a page above the drawer."""
        for holder, label in ((self.window.workspace.tabs, tab), (self.window, page)):
            buttons = self._visible(QAbstractButton, holder)
            next(each for each in buttons if plain(each.text()) == label).click()
            self.look()

    def type(self, label: str, text: str) -> None:
        box = self._field(label)
        box.selectAll()
        QTest.keyClicks(box, text)
        if not isinstance(box.window(), QDialog):  # There, Enter would also close the dialog.
            QTest.keyClick(box, Qt.Key.Key_Return)
        self.look()

    def pick(self, label: str, item: str) -> None:
        box = self._field(label)
        place = [box.itemText(at) for at in range(box.count())].index(item)
        box.setCurrentIndex(place)
        box.activated.emit(place)
        self.look()

    def click_line(self, table: QAbstractItemView, text: str) -> None:
        """Click the first cell that has `text`."""
        cell = next(each for each in _cells(table) if text in str(each.data()).lower())
        place = table.visualRect(cell).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)
        self.look()

    def rename(self, text: str, name: str) -> None:
        """Name the cluster whose line in the list on the right has `text`."""
        table = self.window.workspace.clusters.table
        assert table.isVisible()
        line = next(each for each in _cells(table) if text in str(each.data()).lower())
        assert table.model().setData(line.siblingAtColumn(1), name)
        self.look()

    def escape(self) -> None:
        self.menu("Edit > Clear Selection")

    def _visible(self, kind: "type[QWidget]", holder: QWidget | None = None) -> list:
        return [each for each in (holder or self.window).findChildren(kind) if each.isVisible()]

    def _field(self, label: str) -> QWidget:
        """Return the box that stands beside or under a label."""
        titles = [each for each in self._visible(QLabel) if plain(each.text()) == label]
        assert titles, f"The window shows no {label}"
        title = titles[-1]
        if title.buddy():
            return title.buddy()
        for form in title.parentWidget().findChildren(QFormLayout):
            if (place := form.indexOf(title)) >= 0:
                return form.itemAt(place + 1).widget()
        return next(each for each in self._visible(QWidget) if each.accessibleName() == label)


def _cells(table: QAbstractItemView) -> Iterator:
    model = table.model()
    for line in range(min(model.rowCount(), _MOST_LINES)):
        column = 0
        while (cell := model.index(line, column)).isValid():
            yield cell
            column += 1


def _texts_of(widget: QWidget) -> list[str]:
    if isinstance(widget, QLabel | QAbstractButton):
        return [widget.text()]
    if isinstance(widget, QComboBox):
        return [widget.itemText(at) for at in range(widget.count())]
    if isinstance(widget, QTabBar):
        return [widget.tabText(at) for at in range(widget.count())]
    if isinstance(widget, QAbstractItemView) and widget.model():
        cells, across = list(_cells(widget)), Qt.Orientation.Horizontal
        titles = [widget.model().headerData(at, across) for at in {each.column() for each in cells}]
        return [str(text) for text in (*titles, *(each.data() for each in cells))]
    return []


def groups(reader: Reader) -> None:
    reader.open_sample("Iris")
    reader.picture("groups-1.png")
    reader.click("Preparation")
    reader.pick("Reduce", "None")
    reader.type("MinPts", "5")
    reader.type("eps (cm)", "0.5")
    reader.type("eps (cm)", "0.8")
    reader.open_drawer("Rows", "Anomalies")
    reader.click_line(reader.window.workspace.panels["anomalies"].table, "132")
    reader.picture("groups-2.png")
    reader.escape()
    reader.open_drawer("Clusters", "Profiles")
    reader.click("Clusters")
    reader.save("File > Export Report", "iris.html")


def segments(reader: Reader) -> None:
    reader.open_sample("Customer segments")
    reader.picture("segments-1.png")
    reader.open_drawer("Clusters", "Profiles")
    reader.picture("segments-2.png")
    reader.click("Clusters")
    reader.type("How many", "3")
    reader.menu("Edit > Undo")
    reader.rename("54.2%", "Lapsed")
    reader.rename("3.5%", "Regulars")
    reader.click_line(reader.window.workspace.clusters.table, "regulars")
    reader.click("Show all")
    reader.save("File > Export Report", "segments.xlsx")
    reader.save("File > Save Project", "segments.densiscope")


def hotspots(reader: Reader) -> None:
    reader.open_sample("Hotspots on a map")
    reader.type("Minimum rows", "10")
    reader.picture("hotspots-1.png")
    reader.rename("605", "San Francisco")
    reader.click_line(reader.window.workspace.clusters.table, "san francisco")
    reader.click("Show all")
    reader.open_drawer("Clusters", "Cluster table")
    reader.picture("hotspots-2.png")
    reader.click("Clusters")
    reader.save("File > Export Cluster Table", "hotspots.geojson")
    reader.save("File > Export Report", "hotspots.html")


def stays(reader: Reader) -> None:
    reader.open_sample("Stays on a route")
    reader.picture("stays-1.png")
    reader.type("For at least", "3 min")
    reader.open_drawer("Clusters", "Cluster table")
    reader.click_line(reader.window.workspace.panels["clusters"].table, "09:31")
    reader.escape()
    reader.picture("stays-2.png")
    reader.click("Clusters")
    reader.save("File > Export Cluster Table", "stays.xlsx")
    reader.click("Preparation", "Preparation")


def objects(reader: Reader) -> None:
    reader.open_sample("Objects in a scan")
    reader.picture("objects-1.png")
    reader.menu("Cluster > Measure, Rank and Keep")
    reader.pick("Rank by", "height")
    reader.type("Keep", "height >= 15")
    reader.click("Apply")
    reader.open_drawer("Clusters", "Cluster table")
    reader.picture("objects-2.png")
    reader.click("Clusters")
    reader.save("File > Export Cluster Table", "tall-trees.gpkg")
    reader.save("File > Export Rows", "tall-trees.laz")


def duplicates(reader: Reader) -> None:
    reader.open_sample("Duplicate suppliers")
    reader.picture("duplicates-1.png")
    reader.click("Accept (A)", "Accept (A)", "Dissolve (D)")
    reader.menu("Edit > Undo")
    reader.click("Show plot")
    reader.rename("bélanger logistics", "Bélanger Logistics")
    reader.save("File > Export Rows", "cleaned.csv")


def topics(reader: Reader) -> None:
    reader.open_sample("Topics of tickets")
    reader.picture("topics-1.png")
    reader.click_line(reader.window.workspace.clusters.table, "password")
    reader.rename("password", "Cannot log in")
    reader.picture("topics-2.png")
    reader.escape()
    reader.pick("Detail", "Broader")
    reader.menu("Edit > Undo")
    reader.save("File > Export Rows", "topics.csv")
    reader.save("File > Export Report", "topics.html")


TUTORIALS = {
    steps.__name__: steps
    for steps in (groups, segments, hotspots, stays, objects, duplicates, topics)
}

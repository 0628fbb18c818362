"""The Help window, and the manual's contents, links and search."""

import posixpath
import re
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from densiscope.gui.shell.help_commands import PAGES_OF_DRAWERS, PAGES_OF_PANELS
from densiscope.gui.views.drawers import DRAWERS
from densiscope.storage import manual

PAGES = {path.relative_to(manual.FOLDER).as_posix() for path in manual.FOLDER.rglob("*.md")}


def top_line(dialog):
    return dialog.page.cursorForPosition(QPoint(40, 20)).block().text()


def press_f1(app, widget):
    widget.window().activateWindow()
    widget.setFocus()
    app.qtbot.waitUntil(lambda: QApplication.focusWidget() is not None)
    app.qtbot.waitUntil(lambda: QApplication.activeWindow() is widget.window())
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_F1)
    return app.dialogs[0]


def test_the_contents_list_every_page_once_in_four_parts():
    contents = manual.contents()
    assert list(contents) == ["Tutorials", "How-to pages", "Reference", "Glossary"]
    listed = [page for pages in contents.values() for _, page in pages]
    assert sorted([manual.HOME, *listed]) == sorted(PAGES)


def test_every_link_and_every_panel_leads_to_a_page_and_its_heading():
    assert set(PAGES_OF_DRAWERS) == {drawer.id for drawer in DRAWERS}
    wanted = {*PAGES_OF_DRAWERS.values(), *PAGES_OF_PANELS.values()}
    for page in PAGES:
        prose = re.sub(r"```.*?```|`.*?`", "", manual.markdown(page), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(#[^)]*)?\)", prose):
            target = posixpath.join(posixpath.dirname(page), path) if path else page
            wanted.add(posixpath.normpath(target) + anchor)
    headings = {f"{each.page}#{manual.anchor(each.heading)}" for each in manual.sections()}
    unknown = {each for each in wanted - headings if not (manual.FOLDER / each).is_file()}
    assert unknown == set()
    pictures = {f"images/{each.name}" for each in (manual.FOLDER / "images").iterdir()}
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    assert [each for each in pictures - wanted if each not in readme] == []


@pytest.mark.parametrize(
    ("query", "address"),
    [
        ("What is eps?", "glossary.md#eps"),
        ("CORE POINTS", "glossary.md#core-point"),
        ("segment customers", "tutorials/segments.md"),
        ("open termin", "how-to/run-a-command.md#open-a-terminal"),
    ],
)
def test_the_search_puts_the_best_section_first(query, address):
    assert manual.search(manual.search_words(query))[0].address == address


def test_searching_opens_a_result_and_clearing_brings_the_contents_back(app):
    app.menu("help.manual")
    dialog = app.dialog
    QTest.keyClicks(dialog.search, "border point")
    QTest.keyClick(dialog.search, Qt.Key.Key_Return)
    assert (dialog.isVisible(), top_line(dialog)) == (True, "Border point")
    assert {each.cursor.selectedText() for each in dialog.page.extraSelections()} >= {"Border"}
    dialog.search.setText("zzyzx (*")
    assert (dialog.entries.topLevelItemCount(), dialog.count.text()[:13]) == (0, "Nothing found")
    dialog.search.clear()
    assert dialog.entries.currentItem().text(0) == "Border point"
    dialog.reject()


def test_the_contents_and_links_lead_across_folders_and_back_returns(app):
    app.menu("help.manual")
    dialog = app.dialog
    assert not dialog.back.isEnabled()
    dialog.entries.setCurrentItem(dialog.entries.topLevelItem(0).child(0))
    assert top_line(dialog) == "Find natural groups"
    assert dialog.page.horizontalScrollBar().maximum() == 0
    assert dialog.page.document().size().height() > 1500  # Its pictures were found.
    dialog.page.verticalScrollBar().setValue(300)
    dialog.page.anchorClicked.emit(QUrl("../glossary.md#eps"))
    assert top_line(dialog) == "eps"
    dialog.back.click()
    assert dialog.address == "tutorials/groups.md"
    assert dialog.page.verticalScrollBar().value() == 300
    dialog.page.anchorClicked.emit(QUrl("../examples/gower.py"))
    assert "hookimpl" in dialog.page.toPlainText()
    dialog.reject()


def test_help_can_go_behind_the_window_and_closes_with_it(app):
    app.menu("help.glossary")
    assert app.dialog.windowHandle().transientParent() is None
    app.window.showMinimized()
    assert app.dialog.address == "glossary.md"
    app.window.close_without_asking()
    assert app.dialogs == []


def test_f1_opens_the_page_for_the_panel_or_dialog_in_focus(app):
    assert press_f1(app, app.window).address == manual.HOME
    app.sample("Moons")
    workspace = app.window.workspace
    assert press_f1(app, workspace.area.plot).address == "plot.md"
    assert press_f1(app, workspace.settings.goal.box).address == "goals.md"
    app.menu("drawer.anomalies")
    assert top_line(press_f1(app, workspace.panels["anomalies"].table)) == "Anomalies"
    assert len(app.dialogs) == 1
    app.dialog.reject()

    app.menu("cluster.columns")
    columns = app.dialog
    assert top_line(press_f1(app, columns.search)) == "Choose the columns"
    app.dialogs[0].reject()
    columns.reject()

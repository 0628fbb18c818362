"""Groups of duplicates are accepted or parted by keyboard, and that is undone and saved."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from densiscope.refine.group_review import accepted_rows
from densiscope.storage.project import load_project

NAMES = "name\nHeron Bank\nHERON BANK\nKestrel Foods\nKestrel Foods Ltd\nKestral Foods\nLynx\n"


def test_groups_are_reviewed_by_keyboard(app, tmp_path):
    app.open_text(NAMES)
    panel = app.window.workspace.panels["review"]

    def press(key):
        app.window.activateWindow()
        panel.setFocus()
        app.settle()
        QTest.keyClick(panel.groups, key)
        app.settle()
        return panel.titles.stringList()

    assert panel.isVisible()
    assert press(Qt.Key.Key_A) == ["✓ Heron Bank (2)", "Kestrel Foods (3)"]
    assert press(Qt.Key.Key_P) == ["✓ Heron Bank (2)", "Kestrel Foods (2)"]
    assert press(Qt.Key.Key_D) == ["✓ Heron Bank (2)"]
    app.menu("file.save_as", tmp_path / "list.densiscope")
    runs = [each.run for each in load_project(tmp_path / "list.densiscope").records]
    assert accepted_rows(runs[-1]).tolist() == [True, True, False, False, False, False]
    for _ in range(3):
        app.menu("edit.undo")
    assert press(Qt.Key.Key_End) == ["Heron Bank (2)", "Kestrel Foods (3)"]
    panel.records.selectRow(2)
    press(Qt.Key.Key_T)
    assert app.labels == [0, 0, 1, 1, -1, -1]

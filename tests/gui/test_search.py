"""The search box selects the rows that contain its words."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

ROWS = "x,y,town,note\n0,0,Zürich,late bus\n1,0,Bern,bus (late)\n0,1,ZÜRICH,\n9,9,北京市,a.c\n"


@pytest.mark.parametrize(
    ("query", "rows", "said"),
    [
        ("zu\u0308rich", [0, 2], "2 rows"),
        ("BUS zür", [0], "1 row"),
        ("late bus", [0, 1], "2 rows"),
        ('"late bus"', [0], "1 row"),
        ("(late", [1], "1 row"),
        ("北京", [3], "1 row"),
        ("l.te", [], "No rows"),
        (" ", [], ""),
    ],
)
def test_the_rows_with_every_word_are_selected(app, query, rows, said):
    app.open_text(ROWS)
    app.menu("edit.search")
    search = app.window.workspace.search
    search.query.setText(query)
    QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Return)
    app.settle()
    assert np.flatnonzero(app.window.session.selection.rows).tolist() == rows
    assert search.found.text() == said
    app.menu("edit.clear_selection")
    assert (search.query.text(), search.found.text()) == ("", "")

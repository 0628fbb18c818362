"""PySide corrupts the heap if it still has a wrapper for the address of an object that Qt deletes.

Nothing tells it when a layout deletes an item, so the window must never ask for one and keep it.
"""

import gc

from PySide6.QtWidgets import QLayout, QLayoutItem
from shiboken6 import Shiboken


def test_no_wrapper_of_a_layouts_item_is_kept(app):
    app.sample("19 points")
    app.choose(app.window.workspace.settings.algorithm_box, "gauss-dbscan")  # It remakes the forms.
    app.window.focusNextChild()
    app.menu("cluster.columns")
    app.dialog.focusNextChild()
    gc.collect()
    items = [each for each in Shiboken.getAllValidWrappers() if isinstance(each, QLayoutItem)]
    made_by_qt = [each for each in items if not Shiboken.createdByPython(each)]
    assert items and not [each for each in made_by_qt if not isinstance(each, QLayout)]

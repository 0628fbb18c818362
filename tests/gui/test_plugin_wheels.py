"""Installing and removing a plugin's wheel from the Plugins menu."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from densiscope.gui.views.dialogs import plugins_dialog
from plugin_wheels import plugin_wheel


def test_a_wheel_is_installed_from_the_menu_and_removed(app, package_index, monkeypatch):
    chosen = [plugin_wheel(app.folder)]
    monkeypatch.setattr(plugins_dialog, "ask_for_wheels", lambda _: chosen)
    app.iris()
    app.menu("plugins.install")
    dialog = app.dialog
    assert dialog.status.text() == "Installed halves. It provides: metric halved."
    assert "halved" in app.session.plugins.registry.metrics

    for name, is_removable in (("dbscan", False), ("halves", True)):
        dialog.list.setCurrentItem(dialog.list.findItems(name, Qt.MatchFlag.MatchExactly)[0])
        assert dialog.remove_button.isEnabled() == is_removable
    dialog.remove_button.click()
    app.settle()
    assert dialog.status.text() == "Removed halves."
    assert "halved" not in app.session.plugins.registry.metrics

    chosen[0].write_text("<html>Not found</html>")
    dialog.install(chosen)
    dialog.reject()
    app.settle()
    assert "is not a wheel, or is damaged" in app.message


def test_about_names_qts_licence(app):
    app.menu("help.about")
    assert any("LGPL" in each.text() for each in app.dialog.findChildren(QLabel))

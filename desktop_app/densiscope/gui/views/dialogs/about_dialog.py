"""The About dialog: the version, the credits and the licences."""

import sys
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QUrl, qVersion
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox, QWidget

from densiscope.gui.widgets.basics import button, label
from densiscope.gui.widgets.dialog import Dialog


class AboutDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "About Densiscope")
        title = label(f"Densiscope {version('densiscope')}", bold=True)
        text = (
            "Fast, exact density-based clustering.\n\nThe Iris sample is Anderson's and Fisher's "
            "(1936), as scikit-learn ships it.\nThe icons are Lucide's, under the ISC licence.\n"
            f"The window uses Qt {qVersion()} and PySide6, under the GNU Lesser General Public\n"
            "License (LGPL), version 3. They are copyright The Qt Company and other contributors."
        )
        actions = [button("About Qt", lambda: QMessageBox.aboutQt(self))]
        if (licences := Path(sys.prefix, "licences")).is_dir():  # Only an installer adds it.
            place = QUrl.fromLocalFile(licences)
            actions.append(button("Licences", lambda: QDesktopServices.openUrl(place)))
        self.lay_out(title, label(text), actions=actions)

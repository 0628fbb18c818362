"""The Help menu's dialogs: the manual that is installed with the app, and About."""

import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, qVersion
from PySide6.QtGui import QDesktopServices, QImage, QTextDocument
from PySide6.QtWidgets import QMessageBox, QTextBrowser, QWidget

from densiscope.gui.widgets.basics import MARGIN, Dialog, button, column, label, row

_PICTURE_WIDTH = 780


class _Pages(QTextBrowser):
    """A Markdown browser that scales pictures to fit, and shows Python files as code."""

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        found = super().loadResource(kind, name)
        if kind == QTextDocument.ResourceType.ImageResource.value and found:
            picture = QImage.fromData(found)
            picture.setDevicePixelRatio(1)
            ratio = self.devicePixelRatioF()
            width = round(min(picture.width(), _PICTURE_WIDTH) * ratio)
            picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            picture.setDevicePixelRatio(ratio)
            return picture
        if QUrl(name).path().endswith(".py") and found:
            return f"```\n{bytes(found.data()).decode()}\n```"
        return found


class HelpDialog(Dialog):
    def __init__(self, parent: QWidget, page: str = "index.md") -> None:
        super().__init__(parent, "Densiscope manual")
        self.pages = _Pages(openLinks=False)
        self.pages.setAccessibleName("Manual")
        self.pages.document().setDocumentMargin(18)
        self.pages.anchorClicked.connect(self._follow)
        self._home = QUrl.fromLocalFile(str(files("densiscope_manual") / "index.md"))
        moves = (
            button("Back", self.pages.backward),
            button("Contents", lambda: self._follow(self._home)),
        )
        self.setLayout(column(self.pages, row(*moves, self.buttons), margin=8))
        self.resize(880, 640)
        self._follow(self._home.resolved(QUrl(page)))

    def _follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        else:
            target = self.pages.source().resolved(link)
            self.pages.setSource(target, QTextDocument.ResourceType.MarkdownResource)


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
        self.setLayout(column(title, label(text), row(*actions, self.buttons), margin=MARGIN))

"""The dialog of Help > About, with the version and the credits."""

from importlib.metadata import version

from PySide6.QtWidgets import QWidget

from densiscope.gui.widgets.basics import MARGIN, Dialog, column, label


class AboutDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "About Densiscope")
        title = label(f"Densiscope {version('densiscope')}", bold=True)
        text = (
            "Fast, exact density-based clustering.\n\nThe Iris sample is Anderson's and Fisher's "
            "(1936), as scikit-learn ships it.\nThe icons are Lucide's, under the ISC licence."
        )
        self.setLayout(column(title, label(text), self.buttons, margin=MARGIN))

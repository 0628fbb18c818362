"""The dialog that reports an unexpected exception."""

import platform
import traceback
from collections.abc import Callable
from importlib.metadata import version

from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from densiscope.gui.widgets.basics import MARGIN, Dialog, button, column, label, row


class CrashDialog(Dialog):
    def __init__(
        self, parent: QWidget, error: BaseException, save: Callable[[], object] | None
    ) -> None:
        super().__init__(parent, "Something went wrong")
        about = (
            f"Densiscope {version('densiscope')}, Python {platform.python_version()}, "
            f"{platform.platform()}"
        )
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setAccessibleName("Details")
        self.details.setPlainText("".join([about, "\n\n", *traceback.format_exception(error)]))
        text = (
            "Densiscope has met an error that it did not expect. Your data and runs are still here."
        )
        actions = [
            button(
                "Copy details", lambda: QApplication.clipboard().setText(self.details.toPlainText())
            )
        ]
        actions += [button("Save project…", save)] if save else []
        self.setLayout(
            column(label(text, wrap=True), self.details, row(*actions, self.buttons), margin=MARGIN)
        )
        self.resize(680, 400)

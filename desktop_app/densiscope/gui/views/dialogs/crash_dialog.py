"""The dialog that reports an unexpected exception."""

import platform
import traceback
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from densiscope.gui.widgets.basics import button, label
from densiscope.gui.widgets.dialog import Dialog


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
        copy = partial(QApplication.clipboard().setText, self.details.toPlainText())
        actions = [button("Copy details", copy), *([button("Save project…", save)] if save else [])]
        self.lay_out(label(text, wrap=True), self.details, actions=actions)
        self.resize(680, 400)

"""A dialog for a setting that holds named formulas, with a live preview of what they give."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

from densiscope.api import InputError
from densiscope.engine.settings import SETTINGS
from densiscope.expressions.formulas import FormulaError, NamedFormulas
from densiscope.expressions.parser import quoted
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import STRETCH, column, label, row
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.dialog import Dialog
from densiscope.gui.widgets.formula_editor import FormulaEditor
from densiscope.gui.widgets.frame_view import FrameView

if TYPE_CHECKING:
    import polars as pl


class Preview(NamedTuple):
    """What some formulas give: the rows to show, and a sentence to put under them."""

    frame: pl.DataFrame
    summary: str = ""


class FormulasDialog(Dialog):
    """Edits the formulas of one setting. It cannot be confirmed while one of them is wrong.

    A subclass supplies `previewer` and `apply`, and ends its constructor with `refresh()`. It may
    put controls of its own in `top` and in `tools`, and call `offer_columns` and `offer_examples`.
    """

    CHANNEL = "formula preview"

    def __init__(
        self, session: Session, parent: QWidget, setting: str, hint: str, example: tuple[str, str]
    ) -> None:
        super().__init__(parent, SETTINGS[setting].label, "Apply")
        self.session, self._setting = session, SETTINGS[setting]
        self.editor = FormulaEditor(example)
        self.editor.set_formulas(getattr(session.history.settings, setting))
        self.columns = combo("Insert a column", self._insert_column)
        self.examples = combo("Add an example", self._add_example)
        for box in (self.columns, self.examples):
            box.setPlaceholderText(box.accessibleName())
            box.hide()
        self.preview, self.outcome = FrameView(session.jobs, "Preview"), label(wrap=True)
        self.top, self.tools = column(), row(self.columns, self.examples, STRETCH)
        parts = self.top, self.editor, self.tools, self.preview, self.outcome
        hint_label = label(hint, wrap=True, muted=True)
        self.lay_out(hint_label, *parts, growing=[self.editor, self.preview])
        self.resize(720, 560)
        self.editor.changed.connect(self.refresh)
        self.accepted.connect(lambda: self.apply(self.editor.formulas))
        self.finished.connect(lambda: session.jobs.cancel(self.CHANNEL))
        session.document.opened.connect(self.reject)

    def previewer(self, formulas: NamedFormulas) -> Callable[[], Preview]:
        """Return the work that gives the preview or raises `InputError`. It may run in a job."""
        raise NotImplementedError

    def apply(self, formulas: NamedFormulas) -> None:
        """Change the settings."""
        raise NotImplementedError

    def offer_columns(self, names: Iterable[str]) -> None:
        set_items(self.columns, [(name, name) for name in names], None)
        self.columns.setVisible(self.columns.count() > 0)

    def offer_examples(self, examples: Iterable[tuple[str, tuple[str, str]]]) -> None:
        """Offer formulas to start from. Each has a description, and then a name and a formula."""
        set_items(self.examples, examples, None)
        self.examples.setVisible(self.examples.count() > 0)

    def refresh(self) -> None:
        """Check the formulas, and show what they give."""
        setting, formulas, session = self._setting, self.editor.formulas, self.session
        preview, registry = self.previewer(formulas), session.plugins.registry

        def work() -> Preview | InputError:
            try:
                setting.type.parse(setting.name, formulas, registry)
                return preview()
            except InputError as error:
                return error

        self.confirm.setEnabled(False)
        inline = session.document.is_small
        session.jobs.start(
            self.CHANNEL, work, self._show, failed=self.outcome.setText, quiet=True, inline=inline
        )

    def _show(self, found: Preview | InputError) -> None:
        self.editor.show_fault(found if isinstance(found, FormulaError) else None)
        self.confirm.setEnabled(isinstance(found, Preview))
        self.preview.setEnabled(isinstance(found, Preview))
        if isinstance(found, Preview):
            self.preview.show_frame(found.frame)
        text = found.summary if isinstance(found, Preview) else str(found)
        self.outcome.setText(self.session.reword(text))

    def _insert_column(self, name: str) -> None:
        self.columns.setCurrentIndex(-1)
        self.editor.insert(quoted(name))

    def _add_example(self, example: tuple[str, str]) -> None:
        self.examples.setCurrentIndex(-1)
        self.editor.add(*example)

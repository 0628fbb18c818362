"""A list of named formulas to edit, which can underline the word at fault."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QLineEdit, QScrollArea, QWidget

from densiscope.expressions.formulas import FormulaError, NamedFormulas
from densiscope.gui.widgets.basics import STRETCH, column, flat_button, label, row, widget_with

_FAULT_COLOUR = "#e5484d"


class FormulaBox(QLineEdit):
    """A line of text, with a wavy line under the characters of `fault` if that is not None."""

    focused = Signal()

    def __init__(self, text: str, title: str, example: str) -> None:
        super().__init__()
        self.fault: tuple[int, int] | None = None
        self.setMaxLength(2**31 - 1)
        self.setText(text)
        self.setCursorPosition(0)
        self.setAccessibleName(title)
        self.setPlaceholderText(example)

    def mark(self, fault: tuple[int, int] | None) -> None:
        self.fault = fault
        self.update()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focused.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self.fault is None:
            return
        text, metrics = self.text(), self.fontMetrics()
        # The text may be scrolled, so places are measured from the cursor.
        origin = self.cursorRect().center().x()
        origin -= metrics.horizontalAdvance(text, self.cursorPosition())
        left, right = (origin + metrics.horizontalAdvance(text[:place]) for place in self.fault)
        base = (self.height() + metrics.height()) / 2
        corners = range(left, max(right, left + 8) + 1, 2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(_FAULT_COLOUR), 1.3))
            painter.drawPolyline([QPointF(x, base - 2 * (n % 2)) for n, x in enumerate(corners)])


class _Line(QWidget):
    def __init__(self, formula: tuple[str, str], example: tuple[str, str]) -> None:
        super().__init__()
        self.name = FormulaBox(formula[0], "Name", example[0])
        self.formula = FormulaBox(formula[1], "Formula", example[1])
        self.remover = flat_button("Remove", "x", lambda: None, with_text=False)
        layout = row(self.name, label("="), self.formula, self.remover)
        layout.setStretch(0, 2)
        layout.setStretch(2, 5)
        self.setLayout(layout)

    @property
    def texts(self) -> tuple[str, str]:
        return self.name.text().strip(), self.formula.text().strip()


class FormulaEditor(QScrollArea):
    """A line for each formula, and always an empty line at the end in which to type another.

    `example` is a name and a formula to show in an empty line. `changed` follows each edit.
    """

    changed = Signal()

    def __init__(self, example: tuple[str, str]) -> None:
        super().__init__()
        self._example = example
        self.lines: list[_Line] = []
        self._last_used: _Line | None = None
        self._list = column()
        self._list.setSpacing(3)
        self.setWidget(widget_with(column(self._list, STRETCH)))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.set_formulas(())

    @property
    def formulas(self) -> NamedFormulas:
        """The lines that have a formula. A line without a name is named by its formula."""
        texts = (line.texts for line in self.lines)
        return tuple((name or formula, formula) for name, formula in texts if formula)

    def set_formulas(self, formulas: Iterable[tuple[str, str]]) -> None:
        """Replace all the lines. Emits no signal."""
        for line in list(self.lines):
            self._drop(line)
        for formula in (*formulas, ("", "")):
            self._append(formula)

    def add(self, name: str, formula: str) -> None:
        """Add a formula after the others, and put the cursor in it."""
        line = self.lines[-1]
        line.name.setText(name)
        line.formula.setText(formula)
        line.formula.setFocus()

    def insert(self, text: str) -> None:
        """Type into the formula that last had the cursor, or else into the empty line."""
        box = (self._last_used or self.lines[-1]).formula
        box.insert(text)
        box.setFocus()

    def show_fault(self, error: FormulaError | None) -> None:
        """Underline what the error points at, and nothing else. With no place, that is the name."""
        for line in self.lines:
            line.name.mark(None)
            line.formula.mark(None)
        named = [each for each in self.lines if error and error.name in each.texts[:1]]
        named = named or [each for each in self.lines if error and each.texts == ("", error.name)]
        if not (error and named):
            return
        line = named[-1]
        if error.end:
            indent = len(line.formula.text()) - len(line.formula.text().lstrip())
            line.formula.mark((indent + error.start, indent + error.end))
        else:
            line.name.mark((0, len(line.name.text())))

    def _append(self, formula: tuple[str, str]) -> None:
        line = _Line(formula, self._example)
        self.lines.append(line)
        self._list.addWidget(line)
        line.remover.clicked.connect(partial(self._remove, line))
        for box in (line.name, line.formula):
            box.textChanged.connect(self._follow_edit)
            box.focused.connect(partial(self._use, line))

    def _use(self, line: _Line) -> None:
        self._last_used = line
        self.ensureWidgetVisible(line, 0, 0)

    def _drop(self, line: _Line) -> None:
        self.lines.remove(line)
        if self._last_used is line:
            self._last_used = None
        line.hide()
        line.deleteLater()

    def _remove(self, line: _Line, *_: object) -> None:
        self._drop(line)
        self._follow_edit()

    def _follow_edit(self) -> None:
        if not self.lines or any(self.lines[-1].texts):
            self._append(("", ""))
        self.changed.emit()

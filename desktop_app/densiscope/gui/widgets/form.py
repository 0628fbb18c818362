"""A form made from declared parameters."""

import re
from collections.abc import Collection, Mapping

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QSizePolicy,
    QWidget,
)

from densiscope.api import InputError, Parameter, Value
from densiscope.gui.widgets.basics import combo, label, set_items, tooltip
from densiscope.prepare.units import parse_in_unit

_TYPING_PAUSE_MS = 450
_Key = QKeySequence.StandardKey
_EDITING = (_Key.Copy, _Key.Cut, _Key.Paste, _Key.SelectAll)
# But 100,000 could be either.
_DECIMAL_COMMA = re.compile(r"(0,\d+|\d+,(\d{1,2}|\d{4,}))(\s*[^\W\d]+)?")


class NumberBox(QAbstractSpinBox):
    """A box for a number of any size. Its arrows step an integer by 1, and a float by 10%."""

    entered = Signal(str)
    entry_began = Signal()

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self._parameter = parameter
        self.unit = ""  # That of a distance, to which one that is typed with a unit is converted.
        self._typed = self._in_entry = False
        self._value: Value = None
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._commit_if_valid)
        self.lineEdit().textEdited.connect(self._note_typing)
        self.lineEdit().setPlaceholderText("automatic" if parameter.default is None else "")
        self.editingFinished.connect(self.commit)

    def show_value(self, value: Value) -> None:
        """Show a value, unless the user is in the middle of an entry that may yet give another."""
        self._value = value
        if not self._typed and not (self._in_entry and self._parsed() == value):
            text = f"{value:.10g}" if isinstance(value, float) else str(value)
            self.lineEdit().setText("" if value is None else text)

    def event(self, event: QEvent) -> bool:
        # A line edit would take Space, Ctrl+E and Ctrl+Z, which are all of more use to the window.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            is_command = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            is_lone_space = event.key() == Qt.Key.Key_Space and not self._in_entry  # Not in 2 km.
            if is_lone_space or (is_command and not any(map(event.matches, _EDITING))):
                self.commit()
                event.ignore()
                return False
        return super().event(event)

    def commit(self) -> None:
        """End the entry. The box then shows the value that is in force."""
        self._send()
        self._in_entry = False
        self.show_value(self._value)

    def _send(self) -> None:
        self._pause.stop()
        if self._typed:
            self._typed = False
            self.entered.emit(self._number_text())

    def stepBy(self, steps: int) -> None:
        value = self._parsed()
        if isinstance(value, int | float):
            whole = self._parameter.type is int
            moved = value + steps if whole else float(f"{(value or 0.1) * 1.1**steps:.3g}")
            low, high = self._parameter.minimum, self._parameter.maximum
            moved = min(max(moved, moved if low is None else low), moved if high is None else high)
            self.lineEdit().setText(f"{moved:.0f}" if whole else f"{moved:.6g}")
            self._note_typing()
            self.commit()

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def wheelEvent(self, event: object) -> None:
        if self.hasFocus():  # Scrolling past the form must not change it.
            super().wheelEvent(event)  # type: ignore[arg-type]

    def minimumSizeHint(self) -> QSize:
        return QSize(
            self.fontMetrics().horizontalAdvance("0.0000000") + 24,
            super().minimumSizeHint().height(),
        )

    def _note_typing(self) -> None:
        if not self._in_entry:
            self._in_entry = True
            self.entry_began.emit()
        self._typed = True
        self._pause.start()

    def _number_text(self) -> str:
        text = self.text().strip()
        return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text

    def _parsed(self) -> Value:
        try:
            return parse_in_unit(self._parameter, self._number_text(), self.unit)
        except InputError:
            return None

    def _commit_if_valid(self) -> None:
        """Commit the text if it parses. Half-typed text is left alone, with no error."""
        if self._parsed() is not None:
            self._send()


class ParameterForm(QWidget):
    changed = Signal(str, object)
    refused = Signal(str)
    entry_began = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.form = QFormLayout(self)
        self.form.setContentsMargins(0, 0, 0, 0)
        self.form.setVerticalSpacing(4)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._declared: tuple[Parameter, ...] = ()
        self._unit = ""
        self.editors: dict[str, QWidget] = {}
        self._notes: dict[str, QLabel] = {}

    def show_values(
        self,
        declared: tuple[Parameter, ...],
        values: Mapping[str, Value],
        suggested: Collection[str],
        distance_unit: str,
        distance_note: str,
    ) -> None:
        """Show the values. Distances are in `distance_unit`, and get the `distance_note`."""
        self._unit = distance_unit
        if declared != self._declared:
            self._build(declared)
        for parameter in declared:
            editor, value = (
                self.editors[parameter.name],
                values.get(parameter.name, parameter.default),
            )
            if isinstance(editor, NumberBox):
                editor.unit = distance_unit
                editor.show_value(value)
            elif isinstance(editor, QComboBox):
                set_items(editor, [(choice, choice) for choice in parameter.choices], value)
            elif isinstance(editor, QCheckBox):
                editor.setChecked(bool(value))
            elif isinstance(editor, QLineEdit) and not editor.hasFocus():
                editor.setText(str(value or ""))
            unit = distance_note if parameter.is_distance else parameter.unit
            note = ", ".join(filter(None, [unit, "suggested" * (parameter.name in suggested)]))
            self._notes[parameter.name].setText(note)
            self.form.setRowVisible(self._notes[parameter.name], bool(note))

    def _build(self, declared: tuple[Parameter, ...]) -> None:
        for editor in self.editors.values():
            editor.blockSignals(True)  # Losing the focus would commit its text.
        while self.form.rowCount():
            taken = self.form.takeRow(0)
            for item in (taken.labelItem, taken.fieldItem):
                if item and (widget := item.widget()):
                    widget.hide()
                    widget.deleteLater()
        self._declared, self.editors, self._notes = declared, {}, {}
        for parameter in declared:
            editor = self.editors[parameter.name] = self._editor(parameter)
            title, note = label(parameter.title), label(muted=True)
            note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            editor.setAccessibleName(parameter.title)
            for widget in (title, editor):
                widget.setToolTip(tooltip(parameter.help))
            self.form.addRow(title, editor)
            self.form.addRow("", note)
            self._notes[parameter.name] = note

    def _editor(self, parameter: Parameter) -> QWidget:
        def take(given: object) -> None:
            try:
                value = None if given == "" else parse_in_unit(parameter, given, self._unit)
            except InputError as error:
                self.refused.emit(str(error).replace(parameter.name, parameter.title, 1))
            else:
                self.changed.emit(parameter.name, value)

        if parameter.choices:
            return combo(parameter.title, take)
        if parameter.type is bool:
            (check := QCheckBox()).clicked.connect(take)
            return check
        if parameter.type is str:
            (line := QLineEdit()).editingFinished.connect(lambda: take(line.text()))
            return line
        (number := NumberBox(parameter)).entered.connect(take)
        number.entry_began.connect(self.entry_began)
        return number

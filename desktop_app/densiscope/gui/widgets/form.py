"""A form made from declared parameters."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import cast

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QWidget,
)

from densiscope.api import InputError, Parameter, Value, readable
from densiscope.columns.units import in_handy_unit, parse_in_unit, seconds_in
from densiscope.describe.sentence_parts import capitalised
from densiscope.gui.widgets.basics import (
    FormTitle,
    button_text,
    combo,
    form_layout,
    set_items,
    tooltip,
)

_TYPING_PAUSE_MS = 450
_Key = QKeySequence.StandardKey
_EDITING = (_Key.Copy, _Key.Cut, _Key.Paste, _Key.SelectAll)
_UNIT = r"(\s*[^\W\d]+)?"
_DECIMAL_COMMA = re.compile(rf"(0,\d+|\d+,(\d{{1,2}}|\d{{4,}})){_UNIT}")
_THOUSANDS = re.compile(rf"-?[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?{_UNIT}")
_EITHER = re.compile(rf"-?[1-9]\d{{0,2}},\d{{3}}{_UNIT}")
_ALL_DIGITS, _FEW_DIGITS = 15, 4
_ASK_FOR_FOLDER = "\0folder"  # No choice or path can equal it.


class NumberBox(QAbstractSpinBox):
    """A box for a number of any size. Its arrows step an integer by 1, and a float by 10%.

    If `is_brief` is set, it shows a float to four digits, and in full only when it has the focus.
    """

    entered = Signal(str)
    entry_began = Signal()

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self._parameter = parameter
        self.unit = ""  # The unit that an entry such as "2 km" is converted to.
        self._typed = self._in_entry = self.is_brief = self._showed_commas = False
        self._value: Value = None
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._commit_if_valid)
        self.lineEdit().textEdited.connect(self._note_typing)
        self.lineEdit().setPlaceholderText("Automatic" if parameter.default is None else "")
        self.editingFinished.connect(self.commit)

    @property
    def is_in_entry(self) -> bool:
        """Whether the user has begun to type, and has not yet pressed Enter or left the box."""
        return self._in_entry

    def show_value(self, value: Value) -> None:
        """Show a value, unless that would overwrite what the user is typing."""
        self._value = value
        if not self._typed and not (self._in_entry and self._parsed() == value):
            digits = _FEW_DIGITS if self.is_brief and not self.hasFocus() else _ALL_DIGITS
            self._show(self._parameter.describe(value, digits))

    def _show(self, text: str) -> None:
        self.lineEdit().setText(text)
        self._showed_commas = "," in text

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.show_value(self._value)
        super().focusInEvent(event)

    def event(self, event: QEvent) -> bool:
        # A line edit would take Space, Ctrl+E and Ctrl+Z, which are all of more use to the window.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            is_command = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            is_lone_space = (
                event.key() == Qt.Key.Key_Space and not self._in_entry
            )  # "2 km" has one.
            if is_lone_space or (is_command and not any(map(event.matches, _EDITING))):
                self.commit()
                event.ignore()
                return False
        return super().event(event)

    def commit(self) -> None:
        """Send any typed text, then show the value that is in effect."""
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
            self._show(readable(moved, _ALL_DIGITS))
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
        """Return the text with thousands separators removed, or a decimal comma made a point.

        An ambiguous text such as 12,500 is left as it is, and so refused, unless the box itself was
        showing commas.
        """
        text = self.text().strip()
        is_doubtful = _EITHER.fullmatch(text)
        if _THOUSANDS.fullmatch(text) and (self._showed_commas or not is_doubtful):
            return text.replace(",", "")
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
    """A form with a control for each declared parameter. `changed` gives a name and a value."""

    changed = Signal(str, object)
    refused = Signal(str)
    entry_began = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setLayout(form := form_layout())
        self.form = form
        self._declared: tuple[Parameter, ...] = ()
        self._units: dict[str, str] = {}
        self._choices: dict[str, Value] = {}
        self._time_unit = ""
        self.editors: dict[str, QWidget] = {}
        self.titles: dict[str, QLabel] = {}

    def show_values(
        self,
        declared: tuple[Parameter, ...],
        values: Mapping[str, Value],
        suggested: Collection[str],
        distance_unit: str,
        time_unit: str = "",
    ) -> None:
        """Show the values. Distances are in `distance_unit`, and durations in `time_unit`.

        A unit is "" if it is not known. Seconds are shown as minutes, hours or days where they fit.
        """
        self._time_unit = time_unit
        if declared != self._declared:
            self._build(declared)
        for parameter in declared:
            editor = self.editors[parameter.name]
            value = values.get(parameter.name, parameter.default)
            unit = distance_unit if parameter.is_distance else parameter.unit
            if parameter.is_duration:
                value, unit = self._shown_duration(parameter.name, value)
            self._units[parameter.name] = unit
            if isinstance(editor, NumberBox):
                editor.unit, editor.is_brief = unit, parameter.name in suggested
                editor.show_value(value)
            elif isinstance(editor, QComboBox):
                set_items(editor, _items_of(parameter, value), value)
                self._choices[parameter.name] = value
            elif isinstance(editor, QCheckBox):
                editor.setChecked(bool(value))
            elif isinstance(editor, QLineEdit) and not editor.hasFocus():
                editor.setText(str(value or ""))
            if title := self.titles.get(parameter.name):
                title.setText(f"{parameter.title} ({unit})" if unit else parameter.title)

    def in_words(self, name: str) -> str:
        """Return a number's title, its value as it is shown, and its unit."""
        title = next(each.title for each in self._declared if each.name == name)
        return f"{title}: {cast(NumberBox, self.editors[name]).text()} {self._units[name]}".strip()

    def show_automatic(self, in_use: Mapping[str, str]) -> None:
        """Write in each empty box the value that was worked out for it, if `in_use` has it."""
        for parameter in self._declared:
            editor = self.editors[parameter.name]
            box = editor.lineEdit() if isinstance(editor, NumberBox) else editor
            if isinstance(box, QLineEdit) and parameter.default is None:
                value = in_use.get(parameter.name)
                box.setPlaceholderText(f"Automatic ({value})" if value else "Automatic")

    def _shown_duration(self, name: str, value: Value) -> tuple[Value, str]:
        """Return a duration and its unit as they are shown. The unit stays while the user types."""
        editor = self.editors[name]
        if not isinstance(value, int | float):
            return value, self._units.get(name, "")
        if isinstance(editor, NumberBox) and editor.is_in_entry:
            return value / self._size_of_shown_unit(name), self._units[name]
        return in_handy_unit(value, self._time_unit)

    def _size_of_shown_unit(self, name: str) -> float:
        """The length of the unit that a duration is shown in, in the times' own unit."""
        return (seconds_in(self._units[name]) or 1) if self._time_unit == "s" else 1

    def _build(self, declared: tuple[Parameter, ...]) -> None:
        for editor in self.editors.values():
            editor.blockSignals(True)  # Losing the focus would commit its text.
        while self.form.rowCount():
            taken = self.form.takeRow(0)
            for item in (taken.labelItem, taken.fieldItem):
                if item and (widget := item.widget()):
                    widget.hide()
                    widget.deleteLater()
        self._declared, self.editors, self.titles = declared, {}, {}
        for parameter in declared:
            editor = self.editors[parameter.name] = self._editor(parameter)
            editor.setAccessibleName(parameter.title)
            editor.setToolTip(tooltip(parameter.help))
            if isinstance(editor, QCheckBox):
                self.form.addRow(editor)
                continue
            title = self.titles[parameter.name] = FormTitle(parameter.title)
            title.setToolTip(editor.toolTip())
            if parameter.choices:  # Words need the whole width.
                self.form.addRow(title)
                self.form.addRow(editor)
            else:
                self.form.addRow(title, editor)

    def _editor(self, parameter: Parameter) -> QWidget:
        if parameter.is_duration:  # Like a distance, it may be typed with a unit.
            parameter = replace(parameter, is_distance=True)

        def take(given: object) -> None:
            unit = self._units[parameter.name]
            try:
                value = None if given == "" else parse_in_unit(parameter, given, unit)
            except InputError as error:
                message = str(error).replace(parameter.name, parameter.title, 1)
                if _EITHER.fullmatch(text := str(given)):
                    readings = " or ".join(text.replace(",", mark) for mark in ("", "."))
                    message = f"“{text}” could mean {readings}. Type the one that you mean."
                self.refused.emit(capitalised(message))
            else:
                if parameter.is_duration and isinstance(value, int | float):
                    value = float(f"{value * self._size_of_shown_unit(parameter.name):.14g}")
                self.changed.emit(parameter.name, value)

        def choose(choice: str) -> None:
            if choice == _ASK_FOR_FOLDER:
                box.setCurrentIndex(box.findData(self._choices[parameter.name]))
                choice = QFileDialog.getExistingDirectory(self, f"{parameter.title} folder")
                if not choice:
                    return
            take(choice)

        if parameter.choices:
            box = combo(parameter.title, choose)
            return box
        if parameter.type is bool:
            (check := QCheckBox(button_text(parameter.title))).clicked.connect(take)
            return check
        if parameter.type is str:
            (line := QLineEdit()).editingFinished.connect(lambda: take(line.text()))
            line.setPlaceholderText("Automatic" if parameter.default is None else "")
            return line
        (number := NumberBox(parameter)).entered.connect(take)
        number.entry_began.connect(self.entry_began)
        return number


def _items_of(parameter: Parameter, value: Value) -> list[tuple[str, str]]:
    """The text and the value of each entry in a parameter's drop-down list."""
    items = [(parameter.describe(choice), choice) for choice in parameter.choices]
    if not parameter.takes_folder:
        return items
    if isinstance(value, str) and value not in parameter.choices:
        items.append((PurePath(value).name or value, value))
    return [*items, ("From a folder…", _ASK_FOR_FOLDER)]


def line_up(forms: list[ParameterForm], least: int = 0) -> None:
    """Give the labels of several forms one width, so that their boxes line up."""
    titles = [
        title
        for form in forms
        for name, title in form.titles.items()
        if not isinstance(form.editors[name], QComboBox)
    ]
    width = max([least, *(title.minimumSizeHint().width() for title in titles)])
    for title in titles:
        title.setMinimumWidth(width)

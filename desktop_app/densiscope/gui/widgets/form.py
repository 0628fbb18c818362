"""A form made from declared parameters."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QLabel, QLineEdit, QWidget

from densiscope.api import InputError, Parameter, Value
from densiscope.columns.units import in_handy_unit, parse_in_unit, seconds_in
from densiscope.describe.sentence_parts import capitalised
from densiscope.gui.widgets.basics import FormTitle, button_text, form_layout, tooltip
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.number_box import NumberBox, describe_doubt

_ASK_FOR_FOLDER = "\0folder"  # No choice or path can equal it.


class ParameterForm(QWidget):
    """A form with a control for each declared parameter. `changed` gives a name and a value."""

    changed = Signal(str, object)
    refused = Signal(str)
    entry_began = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setLayout(form := form_layout())
        self.form = form
        form.setRowWrapPolicy(form.RowWrapPolicy.WrapLongRows)  # No title may widen the panel.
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
                self.refused.emit(describe_doubt(str(given)) or capitalised(message))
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

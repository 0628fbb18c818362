"""The controls for one section of the settings panel, made from the settings' declarations."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QWidget

from densiscope.api import Table, Value
from densiscope.engine.checking import own_parameters, transforms_in
from densiscope.engine.setting_types import Choice, ColumnName, Number, TimeSpan
from densiscope.engine.settings import SETTINGS, Section, Setting, Situation
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import FormTitle, form_layout, tooltip
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.form import ParameterForm

LEAVE_OPEN = ("Suggest one", "")


class SettingControls(QWidget):
    """A control for each setting of the section. Only those that apply to the data are shown.

    `boxes` has the drop-down lists by their settings' names. `forms` has each number's box, and
    under a choice of transform, the boxes for that transform's parameters.
    """

    def __init__(self, session: Session, section: Section) -> None:
        super().__init__()
        self._session = session
        self._settings = [each for each in SETTINGS.values() if each.section is section]
        self.boxes: dict[str, QComboBox] = {}
        self.forms: dict[str, ParameterForm] = {}
        self._offered: tuple[Table | None, dict[str, list[str]]] = None, {}
        self._rows = form_layout()
        self.setLayout(self._rows)
        for setting in self._settings:
            form = self.forms[setting.name] = ParameterForm()
            if isinstance(setting.type, Number):
                form.changed.connect(self._set_number)
            else:
                box = self.boxes[setting.name] = combo(
                    setting.label, partial(self._set, setting.name)
                )
                box.setToolTip(tooltip(setting.help))
                self._rows.addRow(FormTitle(setting.label), box)
                form.changed.connect(self._set_parameter)
            self._rows.addRow(form)

    @property
    def is_empty(self) -> bool:
        return not any(map(self._rows.isRowVisible, range(self._rows.rowCount())))

    @property
    def summary(self) -> str:
        """A line for each setting that applies and is not at its default, as its control has it."""
        situation, lines = self._situation, []
        for setting in self._settings:
            is_default = getattr(situation.settings, setting.name) == setting.default
            if is_default or not setting.applies(situation):
                continue
            if box := self.boxes.get(setting.name):
                lines.append(f"{setting.label}: {box.currentText()}")
            else:
                lines.append(self.forms[setting.name].in_words(setting.name))
        return "\n".join(lines)

    @property
    def _situation(self) -> Situation:
        session = self._session
        assert session.document.pipeline
        gap_count = session.runs.shown.run.gap_count if session.runs.shown else 0
        return session.document.pipeline.situation(session.history.settings, gap_count)

    def refresh(self) -> None:
        situation, settings = self._situation, self._session.history.settings
        for setting in self._settings:
            value, form = getattr(settings, setting.name), self.forms[setting.name]
            is_shown = value != setting.default or bool(setting.applies(situation))
            if isinstance(setting.type, Number):
                self._show_number(setting, setting.type, situation)
                self._rows.setRowVisible(form, is_shown)
                continue
            items = self._items(setting, situation)
            set_items(self.boxes[setting.name], items, value)
            self._rows.setRowVisible(self.boxes[setting.name], is_shown and len(items) > 1)
            transform = transforms_in(settings, situation.registry).get(setting.name)
            parameters = (
                own_parameters(transform, settings, situation.registry) if transform else ()
            )
            form.show_values(parameters, settings.parameters, (), "")
            self._rows.setRowVisible(form, bool(parameters))

    def _items(self, setting: Setting, situation: Situation) -> list[tuple[str, object]]:
        """The label and the value of each item in a setting's drop-down list."""
        settings, value = situation.settings, getattr(situation.settings, setting.name)
        if isinstance(setting.type, ColumnName):
            names = dict.fromkeys(
                [*self._columns_for(setting.name, setting.type), *filter(None, [value])]
            )
            return [("None", None), *((name, name) for name in names)]
        assert isinstance(setting.type, Choice), f"{setting.name} needs a control of its own."
        labels = setting.type.offered(situation.registry)
        labels |= setting.choice_labels(situation) if setting.choice_labels else {}
        labels.setdefault(value, f"{value} (missing)")
        items: list[tuple[str, object]] = [(text, each) for each, text in labels.items()]
        can_suggest = situation.algorithm and situation.algorithm.deciding_parameter
        if setting.may_be_suggested and can_suggest and setting.name not in settings.left_open:
            items.append(LEAVE_OPEN)
        return items

    def _columns_for(self, name: str, kind: ColumnName) -> list[str]:
        """The columns to offer. Finding them reads the data, so it is done once for each table."""
        table = self._session.document.table
        if self._offered[0] is not table:
            self._offered = table, {}
        if name not in self._offered[1]:
            self._offered[1][name] = kind.offered(table)
        clustered = self._session.history.settings.columns
        return [each for each in self._offered[1][name] if (each,) != clustered]

    def _show_number(self, setting: Setting, kind: Number, situation: Situation) -> None:
        values = {setting.name: getattr(situation.settings, setting.name)}
        label, help = setting.reworded(situation) or (setting.label, setting.help)
        parameter = replace(
            kind.as_parameter(setting.name),
            default=setting.default,
            label=label,
            help=help,
            is_duration=isinstance(kind, TimeSpan),
        )
        self.forms[setting.name].show_values((parameter,), values, (), "", situation.time_unit)

    def _set(self, name: str, value: object) -> None:
        self._session.history.set(name, value, self._session.document.table)

    def _set_parameter(self, name: str, value: Value) -> None:
        self._session.history.set_parameters({name: value})

    def _set_number(self, name: str, value: Value) -> None:
        """An emptied box means the default. A reach in time has none, so it keeps its value."""
        if value is None and isinstance(SETTINGS[name].type, TimeSpan):
            self.refresh()
        elif value is None:
            self._set(name, SETTINGS[name].default)
        else:
            self._set(name, value)

"""The part of the settings panel that prepares the rows. It shows only what applies to the data."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QWidget

from densiscope.api import Table, Value
from densiscope.engine.settings import (
    EXCLUDE,
    FILL,
    TIME_EPS,
    Settings,
    reductions,
    scales,
)
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import FormTitle, column, combo, form_layout, set_items, tooltip
from densiscope.gui.widgets.form import ParameterForm
from densiscope.host.phrases import counted
from densiscope.pipeline.edits import with_role
from densiscope.prepare.groups import grouping_columns, time_columns, usual_time_reach
from densiscope.prepare.points import can_fill, can_scale
from densiscope.prepare.units import in_handy_unit

LEAVE_OPEN = ("Suggest one", "")


class PreparationForm(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, history = session, session.history
        self.gaps = combo("Gaps", lambda how: history.change(replace(history.settings, gaps=how)))
        self.scale = combo("Scaling", history.set_scale)
        self.reduce = combo("Reduce", history.set_reduction)
        self.by = combo(
            "Group by", lambda name: history.change(with_role(history.settings, by=name))
        )
        self.time = combo("Time", self._set_time)
        self.reach = ParameterForm()
        self.reach.changed.connect(self._set_reach)
        self._form = form_layout()
        for box, tip in (
            (self.gaps, "Leave out the rows that have gaps, or put the usual value in each gap"),
            (self.scale, "Bring the columns to one size, so that each counts alike"),
            (self.reduce, "Cluster on a few new axes in place of many columns"),
            (self.by, "Cluster each category, or each day, by itself"),
            (self.time, "Rows are neighbours only if they are also close in this column"),
        ):
            box.setToolTip(tooltip(tip))
            self._form.addRow(FormTitle(box.accessibleName()), box)
        self.setLayout(layout := column(self._form, self.reach))
        layout.setSpacing(4)
        self._unit = ""
        self._groupable: tuple[Table | None, list[str]] = None, []

    @property
    def is_empty(self) -> bool:
        return not any(map(self._form.isRowVisible, range(self._form.rowCount())))

    def refresh(self) -> None:
        session, settings = self._session, self._session.history.settings
        registry, table = session.plugins.registry, session.document.table
        metric, algorithm = registry.metrics.get(settings.metric), session.history.algorithm
        run = session.runs.shown.run if session.runs.shown else None
        count = run.gap_count if run else 0
        rows = f" {counted(count, 'row')}" * bool(count)
        gaps = [(f"Exclude{rows}", EXCLUDE), (f"Fill{rows}", FILL)]
        self._offer(self.gaps, gaps, settings.gaps, count and metric and can_fill(metric))
        is_matrix = table.matrix_column in settings.columns
        is_wide = (len(settings.columns) > 2 or is_matrix) and metric and not metric.columns
        for box, name, labels, applies in (
            (self.scale, "scale", scales(registry), metric and can_scale(metric)),
            (self.reduce, "reduce", reductions(registry), is_wide),
        ):
            value = getattr(settings, name)
            labels.setdefault(value, f"{value} (missing)")
            items = [(text, each) for each, text in labels.items()]
            can_open = name not in settings.left_open and algorithm and algorithm.deciding_parameter
            self._offer(box, items + [LEAVE_OPEN] * bool(can_open), value, applies)
        if self._groupable[0] is not table:
            self._groupable = table, grouping_columns(table)
        self._offer_columns(self.by, self._groupable[1], settings.by, True)
        times = [name for name in time_columns(table) if name not in settings.columns]
        self._offer_columns(self.time, times, settings.time, algorithm and algorithm.has_radius)
        self._show_reach(settings)

    def _offer(
        self, box: QComboBox, items: list[tuple[str, str]], value: str, applies: object
    ) -> None:
        """The first item is the default. A row stays in view while it has another value."""
        set_items(box, items, value)
        self._form.setRowVisible(box, bool(applies) or value != items[0][1])

    def _offer_columns(
        self, box: QComboBox, names: list[str], value: str | None, applies: object
    ) -> None:
        names = list(dict.fromkeys([*names, *filter(None, [value])]))
        set_items(box, [("None", None), *((name, name) for name in names)], value)
        self._form.setRowVisible(box, bool(value or (names and applies)))

    def _show_reach(self, settings: Settings) -> None:
        pipeline = self._session.document.pipeline
        self.reach.setVisible(bool(settings.time))
        if pipeline and settings.time and isinstance(settings.time_eps, float):
            value, self._unit = in_handy_unit(settings.time_eps, pipeline.time_unit(settings))
            self.reach.show_values((TIME_EPS,), {TIME_EPS.name: value}, (), self._unit)

    def _set_time(self, name: str | None) -> None:
        history, table = self._session.history, self._session.document.table
        reach = usual_time_reach(table, name) if name else None
        history.change(with_role(history.settings, time=name, time_eps=reach))

    def _set_reach(self, _: str, value: Value) -> None:
        history = self._session.history
        if value is not None:
            reach = f"{value}{self._unit}" if self._unit else value
            history.change(replace(history.settings, time_eps=reach))

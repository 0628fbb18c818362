"""The settings: two numbers at first sight, and the rest one click away."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QFrame, QScrollArea, QToolButton

from densiscope.api import Value
from densiscope.engine.settings import UNSCALED, scales
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.columns import ColumnsDialog
from densiscope.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    combo,
    fill,
    holding,
    label,
    row,
    tooltip,
)
from densiscope.gui.widgets.form import ParameterForm
from densiscope.host.phrases import counted, listed
from densiscope.prepare.points import can_scale


class SettingsPanel(QScrollArea):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.columns, self._notes = label(wrap=True), label(wrap=True, muted=True)
        self.choose = button("Columns…", self.choose_columns, "Choose the columns to cluster on")
        self.swap = button("Swap", self._swap, "Swap latitude and longitude")
        self.metric_box = combo("Metric", session.history.set_metric)
        self.algorithm_box = combo("Algorithm", session.history.set_algorithm)
        self.scale_box = combo("Scaling", session.history.set_scale)
        self.scale_box.setToolTip("Bring the columns to one size, so that each counts alike")
        self.description = label(wrap=True, muted=True)
        self.main, self.of_metric, self.rest = ParameterForm(), ParameterForm(), ParameterForm()
        for form in (self.main, self.of_metric, self.rest):
            form.changed.connect(self._set)
            form.refused.connect(session.notices.report)
        self.suggest = button(
            "Suggest", session.history.suggest, "Let Densiscope choose these from the data"
        )

        (scaling := QFormLayout()).addRow("Scaling", self.scale_box)
        self._more = holding(column(self.rest, scaling))
        self.more = QToolButton(autoRaise=True)
        self.more.setText("More settings")
        self.more.setCheckable(True)
        self.more.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.more.toggled.connect(self._unfold)
        self._unfold(False)

        layout = column(margin=8)
        for title, *parts in (
            ("Data", self.columns, self._notes, holding(row(self.choose, self.swap, STRETCH))),
            ("Metric", self.metric_box, self.of_metric),
            ("Algorithm", self.algorithm_box, self.description),
            ("Parameters", self.main, holding(row(self.suggest, STRETCH)), self.more, self._more),
        ):
            for part in (label(title, bold=True), *parts):
                layout.addWidget(part)
            layout.addSpacing(8)
        layout.addStretch()
        self.setWidget(holding(layout))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setMinimumWidth(215)
        session.history.changed.connect(self._refresh)
        session.runs.shown_changed.connect(self._refresh)

    def choose_columns(self) -> None:
        ColumnsDialog(self._session, self).open()

    def _unfold(self, unfolded: bool) -> None:
        self.more.setArrowType(Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow)
        self._more.setVisible(unfolded)

    def _set(self, name: str, value: Value) -> None:
        self._session.history.set_parameters({name: value})

    def _swap(self) -> None:
        settings = self._session.history.settings
        self._session.history.change(replace(settings, columns=settings.columns[::-1]))

    def _refresh(self) -> None:
        session, settings, registry = (
            self._session,
            self._session.history.settings,
            self._session.plugins.registry,
        )
        if not session.document.pipeline:
            return
        for box, catalogue, name in (
            (self.metric_box, registry.metrics, settings.metric),
            (self.algorithm_box, registry.algorithms, settings.algorithm),
        ):
            items = [(item.label or item.name, item.name) for item in catalogue]
            fill(box, items + [(f"{name} (missing)", name)] * (name not in catalogue), name)
            box.setToolTip(tooltip(catalogue[name].description) if name in catalogue else "")
        metric = registry.metrics.get(settings.metric)
        algorithm = registry.algorithms.get(settings.algorithm)
        self.description.setText(algorithm.description if algorithm else "")
        self._describe_data([names[0] for names in metric.columns] if metric else [])
        fill(
            self.scale_box,
            [(text, name) for name, text in scales(registry).items()],
            settings.scale,
        )
        self.scale_box.setEnabled(bool(metric and can_scale(metric)))

        run = session.runs.shown.run if session.runs.shown else None
        deciding = algorithm.deciding_parameter if algorithm else None
        suggested = {}
        if (
            run
            and deciding not in settings.parameters
            and run.settings.algorithm == settings.algorithm
        ):
            suggested = {
                n: run.settings.parameters[n] for n in run.suggested if n not in settings.parameters
            }
        own_unit = "data units" if settings.scale == UNSCALED else "scaled units"
        unit = "" if not metric else own_unit if metric.unit is None else metric.unit
        shown = {**suggested, **settings.parameters}, suggested, unit
        declared, main = (
            (algorithm.parameters, algorithm.main_parameters) if algorithm else ((), ())
        )
        self.main.show_values(main, *shown)
        self.rest.show_values(tuple(each for each in declared if each not in main), *shown)
        self.of_metric.show_values(metric.parameters if metric else (), *shown)
        self.of_metric.setVisible(bool(metric and metric.parameters))
        self.suggest.setVisible(deciding is not None)
        given = settings.parameters.keys() & {deciding, *(each.name for each in main)}
        self.suggest.setEnabled(bool(given))

    def _describe_data(self, roles: list[str]) -> None:
        session, settings = self._session, self._session.history.settings
        names = list(settings.columns)
        if len(roles) == len(names):
            names = [
                n if n.lower() == role else f"{n} as {role}"
                for n, role in zip(names, roles, strict=True)
            ]
        lines = [
            f"{counted(len(session.document.table), 'row')}, clustered on {listed(names, 6) or '…'}"
        ]
        lines += [f"Weighted by {settings.weights}"] * bool(settings.weights)
        lines += [f"Scaling: {settings.scale}"] * (settings.scale != UNSCALED)
        self.columns.setText("\n".join(lines))
        self.columns.setToolTip(tooltip(listed(names, 60)))
        self.swap.setVisible(len(roles) == len(names) == 2)
        excluded = session.runs.shown.run.exclusions if session.runs.shown else {}
        notes = [f"{counted(len(rows), 'row')} excluded: {why}" for why, rows in excluded.items()]
        notes += session.document.table.notes
        self._notes.setText(
            "\n".join(notes[:3] + [f"… and {len(notes) - 3} more"] * (len(notes) > 3))
        )
        self._notes.setToolTip(tooltip("\n".join(notes[:40])))
        self._notes.setVisible(bool(notes))

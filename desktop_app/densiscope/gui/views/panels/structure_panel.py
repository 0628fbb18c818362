"""The cluster tree and the reachability plot, each linked both ways to the scatter plot."""

from abc import abstractmethod
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from densiscope.api import NOISE, NONE
from densiscope.describe.sentence_parts import spoken
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import button, column, flat_button, label, row
from densiscope.gui.widgets.plot.skyline_view import SkylineView
from densiscope.picture.charts.cluster_tree import BranchChart
from densiscope.picture.charts.reachability import ReachabilityPlot
from densiscope.picture.charts.skyline import Skyline

_Key = Qt.Key


class _ChartPanel(QWidget):
    """The base of both panels: a chart that highlights selected rows and rings picked rows."""

    def __init__(self, session: Session, view: SkylineView, *buttons: QWidget) -> None:
        super().__init__()
        self._session, self._structure, self.view = session, session.structure, view
        self.readout = label()
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        fit = flat_button("Fit", "scan", view.fit, "Show the whole chart")
        self.tools = row(self.readout, *buttons, fit, growing=[self.readout])
        self.setLayout(column(self.tools, view))
        self.setFocusProxy(view)
        view.installEventFilter(self)
        view.hovered_at.connect(self._hover)
        self._structure.changed.connect(self._refresh)
        self._structure.changed.connect(lambda: view.show_unit(self._structure.unit))
        session.selection.changed.connect(self._refresh)
        session.inspector.changed.connect(self._mark_rows)
        session.inspector.pointed_changed.connect(self._mark_rows)

    def showEvent(self, event: object) -> None:
        self._structure.want(self, True)
        self.view.show_unit(self._structure.unit)
        self._refresh()

    def hideEvent(self, event: object) -> None:
        self._hover(None)
        self._structure.want(self, False)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        is_key = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        return is_key and self._press(event.key())  # type: ignore[attr-defined]

    def _refresh(self) -> None:
        self.view.show_skyline(
            self._chart if self.isVisible() else None, self._session.selection.rows
        )
        self._mark_rows()

    def _mark_rows(self) -> None:
        inspector = self._session.inspector
        self.view.mark_rows([*inspector.rows, *inspector.pointed])

    @property
    @abstractmethod
    def _chart(self) -> Skyline | None: ...

    @abstractmethod
    def _hover(self, spot: tuple[float, float] | None) -> None: ...

    @abstractmethod
    def _press(self, key: int) -> bool:
        """Handle a key press. Returns whether the key was used."""


class TreePanel(_ChartPanel):
    """The cluster tree panel. `branch` is the branch that the mouse or the arrow keys are on."""

    def __init__(self, session: Session) -> None:
        self.automatic = button(
            "Choose automatically",
            session.structure.choose_automatically,
            "Undo your choice of branches",
        )
        super().__init__(session, SkylineView("", "eps", "Cluster tree"), self.automatic)
        self.branch: int | None = None
        self._lefts: object = None
        self.view.hideAxis("bottom")
        self.view.clicked_at.connect(self._click)
        session.history.changed.connect(self._describe)

    @property
    def _chart(self) -> BranchChart | None:
        return self._structure.tree

    def _refresh(self) -> None:
        super()._refresh()
        lefts = self._chart.lefts if self._chart else None
        if lefts is not self._lefts:  # It is another tree, with other branches.
            self._lefts = lefts
            self._point_at(None)
        self._describe()

    def _hover(self, spot: tuple[float, float] | None) -> None:
        self._point_at(self._chart.branch_at(*spot) if self._chart and spot else None)

    def _point_at(self, branch: int | None) -> None:
        if branch != self.branch:
            self.branch, chart = branch, self._chart
            self.view.show_outline(chart.outline(branch) if chart and branch is not None else None)
            self._session.selection.light(
                partial(chart.tree.points_in, branch) if chart and branch else None
            )
            self._describe()

    def _click(self, place: float, level: float) -> None:
        self._hover((place, level))
        self._toggle()

    def _toggle(self) -> None:
        if self._chart and len(self._chart.tree) > 1 and self.branch is not None:
            self._structure.toggle(self.branch)

    def _press(self, key: int) -> bool:
        """Move to the parent, the first child or a sibling with the arrows. Enter clicks."""
        if key in (_Key.Key_Return, _Key.Key_Enter):
            self._toggle()
            return True
        if not self._chart:
            return False
        tree, branch = self._chart.tree, self.branch or 0
        parent = int(tree.parents[branch])
        siblings = tree.children(parent)
        reachable = {
            _Key.Key_Up: [] if parent == NONE else [parent],
            _Key.Key_Down: tree.children(branch).tolist(),
            _Key.Key_Left: siblings[siblings < branch][::-1].tolist(),
            _Key.Key_Right: siblings[siblings > branch].tolist(),
        }
        if key in reachable:
            self._point_at(next(iter(reachable[_Key(key)]), branch))
        return key in reachable

    def _describe(self) -> None:
        chart = self._chart
        self.automatic.setVisible(bool(self._structure.kept_by_hand))
        if chart is None:
            text = ""
        elif len(chart.tree) == 1:
            text = "The points never split into two groups that are large enough, so all are noise."
        elif self.branch is not None:
            text = chart.describe(self.branch, self._structure.unit)
        else:
            clicking = (
                ", and click to make it a cluster or to split it" if chart.tree.parameter else ""
            )
            text = f"Point at a branch to see its points{clicking}. Scroll to zoom."
        self.readout.setText(text)


class ReachabilityPanel(_ChartPanel):
    def __init__(self, session: Session) -> None:
        view = SkylineView("Place in the order", "Reachability", "Reachability plot", selects=True)
        super().__init__(session, view)
        view.clicked_at.connect(lambda place, _: self._pick(place))
        view.stretch_chosen.connect(self._select)

    @property
    def _chart(self) -> ReachabilityPlot | None:
        return self._structure.reachability

    def _refresh(self) -> None:
        super()._refresh()
        self._describe(None)

    def _row_at(self, place: float) -> int | None:
        chart = self._chart
        return int(chart.rows[int(place)]) if chart and 0 <= place < len(chart) else None

    def _hover(self, spot: tuple[float, float] | None) -> None:
        at = self._row_at(spot[0]) if spot else None
        self._session.inspector.point_at(at)
        self._describe(at)

    def _pick(self, place: float) -> None:
        if (at := self._row_at(place)) is not None:
            self._session.inspector.pick(at)
            self._describe(at)

    def _select(self, first: float, last: float) -> None:
        if self._chart:
            self._session.selection.select(partial(self._chart.rows_between, first, last))

    def _press(self, key: int) -> bool:
        """Pick the row before or after the picked row, with Left or Right."""
        steps, picked = {_Key.Key_Left: -1, _Key.Key_Right: 1}, self._session.inspector.rows
        if not self._chart or key not in steps:
            return False
        self._pick(self._chart.places[picked[0]] + steps[_Key(key)] if picked else 0)
        return True

    def _describe(self, at: int | None) -> None:
        chart, record = self._chart, self._structure.record
        algorithm = record and self._session.plugins.algorithm_for(record.run.settings)
        text = "Valleys are clusters. Click a point, drag to select a stretch, or scroll to zoom."
        if chart and record and algorithm and algorithm.ordering and at is not None:
            result = record.run.result
            height, cluster = result.extras[algorithm.ordering[1]][at], result.labels[at]
            reach = f"reached at {spoken(float(height), unit=self._structure.unit)}"
            text = (
                f"Row {at + 1:,}: position {chart.places[at]:,}, "
                f"{reach if height < float('inf') else 'reached by no earlier point'}, "
                f"{'noise' if cluster == NOISE else f'cluster {cluster}'}"
            )
        self.readout.setText(text if chart else "")

"""The one or two rows that the user has picked, and the explanation for them."""

from PySide6.QtCore import Signal

from densiscope.describe.point_explanations import compare_rows
from densiscope.gui.state.eps_charts import EpsCharts
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.plot_model import PlotModel
from densiscope.picture.layers.explanation_layer import (
    Explanation,
    chain_explanation,
    row_explanation,
)
from densiscope.picture.layers.overlays import rings
from densiscope.picture.layout.row_layout import Layout


class Inspector(Model):
    """Explains the picked rows. `rows` has the one or two rows that are picked, if any.

    `pointed` has the row under the mouse in any view, or is empty.
    """

    changed = Signal()
    pointed_changed = Signal()

    def __init__(self, shared: Shared, view: PlotModel, charts: EpsCharts) -> None:
        super().__init__(shared)
        self._view, self._charts = view, charts
        self.rows: tuple[int, ...] = ()
        self.pointed: tuple[int, ...] = ()
        self.explanation = Explanation([])
        self._layout: Layout | None = None
        self._document.opened.connect(self.clear)
        self._runs.shown_changed.connect(self._explain)
        view.changed.connect(self._follow_layout)
        charts.changed.connect(self._follow_charts)

    @property
    def awaits_chain(self) -> bool:
        """Whether two rows are picked, and the eps landscape for their chain is not ready."""
        return len(self.rows) == 2 and bool(self._charts.density) and not self._charts.landscape

    def pick(self, row: int | None, *, second: bool = False) -> None:
        """Pick a row, or nothing. With `second`, the first picked row stays picked too."""
        first = self.rows[:1] if second and self.rows[:1] != (row,) else ()
        self.rows = () if row is None else (*first, row)
        self._charts.want(self, len(self.rows) == 2)
        self._explain()

    def point_at(self, row: int | None) -> None:
        if (pointed := () if row is None else (row,)) != self.pointed:
            self.pointed = pointed
            self.pointed_changed.emit()

    def clear(self) -> None:
        self.point_at(None)
        self.pick(None)

    def _follow_layout(self) -> None:
        if self._view.layout is not self._layout:
            self._explain()

    def _follow_charts(self) -> None:
        if len(self.rows) == 2:
            self._explain()

    def _explain(self) -> None:
        rows, landscape = self.rows, self._charts.landscape
        shown, layout = self._shown, self._view.layout
        self._layout = layout
        self._jobs.cancel("explain")
        at_once = [compare_rows(shown.run, rows, shown.name)] if shown and len(rows) == 2 else []
        if self.awaits_chain:
            at_once.append("Finding the chain between the two points…")
        self._take(Explanation(at_once, (rings(layout, list(rows)),) if layout else ()))
        if not (rows and shown and layout) or (len(rows) == 2 and not landscape):
            return

        def work() -> Explanation:
            if len(rows) == 2 and landscape:
                return chain_explanation(
                    landscape, shown.run, shown.algorithm, layout, rows, shown.name, shown.unit
                )
            return row_explanation(
                shown.dataset(), shown.run, shown.algorithm, layout, rows[0], shown.name, shown.unit
            )

        self._jobs.start("explain", work, self._take)

    def _take(self, explanation: Explanation) -> None:
        self.explanation = explanation
        self.changed.emit()

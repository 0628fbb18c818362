"""The state of the eps circle around the picked point, and of dragging it."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Signal

from densiscope.api import EPS, Floats
from densiscope.describe.cluster_colours import Colouring, colour_clusters
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import run_settings
from densiscope.engine.setting_changes import without_branches
from densiscope.gui.state.inspector import Inspector
from densiscope.gui.state.model import Model, Shared, ShownRun
from densiscope.gui.state.plot_model import PlotModel
from densiscope.picture.layers.eps_circle import eps_through, with_outline
from densiscope.picture.layers.overlays import Overlay
from densiscope.picture.layout.row_layout import Layout
from densiscope.refine.chain import finish
from densiscope.sketch.point_edits import remembered

_CHANNEL = "preview"


@dataclass(eq=False)
class _Drag:
    shown: ShownRun
    dataset: Dataset
    layout: Layout
    row: int
    first: Colouring | None
    eps: float
    latest: Colouring | None = None


class EpsCircle(Model):
    """Lets the user drag the eps circle. A drag previews the clusters, and a release sets eps."""

    changed = Signal()

    def __init__(self, shared: Shared, view: PlotModel, inspector: Inspector) -> None:
        super().__init__(shared)
        self._view, self._inspector = view, inspector
        self._drag: _Drag | None = None
        self._held: tuple[Overlay, ...] = ()
        self._held_eps: float | None = None
        for signal in (
            self._document.opened,
            self._document.rows_changed,
            self._runs.shown_changed,
        ):
            signal.connect(self.abandon)
        self._jobs.changed.connect(self._let_go_when_explained)

    @property
    def overlays(self) -> tuple[Overlay, ...]:
        """The overlays to draw for the picked rows, including the circle."""
        return self._held or self._inspector.explanation.overlays

    @property
    def eps(self) -> float | None:
        """The eps of the circle that is drawn."""
        shown = self._shown
        own = shown.algorithm.radius_in(shown.run.settings.parameters) if shown else None
        return self._held_eps or own

    def hold(self, overlays: tuple[Overlay, ...]) -> None:
        """Show these overlays until the picked row is explained again, to avoid a flicker."""
        self._held, self._held_eps = overlays, None
        self._let_go_when_explained()
        self.changed.emit()

    def grab(self) -> bool:
        """Begin a drag. Returns False if there is no circle for the current settings."""
        shown, layout, rows = self._shown, self._view.layout, self._inspector.rows
        if not (shown and layout and len(rows) == 1 and (eps := self.eps)):
            return False
        if self._jobs.is_running("cluster", "layout"):
            return False
        self._drag = _Drag(shown, shown.dataset(), layout, rows[0], self._runs.colouring, eps)
        return True

    def drag_to(self, at: Floats) -> None:
        """Make the circle pass through a position on the plot."""
        if not (drag := self._drag):
            return
        registry, own = drag.shown.pipeline.registry, drag.shown.run.settings
        outline = partial(drag.layout.outline, drag.dataset, own, drag.row)
        if (eps := eps_through(outline, at, drag.eps)) is None or eps == drag.eps:
            return
        drag.eps = self._held_eps = eps
        self._held = with_outline(drag.layout, drag.row, outline(eps))
        self.changed.emit()
        settings = replace(own, parameters={**own.parameters, EPS.name: eps}, edits="")

        def work() -> Colouring:
            run = run_settings(drag.dataset, without_branches(settings, registry), {}, registry)
            run = finish(drag.shown.pipeline, run)
            before = remembered(drag.first, drag.latest)
            drag.latest = colour_clusters(run.result, drag.dataset, before, roughly=True)
            return drag.latest

        # Any problem with this eps is reported by the run that letting go starts.
        options = {"failed": lambda _: None, "quiet": True, "patient": True}
        self._jobs.start(_CHANNEL, work, self._runs.show_preview, **options)  # type: ignore[arg-type]

    def release(self) -> None:
        if self._drag and self._held_eps:
            self._jobs.cancel(_CHANNEL)
            self._history.set_parameters({EPS.name: self._drag.eps})
        if self._jobs.is_running("cluster"):
            self._drag = None
        else:
            self.abandon()

    def abandon(self) -> None:
        """End any drag, and leave eps as it was."""
        if self._drag:
            self._drag = None
            self._jobs.cancel(_CHANNEL)
            self._runs.show_preview(None)
            self.hold(())

    def _let_go_when_explained(self) -> None:
        if self._held and not (self._drag or self._jobs.is_running("cluster", "explain")):
            self.hold(())

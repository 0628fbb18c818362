"""The state of sketching: the mouse gesture under way, and the clusters that follow it."""

from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Signal

from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.state.eps_circle_model import EpsCircle
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.plot_model import PlotModel
from densiscope.gui.state.preloading import preload
from densiscope.gui.state.table_versions import Versions
from densiscope.picture.drawing.view import Bounds
from densiscope.sketch.drafts import Draft, Drafter
from densiscope.sketch.point_edits import Edit, pinned, why_not_sketch

_CHANNEL = "sketch"
_SECONDS_WITHOUT_A_THREAD = 0.06


@dataclass(eq=False)
class _Gesture:
    """A gesture under way. `circled` is the row with the eps circle, numbered as in `Edit.rows`."""

    drafter: Drafter
    untouched: Edit
    edit: Edit
    eps: float
    circled: int | None


class Sketch(Model):
    """Applies sketching gestures to the document. `is_on` is whether the sketching tools show.

    The document is not changed until a gesture ends. Meanwhile the plot shows the latest `draft`.
    """

    changed = Signal()
    drafted = Signal()

    def __init__(
        self, shared: Shared, view: PlotModel, versions: Versions, circle: EpsCircle
    ) -> None:
        super().__init__(shared)
        self._view, self._versions, self._circle = view, versions, circle
        self.reset(is_on=False)
        self._document.rows_changed.connect(self._follow_rows)
        self._document.opened.connect(self._warm_up)
        self._history.changed.connect(self._drop_stale_draft)
        self._jobs.changed.connect(self._drop_stale_draft)

    def reset(self, *, is_on: bool) -> None:
        """Reset the state for a new document. Emits no signal."""
        self.is_on, self._is_quick, self._is_finishing = is_on, False, False
        self.draft: Draft | None = None
        self._gesture: _Gesture | None = None

    @property
    def why_not(self) -> str:
        """The reason why the data cannot be sketched on with these settings, or "" if it can."""
        pipeline = self._document.pipeline
        return why_not_sketch(pipeline, self._history.settings) if pipeline else "No data is open."

    @property
    def axes(self) -> tuple[str, str] | None:
        """The x and y columns if the plot shows the two clustered columns, or else None."""
        view = self._view.layout.view if self._view.layout else None
        if not (view and view.kind == "columns" and view.x and view.y):
            return None
        return (view.x, view.y) if {view.x, view.y} == {*self._history.settings.columns} else None

    @property
    def is_ready(self) -> bool:
        return self.is_on and bool(self.axes) and not self.why_not

    @property
    def holds_view(self) -> bool:
        """Whether the plot keeps its bounds when the points change, instead of fitting them."""
        return self.is_on or self._versions.is_edited

    @property
    def edit(self) -> Edit | None:
        """The points as edited so far by the current gesture, or None if there is no gesture."""
        return self._gesture.edit if self._gesture else None

    def turn_on(self) -> None:
        """Show the sketching tools, and plot the two clustered columns. `why_not` must be ""."""
        self.is_on = True
        if not self.axes:
            x, y = self._history.settings.columns
            self._view.choose(kind="columns", x=x, y=y, z=None, equal_aspect=None)
        self._notices.show(None)
        self._warm_up()
        self.changed.emit()

    def turn_off(self) -> None:
        self.abandon()
        self.is_on = False
        self.changed.emit()

    def begin(self, bounds: Bounds, circled: int | None) -> Edit | None:
        """Begin a gesture on a plot with these bounds.

        Returns the points to edit, or None if sketching is not possible now.
        """
        document, runs, view = self._document, self._runs, self._view
        if not (self.is_ready and document.pipeline and view.layout and (axes := self.axes)):
            return None
        # Fix the aspect now, or it would change with the positions of the points.
        aspect = view.layout.keeps_aspect(view.chosen.equal_aspect)
        view.chosen = replace(view.chosen, equal_aspect=aspect)
        drafter = Drafter(
            document.pipeline,
            replace(view.chosen, kind="columns", x=axes[0], y=axes[1], z=None),
            view.layout.projection,
            self._versions.ids,
            self._versions.next_id,
            runs.colouring,
            list(runs.compared),
            runs.namings,
            document.class_column,
        )
        edit, eps = Edit.of(document.table, axes), float(f"{(bounds[1] - bounds[0]) / 20:.1g}")
        self._gesture = _Gesture(drafter, edit, edit, eps, circled)
        return edit

    def change(self, edit: Edit, circled: int | None = None) -> None:
        """Continue the gesture with a new edit, and recluster it in the background."""
        if not (gesture := self._gesture) or edit is gesture.edit:
            return
        gesture.edit = edit
        gesture.circled = gesture.circled if circled is None else circled
        place = edit.stand_in_for(gesture.circled)
        work = partial(gesture.drafter.draft, edit, self._settings(gesture), place)
        self._jobs.start(_CHANNEL, work, self._show, quiet=True, patient=True)

    def finish(self, *, keep_selection: bool = False) -> None:
        """End the gesture. If it changed anything, it becomes one undoable step."""
        gesture, draft = self._gesture, self.draft
        if not gesture or gesture.edit.equals(gesture.untouched):
            self.abandon()
            return
        edit, drafter, settings = gesture.edit, gesture.drafter, self._settings(gesture)
        ids, circled = drafter.ids_of(edit), edit.stand_in_for(gesture.circled)
        work = partial(drafter.draft, edit, settings, circled)
        add = partial(self._versions.add, keep_selection=keep_selection)
        self._jobs.cancel(_CHANNEL)
        if not (draft and draft.edit is edit and draft.settings == settings):
            draft = work() if self._is_quick or not len(ids) else None
        # The last draft stays on the plot while the other models catch up.
        self._gesture, self._is_finishing = None, True
        try:
            if draft:
                add(draft.pipeline, ids, settings, draft.records, circled)
                self._conclude(draft)
            else:  # Store the edit now, and cluster it in the background like any run.
                add(Pipeline(edit.table(), drafter.source.registry), ids, settings, [], circled)
                self._runs.show_preview(drafter.colouring_for(ids))
                self._jobs.start("cluster", work, self._take_late)
        finally:
            self._is_finishing = False
        self._drop_stale_draft()

    def abandon(self) -> None:
        """End any gesture, and leave the points as they were."""
        self._gesture = None
        self._jobs.cancel(_CHANNEL)
        self._drop_stale_draft()

    def _settings(self, gesture: _Gesture) -> Settings:
        shown, registry = self._runs.shown, gesture.drafter.source.registry
        settings = pinned(
            self._history.settings, shown.run if shown else None, registry, gesture.eps
        )
        return gesture.edit.settings(settings)

    def _show(self, draft: Draft | None) -> None:
        self.draft = draft
        if draft:
            self._is_quick = draft.seconds < _SECONDS_WITHOUT_A_THREAD
        self.drafted.emit()

    def _take_late(self, draft: Draft) -> None:
        runs, records = self._runs, draft.records
        runs.replace_all(records, next(iter(records), None), records[1:])
        self._document.set_modified(True)  # A project saved meanwhile has no run, and so no names.
        runs.list_changed.emit()
        runs.shown_changed.emit()
        self._is_quick = draft.seconds < _SECONDS_WITHOUT_A_THREAD
        self._conclude(draft)

    def _conclude(self, draft: Draft) -> None:
        if draft.problem:
            self._notices.report(draft.problem)
        elif self._notices.current:
            self._notices.show(None)
        self._circle.hold(draft.scenes[0].overlays)

    def _follow_rows(self) -> None:
        if not self._is_finishing:  # The rows were changed by Undo or Redo.
            self._gesture = None

    def _drop_stale_draft(self) -> None:
        is_needed = self._gesture or self._is_finishing or self._awaited
        if self.draft and not is_needed:
            self._show(None)

    @property
    def _awaited(self) -> bool:
        return not self._runs.shown and self._jobs.is_running("cluster")

    def _warm_up(self) -> None:
        """Load the spatial tree's compiled code now, or loading it would stall a stroke."""
        if self.is_on:
            preload(self._jobs)

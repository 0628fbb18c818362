"""The user's choice of axes and colours, and the layout of the rows that follows from it."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal

from densiscope.api import Floats
from densiscope.engine.settings import Settings
from densiscope.gui.state.model import Model, Shared
from densiscope.picture.drawing.view import View, goal_view
from densiscope.picture.layout.layout_building import make_layout
from densiscope.picture.layout.row_layout import Layout
from densiscope.picture.layout.starting_view import best_view, default_view


class PlotModel(Model):
    """Holds the `chosen` view, and computes its `layout` in the background.

    Until the user chooses axes, the plot uses the axes that best showed the first run on the
    current columns. `angles` are the camera's angles, once the user has turned it.
    """

    changed = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.reset(View())
        self._history.changed.connect(self._follow_columns)
        self._history.changed.connect(self._follow_goal)
        self._runs.shown_changed.connect(self._suggest_axes)

    def reset(self, stored: View) -> None:
        """Replace the view with a project's, and drop the layout. Emits no signal."""
        self.chosen, self.angles = stored, stored.angles
        self.layout: Layout | None = None
        self._laid_out: object = None
        self._under_way: object = None
        self._asked: Settings | None = None
        self._columns = self._history.settings.columns
        settings = self._history.settings
        is_unseen = settings.planning.is_due or stored == View()  # As in a project from a command.
        self._goal = "" if is_unseen else settings.find  # Whose view is in use.
        self._suggested: dict[object, View] = {}
        shown, pipeline = self._runs.shown, self._document.pipeline
        if stored.is_suggested:
            self.chosen = replace(stored, kind="", x=None, y=None, z=None, is_suggested=False)
        if shown and pipeline and stored.bounds and not self.chosen.kind:
            # The bounds belong to the stored axes. Old projects store none, and were in 2-D.
            metric = pipeline.registry.metrics.get(shown.run.settings.metric)
            flat = default_view(pipeline.table, shown.run.settings, metric, flat=True)
            self._suggested[_axes_key(shown.run.settings)] = stored.axes if stored.kind else flat

    def to_store(self, bounds: tuple[float, ...]) -> View:
        """Return the view to save in a project, including the plot's bounds."""
        layout = self.layout
        if not layout or (self.chosen.kind and self.chosen.axes != layout.view):
            return self.chosen  # The bounds still belong to other axes.
        axes, crs = layout.view, layout.projection.crs if layout.projection else ""
        view = replace(self.chosen, kind=axes.kind, x=axes.x, y=axes.y, z=axes.z, bounds=bounds)
        return replace(view, projection=crs, angles=self.angles, is_suggested=not self.chosen.kind)

    def choose(self, **changes: Any) -> None:
        """Change some fields of the view."""
        before, self.chosen = self.chosen.axes, replace(self.chosen, bounds=(), **changes)
        if self.chosen.axes != before or not self.layout:
            self.lay_out(self._history.settings)
        self.changed.emit()

    def follow_rows(self) -> None:
        """Drop the layout after the rows have been edited. Emits no signal.

        A layout of two columns is quick, and is recomputed at once so that the plot is never blank.
        """
        pipeline, settings, before = self._document.pipeline, self._history.settings, self.layout
        self.layout = self._laid_out = None
        if pipeline and before and before.view.kind == "columns":
            self.layout = make_layout(pipeline, settings, before.view, kept=before.projection)
            self._laid_out = before.view, pipeline, pipeline.dataset_key(settings)

    def lay_out(self, settings: Settings, stored: Floats | None = None) -> None:
        """Start computing the layout for these settings, unless the current one already fits."""
        pipeline, view = self._document.pipeline, self.chosen.axes
        if not pipeline or not settings.columns:
            return
        self._asked = settings
        if not view.kind:
            usual = default_view(
                pipeline.table, settings, pipeline.registry.metrics.get(settings.metric)
            )
            view = self._suggested.get(_axes_key(settings), usual)
        key = view, pipeline, pipeline.dataset_key(settings)
        if key == self._laid_out:
            self._jobs.cancel("layout")
            return
        if key == self._under_way and self._jobs.is_running("layout"):
            return
        self._under_way = key

        def done(layout: Layout) -> None:
            self.layout, self._laid_out = layout, key
            self.changed.emit()

        self._jobs.start("layout", lambda: make_layout(pipeline, settings, view, stored), done)

    def _suggest_axes(self) -> None:
        pipeline, shown = self._document.pipeline, self._runs.shown
        if not (pipeline and shown) or self.chosen.kind:
            return
        run, subject = shown.run, _axes_key(shown.run.settings)
        if subject in self._suggested or self._jobs.is_running(channel := f"scene axes {subject}"):
            return

        def done(view: View) -> None:
            self._suggested[subject] = view
            is_news = view.kind == "columns" and not (self.layout and self.layout.view == view)
            if is_news and self._asked and _axes_key(self._asked) == subject:
                self.lay_out(self._asked)

        is_quick = len(run.settings.columns) < 3
        self._jobs.start(
            channel, lambda: best_view(pipeline, run), done, quiet=True, inline=is_quick
        )

    def _follow_columns(self) -> None:
        if self._history.settings.columns != self._columns:
            self._columns, kept = self._history.settings.columns, self.chosen
            self.chosen = View(
                colour_by=kept.colour_by,
                labels=kept.labels,
                outlines=kept.outlines,
                label_by=kept.label_by,
            )

    def _follow_goal(self) -> None:
        """Take on a new goal's view, in place of the last goal's."""
        settings, pipeline = self._history.settings, self._document.pipeline
        if not pipeline or settings.planning.is_due or settings.find == self._goal:
            return
        before, after = (goal_view(pipeline.registry, name) for name in (self._goal, settings.find))
        self._goal = settings.find
        if changes := {name: getattr(View, name) for name in before} | after:
            self.chosen = replace(self.chosen, **changes)
            self.changed.emit()


def _axes_key(settings: Settings) -> object:
    """Return the part of the settings that the suggested axes depend on."""
    return settings.columns, settings.metric, settings.reduce

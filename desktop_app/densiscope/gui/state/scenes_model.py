"""Rebuilding the plot's scenes whenever anything that they show changes."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal

from densiscope.api import Array, Flags, Ints
from densiscope.describe.run_record import RunRecord
from densiscope.gui.state.describer import Describer
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.plot_model import PlotModel
from densiscope.gui.state.selection import Selection
from densiscope.gui.state.timeline import Timeline
from densiscope.host.latest import Latest
from densiscope.picture.layers.outline_layer import Hulls, cluster_hulls
from densiscope.picture.scenes.colour_by import coloured_by
from densiscope.picture.scenes.run_scenes import (
    labelled,
    run_scenes,
    wants_outlines,
    with_default_names,
)
from densiscope.picture.scenes.scene import Scene, clustered, fade_others, only_rows, unclustered


class Scenes(Model):
    """Builds the scenes. `made` has the shown run's scene, then a scene for each compared run.

    Cluster outlines are slower to compute, so they are added to the first scene when ready.
    """

    changed = Signal()

    def __init__(
        self,
        shared: Shared,
        view: PlotModel,
        selection: Selection,
        timeline: Timeline,
        describer: Describer,
    ) -> None:
        super().__init__(shared)
        self._view, self._selection, self._timeline = view, selection, timeline
        self._describer, runs = describer, shared.runs
        self.made: list[Scene] = []
        self._drawn: RunRecord | None = None
        self._whole = Latest[list[Scene]]()
        self._outlined: object = None
        self._hulls: Hulls | None = None
        for signal in (
            *(runs.shown_changed, runs.preview_changed, view.changed, timeline.period_changed),
            *(runs.names_changed, selection.changed, selection.lit_changed),
        ):
            signal.connect(self._rebuild)
        describer.filled.connect(self._show_default_names)

    def _show_default_names(self) -> None:
        if self._view.chosen.labels and self._describer.default_names(self._runs.shown):
            self._rebuild()

    def colours_of(self, record: RunRecord) -> Ints:
        """Return the colours that a run's clusters have on the plot."""
        is_drawn = self.made and self._drawn is record
        return self.made[0].colours_or(record.colours) if is_drawn else record.colours

    def _rebuild(self) -> None:
        runs, pipeline, layout = self._runs, self._document.pipeline, self._view.layout
        self._follow_outlines()
        if not (pipeline and layout):
            self._whole = Latest()
            self._jobs.cancel("scene")
            self._take(([], None), None)
            return
        shown, compared, preview, hulls = runs.shown, runs.compared, runs.preview, self._hulls
        view, classes, table = self._view.chosen, self._document.class_column, pipeline.table
        selected = self._selection.rows if self._selection.lit is None else self._selection.lit
        find_period, kept = self._timeline.finder(), self._whole
        is_labelled = view.labels and not preview
        choices = view.colour_by, view.label_by, shown and shown.run
        key = layout, shown, compared, choices, classes, is_labelled and not find_period
        names = dict(shown.names) if shown else {}
        defaults = self._describer.default_names(shown)

        def whole() -> list[Scene]:
            """Return the scenes without the selection or the period, so that they can be cached."""
            if not shown:
                return [coloured_by(unclustered(layout), table, None, view.colour_by, classes)]
            first, *others = run_scenes(pipeline, layout, shown, compared, view, classes)
            return [labelled(first, table, shown, view) if key[-1] else first, *others]

        def work() -> tuple[list[Scene], Array]:
            made = list(kept.get((key, names), whole))
            all_codes = made[0].codes
            during = find_period() if find_period else None
            if shown and preview:
                made[0] = replace(clustered(layout, preview), title=made[0].title)
            elif shown:
                if is_labelled and during is not None:
                    made[0] = labelled(made[0], table, shown, view, during)
                made[0] = with_default_names(made[0], defaults)
                made[0] = _outlined(made[0], hulls, shown.run.result.labels, during)
            if selected is not None:
                made[0] = fade_others(made[0], selected, "Not selected")
            return made if during is None else [only_rows(s, during) for s in made], all_codes

        is_quick = self._document.is_small and not find_period
        take = partial(self._take, drawn=shown)
        self._jobs.start("scene", work, take, quiet=True, patient=True, inline=is_quick)

    def _follow_outlines(self) -> None:
        layout, shown = self._view.layout, self._runs.shown
        is_wanted = layout and shown and wants_outlines(layout, shown, self._view.chosen)
        if (key := (layout, shown) if is_wanted else None) == self._outlined:
            return
        self._outlined, self._hulls = key, None
        self._jobs.cancel("scene outlines")
        if key and layout and shown:
            table, labels = self._document.table, shown.run.result.labels

            def done(hulls: Hulls) -> None:
                self._hulls = hulls
                self._rebuild()

            work = partial(cluster_hulls, table, layout, labels, shown.colours)
            self._jobs.start("scene outlines", work, done, quiet=True)

    def _take(self, found: tuple[list[Scene], Array | None], drawn: RunRecord | None) -> None:
        (self.made, all_codes), self._drawn = found, drawn
        self.changed.emit()
        self._timeline.follow_plot(all_codes)


def _outlined(scene: Scene, hulls: Hulls | None, labels: Ints, during: Flags | None) -> Scene:
    if not hulls:
        return scene
    hulls = replace(hulls, colours=scene.colours_or(hulls.colours))
    return replace(scene, backdrop=(hulls if during is None else hulls.only(labels[during]),))

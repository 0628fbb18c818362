"""Clustering and drawing a sketch again and again while the user is still drawing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from densiscope.api import InputError, Ints
from densiscope.describe.cluster_colours import Colouring
from densiscope.describe.cluster_names import Naming, names_for
from densiscope.describe.run_record import RunRecord
from densiscope.engine.setting_changes import without_branches
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.picture.drawing.view import View
from densiscope.picture.layers.eps_circle import circle_overlays
from densiscope.picture.layout.layout_building import make_layout
from densiscope.picture.maps.map_projections import Projection
from densiscope.picture.scenes.run_scenes import annotated, run_scenes
from densiscope.picture.scenes.scene import Scene, unclustered
from densiscope.refine.chain import finished_record
from densiscope.sketch.point_edits import Edit, carried_colouring, remembered


@dataclass(frozen=True, eq=False)
class Draft:
    """The result of clustering an unfinished edit of a sketch.

    `records` has the edit's run, followed by the compared runs. It is empty if there are no points,
    or if they cannot be clustered, in which case `problem` says why.
    """

    edit: Edit
    settings: Settings
    pipeline: Pipeline
    records: list[RunRecord]
    scenes: list[Scene]
    problem: str
    seconds: float


@dataclass(eq=False)
class Drafter:
    """Makes the drafts of one mouse gesture, keeping the cluster colours from draft to draft.

    Any thread may call it. `ids` are the row ids before the gesture, and `next_id` is the id for
    the first new row. `beside` are the runs that are compared with the shown run; they are
    clustered again too.
    """

    source: Pipeline
    view: View
    projection: Projection | None
    ids: Ints
    next_id: int
    first: Colouring | None
    beside: Sequence[RunRecord]
    namings: Sequence[Naming]
    classes: str | None
    _latest: tuple[Colouring, Ints] | None = None

    def ids_of(self, edit: Edit) -> Ints:
        """Return the id of each row after the edit. Added rows get new ids."""
        is_new = edit.rows >= len(self.ids)
        new = edit.rows[is_new] - len(self.ids) + self.next_id
        return np.append(self.ids[edit.rows[~is_new]], new)

    def colouring_for(self, ids: Ints) -> Colouring | None:
        """Return the earlier colouring of the rows with these ids, for new clusters to match."""
        first = carried_colouring(self.first, self.ids, ids) if self.first else None
        return remembered(first, carried_colouring(*self._latest, ids) if self._latest else None)

    def draft(self, edit: Edit, settings: Settings, circled: int | None) -> Draft:
        """Cluster the edited points. `circled` is the row, if any, that has the eps circle."""
        began, ids = perf_counter(), self.ids_of(edit)
        pipeline = Pipeline(edit.table(), self.source.registry)
        layout = make_layout(pipeline, settings, self.view, kept=self.projection)
        records, scenes, problem = [], [unclustered(layout)] * (1 + len(self.beside)), ""
        try:
            records = self._records(pipeline, edit, settings, ids) if len(ids) else []
        except InputError as error:
            problem = str(error)
        if records:
            (shown, *beside), table, view = records, pipeline.table, self.view
            self._latest = shown.colouring, ids
            scene, *others = run_scenes(pipeline, layout, shown, beside, view, self.classes)
            scene = annotated(scene, table, shown, view)
            if circled is not None:
                scene = replace(
                    scene, overlays=circle_overlays(pipeline, shown.run, layout, circled)
                )
            scenes = [scene, *others]
        return Draft(edit, settings, pipeline, records, scenes, problem, perf_counter() - began)

    def _records(
        self, pipeline: Pipeline, edit: Edit, settings: Settings, ids: Ints
    ) -> list[RunRecord]:
        records = [finished_record(pipeline, pipeline.settle(settings), self.colouring_for(ids))]
        for other in self.beside:
            own = edit.settings(without_branches(other.run.settings, pipeline.registry))
            before = carried_colouring(other.colouring, self.ids, ids)
            records.append(finished_record(pipeline, pipeline.settle(own), before))
        for number, record in enumerate(records, 1):
            record.number, record.row_ids = number, ids
            record.names = names_for(record, self.namings)
        return records

"""Replacing the document's rows with edited ones, as a step that can be undone."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from densiscope.api import Ints, Table
from densiscope.describe.cluster_names import Naming, names_for
from densiscope.describe.run_record import RunRecord
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.jobs import WRITING
from densiscope.gui.state.history import Revert
from densiscope.gui.state.inspector import Inspector
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.plot_model import PlotModel
from densiscope.gui.state.selection import Selection

_JOBS_INDEPENDENT_OF_ROWS = (WRITING, "plugins", "preload", "open", "recovery", "new rows")


class _Version(NamedTuple):
    """One version of the table, with its runs. A run is valid only for its own rows."""

    table: Table
    ids: Ints | None
    records: list[RunRecord]
    shown: RunRecord | None
    compared: list[RunRecord]
    picked: tuple[int, ...]
    classes: str | None = None  # The column that the runs were scored against.
    namings: tuple[Naming, ...] = ()  # The namings that the runs' names came from.


class Versions(Model):
    """Switches the document between versions of its table, for sketching and for Undo.

    `next_id` is greater than the id of every row that the document has ever had.
    """

    def __init__(
        self, shared: Shared, view: PlotModel, selection: Selection, inspector: Inspector
    ) -> None:
        super().__init__(shared)
        self._view, self._selection, self._inspector = view, selection, inspector
        self.next_id, self.is_edited = 0, False

    def reset(self) -> None:
        self.next_id, self.is_edited = len(self._document.source), False

    @property
    def ids(self) -> Ints:
        ids = self._document.row_ids
        return np.arange(len(self._document.source)) if ids is None else ids

    def add(
        self,
        pipeline: Pipeline,
        ids: Ints,
        settings: Settings,
        records: list[RunRecord],
        picked: int | None,
        *,
        keep_selection: bool,
    ) -> None:
        """Switch to edited rows, as an undoable step.

        `records` has the run to show and then the compared runs, or is empty if they are not ready.
        """
        self._history.note_edit(settings, partial(self._revert, self._current()))
        self.next_id = max(self.next_id, int(ids.max(initial=0)) + 1)
        shown, rows = next(iter(records), None), () if picked is None else (picked,)
        version = _Version(pipeline.table, ids, records, shown, records[1:], rows)
        self._install(version, pipeline, keep_selection)
        self._history.changed.emit()

    def reread(self, table: Table, settings: Settings) -> None:
        """Switch to the same rows read with other column kinds, as an undoable step.

        Runs that used a changed column are removed, and Undo brings them back.
        """
        assert self._document.pipeline
        before = self._current()
        changed = {
            name for name, each in table.columns.items() if each != before.table.columns[name]
        }
        kept = [
            each
            for each in before.records
            if not changed & each.run.settings.columns_read(before.table)
        ]
        shown = before.shown if before.shown in kept else None
        self._history.note_edit(settings, partial(self._revert, before))
        version = before._replace(table=table, records=kept, shown=shown, compared=[], picked=())
        self._install(version, Pipeline(table, self._document.pipeline.registry), True)
        self._history.changed.emit()

    def reshape(self, pipeline: Pipeline) -> None:
        """Switch to another shape of the same table. The runs stay listed, and none is shown."""
        document, runs, view = self._document, self._runs, self._view
        self._inspector.clear()
        self._jobs.cancel_except(*_JOBS_INDEPENDENT_OF_ROWS)
        document.pipeline = pipeline
        runs.replace_all(runs.records, None, [])
        self._selection.reset()
        view.layout = None
        view.follow_rows()
        if not {view.chosen.x, view.chosen.y, view.chosen.z} <= {None, *pipeline.table.columns}:
            view.chosen = replace(view.chosen, kind="", x=None, y=None, z=None, bounds=())
        self._announce()

    def _current(self) -> _Version:
        document, runs = self._document, self._runs
        of_runs = list(runs.records), runs.shown, list(runs.compared)
        picked, classes = self._inspector.rows, document.class_column
        return _Version(document.source, document.row_ids, *of_runs, picked, classes, runs.namings)

    def _revert(self, version: _Version) -> Revert:
        assert self._document.pipeline
        left = self._current()
        for record in version.records if version.classes != left.classes else ():
            record.scores = []
        for record in version.records if version.namings != left.namings else ():
            record.names = names_for(record, left.namings)
        self._install(version, Pipeline(version.table, self._document.pipeline.registry), False)
        return partial(self._revert, left)

    def _install(self, version: _Version, pipeline: Pipeline, keep_selection: bool) -> None:
        """Put a version into all the models. Signals are sent once every model is updated."""
        document, runs, selection = self._document, self._runs, self._selection
        if len(self._inspector.rows) > 1:
            self._inspector.clear()  # So that their chain is no longer looked for.
        self._jobs.cancel_except(*_JOBS_INDEPENDENT_OF_ROWS)
        document.pipeline, document.row_ids = pipeline.shaped(self._history.settings), version.ids
        self.is_edited |= version.ids is not None
        runs.replace_all(version.records, version.shown, version.compared)
        selection.reset(selection.rows if keep_selection else None)
        self._inspector.rows, self._inspector.pointed = version.picked[:1], ()
        self._view.follow_rows()
        document.set_modified(True)
        self._announce()
        self._view.lay_out(self._history.settings)

    def _announce(self) -> None:
        for signal in (
            *(self._document.rows_changed, self._runs.shown_changed, self._runs.list_changed),
            *(self._view.changed, self._selection.changed),
        ):
            signal.emit()

"""Editing the shown run's clusters by hand."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Flags, Result
from densiscope.describe.cluster_names import Naming
from densiscope.describe.run_record import RunRecord, make_record
from densiscope.engine.edit_language import Edit, Merge, Split
from densiscope.engine.reasons import Reason
from densiscope.gui.state.inspector import Inspector
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.notices import Notice, Notices, Offer
from densiscope.gui.state.runner import Runner
from densiscope.gui.state.selection import Selection
from densiscope.refine.chain import with_edit
from densiscope.refine.hand_edits import move_of, names_after

_ENDED = "The clusters have changed, so your edits by hand were not applied to this result."


class ClusterEditing(Model):
    """Merges, splits and moves what is selected, or else the picked rows. Each is one Undo step.

    `offers` is the banner in which it says that a change of settings has ended the edits.
    """

    def __init__(
        self,
        shared: Shared,
        offers: Notices,
        runner: Runner,
        selection: Selection,
        inspector: Inspector,
    ) -> None:
        super().__init__(shared)
        self._offers, self._runner = offers, runner
        self._selection, self._inspector = selection, inspector
        self._touched: tuple[object, object, list[int]] = None, None, []
        self._edited_depth: int | None = None  # The Undo steps there were while edits were shown.
        self._document.opened.connect(self._forget_edits)
        self._runs.shown_changed.connect(self._follow_run)

    @property
    def is_ready(self) -> bool:
        """Whether there is a run to edit, and no other is about to replace it."""
        return bool(self._runs.shown) and not self._jobs.is_running("cluster")

    @property
    def has_rows(self) -> bool:
        return self.is_ready and (self._selection.rows is not None or bool(self._inspector.rows))

    @property
    def clusters(self) -> list[int]:
        """The clusters that the selected rows are in, or else the picked rows."""
        if not (self.has_rows and (shown := self._runs.shown)):
            return []
        labels, rows = shown.run.result.labels, self._selection.rows
        if rows is None:
            return sorted({int(labels[row]) for row in self._inspector.rows} - {NOISE, EXCLUDED})
        if self._touched[0] is not labels or self._touched[1] is not rows:
            counts = np.bincount(labels[rows] - EXCLUDED, minlength=2)[2:]
            self._touched = labels, rows, np.flatnonzero(counts).tolist()
        return self._touched[2]

    def merge(self, *others: int) -> None:
        """Merge the chosen clusters, and any `others`."""
        clusters = tuple(sorted({*self.clusters, *others}))
        self.apply(lambda _: Merge(clusters))

    def split(self, parts: int | None = None) -> None:
        (cluster,) = self.clusters
        self.apply(lambda _: Split(cluster, parts))

    def move(self, to: int) -> None:
        """Move the chosen rows to a cluster, to `NOISE` or to `NEW`."""
        selected, picked = self._selection.rows, list(self._inspector.rows)

        def edit(result: Result) -> Edit:
            rows: Flags = np.zeros(len(result.labels), bool) if selected is None else selected
            if selected is None:
                rows[picked] = True
            # A lasso also takes in rows that were not clustered.
            return move_of(result, rows & (result.labels != EXCLUDED), to)

        self.apply(edit)

    def remove_all(self) -> None:
        self._edited_depth = None
        self._history.change(replace(self._history.settings, edits=""))

    def apply(self, edit_of: Callable[[Result], Edit]) -> None:
        """Make the edit that `edit_of` gives for the shown result."""
        pipeline, shown = self._document.pipeline, self._runs.shown
        if not (pipeline and shown and self.is_ready):
            return
        run, asked = shown.run, shown.asked
        if run.reason.is_provisional:  # The user has settled for these clusters.
            run = replace(run, reason=Reason(choices=run.reason.choices))
            asked = replace(asked, parameters=run.settings.parameters, left_open=())
        self._jobs.cancel("refine")

        def work() -> tuple[RunRecord, dict[int, str]]:
            edited = with_edit(pipeline, run, edit_of(run.result))
            settings = replace(asked, edits=edited.settings.edits)
            record = make_record(pipeline, settings, shown.colouring, edited)
            return record, names_after(shown.names, run, edited)

        def done(found: tuple[RunRecord, dict[int, str]]) -> None:
            record, names = self._runs.keep(found[0]), found[1]
            self._runs.namings += tuple(
                Naming(record, cluster, name)
                for cluster, name in names.items()
                if record.names.get(cluster) != name
            )
            record.names = names
            self._selection.clear()
            self._runner.restore(record)

        self._jobs.start("cluster", work, done)

    def _forget_edits(self) -> None:
        self._edited_depth = None
        self._withdraw_notice()

    def _follow_run(self) -> None:
        """Say so if the edits have gone, other than by Undo or by removing them."""
        history, shown, depth = self._history, self._runs.shown, self._edited_depth
        if not shown:
            return
        self._edited_depth = len(history.past) if shown.run.settings.edits else None
        if self._edited_depth is not None:
            self._withdraw_notice()
        elif depth is not None and len(history.past) > depth:

            def undo() -> None:
                while len(history.past) > depth:
                    history.undo()

            self._offers.show(Notice(_ENDED, offer=Offer("Undo", undo)))

    def _withdraw_notice(self) -> None:
        if self._offers.current and self._offers.current.text == _ENDED:
            self._offers.show(None)

"""Computing the cluster table and the column profiles of the shown run, in the background."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, Signal

from densiscope.api import Ints
from densiscope.describe.cluster_values import rates_among
from densiscope.describe.findings import Findings, cluster_counts
from densiscope.describe.run_record import RunRecord
from densiscope.gui.state.model import Model, Shared
from densiscope.storage.exporting import clipboard_text

if TYPE_CHECKING:
    import polars as pl

    from densiscope.describe.profiles import Profiles


class Describer(Model):
    """Holds the shown run's cluster table and profiles.

    `clusters` is the cluster table of `record`, with its totals, or None if there is no run. At
    first only its counts are filled in, and `profiles` is None. It has only a few columns
    while `is_brief`. `changed` is emitted for a new run or a new order of clusters, and `filled`
    when the same lines have new cells.
    """

    changed = Signal()
    filled = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.record: RunRecord | None = None
        self.findings: Findings | None = None
        self.clusters: pl.DataFrame | None = None
        self.profiles: Profiles | None = None
        self.is_brief = True
        self._shows_stability = False
        self._measured: Findings | None = None  # Its stability was asked for, if then cancelled.
        self._described: object = None
        # With many rows, the plot gets the cores first.
        self._pause = QTimer(self, singleShot=True, interval=250)
        self._pause.timeout.connect(self._describe_unless_refining)
        self._runs.shown_changed.connect(self._follow_run)
        self._runs.names_changed.connect(self._follow_names)

    def describe(self) -> None:
        self._pause.stop()
        if not (findings := self.findings):
            return

        def done(clusters: pl.DataFrame) -> None:
            before, self.clusters, self.profiles = self.clusters, clusters, findings.profiles
            if before is None or not before["cluster"].equals(clusters["cluster"]):
                self.changed.emit()
            self._follow_names()
            self._measure_stability()

        work = partial(findings.clusters, totals=True, brief=self.is_brief)
        self._jobs.start("describe", work, done, quiet=self.is_brief)

    def show_all_columns(self, is_on: bool) -> None:
        self.is_brief = not is_on
        self.describe()

    @property
    def rates(self) -> set[str]:
        """The names of the table's columns that are rates."""
        return rates_among(self.record.run.settings.measures) if self.record else set()

    def show_stability(self, is_on: bool) -> None:
        """Start or stop measuring each run's stability. It is worth its 20 runs only if seen."""
        self._shows_stability, self._measured = is_on, None
        if is_on:
            self._measure_stability()
        else:
            self._jobs.cancel("stability")

    def _measure_stability(self) -> None:
        """Measure the stability once the rest of the table is there, and then add its columns."""
        findings = self.findings
        if not (self._shows_stability and findings and self.profiles and len(findings.sizes)):
            return
        if findings is not self._measured and findings.known_stability is None:
            self._measured = findings
            self._jobs.start("stability", findings.stability, lambda _: self.describe())

    def default_names(self, record: RunRecord | None) -> Mapping[int, str]:
        """Return the default names to draw on a run's plot, or none until they are known."""
        return self.profiles.names.descriptive if self.profiles and record is self.record else {}

    def as_text(self, frame: pl.DataFrame) -> str:
        """Return a data frame as text for the clipboard."""
        assert self._document.pipeline
        return clipboard_text(frame, self._document.pipeline.registry)

    def _describe_unless_refining(self) -> None:
        """Describe the run, or wait if it is a quick result that is about to be replaced.

        Describing a quick result would only delay the run that replaces it.
        """
        if self._jobs.is_running("refine"):
            self._pause.start()
        else:
            self.describe()

    def _follow_run(self) -> None:
        document, pipeline, record = self._document, self._document.pipeline, self._runs.shown
        roles = document.name_column, document.class_column
        if (described := (pipeline, record, record and record.run, roles)) == self._described:
            return
        self._jobs.cancel("describe", "stability")
        self._described, self.record, self.profiles = described, record, None
        if pipeline and record:
            self.findings = Findings(pipeline, record.run, roles)
            # Keep the last run's other columns, empty, so the view keeps its scroll and sort.
            counts, last = self._counts(record), self.clusters
            blank = [] if last is None else last[:, counts.width :].clear(len(counts)).get_columns()
            self.clusters = counts.hstack(blank)
        else:
            self.findings = self.clusters = None
        self.changed.emit()
        if document.is_small:
            self.describe()
        else:
            self._pause.start()

    def _follow_names(self) -> None:
        if self.record and self.clusters is not None:
            order = self.clusters["cluster"][:-2].to_numpy()
            self.clusters = self.clusters.with_columns(self._counts(self.record, order)["name"])
            if self.profiles:
                self.clusters = self.profiles.names.filled_in(self.clusters)
            self.filled.emit()

    def _counts(self, record: RunRecord, order: Ints | None = None) -> pl.DataFrame:
        return cluster_counts(record.sizes, record.run.used_count, record.names, order)

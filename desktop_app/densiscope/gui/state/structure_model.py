"""Computing the shown run's cluster tree chart and its reachability plot."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Signal

from densiscope.api import NONE, Value
from densiscope.describe.run_record import RunRecord
from densiscope.engine.run import find_hierarchy
from densiscope.engine.setting_changes import without_branches
from densiscope.gui.state.model import Model, Shared
from densiscope.picture.charts.cluster_tree import BranchChart, branch_chart
from densiscope.picture.charts.reachability import ReachabilityPlot, reachability_plot


class Structure(Model):
    """Computes the charts in the background, while a caller of `want` needs them.

    `record` is the run that the charts show. They are kept until a newer run's charts are ready.
    """

    changed = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._wanted_by: set[object] = set()
        self._take(None, None, None)
        self._document.opened.connect(lambda: self._take(None, None, None))
        self._document.rows_changed.connect(lambda: self._take(None, None, None))
        self._runs.shown_changed.connect(self._refresh)

    def want(self, who: object, wanted: bool) -> None:
        """Say whether `who` needs the charts from now on."""
        self._wanted_by = self._wanted_by | {who} if wanted else self._wanted_by - {who}
        self._refresh()

    @property
    def unit(self) -> str:
        """The unit of the charts' eps, or "" if it has none."""
        pipeline, record = self._document.pipeline, self.record
        return pipeline.distance_unit(record.run.settings) if pipeline and record else ""

    @property
    def kept_by_hand(self) -> Value:
        """The current settings' list of branches to keep, or None."""
        name = self.tree.tree.parameter if self.tree else ""
        return self._history.settings.parameters.get(name)

    def toggle(self, branch: int) -> None:
        """Make a branch a cluster, or split it into its sub-branches if it is a cluster already.

        This changes the settings, which starts a new run.
        """
        if not (self.tree and self.tree.tree.parameter and self._is_current):
            return
        tree = self.tree.tree
        if chosen := self.kept_by_hand:  # The run for the last click may be under way still.
            tree = replace(tree, labels=np.where(tree.named_in(str(chosen)), 0, NONE))
        self._history.set_parameters(tree.toggled(branch))

    def choose_automatically(self) -> None:
        if self.tree:
            self._history.set_parameters({self.tree.tree.parameter: None})

    @property
    def _is_current(self) -> bool:
        """Whether the current settings give the shown tree, ignoring which branches they keep."""
        pipeline, record = self._document.pipeline, self.record
        if not (pipeline and record):
            return False
        current = without_branches(self._history.settings, pipeline.registry)
        asked = without_branches(record.asked, pipeline.registry)
        suggested = {name: record.run.settings.parameters[name] for name in record.run.suggested}
        return current in (asked, replace(asked, parameters=suggested | dict(asked.parameters)))

    def _refresh(self) -> None:
        shown, record, earlier = self._shown, self._runs.shown, self.tree
        self._jobs.cancel("structure")
        if record is self.record:
            return
        algorithm = shown and shown.algorithm
        has_chart = algorithm and (algorithm.hierarchy or algorithm.ordering)
        if not (shown and record and has_chart and self._wanted_by):
            self._take(None, None, None)
            return

        def work() -> tuple[BranchChart | None, ReachabilityPlot | None]:
            registry, ordering = shown.pipeline.registry, shown.algorithm.ordering
            has_tree = shown.algorithm.hierarchy
            tree = find_hierarchy(shown.dataset(), shown.run, registry) if has_tree else None
            return (
                branch_chart(tree, record.colours, earlier) if tree else None,
                reachability_plot(record.colouring, ordering) if ordering else None,
            )

        self._jobs.start("structure", work, lambda charts: self._take(record, *charts))

    def _take(
        self,
        record: RunRecord | None,
        tree: BranchChart | None,
        reachability: ReachabilityPlot | None,
    ) -> None:
        self.record, self.tree, self.reachability = record, tree, reachability
        self.changed.emit()

"""The rows that are selected."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Signal

from densiscope.api import Flags, Ints, Result
from densiscope.gui.state.model import Model, Shared


class Selection(Model):
    """The selected rows, and the rows that are highlighted for a moment.

    `rows` is a mask of the selected rows, or None. `owner` is the panel that selected them. `lit`
    is a mask of rows that are highlighted in place of the selection, as while the mouse is over a
    branch. `clusters` has the selected clusters' labels, if the rows were selected by cluster.
    """

    changed = Signal()
    lit_changed = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.reset()
        self._runs.shown_changed.connect(self._drop_stale_clusters)

    def reset(self, rows: Flags | None = None) -> None:
        """Set the selection to `rows`, or to nothing. Emits no signal."""
        self.rows = rows
        self.owner: object = None
        self.lit: Flags | None = None
        self.clusters: Ints = np.empty(0, int)
        self._labels: Ints | None = None

    def select(self, find: Callable[[], Flags] | None, owner: object = None) -> None:
        """Select the rows in the mask that `find` returns, or none.

        It may run in the background.
        """
        self.owner, self.clusters, self._labels = owner, self.clusters[:0], None
        self._find(find)

    def select_clusters(self, result: Result, clusters: Ints, owner: object = None) -> None:
        """Select the rows of some clusters, or of the noise, for as long as `result` is shown."""
        self.owner, self.clusters, self._labels = owner, clusters, result.labels

        def members() -> Flags:
            chosen = np.zeros(result.cluster_count + 2, bool)
            chosen[clusters] = True
            return chosen[result.labels]

        self._find(members)

    def _drop_stale_clusters(self) -> None:
        shown = self._runs.shown
        if self._labels is not None and not (shown and shown.run.result.labels is self._labels):
            self.clear()

    def _find(self, find: Callable[[], Flags] | None) -> None:
        def work() -> Flags | None:
            flags = find() if find else None
            return flags if flags is not None and flags.any() else None

        self._jobs.start("select", work, self._take, inline=self._document.is_small or not find)

    def clear(self) -> None:
        self.select(None)

    def light(self, find: Callable[[], Flags] | None) -> None:
        """Highlight the rows in the mask that `find` returns, or none.

        `find` may run in the background.
        """

        def take(rows: Flags | None) -> None:
            self.lit = rows
            self.lit_changed.emit()

        inline = self._document.is_small or not find
        self._jobs.start("light", find or type(None), take, quiet=True, patient=True, inline=inline)

    def _take(self, rows: Flags | None) -> None:
        self.rows = rows
        self.changed.emit()

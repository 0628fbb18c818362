"""The rows that are selected."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from densiscope.api import Flags
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.document import Document


class Selection(QObject):
    """The selected rows.

    `rows` has a flag for each row, or is None. `owner` is the panel that selected them. `lit`
    flags rows that stand out in their place for a moment, as while the mouse is on a branch.
    """

    changed = Signal()
    lit_changed = Signal()

    def __init__(self, jobs: Jobs, document: Document) -> None:
        super().__init__(document)
        self._jobs, self._document = jobs, document
        self.reset()

    def reset(self) -> None:
        """Select nothing, without a signal."""
        self.rows: Flags | None = None
        self.owner: object = None
        self.lit: Flags | None = None

    def select(self, find: Callable[[], Flags] | None, owner: object = None) -> None:
        """Select the rows that `find` flags, or none. `find` may run in the background."""
        self.owner = owner

        def work() -> Flags | None:
            flags = find() if find else None
            return flags if flags is not None and flags.any() else None

        self._jobs.start("select", work, self._take, inline=self._document.is_small or not find)

    def clear(self) -> None:
        self.select(None)

    def light(self, find: Callable[[], Flags] | None) -> None:
        """Light the rows that `find` flags, or none. `find` may run in the background."""

        def take(rows: Flags | None) -> None:
            self.lit = rows
            self.lit_changed.emit()

        inline = self._document.is_small or not find
        self._jobs.start("light", find or type(None), take, quiet=True, patient=True, inline=inline)

    def _take(self, rows: Flags | None) -> None:
        self.rows = rows
        self.changed.emit()

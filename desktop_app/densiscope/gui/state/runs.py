"""The runs so far, and which of them the plot shows."""

from PySide6.QtCore import QObject, Signal

from densiscope.describe.cluster_colours import Colouring
from densiscope.describe.cluster_names import Naming, names_for
from densiscope.describe.run_record import RunRecord
from densiscope.gui.state.document import Document

MOST_COMPARED = 2
_MOST_RUNS = 50
_ROWS_IN_ALL_RUNS = 60_000_000


class Runs(QObject):
    """The list of runs, the run that is `shown`, and the runs that are `compared` with it.

    `preview` colours the plot in place of `shown` while the user drags a setting. `namings` are the
    names that the user has given to clusters, from which a new run's clusters get their names.
    """

    list_changed = Signal()
    shown_changed = Signal()
    preview_changed = Signal()
    names_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.reset([], None, ())
        document.roles_changed.connect(self._forget_scores)

    def reset(
        self, records: list[RunRecord], shown_number: int | None, namings: tuple[Naming, ...]
    ) -> None:
        """Replace the runs with a project's. Emits no signal."""
        self.records = list(records)
        self.saved = list(records)  # These are never dropped to make room for newer runs.
        self.shown = next((each for each in records if each.number == shown_number), None)
        self.namings = namings
        self.compared: list[RunRecord] = []
        self.preview: Colouring | None = None

    def replace_all(
        self, records: list[RunRecord], shown: RunRecord | None, compared: list[RunRecord]
    ) -> None:
        """Replace the runs with those of another version of the rows. Emits no signal."""
        self.records, self.shown, self.compared = list(records), shown, list(compared)
        self.preview = None

    @property
    def colouring(self) -> Colouring | None:
        """The result on the plot, and its clusters' colours."""
        return self.preview or (self.shown.colouring if self.shown else None)

    def keep(self, record: RunRecord) -> RunRecord:
        """Add a record to the list. Returns it, or the earlier record that it repeats."""
        for earlier in self.records:
            if record.repeats(earlier):
                earlier.asked, earlier.run = record.asked, record.run
                return earlier
        record.number = 1 + max((each.number for each in self.records), default=0)
        record.row_ids = self._document.row_ids
        record.names = names_for(record, self.namings)
        needed = self.shown, *self.compared, *self.saved
        spare = [each for each in self.records if each not in needed]
        if len(spare) + 2 > max(4, min(_MOST_RUNS, _ROWS_IN_ALL_RUNS // len(self._document.table))):
            self.records.remove(spare[0])
        if self.records:  # The first run is no work to save: opening the file repeats it.
            self._document.set_modified(True)
        self.records.append(record)
        self.list_changed.emit()
        return record

    def forget(self, record: RunRecord) -> None:
        """Drop a run that a better run replaces, unless it has named clusters or has been saved."""
        if record in self.records[-1:] and not (record.names or record in self.saved):
            self.records.pop()

    def show(self, record: RunRecord) -> None:
        self.shown, self.preview = record, None
        self.compare(self.compared)

    def compare(self, records: list[RunRecord]) -> None:
        """Choose the runs to plot side by side with the shown run. They must have its shape."""
        shape = self.shown.run.settings.shape if self.shown else None
        alike = [each for each in records if shape in (None, each.run.settings.shape)]
        self.compared = [each for each in alike if each is not self.shown][:MOST_COMPARED]
        self.shown_changed.emit()

    def show_preview(self, preview: Colouring | None) -> None:
        self.preview = preview
        self.preview_changed.emit()

    def _forget_scores(self) -> None:
        for record in self.records:
            record.scores = []
        self.shown_changed.emit()

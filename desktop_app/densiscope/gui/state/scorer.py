"""Computing quality scores for the shown and compared runs, once the user has paused."""

from PySide6.QtCore import QObject, QTimer, Signal

from densiscope.describe.scores import Score, score
from densiscope.engine.checking import missing_plugins
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.document import Document
from densiscope.gui.state.runs import Runs


class Scorer(QObject):
    scored = Signal()

    def __init__(self, jobs: Jobs, document: Document, runs: Runs) -> None:
        super().__init__(document)
        self._jobs, self._document, self._runs = jobs, document, runs
        self._pause = QTimer(self, singleShot=True, interval=400)
        self._pause.timeout.connect(self.score_next)
        runs.shown_changed.connect(self._wait)

    def score_next(self) -> None:
        document, pipeline, shown = self._document, self._document.pipeline, self._runs.shown
        if not (pipeline and shown) or self._jobs.is_running("cluster"):
            return
        # Only the shown run's index is cached, and building another would discard it.
        waiting = [
            each
            for each in (shown, *self._runs.compared)
            if not (each.scores or missing_plugins(each.run.settings, pipeline.registry))
            and pipeline.dataset_key(each.asked) == pipeline.dataset_key(shown.asked)
        ]
        if not waiting:
            return
        record = waiting[0]
        classes = document.table.cells[document.class_column] if document.class_column else None

        def work() -> list[Score]:
            return score(pipeline.dataset(record.run.settings), record.run, classes)

        def done(scores: list[Score]) -> None:
            record.scores = scores
            self.scored.emit()
            self.score_next()

        def failed(message: str) -> None:
            done([Score("Scores", None, message)])

        self._jobs.start("score", work, done, failed=failed, quiet=True)

    def _wait(self) -> None:
        self._jobs.cancel("score")
        self._pause.start()

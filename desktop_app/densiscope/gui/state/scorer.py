"""Computing quality scores for the shown and compared runs, once the user has paused."""

from PySide6.QtCore import QTimer, Signal

from densiscope.describe.scores import Score, score
from densiscope.engine.checking import missing_plugins
from densiscope.gui.state.model import Model, Shared


class Scorer(Model):
    scored = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._pause = QTimer(self, singleShot=True, interval=400)
        self._pause.timeout.connect(self.score_next)
        self._runs.shown_changed.connect(self._wait)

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

"""What helps to choose and judge settings: k-distances, the eps landscape, and scores."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from densiscope.api import Floats, Ints, Result
from densiscope.data.project import Record
from densiscope.gui.records import colours_for
from densiscope.gui.session import Session
from densiscope.settings import Settings

if TYPE_CHECKING:
    from densiscope.analysis.heat import HeatMap
    from densiscope.analysis.landscape import Landscape

_CHANNELS = ("k_distances", "landscape", "heat", "preview")


def usable(session: Session, record: Record | None) -> bool:
    """Whether a run's plugins are here, so that its index can be had."""
    registry = session.registry
    return bool(
        record
        and record.run.settings.metric in registry.metrics
        and record.run.settings.algorithm in registry.algorithms
    )


class EpsAids(QObject):
    """They are worked out only while something has asked for them, and survive a change of eps."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._wanted_by: set[str] = set()
        self._key: object = None
        self._clear()
        session.result_changed.connect(self.refresh)

    def _clear(self) -> None:
        self.k_distances: tuple[Floats, Floats] | None = None
        self.landscape: Landscape | None = None
        self.heat: HeatMap | None = None

    def want(self, who: str, wanted: bool) -> None:
        self._wanted_by = self._wanted_by | {who} if wanted else self._wanted_by - {who}
        self.refresh()

    def refresh(self) -> None:
        session, shown = self._session, self._session.shown
        settings = shown.run.settings if shown and usable(session, shown) else Settings()
        eps, min_samples = settings.parameters.get("eps"), settings.parameters.get("min_samples")
        key = None
        if session.pipeline and isinstance(eps, float) and isinstance(min_samples, int):
            key = session.pipeline, min_samples, session.pipeline.key(settings)
        if key != self._key or not self._wanted_by:
            session.jobs.cancel(*_CHANNELS)
        if key != self._key:
            self._key = key
            self._clear()
            self.changed.emit()
        if self._wanted_by and isinstance(eps, float) and isinstance(min_samples, int):
            self._start_missing(settings, eps, min_samples)

    def _start_missing(self, settings: Settings, eps: float, min_samples: int) -> None:
        """One at a time, the quickest first."""
        pipeline = self._session.pipeline
        assert pipeline

        def k_distances() -> tuple[Floats, Floats]:
            from densiscope.analysis.kdistance import curve

            return curve(pipeline.dataset(settings), min_samples)

        def landscape() -> Landscape:
            from densiscope.analysis.landscape import Landscape

            found = Landscape(pipeline.dataset(settings), min_samples)
            _ = found.stable_ranges  # Worked out here, off the main thread.
            return found

        def heat() -> HeatMap:
            from densiscope.analysis.heat import heat_map

            return heat_map(pipeline.dataset(settings), min_samples, eps)

        if self.k_distances is None:
            self._start("k_distances", k_distances)
        elif self.landscape is None:
            self._start("landscape", landscape)
        elif self.heat is None:
            self._start("heat", heat)

    def _start(self, attribute: str, work: Callable[[], object]) -> None:
        def done(found: object) -> None:
            setattr(self, attribute, found)
            self.changed.emit()
            self.refresh()

        if not self._session.jobs.is_running(attribute):
            self._session.jobs.start(attribute, work, done)

    def preview(self, eps: float) -> None:
        """Recolour the plot for an eps that is being dragged, from the landscape."""
        session, landscape, before = self._session, self.landscape, self._session.colouring
        if landscape and session.settings.algorithm == "dbscan":

            def work() -> tuple[Result, Ints]:
                result = landscape.preview(eps)
                return result, colours_for(result, landscape.dataset, before)

            session.jobs.start("preview", work, session.show_preview, quiet=True, patient=True)

    def choose(self, eps: float, min_samples: int | None = None) -> None:
        session = self._session
        session.jobs.cancel("preview")
        chosen = {"eps": eps} if min_samples is None else {"eps": eps, "min_samples": min_samples}
        session.set_parameters(chosen)
        if not session.jobs.is_running("cluster"):
            session.show_preview(None)


class Scorer(QObject):
    """Scores the runs on show, once the user has paused."""

    scored = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._pause = QTimer(self, singleShot=True, interval=400)
        self._pause.timeout.connect(self.score_next)
        session.result_changed.connect(self._wait)

    def _wait(self) -> None:
        self._session.jobs.cancel("score")
        self._pause.start()

    def score_next(self) -> None:
        session, pipeline = self._session, self._session.pipeline
        if not (pipeline and session.shown) or session.jobs.is_running("cluster"):
            return
        # Only the shown run's index is at hand, and building another would discard it.
        key = pipeline.key(session.shown.asked)
        waiting = [
            r for r in (session.shown, *session.compared) if usable(session, r) and not r.scores
        ]
        record = next((r for r in waiting if pipeline.key(r.asked) == key), None)
        if not record:
            return
        classes = session.table.cells[session.class_column] if session.class_column else None

        def work() -> list[tuple[str, float | None, str]]:
            from densiscope.analysis.scores import score

            scores = score(pipeline.dataset(record.run.settings), record.run, classes)
            return [(each.name, each.value, each.note) for each in scores]

        def done(scores: list[tuple[str, float | None, str]]) -> None:
            record.scores = scores
            self.scored.emit()
            self.score_next()

        def failed(message: str) -> None:
            done([("Scores", None, message)])

        session.jobs.start("score", work, done, failed=failed, quiet=True)

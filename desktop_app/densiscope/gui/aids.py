"""What helps to choose and judge settings: k-distances, the eps landscape, and scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from densiscope.api import Floats, Ints, Result
from densiscope.data.project import Record
from densiscope.gui.records import colours_for
from densiscope.gui.session import Session
from densiscope.pipeline import Dataset
from densiscope.settings import Settings

if TYPE_CHECKING:
    from densiscope.analysis.landscape import Curves, HeatMap, Landscape

_CHANNELS = ("k-distance", "landscape", "heat", "preview")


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
        self.curves: Curves | None = None
        self.heat: HeatMap | None = None

    def want(self, who: str, wanted: bool) -> None:
        self._wanted_by = self._wanted_by | {who} if wanted else self._wanted_by - {who}
        self.refresh()

    def refresh(self) -> None:
        session, shown = self._session, self._session.shown
        settings = shown.run.settings if shown and usable(session, shown) else Settings()
        eps, min_samples = settings.parameters.get("eps"), settings.parameters.get("min_samples")
        key = None
        if isinstance(eps, float) and isinstance(min_samples, int):
            of_metric = session.registry.metrics[settings.metric].parameters
            values = {each.name: settings.parameters.get(each.name) for each in of_metric}
            key = session.pipeline, min_samples, replace(settings, algorithm="", parameters=values)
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
        pipeline, jobs = self._session.pipeline, self._session.jobs
        assert pipeline

        def k_distances(dataset: Dataset) -> dict[str, Any]:
            from densiscope.analysis.kdistance import curve

            return {"k_distances": curve(dataset, min_samples)}

        def landscape(dataset: Dataset) -> dict[str, Any]:
            from densiscope.analysis.landscape import Landscape

            found = Landscape(dataset, min_samples)
            _ = found.stable_ranges
            return {"landscape": found, "curves": found.curves()}

        def heat(dataset: Dataset) -> dict[str, Any]:
            from densiscope.analysis.landscape import heat_map

            return {"heat": heat_map(dataset, min_samples, eps)}

        stages: list[tuple[str, object, Callable[[Dataset], dict[str, Any]]]] = [
            ("k-distance", self.k_distances, k_distances),
            ("landscape", self.landscape, landscape),
            ("heat", self.heat, heat),
        ]
        missing = next(((name, make) for name, have, make in stages if have is None), None)
        if missing and not jobs.is_running(missing[0]):
            jobs.start(missing[0], lambda: missing[1](pipeline.dataset(settings)), self._take)

    def _take(self, found: dict[str, Any]) -> None:
        vars(self).update(found)
        self.changed.emit()
        self.refresh()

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
        waiting = [r for r in (session.shown, *session.compared) if r and not r.scores]
        # Only the index in use is at hand, and building another would discard it.
        record = next((r for r in waiting if usable(session, r) and _same_points(r, session)), None)
        if not (record and pipeline) or session.jobs.is_running("cluster"):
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


def _same_points(record: Record, session: Session) -> bool:
    return replace(record.asked, algorithm="", parameters={}) == replace(
        session.settings, algorithm="", parameters={}
    )

"""Searching for alternatives to the suggested clustering, while their panel is open."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import Signal

from densiscope.describe.cluster_colours import Colouring
from densiscope.describe.run_record import RunRecord
from densiscope.engine.checking import missing_plugins
from densiscope.engine.setting_changes import without_suggestible
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.state.model import Model, Shared
from densiscope.picture.layout.layout_building import make_layout
from densiscope.picture.layout.starting_view import best_view
from densiscope.picture.scenes.scene import Scene, clustered
from densiscope.refine.chain import finished_record
from densiscope.suggest.alternatives import find_alternatives

_CHANNEL = "alternatives"


class Offered(NamedTuple):
    """One alternative clustering: its title, its run, and the scene for its thumbnail."""

    title: str
    record: RunRecord
    scene: Scene


class Alternatives(Model):
    """Finds the alternatives one at a time in the background, and lists them in `found`.

    The list stays as it is while the user adopts an alternative or tunes its parameters.
    """

    changed = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.found: list[Offered] = []
        self.is_complete = self._is_wanted = False
        self._pipeline: Pipeline | None = None
        self._asked = Settings()
        self._runs.shown_changed.connect(self._refresh)

    @property
    def is_searching(self) -> bool:
        return self._jobs.is_running(_CHANNEL)

    def want(self, wanted: bool) -> None:
        self._is_wanted = wanted
        self._refresh()

    def _refresh(self) -> None:
        pipeline, settings = self._document.pipeline, self._history.settings
        asked = [self._asked, *(each.record.asked for each in self.found)]
        is_current = (
            pipeline
            and pipeline is self._pipeline
            and _search_key(pipeline, settings) in [_search_key(pipeline, each) for each in asked]
        )
        if not (is_current and (self.is_complete or (self._is_wanted and self.is_searching))):
            self._jobs.cancel(_CHANNEL)
            self.found, self.is_complete, self._pipeline = [], False, pipeline
            self._asked = settings
            can_run = (
                pipeline and self._runs.shown and not missing_plugins(settings, pipeline.registry)
            )
            if self._is_wanted and pipeline and can_run:
                self._take_next(_offers(pipeline, settings, self._runs.colouring))
        self.changed.emit()

    def _take_next(self, offers: Iterator[Offered]) -> None:
        def done(offer: Offered | None) -> None:
            self.is_complete = offer is None
            if offer:
                self.found.append(offer)
                self._take_next(offers)
            self.changed.emit()

        self._jobs.start(_CHANNEL, lambda: next(offers, None), done)


def _search_key(pipeline: Pipeline, settings: Settings) -> Settings:
    """Return the part of the settings that the alternatives depend on."""
    asked = settings.with_open_reset()
    parameters = pipeline.dataset_key(asked).parameters
    return replace(asked, algorithm="", parameters=parameters, left_open=())


def _offers(pipeline: Pipeline, settings: Settings, before: Colouring | None) -> Iterator[Offered]:
    """Yield each alternative, coloured to match the colouring `before`."""
    deciding = pipeline.registry.algorithms[settings.algorithm].deciding_parameter
    if deciding not in settings.planning.filled:  # What a goal chose is its suggestion.
        settings = without_suggestible(settings, pipeline.registry)
    settings = pipeline.settle(replace(settings, edits=""))
    for number, (title, run) in enumerate(find_alternatives(pipeline, settings)):
        asked = replace(run.settings, left_open=settings.left_open)
        if not number:
            asked = settings.prepared_like(run.settings)
        record = finished_record(pipeline, asked, before, run)
        layout = make_layout(pipeline, run.settings, best_view(pipeline, record.run))
        yield Offered(title, record, clustered(layout, record.colouring))

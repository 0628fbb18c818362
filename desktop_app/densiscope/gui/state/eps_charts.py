"""The data behind Choose eps: the k-distances, the eps landscape and the heat map."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal

from densiscope.api import EPS, MIN_SAMPLES, Density, Floats
from densiscope.describe.cluster_colours import Colouring, colour_clusters
from densiscope.gui.state.model import Model, Shared, ShownRun
from densiscope.landscape.eps_landscape import Landscape
from densiscope.landscape.heat_map import HeatMap, heat_map
from densiscope.landscape.k_distances import curve
from densiscope.refine.chain import finish

_CHANNELS = ("k_distances", "landscape", "heat", "preview")


class EpsCharts(Model):
    """Computes the three charts of Choose eps in the background, and holds them.

    They are computed only while a caller of `want` needs them, and are kept when eps changes.
    `density` is the shown run's eps and MinPts. It is None if the algorithm lacks either, and then
    there are no charts.
    """

    changed = Signal()
    density_changed = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._wanted_by: set[object] = set()
        self._key: object = None
        self.density: Density | None = None
        self._clear()
        self._runs.shown_changed.connect(self._follow_run)

    @property
    def unit(self) -> str:
        """The unit of eps, or "" if it has none."""
        return shown.unit if (shown := self._shown) else ""

    def want(self, who: object, wanted: bool) -> None:
        """Say whether `who` needs the charts from now on."""
        self._wanted_by = self._wanted_by | {who} if wanted else self._wanted_by - {who}
        self._refresh()

    def preview(self, eps: float) -> None:
        """Recolour the plot while eps is dragged, if the algorithm's `follows_landscape` is set."""
        landscape, before, algorithm = self.landscape, self._runs.colouring, self._history.algorithm
        shown = self._shown
        if landscape and shown and algorithm and algorithm.follows_landscape:
            settings = replace(shown.run.settings, edits="")

            def work() -> Colouring:
                own = landscape.preview(eps)
                run = replace(shown.run, settings=settings, result=own, refinement=None)
                result = finish(shown.pipeline, run).result
                return colour_clusters(result, landscape.dataset, before, roughly=True)

            self._jobs.start("preview", work, self._runs.show_preview, quiet=True, patient=True)

    def choose(self, eps: float, min_samples: int | None = None) -> None:
        self._jobs.cancel("preview")
        count = {} if min_samples is None else {MIN_SAMPLES.name: min_samples}
        self._history.set_parameters({EPS.name: eps} | count)
        if not self._jobs.is_running("cluster"):
            self._runs.show_preview(None)

    def _clear(self) -> None:
        self.k_distances: tuple[Floats, Floats] | None = None
        self.landscape: Landscape | None = None
        self.heat: HeatMap | None = None

    def _follow_run(self) -> None:
        self._refresh()
        self.density_changed.emit()

    def _refresh(self) -> None:
        shown, key = self._shown, None
        self.density = shown.algorithm.density_in(shown.run.settings.parameters) if shown else None
        if shown and self.density:
            points = shown.pipeline.dataset_key(shown.run.settings)
            key = shown.pipeline, self.density.min_samples, points
        if key != self._key or not self._wanted_by:
            self._jobs.cancel(*_CHANNELS)
        if key != self._key:
            self._key = key
            self._clear()
            self.changed.emit()
        if self._wanted_by and shown and self.density:
            self._start_missing(shown, self.density)

    def _start_missing(self, shown: ShownRun, density: Density) -> None:
        """Start computing the quickest of the charts that are still missing."""

        def landscape() -> Landscape:
            found = Landscape(shown.dataset(), density.min_samples)
            _ = found.stable_ranges  # Fill this cached property now, off the main thread.
            return found

        if self.k_distances is None:
            self._start("k_distances", lambda: curve(shown.dataset(), density.min_samples))
        elif self.landscape is None:
            self._start("landscape", landscape)
        elif self.heat is None:
            self._start("heat", lambda: heat_map(shown.dataset(), density.min_samples, density.eps))

    def _start(self, attribute: str, work: Callable[[], object]) -> None:
        def done(found: object) -> None:
            setattr(self, attribute, found)
            self.changed.emit()
            self._refresh()

        if not self._jobs.is_running(attribute):
            self._jobs.start(attribute, work, done)

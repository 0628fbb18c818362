"""The base of the models that follow the open document, its settings and its runs."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject

from densiscope.api import Algorithm
from densiscope.describe.point_explanations import Namer
from densiscope.describe.run_descriptions import row_name
from densiscope.engine.checking import missing_plugins
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.jobs import Jobs
from densiscope.gui.state.document import Document
from densiscope.gui.state.history import History
from densiscope.gui.state.notices import Notices
from densiscope.gui.state.runs import Runs


@dataclass(frozen=True, eq=False)
class ShownRun:
    """A snapshot of the shown run with its pipeline and algorithm, for background jobs.

    `name(row)` is what to call a row in a sentence.
    """

    pipeline: Pipeline
    run: Run
    algorithm: Algorithm
    name: Namer

    @property
    def unit(self) -> str:
        """The unit of eps, or "" if it has none."""
        return self.pipeline.distance_unit(self.run.settings)

    def dataset(self) -> Dataset:
        """Return the run's dataset. Call it in a job, since it may have to build the index."""
        return self.pipeline.dataset(self.run.settings)


class Shared(NamedTuple):
    """What every model may use. A model that needs another model is given it separately."""

    jobs: Jobs
    notices: Notices
    document: Document
    history: History
    runs: Runs


class Model(QObject):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared.document)
        self._jobs, self._notices, self._document, self._history, self._runs = shared

    @property
    def _shown(self) -> ShownRun | None:
        """A snapshot of the shown run, or None if there is none or its plugin is missing."""
        pipeline, record = self._document.pipeline, self._runs.shown
        if not (pipeline and record) or missing_plugins(record.run.settings, pipeline.registry):
            return None
        settings = record.run.settings
        name = partial(row_name, pipeline.table, settings.columns, self._document.name_column)
        algorithm = pipeline.registry.algorithms[settings.algorithm]
        return ShownRun(pipeline, record.run, algorithm, name)

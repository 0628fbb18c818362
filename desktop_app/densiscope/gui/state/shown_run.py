"""A snapshot of the run on the plot, with everything that is needed to analyse it."""

from dataclasses import dataclass
from functools import partial

from densiscope.api import Algorithm
from densiscope.describe.point_explanations import Namer
from densiscope.describe.run_descriptions import row_name
from densiscope.engine.checking import missing_plugins
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run
from densiscope.engine.table_pipeline import Pipeline
from densiscope.gui.state.document import Document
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


def shown_run(document: Document, runs: Runs) -> ShownRun | None:
    """Return a snapshot of the shown run, or None if there is none or its plugin is missing."""
    pipeline, record = document.pipeline, runs.shown
    if not (pipeline and record) or missing_plugins(record.run.settings, pipeline.registry):
        return None
    settings = record.run.settings
    name = partial(row_name, pipeline.table, settings.columns, document.name_column)
    return ShownRun(pipeline, record.run, pipeline.registry.algorithms[settings.algorithm], name)

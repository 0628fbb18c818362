"""A run with all that the Runs list and a project keep of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from densiscope.analysis.scores import Score
from densiscope.api import Ints
from densiscope.engine.run import Run
from densiscope.engine.settings import Settings
from densiscope.pipeline.clustering import Pipeline, cluster_dataset
from densiscope.pipeline.colouring import Colouring, colour_clusters

if TYPE_CHECKING:
    import polars as pl


@dataclass(eq=False)
class RunRecord:
    """`asked` is what the user had set, without suggestions. `clusters` is the cluster table.

    `number` is the run's place in its list, from 1, or 0 while it is in no list.
    """

    number: int
    asked: Settings
    run: Run
    colours: Ints
    clusters: pl.DataFrame
    scores: list[Score] = field(default_factory=list)

    @property
    def colouring(self) -> Colouring:
        return Colouring(self.run.result, self.colours)

    def repeats(self, other: RunRecord) -> bool:
        """Whether two runs differ only in which of their values were suggested."""
        return self.run.settings == other.run.settings and np.array_equal(
            self.run.result.labels, other.run.result.labels
        )


def make_record(pipeline: Pipeline, settings: Settings, before: Colouring | None) -> RunRecord:
    """Run settled settings, colour the clusters to follow `before`, and make their table."""
    from densiscope.analysis.summary import cluster_table  # It loads polars.

    dataset = pipeline.dataset(settings)
    run = cluster_dataset(dataset, settings, pipeline.registry)
    colours = colour_clusters(run.result, dataset, before).colours
    return RunRecord(0, settings, run, colours, cluster_table(pipeline.table, dataset, run))

"""The record of a run that the Runs list shows and a project stores."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from densiscope.api import Ints
from densiscope.describe.cluster_colours import Colouring, colour_clusters
from densiscope.describe.cluster_statistics import cluster_sizes
from densiscope.describe.scores import Score
from densiscope.engine.run import Run
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline


@dataclass(eq=False)
class RunRecord:
    """An entry of the Runs list: a run with its colours, scores and names.

    `asked` is what the user had set, without suggested values. `sizes` are the clusters' rows.
    `number` is the run's number in the list, from 1, or 0 until it is added. `names` has the name
    that the user gave each cluster, for those that have one. `row_ids` tell the rows apart once
    the table has been sketched on; until then a row's id is its number.
    """

    number: int
    asked: Settings
    run: Run
    colours: Ints
    sizes: Ints
    scores: list[Score] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    row_ids: Ints | None = None
    keys: Ints | None = None  # Under `per`, the run's row for each row of the file.

    @property
    def colouring(self) -> Colouring:
        return Colouring(self.run.result, self.colours)

    @property
    def noise_count(self) -> int:
        return self.run.used_count - int(self.sizes.sum())

    def repeats(self, other: RunRecord) -> bool:
        """Whether two runs differ only in their measures, or in which values were suggested."""
        first, second = (each.run.settings.deciding_labels() for each in (self, other))
        return first == second and np.array_equal(self.run.result.labels, other.run.result.labels)


def make_record(
    pipeline: Pipeline, settings: Settings, before: Colouring | None, run: Run
) -> RunRecord:
    """Return the record of a finished run, for which the user asked with `settings`.

    A cluster that continues one of `before` keeps its colour.
    """
    dataset = pipeline.dataset(run.settings)
    if before and len(before.result.labels) != len(run.result.labels):
        before = None
    colours = colour_clusters(run.result, dataset, before).colours
    keys = pipeline.shaped(run.settings).shaping.keys
    return RunRecord(0, settings, run, colours, cluster_sizes(run.result), keys=keys)

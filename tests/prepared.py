"""A table with its dataset, ready to be run and analysed."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from densiscope.api import Table
from densiscope.describe.point_explanations import explain_row, find_neighbourhood
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import default_registry
from densiscope.suggest.suggester import run_with_suggestions
from support import PUBLIC_DATA


class prepared:
    def __init__(self, points, weights=None, **settings):
        frame = (
            points if isinstance(points, pl.DataFrame) else pl.DataFrame(np.array(points, float))
        )
        columns, weight = tuple(frame.columns), None if weights is None else "weight"
        self.table = Table.from_frame(
            frame.with_columns(weight=np.array(weights)) if weight else frame
        )
        self.pipeline = Pipeline(self.table, default_registry())
        self.table = self.pipeline.table
        self.settings = self.pipeline.settle(Settings(columns=columns, weights=weight, **settings))
        self.dataset = self.pipeline.dataset(self.settings)

    def run(self, algorithm="dbscan", **parameters):
        return run_with_suggestions(
            self.pipeline, replace(self.settings, algorithm=algorithm, parameters=parameters)
        )

    def around(self, run, row):
        algorithm = self.pipeline.registry.algorithms[run.settings.algorithm]
        return find_neighbourhood(self.dataset, run, algorithm, row)

    def explain(self, run, row, name=str):
        algorithm = self.pipeline.registry.algorithms[run.settings.algorithm]
        return explain_row(run, algorithm, row, self.around(run, row), name, self.dataset)


def shared(name):
    path = PUBLIC_DATA / name
    if not path.exists():
        pytest.skip("The public data folder is absent.")
    return path

from types import SimpleNamespace

import polars as pl
import pytest

from densiscope.api import Table
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import Registry
from densiscope.picture.scenes.run_scenes import result_scene
from densiscope.refine.chain import finished_record


@pytest.fixture
def drawn():
    """Clusters some columns, and returns the pipeline, the record and the scene."""

    def draw(cells, eps, min_samples=3, view=None, before=None, **settings):
        pipeline = Pipeline(Table.from_frame(pl.DataFrame(cells)), Registry(third_party=False))
        asked = Settings(parameters={"eps": eps, "min_samples": min_samples}, **settings)
        record = finished_record(pipeline, pipeline.settle(asked), before)
        scene = result_scene(pipeline, record, view)
        labels = record.run.result.labels
        return SimpleNamespace(
            pipeline=pipeline, record=record, scene=scene, layout=scene.layout, labels=labels
        )

    return draw

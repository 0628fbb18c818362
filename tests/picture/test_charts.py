"""The pictures of the cluster tree and the reachability plot, against the arrays behind them."""

import numpy as np
import polars as pl
import pytest

from densiscope.api import NONE, Result, Table
from densiscope.describe.cluster_colours import Colouring
from densiscope.engine.run import find_hierarchy
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import Registry
from densiscope.picture.charts.cluster_tree import branch_chart
from densiscope.picture.charts.reachability import reachability_plot
from densiscope.picture.drawing.view import Canvas
from densiscope.suggest.suggester import run_with_suggestions


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_a_branch_spans_its_own_points_and_is_as_wide_as_those_left_in_it(digits):
    points = np.random.default_rng(digits).normal(size=(600, 2)).round(digits)
    points[7] = np.nan
    pipeline = Pipeline(Table.from_frame(pl.DataFrame(points)), Registry(third_party=False))
    run = run_with_suggestions(pipeline, Settings("hdbscan", parameters={"min_cluster_size": 5}))
    tree = find_hierarchy(pipeline.dataset(run.settings), run, pipeline.registry)
    chart = branch_chart(tree, np.zeros(run.result.cluster_count, int))
    assert (len(chart), chart.places[7]) == (599, NONE)
    assert len(tree) > 10
    for branch in range(len(tree)):
        spanned = chart.rows[chart.lefts[branch] : chart.rights[branch]]
        assert sorted(spanned) == np.flatnonzero(tree.points_in(branch)).tolist()
    bottom, top = chart.bounds[2:]
    is_drawn = chart.render(Canvas(chart.bounds, 599, 50)) >> 24 > 0
    levels = top - (np.arange(50) + 0.5) * (top - bottom) / 50
    assert (is_drawn == (chart.heights <= levels[:, None])).all()


def test_no_wall_is_lost_when_a_pixel_covers_many_rows():
    heights = np.ones(100_000)
    heights[61_234] = 50
    extras = {"order": np.arange(100_000), "height": heights}
    result = Result(np.zeros(100_000, np.int32), np.ones(100_000, bool), extras)
    plot = reachability_plot(Colouring(result, np.zeros(1, int)), ("order", "height"))
    pixels = plot.render(Canvas(plot.bounds, 100, 40))
    assert np.flatnonzero(pixels[20] >> 24).tolist() == [61]

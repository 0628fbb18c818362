"""New rows under a third party's metric or algorithm."""

import numpy as np
import pytest

from densiscope.api import InputError, Metric, NormSpace, PluginError
from densiscope.engine.dataset import dataset_of
from densiscope.engine.run import run_settings
from densiscope.engine.settings import Settings
from densiscope.predict.label_rule import label_new
from densiscope.predict.space_extension import embedded
from densiscope.prepare.points import Rows
from densiscope.testing import examine_metric

OWN = np.array([0, 1, 2, 8, 9, 10.0])[:, None]
RUN = """
def run(index, **_):
    labels = (index.rows // 3).astype(int)
    return Result(labels, index.rows % 3 == 1)
"""


def labels(registry, new, **settings):
    settings = Settings(**settings)
    dataset = dataset_of(Rows(OWN), settings, registry)
    run = run_settings(dataset, settings, {}, registry)
    return label_new(dataset, run, np.array(new, float)[:, None], None, registry).labels.tolist()


@pytest.mark.parametrize(
    "space",
    [
        "NormSpace(points / np.ptp(points))",
        "BlockSpace(points / np.ptp(points), lambda a, b: abs(a - b.T))",
        "RowSpace(points, lambda a, b: abs(a[0] - b[0]) / np.ptp(points))",
    ],
)
def test_a_metric_with_no_place_is_refused_only_if_its_fit_would_change(install, space):
    registry = install(metric=f"lambda points: {space}")
    settings = {"metric": "odd", "parameters": {"eps": 0.1, "min_samples": 2}}
    assert labels(registry, [2.5, 5, 7], **settings) == [0, -1, 1]
    with pytest.raises(InputError, match=r"'odd' from the plugin 'mine' cannot take these new"):
        labels(registry, [2.5, 11], **settings)


@pytest.mark.parametrize(
    "space",
    [
        "NormSpace(place(points), place=place)",
        "BlockSpace(place(points), gaps, lower_bound=NormSpace(place(points)), place=place)",
        "BlockSpace(place(points), gaps, lower_bound=NormSpace(place(points), place=place), "
        "place=place)",
        "RowSpace(boxed(points), lambda a, b: abs(a['x'] - b['x']), place=boxed)",
    ],
)
def test_place_keeps_the_fit(install, space):
    source = f"""
    def space(points):
        place = lambda rows: rows / np.ptp(points)
        boxed = lambda rows: [dict(x=x) for x in place(rows)[:, 0]]
        gaps = lambda a, b: abs(a - b.T)
        return {space}
    """
    settings = {"metric": "odd", "parameters": {"eps": 0.1, "min_samples": 2}}
    assert labels(install(source, metric="space"), [11, 12, 1000], **settings) == [1, -1, -1]


@pytest.mark.parametrize(
    ("place", "complaint"), [("rows[:1]", "shape"), ("1 / 0", "ZeroDiv"), ("rows * np.nan", "NaN")]
)
def test_a_faulty_place_is_named(install, place, complaint):
    registry = install(metric=f"lambda points: NormSpace(points, place=lambda rows: {place})")
    with pytest.raises(PluginError, match=f"'odd'.*{complaint}"):
        labels(registry, [1, 2], metric="odd", parameters={"eps": 1})


def test_the_check_finds_a_place_that_fits_again():
    def space(points):
        return NormSpace(points - points.mean(), place=lambda rows: rows - rows.mean())

    assert (
        "from its own point" in examine_metric(Metric("odd", space)).checks["place keeps the fit"]
    )


def test_points_that_would_move_cannot_be_embedded(install):
    registry = install(metric="lambda points: NormSpace(points - points.mean())")
    dataset = dataset_of(Rows(OWN), Settings(metric="odd"), registry)
    assert embedded(dataset, np.array([[4.0], [6]]), {}).tolist() == [[-1], [1]]
    with pytest.raises(InputError, match="would change that fit"):
        embedded(dataset, np.array([[4.0]]), {})


def test_an_algorithm_with_an_eps_and_no_rule_uses_the_nearest_core_point(install):
    settings = {"algorithm": "odd", "parameters": {"eps": 5}}
    assert labels(install(RUN, algorithm="run"), [4.9, 5.1, 14, 15], **settings) == [0, 1, 1, -1]


def test_an_algorithm_with_neither_is_refused(install):
    with pytest.raises(InputError, match="it has no way to place them"):
        labels(install(RUN, algorithm="run, parameters=()"), [1], algorithm="odd")


@pytest.mark.parametrize("answer", ["[0, 0]", "[2]", "[0.5]", "None"])
def test_a_faulty_rule_is_named(install, answer):
    registry = install(RUN, algorithm=f"run, parameters=(), predict=lambda rows, result: {answer}")
    with pytest.raises(PluginError, match=r"'odd'.*one of the run's clusters"):
        labels(registry, [1], algorithm="odd")

"""New rows get the right labels from projects of 0.2.0, which misread some LAS files' units."""

from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

import densiscope
from densiscope.api import InputError
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import Registry
from densiscope.predict.next_files import load_shown, read_like
from densiscope.predict.prediction import predict

TESTS = Path(__file__).parents[1]
METRES_IN_A_FOOT = 1200 / 3937
each_case = pytest.mark.parametrize("case", ["unit_key", "vertical_key"])


def saved(case):
    project, record = load_shown(TESTS / "stored" / f"version-2-{case}.densiscope")
    return project.table, record.run


def labels(model, run, path, **options):
    table = read_like(path, registry := Registry(), model, options)
    return set(predict(Pipeline(model, registry), run, table).run.result.labels.tolist())


@each_case
@pytest.mark.parametrize("derive", [(), (("twice", "2 * x"),)])
def test_the_projects_own_file_gets_its_labels(case, derive):
    model, run = saved(case)
    run = replace(run, settings=replace(run.settings, derive=derive))
    assert labels(model, run, TESTS / "cases" / f"{case}.las") == {0}


@each_case
def test_plain_coordinates_are_taken_as_the_projects_own(case, tmp_path):
    model, run = saved(case)
    model.cells.write_csv(tmp_path / "new.csv")
    assert labels(model, run, tmp_path / "new.csv") == {0}


def test_the_same_points_in_metres_are_converted_to_the_true_unit(tmp_path):
    model, run = saved("unit_key")
    model.cells.select(pl.col("x", "y", "z") * METRES_IN_A_FOOT).write_csv(tmp_path / "new.csv")
    assert labels(model, run, tmp_path / "new.csv", crs="EPSG:26910+5703") == {0}


def test_heights_that_were_converted_wrongly_are_refused():
    model, run = saved("unit_key")
    model = replace(model, numbers=model.numbers.with_columns(pl.col("z in metre") * 3))
    with pytest.raises(InputError, match="misread the unit of its heights"):
        labels(model, run, TESTS / "cases" / "unit_key.las")


@each_case
def test_a_file_that_was_read_rightly_is_left_alone(case):
    table = densiscope.read_table(TESTS / "cases" / f"{case}.las")
    assert set(densiscope.cluster(table, eps=3).predict(table).tolist()) == {0}

"""The goal of objects, and the heights above the ground that it rests on."""

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import EXCLUDED, InputError
from densiscope.storage.sample_scan import hillside

SCAN = hillside(side=4).cells
IS_GROUND = (SCAN["classification"] == 2).to_numpy()


def table_of(frame):
    return densiscope.Table.from_frame(frame)


def plots_of(frame):
    return ((frame["x"] + 8) // 16 * 4 + (frame["y"] + 8) // 16).to_numpy()


def test_a_classified_scan_opens_with_a_cluster_for_each_object():
    result = densiscope.cluster(table_of(SCAN))
    assert (result.settings["find"], result.cluster_count) == ("objects", 16)
    assert ((result.labels == EXCLUDED) == IS_GROUND).all()
    assert len(set(zip(result.labels[~IS_GROUND], plots_of(SCAN)[~IS_GROUND], strict=True))) == 16
    assert (densiscope.cluster(table_of(SCAN), **result.settings).labels == result.labels).all()


def test_heights_are_measured_from_the_sloping_ground():
    true = SCAN["z"] - (100 + 0.08 * SCAN["x"] + 4 * (SCAN["y"] / 30).sin())
    result = densiscope.cluster(table_of(SCAN))
    for cluster, height in result.clusters["cluster", "height"].rows():
        assert height == pytest.approx(true.filter(result.labels == cluster).max(), abs=0.8)


def test_an_object_is_named_by_its_height():
    name, height = densiscope.cluster(table_of(SCAN)).clusters["name", "height"].row(0)
    assert name.startswith("Height ") and float(name.split()[1]) == pytest.approx(height, abs=0.06)


@pytest.mark.parametrize("code", [7, 9, 18])
def test_water_and_noise_are_left_out(code):
    is_marked = (plots_of(SCAN) == 5) & ~IS_GROUND
    scan = SCAN.with_columns(classification=np.where(is_marked, code, SCAN["classification"]))
    result = densiscope.cluster(table_of(scan))
    assert (result.labels[is_marked] == EXCLUDED).all()
    assert result.cluster_count == 15


def test_the_parameters_leave_out_low_things_and_join_near_ones():
    tall = densiscope.cluster(table_of(SCAN), find="objects", taller_than="8")
    assert 0 < tall.cluster_count < 16 and tall.clusters["height"].min() >= 8
    assert densiscope.cluster(table_of(SCAN), find="objects", gap="30").cluster_count == 1
    with pytest.raises(InputError, match="high enough"):
        densiscope.cluster(table_of(SCAN), find="objects", taller_than="500")


def test_a_users_filter_does_not_bring_the_ground_back():
    result = densiscope.cluster(table_of(SCAN), where="x < 8 OR x > 40")
    assert result.cluster_count == 8
    assert (result.labels[IS_GROUND] == EXCLUDED).all()


def test_a_filter_on_the_classes_replaces_the_goals():
    result = densiscope.cluster(table_of(SCAN), where="classification = 2")
    assert ((result.labels != EXCLUDED) == IS_GROUND).all()


def test_a_scan_without_ground_says_that_it_is_needed(command, tmp_path):
    SCAN.with_columns(classification=0).write_csv(tmp_path / "raw.csv")
    status, text = command("cluster", tmp_path / "raw.csv", "-o", tmp_path / "out.csv")
    assert status == 0 and "Classify the ground first" in text


def test_new_points_are_measured_from_their_own_ground():
    result = densiscope.cluster(table_of(SCAN))
    assert (result.predict(table_of(SCAN)) == result.labels).all()
    is_west = (SCAN["x"] < 24).to_numpy()
    assert (result.predict(table_of(SCAN.filter(is_west))) == result.labels[is_west]).all()


def test_a_flat_table_is_refused():
    with pytest.raises(InputError, match="point cloud"):
        densiscope.cluster(table_of(SCAN["x", "y"]), find="objects")


@pytest.mark.parametrize(
    ("frame", "formula", "words"),
    [
        (SCAN, "height_above(z)", "one condition"),
        (SCAN, "height_above(classification = 99)", "rows that are ground"),
        (pl.DataFrame({"a": [1, 2], "b": [3, 5]}), "height_above(a = 1)", "x, y and z"),
    ],
)
def test_a_height_needs_a_cloud_and_its_ground(frame, formula, words):
    with pytest.raises(InputError, match=words):
        densiscope.cluster(table_of(frame), derive={"h": formula}, eps=1)

"""The goal of objects, and the heights above the ground that it rests on."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import densiscope
from densiscope.api import EXCLUDED, InputError
from densiscope.expressions.cloud_functions import CLOUD_FUNCTIONS
from densiscope.storage.sample_scan import hillside
from prepared import shared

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


def test_low_things_can_be_left_out():
    tall = densiscope.cluster(table_of(SCAN), find="objects", taller_than="8")
    assert 0 < tall.cluster_count < 16 and tall.clusters["height"].min() >= 8
    with pytest.raises(InputError, match="high enough"):
        densiscope.cluster(table_of(SCAN), find="objects", taller_than="500")


def test_a_users_filter_does_not_bring_the_ground_back():
    result = densiscope.cluster(table_of(SCAN), where="x < 8 OR x > 40")
    assert result.cluster_count == 8
    assert (result.labels[IS_GROUND] == EXCLUDED).all()


def test_a_filter_on_the_classes_replaces_the_goals():
    result = densiscope.cluster(table_of(SCAN), where="classification = 2")
    assert ((result.labels != EXCLUDED) == IS_GROUND).all()


@pytest.mark.parametrize("code", [0, 1, 2, None])
def test_the_ground_is_found_where_the_classes_do_not_show_it(code):
    raw = SCAN["x", "y", "z"] if code is None else SCAN.with_columns(classification=code)
    result = densiscope.cluster(table_of(raw), find="objects")
    assert result.cluster_count == 16
    assert ((result.labels == EXCLUDED) == IS_GROUND).all()


def test_the_ground_is_found_to_the_top_of_a_steep_slope():
    steep = table_of(SCAN.with_columns(z=SCAN["z"] + 0.6 * SCAN["x"], classification=1))
    result = densiscope.cluster(steep)
    assert result.cluster_count == 16 and (result.labels[IS_GROUND] < 0).all()


def test_bare_ground_has_no_objects(command, tmp_path):
    SCAN.filter(IS_GROUND).write_csv(tmp_path / "bare.csv")
    status, text = command("cluster", tmp_path / "bare.csv", "-o", tmp_path / "out.csv")
    assert status == 0 and "bare ground" in text
    assert (pl.read_csv(tmp_path / "out.csv")["cluster"] == -1).all()


def test_a_scan_whose_ground_was_taken_out_keeps_all_its_points():
    result = densiscope.cluster(table_of(SCAN.filter(~IS_GROUND).with_columns(classification=5)))
    assert result.cluster_count == 16 and (result.labels != EXCLUDED).all()


def test_a_name_has_the_unit_of_the_scan():
    in_feet = SCAN.select(
        *((pl.col(a) / 0.3048).alias(f"{a} [ft]") for a in "xyz"), "classification"
    )
    result = densiscope.cluster(table_of(in_feet))
    assert result.cluster_count == 16 and result.clusters["name"].str.contains(" ft").all()


def test_heights_are_computed_once(monkeypatch):
    calls, height_above = [], CLOUD_FUNCTIONS["height_above"]

    def counting(*arguments):
        calls.append(arguments)
        return height_above.compute(*arguments)

    monkeypatch.setitem(CLOUD_FUNCTIONS, "height_above", height_above._replace(compute=counting))
    assert len(densiscope.cluster(table_of(SCAN)).clusters) == 16
    assert len(calls) == 1


def village():
    """Six crowns that touch, and beside them a house with two gables and a chimney."""
    random = np.random.default_rng(0)
    x, y = random.uniform((0, 0), (40, 20), (8000, 2)).T
    trunks = np.array([(across, up) for across in (6, 12, 18) for up in (7, 13)])
    away = np.hypot(x[:, None] - trunks[:, 0], y[:, None] - trunks[:, 1])
    crowns = np.where(away.min(axis=1) < 4.5, 16 - 1.5 * away.min(axis=1), 0)
    crowns *= np.where(random.random(len(x)) < 0.3, random.uniform(0.4, 1, len(x)), 1)
    is_house = (x > 22) & (x < 38) & (np.abs(y - 10) < 6)
    roof = 9 - 0.7 * np.abs((x - 22) % 8 - 4) + 2 * (np.hypot(x - 33, y - 10) < 0.6)
    z = np.where(is_house, roof, crowns)
    thing = np.where(is_house, 6, np.where(z, away.argmin(axis=1), -1))
    return pl.DataFrame({"x": x, "y": y, "z": z, "classification": np.where(z, 1, 2)}), thing


def test_touching_crowns_are_parted_and_a_house_stays_whole():
    scan, thing = village()
    result = densiscope.cluster(table_of(scan))
    assert result.cluster_count == 7
    assert adjusted_rand_score(thing[thing >= 0], result.labels[thing >= 0]) > 0.9
    assert densiscope.cluster(table_of(scan), dip="8").cluster_count == 2
    backwards = densiscope.cluster(table_of(scan.reverse()))
    assert adjusted_rand_score(result.labels, backwards.labels[::-1]) == 1


def test_scans_of_one_place_are_parted_by_group():
    scan, _ = village()
    both = pl.concat([scan.with_columns(year=year) for year in (2020, 2024)])
    assert densiscope.cluster(table_of(both), by="year").cluster_count == 14


def test_a_thinned_scan_says_so_and_is_not_one_object(command, tmp_path):
    hillside(side=30, points_a_plot=8).cells.write_csv(tmp_path / "thin.csv")
    status, text = command("cluster", tmp_path / "thin.csv", "-o", tmp_path / "out.csv")
    labels = pl.read_csv(tmp_path / "out.csv")["cluster"]
    assert status == 0 and "too far apart" in text and labels.max() > 10


def test_a_closed_forest_gives_its_trees():
    table = densiscope.read_table(shared("MixedConifer.laz"))
    trees = table.numbers["treeID"].fill_null(np.inf).to_numpy()
    labels = densiscope.cluster(table_of(table.cells.drop("treeID"))).labels
    is_scored = (labels != EXCLUDED) & (trees < 1e6)
    assert 170 < labels.max() < 240  # The file has 205.
    assert adjusted_rand_score(trees[is_scored], labels[is_scored]) > 0.62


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
        (SCAN, "is_ground(z > 1)", "nothing in its brackets"),
        (SCAN, "height_above(classification = 99)", "No row is marked as ground"),
        (pl.DataFrame({"a": [1, 2], "b": [3, 5]}), "height_above(a = 1)", "x, y and z"),
    ],
)
def test_a_height_needs_a_cloud_and_its_ground(frame, formula, words):
    with pytest.raises(InputError, match=words):
        densiscope.cluster(table_of(frame), derive={"h": formula}, eps=1)


def test_a_wide_flat_tile_gets_no_advice_to_scale(command, tmp_path):
    pl.concat([SCAN, SCAN.with_columns(pl.col("x") + 900)]).write_csv(tmp_path / "wide.csv")
    status, text = command("cluster", tmp_path / "wide.csv", "-o", tmp_path / "out.csv")
    assert status == 0 and "32 clusters" in text and "outweighs" not in text

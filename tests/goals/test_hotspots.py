"""Hotspots, on generated incidents and on public files."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError
from prepared import shared

SIZES = [90, 70, 50, 40, 30, 25]


def incidents(spread=12, background=1500):
    """Return rows in a town 6 km across. `spot` is the junction that each is at, or -1."""
    random = np.random.default_rng(0)
    spot = np.repeat([*range(len(SIZES)), -1], [*SIZES, background])
    centres = np.column_stack([np.arange(1, 7) * 850, [900, 4000, 2500, 5200, 1200, 3300]])
    points = centres[spot] + random.normal(0, spread, (len(spot), 2))
    points[spot < 0] = random.uniform(0, 6000, (background, 2))
    days = random.integers(0, 1000, len(spot)).astype("m8[D]")
    return pl.DataFrame(
        {
            "lat": 52 + points[:, 1] / 111_195,
            "lon": 13 + points[:, 0] / 68_459,
            "date": np.datetime64(datetime(2022, 1, 1), "ms") + days,
            "kind": random.choice(["car", "bike"], len(spot)),
            "Age_of_Casualty": random.integers(10, 80, len(spot)),
            "Number of Casualties": np.where(spot == 4, 5, 1),
            "spot": spot,
        }
    )


def spots_found(frame, result):
    """Return the commonest true spot of each cluster, sorted."""
    labelled = frame.with_columns(label=result.labels).filter(pl.col("label") >= 0)
    return sorted(labelled.group_by("label").agg(pl.col("spot").mode().first())["spot"])


@pytest.mark.parametrize("spread", [0, 12, 30])
def test_an_incident_table_opens_on_its_junctions_and_piles(spread):
    result = densiscope.cluster(frame := incidents(spread))
    assert result.settings["find"] == "hotspots"
    assert spots_found(frame, result) == [0, 1, 2, 3, 4, 5]
    assert np.array_equal(densiscope.cluster(frame, **result.settings).labels, result.labels)


def test_harm_is_summed_and_ranks_the_hotspots():
    result = densiscope.cluster(incidents(0))
    assert list(result.settings["measures"]) == ["total casualties"]
    worst = result.clusters.row(0, named=True)
    assert (worst["cluster"], worst["size"], worst["total casualties"]) == (0, 30, 150)


def test_an_even_scatter_has_no_hotspots():
    assert densiscope.cluster(incidents().filter(pl.col("spot") < 0)).cluster_count == 0


@pytest.mark.parametrize("height", [1, 0.1])
@pytest.mark.parametrize("count", [2000, 20_000])
def test_an_evenly_filled_region_has_no_hotspots(count, height):
    north, east = np.random.default_rng(6).random((2, count))
    frame = pl.DataFrame({"lat": 50 + height * north, "lon": 8 + east})
    assert densiscope.cluster(frame, find="hotspots").cluster_count == 0


def test_the_order_of_the_rows_does_not_matter():
    frame = incidents()
    assert densiscope.cluster(frame.reverse()).settings == densiscope.cluster(frame).settings


@pytest.mark.parametrize(
    "split", [{"by": "kind"}, {"time": "date"}, {"time": "date", "time_eps": "60d"}]
)
def test_groups_and_time_refine_the_hotspots(split):
    result = densiscope.cluster(frame := incidents(), **split)
    assert result.settings["eps"] == densiscope.cluster(frame).settings["eps"]
    assert {0, 1, 2, 3} <= set(spots_found(frame, result)) <= {0, 1, 2, 3, 4, 5}


@pytest.mark.parametrize("size", [1e-6, 1, 1e4])
def test_plain_coordinates_get_a_scale_of_their_own(size):
    frame = incidents()
    plane = frame.select(x=(pl.col("lon") - 13) * 0.6 * size, y=(pl.col("lat") - 52) * size)
    assert spots_found(frame, densiscope.cluster(plane, find="hotspots")) == [0, 1, 2, 3, 4, 5]


def test_the_analyst_gives_a_width_and_a_number_of_rows():
    result = densiscope.cluster(frame := incidents(), find="hotspots", width="0.1km", min_rows=45)
    assert (result.settings["eps"], result.settings["min_samples"]) == (50, 45)
    assert spots_found(frame, result) == [0, 1, 2]


@pytest.mark.parametrize(("rows", "clusters"), [(1, 0), (2, 0), (60, 1)])
def test_a_few_rows_at_one_address(rows, clusters):
    assert densiscope.cluster(incidents(0).head(rows), find="hotspots").cluster_count == clusters


def test_a_count_of_hotspots_can_be_asked_for():
    assert densiscope.cluster(incidents(), find="hotspots", count=6).cluster_count == 6


def test_bad_input_is_explained():
    with pytest.raises(InputError, match="need a position"):
        densiscope.cluster(incidents().drop("lat"), find="hotspots")
    with pytest.raises(InputError, match="width is in m"):
        densiscope.cluster(incidents(), find="hotspots", width="3h")
    with pytest.raises(InputError, match="meets the filter"):
        densiscope.cluster(incidents(), find="hotspots", where="spot > 9")


@pytest.mark.parametrize(
    ("name", "split", "least_eps", "most_eps"),
    [
        ("york_collisions.csv", {}, 25, 60),
        ("york_collisions.csv", {"time": "Date"}, 25, 60),
        ("houston_crime.csv.gz", {"by": "offense"}, 75, 250),
        ("earthquakes.json", {}, 5000, 100_000),
    ],
)
def test_public_files_get_a_scale_that_suits_them(name, split, least_eps, most_eps):
    result = densiscope.cluster(densiscope.read_table(shared(name)), **split)
    assert least_eps <= result.settings["eps"] <= most_eps
    assert 20 <= result.cluster_count <= 120


def test_one_busy_street_does_not_hide_the_other_hotspots():
    random = np.random.default_rng(0)
    corners = np.array([(x, y) for x in range(500, 6000, 1600) for y in range(500, 6000, 1600)])
    points = np.vstack(
        [
            random.uniform(0, 6000, (1500, 2)),
            random.uniform((2400, 2900), (3400, 2920), (2500, 2)),
            random.normal(corners.repeat(14, axis=0), 10),
        ]
    )
    frame = pl.DataFrame({"lat": 52 + points[:, 1] / 111_195, "lon": 13 + points[:, 0] / 68_459})
    assert (densiscope.cluster(frame).labels[4000:] >= 0).mean() > 0.9

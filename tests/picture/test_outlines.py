import numpy as np
import polars as pl
import pytest
import shapely

from densiscope.api import Position, Table
from densiscope.columns.settling import settled
from densiscope.describe.outlines import cluster_outlines, outlines_in_plane, outlines_on_globe


@pytest.mark.parametrize("count", [30, 500, 40_000])
@pytest.mark.parametrize("offset", [0, 5e6])
def test_no_point_is_outside_its_outline(count, offset):
    random = np.random.default_rng(count)
    labels, turn = random.integers(-1, 4, 5 * count), random.uniform(0, 5, 5 * count)
    spread = np.array([0.01, 0.1, 0.4, 2, 1])[labels]
    x, y = np.array([np.cos(turn), np.sin(turn)]) + random.normal(offset, spread, (2, 5 * count))
    hulls, member = outlines_in_plane(x, y, labels), labels >= 0
    assert shapely.is_valid(hulls).all()
    assert shapely.intersects_xy(hulls[labels[member]], x[member], y[member]).all()


def test_a_ring_keeps_its_hole():
    random = np.random.default_rng(0)
    turn, radius = random.uniform(0, 2 * np.pi, 50_000), random.uniform(9, 10, 50_000)
    (ring,) = outlines_in_plane(radius * np.cos(turn), radius * np.sin(turn), np.zeros(50_000, int))
    assert ring.area == pytest.approx(19 * np.pi, rel=0.08)


def test_one_place_two_places_and_a_line_are_polygons_and_no_place_is_empty():
    x = np.array([1.0] * 40 + [2, 3] + list(range(50)) + [np.nan])
    labels = np.array([0] * 40 + [1, 1] + [2] * 50 + [3])
    table = settled(Table.from_frame(pl.DataFrame({"x": x, "y": 2 * x})))
    hulls, crs = cluster_outlines(table, Position("x", "y", crs="EPSG:27700"), labels)
    assert crs == "EPSG:27700"
    assert [(each.geom_type, each.area > 0) for each in hulls] == [
        ("Polygon", n < 3) for n in range(4)
    ]
    assert shapely.contains_xy(hulls[labels[:-1]], x[:-1], 2 * x[:-1]).all()
    assert len(outlines_in_plane(x, x, np.full(len(x), -1))) == 0
    assert len(outlines_on_globe(x, x, np.full(len(x), -1))) == 0


@pytest.mark.parametrize("start", [-180, 0])
def test_an_outline_is_cut_at_the_antimeridian(start):
    x, y = np.random.default_rng(0).uniform((179, -18), (181, -17), (3000, 2)).T
    (hull,) = outlines_on_globe((x - start) % 360 + start, y, np.zeros(3000, int))
    assert (len(hull.geoms), hull.bounds[0], hull.bounds[2]) == (2, -180, 180)
    assert hull.area == pytest.approx(2, rel=0.03)
    assert shapely.intersects_xy(hull, (x + 180) % 360 - 180, y).all()


@pytest.mark.parametrize("side", [1, -1])
def test_a_cluster_over_a_pole_is_outlined_closely(side):
    x, y = np.random.default_rng(0).uniform((-1, -1), (10, 1), (3000, 2)).T
    x[0] = y[0] = 0
    longitudes, latitudes = np.degrees(np.arctan2(y, x)), side * (90 - np.hypot(x, y))
    (hull,) = outlines_on_globe(longitudes, latitudes, np.zeros(3000, int))
    assert hull.is_valid
    assert shapely.intersects_xy(hull, longitudes, latitudes).all()
    assert not shapely.intersects_xy(hull, [30, 90, 180], side * np.array([85, 88, 88])).any()

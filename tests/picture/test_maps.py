import numpy as np
import pytest
import shapely
from pyproj import Geod, Transformer

from densiscope.api import Table
from densiscope.columns.settling import settled, with_options
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import Registry
from densiscope.picture.drawing.view import View
from densiscope.picture.layout.axis_ticks import axis_ticks
from densiscope.picture.layout.layout_building import make_layout
from densiscope.picture.maps.basemap import Land, ScaleBar, land
from densiscope.picture.maps.tiles import Streets, Tile, tiles_in_view
from densiscope.picture.render.figure import first_canvas
from densiscope.picture.render.svg import scene_svg
from densiscope.picture.scenes.scene import unclustered

EXTENTS = {  # West, east, south and north, with the projection and a place on land and one at sea.
    "city": ((-95.8, -94.5, 28.9, 30.1), "Mercator", (-95.4, 29.8), (-94.6, 29.0)),
    "Fiji": ((177, 182, -20, -16), "Mercator", (178, -17.8), (-179.5, -19.5)),
    "states": ((-125, -67, 25, 49), "Albers equal-area", (-100, 40), (-90, 26)),
    "Africa": ((-17, 51, -35, 37), "Equal Earth", (20, 5), (0, -10)),
    "world": ((-180, 180, -80, 80), "Equal Earth", (0, -80), (-30, 20)),
    "Arctic": ((-180, 180, 66, 90), "Polar equal-area", (-40, 75), (0, 88)),
    "Antarctic": ((-180, 180, -90, -62), "Polar equal-area", (90, -80), (-40, -68)),
}


def places(drawn, extent, eps=1000):
    west, east, south, north = extent
    lon, lat = np.random.default_rng(0).uniform((west, south), (east, north), (90, 2)).T
    return drawn({"lon": (lon + 180) % 360 - 180, "lat": lat}, eps, metric="haversine")


def is_on_land(projection, canvas, place):
    x, y = canvas.pixels(np.ravel(projection.place(*np.array([place], float).T)))
    rings = Land(projection).shapes(canvas, 1)[1].runs
    return sum(shapely.contains_xy(shapely.Polygon(ring), x, y) for ring in rings) % 2 == 1


@pytest.mark.parametrize("name", EXTENTS)
def test_each_extent_gets_its_projection_its_land_and_real_ticks(drawn, name):
    extent, wanted, on_land, at_sea = EXTENTS[name]
    case = places(drawn, extent)
    projection, canvas = case.layout.projection, first_canvas(case.scene, 700, 500)
    assert projection.name == wanted
    assert is_on_land(projection, canvas, on_land)
    assert not is_on_land(projection, canvas, at_sea)
    across, up = axis_ticks(case.layout, canvas)
    assert len(across) >= 2
    assert all(float(text.split("°")[0]) <= 90 for _, text in up)
    assert " km" in scene_svg(case.scene)


def test_a_map_across_the_antimeridian_is_in_one_piece(drawn):
    case = places(drawn, EXTENTS["Fiji"][0])
    assert np.ptp(case.layout.x) < 600e3
    across = axis_ticks(case.layout, first_canvas(case.scene, 700, 500))[0]
    assert [text for _, text in across if text[:3] in ("179", "180")] == ["179°E", "180°", "179°W"]


def test_the_scale_bar_and_the_reach_of_eps_are_true_on_the_ground(drawn):
    case = places(drawn, (10, 11, 60, 60.5), 5000)
    layout, canvas = case.layout, first_canvas(case.scene, 700, 500)
    _, bar, text = ScaleBar(layout.projection).shapes(canvas, 1)
    settings = case.record.run.settings
    ring = layout.outline(case.pipeline.dataset(settings), settings, 0, 5000)
    metres_a_pixel = 10_000 / np.ptp(canvas.pixels(ring)[:, 0])
    assert text.text == "10 km"
    assert np.ptp(bar.runs[..., 0]) * metres_a_pixel == pytest.approx(10_000, rel=0.015)
    lon, lat = layout.projection.inverse(ring).T
    centre = np.broadcast_to(layout.projection.inverse(layout.position([0])), ring.shape).T
    assert Geod(ellps="WGS84").inv(*centre, lon, lat)[2] == pytest.approx(5000, rel=0.005)


def test_projected_data_keeps_its_own_coordinates_under_the_coast():
    import polars as pl

    to_grid = Transformer.from_crs("OGC:CRS84", "EPSG:27700", always_xy=True)
    x, y = to_grid.transform([-5.5, 1.5, -2], [50, 52, 55])
    table = settled(Table.from_frame(pl.DataFrame({"x": x, "y": y})))
    pipeline = Pipeline(with_options(table, {"crs": "EPSG:27700"}), Registry(third_party=False))
    layout = make_layout(pipeline, pipeline.settle(Settings()), View())
    canvas = first_canvas(unclustered(layout), 700, 500)
    assert layout.x.tolist() == x
    assert is_on_land(layout.projection, canvas, (-1.9, 52.5))
    assert not is_on_land(layout.projection, canvas, (-5, 53.7))


def test_bounds_that_an_earlier_project_stored_in_degrees_still_apply(drawn):
    layout = places(drawn, EXTENTS["city"][0]).layout
    left, right, bottom, top = layout.stored_frame(View(bounds=(-95.5, -95.3, 29.6, 29.8)))
    corners = layout.projection.inverse(np.array([(left, bottom), (right, top)]))
    assert corners.ravel() == pytest.approx([-95.5, 29.6, -95.3, 29.8])


@pytest.mark.parametrize("name", ["city", "Fiji", "states"])
def test_a_street_tile_is_drawn_where_it_belongs(drawn, name):
    extent, _, (lon, lat), _ = EXTENTS[name]
    case = places(drawn, extent)
    projection, canvas = case.layout.projection, first_canvas(case.scene, 700, 500)
    wanted = tiles_in_view(projection, canvas)
    side = 2 ** wanted[0].z
    x = (lon + 180) / 360 * side
    y = (1 - np.log(np.tan(np.pi / 4 + np.radians(lat) / 2)) / np.pi) / 2 * side
    tile = Tile(wanted[0].z, int(x), int(y))
    assert tile in wanted
    assert len(wanted) < 30
    down, across = np.mgrid[:256, :256].astype(np.uint32)
    (bitmap,) = Streets(projection, {tile: 255 << 24 | down << 8 | across}).shapes(canvas, 1)
    at = canvas.pixels(np.ravel(projection.place(np.array([lon], float), np.array([lat], float))))
    pixel = int(bitmap.pixels[int(at[1]), int(at[0])])
    assert (pixel & 0xFF, pixel >> 8 & 0xFF) == pytest.approx((x % 1 * 256, y % 1 * 256), abs=2.5)


@pytest.mark.parametrize("scale", ["50m", "10m"])
def test_the_land_covers_as_much_of_the_earth_as_it_should(scale):
    level = shapely.transform(
        shapely.segmentize(land(scale)[0], 1),
        lambda corners: np.column_stack([corners[:, 0], np.sin(np.radians(corners[:, 1]))]),
    )
    assert shapely.area(level).sum() / 720 == pytest.approx(0.288, abs=0.005)


def test_a_position_off_the_globe_does_not_cost_the_map(drawn):
    case = drawn({"lon": [2.0] * 9 + [999], "lat": [48.0] * 9 + [999]}, 100, metric="haversine")
    assert (case.layout.projection.name, case.layout.unplaced.tolist()) == ("Mercator", [9])
    assert "out of view" not in scene_svg(case.scene)

"""Converting points, heights and shapes for the formats that hold only WGS 84."""

import re

import numpy as np
import polars as pl
import pytest
import shapely
from pyproj import Transformer

from densiscope.api import Export, InputError, Position
from densiscope_plugins.writers.maps.export_geometry import coordinates_of, in_degrees
from exporting import write_frame


def gpx_point(tmp_path, crs, **axes):
    frame = pl.DataFrame({name: [float(value)] for name, value in axes.items()})
    write_frame(frame, tmp_path / "a.gpx", frame, crs=crs)
    found = re.search(
        r'lat="(.*?)" lon="(.*?)"><ele>(.*?)<', (tmp_path / "a.gpx").read_text("utf-8")
    )
    return [float(each) for each in found.groups()]


def converted(shape, crs):
    export = Export(pl.DataFrame({"a": [1]}), shapes=np.array([shape]), crs=crs)
    return in_degrees(export, "KML").shapes[0]


@pytest.mark.parametrize(
    ("crs", "metres"),
    [
        ("EPSG:2227+6360", 304.8006),  # US survey feet across and up
        ("EPSG:2227", 304.8006),
        ("EPSG:2227+5703", 1000),
        ("EPSG:32610+8228", 304.8),
        ("EPSG:32610+5715", -1000),  # A depth
    ],
)
def test_heights_become_metres(tmp_path, crs, metres):
    assert gpx_point(tmp_path, crs, x=6e5, y=2.1e6, z=1000)[2] == pytest.approx(metres)


def test_heights_beside_degrees_become_metres(tmp_path):
    found = gpx_point(tmp_path, "EPSG:4326+6360", x=-120, y=38, z=1000)
    assert found == pytest.approx([38, -120, 304.8006])


def test_geocentric_points(tmp_path):
    x, y, z = Transformer.from_crs(4979, 4978).transform(51.477, -0.14, 45)
    assert gpx_point(tmp_path, "EPSG:4978", x=x, y=y, z=z) == pytest.approx([51.477, -0.14, 45])
    with pytest.raises(InputError, match="there is no z"):
        gpx_point(tmp_path, "EPSG:4978", x=x, y=y)


@pytest.mark.parametrize("crs", [Position.WGS84, "EPSG:4269"])
def test_longitudes_from_0_to_360(crs):
    frame = pl.DataFrame({"x": [190.5, 180, 10, None], "y": [1.0, 2, 3, 4]})
    position = Position("x", "y", crs=crs, is_geometry=True)
    found = coordinates_of(in_degrees(Export(frame, position=position, coordinates=frame), "GPX"))
    assert found["x"].to_list() == pytest.approx([-169.5, 180, 10, None], abs=1e-4)


@pytest.mark.parametrize("crs", [Position.WGS84, "EPSG:3832"])
def test_shapes_are_cut_at_180_degrees(crs):
    def project(shape):
        forward = Transformer.from_crs(Position.WGS84, crs, always_xy=True).transform
        return shapely.transform(shape, forward, interleaved=False)

    ring = shapely.box(178, -18, 183, -15) - shapely.box(179, -17, 181, -16)
    found = converted(project(ring), crs)
    assert found.is_valid and sorted(part.area for part in found.geoms) == pytest.approx([5, 8])
    line = converted(project(shapely.LineString([(179, 5), (182, 5)])), crs)
    assert sorted(part.length for part in line.geoms) == pytest.approx([1, 2])


def test_a_shape_round_a_pole_holds_it():
    found = converted(shapely.Point(0, 0).buffer(1e5), "EPSG:3031")
    assert found.is_valid and found.bounds == pytest.approx((-180, -90, 180, -89.08), abs=0.01)
    assert found.area == pytest.approx(360 * 0.92, rel=0.01)


def test_a_wide_shape_that_does_not_cross_stays_whole():
    found = converted(shapely.box(-1.9e7, 0, 1.9e7, 1e6), "EPSG:3857")
    assert len(found.exterior.coords) == 5 and found.contains(shapely.Point(0, 1))

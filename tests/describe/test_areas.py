"""A cluster's area is that of its outline, and its density needs no axis that is constant."""

import numpy as np
import polars as pl
import pyogrio
import pyproj
import pytest
import shapely

import densiscope
from densiscope import cli
from support import CASES

GLOBE = pyproj.Geod(a=6_371_008.8, f=0)


def exported(source, tmp_path, *options):
    """The first cluster's cells and outline, from a GeoPackage."""
    if isinstance(source, pl.DataFrame):
        source.write_csv(source := tmp_path / "a.csv")
    target = tmp_path / "clusters.gpkg"
    assert cli.main(list(map(str, ["cluster", source, "--clusters", target, *options]))) == 0
    about, _, shapes, fields = pyogrio.raw.read(target)
    cells = {name: field[0] for name, field in zip(about["fields"], fields, strict=True)}
    return cells, shapely.from_wkb(shapes[0])


def square_kilometres(outline):
    dense = shapely.orient_polygons(shapely.segmentize(outline, 0.002))
    return GLOBE.geometry_area_perimeter(dense)[0] / 1e6


def ring(count=3000):
    random = np.random.default_rng(0)
    return random.uniform(0, 360, count), np.sqrt(random.uniform(0.5, 1, count))


def test_an_l_shape_has_the_area_of_its_polygon(tmp_path):
    cells, outline = exported(CASES / "l_shape.csv", tmp_path, "--eps", "40m")
    assert cells["area [km²]"] == pytest.approx(square_kilometres(outline), rel=1e-4)
    assert outline.area < outline.convex_hull.area / 5
    table = densiscope.cluster(densiscope.read_table(CASES / "l_shape.csv"), eps="40m").clusters
    assert table["area [km²]"][0] == cells["area [km²]"]


@pytest.mark.parametrize(("longitude", "latitude"), [(10, 60), (180, -17), (0, 90), (30, -89.7)])
def test_a_ring_anywhere_on_the_globe(tmp_path, longitude, latitude):
    turns, radii = ring()
    lon, lat, _ = GLOBE.fwd([longitude] * 3000, [latitude] * 3000, turns, radii * 1e5)
    cells, outline = exported(pl.DataFrame({"lon": lon, "lat": lat}), tmp_path, "--eps", "10km")
    assert cells["area [km²]"] == pytest.approx(square_kilometres(outline), rel=1e-4)
    assert cells["area [km²]"] == pytest.approx(np.pi * 100**2 / 2, rel=0.1)
    assert cells["density [per km²]"] == pytest.approx(3000 / cells["area [km²]"], rel=1e-5)


@pytest.mark.parametrize("columns", ["x,y", "y,x", "x,y,z", "a,b"])
def test_the_area_is_that_of_the_polygon_whatever_was_clustered(tmp_path, columns):
    turns, radii = ring()
    x, y = radii * np.cos(np.radians(turns)), radii * np.sin(np.radians(turns))
    frame = pl.DataFrame({"x": x, "y": y, "z": radii, "a": turns / 999, "b": radii / 7})
    cells, outline = exported(frame, tmp_path, "--columns", columns, "--eps", "0.2")
    assert len(outline.interiors) == 1 and cells["area"] == pytest.approx(outline.area)


def test_geocentric_outlines_are_in_degrees(tmp_path):
    cells, outline = exported(CASES / "geocentric.las", tmp_path, "--eps", "3")
    assert outline.centroid.coords[0] == pytest.approx((-0.144, 51.477), abs=1e-3)
    assert cells["area [km²]"] == pytest.approx(square_kilometres(outline), rel=1e-3)


def test_heights_in_another_unit_give_a_volume():
    table = densiscope.read_table(CASES / "vertical_key.las")
    assert densiscope.cluster(table, eps=3).clusters["volume [m³]"][0] > 0


def test_a_constant_z_gives_density_by_area():
    found = densiscope.cluster(densiscope.read_table(CASES / "flat_z.csv"), eps=30).clusters
    by_area = found["size"] / found["area [nm²]"]
    assert found["density [per nm²]"].to_list() == pytest.approx(by_area.to_list())
    assert "volume [nm³]" not in found.columns


@pytest.mark.parametrize(
    ("columns", "sizes"),
    [
        ({"x": "constant", "y": "across", "z": "up"}, {"area": 6, "density": 4 / 6}),
        ({"a": "across", "b": "constant", "c": "up"}, {"area": 6, "density": 4 / 6}),
        ({"x": "across", "y": "up", "z": "storey"}, {"area": 6, "density": 4 / 6}),
        ({"x": "across", "y": "up", "z": "up"}, {"area": 6, "density": 4 / 6}),
        ({"x": "constant", "y": "across"}, {"area": 0, "length": 2, "density": 2}),
        ({"x": "across", "y": "across"}, {"area": 0, "density": None}),
    ],
)
def test_any_flat_axis(columns, sizes):
    values = {
        "across": [0.5, 2.5, 0.5, 2.5, 90.5, 92.5, 90.5, 92.5],
        "up": [0.5, 0.5, 3.5, 3.5] * 2,
        "constant": [7.5] * 8,
        "storey": [0.5] * 4 + [3.5] * 4,
    }
    frame = pl.DataFrame({name: values[kind] for name, kind in columns.items()})
    row = densiscope.cluster(frame, columns=list(columns), eps=6, min_samples=2).clusters.row(
        0, named=True
    )
    found = {name: row[name] for name in ("area", "volume", "length", "density") if name in row}
    assert found == pytest.approx(sizes)

"""Names are matched loosely and weighed with the values, and the user has the last word."""

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import InputError, Kind, Role
from support import CASES


def csv_of(**columns):
    return pl.DataFrame(columns).write_csv()


def fractions(middle=10.0):
    return (middle + np.random.default_rng(0).normal(size=30)).round(4)


@pytest.mark.parametrize(
    ("name", "columns", "metric"),
    [
        ("zh_prefix.csv", ["门店gps 纬度", "门店gps经度"], "haversine"),
        ("xnm_ynm.csv", ["xnm", "ynm"], "euclidean"),
        ("glued_ids.csv", ["trips", "minutes"], "euclidean"),
        ("sky_wrap.csv", ["ra", "dec"], "sky"),
    ],
)
def test_default_columns_and_metric(name, columns, metric):
    settings = densiscope.cluster(densiscope.read_table(CASES / name)).settings
    assert (settings["columns"], settings["metric"]) == (columns, metric)


def test_a_glued_unit_is_known():
    table = densiscope.read_table(CASES / "xnm_ynm.csv")
    assert densiscope.cluster(table, eps="0.05 µm").settings["eps"] == 50
    assert densiscope.cluster(table).cluster_count == 12


def test_a_short_vector_is_used_alone():
    table = densiscope.read_table(CASES / "short_vector.csv")
    result = densiscope.cluster(table, metric="cosine", eps=0.1, min_samples=3)
    assert result.labels.tolist() == [0, 0, 0, 0, 1, 1, 1, 1, -1]


@pytest.mark.parametrize(
    ("across", "up", "kind"),
    [
        *(("longitudes", "latitudes", "map"), ("lons", "lats", "map"), ("plon", "plat", "map")),
        *(("startlng", "startlat", "map"), ("LONGDD", "LATDD", "map"), ("lon1", "lat1", "map")),
        *(("Longitude of site", "Latitude of site", "map"), ("经度坐标", "纬度坐标", "map")),
        *(("x_longitude", "y_latitude", "map"), ("long_wgs84_deg", "lat_wgs84_deg", "map")),
        *(("xcoord", "ycoord", "plane"), ("X_COORD_CD", "Y_COORD_CD", "plane")),
        *(("xum", "yum", "plane"), ("cell_centroid_x", "cell_centroid_y", "plane")),
        *(("posx", "posy", "plane"), ("Site_Easting_m", "Site_Northing_m", "plane")),
        *(("RAdeg", "DEdeg", "sky"), ("RA_ICRS", "DE_ICRS", "sky"), ("s_ra", "s_dec", "sky")),
        *(("acc_x", "acc_y", None), ("max", "may", None), ("pmra", "pmdec", None)),
        *(("longest", "platform", None), ("rate", "decay", None), ("long_term", "late", None)),
    ],
)
def test_ways_to_name_a_position(read, across, up, kind):
    table = read(csv_of(rent=fractions(), **{across: fractions(100), up: fractions(30)}))
    role = {"map": Role.LONGITUDE, "sky": Role.RA}.get(kind, Role.FEATURE)
    assert table.columns[across].role is role
    assert table.features == ((across, up) if kind else ("rent", across, up))


@pytest.mark.parametrize(
    ("name", "is_id"),
    [
        *((name, True) for name in ("storeid", "userIDs", "GEOID20", "area_code", "custkey")),
        *((name, True) for name in ("Store", "customer_no", "门店id", "PULocationID")),
        *((name, False) for name in ("stores", "amountpaid", "humid", "uv_index", "rooms_number")),
    ],
)
def test_ways_to_name_an_id(read, name, is_id):
    table = read(csv_of(a=fractions(), **{name: [3, 17, 5] * 10}))
    assert (name not in table.features) == is_id


def test_fractions_under_the_name_of_an_id_are_measurements(read):
    assert read(csv_of(a=fractions(), geoid=fractions())).features == ("a", "geoid")


@pytest.mark.parametrize("eps", [0.2, "12 arcmin"])
def test_the_sky_has_no_seam(eps):
    result = densiscope.cluster(
        densiscope.read_table(CASES / "sky_wrap.csv"), eps=eps, min_samples=5
    )
    assert result.cluster_count == 1
    assert not 0.1 < result.clusters["ra centre"][0] < 359.9
    assert result.clusters["ra extent"][0] < 2
    assert 0.05 < result.clusters["area [deg²]"][0] < 0.5


def test_the_sky_metric_measures_the_angle():
    beside_the_pole = [[0, 89], [180, 89]]
    for eps, labels in ((2, [0, 0]), (1.99, [-1, -1])):
        result = densiscope.cluster(beside_the_pole, metric="sky", eps=eps, min_samples=2)
        assert result.labels.tolist() == labels


def test_right_ascension_in_hours(read):
    assert read("ra,dec\n0.5,-60.5\n23.5,45.5\n").numbers["ra"].to_list() == [7.5, 352.5]


SITES = csv_of(a=fractions(100), b=fractions(30), area=[1, 2, 3] * 10, n=[1_714_564_800, 0] * 15)


def test_the_user_names_a_position_and_an_id(read):
    table = read(SITES, kinds={"B": "latitude", "a": "longitude", "area": "id", "n": "time"})
    assert densiscope.cluster(table, eps="50km").settings["columns"] == ["b", "a"]
    assert (table.columns["area"].role, table.columns["n"].kind) == (Role.ID, Kind.DATETIME)


def test_numbers_as_categories(read):
    table = read(SITES, kinds={"area": "category"})
    assert table.features == ("a", "b", "n")
    assert densiscope.cluster(table, columns=["area"], eps=1.01).cluster_count == 1  # All 1 apart.
    assert densiscope.cluster(table, columns=["area"], eps=0.99).cluster_count == 3


def test_the_user_takes_back_a_guess(read):
    content = csv_of(lat=fractions(), lon=fractions(), zip=["00501", "10001"] * 15)
    table = read(content, kinds={"lat": "number", "zip": "number"})
    assert (table.position, table.features) == (None, ("lat", "lon", "zip"))
    assert table.numbers["zip"][0] == 501


@pytest.mark.parametrize(
    ("kinds", "said"),
    [
        ({"a": "colour"}, "not a kind of column"),
        ({"c": "id"}, "no column 'c'"),
        ({"b": "latitude"}, "which column is longitude"),
        ({"a": "latitude", "b": "longitude"}, "not degrees"),
        ({"a": "x", "b": "x"}, "Only one column"),
        ({"a": "datetime"}, "cannot be read as datetime"),
        ({"a": "boolean"}, "cannot be read as boolean"),
        ("a=id", "must map column names"),
    ],
)
def test_a_kind_that_does_not_fit_is_refused(read, kinds, said):
    with pytest.raises(InputError, match=said):
        read(SITES, kinds=kinds)


def test_kinds_are_saved_and_carried_to_the_next_file(tmp_path):
    source, project, first, second = (
        tmp_path / n for n in ("a.csv", "a.densiscope", "1.csv", "2.csv")
    )
    source.write_text(SITES)
    options = ["--kind", "a=longitude", "--kind", "b=latitude", "--eps", "60km"]
    assert cli.main(["cluster", str(source), *options, "-o", str(project)]) == 0
    assert densiscope.read_table(project).position.is_geographic
    assert cli.main(["cluster", str(source), *options, "-o", str(first)]) == 0
    assert cli.main(["cluster", str(source), "--like", str(project), "-o", str(second)]) == 0
    assert first.read_text("utf-8") == second.read_text("utf-8")


def test_a_table_of_only_text_is_clustered(read):
    table = read("name\nAcme Ltd\nAcme Ltd.\nZenith Works\nZenith Work\nOrchard\n")
    assert densiscope.cluster(table).labels.tolist() == [0, 0, 1, 1, -1]


def test_markers_on_cells_are_measurements_and_no_codes(tmp_path):
    path = tmp_path / "cells.csv"
    pl.DataFrame({name: [308, 319, 215] for name in ("CD4", "CD8", "state_cd")}).write_csv(path)
    assert densiscope.read_table(path).features == ("CD4", "CD8")

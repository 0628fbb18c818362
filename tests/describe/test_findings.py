"""The cluster table, the profiles and the anomalies, as Python gives them."""

import numpy as np
import polars as pl
import pyproj
import pytest
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import cdist

import densiscope
from densiscope.api import Result
from densiscope.describe.cluster_statistics import Groups
from densiscope.describe.column_wording import numerals, percentages, writer_for
from densiscope.describe.volumes import hull_volumes
from prepared import shared

SQUARE = [(0, 0), (2, 0), (2, 3), (0, 3), (1, 1)]


def by_group(groups, **others):
    """A result whose clusters are `groups`, with other columns that were not clustered on."""
    frame = pl.DataFrame({"x": np.multiply(groups, 10.5), **others}, nan_to_null=True)
    return densiscope.cluster(frame, columns="x", eps=1, min_samples=1)


def sentences(result):
    return result.clusters.sort("cluster")["profile"].to_list()


@pytest.mark.parametrize("weighted", [False, True])
def test_quantiles_equal_numpys_on_repeated_rows(weighted):
    rng = np.random.default_rng(0)
    labels = rng.choice([-2, -1, 0, 1, 3], 400).astype(np.int32)
    values = np.where(rng.random(400) < 0.1, np.nan, rng.normal(size=400).round(1) * 1e5)
    weights = rng.integers(0, 4, 400) if weighted else np.ones(400, int)
    groups = Groups.of(Result(labels, labels >= 0), weights * 1.0 if weighted else None)
    levels = np.array([0, 0.1, 0.5, 0.75])
    found = groups.quantiles(values[groups.rows], levels)
    assert np.isnan(found[2]).all()
    for line, label in ((0, 0), (1, 1), (3, 3), (4, -1)):
        own = np.repeat(values, weights * (labels == label))
        expected = np.nanquantile(own, levels, method="averaged_inverted_cdf")
        assert found[line, 1:] == pytest.approx(expected[1:])


@pytest.mark.parametrize("shape", ["cloud", "grid", "sphere", "flat"])
@pytest.mark.parametrize("sizes", [[1, 2, 3, 0, 4, 5, 9, 60], [*range(40), 4000]])
def test_volumes_equal_qhulls(shape, sizes):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(sum(sizes), 3))
    if shape == "grid":
        points = points.round()
    if shape == "sphere":
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    if shape == "flat":
        points[:, -1] = 0.3 * points[:, :-1].sum(axis=1)

    def size(part):
        try:
            return ConvexHull(part).volume if len(part) > 3 and shape != "flat" else 0
        except QhullError:
            return 0

    found = hull_volumes(
        Groups(np.arange(len(points)), np.array(sizes), None), list(points.T + 1e3)
    )
    parts = [*np.split(points, np.cumsum(sizes)[:-1]), points]
    assert found == pytest.approx([*map(size, parts)], rel=1e-5)


def test_the_table_is_largest_first_in_unscaled_units():
    points = [(100, 100), (101, 100), *SQUARE, (50, 50), (None, 1)]
    frame = pl.DataFrame(points, ["x [nm]", "y [nm]"], orient="row")
    result = densiscope.cluster(frame, eps=0.04, min_samples=2, scale="minmax")
    first = result.clusters.drop("profile").row(0, named=True)
    assert first == {
        **{
            "cluster": 1,
            "name": "Near x [nm] 1, y [nm] 1.4",
            "size": 5,
            "share": 5 / 8,
            "core": 5,
            "typical row": 7,
        },
        **{"area [nm²]": 6, "density [per nm²]": pytest.approx(5 / 6)},
        **{"x [nm] centre": 1, "y [nm] centre": 1.4, "x [nm] extent": 2, "y [nm] extent": 3},
    }
    assert result.clusters["area [nm²]", "density [per nm²]"].row(1) == (0, None)
    totals = result.findings.clusters(totals=True)["cluster", "name", "size"].rows()[2:]
    assert totals == [(-1, "Noise", 1), (None, "All rows", 8)]


def test_no_clusters_and_no_noise():
    nothing = densiscope.cluster([0, 1, 5], eps=0.1, min_samples=2)
    assert nothing.clusters.is_empty()
    assert nothing.profiles.is_empty()
    assert nothing.outlier_scores().tolist() == [1, 1, 4]
    assert nothing.anomalies()["row"].to_list() == [3, 1, 2]
    everything = densiscope.cluster([0, 1, 5], eps=9, min_samples=2)
    assert sentences(everything) == ["Nothing sets it apart from the other rows."]
    assert everything.anomalies().is_empty()


@pytest.mark.parametrize(
    ("latitude", "longitude"), [(30, -95), (-60, 179.999), (0, 359.999), (89.99, 0)]
)
def test_real_units_anywhere_on_the_globe(latitude, longitude):
    globe = pyproj.Geod(a=6_371_008.8, f=0)
    x, y, _ = globe.fwd([longitude] * 4, [latitude] * 4, [0, 90, 180, 270], [2000, 1000] * 2)
    x = np.mod(x, 360) if longitude > 180 else x
    points = np.c_[[*y, latitude], [*x, longitude]]
    row = densiscope.cluster(points, metric="haversine", eps=5000).clusters.row(0, named=True)
    margin = 1e-4 if latitude < 89 else 0.025  # An outline over a pole stands clear of its points.
    assert (row["area [km²]"], row["density [per km²]"]) == pytest.approx((4, 1.25), rel=margin)
    if latitude < 89:
        extents = row["north-south extent [m]"], row["east-west extent [m]"]
        assert extents == pytest.approx((4000, 2000), rel=1e-4)
        assert (row["longitude centre"], row["typical row"]) == (pytest.approx(longitude), 5)


def test_three_coordinates_have_an_area_and_a_volume():
    corners = [(x, y, z) for x in (0, 2) for y in (0, 3) for z in (0, 5)]
    frame = pl.DataFrame(corners, ["x [µm]", "y [µm]", "z [µm]"], orient="row")
    found = densiscope.cluster(frame, eps=9).clusters
    assert found["area [µm²]", "volume [µm³]"].row(0) == (6, 30)


def test_weights_groups_times_and_categories():
    frame = pl.DataFrame(
        {
            "a": [0.0, 1, 0, 1],
            "w": [3, 1, 1, 1],
            "size": ["S", "S", "L", "L"],
            "kind": ["p", "q", "q", None],
            "when": ["2024-01-01", "2024-01-11", "2024-03-01", None],
        }
    )
    result = densiscope.cluster(frame, columns="a", weights="w", by="size", eps=1, min_samples=2)
    wanted = (
        "size",
        "size_2",
        "weight",
        "a centre",
        "top kind",
        "top kind share",
        "when span [days]",
    )
    found = result.clusters.sort("weight", descending=True)[wanted].rows()
    assert found == [(2, "S", 4, 0.25, "p", 0.75, 10), (2, "L", 2, 0.5, "q", 1, 0)]


def test_categories_as_features_gaps_filled_and_a_reduction():
    frame = pl.DataFrame({"a": [0.0, None, 0.2, 0.1] * 3, "b": [0.5] * 12, "c": list("ppqq" * 3)})
    for reduce in ("none", "pca"):
        result = densiscope.cluster(frame, gaps="fill", reduce=reduce, eps=0.5, min_samples=2)
        assert result.clusters["a centre", "top c"].rows() == [(0, "p"), (0.15, "q")]
        assert sentences(result)[0].count("100% c “p” (50% overall)") == 1


def test_a_profile_tells_of_columns_that_were_not_clustered():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [60, 70, 170])
    is_first = groups == 0
    result = by_group(
        groups,
        customer_id=np.arange(300) + 7000,
        spend=np.where(is_first, 310.0, 100 + rng.integers(-1, 2, 300) * rng.random(300) / 9),
        region=np.where(is_first, [3] * 250 + [1] * 50, rng.integers(1, 3, 300)),
        luck=rng.lognormal(size=300),
    )
    said = sentences(result)[0]
    assert "high spend (310, 3.1 times the median)" in said.lower()
    assert "100% region “3” (20% overall)" in said
    assert not any("luck" in each or "customer" in each for each in sentences(result))
    assert result.profiles.columns[-1] == "luck"


@pytest.mark.parametrize(
    ("name", "low", "high", "phrase"),
    [
        ("balance", -50, 20, "low balance (-45 against a median of 23)"),
        ("year", 1990, 2010, "low year (1995 against a median of 2013)"),
        ("visits", 0, 100, "low visits (5, 0.049 times the median)"),
    ],
)
def test_a_ratio_is_given_only_where_it_means_something(name, low, high, phrase):
    values = np.r_[np.tile(np.arange(11), 3) + low, np.tile(np.arange(11), 7) + high] * 1.0
    result = by_group(np.repeat([0, 1], [33, 77]), **{name: values})
    assert phrase in sentences(result)[0].lower()


def test_dates_hours_truth_values_and_gaps():
    groups = np.repeat([0, 1], [20, 60])
    result = by_group(
        groups,
        when=[f"{2020 + g}-01-{1 + n % 20:02} {22 - 12 * g}:00" for n, g in enumerate(groups)],
        member=groups == 0,
        rare=np.where((groups == 1) | (np.arange(80) < 3), 99.5 - np.arange(80), np.nan),
    )
    said = sentences(result)[0]
    assert "when “18–24 h” (25% overall)" in said
    assert "100% member “true”" in said
    assert "arly when (2020-01-11 against a median of 2021-01-0" in said
    assert "rare" not in said


def test_chance_is_seldom_taken_for_a_trait():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), rng.integers(3, 60, 300))
    size = len(groups)
    result = by_group(
        groups,
        skewed=rng.lognormal(0, 3, size),
        mostly_zero=rng.poisson(0.2, size) * rng.random(size),
        kind=rng.choice(list("abcdefgh"), size),
    )
    told = [s for s in sentences(result) if "skewed" in s or "zero" in s or "kind" in s]
    assert len(told) <= 9


def test_the_middle_cluster_is_middling():
    values = np.r_[np.arange(30), 100 + np.arange(30), 200 + np.arange(30)]
    said = sentences(densiscope.cluster(values, eps=2, min_samples=2))
    assert said[1] == "Middling column 1 (mostly 102 to 126)."


def test_the_telling_column_is_found_among_hundreds():
    points = np.random.default_rng(0).random((60, 300))
    points[:20, 250] += 100
    assert densiscope.cluster(points, eps=20).profiles.columns[4] == "column 251"


def test_text_has_its_commonest_spelling():
    texts = ["Olso", "Oslo", "Osl", "Oslo", "Bergen", "Bergen", "Oslofjord", None]
    result = densiscope.cluster(texts, metric="edit", eps=2, min_samples=2)
    assert result.clusters["typical"].to_list() == ["Oslo", "Bergen"]
    assert sentences(result) == ["“Oslo” (50%, of 3 spellings).", "“Bergen” (the only spelling)."]
    assert result.anomalies().row(0) == (7, "Oslofjord", 5, 0, "Nearest spelling “Oslo”")


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize(
    "algorithm",
    [
        "dbscan",
        "java-dbscan",
        "gauss-dbscan",
        "hdbscan",
        "optics",
    ],
)
def test_outlier_scores_are_distances_to_the_nearest_core_point(algorithm, metric):
    rng = np.random.default_rng(1)
    blobs = rng.normal(0, 0.2, (80, 3)) + np.repeat([[5, 0, 0], [0, 5, 0]], 40, axis=0)
    points = np.r_[[[np.nan] * 3], blobs, rng.uniform(-30, 0, (3, 3))]
    given = {"hdbscan": {"min_cluster_size": 10}, "optics": {"min_samples": 8}}
    eps = {"eps": 0.003 if metric == "cosine" else 0.5}
    result = densiscope.cluster(points, algorithm, metric, **given.get(algorithm, eps))
    scores, noise = result.outlier_scores(), result.labels == -1
    cores = points[result.core & (result.labels >= 0)]
    assert noise.any()
    assert scores[noise] == pytest.approx(cdist(points[noise], cores, metric).min(axis=1))
    assert np.isnan(scores[0])
    assert not scores[result.labels >= 0].any()
    assert result.anomalies()["row"][0] == np.nanargmax(scores) + 1


def test_an_anomaly_is_told_in_the_columns_that_the_metric_saw():
    frame = pl.DataFrame(
        {"pay": [0.0, 10, 20, 1000, 1010, 1020, 60], "age": [20.0, 20, 21, 22, 22, 22, 60.5]}
    )
    plain = densiscope.cluster(frame, eps=15, min_samples=2).anomalies()
    assert plain["what sets it apart"][0] == "pay 60 (against 20), age 60.5 (against 21)"
    scaled = densiscope.cluster(frame, eps=0.1, min_samples=2, scale="minmax").anomalies()
    assert scaled["what sets it apart"][0] == "age 60.5 (against 21)"


def test_an_anomaly_joins_only_its_own_group():
    values, groups = [0, 1, 9, 10, 2, 40, 43], list("aabbbcc")
    result = densiscope.cluster(values, by=groups, eps=1, min_samples=2)
    assert result.outlier_scores().tolist() == [0, 0, 0, 0, 7, 3, 3]
    assert result.anomalies()["nearest cluster"].to_list() == [1, None, None]
    assert result.clusters["group"].to_list() == ["a", "b"]


def test_digits():
    assert numerals(np.array([146083, 0.01234, -0.0, np.nan])).to_list() == [
        *("146,000", "0.0123", "0", "")
    ]
    assert numerals(np.array([2009.0]), spread=20)[0] == "2009"
    assert percentages(np.array([0.001, 0.5, 0.999, 1])).to_list() == ["<1%", "50%", ">99%", "100%"]
    for name, values, texts in (
        ("lat centre", [29.759042, 29.9], ["29.7590", "29.9000"]),
        ("area", [1826736.98, 2040.5], ["1,826,737", "2,040"]),
        ("share", [0.445, 1e-5], ["44.5%", "<0.1%"]),
    ):
        assert list(map(writer_for(pl.Series(name, values)), values)) == texts


def test_the_hot_spots_of_houston():
    table = densiscope.read_table(shared("houston_crime.csv.gz"))
    downtown = densiscope.cluster(table, eps="250m", min_samples=100).clusters.row(0, named=True)
    assert (downtown["size"], downtown["top offense"]) == (1717, "theft")
    assert downtown["profile"] == "78% offense “theft” (54% overall), around 29.759°N 95.3641°W."

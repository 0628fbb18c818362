"""Places and times as real files have them, from the command line to what other programs read."""

import re

import numpy as np
import polars as pl
import pyogrio
import pytest
from pyproj import Transformer

import densiscope
from densiscope.cli import main
from densiscope.storage.project import load_project, save_project
from densiscope.suggest.advice import advise


@pytest.fixture
def places():
    """Three tight spots 3 km apart, and two geocodes that went wrong."""
    spots = np.repeat([(29.70, -95.40), (29.73, -95.40), (29.70, -95.37)], 30, axis=0)
    spots += np.random.default_rng(0).normal(0, 3e-4, spots.shape)
    lat, lon = np.vstack([spots, [(35, -101)] * 2]).T
    return pl.DataFrame(
        {"lat": lat, "lon": lon, "time": [f"2024-03-01 {n % 24:02}:00:00" for n in range(92)]}
    )


def projected(places, crs, folder):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(places["lon"], places["lat"])
    pl.DataFrame({"x": x, "y": y}).write_csv(folder / "map.csv")
    table = densiscope.read_table(folder / "map.csv", crs=f"EPSG:{crs}")
    return densiscope.cluster(table, eps="200m", min_samples=2)


def test_a_profiles_place_lies_in_its_cluster(places, tmp_path):
    for row in projected(places, 2278, tmp_path).clusters.head(3).iter_rows(named=True):
        written = re.search(r"around x ([\d,]+), y ([\d,]+)", row["profile"]).groups()
        centre = [value for name, value in row.items() if "centre" in name]
        assert [float(each.replace(",", "")) for each in written] == pytest.approx(centre, abs=50)


@pytest.mark.parametrize(("crs", "advice"), [(3857, ["1.15 times"]), (2278, [])])
def test_a_map_that_stretches_distances_says_so(places, tmp_path, crs, advice):
    findings = projected(places, crs, tmp_path).findings
    said = " ".join(each.text for each in advise(findings.source, findings.run))
    assert re.findall(r"[\d.]+ times", said) == advice


@pytest.mark.parametrize("ticks", [1, 1000])
def test_unix_times_take_a_reach_with_a_unit(ticks):
    times = (1_700_000_000 + 86_400 * np.array([0, 1, 3, 4])) * ticks
    frame = pl.DataFrame({"size": [1.0] * 4, "time": times})
    result = densiscope.cluster(frame, eps=1, min_samples=2, time="time", time_eps="1d")
    assert result.labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("name", "layer"), [("out.gpx", "waypoints"), ("out.gpkg", None)])
def test_a_text_files_dates_are_dates_on_a_map(places, tmp_path, name, layer):
    places.write_csv(source := tmp_path / "in.csv")
    assert main(["cluster", str(source), "--eps", "200m", "-o", str(tmp_path / name)]) == 0
    times = pyogrio.raw.read(tmp_path / name, layer, columns=["time"])[3][0]
    assert times[1] == np.datetime64("2024-03-01T01:00")


def test_a_projects_names_reach_the_command_lines_outputs(places, tmp_path):
    places.write_csv(source := tmp_path / "in.csv")
    path, out = tmp_path / "named.densiscope", tmp_path / "clusters.csv"
    main(["cluster", str(source), "--eps", "200m", "-o", str(path)])
    project = load_project(path)
    project.records[0].names = {1: "North"}
    save_project(project, path)
    assert main(["cluster", str(path), "--like", str(path), "--clusters", str(out)]) == 0
    assert pl.read_csv(out).filter(cluster=1)["name"].item() == "North"

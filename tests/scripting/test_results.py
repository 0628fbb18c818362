"""What `densiscope.cluster` returns, its report, and how names follow clusters."""

import copy
import dataclasses
import json
import pickle
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import InputError, Result, Table
from densiscope.describe.cluster_names import Naming, names_for
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.registry import default_registry
from densiscope.refine.chain import finished_record
from densiscope.storage.exporting import save_anomalies, save_clusters

POINTS = np.array([(0, 0), (0, 1), (1, 0), (9, 9), (9, 8), (5, 20), (np.nan, 0)])
NASTY = "<script>alert(1)</script>&{0}"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def result():
    return densiscope.cluster(POINTS, eps=1, min_samples=2)


def test_settings_repeat_the_result():
    points, rng = np.random.default_rng(0).normal(size=(200, 2)), np.random.default_rng(1)
    first = densiscope.cluster(points, weights=rng.random(200) * 2, by=rng.integers(2, size=200))
    assert {"eps", "weights", "by"} <= first.settings.keys()
    assert (densiscope.cluster(points, **first.settings).labels == first.labels).all()


def test_it_is_still_a_small_dataclass(result):
    assert isinstance(result, Result)
    assert repr(result) == "<Clustering: 7 rows, 2 clusters, 1 noise, 1 excluded>"
    assert list(dataclasses.asdict(result)) == ["labels", "core", "extras", "assigned"]
    merged = dataclasses.replace(result, labels=np.minimum(result.labels, 0))
    assert merged.clusters["size"].to_list() == [5]
    assert copy.deepcopy(result).clusters.equals(result.clusters)
    wide = densiscope.cluster(np.zeros((500, 30)), eps=1)
    stored = pickle.dumps(wide)
    assert len(stored) < 4000
    again = pickle.loads(stored)
    assert (again.labels.tolist(), again.settings) == ([0] * 500, wide.settings)
    with pytest.raises(InputError, match="does not have the data"):
        again.outlier_scores()


def test_the_plain_path_loads_no_polars():
    code = (
        "import densiscope, sys; r = densiscope.cluster([0, 1, 5], eps=1, min_samples=2);"
        "repr(r), r.settings, r.scores, r.outlier_scores(); sys.exit('polars' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_names(result):
    result.name_clusters({np.int32(1): " far\naway ", 0: "near"})
    result.name_clusters({0: None})
    assert result.clusters["name"].to_list() == ["Low column 1, low column 2", "far away"]
    assert result.anomalies()["nearest cluster name"].to_list() == ["far away"]
    for names, message in (({2: "x"}, "0 to 1"), ({0: 5}, "must be text")):
        with pytest.raises(InputError, match=message):
            result.name_clusters(names)
    assert result.names == {1: "far away"}


def test_names_follow_their_rows():
    values = [0.0, 1, 2, 5, 6, 7, 20, 21, 22, 23, 24, 25, 26, 29]
    pipeline = Pipeline(Table.from_frame(pl.DataFrame({"v": values})), default_registry())

    def run(eps, where=""):
        settings = Settings(where=where, parameters={"eps": eps, "min_samples": 2})
        return finished_record(pipeline, pipeline.settle(settings), None)

    namings = [Naming(run(1), 0, "low"), Naming(run(1), 2, "high")]
    assert names_for(run(1, "v > 3"), namings) == {1: "high"}
    assert names_for(run(3), namings) == {1: "high"}  # Half of a merged cluster is too little.
    assert names_for(run(0.1), namings) == {}
    namings.append(Naming(run(3), 0, "both"))
    assert names_for(run(1), namings) == {0: "low", 2: "high"}
    assert names_for(run(1), [*namings, Naming(run(3), 1, "")]) == {0: "low"}


def test_the_report_is_whole_and_keeps_text_as_text(tmp_path):
    frame = pl.DataFrame(POINTS, [NASTY, "b"], orient="row", nan_to_null=True)
    frame.with_columns(name=pl.lit(NASTY), kind=pl.lit(NASTY)).write_csv(tmp_path / "in.csv")
    table = densiscope.read_table(tmp_path / "in.csv")
    result = densiscope.cluster(table, "hdbscan", columns=[1, 2], min_cluster_size=2)
    result.name_clusters({0: NASTY})
    result.report(tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert "svg" in page.tags
    assert not page.tags & {"script", "link", "iframe"}
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert str(tmp_path) not in (tmp_path / "out.html").read_text("utf-8")
    for text in (
        *("Clusters in in.csv", "Profiles", "All rows", "Silhouette", f"0 {NASTY}"),
        *(f"{NASTY} is missing", "(Campello, Moulavi and Sander 2013)", "min_cluster_size = 2"),
    ):
        assert text in page.text
    assert re.search(r"Densiscope \d+\.\d+\.\d+\S* clustered 6 of 7 rows", page.text)
    with pytest.raises(InputError, match=r"end its name with \.html"):
        result.report(tmp_path / "in.csv")


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (POINTS, {"eps": 0.01}),
        (POINTS, {"eps": 200_000, "metric": "haversine"}),
        ([1, 2, 3], {"eps": 5}),
        (np.random.default_rng(0).random((40, 6)), {"eps": 0.3, "reduce": "pca"}),
        (["ab", "ac", "xyz"], {"eps": 1, "metric": "edit"}),
        ([(1, "a"), (1.1, "a"), (9, "b")], {"eps": 0.1, "metric": "gower"}),
    ],
)
def test_any_input_has_a_report_and_a_picture(tmp_path, points, options):
    result = densiscope.cluster(points, min_samples=2, **options)
    result.report(tmp_path / "out.html", title="A & B")
    assert "A & B" in Page(tmp_path / "out.html").text
    assert "<svg" in result._repr_html_()


def test_the_table_and_the_anomalies_as_files(tmp_path):
    result = densiscope.cluster(POINTS, metric="haversine", eps=120_000, min_samples=2)
    save_clusters(result.findings, tmp_path / "c.csv", {1: "=1+1"})
    rows = pl.read_csv(tmp_path / "c.csv")["cluster", "name", "size"].rows()
    assert rows == [
        (0, "Near 0.3333°N 0.3333°E", 3),
        (1, "'=1+1", 2),
        (-1, "Noise", 1),
        (None, "All rows", 6),
    ]
    save_anomalies(result.findings, tmp_path / "a.geojson")
    (feature,) = json.loads((tmp_path / "a.geojson").read_text("utf-8"))["features"]
    assert feature["geometry"]["coordinates"] == [20, 5]
    assert feature["properties"]["what sets it apart"] == "Lies to the east"

"""--count and --stability."""

import polars as pl
import pytest
from sklearn.datasets import make_blobs

from densiscope import cli


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    centres = [[0, 0], [8, 0], [80, 0], [88, 0]]
    points, _ = make_blobs(240, centers=centres, cluster_std=0.6, random_state=0)
    pl.DataFrame(points, ["x", "y"]).write_csv("small.csv")
    pl.DataFrame(points * 100, ["x", "y"]).write_csv("large.csv")


def clusters_of(words):
    assert cli.main(["cluster", *words.split(), "-o", "rows.csv"]) == 0
    return pl.read_csv("rows.csv")["cluster"].max() + 1


def test_like_asks_the_new_file_for_the_same_count():
    assert cli.main(["cluster", "small.csv", "--count", "2", "-o", "first.densiscope"]) == 0
    assert clusters_of("large.csv --like first.densiscope") == 2


def test_a_count_replaces_the_eps_of_a_project():
    assert cli.main(["cluster", "small.csv", "--eps", "20", "-o", "first.densiscope"]) == 0
    assert clusters_of("small.csv --like first.densiscope --count 4") == 4


def test_the_rows_of_k_means_are_members():
    assert clusters_of("small.csv --algorithm kmeans --count 3") == 3
    assert set(pl.read_csv("rows.csv")["role"]) == {"member"}


def test_stability_goes_into_the_summary_and_the_cluster_table(capfd):
    assert clusters_of("small.csv --eps 3 --stability --clusters table.csv") == 4
    assert "The mean stability is 1.00, and no cluster is weak." in capfd.readouterr().err
    assert pl.read_csv("table.csv")["stability"].to_list() == [1, 1, 1, 1, None, None]


def test_the_report_has_the_stability(tmp_path):
    assert clusters_of("small.csv --eps 3 --report report.html") == 4
    assert "stability" in (tmp_path / "report.html").read_text("utf-8").lower()

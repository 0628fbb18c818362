"""`keep`, and measures on their way through the command line, projects, exports and batches."""

import polars as pl
import pytest

import densiscope
from densiscope import cli
from densiscope.api import InputError
from densiscope.batch.file_comparison import comparable_columns, comparison_chart
from densiscope.batch.many_files import Batch, cluster_files
from densiscope.host.registry import default_registry
from densiscope.storage.project import load_project
from describe.test_measures import FRAME, clustered

HURT = {"hurt": "sum(casualties)"}
FLAGS = ["--columns", "x,y", "--eps", "1.5", "--min-samples", "2"]


@pytest.mark.parametrize(
    ("keep", "labels"),
    [
        ("hurt >= 9", [-1, 0, 1]),
        ("cluster <> 1", [1, 0, -1]),
        ("sum(casualties) > 10 OR size = 4", [1, 0, -1]),
        ("rank <= 1", [-1, 0, -1]),
        ("density > 0", [1, 0, -1]),  # The third has no area, so the condition is not true.
        ("hurt > 1000", [-1, -1, -1]),
    ],
)
def test_clusters_that_fail_become_noise_also_for_new_rows(keep, labels):
    result = clustered(measures=HURT, rank_by="hurt", keep=keep)
    assert result.labels[[0, 4, 7, 9, 10]].tolist() == [*labels, -1, -2]
    assert not result.core[result.labels < 0].any()
    assert result.predict(FRAME[[0, 4, 7]].select(pl.col("x") + 0.1, "y")).tolist() == labels
    assert densiscope.cluster(FRAME, **result.settings).clusters.equals(result.clusters)
    assert result.findings.clusters(totals=True)["hurt"][:-1].sum() == 125


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"keep": "hurts > 1"}, "to keep clusters cannot be used.*Did you mean 'hurt'"),
        ({"keep": "hurt"}, "true or false is needed"),
        ({"keep": "hurt >"}, "The setting `keep` cannot be used"),
        ({"rank_by": "mode(road)"}, "cannot be ranked.*is text"),
        ({"rank_by": "rank"}, "cannot be ranked"),
        ({"measures": {"m": "sum(nothing)"}}, "The measure 'm' cannot be used"),
        ({"measures": {"m": "sum("}}, "The measure 'm' cannot be used"),
    ],
)
def test_a_bad_formula_fails_at_once(settings, words):
    with pytest.raises(InputError, match=words):
        clustered(**{"measures": HURT} | settings)


def test_the_command_line_saves_measures_and_puts_them_on_outlines(tmp_path):
    source, outlines, project = (tmp_path / n for n in ("in.csv", "out.gpkg", "a.densiscope"))
    FRAME.write_csv(source)
    measures = ["--measure", "hurt=sum(casualties)", "--measure", "open=max(when) - min(when)"]
    chosen = [*FLAGS, *measures, "--rank-by", "hurt", "--keep", "hurt >= 9"]
    outputs = ["--clusters", str(outlines), "-o", str(project)]
    assert cli.main(["cluster", str(source), *chosen, *outputs]) == 0
    assert densiscope.read_table(outlines).cells["cluster", "hurt"].rows() == [(0, 12), (1, 9)]
    assert load_project(project).settings.measures[0] == ("hurt", "sum(casualties)")
    again = ["--like", str(project), "--clusters", str(tmp_path / "again.csv"), "-o", str(outlines)]
    assert cli.main(["cluster", str(source), *again]) == 0
    table = pl.read_csv(tmp_path / "again.csv")
    assert table["hurt"].to_list() == [12, 9, 104, 125] and table["open"][0] == "96:00:00"


def test_a_batch_measures_each_file_and_each_cluster(tmp_path):
    files = [tmp_path / name for name in ("a.csv", "b.csv", "broken.csv")]
    FRAME.write_csv(files[0])
    FRAME.with_columns(pl.col("casualties") / 2).write_csv(files[1])
    FRAME.drop("casualties").write_csv(files[2])
    settings = clustered(measures=HURT | {"noise": "rate(Churn)"}).findings.run.settings
    batch = Batch(files, settings, tmp_path / "out", tmp_path / "clusters.csv")
    summary = cluster_files(batch, default_registry())
    assert pl.read_csv(summary.path)["hurt"].to_list() == [125, 62.5, None]
    assert summary.frame["noise"].to_list() == [1, 1, None]
    assert "casualties" in summary.frame["error"][2]
    assert comparable_columns(summary)[0] == ("hurt", True)
    bars = comparison_chart(summary, "hurt", is_by_cluster=True).bars
    assert [(bar.label, bar.text, list(bar.dots)) for bar in bars] == [
        ("a.csv", "9", [4, 12, 9]),
        ("b.csv", "4.5", [2, 6, 4.5]),
        ("broken.csv", "", []),
    ]
    whole = comparison_chart(summary, "hurt", is_by_cluster=False)
    assert [bar.value for bar in whole.bars[:2]] == [125, 62.5] and whole.shapes(400, 200)

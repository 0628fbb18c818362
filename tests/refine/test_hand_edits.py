"""Merging, splitting and moving by hand, in Python and on the command line."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import densiscope
from densiscope.api import InputError
from densiscope.batch.many_files import Batch, cluster_files
from densiscope.cli.program import main
from densiscope.describe.point_explanations import (
    as_the_algorithm_saw,
    explain_row,
    find_neighbourhood,
)
from densiscope.engine import run as engine_run
from densiscope.engine.run import find_hierarchy
from densiscope.predict.carried_edits import EditedRun
from densiscope.predict.next_files import load_shown

LINE = [[x] for x in (0, 1, 2, 10, 11, 20, 21, 22, 25, 26, 40, 41, 60)]
SETTINGS = {"eps": 3, "min_samples": 2}
LABELS = [0, 0, 0, 1, 1, 2, 2, 2, 2, 2, 3, 3, -1]


@pytest.fixture
def result():
    found = densiscope.cluster(LINE, **SETTINGS)
    assert found.labels.tolist() == LABELS
    return found


def test_each_edit_gives_a_new_result_and_only_the_last_cluster_changes_number(result):
    assert result.merge(1, 0).labels.tolist() == [0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 1, 1, -1]
    assert result.split(2).labels.tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 4, 4, 3, 3, -1]
    assert result.move([0, 12], to=3).labels.tolist() == [3, *LABELS[1:-1], 3]
    assert result.move(result.labels == -1, to="new").labels.tolist() == [*LABELS[:-1], 4]
    dropped = result.move(result.labels == 3, to="noise")
    assert dropped.settings["edits"].startswith("drop 3;") and not dropped.core[10:].any()
    assert result.labels.tolist() == LABELS and "edits" not in result.settings


def test_edits_do_not_run_the_algorithm_again_and_their_settings_repeat_them(result, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(engine_run, "run_algorithm", None)
        edited = result.split(2).merge(0, 3).move([12], to=1).move(0, to=-1)
        assert edited.predict(LINE).tolist() == edited.labels.tolist()
    again = densiscope.cluster(LINE, **edited.settings)
    assert again.labels.tolist() == edited.labels.tolist() and again.settings == edited.settings
    assigned = densiscope.cluster(LINE, **edited.settings, noise="assign")
    assert assigned.labels.tolist() == edited.labels.tolist()


@pytest.mark.parametrize(
    ("points", "changes"),
    [(LINE, {"eps": 2}), (LINE, {"eps": 100}), (LINE[:-1], {}), ([[1], [0], *LINE[2:]], {})],
)
def test_edits_that_no_longer_fit_are_refused(result, points, changes):
    with pytest.raises(InputError, match="made on other clusters"):
        densiscope.cluster(points, **result.merge(0, 3).settings | changes)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r: r.merge(0), "two or more"),
        (lambda r: r.merge(0, 9), "no cluster 9"),
        (lambda r: r.merge(0, -1), "no cluster -1"),
        (lambda r: r.split(1, parts=3), "only 2 different rows"),
        (lambda r: r.split(1, parts=1), "from 2"),
        (lambda r: r.move([13], to=0), "no row 13"),
        (lambda r: r.move([], to=0), "no rows"),
        (lambda r: r.move([True, False], to=0), "mask with 13"),
        (lambda r: r.move([0], to="elsewhere"), "to must be"),
        (lambda r: densiscope.cluster(LINE, edits="join 1 2", **SETTINGS), "Cannot read the edit"),
        (lambda r: densiscope.cluster(LINE, edits="move 0 to 1", **SETTINGS), "count from 1"),
        (lambda r: densiscope.cluster(LINE, edits="move 5-2 to 1", **SETTINGS), "goes upward"),
        (lambda r: densiscope.cluster([[1], [1]], **SETTINGS).split(0), "all alike"),
        (lambda r: densiscope.cluster([*LINE, [np.nan]], **SETTINGS).move(13, 0), "not clustered"),
    ],
)
def test_a_bad_edit_is_explained(result, edit, message):
    with pytest.raises(InputError, match=message):
        edit(result)


@pytest.mark.parametrize(
    "data",
    [
        make_moons(1500, noise=0.06, random_state=0),
        make_blobs([400, 40], centers=[[0, 0], [8, 0]], random_state=0),
        make_blobs(300, centers=[[0, 0], [8, 0], [4, 7]], random_state=0),
    ],
)
def test_a_split_finds_the_natural_parts(data):
    points, truth = data
    split = densiscope.cluster(points, eps=100).split(0)
    assert adjusted_rand_score(truth, split.labels) > 0.98
    assert split.predict(points).tolist() == split.labels.tolist()


def test_a_split_parts_two_firms():
    acme = ["Acme Steel Works", "ACME STEEL WORKS", "Acme Steel Work", "Acme Steel Works Inc"]
    apex = ["Apex Steel Works", "Apex Steel Works.", "Apex Steel Wrks"]
    joined = densiscope.cluster(acme * 3 + apex, metric="names", eps=0.5, min_samples=2)
    assert joined.cluster_count == 1
    assert joined.split(0).labels.tolist() == [0] * 12 + [1] * 3


def test_names_follow_the_edits(result):
    result.name_clusters({1: "small", 2: "large", 3: "last"})
    assert result.merge(0, 1).names == {0: "small", 2: "large", 1: "last"}
    assert result.merge(1, 2).names == {1: "large", 2: "last"}
    assert result.split(2).names == result.move([5, 6, 7, 8], to=0).names == result.names
    assert result.move([10, 11], to="noise").names == {1: "small", 2: "large"}


def test_new_rows_follow_the_edits(result):
    edited = result.split(2).merge(0, 1).move([12], to=0).move([10, 11], to="noise")
    assert edited.labels.tolist() == [0, 0, 0, 0, 0, 2, 2, 2, 1, 1, -1, -1, 0]
    assert edited.predict([[12], [19], [27], [42], [61], [70]]).tolist() == [0, 2, 1, -1, 0, -1]


def test_the_method_the_explanation_and_the_steps_say_what_was_done(result, tmp_path):
    edited = result.merge(0, 3).move([12], to=1)
    findings = edited.findings
    edited.report(report := tmp_path / "report.html")
    assert "0 and 3 were merged; row 13 was moved to cluster 1" in report.read_text("utf-8")
    algorithm = findings.source.registry.algorithms["dbscan"]
    seen = as_the_algorithm_saw(findings.run, 10)
    near = find_neighbourhood(findings.dataset, seen, algorithm, 10)
    said = explain_row(findings.run, algorithm, 10, near, "row {}".format, findings.dataset)
    assert said[0] == "Row 10 is in cluster 0, after an edit by hand: clusters 0 and 3 were merged."
    assert said[2] == "Row 10 is a core point of cluster 3."
    steps = densiscope.trace(LINE, **edited.settings)
    assert steps.labels_at(len(steps) - 1).tolist() == LABELS
    assert steps.labels_at(len(steps)).tolist() == edited.labels.tolist()
    assert "by hand, 2 in all" in steps.sentence(len(steps))


def test_the_cluster_tree_has_the_edited_numbers():
    points, _ = make_blobs(90, centers=[[0, 0], [20, 0], [0, 40]], random_state=0)
    findings = densiscope.cluster(points, "hdbscan", min_cluster_size=15).merge(0, 1).findings
    tree = find_hierarchy(findings.dataset, findings.run, findings.source.registry)
    assert sorted(tree.labels[tree.labels >= 0]) == [0, 0, 1]


def cluster_file(folder, name, xs, *flags):
    pl.DataFrame({"x": [float(x) for (x,) in xs]}).write_csv(folder / name)
    return main(["cluster", str(folder / name), *map(str, flags)])


def test_edits_are_saved_and_carried_over_by_where_the_clusters_lie(tmp_path, capsys):
    project, out = tmp_path / "a.densiscope", tmp_path / "out.csv"
    edits = "split 2; merge 0 3; drop 1; move 13 to 0"
    flags = "--eps", 3, "--min-samples", 2, "--edits", edits
    assert cluster_file(tmp_path, "a.csv", LINE, *flags, "-o", project) == 0
    expected = [0, 0, 0, -1, -1, 2, 2, 2, 1, 1, 0, 0, 0]
    run = load_shown(project)[1].run
    assert run.result.labels.tolist() == expected and run.own_result.labels.tolist() == LABELS
    assert cluster_file(tmp_path, "same.csv", LINE, "--like", project, "-o", out) == 0
    assert pl.read_csv(out)["cluster"].to_list() == expected
    assert "left out" not in capsys.readouterr().err

    later = [[x + 0.25] for (x,) in LINE[::-1]]
    assert cluster_file(tmp_path, "b.csv", later, "--like", project, "-o", out) == 0
    found = pl.read_csv(out)["cluster"].to_list()[::-1]
    assert adjusted_rand_score(found, [*expected[:-1], -1]) == 1 and found[3] == -1
    assert "row 13 was moved to cluster 0 was left out" in capsys.readouterr().err

    assert cluster_file(tmp_path, "c.csv", LINE[:10], "--like", project, "-o", out) == 0
    assert "merged was left out: only one cluster lies there" in capsys.readouterr().err
    stale = *flags[:4], "--edits", run.settings.edits
    assert cluster_file(tmp_path, "b.csv", later, *stale, "-o", out) == 2
    assert "made on other clusters" in capsys.readouterr().err


def test_under_per_the_edits_act_on_keys_and_are_carried_over(tmp_path):
    def purchases(xs):
        return pl.DataFrame({"who": [f"c{at}" for at in range(len(xs))] * 2, "x": xs * 2})

    xs = [float(x) for (x,) in LINE]
    options = {"per": "who", "summaries": {"m": "mean(x)"}, "columns": ["m"], **SETTINGS}
    edited = densiscope.cluster(purchases(xs), **options).merge(0, 3).move([25], to=1)
    assert edited.labels.tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 2, 2, 0, 0, 1] * 2

    purchases([x + 0.25 for x in xs[::-1]]).write_csv(later := tmp_path / "later.csv")
    findings = edited.findings
    settings = replace(findings.run.settings, edits="")
    model = EditedRun(findings.source, findings.run)
    batch = Batch([later], settings, tmp_path / "out", edited=model)
    summary = cluster_files(batch, findings.source.registry).frame
    assert "names rows of the earlier table" in summary["notes"][0]
    found = pl.read_csv(tmp_path / "out" / "later-clustered.csv")["cluster"].to_list()
    assert found == [-1, 0, 0, 1, 1, 1, 1, 1, 2, 2, 0, 0, 0] * 2

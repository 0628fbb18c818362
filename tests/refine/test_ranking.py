"""A ranked run's clusters are numbered in order of rank, wherever their numbers appear."""

from dataclasses import replace

import numpy as np
import pytest

import densiscope
from densiscope.engine.table_pipeline import Pipeline
from densiscope.predict.prediction import predict
from densiscope.refine.chain import finish
from densiscope.refine.hand_edits import StaleEditsError
from densiscope.scripting.caller_projects import project_for
from densiscope.storage.project import load_project, save_project
from describe.test_measures import FRAME, clustered

HURT = {"hurt": "sum(casualties)"}  # 4, 12 and 9 in the three clusters, in the file's order.
FIRST_ROWS = [0, 4, 7]


@pytest.mark.parametrize(
    ("rank_by", "numbers"),
    [
        ("", [0, 1, 2]),
        ("hurt", [2, 0, 1]),
        ("-hurt", [0, 2, 1]),
        ("density", [1, 0, 2]),  # The third has no area, so it comes last.
        ("max(when)", [2, 0, 1]),
        ("hurt > 5", [2, 0, 1]),  # The tie goes to the larger cluster.
    ],
)
def test_the_ranking_numbers_the_clusters(rank_by, numbers):
    result = clustered(measures=HURT, rank_by=rank_by)
    assert result.labels[FIRST_ROWS].tolist() == numbers
    assert result.predict(FRAME[FIRST_ROWS]).tolist() == numbers
    assert result.clusters["cluster"].to_list() == [0, 1, 2] and "rank" not in result.clusters
    assert result.clusters["hurt"].gather(numbers).to_list() == [4, 12, 9]
    assert result.profiles["profile"].gather(numbers).equals(clustered().profiles["profile"])
    assert result.anomalies()["nearest cluster"].to_list() == [numbers[2]]


def test_assigned_noise_counts_toward_the_rank():
    result = clustered(measures=HURT, rank_by="hurt", noise="assign")
    assert result.clusters["cluster", "hurt"].rows() == [(0, 109), (1, 12), (2, 4)]


def test_the_numbers_follow_the_rank_after_an_edit_and_names_follow_the_clusters():
    result = clustered(measures=HURT, rank_by="hurt")
    result.name_clusters({0: "Bridge"})
    merged = result.merge(1, 2)
    assert merged.clusters["cluster", "hurt"].rows() == [(0, 13), (1, 12)]
    assert merged.names == {1: "Bridge"}
    assert merged.predict(FRAME[FIRST_ROWS]).tolist() == [0, 1, 0]
    assert np.array_equal(densiscope.cluster(FRAME, **merged.settings).labels, merged.labels)


@pytest.mark.parametrize(
    ("change", "labels"),
    [
        ({"rank_by": "size"}, [0, 0, 0, 0, 1, 1, 0, 0, 0, -1, -2]),
        ({"rank_by": "-hurt"}, [1, 1, 1, 1, 0, 0, 1, 1, 1, -1, -2]),
        ({"rank_by": ""}, [0, 0, 0, 0, 1, 1, 0, 0, 0, -1, -2]),
        ({"noise": "assign"}, [0, 0, 0, 0, 1, 1, 0, 0, 0, 0, -2]),
    ],
)
def test_edits_stay_with_their_clusters_when_the_numbers_change(change, labels):
    findings = clustered(measures=HURT, rank_by="hurt").merge(1, 2).move([6], to=0).findings
    run = finish(findings.source, findings.run, findings.run.settings.changed(change))
    assert run.result.labels.tolist() == labels
    assert densiscope.cluster(FRAME, **run.settings.arguments).labels.tolist() == labels


def test_edits_of_a_ranked_run_do_not_fit_other_clusters():
    findings = clustered(measures=HURT, rank_by="hurt").merge(0, 2).findings
    with pytest.raises(StaleEditsError):
        finish(findings.source, findings.run, replace(findings.run.settings, least_size=3))


def test_a_project_labels_new_rows_with_the_ranked_numbers(tmp_path):
    project, registry = project_for(clustered(measures=HURT, rank_by="hurt"))
    save_project(project, tmp_path / "a.densiscope")
    stored = load_project(tmp_path / "a.densiscope")
    found = predict(Pipeline(stored.table, registry), stored.records[0].run, stored.table)
    assert found.run.result.labels[FIRST_ROWS].tolist() == [2, 0, 1]


@pytest.mark.parametrize(("least_size", "numbers"), [(0, [2, 0, 1]), (3, [1, 0, -1])])
def test_the_last_step_numbers_the_clusters_by_rank(least_size, numbers):
    settings = clustered(measures=HURT, rank_by="hurt", least_size=least_size).settings
    trace = densiscope.trace(FRAME, **settings)
    end, colours = len(trace), np.arange(max(numbers) + 1)
    assert "in order of rank" in trace.sentence(end)
    assert trace.labels_at(end)[FIRST_ROWS].tolist() == numbers
    assert trace.labels_at(end - 1)[FIRST_ROWS[:2]].tolist() == [0, 1]
    assert trace.colours_at(end - 1, colours).tolist() == numbers

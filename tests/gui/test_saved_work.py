"""Saving loses nothing: neither another window's work, nor a name that no run shows."""

import os
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from densiscope import cli
from densiscope.describe.cluster_names import Naming, for_rows, in_force
from densiscope.gui.state import runs
from densiscope.storage.project import load_project, save_project

THREE_GROUPS = "x,y\n" + "".join(f"{10 * (n // 6) + n % 6 / 10},{n % 2 / 10}\n" for n in range(18))


def open_groups(app):
    app.open_text(THREE_GROUPS)
    app.type("min_samples", "2")
    app.type("eps", "1")
    assert max(app.labels) == 2


def click(app, text):
    next(each for each in app.dialog.buttons() if each.text().replace("&", "") == text).click()
    app.settle()


def saved_eps(path):
    return load_project(path).settings.parameters["eps"]


@pytest.fixture
def contested(app):
    """A project that another window has saved since, and on which Save has just been chosen."""
    open_groups(app)
    path = app.menu("file.save", "work.densiscope")
    before = path.stat()
    save_project(replace(load_project(path), name="theirs"), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # Some disks keep coarse times.
    app.type("eps", "2")
    app.menu("file.save")
    assert "changed by another window" in app.dialog.text()
    assert load_project(path).name == "theirs"
    return path


def test_cancel_keeps_the_other_windows_file_and_asks_again(app, contested):
    click(app, "Cancel")
    assert (load_project(contested).name, app.session.document.modified) == ("theirs", True)
    app.menu("file.save")
    assert "changed by another window" in app.dialog.text()


def test_save_as_is_the_default_and_keeps_both(app, contested):
    app.chosen_path = mine = app.folder / "mine.densiscope"
    app.dialog.defaultButton().click()
    app.settle()
    assert (load_project(contested).name, saved_eps(mine)) == ("theirs", 2)


def test_overwriting_is_asked_about_once(app, contested):
    click(app, "Overwrite")
    assert (saved_eps(contested), app.session.document.modified) == (2, False)
    app.type("eps", "3")
    app.menu("file.save")
    assert (app.dialogs, saved_eps(contested)) == ([], 3)


@pytest.mark.parametrize("event", [os.utime, os.remove])
def test_a_touched_or_deleted_project_is_saved_without_asking(app, event):
    open_groups(app)
    app.menu("file.open", path := app.menu("file.save", "work.densiscope"))
    event(path)
    app.type("eps", "2")
    app.menu("file.save")
    assert (app.dialogs, saved_eps(path)) == ([], 2)


def test_a_name_survives_saving_after_many_runs_that_merge_its_cluster(app, monkeypatch):
    monkeypatch.setattr(runs, "_MOST_RUNS", 4)
    open_groups(app)
    for cluster, name in ((1, "Rude draft"), (1, "Middle"), (0, "Withdrawn"), (0, "")):
        app.session.names.rename(app.session.runs.shown, cluster, name)
    for eps in range(20, 26):
        app.type("eps", str(eps))
    assert not any(record.names for record in app.session.runs.records)
    path = app.menu("file.save", "work.densiscope")
    app.menu("file.open", path)
    app.menu("file.save")
    app.menu("file.open", path)
    app.type("eps", "1")
    assert app.session.runs.shown.names == {1: "Middle"}

    merged, rows = app.folder / "merged.densiscope", app.folder / "rows.csv"
    for source, eps, target in ((path, "30", merged), (merged, "1", rows)):
        words = ["cluster", source, "--eps", eps, "--min-samples", "2", "-o", target]
        assert cli.main(list(map(str, words))) == 0
    is_named = pl.read_csv(rows)["cluster_name"] == "Middle"
    assert is_named.to_list() == [False] * 6 + [True] * 6 + [False] * 6


def test_replaced_and_withdrawn_names_are_not_stored():
    labels, later = np.array([0, 0, 1, 1]), np.array([1, 1, 0, 0])
    given = [(labels, 0, "draft"), (labels, 1, "withdrawn"), (later, 1, "final"), (labels, 1, "")]
    assert [each.name for each in in_force([Naming(*each) for each in given])] == ["final", ""]


def test_namings_follow_their_rows_when_a_sketch_is_saved():
    labels = np.array([0, 0, 1, 1, 1])
    namings = [Naming(labels, 0, "erased"), Naming(labels, 1, "kept")]
    (kept,) = for_rows(namings, np.array([2, 4, 7]))
    assert (kept.name, kept.labels.tolist()) == ("kept", [1, 1, -1])

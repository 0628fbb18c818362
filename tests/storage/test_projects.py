import errno
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import Column, InputError, Table
from densiscope.engine.settings import Settings
from densiscope.picture.drawing.view import View
from densiscope.storage.project import Project, load_project, save_project
from densiscope.storage.schema import FORMAT, SavedColumn, SavedView
from support import CASES, STORED

VERSION_1 = STORED / "version-1.densiscope"
"""Written by the first release. Never rewrite it: every later release must open it."""


def test_version_1_opens_whole():
    project = load_project(VERSION_1)
    assert project.name == "towns.csv"
    assert project.table.cells.rows() == [
        ("00501", "北京", "0,0", "0", "a"),
        ("00502", "=1+1", "0,5", "1", "a"),
        ("00503", "Zoë", "9,0", "9", "b"),
        ("00504", "d", "9,5", "8", "b"),
        ("00505", "e", "NA", "3", "b"),
    ]
    assert project.table.numbers["x"].to_list() == [0, 0.5, 9, 9.5, None]
    assert project.table.options["decimal"] == ","
    assert (project.name_column, project.class_column, project.shown) == ("name", "class", 2)
    assert project.view == SavedView("columns", "y", "x", "density", None, (-1, 10, -2, 11))
    first, second = project.records
    assert first.run.settings.parameters == {"eps": 1.5, "min_samples": 2, "border": "first"}
    assert first.run.result.labels.tolist() == [0, 0, 1, 1, -2]
    assert first.run.result.core.tolist() == [True] * 4 + [False]
    assert [rows.tolist() for rows in first.run.exclusions.values()] == [[4]]
    assert first.colours.tolist() == [0, 1]
    assert first.sizes.tolist() == [2, 2]
    assert first.scores == [("NMI", 1.0, "Not sampled.")]
    assert project.settings == second.asked
    assert second.run.settings.algorithm == "gauss-dbscan"
    assert second.run.result.extras["density"][0] == pytest.approx(np.exp(-1.25 / 1.125))
    assert len(densiscope.read_table(VERSION_1)) == 5


def test_a_table_of_many_parts_and_one_with_no_numbers_come_back(tmp_path):
    path = tmp_path / "a.densiscope"
    for frame in (pl.DataFrame({"n": np.arange(2_100_000)}), pl.DataFrame({"text": ["a", None]})):
        positions = np.arange(2.0 * len(frame)).reshape(-1, 2)
        save_project(Project("a", Table.from_frame(frame), Settings(), positions=positions), path)
        again = load_project(path)
        assert again.table.cells.equals(frame)
        assert (again.positions == positions).all()


def rewritten(tmp_path, change):
    """The fixture with its JSON changed."""
    with (
        zipfile.ZipFile(VERSION_1) as old,
        zipfile.ZipFile(path := tmp_path / "a.densiscope", "w") as new,
    ):
        document = json.loads(old.read("project.json"))
        change(document)
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "project.json" else old.read(name))
    return path


def test_one_more_key_is_no_damage(tmp_path):
    def add_keys(document):
        for part in (document, document["settings"], document["view"], document["runs"][0]):
            part["one more"] = 1

    assert load_project(rewritten(tmp_path, add_keys)).settings == load_project(VERSION_1).settings


def test_a_wrong_type_is_named_with_its_place(tmp_path):
    path = rewritten(tmp_path, lambda document: document["runs"][1].update(seconds="soon"))
    with pytest.raises(InputError, match=r"damaged.*runs\[1\]\.seconds"):
        load_project(path)


@pytest.mark.parametrize(("own", "saved"), [(Column, SavedColumn), (View, SavedView)])
def test_the_schema_has_a_place_for_every_field(own, saved):
    assert {field.name for field in fields(own)} == set(saved.__struct_fields__)


def test_a_newer_format_is_named(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.densiscope", "w") as archive:
        archive.writestr("project.json", json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="newer Densiscope"):
        load_project(path)


def test_damage_is_an_error_or_harmless(tmp_path):
    whole, rng = VERSION_1.read_bytes(), np.random.default_rng(0)
    expected, refusals = load_project(VERSION_1), 0
    for _ in range(150):
        damaged = bytearray(whole[: rng.choice([len(whole), rng.integers(1, len(whole))])])
        damaged[rng.integers(len(damaged))] ^= 0xFF
        (path := tmp_path / "a.densiscope").write_bytes(damaged)
        try:
            project = load_project(path)
        except InputError:
            refusals += 1
        else:
            assert project.table.cells.equals(expected.table.cells)
            assert len(project.records) == 2
    assert refusals > 75


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "a.densiscope").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(InputError, match="No space left"):
        save_project(replace(load_project(VERSION_1), name="new"), path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_kill_in_mid_save_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "a.densiscope").write_bytes(b"old")
    code = (
        "import os, sys, pathlib; from densiscope.storage import project as p;"
        "old = p.load_project(pathlib.Path(sys.argv[1]));"
        "p.checkpoint = lambda done: done > 0.5 and os._exit(9);"
        "p.save_project(old, pathlib.Path(sys.argv[2]))"
    )
    assert subprocess.run([sys.executable, "-c", code, VERSION_1, path]).returncode == 9
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize("name", ["ids.geojson", "utm.geojson", "pair.csv", "times.csv"])
def test_what_the_columns_mean_is_saved(tmp_path, name):
    table = densiscope.read_table(CASES / name)
    save_project(Project(name, table, Settings()), tmp_path / "a.densiscope")
    again = load_project(tmp_path / "a.densiscope").table
    assert (again.columns, again.position) == (table.columns, table.position)
    assert again.cells.equals(table.cells)

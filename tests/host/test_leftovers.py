"""A stopped or failed process leaves no child, no copy of the rows, and no library's raw error."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

from densiscope.api import InputError, temporary_folder
from densiscope.host.atomic import replacing

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")
CLUSTER = [sys.executable, "-m", "densiscope", "cluster", "--eps", "1m", "--min-samples", "2"]
BUSY = """
import pathlib, sys, time
from densiscope.api import start_python, temporary_folder
from densiscope.host.atomic import replacing

start_python("-c", "sum(range(10**10))")  # It holds the GIL, as compiled code does.
with temporary_folder() as folder, replacing(pathlib.Path(sys.argv[1], "out.csv")) as file:
    (folder / "rows").write_text("private")
    print("ready", flush=True)
    time.sleep(100)
"""
STUCK_WRITER = """
import sys, time
from densiscope.api import Writer, hookimpl

def write(export, file):
    print("ready", file=sys.stderr, flush=True)
    time.sleep(100)

@hookimpl
def densiscope_writers():
    return [Writer("stuck", write, (".stuck",))]
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def places(tmp_path):
    rows = np.random.default_rng(0).random((4000, 2))
    pl.DataFrame(rows, ["lat", "lon"]).write_csv(path := tmp_path / "in.csv")
    return path


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_stopped_process_leaves_no_child_and_no_file(tmp_path, stop):
    command, env = [sys.executable, "-c", BUSY, tmp_path], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().strip() == b"ready"
        children = psutil.Process(parent.pid).children(recursive=True)
        assert len(children) >= 2 and len(list(tmp_path.iterdir())) == 2
        getattr(parent, stop)()
    assert eventually(lambda: not any(map(is_running, children)))
    assert not list(tmp_path.iterdir())


def test_the_next_run_deletes_what_a_power_cut_left(tmp_path, monkeypatch):
    command, env = [sys.executable, "-c", BUSY, tmp_path], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        for child in psutil.Process(parent.pid).children(recursive=True)[::-1]:
            child.kill()
        parent.kill()
    assert len(list(tmp_path.iterdir())) == 2
    (tmp_path / "densiscope-notes").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with temporary_folder() as live, temporary_folder(), replacing(tmp_path / "new.csv"):
        assert live.is_dir()
    assert {path.name for path in tmp_path.iterdir()} == {"densiscope-notes", "new.csv"}


@posix_only
def test_sigterm_ends_a_batch_with_its_summary_and_no_draft(tmp_path, places, home):
    (home / "plugins").mkdir()
    (home / "plugins" / "stuck.py").write_text(STUCK_WRITER)
    command = [*CLUSTER, places, "-o", tmp_path / "out", "--format", "stuck"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert b"ready\n" in process.stderr
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    (summary,) = (tmp_path / "out").iterdir()
    assert pl.read_csv(summary)["error"].to_list() == ["Cancelled."]


@posix_only
@pytest.mark.parametrize("extension", ["xlsx", "laz"])
def test_a_write_with_no_room_says_so_in_one_line(tmp_path, places, extension):
    (target := tmp_path / f"out.{extension}").write_text("old")
    limited = [
        "bash",
        "-c",
        'ulimit -f 10; PYTHONDONTWRITEBYTECODE=1 exec "$@"',
        "-",
        *CLUSTER,
        places,
        "-o",
        target,
    ]
    done = subprocess.run(limited, capture_output=True, text=True, timeout=120)
    assert done.stderr.startswith(f"densiscope: Cannot write {target}: File too large")
    assert (done.returncode, done.stderr.count("\n"), target.read_text("utf-8")) == (2, 1, "old")
    assert set(tmp_path.iterdir()) == {places, target}


def test_a_file_that_excel_holds_open_is_named_as_such(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    (target := tmp_path / "book.xlsx").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(InputError, match=r"open in another program.*Close it"), replacing(target):
        pass
    assert (list(tmp_path.iterdir()), target.read_text("utf-8")) == ([target], "old")

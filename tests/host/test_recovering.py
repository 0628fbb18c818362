"""Damaged caches, memory limits, leftover files, forks and odd streams."""

import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from densiscope.api import InputError, compiled, memory
from densiscope.compile import compile_cache
from densiscope.host.atomic import replacing

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and fork")
CLUSTER = [sys.executable, "-m", "densiscope", "cluster", "--eps", "1", "--min-samples", "2"]


def run(*command, **environment):
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )


def test_a_plugins_loop_is_compiled_only_for_many_points(tmp_path, monkeypatch):
    monkeypatch.setattr(compile_cache, "cache_folder", lambda _: tmp_path)
    doubled = compiled(lambda values: 2 * values)
    for count, files in ((3000, 0), (3001, 1)):
        assert doubled(np.ones(count)).sum() == 2 * count
        assert len(list(tmp_path.rglob("*.nbc"))) == files


def test_a_damaged_compile_cache_costs_only_a_compile(tmp_path, monkeypatch):
    def double(number):
        return 2 * number

    monkeypatch.setattr(compile_cache, "cache_folder", lambda _: tmp_path)
    assert compile_cache.jit(double)(1) == 2
    for pattern in ("*.nbc", "*.nbi"):
        (damaged,) = tmp_path.rglob(pattern)
        damaged.write_bytes(damaged.read_bytes()[:20])
        assert compile_cache.jit(double)(2) == 4
        mended = compile_cache.jit(double)
        assert (mended(3), sum(mended.stats.cache_hits.values())) == (6, 1)


def test_old_compile_caches_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    find = compile_cache.cache_folder.__wrapped__
    before_edit = find(tmp_path)
    unused, others, foreign = (before_edit.parent / name for name in ("a" * 16, "b" * 16, "notes"))
    for folder in (before_edit, unused, others, foreign):
        folder.mkdir(parents=True)
    for folder in (unused, foreign):
        os.utime(folder, (0, 0))
    (tmp_path / "kernel.py").touch()
    assert find(tmp_path) != before_edit
    assert set(before_edit.parent.iterdir()) == {others, foreign}


def test_pruning_spares_other_programs_folders_in_the_shared_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(shared := tmp_path / "cache"))
    find = compile_cache.cache_folder.__wrapped__
    foreign = [shared / "0123456789abcdef", shared / (find(tmp_path).name[:8] + "0" * 8)]
    for folder in foreign:
        folder.mkdir(parents=True)
        os.utime(folder, (0, 0))
    assert find(tmp_path).is_relative_to(shared)
    assert all(folder.is_dir() for folder in foreign)


@linux_only
def test_a_file_too_large_for_the_process_limit_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"1.234567,2.345678\n" * 12_000_000)
    limited = ["bash", "-c", 'ulimit -d 700000; exec "$@"', "-", *CLUSTER, str(path)]
    done = run(*limited)
    assert (done.returncode, "of memory" in done.stderr) == (2, True), done.stderr
    path.unlink()


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [("0::/a/b", "a", memory._VERSION_2), ("4:memory:/a/b", "memory/a", memory._VERSION_1)],
)
def test_a_container_limit_counts(tmp_path, monkeypatch, line, folder, files):
    (tmp_path / "cgroup").write_text(line)
    (group := tmp_path / folder).mkdir(parents=True)
    (group / files[0]).write_text("700000000")
    (group / files[1]).write_text("400000000")
    (group / "memory.stat").write_text(f"{files[2]} 100000000\n")
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1e10))
    with pytest.raises(InputError, match="needs about 500 MB of memory, and 400 MB is free"):
        memory.require_memory(5e8, "This")


def test_stale_drafts_are_cleared_and_live_ones_kept(tmp_path):
    old, users = tmp_path / f".{'0' * 32}.part", tmp_path / "film.part"
    for path in (old, users):
        path.touch()
        os.utime(path, (time.time() - 86400,) * 2)
    with replacing(tmp_path / "b"), replacing(tmp_path / "c"):
        pass
    assert {path.name for path in tmp_path.iterdir()} == {"b", "c", "film.part"}


POOL = """
import multiprocessing, sys, densiscope

def count(given):
    table = densiscope.read_table(given) if isinstance(given, str) else given
    return densiscope.cluster(table, eps=1, min_samples=2).cluster_count

if __name__ == "__main__":
    table = densiscope.read_table(sys.argv[1])
    for method, given in (("fork", sys.argv[1]), ("fork", table), ("spawn", table)):
        with multiprocessing.get_context(method).Pool(1) as pool:
            try:
                print(pool.map_async(count, [given]).get(60))
            except densiscope.InputError as error:
                print(error)
"""


@linux_only
def test_a_pool_works_or_says_why_not(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n0,0\n0,1\n9,9\n")
    (tmp_path / "pool.py").write_text(POOL)
    done = run(sys.executable, tmp_path / "pool.py", tmp_path / "a.csv")
    by_path, by_table, spawned = done.stdout.splitlines()
    assert 'get_context("spawn")' in by_path
    assert (by_table, spawned) == (by_path, "[1]")


@linux_only
@pytest.mark.parametrize("closed", ["", ">&-", "2>&-", ">&- 2>&-"])
def test_output_survives_a_closed_or_narrow_stream(tmp_path, closed):
    (source := tmp_path / "a.csv").write_text("数学,语文\n0,0\n0,1\n", encoding="utf-8")
    command = [*CLUSTER, str(source), "-o", str(tmp_path / "b.csv")]
    done = run("bash", "-c", f'exec "$@" {closed}', "-", *command, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "b.csv").read_text("utf-8-sig").splitlines()[:2] == [
        "数学,语文,cluster,role",
        "0,0,0,core",
    ]


@pytest.mark.parametrize("rows", [3, 3000])  # Fewer and more than the stream's buffer holds.
def test_a_reader_that_stops_early_is_no_error(tmp_path, rows):
    (source := tmp_path / "a.csv").write_text("x,y\n" + "0,0\n" * rows)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run([*CLUSTER, source], stdout=pipe, stderr=subprocess.PIPE, timeout=120)
    assert done.returncode == 0, done.stderr

import doctest
import gc
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import densiscope
from densiscope.gui.shell import window_from_python
from densiscope.suggest.suggester import run_with_suggestions

random = np.random.default_rng(0)
X = random.normal(size=(120, 2)) + 9 * (np.arange(120) % 3)[:, None]


@pytest.fixture
def shown(qtbot, monkeypatch):
    """Opens a window that does not block, and returns its session once it has a run."""

    def show(*arguments, **options):
        densiscope.show(*arguments, block=False, **options)
        session = window_from_python._windows[-1].session
        qtbot.waitUntil(lambda: bool(session.runs.shown) and session.jobs.idle, timeout=60_000)
        return session

    yield show
    for window in window_from_python._windows[:]:
        window.close_without_asking()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def test_the_example_in_the_docstring_opens_a_window(shown):
    (example,) = doctest.DocTestParser().get_examples(densiscope.show.__doc__)
    exec(example.source)
    assert len(window_from_python._windows[-1].session.document.table) == 3


@pytest.mark.parametrize("form", [np.asarray, pl.DataFrame])
def test_a_result_opens_as_it_is_and_can_be_run_again(shown, form):
    days = np.datetime64("2024-01-01") + np.arange(120) // 10
    arrays = {"weights": np.arange(120) % 2 + 1, "by": np.array(["a", "b"]).repeat(60)}
    result = densiscope.cluster(form(X), eps=1.5, time=days, time_eps="3d", **arrays)
    result.name_clusters({1: "Second"})
    session = shown(result)
    record = session.runs.shown
    assert record.names == {1: "Second"} and result.cluster_count > 3
    assert_array_equal(record.run.result.labels, result.labels)
    again = run_with_suggestions(session.document.pipeline, session.history.settings)
    assert_array_equal(again.result.labels, result.labels)


def test_data_opens_with_its_settings(shown):
    def taxi(a, b):
        return np.abs(a - b).sum()

    assert shown(X).runs.shown.run.result.cluster_count == 3
    for metric, name in ((taxi, "taxi"), ("l1", "l1")):
        labels = shown(X, metric=metric, eps=0.7).runs.shown.run.result.labels
        assert_array_equal(labels, densiscope.cluster(X, metric="cityblock", eps=0.7).labels)
        assert window_from_python._windows[-1].session.history.settings.metric == name


@pytest.mark.parametrize(
    ("points", "metric"),
    [
        (csr_array(np.pad(X, [(0, 0), (0, 99)])), "euclidean"),
        (cdist(X, X), "precomputed"),
        (csr_array(cdist(X, X) * (cdist(X, X) < 2)), "precomputed"),
    ],
)
def test_sparse_rows_and_distances_open(shown, points, metric):
    labels = shown(points, metric=metric, eps=0.6).runs.shown.run.result.labels
    assert_array_equal(labels, densiscope.cluster(X, eps=0.6).labels)


def test_it_blocks_until_closed_and_leaves_python_as_it_was(shown, qapp):
    before, seen = (gc.isenabled(), sys.getswitchinterval()), []

    def close():
        seen.append(window_from_python._windows[-1].isVisible())
        window_from_python._windows[-1].close_without_asking()

    QTimer.singleShot(0, close)
    densiscope.show(densiscope.cluster(X, eps=1))
    assert seen == [True] and not window_from_python._windows
    assert (gc.isenabled(), sys.getswitchinterval()) == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_with_no_display_it_raises():
    ways = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in ways}
    command = [sys.executable, "-c", "import densiscope; densiscope.show([1, 2, 3])"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "InputError: There is no display" in done.stderr

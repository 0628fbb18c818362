import threading

import numpy as np
import polars as pl
import pytest

import densiscope
from densiscope.api import Action, Cancelled, InputError, progress
from support import EXAMPLE


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda points: points.astype(np.float32),
        lambda points: points.astype(">i2"),
        lambda points: np.repeat(points, 2, axis=1)[:, ::2],
        lambda points: pl.DataFrame(points, ["id", "label"], orient="row"),
    ],
)
def test_any_layout_of_the_points_gives_the_same_labels(convert):
    result = densiscope.cluster(convert(EXAMPLE), eps=3, min_samples=4)
    assert result.labels.tolist() == [0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 1, 0, 0, 1, 0]


def test_the_callers_array_is_left_alone():
    points = np.random.default_rng(0).random((4000, 2))
    copy = points.copy()
    for metric in ("euclidean", "cosine", "mahalanobis", "haversine"):
        densiscope.cluster(points, metric=metric, eps=0.01)
    assert points.flags.writeable
    assert (points == copy).all()


def test_a_frame_gives_haversine_its_columns_by_name():
    frame = pl.DataFrame({"lng": [170.0, 170.001], "size": [1, 9], "Lat": [80.0, 80.0]})
    assert densiscope.cluster(frame, metric="haversine", eps=30, min_samples=2).core.all()


def test_masked_and_missing_values_are_excluded():
    masked = np.ma.array([0, 1, 2], mask=[0, 0, 1])
    assert densiscope.cluster(masked, eps=1, min_samples=2).labels.tolist() == [0, 0, -2]
    names = ["café", None, "cafe\u0301"]
    assert densiscope.cluster(names, metric="edit", eps=0.5, min_samples=2).labels.tolist() == [
        0,
        -2,
        0,
    ]


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_scaling(scale):
    from sklearn.preprocessing import minmax_scale
    from sklearn.preprocessing import scale as standardise

    points = np.random.default_rng(0).normal(size=(200, 3)) * (1, 1000, 0)
    scaled = standardise(points) if scale == "standard" else minmax_scale(points)
    eps = 0.3 if scale == "standard" else 0.05
    expected = densiscope.cluster(scaled, eps=eps).labels
    assert expected.max() > 0
    assert (densiscope.cluster(points, eps=eps, scale=scale).labels == expected).all()


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([], {}, "no rows"),
        ([[np.nan]], {}, "No row can be used"),
        (["a", "b"], {}, "metric edit"),
        ([[1, 2], [3]], {}, "one length"),
        ([1j], {}, "complex"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        ("data.csv", {}, "read_table"),
        ([0, 1e200], {}, "too large"),
        ([0, 1], {"eps": 1e-200}, "at least"),
        ([0, 1], {"weights": [1]}, "2 rows"),
        ([0, 1], {"weights": [1, -1]}, "row 2"),
        ([0, 1], {"minPts": 3}, "min_samples"),
        ([(91, 0)], {"metric": "haversine"}, "latitude 91"),
        ([(0, 1, 2)], {"metric": "haversine"}, "latitude and longitude"),
        ([0, 1], {"metric": "minkowski", "p": 0.5}, "at least 1"),
    ],
)
def test_bad_input(points, options, cause):
    with pytest.raises(InputError, match=cause):
        densiscope.cluster(points, **{"eps": 1, **options})


def test_work_that_cannot_fit_is_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GB"):
        densiscope.cluster(np.arange(2e6), "gauss-dbscan", eps=1, k=1_000_000)


@pytest.mark.parametrize("dimensions", [20, 100])
def test_a_long_run_estimates_its_time_and_can_be_cancelled(dimensions, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_ESTIMATE", 0)
    points = np.random.default_rng(0).normal(size=(300_000, dimensions))
    monitor, said, over = progress.Monitor(), [], threading.Event()

    def cancel_once_counting():
        while not over.wait(0.01):
            if (text := monitor.describe()).startswith("Counting neighbours, about"):
                said.append(text)
                monitor.cancelled = True

    watcher = threading.Thread(target=cancel_once_counting)
    watcher.start()
    try:
        with pytest.raises(Cancelled), monitor.watching():
            densiscope.cluster(points, eps=dimensions**0.5 * 0.7)
    finally:
        over.set()
        watcher.join()
    assert said[0].endswith(" left")


def test_a_trace_begins_as_the_textbook_does():
    trace = densiscope.trace(np.vstack([(np.nan, 0), EXAMPLE]), eps=3, min_samples=4)
    assert [(trace[at].action, trace[at].row) for at in range(10)] == [
        *[(Action.SEED, 1), (Action.QUERY, 1), (Action.NOISE, 1)],
        *[(Action.SEED, 2), (Action.QUERY, 2), (Action.CORE, 2), (Action.JOIN, 2)],
        *[(Action.JOIN, 1), (Action.JOIN, 3), (Action.ENQUEUE, 3)],
    ]
    assert trace.labels_at(0).tolist() == [-2] + [-1] * 19
    assert trace.labels_at(8).tolist() == [-2, 0, 0] + [-1] * 17
    assert trace.state_at(10).queue.tolist() == [3]
    with pytest.raises(InputError, match="from 0 to"):
        trace.labels_at(len(trace) + 1)
